/* Tracepoints: their formats, and the fields, filters and text of their samples.
 *
 *     const struct pfl_trace_field *id = pfl_tracepoint_field(event->tracepoint, "id");
 *     ...
 *     uint64_t number;
 *     if (pfl_trace_integer(id, record->sample.raw, &number))
 *         ...
 *
 * Formats, filters and printers never change once made, so threads may share them. Nothing that
 * is done to a sample allocates. See docs/tracepoints.md. */
#ifndef PERFLENS_TRACEPOINT_H
#define PERFLENS_TRACEPOINT_H

#include "codec.h"

PFL_BEGIN_API

/* Formats */

enum pfl_trace_kind {
    PFL_TRACE_INTEGER,
    PFL_TRACE_STRING, /* an array of char */
    PFL_TRACE_ARRAY,  /* of integers */
    PFL_TRACE_BYTES,  /* of a type whose layout the format does not give */
};

enum pfl_trace_place {
    PFL_TRACE_FIXED,
    PFL_TRACE_DATA_LOC, /* the field says where its data is, from the start of RAW */
    PFL_TRACE_REL_LOC,  /* the same, from the end of the field */
    PFL_TRACE_REST,     /* size 0: the data runs to the end of RAW, padding included */
};

/* The handle for reading one field. It lives as long as its tracepoint. */
struct pfl_trace_field {
    const char *name;
    const char *type; /* as declared, without the name: "unsigned long[6]", "__data_loc char[]" */
    uint32_t offset, size;
    enum pfl_trace_kind kind;
    enum pfl_trace_place place;
    uint8_t element_size; /* 1, 2, 4 or 8; an integer is its own only element */
    bool is_signed, is_pointer;
    bool is_common; /* one of the common_* fields that every tracepoint begins with */
    bool foreign;   /* samples have the other byte order than this machine */
    uint64_t room_to_grow[2];
};

struct pfl_tracepoint {
    const char *system, *name;
    uint64_t id; /* the attr's config */
    const struct pfl_trace_field *fields;
    size_t field_count;
    const char *print_format; /* what follows "print fmt: "; may be empty */
    struct pfl_bytes text;    /* the whole format */
    enum pfl_byte_order byte_order;
    uint8_t long_size;
    const struct pfl_trace_strings *strings; /* of its recording, or NULL */
};

struct pfl_tracepoint_options {
    size_t size;
    bool foreign;      /* samples have the other byte order than this machine */
    uint8_t long_size; /* of the kernel: 4 or 8. By default, that of this program */
};

/* Parses the text of tracefs's events/SYSTEM/NAME/format, and copies what it needs.
 * PFL_MALFORMED names the line at fault. The print format is not looked at. */
struct pfl_tracepoint *pfl_tracepoint_parse(const char *system, const char *text, size_t size,
                                            const struct pfl_tracepoint_options *options,
                                            struct pfl_error *err);
/* Only for results of pfl_tracepoint_parse(). */
void pfl_tracepoint_free(struct pfl_tracepoint *tracepoint);

/* NULL if there is no such field, or `tracepoint` is NULL. */
const struct pfl_trace_field *pfl_tracepoint_field(const struct pfl_tracepoint *tracepoint,
                                                   const char *name);

/* Fields. `raw` is a sample's, and results point into it. Each of these is false, and stores
 * nothing, if `field` is NULL or of another kind, or if its data is not all within `raw`. */

/* The number at `at`, which must hold one element of `field`. */
static inline uint64_t pfl_trace_load(const struct pfl_trace_field *field, const uint8_t *at)
{
    struct pfl_array one = {at, 1, field->element_size, 0, field->foreign};
    uint64_t value = field->element_size == 1 ? *at : pfl_number_at(&one, 0);
    uint64_t sign = (uint64_t)field->is_signed << ((8U * field->element_size - 1) % 64);
    return (value ^ sign) - sign;
}

