/* Making tracing data, and changing its byte order. */
#include "base/error.h"
#include "base/options.h"
#include "tracepoint/tracing_layout.h"

#include <perflens/tracepoint.h>

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

/* These describe ftrace's ring buffer, which no sample comes from. perf wants them all the same,
 * and takes the size of the kernel's long from `commit`. */
#define HEADER_PAGE                                              \
    "\tfield: u64 timestamp;\toffset:0;\tsize:8;\tsigned:0;\n"   \
    "\tfield: local_t commit;\toffset:8;\tsize:%u;\tsigned:1;\n" \
    "\tfield: int overwrite;\toffset:8;\tsize:1;\tsigned:1;\n"   \
    "\tfield: char data;\toffset:%u;\tsize:%u;\tsigned:1;\n"
#define HEADER_EVENT "# compressed entry header\n"

static struct pfl_bytes given_or(struct pfl_bytes given, const char *text)
{
    return given.size ? given : (struct pfl_bytes){(const uint8_t *)text, strlen(text)};
}

static bool is_ftrace(const struct tracing_format *format)
{
    return strcmp(format->system, "ftrace") == 0;
}

static int in_stored_order(const void *first, const void *second)
{
    const struct tracing_format *a = first, *b = second;
    int order = is_ftrace(b) - is_ftrace(a);
    if (!order)
        order = strcmp(a->system, b->system);
    if (!order)
        order = PFL_COMPARE(a->text.size, b->text.size);
    return order ? order : memcmp(a->text.data, b->text.data, a->text.size);
}

static int gather_formats(struct tracing_frame *frame, const struct pfl_tracing *tracing,
                          struct pfl_error *err)
{
    if (!PFL_VECTOR_RESERVE(&frame->formats, tracing->count))
        return pfl_fail_memory(err);
    struct tracing_format *formats = frame->formats.items;
    for (size_t i = 0; i < tracing->count; i++) {
        const struct pfl_tracepoint *tracepoint = tracing->tracepoints[i];
        if (tracepoint->byte_order != tracing->byte_order ||
            tracepoint->long_size != tracing->long_size)
            return pfl_fail(
                err, PFL_INVALID,
                "%s:%s has another byte order or size of long than the first tracepoint",
                tracepoint->system, tracepoint->name);
        formats[i] = (struct tracing_format){tracepoint->system, tracepoint->text};
    }
    pfl_sort(formats, tracing->count, sizeof *formats, in_stored_order);
    for (size_t i = 0; i < tracing->count; i++) {
        if (i && in_stored_order(&formats[i - 1], &formats[i]) == 0)
            continue;
        frame->ftrace_count += is_ftrace(&formats[i]);
        formats[frame->formats.count++] = formats[i];
    }
    return 0;
}

uint8_t *pfl_tracing_encode(const struct pfl_tracing *tracing, size_t *size, struct pfl_error *err)
{
    struct pfl_tracing ours;
    if (pfl_options_copy(&ours, sizeof ours, tracing, err) < 0)
        return NULL;
    ours.byte_order = ours.count ? ours.tracepoints[0]->byte_order : PFL_NATIVE_ENDIAN;
    ours.long_size = ours.count ? ours.tracepoints[0]->long_size : sizeof(long);
    if (!ours.page_size)
        ours.page_size = (uint32_t)getpagesize();

    char header_page[sizeof HEADER_PAGE + 32];
    unsigned data_offset = 8U + ours.long_size;
    snprintf(header_page, sizeof header_page, HEADER_PAGE, ours.long_size, data_offset,
             ours.page_size - data_offset);
    struct tracing_frame frame = {
        .version = "0.6",
        .is_big_endian = ours.byte_order == PFL_BIG_ENDIAN,
        .long_size = ours.long_size,
        .page_size = ours.page_size,
        .header_page = given_or(ours.header_page, header_page),
        .header_event = given_or(ours.header_event, HEADER_EVENT),
        .printk_formats = ours.printk_formats,
    };
    uint8_t *bytes = gather_formats(&frame, &ours, err) == 0
                         ? pfl_tracing_frame_encode(&frame, size, err)
                         : NULL;
    free(frame.formats.items);
    return bytes;
}

int pfl_tracing_convert(uint8_t *bytes, size_t size, enum pfl_byte_order order,
                        struct pfl_error *err)
{
    struct tracing_frame frame = {0};
    int status = pfl_tracing_frame_decode(&frame, (struct pfl_bytes){bytes, size}, err);
    if (status == 0 && frame.is_big_endian != (order == PFL_BIG_ENDIAN)) {
        frame.is_big_endian = !frame.is_big_endian;
        size_t used;
        uint8_t *converted = pfl_tracing_frame_encode(&frame, &used, err);
        /* It is never longer, and shorter only by systems that were empty or repeated. */
        if (converted)
            memset(mempcpy(bytes, converted, used), 0, size - used);
        else
            status = PFL_NO_MEMORY;
        free(converted);
    }
    free(frame.formats.items);
    return status;
}
