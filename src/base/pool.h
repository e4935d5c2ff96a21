/* Interned byte strings: equal bytes get the same id and the same address. Ids count up from 0.
 * A zeroed pool is empty. */
#ifndef PFL_BASE_POOL_H
#define PFL_BASE_POOL_H

#include "base/arena.h"
#include "base/table.h"

#include <perflens/base.h>

struct pfl_pool {
    struct pfl_table table; /* of struct pfl_bytes */
    struct pfl_arena arena;
};

/* The id, or a negative number when memory runs out. */
int32_t pfl_pool_intern(struct pfl_pool *pool, const void *bytes, size_t size);

/* The id, or a negative number if the pool does not have these bytes. */
int32_t pfl_pool_find(const struct pfl_pool *pool, const void *bytes, size_t size);

/* The pool's copy of a string, or NULL when memory runs out. */
const char *pfl_pool_string(struct pfl_pool *pool, const char *text);

void pfl_pool_free(struct pfl_pool *pool);

/* The bytes are aligned to 8 and followed by a NUL. They live as long as the pool. */
static inline struct pfl_bytes pfl_pool_at(const struct pfl_pool *pool, size_t id)
{
    return *PFL_TABLE_AT(&pool->table, struct pfl_bytes, id);
}

static inline size_t pfl_pool_count(const struct pfl_pool *pool)
{
    return pool->table.count;
}

#endif
