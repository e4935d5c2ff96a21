#include "tracepoint/tracing_layout.h"

#include "base/error.h"

#include <stdlib.h>

enum {
    LONGEST_SYSTEM = 255, /* it is a directory's name */
};

static void constant(struct wire *wire, const char *name, const char *text, size_t size)
{
    struct pfl_bytes bytes = {(const uint8_t *)text, size};
    wire_bytes(wire, name, &bytes, size);
    wire_require(wire, name, bytes.size && memcmp(bytes.data, text, size) == 0);
}

static void sized_text(struct wire *wire, const char *name, size_t size_bytes,
                       struct pfl_bytes *text)
{
    wire_bytes(wire, name, text, wire_count(wire, name, size_bytes, text->size));
}

/* Returns the index of the format after these. */
static size_t formats_layout(struct wire *wire, struct tracing_frame *frame, const char *system,
                             size_t first, size_t end)
{
    uint64_t count = wire_count(wire, "count of formats", 4, end - first);
    size_t index = first;
    for (; index - first < count && !wire->fault; index++) {
        struct tracing_format format = {.system = system};
        if (wire->mode == WIRE_ENCODE)
            format = frame->formats.items[index];
        sized_text(wire, "format", 8, &format.text);
        if (wire->mode == WIRE_DECODE && !wire->fault && !PFL_VECTOR_PUSH(&frame->formats, format))
            wire_fail(wire, WIRE_NO_MEMORY, "format");
    }
    return index;
}

/* Where the run of one system's formats ends. While decoding there are none ahead. */
static size_t end_of_system(const struct tracing_frame *frame, size_t first)
{
    const struct tracing_format *formats = frame->formats.items;
    size_t end = first;
    while (end < frame->formats.count && strcmp(formats[end].system, formats[first].system) == 0)
        end++;
    return end;
}

static void systems_layout(struct wire *wire, struct tracing_frame *frame)
{
    size_t next = frame->ftrace_count =
        formats_layout(wire, frame, "ftrace", 0, frame->ftrace_count);
    uint64_t count = 0;
    for (size_t i = next; i < frame->formats.count; i = end_of_system(frame, i))
        count++;
    for (count = wire_count(wire, "count of systems", 4, count); count && !wire->fault; count--) {
        const char *system = next < frame->formats.count ? frame->formats.items[next].system : "";
        pfl_wire_string(wire, "system", &system, 0);
        wire_require(wire, "system", strlen(system) <= LONGEST_SYSTEM);
        next = formats_layout(wire, frame, system, next, end_of_system(frame, next));
    }
}

static void frame_layout(struct wire *wire, struct tracing_frame *frame)
{
    static const char magic[] = "\x17\x08\x44tracing";
    constant(wire, "magic", magic, sizeof magic - 1);
    pfl_wire_string(wire, "version", &frame->version, 0);
    WIRE_UNSIGNED(wire, frame, is_big_endian);
    wire_require(wire, "byte order", frame->is_big_endian <= 1);
    wire->swap = frame->is_big_endian != (PFL_NATIVE_ENDIAN == PFL_BIG_ENDIAN);
    WIRE_UNSIGNED(wire, frame, long_size);
    wire_require(wire, "size of long", frame->long_size == 4 || frame->long_size == 8);
    WIRE_UNSIGNED(wire, frame, page_size);

    constant(wire, "header_page", "header_page", sizeof "header_page");
    sized_text(wire, "header_page", 8, &frame->header_page);
    constant(wire, "header_event", "header_event", sizeof "header_event");
    sized_text(wire, "header_event", 8, &frame->header_event);
    systems_layout(wire, frame);
    sized_text(wire, "kallsyms", 4, &frame->kallsyms);
    sized_text(wire, "printk formats", 4, &frame->printk_formats);
    if (strverscmp(frame->version, "0.6") >= 0)
        sized_text(wire, "command lines", 8, &frame->command_lines);
}

int pfl_tracing_frame_decode(struct tracing_frame *frame, struct pfl_bytes bytes,
                             struct pfl_error *err)
{
    if (!bytes.size)
        return pfl_fail_at(err, PFL_MALFORMED, 0, "the tracing data is empty");
    struct wire wire = wire_decoder(bytes.data, bytes.size, false);
    frame_layout(&wire, frame);
    return pfl_wire_error(&wire, "the tracing data", err);
}

uint8_t *pfl_tracing_frame_encode(struct tracing_frame *frame, size_t *size, struct pfl_error *err)
{
    const size_t fixed_parts = 128, parts_of_format = 16;
    size_t room = fixed_parts + strlen(frame->version) + frame->header_page.size +
                  frame->header_event.size + frame->kallsyms.size + frame->printk_formats.size +
                  frame->command_lines.size;
    for (size_t i = 0; i < frame->formats.count; i++) {
        const struct tracing_format *format = &frame->formats.items[i];
        room += parts_of_format + strlen(format->system) + format->text.size;
    }
    uint8_t *bytes = malloc(room);
    if (!bytes) {
        (void)pfl_fail_memory(err);
        return NULL;
    }
    struct wire wire = wire_encoder(bytes, room, false);
    frame_layout(&wire, frame);
    *size = wire_used(&wire);
    if (pfl_wire_error(&wire, "the tracing data", err) == 0)
        return bytes;
    free(bytes);
    return NULL;
}
