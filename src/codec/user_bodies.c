#include "codec/attr.h"
#include "codec/bodies.h"

/* An array of 64-bit numbers that fills the rest of the record. */
static void final_numbers_layout(struct wire *wire, const char *name, enum pfl_field_kind kind,
                                 struct pfl_array *array)
{
    wire_numbers(wire, name, kind, array, wire_rest(wire, (size_t)array->count * 8) / 8, 8);
}

static void header_attr_layout(struct wire *wire, struct pfl_record *record)
{
    wire_begin(wire, "attr");
    pfl_attr_layout(wire, &record->header_attr.attr, 0);
    wire_end(wire);
    final_numbers_layout(wire, "ids", PFL_FIELD_UNSIGNED, &record->header_attr.ids);
}

/* perf pads this name to a multiple of 8, and so may leave no room for a NUL. */
static void event_type_layout(struct wire *wire, struct pfl_record *record)
{
    struct pfl_bytes *name = &record->event_type.name;
    WIRE_UNSIGNED(wire, &record->event_type, config);
    if (wire->mode == WIRE_DECODE)
        wire_bytes(wire, "name", name, strnlen((const char *)wire->at, wire_left(wire)));
    else
        pfl_wire_put_bytes(wire, "name", PFL_FIELD_TEXT, *name, name->size);
    wire_align(wire);
}

/* The size of the payload that follows the record, with its padding. */
static void payload_size_layout(struct wire *wire, size_t width, const struct pfl_bytes *payload)
{
    wire_count(wire, "data", width, pfl_round_up(payload->size, 8));
}

static void tracing_data_layout(struct wire *wire, struct pfl_record *record)
{
    payload_size_layout(wire, 4, &record->tracing_data);
}

void pfl_build_id_entry_layout(struct wire *wire, struct pfl_build_id_entry *entry, uint16_t misc)
{
    struct pfl_build_id *id = &entry->build_id;
    bool has_size = misc & PFL_MISC_BUILD_ID_SIZE;
    WIRE_ID(wire, entry, pid);
    pfl_wire_copy(wire, "build_id", id->bytes, sizeof id->bytes, id->size);
    uint64_t size = wire_count(wire, "build_id", 1, has_size ? id->size : 0);
    wire_require(wire, "build_id", !has_size || size <= sizeof id->bytes);
    if (wire->mode == WIRE_DECODE)
        id->size = (uint8_t)(has_size ? size : sizeof id->bytes);
    wire_pad(wire, 3);
    pfl_wire_string(wire, "filename", &entry->filename, 0);
}

static void build_id_layout(struct wire *wire, struct pfl_record *record)
{
    pfl_build_id_entry_layout(wire, &record->build_id, record->misc);
    wire_align(wire);
}

static void id_entry_layout(struct wire *wire, void *element, unsigned format)
{
    (void)format;
    struct pfl_id_entry *entry = element;
    WIRE_UNSIGNED(wire, entry, id);
    WIRE_UNSIGNED(wire, entry, idx);
    WIRE_SIGNED(wire, entry, cpu);
    WIRE_SIGNED(wire, entry, tid);
}
WIRE_DEFINE_ELEMENT(id_entry);

static void id_guest_layout(struct wire *wire, void *element, unsigned format)
{
    (void)format;
    struct pfl_id_guest *guest = element;
    WIRE_SIGNED(wire, guest, machine_pid);
    WIRE_SIGNED(wire, guest, vcpu);
}
WIRE_DEFINE_ELEMENT(id_guest);

static void id_index_layout(struct wire *wire, struct pfl_record *record)
{
    struct pfl_id_index *index = &record->id_index;
    wire_counted_structs(wire, "entries", &index->entries, 32, &id_entry_element);
    size_t guests_size = wire_rest(wire, (size_t)index->guests.count * 16);
    if (guests_size && (wire->mode != WIRE_DECODE || guests_size / 16 >= index->entries.count))
        wire_structs(wire, "guests", &index->guests, index->entries.count, 16, &id_guest_element,
                     0);
}

static void auxtrace_info_layout(struct wire *wire, struct pfl_record *record)
{
    WIRE_UNSIGNED(wire, &record->auxtrace_info, trace_type);
    wire_pad(wire, 4);
    final_numbers_layout(wire, "values", PFL_FIELD_HEX, &record->auxtrace_info.values);
}

static void auxtrace_layout(struct wire *wire, struct pfl_record *record)
{
    struct pfl_auxtrace *trace = &record->auxtrace;
    payload_size_layout(wire, 8, &trace->data);
    WIRE_UNSIGNED(wire, trace, aux_offset);
    WIRE_HEX(wire, trace, reference);
    WIRE_UNSIGNED(wire, trace, idx);
    WIRE_ID(wire, trace, tid);
    WIRE_ID(wire, trace, cpu);
    wire_pad(wire, 4);
}

