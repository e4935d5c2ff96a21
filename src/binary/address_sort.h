/* Structs that begin with a 64-bit address: a stable radix sort, and a search. They are inline so
 * that the items have a known size. */
#ifndef PFL_BINARY_ADDRESS_SORT_H
#define PFL_BINARY_ADDRESS_SORT_H

#include "base/bytes.h"

#include <stdlib.h>

enum {
    PFL_DIGIT_BITS = 11,
    PFL_DIGIT_VALUES = 1 << PFL_DIGIT_BITS,
};

PFL_INLINE void pfl_sort_by_digit(const char *from, char *to, size_t count, size_t size,
                                  unsigned shift)
{
    uint32_t places[PFL_DIGIT_VALUES] = {0};
    for (size_t i = 0; i < count; i++)
        places[(pfl_load(from + i * size, 8, false) >> shift) % PFL_DIGIT_VALUES]++;
    for (uint32_t digit = 0, place = 0; digit < PFL_DIGIT_VALUES; digit++) {
        uint32_t with_digit = places[digit];
        places[digit] = place;
        place += with_digit;
    }
    for (size_t i = 0; i < count; i++, from += size)
        memcpy(to + size * places[(pfl_load(from, 8, false) >> shift) % PFL_DIGIT_VALUES]++, from,
               size);
}

/* Only the bits in which addresses differ are looked at. `count` fits 32 bits. False when memory
 * runs out. */
PFL_INLINE bool pfl_sort_by_address(void *items, size_t count, size_t size)
{
    char *from = items;
    uint64_t differing_bits = 0;
    bool is_sorted = true;
    for (size_t i = 1; i < count; i++) {
        uint64_t a = pfl_load(from + (i - 1) * size, 8, false),
                 b = pfl_load(from + i * size, 8, false);
        differing_bits |= a ^ b;
        is_sorted &= a <= b;
    }
    if (is_sorted)
        return true;

    char *spare = reallocarray(NULL, count, size);
    if (!spare)
        return false;
    while (differing_bits) {
        unsigned shift = (unsigned)__builtin_ctzll(differing_bits);
        differing_bits &= ~((uint64_t)(PFL_DIGIT_VALUES - 1) << shift);
        char *to = from == spare ? items : spare;
        pfl_sort_by_digit(from, to, count, size, shift);
        from = to;
    }
    if (from == spare)
        memcpy(items, spare, count * size);
    free(spare);
    return true;
}

/* How many of the sorted items have an address up to this one. */
PFL_INLINE size_t pfl_count_up_to(const void *items, size_t count, size_t size, uint64_t address)
{
    size_t passed = 0;
    while (count) {
        size_t half = count / 2;
        bool is_passed =
            pfl_load((const char *)items + (passed + half) * size, 8, false) <= address;
        passed += is_passed ? half + 1 : 0;
        count = is_passed ? count - half - 1 : half;
    }
    return passed;
}

#endif
