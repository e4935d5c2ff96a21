/* A typed array that grows. A zeroed vector is empty; free() its items when done. */
#ifndef PFL_BASE_VECTOR_H
#define PFL_BASE_VECTOR_H

#include <stdbool.h>
#include <stddef.h>

#define PFL_VECTOR(type)        \
    struct {                    \
        type *items;            \
        size_t count, capacity; \
    }

/* NOLINTNEXTLINE(bugprone-sizeof-expression): the items may well be pointers. */
#define PFL_ITEM_SIZE(vector) (sizeof *(vector)->items)

/* These are false, and change nothing, when memory runs out. Items may move. */
#define PFL_VECTOR_RESERVE(vector, wanted) \
    ((wanted) <= (vector)->capacity ||     \
     pfl_vector_grow(&(vector)->items, &(vector)->capacity, wanted, PFL_ITEM_SIZE(vector)))
#define PFL_VECTOR_PUSH(vector, ...)                    \
    (PFL_VECTOR_RESERVE(vector, (vector)->count + 1) && \
     ((vector)->items[(vector)->count++] = (__VA_ARGS__), true))

/* `items` is the address of the pointer to the array. */
bool pfl_vector_grow(void *items, size_t *capacity, size_t wanted, size_t item_size);

/* qsort(), but it takes the NULL of an empty vector. */
void pfl_sort(void *items, size_t count, size_t item_size,
              int (*compare)(const void *, const void *));

#endif
