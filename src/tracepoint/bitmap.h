/* The kernel's bitmaps in a sample: arrays of long, with bit 0 in the first. */
#ifndef PFL_TRACEPOINT_BITMAP_H
#define PFL_TRACEPOINT_BITMAP_H

#include <perflens/tracepoint.h>

/* Bits 8 * index and up. Zero beyond the last whole long. */
static inline uint8_t bitmap_byte(const struct pfl_tracepoint *tracepoint, struct pfl_bytes bitmap,
                                  size_t index)
{
    size_t last = tracepoint->long_size - 1U;
    if ((index | last) >= bitmap.size)
        return 0;
    return bitmap.data[tracepoint->byte_order == PFL_BIG_ENDIAN ? index ^ last : index];
}

static inline bool bitmap_has(const struct pfl_tracepoint *tracepoint, struct pfl_bytes bitmap,
                              size_t bit)
{
    return bitmap_byte(tracepoint, bitmap, bit / 8) >> bit % 8 & 1;
}

#endif
