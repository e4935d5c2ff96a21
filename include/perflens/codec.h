/* Records to bytes and back, in either byte order, on the caller's buffer.
 * Nothing here allocates or does I/O, and all of it may be called from any thread. */
#ifndef PERFLENS_CODEC_H
#define PERFLENS_CODEC_H

#include "record.h"

PFL_BEGIN_API

/* Decodes the record at `bytes`, and returns its size, with the payload that follows AUXTRACE and
 * HEADER_TRACING_DATA. The record borrows `bytes` and `attr`. With a NULL attr, records are taken
 * to have no trailer, and a SAMPLE is refused.
 *
 * PFL_TRUNCATED: the record goes on past `size`, so try again with more bytes.
 * PFL_MALFORMED: more bytes would not help. The error's offset counts from `bytes`. */
ptrdiff_t pfl_record_decode(struct pfl_record *record, const struct pfl_attr *attr,
                            enum pfl_byte_order order, const void *bytes, size_t size,
                            struct pfl_error *err);

/* The same for the records of several events: finds the record's id among theirs, and sets
 * record->event. A sample of no known event is PFL_MALFORMED. The search is linear; with many
 * ids, use pfl_record_peek_id() and a table of your own. */
ptrdiff_t pfl_record_decode_among(struct pfl_record *record, const struct pfl_event *events,
                                  size_t event_count, enum pfl_byte_order order, const void *bytes,
                                  size_t size, struct pfl_error *err);

/* The id in a whole record, or 0 if it has none. The events of a recording agree on where the id
 * is, so the attr of any of them will do. Id 0 stands for the first event. */
uint64_t pfl_record_peek_id(const struct pfl_attr *attr, enum pfl_byte_order order,
                            const void *bytes, size_t size);

/* Encodes a record as record->attr shapes it, and returns the bytes used.
 *
 * PFL_TRUNCATED: `size` is too small. 65535 bytes are enough for all but a payload.
 * PFL_INVALID: a field contradicts the attr or is too large for the format.
 * PFL_UNSUPPORTED: unknown bytes that are not all zeros would have to change byte order. */
ptrdiff_t pfl_record_encode(const struct pfl_record *record, enum pfl_byte_order order, void *bytes,
                            size_t size, struct pfl_error *err);

/* "SAMPLE" for PFL_RECORD_SAMPLE, and so on. NULL for an unknown type. */
const char *pfl_record_type_name(uint32_t type);
/* The reverse, in any letter case. 0 for an unknown name. */
uint32_t pfl_record_type_named(const char *name);

enum pfl_field_kind {
    PFL_FIELD_UNSIGNED,
    PFL_FIELD_SIGNED, /* cast `number` to int64_t */
    PFL_FIELD_HEX,    /* an address or a set of bits */
    PFL_FIELD_ID,     /* a pid, tid or cpu, which may be PFL_NO_ID */
    PFL_FIELD_FLAG,
    PFL_FIELD_REAL,
    PFL_FIELD_TEXT, /* in `bytes`, without a NUL */
    PFL_FIELD_BYTES,
    PFL_FIELD_OBJECT, /* its fields follow, up to the matching PFL_FIELD_END */
    PFL_FIELD_LIST,   /* so do its elements, which have no names */
    PFL_FIELD_END,
};

struct pfl_field {
    enum pfl_field_kind kind;
    const char *name;
    union {
        uint64_t number;
        double real;
        struct pfl_bytes bytes;
    };
};

/* The field is lent for the call. */
typedef void pfl_visitor(void *context, const struct pfl_field *field);

/* These show `visitor` each field that is present, in the order of the encoding. */
void pfl_record_visit(const struct pfl_record *record, pfl_visitor *visitor, void *context);
void pfl_attr_visit(const struct pfl_attr *attr, pfl_visitor *visitor, void *context);

/* Counter values to perf time and back, exactly as the kernel rounds, and modulo 2^64.
 * They fail with PFL_INVALID if the conversion is unusable. */
int pfl_time_from_tsc(const struct pfl_time_conv *conv, uint64_t tsc, uint64_t *time,
                      struct pfl_error *err);
int pfl_time_to_tsc(const struct pfl_time_conv *conv, uint64_t time, uint64_t *tsc,
                    struct pfl_error *err);

PFL_END_API

#endif