/* A signed field is sign-extended: cast the value to int64_t. */
static inline bool pfl_trace_integer(const struct pfl_trace_field *field, struct pfl_bytes raw,
                                     uint64_t *value)
{
    if (!field || field->kind != PFL_TRACE_INTEGER || field->offset + field->size > raw.size)
        return false;
    *value = pfl_trace_load(field, raw.data + field->offset);
    return true;
}

/* The data of a field of any kind, in the sample's byte order. */
static inline bool pfl_trace_bytes(const struct pfl_trace_field *field, struct pfl_bytes raw,
                                   struct pfl_bytes *bytes)
{
    if (!field || field->offset + field->size > raw.size)
        return false;
    size_t offset = field->offset, size = field->size;
    if (field->place == PFL_TRACE_REST) {
        size = raw.size - offset;
    } else if (field->place != PFL_TRACE_FIXED) {
        struct pfl_array word = {raw.data + offset, 1, 4, 0, field->foreign};
        size_t location = (size_t)pfl_number_at(&word, 0);
        offset = (location & 0xffff) + (field->place == PFL_TRACE_REL_LOC ? offset + 4 : 0);
        size = location >> 16;
        if (offset + size > raw.size)
            return false;
    }
    bytes->data = raw.data + offset;
    bytes->size = size;
    return true;
}

/* The text before the first NUL, which need not be there. Takes any array of single bytes. */
static inline bool pfl_trace_string(const struct pfl_trace_field *field, struct pfl_bytes raw,
                                    struct pfl_bytes *text)
{
    if (!field || field->kind == PFL_TRACE_INTEGER || field->element_size != 1 ||
        !pfl_trace_bytes(field, raw, text))
        return false;
    const uint8_t *end = text->size ? (const uint8_t *)memchr(text->data, 0, text->size) : NULL;
    if (end)
        text->size = (size_t)(end - text->data);
    return true;
}

/* How many elements a field of any kind has in this sample. 0 if it is not within `raw`. */
static inline size_t pfl_trace_count(const struct pfl_trace_field *field, struct pfl_bytes raw)
{
    struct pfl_bytes bytes;
    return pfl_trace_bytes(field, raw, &bytes) ? bytes.size >> __builtin_ctz(field->element_size)
                                               : 0;
}

/* One of those elements, extended like an integer. */
static inline bool pfl_trace_element(const struct pfl_trace_field *field, struct pfl_bytes raw,
                                     size_t index, uint64_t *value)
{
    struct pfl_bytes bytes;
    if (!pfl_trace_bytes(field, raw, &bytes) ||
        index >= bytes.size >> __builtin_ctz(field->element_size))
        return false;
    *value = pfl_trace_load(field, bytes.data + index * field->element_size);
    return true;
}

/* Shows `visitor` each field that is within `raw`, with no object around them: strings as TEXT,
 * arrays as LIST, pointers as HEX. */
void pfl_tracepoint_visit(const struct pfl_tracepoint *tracepoint, struct pfl_bytes raw,
                          pfl_visitor *visitor, void *context);

/* Tracing data: the formats that a recording carries. A reader decodes them by itself, and sets
 * the `tracepoint` of its events. */

struct pfl_tracing {
    size_t size;
    const struct pfl_tracepoint *const *tracepoints;
    size_t count;
    enum pfl_byte_order byte_order;
    uint8_t long_size;
    uint32_t page_size;
    /* The text of events/header_page, events/header_event and printk_formats in tracefs. */
    struct pfl_bytes header_page, header_event, printk_formats;
};

/* The result borrows `bytes`, and has its tracepoints in the order of their ids.
 * PFL_MALFORMED if any part is broken; the error's offset counts from `bytes`. */
struct pfl_tracing *pfl_tracing_decode(struct pfl_bytes bytes, struct pfl_error *err);
/* Only for results of pfl_tracing_decode(). */
void pfl_tracing_free(struct pfl_tracing *tracing);

/* For a decoded `tracing`. NULL if no tracepoint has this id. */
const struct pfl_tracepoint *pfl_tracing_find(const struct pfl_tracing *tracing, uint64_t id);

