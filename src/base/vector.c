#include "base/vector.h"

#include "base/compiler.h"
#include "base/memory.h"

#include <stdlib.h>
#include <string.h>

bool pfl_vector_grow(void *items, size_t *capacity, size_t wanted, size_t item_size)
{
    size_t doubled = *capacity * 2 + 8;
    size_t count = PFL_MAX(wanted, doubled), size;
    if (__builtin_mul_overflow(count, item_size, &size))
        return false;
    void *array;
    memcpy(&array, items, sizeof array);
    array = pfl_reallocate_dense(array, size);
    if (!array)
        return false;
    memcpy(items, &array, sizeof array);
    *capacity = count;
    return true;
}

void pfl_sort(void *items, size_t count, size_t item_size,
              int (*compare)(const void *, const void *))
{
    if (count > 1)
        qsort(items, count, item_size, compare);
}
