#include "binary/ranges.h"

#include "binary/address_sort.h"

enum {
    MOST_OVERLAPS = 4096, /* bounds the work of one look-up */
};

bool pfl_range_index_build(struct pfl_range_index *index, pfl_range_list *list,
                           struct pfl_arena *arena)
{
    size_t count = PFL_MIN(list->count, UINT32_MAX);
    bool is_sorted = pfl_sort_by_address(list->items, count, sizeof *list->items);
    for (uint32_t i = 0; i < count; i++) {
        uint32_t enclosing = i;
        while (enclosing && list->items[enclosing - 1].end <= list->items[i].start)
            enclosing = list->items[enclosing - 1].enclosing;
        list->items[i].enclosing = enclosing;
    }
    index->ranges =
        count && is_sorted ? pfl_arena_copy(arena, list->items, count * sizeof *list->items) : NULL;
    index->count = index->ranges ? count : 0;
    free(list->items);
    *list = (pfl_range_list){0};
    return index->count == count;
}

const struct pfl_range *pfl_range_index_find(const struct pfl_range_index *index, uint64_t point)
{
    size_t position = pfl_count_up_to(index->ranges, index->count, sizeof *index->ranges, point);
    const struct pfl_range *best = NULL;
    for (size_t steps = 0; position && steps < MOST_OVERLAPS; steps++) {
        const struct pfl_range *range = &index->ranges[position - 1];
        if (point < range->end && (!best || range->value > best->value))
            best = range;
        position = range->enclosing;
    }
    return best;
}
