/* pprof's profile.proto. Fields may come in any order, so each message is written when what it
 * describes is first met, and the strings last. An id is an index + 1.
 *
 * An address is an offset in its module, as if that were mapped at 0, so that the processes and
 * hosts that share a binary share its locations. */
#include "base/error.h"
#include "base/memory.h"
#include "export/gzip.h"
#include "export/protobuf.h"
#include "export/string_table.h"
#include "profile/labels.h"
#include "profile/profile.h"

#include <perflens/interchange.h>

#include <inttypes.h>
#include <stdlib.h>

enum {
    /* The format gives each sample a value for every event, so its size is their product. */
    MOST_SAMPLED_EVENTS = 1024,
    USUAL_SAMPLE_SIZE = 64, /* with its share of the locations */
    PAGE_MASK = 0xfff,
};

/* The numbers of each message's fields. */
enum {
    PROFILE_SAMPLE_TYPE = 1,
    PROFILE_SAMPLE,
    PROFILE_MAPPING,
    PROFILE_LOCATION,
    PROFILE_FUNCTION,
    PROFILE_STRING,
    PROFILE_TIME = 9,
    PROFILE_DURATION,
    PROFILE_PERIOD_TYPE,
    PROFILE_PERIOD,
    PROFILE_COMMENT,
    PROFILE_DEFAULT_SAMPLE_TYPE,
};
enum {
    TYPE_NAME = 1,
    TYPE_UNIT
};
enum {
    SAMPLE_LOCATIONS = 1,
    SAMPLE_VALUES,
    SAMPLE_LABEL
};
enum {
    LABEL_KEY = 1,
    LABEL_STRING,
    LABEL_NUMBER
};
enum {
    MAPPING_ID = 1,
    MAPPING_START,
    MAPPING_LIMIT,
    MAPPING_FILE_OFFSET,
    MAPPING_FILE,
    MAPPING_BUILD_ID,
    MAPPING_HAS_FUNCTIONS,
    MAPPING_HAS_FILES,
    MAPPING_HAS_LINES,
    MAPPING_HAS_INLINES,
};
enum {
    LOCATION_ID = 1,
    LOCATION_MAPPING,
    LOCATION_ADDRESS,
    LOCATION_LINE
};
enum {
    LINE_FUNCTION = 1,
    LINE_NUMBER
};
enum {
    FUNCTION_ID = 1,
    FUNCTION_NAME,
    FUNCTION_SYSTEM_NAME,
    FUNCTION_FILE
};

struct mapping {
    uint64_t lowest, highest; /* of its addresses */
    size_t location_count;
    bool has_names, has_lines;
};

/* A frame, and those that it was inlined into. */
struct location {
    struct location_key {
        uint32_t frame, outer; /* the index of another, or PFL_NO_INDEX */
    } key;
    uint32_t id; /* 0 until a sample has it */
};

/* One stack of the profile, as its innermost location on top of a shorter stack. */
struct link {
    uint32_t location, rest;
    uint32_t id; /* a copy of the location's */
};

struct function {
    struct function_key {
        const char *file;
        size_t function;
    } key;
};

struct span {
    size_t start, size;
};

struct pprof {
    const struct pfl_profile *profile;
    struct pfl_buffer out;
    struct pfl_string_table strings;
    struct pfl_table locations, functions;
    uint32_t location_count;
    struct mapping *mappings;  /* by module */
    uint32_t *first_locations; /* by frame; each + 1, or 0 */
    struct link *links;        /* by stack */
    uint32_t *columns;         /* by event: how many before it have samples */
    size_t column_count;
    struct pfl_buffer labels;
    struct span *thread_labels; /* in `labels` */
    bool out_of_memory;
};

static void add_string(struct pprof *pprof, unsigned field, const char *text)
{
    pfl_proto_number(&pprof->out, field, pfl_string_table_add(&pprof->strings, text));
}

