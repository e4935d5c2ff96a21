/* What is wrong with an input that could be read all the same. A zeroed one means nothing. */
#ifndef PFL_STREAM_DAMAGE_H
#define PFL_STREAM_DAMAGE_H

#include <perflens/base.h>

enum {
    DAMAGE_KEPT = 8,
};

struct pfl_damage {
    struct pfl_error faults[DAMAGE_KEPT + 1]; /* the first ones, and a place for the others */
    uint64_t count;
};

/* Where to describe one more fault: pass it to pfl_fail_at(). NULL for a NULL `damage`. */
static inline struct pfl_error *pfl_damage_add(struct pfl_damage *damage)
{
    if (!damage)
        return NULL;
    uint64_t index = damage->count++;
    return &damage->faults[index < DAMAGE_KEPT ? index : DAMAGE_KEPT];
}

/* The first faults and the last one; then NULL. */
static inline const struct pfl_error *pfl_damage_at(const struct pfl_damage *damage, size_t index)
{
    return index < damage->count && index <= DAMAGE_KEPT ? &damage->faults[index] : NULL;
}

#endif
