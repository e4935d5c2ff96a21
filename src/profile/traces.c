#include "profile/traces.h"

#include <stdlib.h>

static const struct pfl_tracepoint *copy_of_format(struct pfl_traces *traces,
                                                   const struct pfl_event *event)
{
    size_t index = traces->first_format + event->index;
    while (traces->formats.count <= index) {
        if (!PFL_VECTOR_PUSH(&traces->formats, NULL))
            return NULL;
    }
    if (!traces->formats.items[index]) {
        const struct pfl_tracepoint *format = event->tracepoint;
        struct pfl_tracepoint_options options = {
            .size = sizeof options,
            .foreign = format->field_count && format->fields[0].foreign,
            .long_size = format->long_size,
        };
        traces->formats.items[index] = pfl_tracepoint_parse(
            format->system, (const char *)format->text.data, format->text.size, &options, NULL);
    }
    return traces->formats.items[index];
}

static bool is_same_trace(const void *entry, const void *key, size_t key_size)
{
    const struct pfl_profile_trace *a = entry, *b = key;
    (void)key_size;
    return a->tracepoint == b->tracepoint && a->raw.size == b->raw.size &&
           (!a->raw.size || memcmp(a->raw.data, b->raw.data, a->raw.size) == 0);
}

int32_t pfl_traces_add(struct pfl_traces *traces, const struct pfl_record *record)
{
    struct pfl_profile_trace trace = {copy_of_format(traces, record->event), record->sample.raw};
    if (!trace.tracepoint || !pfl_table_be_started(&traces->table))
        return -1;
    uint64_t seed = traces->table.seed + (uintptr_t)trace.tracepoint;
    uint32_t hash = (uint32_t)XXH3_64bits_withSeed(trace.raw.data, trace.raw.size, seed);
    struct pfl_profile_trace *entry =
        pfl_table_search(&traces->table, sizeof trace, hash, is_same_trace, &trace, sizeof trace);
    if (!entry) {
        trace.raw.data = pfl_arena_copy(&traces->bytes, trace.raw.data, trace.raw.size);
        entry = trace.raw.data ? pfl_table_add(&traces->table, sizeof trace, hash) : NULL;
        if (!entry)
            return -1;
        *entry = trace;
    }
    return (int32_t)PFL_TABLE_INDEX(&traces->table, struct pfl_profile_trace, entry);
}

void pfl_traces_free(struct pfl_traces *traces)
{
    for (size_t i = 0; i < traces->formats.count; i++)
        pfl_tracepoint_free(traces->formats.items[i]);
    free(traces->formats.items);
    pfl_table_free(&traces->table);
    pfl_arena_free(&traces->bytes);
}