static void add_draft(struct pprof *pprof, unsigned field)
{
    pfl_proto_number(&pprof->out, field, pfl_string_table_add_draft(&pprof->strings));
}

/* The format's values are signed. */
static uint64_t clamped(uint64_t value)
{
    return PFL_MIN(value, (uint64_t)INT64_MAX);
}

static void add_type(struct pprof *pprof, unsigned field, const struct pfl_profile_event *event,
                     bool is_period)
{
    size_t type = pfl_proto_begin(&pprof->out, field);
    pfl_buffer_format(&pprof->strings.draft, "%s%s", event->name, is_period ? "" : "_samples");
    add_draft(pprof, TYPE_NAME);
    add_string(pprof, TYPE_UNIT, is_period && pfl_is_clock(event) ? "nanoseconds" : "count");
    pfl_proto_end(&pprof->out, type);
}

static void add_types(struct pprof *pprof)
{
    const struct pfl_profile *profile = pprof->profile;
    /* A profile with no type at all is not one that pprof reads. */
    uint32_t chosen = profile->chosen_event == PFL_NO_INDEX ? 0 : profile->chosen_event;
    for (size_t i = 0; i < profile->events.count; i++) {
        const struct pfl_profile_event *event = pfl_event_at(profile, i);
        if (i != chosen && (!event->samples || profile->options.one_event))
            continue;
        pprof->columns[i] = (uint32_t)pprof->column_count++;
        add_type(pprof, PROFILE_SAMPLE_TYPE, event, false);
        add_type(pprof, PROFILE_SAMPLE_TYPE, event, true);
        if (i != chosen)
            continue;
        add_type(pprof, PROFILE_PERIOD_TYPE, event, true);
        pfl_proto_number(&pprof->out, PROFILE_PERIOD,
                         clamped(event->period / PFL_MAX(event->samples, 1)));
        add_string(pprof, PROFILE_DEFAULT_SAMPLE_TYPE, event->name);
    }
}

/* As pprof merges: the earliest start, and the sum of the durations. */
static void add_conditions(struct pprof *pprof)
{
    const struct pfl_profile *profile = pprof->profile;
    uint64_t start = 0, duration = 0;
    for (size_t i = 0; i < profile->recordings.count; i++) {
        const struct pfl_profile_recording *recording = &profile->recordings.items[i];
        if (recording->first_wall_time && (!start || recording->first_wall_time < start))
            start = recording->first_wall_time;
        duration += recording->last_time - recording->first_time;
    }
    pfl_proto_number(&pprof->out, PROFILE_TIME, clamped(start));
    pfl_proto_number(&pprof->out, PROFILE_DURATION, clamped(duration));
    if (profile->quality.lost) {
        pfl_buffer_format(&pprof->strings.draft, "Records lost: %" PRIu64, profile->quality.lost);
        add_draft(pprof, PROFILE_COMMENT);
    }
    if (!profile->quality.is_complete)
        add_string(pprof, PROFILE_COMMENT, "The recording is unfinished or damaged");
}

static void add_label(struct pprof *pprof, const char *key, unsigned field, uint32_t value)
{
    size_t label = pfl_proto_begin(&pprof->labels, SAMPLE_LABEL);
    pfl_proto_number(&pprof->labels, LABEL_KEY, pfl_string_table_add(&pprof->strings, key));
    pfl_proto_number(&pprof->labels, field, value);
    pfl_proto_end(&pprof->labels, label);
}

static void make_labels(struct pprof *pprof)
{
    for (size_t i = 0; i < pprof->profile->threads.count; i++) {
        const struct pfl_profile_thread *thread = pfl_thread_at(pprof->profile, i);
        size_t start = pprof->labels.size;
        if (thread->host)
            add_label(pprof, "host", LABEL_STRING,
                      pfl_string_table_add(&pprof->strings, thread->host));
        add_label(pprof, "comm", LABEL_STRING, pfl_string_table_add(&pprof->strings, thread->comm));
        if (thread->pid != PFL_NO_ID)
            add_label(pprof, "pid", LABEL_NUMBER, thread->pid);
        if (thread->tid != PFL_NO_ID)
            add_label(pprof, "tid", LABEL_NUMBER, thread->tid);
        pprof->thread_labels[i] = (struct span){start, pprof->labels.size - start};
    }
    pprof->out_of_memory |= pprof->labels.os_errno != 0;
}

