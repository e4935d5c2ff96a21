#include "process/space.h"

#include <search.h>
#include <stdlib.h>
#include <string.h>

/* Mappings that overlap count as equal, so a search finds one that is in the way. */
static int compare_ranges(const void *left, const void *right)
{
    const struct pfl_mapping *a = left, *b = right;
    return a->end <= b->start ? -1 : a->start >= b->end;
}

static struct pfl_mapping *overlapping(struct pfl_space *space, const struct pfl_mapping *range)
{
    struct pfl_mapping **node = tfind(range, &space->tree, compare_ranges);
    return node ? *node : NULL;
}

static bool insert(struct pfl_space *space, const struct pfl_mapping *mapping)
{
    struct pfl_mapping *copy = malloc(sizeof *copy);
    if (!copy)
        return false;
    *copy = *mapping;
    if (tsearch(copy, &space->tree, compare_ranges))
        return true;
    free(copy);
    return false;
}

struct copying {
    struct pfl_space *to;
    bool succeeded;
};

static void copy_node(const void *node, VISIT visit, void *context)
{
    struct copying *copying = context;
    if (visit == postorder || visit == leaf)
        copying->succeeded &= insert(copying->to, *(struct pfl_mapping *const *)node);
}

/* Gives the caller a space that nobody else uses. */
static bool make_private(struct pfl_space **space)
{
    if (*space && (*space)->users == 1)
        return true;
    struct copying copying = {calloc(1, sizeof **space), true};
    if (!copying.to)
        return false;
    if (*space)
        twalk_r((*space)->tree, copy_node, &copying);
    pfl_space_release(*space);
    *space = pfl_space_share(copying.to);
    return copying.succeeded;
}

struct pfl_space *pfl_space_share(struct pfl_space *space)
{
    if (space)
        space->users++;
    return space;
}

void pfl_space_release(struct pfl_space *space)
{
    if (!space || --space->users > 0)
        return;
    tdestroy(space->tree, free);
    free(space);
}

static bool cut_away(struct pfl_space *space, const struct pfl_mapping *range)
{
    for (struct pfl_mapping *old; (old = overlapping(space, range));) {
        struct pfl_mapping before = *old, after = *old;
        before.end = range->start;
        after.offset += range->end - after.start;
        after.start = range->end;
        tdelete(old, &space->tree, compare_ranges);
        free(old);
        if ((before.start < before.end && !insert(space, &before)) ||
            (after.start < after.end && !insert(space, &after)))
            return false;
    }
    return true;
}

bool pfl_space_map(struct pfl_space **space, struct pfl_mapping mapping)
{
    if (mapping.start >= mapping.end)
        return true;
    if (!make_private(space))
        return false;
    memset((*space)->recent, 0, sizeof(*space)->recent);
    return cut_away(*space, &mapping) && (!mapping.module || insert(*space, &mapping));
}

const struct pfl_mapping *pfl_space_search(struct pfl_space *space, uint64_t address)
{
    const struct pfl_mapping range = {.start = address, .end = address + 1};
    const struct pfl_mapping *mapping = range.end ? overlapping(space, &range) : NULL;
    if (mapping)
        space->recent[space->next_recent++ % RECENT_MAPPINGS] = *mapping;
    return mapping;
}
