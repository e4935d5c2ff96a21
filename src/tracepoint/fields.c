#include "tracepoint/fields.h"

const struct pfl_trace_field *pfl_field_named(const struct pfl_tracepoint *tracepoint,
                                              struct text name)
{
    size_t size = text_size(name);
    for (size_t i = 0; i < tracepoint->field_count; i++) {
        const struct pfl_trace_field *field = &tracepoint->fields[i];
        if (strncmp(field->name, name.at, size) == 0 && !field->name[size])
            return field;
    }
    return NULL;
}

const struct pfl_trace_field *pfl_tracepoint_field(const struct pfl_tracepoint *tracepoint,
                                                   const char *name)
{
    return tracepoint ? pfl_field_named(tracepoint, text_of(name)) : NULL;
}

static struct pfl_field number_at(const struct pfl_trace_field *field, const char *name,
                                  const uint8_t *at)
{
    enum pfl_field_kind kind = field->is_signed ? PFL_FIELD_SIGNED : PFL_FIELD_UNSIGNED;
    return (struct pfl_field){field->is_pointer ? PFL_FIELD_HEX : kind, name,
                              .number = pfl_trace_load(field, at)};
}

void pfl_tracepoint_visit(const struct pfl_tracepoint *tracepoint, struct pfl_bytes raw,
                          pfl_visitor *visitor, void *context)
{
    for (size_t i = 0; i < tracepoint->field_count; i++) {
        const struct pfl_trace_field *field = &tracepoint->fields[i];
        struct pfl_bytes bytes;
        if (!pfl_trace_bytes(field, raw, &bytes))
            continue;

        struct pfl_field shown = {PFL_FIELD_BYTES, field->name, .bytes = bytes};
        if (field->kind == PFL_TRACE_INTEGER) {
            shown = number_at(field, field->name, bytes.data);
        } else if (field->kind == PFL_TRACE_STRING) {
            shown.kind = PFL_FIELD_TEXT;
            pfl_trace_string(field, raw, &shown.bytes);
        } else if (field->kind == PFL_TRACE_ARRAY) {
            visitor(context, &(struct pfl_field){.kind = PFL_FIELD_LIST, .name = field->name});
            for (size_t at = 0; bytes.size - at >= field->element_size; at += field->element_size) {
                shown = number_at(field, NULL, bytes.data + at);
                visitor(context, &shown);
            }
            shown = (struct pfl_field){.kind = PFL_FIELD_END};
        }
        visitor(context, &shown);
    }
}
