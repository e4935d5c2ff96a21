/* Ranges that may nest or overlap, each with a number: list them in any order, make the list an
 * index, then look up points. */
#ifndef PFL_BINARY_RANGES_H
#define PFL_BINARY_RANGES_H

#include "base/arena.h"
#include "base/vector.h"

#include <stdint.h>

struct pfl_range {
    uint64_t start, end;
    uint32_t value;
    uint32_t enclosing; /* 1 + the index of the last range that reaches over `start`, or 0 */
};

typedef PFL_VECTOR(struct pfl_range) pfl_range_list;

/* A zeroed index is empty. */
struct pfl_range_index {
    const struct pfl_range *ranges;
    size_t count;
};

/* Frees the list. False when memory runs out. */
bool pfl_range_index_build(struct pfl_range_index *index, pfl_range_list *list,
                           struct pfl_arena *arena);

/* Of the ranges that cover the point, the one with the highest value; or NULL. Among thousands that
 * overlap, only those that start last, and then those listed last, count. */
const struct pfl_range *pfl_range_index_find(const struct pfl_range_index *index, uint64_t point);

#endif