static struct location *location_at(const struct pprof *pprof, size_t index)
{
    return PFL_TABLE_AT(&pprof->locations, struct location, index);
}

/* Nearly every frame has only one location, which is found without hashing. */
static const struct location *get_location(struct pprof *pprof, struct location_key key)
{
    uint32_t *first = &pprof->first_locations[key.frame];
    if (*first) {
        const struct location *location = location_at(pprof, *first - 1);
        return location->key.outer == key.outer
                   ? location
                   : PFL_TABLE_GET(&pprof->locations, struct location, &key);
    }
    struct location *location = pfl_table_append(&pprof->locations, sizeof *location);
    if (location) {
        location->key = key;
        *first = (uint32_t)pprof->locations.count;
    }
    return location;
}

static void make_links(struct pprof *pprof)
{
    for (size_t i = 0; i < pprof->profile->stacks.count && !pprof->out_of_memory; i++) {
        const struct pfl_profile_stack *stack = pfl_stack_at(pprof->profile, i);
        struct link outer = {PFL_NO_INDEX, stack->caller, 0};
        if (stack->caller != PFL_NO_INDEX && pfl_frame_at(pprof->profile, stack->frame)->is_inlined)
            outer = pprof->links[stack->caller];
        const struct location *location =
            get_location(pprof, (struct location_key){stack->frame, outer.location});
        pprof->out_of_memory |= !location;
        if (location)
            pprof->links[i] = (struct link){
                PFL_TABLE_INDEX(&pprof->locations, const struct location, location), outer.rest, 0};
    }
}

static void add_sample(struct pprof *pprof, const struct pfl_profile_row *row)
{
    struct pfl_buffer *out = &pprof->out;
    size_t sample = pfl_proto_begin(out, PROFILE_SAMPLE);
    size_t list = pfl_proto_begin(out, SAMPLE_LOCATIONS);
    for (uint32_t at = row->stack; at != PFL_NO_INDEX; at = pprof->links[at].rest) {
        struct link *link = &pprof->links[at];
        if (!link->id) {
            struct location *location = location_at(pprof, link->location);
            link->id = location->id = location->id ? location->id : ++pprof->location_count;
        }
        pfl_proto_varint(out, link->id);
    }
    pfl_proto_end(out, list);

    size_t before = pprof->columns[row->event], after = pprof->column_count - before - 1;
    list = pfl_proto_begin(out, SAMPLE_VALUES);
    pfl_buffer_repeat(out, 0, 2 * before);
    pfl_proto_varint(out, clamped(row->samples));
    pfl_proto_varint(out, clamped(row->period));
    pfl_buffer_repeat(out, 0, 2 * after);
    pfl_proto_end(out, list);

    struct span labels = pprof->thread_labels[row->thread];
    pfl_buffer_add(out, pprof->labels.bytes + labels.start, labels.size);
    pfl_proto_end(out, sample);
}

static void add_line(struct pprof *pprof, const struct pfl_profile_frame *frame)
{
    struct function_key key = {frame->file, frame->function};
    const struct function *function = PFL_TABLE_GET(&pprof->functions, struct function, &key);
    pprof->out_of_memory |= !function;
    if (!function)
        return;
    size_t line = pfl_proto_begin(&pprof->out, LOCATION_LINE);
    pfl_proto_number(&pprof->out, LINE_FUNCTION,
                     1 + PFL_TABLE_INDEX(&pprof->functions, const struct function, function));
    pfl_proto_number(&pprof->out, LINE_NUMBER, frame->line);
    pfl_proto_end(&pprof->out, line);
}

