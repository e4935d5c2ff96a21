#include "base/table.h"

#include "base/memory.h"
#include "base/vector.h"

#include <stdlib.h>
#include <sys/auxv.h>

enum {
    FIRST_SLOT_COUNT = 64,
    AT_RANDOM_SIZE = 16,
};

static void place(struct pfl_table_slot *slots, size_t mask, struct pfl_table_slot slot)
{
    size_t i = slot.hash & mask;
    while (slots[i].position)
        i = (i + 1) & mask;
    slots[i] = slot;
}

bool pfl_table_start(struct pfl_table *table)
{
    table->slots = calloc(FIRST_SLOT_COUNT, sizeof *table->slots);
    table->slot_mask = FIRST_SLOT_COUNT - 1;
    /* The kernel hands each process random bytes, so this takes no system call and cannot fail. */
    /* NOLINTNEXTLINE(performance-no-int-to-ptr): getauxval() gives addresses as numbers. */
    table->seed = XXH3_64bits((const void *)getauxval(AT_RANDOM), AT_RANDOM_SIZE);
    return table->slots;
}

static bool double_slots(struct pfl_table *table)
{
    size_t old_count = table->slot_mask + 1, count = 2 * old_count;
    struct pfl_table_slot *slots = pfl_allocate_zeroed_dense(count, sizeof *slots);
    if (!slots)
        return false;
    for (size_t i = 0; i < old_count; i++) {
        if (table->slots[i].position)
            place(slots, count - 1, table->slots[i]);
    }
    free(table->slots);
    table->slots = slots;
    table->slot_mask = count - 1;
    return true;
}

void *pfl_table_append(struct pfl_table *table, size_t entry_size)
{
    if (table->count >= INT32_MAX ||
        (table->count == table->capacity &&
         !pfl_vector_grow(&table->entries, &table->capacity, table->count + 1, entry_size)))
        return NULL;
    return memset((char *)table->entries + table->count++ * entry_size, 0, entry_size);
}

void *pfl_table_add(struct pfl_table *table, size_t entry_size, uint32_t hash)
{
    /* At most half full, which keeps linear probes short. */
    if (table->used_slots >= table->slot_mask / 2 && !double_slots(table))
        return NULL;
    void *entry = pfl_table_append(table, entry_size);
    if (entry) {
        place(table->slots, table->slot_mask,
              (struct pfl_table_slot){hash, (uint32_t)table->count});
        table->used_slots++;
    }
    return entry;
}

void pfl_table_free(struct pfl_table *table)
{
    free(table->entries);
    free(table->slots);
    *table = (struct pfl_table){0};
}
