/* Bit fields within one word of a layout: begin, name the fields from bit 0 upward, end. */
#ifndef PFL_CODEC_BITS_H
#define PFL_CODEC_BITS_H

#include "codec/wire.h"

enum bit_order {
    BITS_AS_C_FIELDS, /* a big-endian compiler fills the word from the top */
    BITS_AS_NUMBER,   /* the word has the same value in either byte order */
};

struct bits {
    struct wire *wire;
    const char *name;
    uint64_t word;
    unsigned width, position;
    bool from_top;
};

PFL_INLINE struct bits bits_begin(struct wire *wire, const char *name, unsigned width,
                                  enum bit_order order)
{
    bool big_endian = pfl_order_of(wire->swap) == PFL_BIG_ENDIAN;
    uint64_t word = wire->mode == WIRE_DECODE ? wire_count(wire, name, width / 8, 0) : 0;
    return (struct bits){wire, name, word, width, 0, order == BITS_AS_C_FIELDS && big_endian};
}

/* Moves the next `width` bits: returns what was decoded, or else `value`. */
PFL_INLINE uint64_t bits_move(struct bits *bits, unsigned width, uint64_t value)
{
    unsigned shift = bits->from_top ? bits->width - bits->position - width : bits->position;
    bits->position += width;
    if (bits->wire->mode == WIRE_DECODE)
        return bits->word >> shift & ((UINT64_C(1) << width) - 1);
    bits->word |= value << shift;
    return value;
}

PFL_INLINE void bits_field(struct bits *bits, const char *name, void *member, size_t size,
                           unsigned width)
{
    if (bits->wire->mode == WIRE_DECODE) {
        pfl_store(member, size, false, bits_move(bits, width, 0));
        return;
    }
    uint64_t value = bits_move(bits, width, pfl_load(member, size, false));
    wire_require(bits->wire, name, value >> width == 0);
    wire_show(bits->wire, name, width == 1 ? PFL_FIELD_FLAG : PFL_FIELD_UNSIGNED, value);
}

#define BITS(bits, owner, member, width) \
    bits_field(bits, #member, &(owner)->member, sizeof((owner)->member), width)
#define BIT(bits, owner, member) BITS(bits, owner, member, 1)

/* The bits that have no name yet. Each is taken for a flag, and kept in its little-endian place. */
PFL_INLINE void bits_unknown(struct bits *bits, const char *name, uint64_t *member)
{
    bool decoding = bits->wire->mode == WIRE_DECODE;
    uint64_t given = decoding ? 0 : *member;
    uint64_t moved = 0;
    unsigned first = bits->position;
    if (bits->from_top) {
        for (unsigned place = first; place < bits->width; place++)
            moved |= bits_move(bits, 1, given >> place & 1) << place;
    } else {
        moved = bits_move(bits, bits->width - first, given >> first) << first;
    }
    if (decoding)
        *member = moved;
    wire_require(bits->wire, name, *member == moved);
    if (moved)
        wire_show(bits->wire, name, PFL_FIELD_HEX, moved);
}

PFL_INLINE void bits_end(struct bits *bits)
{
    if (bits->wire->mode == WIRE_ENCODE)
        wire_count(bits->wire, bits->name, bits->width / 8, bits->word);
}

#endif
