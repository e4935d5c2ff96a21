/* A tracepoint's sample in the other byte order. */
#include "base/bytes.h"
#include "base/error.h"

#include <perflens/tracepoint.h>

struct swap {
    struct pfl_bytes raw;
    uint8_t *to;
    size_t fixed_end; /* of the fields so far, which the kernel lists in rising order */
    size_t described; /* how many bytes they and their data take */
};

static void swap_elements(struct swap *swap, struct pfl_bytes bytes, size_t size)
{
    uint8_t *to = swap->to + (bytes.data - swap->raw.data);
    for (size_t at = 0; size > 1 && bytes.size - at >= size; at += size)
        pfl_store(to + at, size, true, pfl_load(bytes.data + at, size, false));
    swap->described += bytes.size;
}

static int refuse(const struct pfl_tracepoint *tracepoint, const struct pfl_trace_field *field,
                  enum pfl_cause cause, const char *reason, struct pfl_error *err)
{
    return pfl_fail(
        err, cause,
        "a sample of %.80s:%.80s cannot change byte order: the field \"%.80s\" (%.80s) %s",
        tracepoint->system, tracepoint->name, field->name, field->type, reason);
}

/* Bytes between the fields are padding that the kernel does not clear, and are only copied. */
int pfl_tracepoint_swap(const struct pfl_tracepoint *tracepoint, struct pfl_bytes raw, uint8_t *to,
                        struct pfl_error *err)
{
    struct swap swap = {.raw = raw, .to = to};
    if (raw.size)
        memcpy(to, raw.data, raw.size);
    for (size_t i = 0; i < tracepoint->field_count; i++) {
        const struct pfl_trace_field *field = &tracepoint->fields[i];
        struct pfl_bytes bytes;
        if (!pfl_trace_bytes(field, raw, &bytes))
            return refuse(tracepoint, field, PFL_MALFORMED, "is not within the sample", err);
        if (field->kind == PFL_TRACE_BYTES && !pfl_all_zero(bytes.data, bytes.size))
            return refuse(tracepoint, field, PFL_UNSUPPORTED, "has a layout that is not known",
                          err);

        if (field->place == PFL_TRACE_DATA_LOC || field->place == PFL_TRACE_REL_LOC)
            swap_elements(&swap, (struct pfl_bytes){raw.data + field->offset, 4}, 4);
        swap_elements(&swap, bytes, field->element_size);
        if (field->offset < swap.fixed_end || swap.described > raw.size)
            return refuse(tracepoint, field, PFL_UNSUPPORTED, "overlaps another", err);
        swap.fixed_end = field->offset + field->size;
    }
    return 0;
}
