/* The hash table. Its entries lie in one array in the order of their arrival, so an entry's index
 * is a small, stable id. Entries are never removed. A zeroed table is empty.
 *
 * An entry is a struct that begins with a member named `key`. Keys are compared as bytes: give
 * them no padding.
 *
 * Keys come from strangers' files, so they are hashed with a seed that a file cannot foresee. It
 * decides only where the slots lie, and never the order of the entries. */
#ifndef PFL_BASE_TABLE_H
#define PFL_BASE_TABLE_H

#include "base/compiler.h"

/* Reads by memcpy(). On Arm, xxHash 0.8.1 otherwise casts pointers in a way that lets gcc hash a
 * key before it is stored. */
#define XXH_FORCE_MEMORY_ACCESS 0
#define XXH_INLINE_ALL
#include <xxhash.h>

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

struct pfl_table_slot {
    uint32_t hash;
    uint32_t position; /* the entry's index + 1, or 0 in an empty slot */
};

struct pfl_table {
    void *entries;
    size_t count, capacity;
    struct pfl_table_slot *slots;
    size_t slot_mask, used_slots;
    uint64_t seed; /* set with the first slots */
};

typedef bool pfl_table_matches(const void *entry, const void *key, size_t key_size);

/* The entry for `*key_pointer`, or NULL. It stays in place until the next entry is added. */
#define PFL_TABLE_FIND(table, type, key_pointer) \
    ((type *)pfl_table_find(table, sizeof(type), PFL_TABLE_KEY(type, key_pointer)))
/* The same, but a new key gets a zeroed entry. NULL means that memory ran out. */
#define PFL_TABLE_GET(table, type, key_pointer) \
    ((type *)pfl_table_get(table, sizeof(type), PFL_TABLE_KEY(type, key_pointer)))
/* PFL_TABLE_FIND for a few keys that keep coming back. `hint` points to a uint32_t, zero at first,
 * that the caller picks by something cheap, such as the key's low bits. */
#define PFL_TABLE_RECALL(table, type, key_pointer, hint) \
    ((type *)pfl_table_recall(table, sizeof(type), PFL_TABLE_KEY(type, key_pointer), hint))
/* PFL_TABLE_GET for a table that is a tree, and is asked in no other way. The key holds `parent`,
 * the index of an entry or UINT32_MAX. A child that comes right after its parent is found there and
 * needs no slot, so a long new branch costs no cache misses. */
#define PFL_TABLE_CHILD(table, type, key_pointer, parent) \
    ((type *)pfl_table_child(table, sizeof(type), PFL_TABLE_KEY(type, key_pointer), parent))
#define PFL_TABLE_AT(table, type, index) ((type *)(table)->entries + (index))
#define PFL_TABLE_INDEX(table, type, entry) ((uint32_t)((entry)-PFL_TABLE_AT(table, type, 0)))

/* The conditional makes the compiler check the key's type. */
#define PFL_TABLE_KEY(type, key_pointer) \
    (1 ? (key_pointer) : &((type *)0)->key), sizeof(((type *)0)->key)

/* Gives an empty table its slots and its seed. False when memory runs out. */
bool pfl_table_start(struct pfl_table *table);
/* Appends a zeroed entry to a table that has been started, or returns NULL when memory runs out. */
void *pfl_table_add(struct pfl_table *table, size_t entry_size, uint32_t hash);
/* The same, but without a slot. */
void *pfl_table_append(struct pfl_table *table, size_t entry_size);
void pfl_table_free(struct pfl_table *table);

PFL_INLINE bool pfl_table_be_started(struct pfl_table *table)
{
    return PFL_LIKELY(table->slots) || pfl_table_start(table);
}

PFL_INLINE uint32_t pfl_table_hash(const struct pfl_table *table, const void *key, size_t size)
{
    return (uint32_t)XXH3_64bits_withSeed(key, size, table->seed);
}

/* The same in every run, and so not for a table's slots. */
PFL_INLINE uint32_t pfl_hash(const void *bytes, size_t size)
{
    return (uint32_t)XXH3_64bits(bytes, size);
}

PFL_INLINE void *pfl_table_search(const struct pfl_table *table, size_t entry_size, uint32_t hash,
                                  pfl_table_matches *matches, const void *key, size_t key_size)
{
    if (!table->slots)
        return NULL;
    for (size_t i = hash;; i++) {
        struct pfl_table_slot slot = table->slots[i & table->slot_mask];
        if (!slot.position)
            return NULL;
        void *entry = (char *)table->entries + (slot.position - 1) * entry_size;
        if (slot.hash == hash && matches(entry, key, key_size))
            return entry;
    }
}

/* Hints for a search that is soon to come: first the slot, and some time later its entry. */
PFL_INLINE void pfl_table_prefetch_slot(const struct pfl_table *table, uint32_t hash)
{
    if (table->slots)
        __builtin_prefetch(&table->slots[hash & table->slot_mask]);
}

PFL_INLINE void pfl_table_prefetch_key(const struct pfl_table *table, const void *key, size_t size)
{
    pfl_table_prefetch_slot(table, pfl_table_hash(table, key, size));
}

PFL_INLINE void pfl_table_prefetch_entry(const struct pfl_table *table, size_t entry_size,
                                         uint32_t hash)
{
    size_t position = table->slots ? table->slots[hash & table->slot_mask].position : 0;
    if (position) {
        __builtin_prefetch((char *)table->entries + (position - 1) * entry_size);
        __builtin_prefetch((char *)table->entries + position * entry_size - 1);
    }
}

static inline bool pfl_table_key_matches(const void *entry, const void *key, size_t key_size)
{
    return memcmp(entry, key, key_size) == 0;
}

PFL_INLINE void *pfl_table_find(const struct pfl_table *table, size_t entry_size, const void *key,
                                size_t key_size)
{
    return pfl_table_search(table, entry_size, pfl_table_hash(table, key, key_size),
                            pfl_table_key_matches, key, key_size);
}

PFL_INLINE void *pfl_table_recall(const struct pfl_table *table, size_t entry_size, const void *key,
                                  size_t key_size, uint32_t *hint)
{
    char *entries = table->entries;
    if (PFL_LIKELY(*hint < table->count && !memcmp(entries + *hint * entry_size, key, key_size)))
        return entries + *hint * entry_size;
    char *entry = pfl_table_find(table, entry_size, key, key_size);
    if (entry)
        *hint = (uint32_t)((size_t)(entry - entries) / entry_size);
    return entry;
}

PFL_INLINE void *pfl_table_get(struct pfl_table *table, size_t entry_size, const void *key,
                               size_t key_size)
{
    if (!pfl_table_be_started(table))
        return NULL;
    uint32_t hash = pfl_table_hash(table, key, key_size);
    void *entry = pfl_table_search(table, entry_size, hash, pfl_table_key_matches, key, key_size);
    if (PFL_LIKELY(entry))
        return entry;
    entry = pfl_table_add(table, entry_size, hash);
    return entry ? memcpy(entry, key, key_size) : NULL;
}

PFL_INLINE void *pfl_table_child(struct pfl_table *table, size_t entry_size, const void *key,
                                 size_t key_size, uint32_t parent)
{
    size_t next = (uint32_t)(parent + 1);
    if (next < table->count && !memcmp((char *)table->entries + next * entry_size, key, key_size))
        return (char *)table->entries + next * entry_size;
    if (next != table->count)
        return pfl_table_get(table, entry_size, key, key_size);
    void *entry = pfl_table_append(table, entry_size);
    return entry ? memcpy(entry, key, key_size) : NULL;
}

#endif
