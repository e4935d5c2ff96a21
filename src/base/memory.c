#include "base/memory.h"

#include "base/bytes.h"

#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

/* The range grows to whole units. A kernel without huge pages refuses, which is no failure. */
static void advise(void *start, size_t size, size_t unit, int advice)
{
    size_t before = (uintptr_t)start % unit;
    madvise((char *)start - before, (size_t)pfl_round_up(before + size, unit), advice);
}

static void *allocate_whole_huge_pages(size_t size, int advice)
{
    void *block;
    if (size > SIZE_MAX / 2 || posix_memalign(&block, PFL_HUGE_PAGE_SIZE,
                                              (size_t)pfl_round_up(size, PFL_HUGE_PAGE_SIZE)) != 0)
        return NULL;
    advise(block, size, PFL_HUGE_PAGE_SIZE, advice);
    return block;
}

void *pfl_reallocate_dense(void *block, size_t size)
{
    if (!block && size >= PFL_HUGE_PAGE_SIZE / 2)
        return allocate_whole_huge_pages(size, MADV_HUGEPAGE);
    block = realloc(block, size);
    if (block && size >= PFL_HUGE_PAGE_SIZE)
        advise(block, size, (size_t)getpagesize(), MADV_HUGEPAGE);
    return block;
}

void *pfl_allocate_zeroed_dense(size_t count, size_t size)
{
    size_t total;
    void *block =
        __builtin_mul_overflow(count, size, &total) ? NULL : pfl_reallocate_dense(NULL, total);
    return block ? memset(block, 0, total) : NULL;
}

void *pfl_allocate_sparse(size_t size)
{
    return size < PFL_HUGE_PAGE_SIZE ? malloc(size)
                                     : allocate_whole_huge_pages(size, MADV_NOHUGEPAGE);
}

void pfl_expect_filling(void *part, size_t size)
{
    if (size >= PFL_HUGE_PAGE_SIZE)
        advise(part, size, PFL_HUGE_PAGE_SIZE, MADV_HUGEPAGE);
}
