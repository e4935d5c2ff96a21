#include "file/metadata.h"

#include "base/error.h"
#include "file/feature_layout.h"
#include "file/header.h"
#include "file/intel_pt.h"
#include "tracepoint/tracing.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    LARGEST_METADATA = 1 << 30,
};

int pfl_metadata_check_room(const struct pfl_metadata *metadata, uint64_t size, uint64_t offset,
                            struct pfl_error *err)
{
    uint64_t kept = (uint64_t)metadata->arena.total_size +
                    metadata->build_ids.count * sizeof *metadata->build_ids.items;
    if (size <= LARGEST_METADATA && kept <= LARGEST_METADATA - size)
        return 0;
    return pfl_fail_at(err, PFL_LIMIT, offset,
                       "at byte %" PRIu64 ", the header's sections and features are over the limit "
                       "of 1 GiB",
                       offset);
}

const struct pfl_feature *pfl_metadata_typed(const struct pfl_metadata *metadata, uint32_t id)
{
    const struct pfl_feature *feature = metadata->features[id];
    return feature && !feature->is_opaque ? feature : NULL;
}

void pfl_metadata_free(struct pfl_metadata *metadata)
{
    free(metadata->build_ids.items);
    pfl_embedded_free(&metadata->embedded);
    pfl_arena_free(&metadata->arena);
}

static struct pfl_event *event_at(const struct pfl_metadata *metadata, size_t index)
{
    return index < metadata->events->list.count ? metadata->events->list.items[index] : NULL;
}

static void name_events(struct pfl_metadata *metadata, const struct pfl_event_descriptions *list)
{
    for (size_t i = 0; i < list->count; i++) {
        const struct pfl_event_description *description = &list->items[i];
        struct pfl_event *event = NULL;
        if (description->ids.count)
            event = pfl_events_find(metadata->events, pfl_number_at(&description->ids, 0));
        if (!event)
            event = event_at(metadata, i);
        if (event && *description->name)
            event->name = description->name;
    }
}

/* Groups follow one another, also from one feature to the next, which keeps this linear whatever
 * they claim. */
static void group_events(struct pfl_metadata *metadata, const struct pfl_groups *groups)
{
    for (size_t i = 0; i < groups->count; i++) {
        const struct pfl_group *group = &groups->items[i];
        if (group->leader < metadata->end_of_groups)
            continue;
        for (size_t member = group->leader;
             member - group->leader < group->member_count && event_at(metadata, member); member++) {
            event_at(metadata, member)->leader = group->leader;
            metadata->end_of_groups = member + 1;
        }
    }
}

/* Gives a tracepoint event its format, and its name unless the recording had one for it. */
static int describe_tracepoint(struct pfl_metadata *metadata, struct pfl_event *event,
                               struct pfl_error *err)
{
    const struct pfl_tracepoint *format = pfl_tracing_find(&metadata->tracing, event->attr.config);
    if (event->attr.type != PFL_TYPE_TRACEPOINT || event->tracepoint || !format)
        return 0;
    event->tracepoint = format;

    char made_up[64];
    pfl_attr_name(&event->attr, made_up);
    if (strcmp(event->name, made_up) != 0)
        return 0;
    const char *name =
        pfl_arena_format(&metadata->arena, "%.255s:%.255s", format->system, format->name);
    if (!name)
        return pfl_fail_memory(err);
    event->name = name;
    return 0;
}

/* Samples are of use without their formats, so broken tracing data is only noted. */
static int add_tracing(struct pfl_metadata *metadata, struct pfl_bytes bytes, uint64_t offset,
                       struct pfl_error *err)
{
    struct pfl_error fault;
    int status = pfl_tracing_salvage(&metadata->tracing, bytes, &metadata->arena, &fault);
    if (status == PFL_NO_MEMORY)
        return pfl_fail_memory(err);
    metadata->is_tracing_damaged = status < 0;
    if (status < 0)
        (void)pfl_fail_at(pfl_damage_add(metadata->damage), PFL_MALFORMED, offset,
                          "tracepoint fields may be missing: %s", fault.detail);

    status = 0;
    while (status == 0 && event_at(metadata, metadata->events_before_tracing))
        status = describe_tracepoint(metadata,
                                     event_at(metadata, metadata->events_before_tracing++), err);
    return status;
}

