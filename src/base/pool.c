#include "base/pool.h"

static inline bool holds(const void *entry, const void *bytes, size_t size)
{
    const struct pfl_bytes *held = entry;
    return held->size == size && (size == 0 || memcmp(held->data, bytes, size) == 0);
}

int32_t pfl_pool_intern(struct pfl_pool *pool, const void *bytes, size_t size)
{
    if (!pfl_table_be_started(&pool->table))
        return -1;
    uint32_t hash = pfl_table_hash(&pool->table, bytes, size);
    struct pfl_bytes *entry =
        pfl_table_search(&pool->table, sizeof *entry, hash, holds, bytes, size);
    if (!entry) {
        const uint8_t *copy = pfl_arena_copy(&pool->arena, bytes, size);
        entry = copy ? pfl_table_add(&pool->table, sizeof *entry, hash) : NULL;
        if (!entry)
            return -1;
        *entry = (struct pfl_bytes){copy, size};
    }
    return (int32_t)PFL_TABLE_INDEX(&pool->table, struct pfl_bytes, entry);
}

int32_t pfl_pool_find(const struct pfl_pool *pool, const void *bytes, size_t size)
{
    uint32_t hash = pfl_table_hash(&pool->table, bytes, size);
    const struct pfl_bytes *entry =
        pfl_table_search(&pool->table, sizeof *entry, hash, holds, bytes, size);
    return entry ? (int32_t)PFL_TABLE_INDEX(&pool->table, const struct pfl_bytes, entry) : -1;
}

const char *pfl_pool_string(struct pfl_pool *pool, const char *text)
{
    int32_t id = pfl_pool_intern(pool, text, strlen(text));
    return id < 0 ? NULL : (const char *)pfl_pool_at(pool, (size_t)id).data;
}

void pfl_pool_free(struct pfl_pool *pool)
{
    pfl_table_free(&pool->table);
    pfl_arena_free(&pool->arena);
}
