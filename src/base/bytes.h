/* Integers in unaligned memory of either byte order. Bounds are the caller's to check. */
#ifndef PFL_BASE_BYTES_H
#define PFL_BASE_BYTES_H

#include "base/compiler.h"

#include <perflens/base.h>

#include <byteswap.h>
#include <string.h>

/* The byte order of data that needs swapping, or does not. */
PFL_INLINE enum pfl_byte_order pfl_order_of(bool swap)
{
    return swap == (PFL_NATIVE_ENDIAN == PFL_BIG_ENDIAN) ? PFL_LITTLE_ENDIAN : PFL_BIG_ENDIAN;
}

/* `size` is 1, 2, 4 or 8. */
PFL_INLINE uint64_t pfl_load(const void *at, size_t size, bool swap)
{
    uint16_t u16;
    uint32_t u32;
    uint64_t u64;
    switch (size) {
    case 1:
        return *(const uint8_t *)at;
    case 2:
        memcpy(&u16, at, 2);
        return swap ? bswap_16(u16) : u16;
    case 4:
        memcpy(&u32, at, 4);
        return swap ? bswap_32(u32) : u32;
    default:
        memcpy(&u64, at, 8);
        return swap ? bswap_64(u64) : u64;
    }
}

PFL_INLINE void pfl_store(void *at, size_t size, bool swap, uint64_t value)
{
    uint16_t u16 = swap ? bswap_16((uint16_t)value) : (uint16_t)value;
    uint32_t u32 = swap ? bswap_32((uint32_t)value) : (uint32_t)value;
    uint64_t u64 = swap ? bswap_64(value) : value;
    switch (size) {
    case 1:
        *(uint8_t *)at = (uint8_t)value;
        break;
    case 2:
        memcpy(at, &u16, 2);
        break;
    case 4:
        memcpy(at, &u32, 4);
        break;
    default:
        memcpy(at, &u64, 8);
    }
}

/* Two's complement: the low `size` bytes of `value`, as a signed number. */
PFL_INLINE int64_t pfl_sign_extend(uint64_t value, size_t size)
{
    size_t unused_bits = 64 - 8 * size;
    return (int64_t)(value << unused_bits) >> unused_bits;
}

/* `unit` is a power of two. */
PFL_INLINE uint64_t pfl_round_up(uint64_t value, uint64_t unit)
{
    return (value + unit - 1) & ~(unit - 1);
}

static inline bool pfl_all_zero(const uint8_t *bytes, size_t size)
{
    return size == 0 || (bytes[0] == 0 && memcmp(bytes, bytes + 1, size - 1) == 0);
}

static inline bool pfl_starts_with(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

/* The size of the UTF-8 byte order mark that the text begins with, or 0. */
static inline size_t pfl_bom_size(const void *text, size_t size)
{
    return size >= 3 && memcmp(text, "\xef\xbb\xbf", 3) == 0 ? 3 : 0;
}

#endif
