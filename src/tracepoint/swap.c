/* A tracepoint's sample in the other byte order. */
#include "base/bytes.h"
#include "base/error.h"

#include <perflens/tracepoint.h>

enum {
    LONGEST_STRUCT_PADDING = 7,
};

struct swap {
    struct pfl_bytes raw;
    uint8_t *to;
    size_t fixed_end; /* of the fields so far, which the kernel lists in rising order */
    size_t described; /* how many bytes they and their data take */
    size_t end;       /* of the last of those bytes */
};

static void swap_elements(struct swap *swap, struct pfl_bytes bytes, size_t size)
{
    uint8_t *to = swap->to + (bytes.data - swap->raw.data);
    for (size_t at = 0; size > 1 && bytes.size - at >= size; at += size)
        pfl_store(to + at, size, true, pfl_load(bytes.data + at, size, false));
    swap->described += bytes.size;
    swap->end = PFL_MAX(swap->end, (size_t)(to - swap->to) + bytes.size);
}

static int refuse(const struct pfl_tracepoint *tracepoint, const struct pfl_trace_field *field,
                  enum pfl_cause cause, const char *reason, struct pfl_error *err)
{
    return pfl_fail(
        err, cause,
        "a sample of %.80s:%.80s cannot change byte order: the field \"%.80s\" (%.80s) %s",
        tracepoint->system, tracepoint->name, field->name, field->type, reason);
}

/* Programs may write more to a user event than it declares. Its fields are packed. */
static int check_rest(const struct swap *swap, const struct pfl_tracepoint *tracepoint,
                      struct pfl_error *err)
{
    bool is_packed = pfl_starts_with(tracepoint->system, "user_events");
    size_t end = swap->end + (is_packed ? 0 : LONGEST_STRUCT_PADDING);
    if (end >= swap->raw.size || pfl_all_zero(swap->raw.data + end, swap->raw.size - end))
        return 0;
    return pfl_fail(
        err, PFL_UNSUPPORTED,
        "a sample of %.80s:%.80s cannot change byte order: its format does not describe "
        "its last %zu bytes",
        tracepoint->system, tracepoint->name, swap->raw.size - swap->end);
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
    return check_rest(&swap, tracepoint, err);
}
