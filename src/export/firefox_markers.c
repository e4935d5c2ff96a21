/* Tracepoints as the Firefox Profiler's markers. The profiler gives some types of marker and some
 * keys of their data a meaning, so neither is taken from the recording: the type of event 2 is
 * "tracepoint2", and the key of its first field is "f0". The schema has their names. */
#include "export/fields.h"
#include "export/firefox.h"
#include "export/own_fields.h"

#include <inttypes.h>
#include <stdlib.h>

/* JavaScript rounds what is larger. */
#define LARGEST_EXACT ((UINT64_C(1) << 53) - 1)

static void add_schema(struct firefox *firefox, uint32_t event, const struct pfl_tracepoint *own)
{
    struct pfl_buffer *out = &firefox->out, *label = &firefox->strings.draft;
    pfl_buffer_format(out,
                      "{\"name\":\"tracepoint%" PRIu32 "\",\"display\":[\"marker-chart\","
                      "\"marker-table\",\"timeline-overview\"],\"fields\":[",
                      event);
    for (size_t i = 0; i < own->field_count; i++) {
        const struct pfl_trace_field *field = &own->fields[i];
        pfl_firefox_separate(out, i);
        /* Numbers as strings are shown whole, and without separators. */
        pfl_buffer_format(out, "{\"key\":\"f%zu\",\"format\":\"%s\",\"label\":", i,
                          field->kind == PFL_TRACE_STRING ? "sanitized-string" : "string");
        pfl_buffer_json_string(out, field->name, strlen(field->name));
        pfl_buffer_char(out, '}');
        pfl_buffer_format(label, "%s%.*s={marker.data.f%zu}", i ? " " : "",
                          (int)strcspn(field->name, "{}"), field->name, i);
    }
    pfl_buffer_string(out, "],\"tableLabel\":");
    pfl_buffer_json_string(out, label->bytes, label->size);
    pfl_buffer_char(out, '}');
    firefox->out_of_memory |= label->os_errno != 0;
    label->size = 0;
}

void pfl_firefox_add_schemas(struct firefox *firefox)
{
    const struct pfl_profile *profile = firefox->profile;
    bool *has_schema = calloc(profile->events.count + 1, sizeof *has_schema);
    firefox->out_of_memory |= !has_schema;
    pfl_buffer_char(&firefox->out, '[');
    for (size_t i = 0, count = 0; has_schema && i < profile->samples.count; i++) {
        const struct pfl_profile_sample *sample = &profile->samples.items[i];
        if (sample->trace == PFL_NO_INDEX)
            continue;
        uint32_t event = pfl_row_at(profile, sample->row)->event;
        if (has_schema[event])
            continue;
        has_schema[event] = true;
        struct pfl_tracepoint own =
            pfl_own_fields(pfl_trace_at(&profile->traces, sample->trace)->tracepoint);
        pfl_firefox_separate(&firefox->out, count++);
        add_schema(firefox, event, &own);
    }
    pfl_buffer_char(&firefox->out, ']');
    free(has_schema);
}

struct payload {
    struct pfl_fields fields;
    size_t field_index;
};

static void add_value(void *context, const struct pfl_field *field)
{
    struct payload *payload = context;
    struct pfl_buffer *out = payload->fields.out;
    if (field->name) {
        pfl_buffer_string(out, ",\"f");
        pfl_buffer_decimal(out, payload->field_index);
        pfl_buffer_string(out, "\":");
        payload->fields.needs_separator = false;
    }
    struct pfl_field value = *field;
    value.name = NULL;
    bool is_signed = field->kind == PFL_FIELD_SIGNED;
    if ((is_signed || field->kind == PFL_FIELD_UNSIGNED) &&
        (is_signed && (int64_t)field->number < 0 ? -field->number : field->number) > LARGEST_EXACT)
        value.kind = PFL_FIELD_HEX;
    pfl_fields_add(&payload->fields, &value);
}

void pfl_firefox_add_payload(struct firefox *firefox, const struct pfl_profile_sample *sample)
{
    struct pfl_buffer *out = &firefox->out;
    const struct pfl_profile_row *row = pfl_row_at(firefox->profile, sample->row);
    const struct pfl_profile_trace *trace = pfl_trace_at(&firefox->profile->traces, sample->trace);
    pfl_buffer_string(out, "{\"type\":\"tracepoint");
    pfl_buffer_decimal(out, row->event);
    pfl_buffer_string(out, "\",\"cause\":{\"stack\":");
    pfl_buffer_decimal(out, row->stack);
    pfl_buffer_char(out, '}');

    /* One at a time, since a visit passes over a field that the sample lacks. */
    struct pfl_tracepoint own = pfl_own_fields(trace->tracepoint), one = own;
    struct payload payload = {.fields = {.out = out, .notation = PFL_JSON}};
    for (one.field_count = 1; payload.field_index < own.field_count; payload.field_index++) {
        one.fields = &own.fields[payload.field_index];
        pfl_tracepoint_visit(&one, trace->raw, add_value, &payload);
    }
    pfl_buffer_char(out, '}');
}
