#include "process/space.h"

#include <stdlib.h>
#include <string.h>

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
    pfl_mappings_release(space->mappings);
    free(space);
}

/* A space that nobody else uses, in place of this one. NULL if memory runs out. */
static struct pfl_space *private_space(struct pfl_space *space)
{
    if (space && space->users == 1)
        return space;
    struct pfl_space *copy = malloc(sizeof *copy);
    if (!copy)
        return NULL;
    *copy = (struct pfl_space){.users = 1};
    if (space) {
        copy->mappings = pfl_mappings_share(space->mappings);
        space->users--;
    }
    return copy;
}

static bool cut_away(struct pfl_mappings **set, const struct pfl_mapping *range)
{
    const struct pfl_mapping *old;
    while ((old = pfl_mappings_from(*set, range->start)) && old->start < range->end) {
        struct pfl_mapping before = *old, after = *old;
        before.end = range->start;
        after.offset += range->end - after.start;
        after.start = range->end;
        if (!pfl_mappings_remove(set, after.end, range->end) ||
            (before.start < before.end && !pfl_mappings_add(set, &before)) ||
            (after.start < after.end && !pfl_mappings_add(set, &after)))
            return false;
    }
    return true;
}

bool pfl_space_map(struct pfl_space **space, struct pfl_mapping mapping)
{
    if (mapping.start >= mapping.end)
        return true;
    struct pfl_space *own = private_space(*space);
    if (!own)
        return false;
    *space = own;
    memset(own->recent, 0, sizeof own->recent);
    return cut_away(&own->mappings, &mapping) &&
           (!mapping.module || pfl_mappings_add(&own->mappings, &mapping));
}

const struct pfl_mapping *pfl_space_search(struct pfl_space *space, uint64_t address)
{
    const struct pfl_mapping *mapping = pfl_mappings_from(space->mappings, address);
    if (!mapping || mapping->start > address)
        return NULL;
    space->recent[space->next_recent++ % RECENT_MAPPINGS] = *mapping;
    return mapping;
}
