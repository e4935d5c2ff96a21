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

bool pfl_traces_add(struct pfl_traces *traces, const struct pfl_record *record, size_t sample)
{
    struct pfl_bytes raw = record->sample.raw;
    if (!record->event->tracepoint || !(record->sample.fields & PFL_SAMPLE_RAW))
        return true;
    struct pfl_profile_trace trace = {
        sample,
        copy_of_format(traces, record->event),
        {pfl_arena_copy(&traces->bytes, raw.data, raw.size), raw.size}};
    return trace.tracepoint && trace.raw.data && PFL_VECTOR_PUSH(&traces->list, trace);
}

void pfl_traces_free(struct pfl_traces *traces)
{
    for (size_t i = 0; i < traces->formats.count; i++)
        pfl_tracepoint_free(traces->formats.items[i]);
    free(traces->formats.items);
    free(traces->list.items);
    pfl_arena_free(&traces->bytes);
}
