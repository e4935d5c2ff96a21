#include "tracepoint/tracing.h"

#include "base/error.h"
#include "tracepoint/format.h"
#include "tracepoint/strings.h"
#include "tracepoint/tracing_layout.h"

#include <stdlib.h>

typedef const struct pfl_tracepoint *tracepoint_pointer;

static int by_id(const void *a, const void *b)
{
    return PFL_COMPARE((*(const tracepoint_pointer *)a)->id, (*(const tracepoint_pointer *)b)->id);
}

/* A format that is broken is left out. `fault` keeps the first failure, and a lack of memory. */
static void parse_formats(struct pfl_tracing *tracing, const struct tracing_frame *frame,
                          const uint8_t *start, struct pfl_arena *arena, struct pfl_error *fault)
{
    tracepoint_pointer *list =
        pfl_arena_zeroed(arena, frame->formats.count, sizeof(tracepoint_pointer));
    const struct pfl_trace_strings *strings =
        pfl_strings_index(arena, text_of_bytes(frame->printk_formats));
    if (!list || !strings) {
        (void)pfl_fail_memory(fault);
        return;
    }

    for (size_t i = 0; i < frame->formats.count && fault->cause != PFL_NO_MEMORY; i++) {
        const struct tracing_format *format = &frame->formats.items[i];
        struct pfl_tracepoint parsed = {.system = format->system,
                                        .text = format->text,
                                        .byte_order = tracing->byte_order,
                                        .long_size = tracing->long_size,
                                        .strings = strings};
        bool is_first_fault = fault->cause == PFL_OK;
        int status = pfl_format_parse(&parsed, arena, is_first_fault ? fault : NULL);
        tracepoint_pointer kept =
            status == 0 ? pfl_arena_copy(arena, &parsed, sizeof parsed) : NULL;
        if (kept)
            list[tracing->count++] = kept;
        else if (status != PFL_MALFORMED)
            (void)pfl_fail_memory(fault);
        else if (is_first_fault)
            fault->offset = (uint64_t)(format->text.data - start);
    }
    pfl_sort(list, tracing->count, sizeof(tracepoint_pointer), by_id);
    tracing->tracepoints = list;
}

int pfl_tracing_salvage(struct pfl_tracing *tracing, struct pfl_bytes bytes,
                        struct pfl_arena *arena, struct pfl_error *err)
{
    struct tracing_frame frame = {0};
    struct pfl_error fault = {0};
    pfl_tracing_frame_decode(&frame, bytes, &fault);
    *tracing = (struct pfl_tracing){
        .size = sizeof *tracing,
        .byte_order = frame.is_big_endian ? PFL_BIG_ENDIAN : PFL_LITTLE_ENDIAN,
        .long_size = frame.long_size,
        .page_size = frame.page_size,
        .header_page = frame.header_page,
        .header_event = frame.header_event,
        .printk_formats = frame.printk_formats,
    };
    parse_formats(tracing, &frame, bytes.data, arena, &fault);
    free(frame.formats.items);
    return fault.cause ? pfl_error_copy(err, &fault) : 0;
}

struct lone_tracing {
    struct pfl_tracing tracing;
    struct pfl_arena arena;
};

struct pfl_tracing *pfl_tracing_decode(struct pfl_bytes bytes, struct pfl_error *err)
{
    struct lone_tracing *lone = calloc(1, sizeof *lone);
    if (!lone) {
        (void)pfl_fail_memory(err);
        return NULL;
    }
    if (pfl_tracing_salvage(&lone->tracing, bytes, &lone->arena, err) == 0)
        return &lone->tracing;
    pfl_tracing_free(&lone->tracing);
    return NULL;
}

void pfl_tracing_free(struct pfl_tracing *tracing)
{
    if (!tracing)
        return;
    pfl_arena_free(&((struct lone_tracing *)tracing)->arena);
    free(tracing);
}

const struct pfl_tracepoint *pfl_tracing_find(const struct pfl_tracing *tracing, uint64_t id)
{
    if (!tracing->count)
        return NULL;
    tracepoint_pointer key = &(struct pfl_tracepoint){.id = id};
    const tracepoint_pointer *found =
        bsearch(&key, tracing->tracepoints, tracing->count, sizeof(tracepoint_pointer), by_id);
    return found ? *found : NULL;
}
