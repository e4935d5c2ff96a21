/* Large blocks of memory. Faulting one in page by page can cost more than filling it, so those that
 * get filled ask for huge pages. free() releases them all. */
#ifndef PFL_BASE_MEMORY_H
#define PFL_BASE_MEMORY_H

#include <stddef.h>

enum {
    PFL_HUGE_PAGE_SIZE = 2 << 20,
};

/* realloc(), for a block that is filled from its start, or all over. */
void *pfl_reallocate_dense(void *block, size_t size);
/* calloc(), for such a block. */
void *pfl_allocate_zeroed_dense(size_t count, size_t size);

/* malloc(), for a block of which little may be touched. What is not costs nothing. */
void *pfl_allocate_sparse(size_t size);
/* Says that a part of such a block is about to be filled. */
void pfl_expect_filling(void *part, size_t size);

#endif
