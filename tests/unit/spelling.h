/* Bytes that are spelled out as text, without the codec; and decoded fields as text. */
#ifndef TESTS_SPELLING_H
#define TESTS_SPELLING_H

#include "testing.h"

#include "base/buffer.h"

#include <perflens/codec.h>

/* A zeroed one is empty and little-endian. Free `out.bytes` when done. */
struct spelled {
    struct pfl_buffer out;
    bool is_big_endian;
    struct random random;
};

/* Formats the text, and appends its words, which spaces separate:
 *
 *     b1 h2 w3 q0x4   a number of 1, 2, 4 or 8 bytes; `?` for the number is a random one
 *     x0aff           these bytes
 *     z3              so many zeros
 *     s8:name         a name that is padded with zeros to a multiple of 8 bytes, with at least one
 *     t:name          a feature's string: its padded size, and then as s64 */
PFL_PRINTF(2, 3) void spell(struct spelled *spelled, const char *format, ...);

/* The same, behind a record's header. */
PFL_PRINTF(4, 5)
void spell_record(struct spelled *spelled, uint32_t type, unsigned misc, const char *format, ...);

/* Overwrites a number. */
void respell(struct spelled *spelled, size_t offset, size_t size, uint64_t value);

/* In an allocation of just that size, so that a sanitizer sees a read past its end. */
void *copy_exactly(const void *bytes, size_t size);

static inline enum pfl_byte_order spelled_order(const struct spelled *spelled)
{
    return spelled->is_big_endian ? PFL_BIG_ENDIAN : PFL_LITTLE_ENDIAN;
}

/* A visitor that adds "name=value " to a struct pfl_buffer, and "name( ... ) " around lists and
 * objects. Numbers are decimal; flags that are not set are left out. */
void describe_field(void *buffer, const struct pfl_field *field);

#endif
