/* An address space: mappings that do not overlap. After a fork, parent and child share one until
 * either changes it. NULL is the empty space. */
#ifndef PFL_PROCESS_SPACE_H
#define PFL_PROCESS_SPACE_H

#include "base/compiler.h"
#include "process/mappings.h"

enum {
    RECENT_MAPPINGS = 4,
};

struct pfl_space {
    struct pfl_mapping recent[RECENT_MAPPINGS]; /* copies; most look-ups end here */
    unsigned next_recent;
    size_t users;
    uint64_t epoch; /* for its owner to set at each change */
    struct pfl_mappings *mappings;
};

struct pfl_space *pfl_space_share(struct pfl_space *space);
void pfl_space_release(struct pfl_space *space);

/* Cuts away whatever the mapping overlaps, and adds it unless its module is NULL. May replace
 * `*space`. False if memory runs out. */
bool pfl_space_map(struct pfl_space **space, struct pfl_mapping mapping);

const struct pfl_mapping *pfl_space_search(struct pfl_space *space, uint64_t address);

/* The result is lent until the next call for this space. */
PFL_INLINE const struct pfl_mapping *pfl_space_find(struct pfl_space *space, uint64_t address)
{
    if (!space)
        return NULL;
    for (size_t i = 0; i < RECENT_MAPPINGS; i++) {
        const struct pfl_mapping *mapping = &space->recent[i];
        if (address - mapping->start < mapping->end - mapping->start)
            return mapping;
    }
    return pfl_space_search(space, address);
}

#endif