static int add_event(struct pfl_metadata *metadata, const struct pfl_header_attr *header,
                     struct pfl_error *err)
{
    int index = pfl_events_add(metadata->events, &header->attr, &header->ids, err);
    return index < 0 ? index
                     : describe_tracepoint(metadata, event_at(metadata, (size_t)index), err);
}

static int add_build_ids(struct pfl_metadata *metadata, const struct pfl_build_id_item *items,
                         size_t count, struct pfl_error *err)
{
    struct pfl_feature **feature = &metadata->features[PFL_FEATURE_BUILD_ID];
    if (!*feature)
        *feature = pfl_arena_zeroed(&metadata->arena, 1, sizeof **feature);
    if (!*feature || !PFL_VECTOR_RESERVE(&metadata->build_ids, metadata->build_ids.count + count))
        return pfl_fail_memory(err);
    for (size_t i = 0; i < count; i++)
        metadata->build_ids.items[metadata->build_ids.count++] = items[i];
    **feature = (struct pfl_feature){
        .id = PFL_FEATURE_BUILD_ID,
        .build_ids = {metadata->build_ids.items, metadata->build_ids.count},
    };
    return 0;
}

static int decode(struct pfl_metadata *metadata, struct pfl_feature *feature, uint32_t id,
                  struct pfl_bytes bytes, uint64_t offset, struct pfl_error *err)
{
    const struct pfl_feature *counts = pfl_metadata_typed(metadata, PFL_FEATURE_NRCPUS);
    feature->id = id;
    feature->foreign = metadata->swap;
    if (id == PFL_FEATURE_CPU_TOPOLOGY && counts)
        feature->cpu_topology.cpus.count = counts->cpu_counts.available;

    struct wire wire = wire_decoder(bytes.data, bytes.size, metadata->swap);
    wire.arena = &metadata->arena;
    pfl_feature_layout(&wire, feature);
    if (wire.fault == WIRE_NO_MEMORY)
        return pfl_fail_memory(err);
    if (!wire.fault)
        return 0;

    feature->is_opaque = true;
    feature->unknown = bytes;
    /* perf leaves a feature empty if it has nothing to say. The newest layouts may yet change. */
    if (bytes.size && id <= PFL_FEATURE_PMU_CAPS) {
        char subject[80];
        snprintf(subject, sizeof subject, "%s at byte %" PRIu64, pfl_feature_title(id).text,
                 offset);
        struct pfl_error *fault = pfl_damage_add(metadata->damage);
        pfl_wire_error(&wire, subject, fault);
        fault->offset = offset;
    }
    return 0;
}

/* Samples are of use without these names too. */
static int add_embedded(struct pfl_metadata *metadata, struct pfl_feature *feature, uint64_t offset,
                        struct pfl_error *err)
{
    feature->foreign = false;
    if (metadata->has_met_embedded)
        return 0;
    metadata->has_met_embedded = true;
    struct pfl_error fault;
    int status = pfl_embedded_decode(&metadata->embedded, feature->unknown, &fault);
    if (status == PFL_NO_MEMORY)
        return pfl_fail_memory(err);
    if (status < 0)
        (void)pfl_fail_at(pfl_damage_add(metadata->damage), PFL_MALFORMED, offset,
                          "names may be missing: %s", fault.detail);
    return 0;
}

int pfl_metadata_add_feature(struct pfl_metadata *metadata, uint32_t id, struct pfl_bytes bytes,
                             uint64_t offset, struct pfl_error *err)
{
    struct pfl_feature *feature = pfl_arena_zeroed(&metadata->arena, 1, sizeof *feature);
    int status = feature ? decode(metadata, feature, id, bytes, offset, err) : pfl_fail_memory(err);
    if (status < 0)
        return status;
    metadata->features[id] = feature;
    if (pfl_is_embedded_section(id, bytes))
        return add_embedded(metadata, feature, offset, err);
    if (feature->is_opaque)
        return 0;

    if (id == PFL_FEATURE_EVENT_DESC)
        name_events(metadata, &feature->event_descriptions);
    else if (id == PFL_FEATURE_GROUP_DESC)
        group_events(metadata, &feature->groups);
    else if (id == PFL_FEATURE_TRACING_DATA && bytes.size)
        return add_tracing(metadata, bytes, offset, err);
    else if (id == PFL_FEATURE_BUILD_ID)
        return add_build_ids(metadata, feature->build_ids.items, feature->build_ids.count, err);
    return 0;
}