static void auxtrace_error_layout(struct wire *wire, struct pfl_record *record)
{
    struct pfl_auxtrace_error *error = &record->auxtrace_error;
    WIRE_UNSIGNED(wire, error, error_type);
    WIRE_UNSIGNED(wire, error, code);
    WIRE_ID(wire, error, cpu);
    WIRE_ID(wire, error, pid);
    WIRE_ID(wire, error, tid);
    WIRE_UNSIGNED(wire, error, version);
    WIRE_HEX(wire, error, ip);
    if (error->version >= 1)
        WIRE_UNSIGNED(wire, error, time);
    if (error->version < 2) {
        WIRE_STRING(wire, error, message);
        return;
    }
    pfl_wire_string(wire, "message", &error->message, 64);
    WIRE_ID(wire, error, machine_pid);
    WIRE_ID(wire, error, vcpu);
}

static void thread_entry_layout(struct wire *wire, void *element, unsigned format)
{
    (void)format;
    struct pfl_thread_entry *thread = element;
    WIRE_SIGNED(wire, thread, pid);
    pfl_wire_string(wire, "comm", &thread->comm, 16);
}
WIRE_DEFINE_ELEMENT(thread_entry);

static void thread_map_layout(struct wire *wire, struct pfl_record *record)
{
    wire_counted_structs(wire, "threads", &record->threads, 24, &thread_entry_element);
}

static void cpu_mask_layout(struct wire *wire, struct pfl_cpu_map *map)
{
    uint64_t count = wire_count(wire, "mask", 2, map->mask.count);
    WIRE_UNSIGNED(wire, map, word_size);
    wire_require(wire, "word_size", map->word_size == 4 || map->word_size == 8);
    if (map->word_size == 8)
        wire_pad(wire, 4);
    wire_numbers(wire, "mask", PFL_FIELD_HEX, &map->mask, count, map->word_size == 8 ? 8 : 4);
}

static void cpus_layout(struct wire *wire, struct pfl_cpu_map *map)
{
    WIRE_UNSIGNED(wire, map, kind);
    switch (map->kind) {
    case PFL_CPU_MAP_LIST:
        wire_numbers(wire, "cpus", PFL_FIELD_UNSIGNED, &map->cpus,
                     wire_count(wire, "cpus", 2, map->cpus.count), 2);
        break;
    case PFL_CPU_MAP_MASK:
        cpu_mask_layout(wire, map);
        break;
    case PFL_CPU_MAP_RANGE:
        WIRE_FLAG(wire, map, any_cpu);
        wire_pad(wire, 1);
        WIRE_UNSIGNED(wire, map, first);
        WIRE_UNSIGNED(wire, map, last);
        break;
    default:
        return;
    }
    wire_align(wire);
}

static void cpu_map_layout(struct wire *wire, struct pfl_record *record)
{
    cpus_layout(wire, &record->cpu_map);
}

static void stat_term_layout(struct wire *wire, void *element, unsigned format)
{
    (void)format;
    struct pfl_stat_term *term = element;
    WIRE_UNSIGNED(wire, term, tag);
    WIRE_UNSIGNED(wire, term, value);
}
WIRE_DEFINE_ELEMENT(stat_term);

static void stat_config_layout(struct wire *wire, struct pfl_record *record)
{
    wire_counted_structs(wire, "terms", &record->stat_config, 16, &stat_term_element);
}

static void stat_layout(struct wire *wire, struct pfl_record *record)
{
    struct pfl_stat *stat = &record->stat;
    WIRE_UNSIGNED(wire, stat, id);
    WIRE_ID(wire, stat, cpu);
    WIRE_UNSIGNED(wire, stat, thread);
    WIRE_UNSIGNED(wire, stat, value);
    WIRE_UNSIGNED(wire, stat, time_enabled);
    WIRE_UNSIGNED(wire, stat, time_running);
}

static void stat_round_layout(struct wire *wire, struct pfl_record *record)
{
    WIRE_UNSIGNED(wire, &record->stat_round, kind);
    WIRE_UNSIGNED(wire, &record->stat_round, time);
}

static void event_update_layout(struct wire *wire, struct pfl_record *record)
{
    struct pfl_event_update *update = &record->event_update;
    WIRE_UNSIGNED(wire, update, kind);
    WIRE_UNSIGNED(wire, update, id);
    if (update->kind == PFL_UPDATE_UNIT || update->kind == PFL_UPDATE_NAME) {
        pfl_wire_string(wire, update->kind == PFL_UPDATE_UNIT ? "unit" : "name", &update->text, 0);
        wire_align(wire);
    } else if (update->kind == PFL_UPDATE_SCALE) {
        WIRE_REAL(wire, update, scale);
    } else if (update->kind == PFL_UPDATE_CPUS) {
        wire_begin(wire, "cpus");
        cpus_layout(wire, &update->cpus);
        wire_end(wire);
    }
}

