/* Protocol Buffers' encoding, as far as integers, strings and messages go. */
#ifndef PFL_EXPORT_PROTOBUF_H
#define PFL_EXPORT_PROTOBUF_H

#include "base/buffer.h"

enum {
    PROTO_VARINT = 0,
    PROTO_LENGTH_DELIMITED = 2,
    PROTO_LONGEST_VARINT = 10,
};

/* Alone, it is an element of a packed list. */
PFL_INLINE void pfl_proto_varint(struct pfl_buffer *out, uint64_t value)
{
    if (!pfl_buffer_reserve(out, PROTO_LONGEST_VARINT))
        return;
    char *start = out->bytes, *at = start + out->size;
    for (; value >= 0x80; value >>= 7)
        *at++ = (char)(value | 0x80);
    *at++ = (char)value;
    out->size = (size_t)(at - start);
}

/* Leaves out 0, which is what an absent field reads as. */
PFL_INLINE void pfl_proto_number(struct pfl_buffer *out, unsigned field, uint64_t value)
{
    if (value) {
        pfl_proto_varint(out, field << 3 | PROTO_VARINT);
        pfl_proto_varint(out, value);
    }
}

/* Begins a string, a message or a packed list, in a buffer that stays in memory. Returns where its
 * content starts, for pfl_proto_end(). */
PFL_INLINE size_t pfl_proto_begin(struct pfl_buffer *out, unsigned field)
{
    pfl_proto_varint(out, field << 3 | PROTO_LENGTH_DELIMITED);
    pfl_buffer_char(out, 0);
    return out->size;
}

/* Most lengths fit the one byte that was left for them. For the others, the content moves. */
static inline void pfl_proto_end(struct pfl_buffer *out, size_t start)
{
    if (!pfl_buffer_reserve(out, (size_t)2 * PROTO_LONGEST_VARINT) || out->os_errno)
        return;
    size_t length = out->size - start, extra = (size_t)(63 - __builtin_clzll(length | 1)) / 7;
    if (extra)
        memmove(out->bytes + start + extra, out->bytes + start, length);
    out->size = start - 1;
    pfl_proto_varint(out, length);
    out->size += length;
}

#endif