/* Makes tracing data, and sets `*size`. free() the result. Fill in `tracing` like an options
 * struct: only the tracepoints are needed, in any order and with repeats. Their byte order and
 * size of long are used, and it is PFL_INVALID if they disagree. */
uint8_t *pfl_tracing_encode(const struct pfl_tracing *tracing, size_t *size, struct pfl_error *err);

/* Puts tracing data into this byte order, in place. PFL_MALFORMED leaves it unchanged. */
int pfl_tracing_convert(uint8_t *bytes, size_t size, enum pfl_byte_order order,
                        struct pfl_error *err);

/* Writes `raw`, a sample of `tracepoint`, to `to` in the other byte order. `to` has room for
 * raw.size bytes, and does not overlap `raw`.
 *
 * PFL_UNSUPPORTED: bytes of unknown layout are not all zeros, or fields overlap.
 * PFL_MALFORMED: a field is not within `raw`. */
int pfl_tracepoint_swap(const struct pfl_tracepoint *tracepoint, struct pfl_bytes raw, uint8_t *to,
                        struct pfl_error *err);

/* Filters, in the kernel's syntax: prev_pid != 0 && (next_comm ~ "kworker*" || CPU == 1) */

struct pfl_trace_filter;

/* The filter borrows `tracepoint`.
 *
 * PFL_INVALID: the expression is wrong; the error's offset is the place in it.
 * PFL_UNSUPPORTED: only the kernel can evaluate it, as with a string behind a pointer. */
struct pfl_trace_filter *pfl_trace_filter_open(const struct pfl_tracepoint *tracepoint,
                                               const char *expression, struct pfl_error *err);
void pfl_trace_filter_close(struct pfl_trace_filter *filter);

/* Whether the expression looks at the sample's cpu, or at the name of its thread. */
bool pfl_trace_filter_needs_cpu(const struct pfl_trace_filter *filter);
bool pfl_trace_filter_needs_comm(const struct pfl_trace_filter *filter);

/* Looks at sample->raw and, if sample->fields has it, sample->cpu. `comm` is the thread's name, or
 * NULL if that is unknown. A comparison with something that is missing is false. */
bool pfl_trace_filter_matches(const struct pfl_trace_filter *filter,
                              const struct pfl_sample *sample, const char *comm);

/* Text: a sample as its print format shows it. */

/* The kernel's constant strings by address, for a %s of a pointer. */
struct pfl_trace_strings;

/* Parses the text of printk_formats in tracefs, and copies it. Fails only for lack of memory. */
struct pfl_trace_strings *pfl_trace_strings_parse(const char *text, size_t size,
                                                  struct pfl_error *err);
void pfl_trace_strings_free(struct pfl_trace_strings *strings);

/* The name of the kernel function at `address`, with the distance from its start in `*offset`;
 * or NULL. The name must last until the next call. */
typedef const char *pfl_trace_namer(void *context, uint64_t address, uint64_t *offset);

struct pfl_trace_printer_options {
    size_t size;
    pfl_trace_namer *namer; /* for %ps and %pS, which are otherwise numbers */
    void *context;
    const struct pfl_trace_strings *strings; /* by default, the tracepoint's */
};

struct pfl_trace_printer;

/* The printer borrows `tracepoint` and what the options point to. A print format that cannot be
 * evaluated is no error: the fields concerned are then printed as name=value. */
struct pfl_trace_printer *pfl_trace_printer_open(const struct pfl_tracepoint *tracepoint,
                                                 const struct pfl_trace_printer_options *options,
                                                 struct pfl_error *err);
void pfl_trace_printer_close(struct pfl_trace_printer *printer);

/* Why some of the print format cannot be evaluated, or NULL. Lives as long as `printer`. */
const char *pfl_trace_printer_problem(const struct pfl_trace_printer *printer);

/* Writes what `perf script` shows after the event's name, and a NUL. Returns the text's length;
 * `size` - 1 means that it may have been cut. Bytes from the recording appear unescaped. */
size_t pfl_trace_print(const struct pfl_trace_printer *printer, struct pfl_bytes raw, char *text,
                       size_t size);

PFL_END_API

#endif