static void time_conv_layout(struct wire *wire, struct pfl_record *record)
{
    struct pfl_time_conv *conv = &record->time_conv;
    WIRE_UNSIGNED(wire, conv, time_shift);
    WIRE_UNSIGNED(wire, conv, time_mult);
    WIRE_UNSIGNED(wire, conv, time_zero);
    if (wire_optional(wire, &conv->extended)) {
        WIRE_UNSIGNED(wire, conv, time_cycles);
        WIRE_HEX(wire, conv, time_mask);
        WIRE_FLAG(wire, conv, cap_user_time_zero);
        WIRE_FLAG(wire, conv, cap_user_time_short);
        wire_pad(wire, 6);
    }
}

static void header_feature_layout(struct wire *wire, struct pfl_record *record)
{
    WIRE_UNSIGNED(wire, &record->header_feature, feature);
    wire_unknown(wire, "data", &record->header_feature.data, record->foreign);
}

static void compressed_layout(struct wire *wire, struct pfl_record *record)
{
    wire_bytes(wire, "data", &record->compressed, wire_rest(wire, record->compressed.size));
}

static void compressed2_layout(struct wire *wire, struct pfl_record *record)
{
    wire_bytes(wire, "data", &record->compressed,
               wire_count(wire, "data", 8, record->compressed.size));
    wire_align(wire);
}

static void bpf_variable_layout(struct wire *wire, void *element, unsigned format)
{
    (void)format;
    struct pfl_bpf_variable *variable = element;
    pfl_wire_string(wire, "key", &variable->key, 64);
    pfl_wire_string(wire, "value", &variable->value, 256);
}
WIRE_DEFINE_ELEMENT(bpf_variable);

static void bpf_metadata_layout(struct wire *wire, struct pfl_record *record)
{
    struct pfl_bpf_metadata *metadata = &record->bpf_metadata;
    pfl_wire_string(wire, "program", &metadata->program, 512);
    wire_counted_structs(wire, "variables", &metadata->variables, 320, &bpf_variable_element);
}

static void schedstat_cpu_layout(struct wire *wire, struct pfl_schedstat *stat)
{
    WIRE_UNSIGNED(wire, stat, yld_count);
    WIRE_UNSIGNED(wire, stat, array_exp);
    WIRE_UNSIGNED(wire, stat, sched_count);
    WIRE_UNSIGNED(wire, stat, sched_goidle);
    WIRE_UNSIGNED(wire, stat, ttwu_count);
    WIRE_UNSIGNED(wire, stat, ttwu_local);
    WIRE_UNSIGNED(wire, stat, rq_cpu_time);
    WIRE_UNSIGNED(wire, stat, run_delay);
    WIRE_UNSIGNED(wire, stat, pcount);
}

static void schedstat_layout(struct wire *wire, struct pfl_record *record)
{
    struct pfl_schedstat *stat = &record->schedstat;
    bool is_domain = record->type == PFL_RECORD_SCHEDSTAT_DOMAIN;
    WIRE_UNSIGNED(wire, stat, timestamp);
    WIRE_ID(wire, stat, cpu);
    WIRE_UNSIGNED(wire, stat, version);
    if (is_domain)
        WIRE_UNSIGNED(wire, stat, domain);
    else
        wire_pad(wire, 2);
    if (stat->version < 15 || stat->version > 17)
        return;
    if (is_domain)
        wire_numbers(wire, "counters", PFL_FIELD_UNSIGNED, &stat->counters,
                     stat->version == 17 ? 45 : 36, 4);
    else
        schedstat_cpu_layout(wire, stat);
    wire_align(wire);
}

#define BODY(type, layout) [PFL_RECORD_##type - PFL_RECORD_FIRST_USER] = {#type, layout}

const struct record_body pfl_user_bodies[USER_BODY_COUNT] = {
    BODY(HEADER_ATTR, header_attr_layout),
    BODY(HEADER_EVENT_TYPE, event_type_layout),
    BODY(HEADER_TRACING_DATA, tracing_data_layout),
    BODY(HEADER_BUILD_ID, build_id_layout),
    BODY(FINISHED_ROUND, NULL),
    BODY(ID_INDEX, id_index_layout),
    BODY(AUXTRACE_INFO, auxtrace_info_layout),
    BODY(AUXTRACE, auxtrace_layout),
    BODY(AUXTRACE_ERROR, auxtrace_error_layout),
    BODY(THREAD_MAP, thread_map_layout),
    BODY(CPU_MAP, cpu_map_layout),
    BODY(STAT_CONFIG, stat_config_layout),
    BODY(STAT, stat_layout),
    BODY(STAT_ROUND, stat_round_layout),
    BODY(EVENT_UPDATE, event_update_layout),
    BODY(TIME_CONV, time_conv_layout),
    BODY(HEADER_FEATURE, header_feature_layout),
    BODY(COMPRESSED, compressed_layout),
    BODY(FINISHED_INIT, NULL),
    BODY(COMPRESSED2, compressed2_layout),
    BODY(BPF_METADATA, bpf_metadata_layout),
    BODY(SCHEDSTAT_CPU, schedstat_layout),
    BODY(SCHEDSTAT_DOMAIN, schedstat_layout),
};
