/* The framing of tracing data: a short head, then texts behind their sizes. */
#ifndef PFL_TRACEPOINT_TRACING_LAYOUT_H
#define PFL_TRACEPOINT_TRACING_LAYOUT_H

#include "base/vector.h"
#include "codec/wire.h"

struct tracing_format {
    const char *system;
    struct pfl_bytes text;
};

struct tracing_frame {
    const char *version;
    uint8_t is_big_endian, long_size;
    uint32_t page_size;
    struct pfl_bytes header_page, header_event;
    /* The first `ftrace_count` are stored without a system; the others in runs of one system. */
    PFL_VECTOR(struct tracing_format) formats;
    size_t ftrace_count;
    struct pfl_bytes kallsyms, printk_formats, command_lines;
};

/* Fills a zeroed frame, which borrows `bytes`. After a fault it has what came before that.
 * Either way, free() its formats.items. */
int pfl_tracing_frame_decode(struct tracing_frame *frame, struct pfl_bytes bytes,
                             struct pfl_error *err);

/* free() the result. */
uint8_t *pfl_tracing_frame_encode(struct tracing_frame *frame, size_t *size, struct pfl_error *err);

#endif