/* An address of which nothing is known gets no line, so that a later reader can name it. */
static void add_location(struct pprof *pprof, const struct location *location)
{
    const struct pfl_profile *profile = pprof->profile;
    const struct pfl_profile_frame *frame = pfl_frame_at(profile, location->key.frame);
    bool is_known = frame->file || pfl_function_at(profile, frame->function)->name;
    size_t message = pfl_proto_begin(&pprof->out, PROFILE_LOCATION);
    pfl_proto_number(&pprof->out, LOCATION_ID, location->id);
    pfl_proto_number(&pprof->out, LOCATION_ADDRESS, frame->offset);
    if (frame->module != PFL_NO_INDEX) {
        struct mapping *mapping = &pprof->mappings[frame->module];
        if (mapping->location_count++ == 0 || frame->offset < mapping->lowest)
            mapping->lowest = frame->offset;
        mapping->highest = PFL_MAX(mapping->highest, frame->offset);
        mapping->has_names |= is_known;
        mapping->has_lines |= frame->file != NULL;
        pfl_proto_number(&pprof->out, LOCATION_MAPPING, frame->module + 1);
    }
    for (; is_known; location = location_at(pprof, location->key.outer)) {
        add_line(pprof, pfl_frame_at(profile, location->key.frame));
        if (location->key.outer == PFL_NO_INDEX)
            break;
    }
    pfl_proto_end(&pprof->out, message);
}

static void add_function(struct pprof *pprof, size_t index)
{
    struct function_key key = PFL_TABLE_AT(&pprof->functions, struct function, index)->key;
    const struct pfl_function *function = pfl_function_at(pprof->profile, key.function);
    size_t message = pfl_proto_begin(&pprof->out, PROFILE_FUNCTION);
    pfl_proto_number(&pprof->out, FUNCTION_ID, index + 1);
    if (function->name)
        pfl_buffer_string(&pprof->strings.draft, function->name);
    else
        pfl_add_module_label(&pprof->strings.draft, function->module_name);
    add_draft(pprof, FUNCTION_NAME);
    add_string(pprof, FUNCTION_SYSTEM_NAME, function->linker_name);
    add_string(pprof, FUNCTION_FILE, key.file);
    pfl_proto_end(&pprof->out, message);
}

static void add_mapping(struct pprof *pprof, size_t index)
{
    struct pfl_buffer *out = &pprof->out;
    const struct pfl_profile_module *module = pfl_module_at(pprof->profile, index);
    const struct mapping *mapping = &pprof->mappings[index];
    uint64_t start = mapping->lowest & ~(uint64_t)PAGE_MASK, last = mapping->highest | PAGE_MASK;
    bool has_file_offsets = pfl_is_file_kind(module->kind);
    size_t message = pfl_proto_begin(out, PROFILE_MAPPING);
    pfl_proto_number(out, MAPPING_ID, index + 1);
    pfl_proto_number(out, MAPPING_START, start);
    pfl_proto_number(out, MAPPING_LIMIT, last + (last < UINT64_MAX));
    pfl_proto_number(out, MAPPING_FILE_OFFSET, has_file_offsets ? start : 0);
    add_string(pprof, MAPPING_FILE, module->path);
    pfl_buffer_hex_bytes(&pprof->strings.draft, module->build_id.bytes, module->build_id.size);
    add_draft(pprof, MAPPING_BUILD_ID);

    /* Without these, pprof looks for names itself. It can tell the right file only by its id, and
     * cannot undo KASLR by what it is given here. */
    bool is_settled = mapping->has_names || !module->build_id.size || !has_file_offsets;
    pfl_proto_number(out, MAPPING_HAS_FUNCTIONS, is_settled);
    pfl_proto_number(out, MAPPING_HAS_FILES, mapping->has_lines);
    pfl_proto_number(out, MAPPING_HAS_LINES, mapping->has_lines);
    pfl_proto_number(out, MAPPING_HAS_INLINES,
                     mapping->has_lines && pprof->profile->options.detail & PFL_WITH_INLINES);
    pfl_proto_end(out, message);
}