static int copy_feature(struct pfl_metadata *metadata, uint32_t id, struct pfl_bytes bytes,
                        uint64_t offset, struct pfl_error *err)
{
    if (pfl_metadata_check_room(metadata, bytes.size, offset, err) < 0)
        return PFL_LIMIT;
    bytes.data = pfl_arena_copy(&metadata->arena, bytes.data, bytes.size);
    return bytes.data ? pfl_metadata_add_feature(metadata, id, bytes, offset, err)
                      : pfl_fail_memory(err);
}

static int absorb_build_id(struct pfl_metadata *metadata, const struct pfl_record *record,
                           struct pfl_error *err)
{
    struct pfl_build_id_item item = {record->misc, record->build_id};
    item.entry.filename = pfl_arena_string(&metadata->arena, item.entry.filename);
    return item.entry.filename ? add_build_ids(metadata, &item, 1, err) : pfl_fail_memory(err);
}

static int update_event(struct pfl_metadata *metadata, const struct pfl_event_update *update,
                        struct pfl_error *err)
{
    struct pfl_event *event = pfl_events_find(metadata->events, update->id);
    if (!event && metadata->events->only)
        event = event_at(metadata, 0);
    if (!event)
        return 0;

    if (update->kind == PFL_UPDATE_SCALE)
        event->scale = update->scale;
    if (!update->text || !*update->text)
        return 0;
    const char *text = pfl_arena_string(&metadata->arena, update->text);
    if (!text)
        return pfl_fail_memory(err);
    if (update->kind == PFL_UPDATE_NAME)
        event->name = text;
    else
        event->unit = text;
    return 0;
}

int pfl_metadata_name_by_config(struct pfl_metadata *metadata, const struct pfl_event_type *type,
                                struct pfl_error *err)
{
    /* Other kinds of event share configs, and their attrs name them well enough. */
    struct pfl_event *event = pfl_events_find_tracepoint(metadata->events, type->config);
    if (!event || !type->name.size)
        return 0;
    const char *name = pfl_arena_copy(&metadata->arena, type->name.data, type->name.size);
    if (!name)
        return pfl_fail_memory(err);
    event->name = name;
    return 0;
}

/* Old perf has no TIME_CONV record. */
static void absorb_trace_clock(struct pfl_metadata *metadata, const struct pfl_auxtrace_info *info)
{
    if (!metadata->time_conv.time_mult && pfl_intel_pt_value(info, PT_HAS_TIME_ZERO))
        metadata->time_conv = (struct pfl_time_conv){
            .time_shift = pfl_intel_pt_value(info, PT_TIME_SHIFT),
            .time_mult = pfl_intel_pt_value(info, PT_TIME_MULT),
            .time_zero = pfl_intel_pt_value(info, PT_TIME_ZERO),
        };
}

int pfl_metadata_absorb(struct pfl_metadata *metadata, const struct pfl_record *record,
                        struct pfl_error *err)
{
    if (pfl_metadata_check_room(metadata, 0, record->file_offset, err) < 0)
        return PFL_LIMIT;
    switch (record->type) {
    case PFL_RECORD_HEADER_ATTR:
        return add_event(metadata, &record->header_attr, err);
    case PFL_RECORD_HEADER_EVENT_TYPE:
        return pfl_metadata_name_by_config(metadata, &record->event_type, err);
    case PFL_RECORD_HEADER_TRACING_DATA:
        return copy_feature(metadata, PFL_FEATURE_TRACING_DATA, record->tracing_data,
                            record->file_offset, err);
    case PFL_RECORD_HEADER_BUILD_ID:
        return absorb_build_id(metadata, record, err);
    case PFL_RECORD_EVENT_UPDATE:
        return update_event(metadata, &record->event_update, err);
    case PFL_RECORD_TIME_CONV:
        metadata->time_conv = record->time_conv;
        return 0;
    case PFL_RECORD_AUXTRACE_INFO:
        absorb_trace_clock(metadata, &record->auxtrace_info);
        return 0;
    case PFL_RECORD_HEADER_FEATURE:
        if (!pfl_carries_feature(&record->header_feature))
            return 0;
        return copy_feature(metadata, (uint32_t)record->header_feature.feature,
                            record->header_feature.data, record->file_offset, err);
    default:
        return 0;
    }
}