/* The first stands for the program: of those that are no library, the one with most locations. */
static void add_mappings(struct pprof *pprof)
{
    size_t count = pprof->profile->modules.count, program = count, most = 0;
    for (size_t i = 0; i < count; i++) {
        const struct pfl_profile_module *module = pfl_module_at(pprof->profile, i);
        if (module->kind == PFL_MODULE_FILE && !strstr(module->name, ".so") &&
            pprof->mappings[i].location_count > most) {
            program = i;
            most = pprof->mappings[i].location_count;
        }
    }
    if (program < count)
        add_mapping(pprof, program);
    for (size_t i = 0; i < count; i++) {
        if (i != program && pprof->mappings[i].location_count)
            add_mapping(pprof, i);
    }
}

static void add_profile(struct pprof *pprof)
{
    pfl_string_table_add(&pprof->strings, "");
    add_types(pprof);
    add_conditions(pprof);
    make_labels(pprof);
    make_links(pprof);
    if (pprof->out_of_memory)
        return;
    pfl_buffer_reserve(&pprof->out, USUAL_SAMPLE_SIZE * pprof->profile->rows.count);
    for (size_t i = 0; i < pprof->profile->rows.count; i++)
        add_sample(pprof, pfl_row_at(pprof->profile, i));
    for (size_t i = 0; i < pprof->locations.count; i++) {
        if (location_at(pprof, i)->id)
            add_location(pprof, location_at(pprof, i));
    }
    for (size_t i = 0; i < pprof->functions.count; i++)
        add_function(pprof, i);
    add_mappings(pprof);
    for (size_t i = 0; i < pfl_pool_count(&pprof->strings.pool); i++) {
        struct pfl_bytes text = pfl_pool_at(&pprof->strings.pool, i);
        size_t string = pfl_proto_begin(&pprof->out, PROFILE_STRING);
        pfl_buffer_add(&pprof->out, text.data, text.size);
        pfl_proto_end(&pprof->out, string);
    }
}

int pfl_write_pprof(FILE *file, const struct pfl_profile *profile, struct pfl_error *err)
{
    size_t sampled_events = 0;
    for (size_t i = 0; i < profile->events.count && !profile->options.one_event; i++)
        sampled_events += pfl_event_at(profile, i)->samples > 0;
    if (sampled_events > MOST_SAMPLED_EVENTS)
        return pfl_fail(
            err, PFL_LIMIT,
            "the events that have samples are over pprof's limit of %d: choose some with --event",
            MOST_SAMPLED_EVENTS);

    struct pprof pprof = {
        .profile = profile,
        .mappings = calloc(profile->modules.count + 1, sizeof *pprof.mappings),
        .first_locations = calloc(profile->frames.count + 1, sizeof *pprof.first_locations),
        .links = pfl_allocate_zeroed_dense(profile->stacks.count + 1, sizeof *pprof.links),
        .columns = calloc(profile->events.count + 1, sizeof *pprof.columns),
        .thread_labels = calloc(profile->threads.count + 1, sizeof *pprof.thread_labels),
    };
    pprof.out_of_memory = !pprof.mappings || !pprof.first_locations || !pprof.links ||
                          !pprof.columns || !pprof.thread_labels;
    if (!pprof.out_of_memory)
        add_profile(&pprof);
    int status = pprof.out_of_memory || pprof.strings.out_of_memory
                     ? pfl_fail_memory(err)
                     : pfl_write_gzip(file, &pprof.out, err);
    free(pprof.mappings);
    free(pprof.first_locations);
    free(pprof.links);
    free(pprof.columns);
    free(pprof.thread_labels);
    pfl_table_free(&pprof.locations);
    pfl_table_free(&pprof.functions);
    pfl_string_table_free(&pprof.strings);
    pfl_buffer_close(&pprof.labels, NULL);
    pfl_buffer_close(&pprof.out, NULL);
    return status;
}
