/* Which records a filtered recording keeps: the wanted ones, and those that these depend on. */
#ifndef PFL_RECORDING_CUT_H
#define PFL_RECORDING_CUT_H

#include "select/selector.h"

struct pfl_cut {
    const struct pfl_selector *selector;
    uint64_t last_time; /* at which a record can matter to a wanted sample's names */
    bool has_traces;
    struct pfl_table cookies; /* of the deferred chain that each thread's kept samples wait for */
    struct pfl_weights kept;  /* the totals of the output */
    PFL_VECTOR(struct pfl_read_value) values;
};

/* The selector must have a filter, and be in time order. */
struct pfl_cut pfl_cut_of(const struct pfl_selector *selector);
void pfl_cut_free(struct pfl_cut *cut);

/* 1 if the selector's record stays, 0 if it goes, or PFL_NO_MEMORY. */
int pfl_cut_keeps(struct pfl_cut *cut, struct pfl_error *err);

/* Readers weigh a sample that reads counters by the change since the one before, which may be gone.
 * This sets `read`, a copy of the kept sample's, to totals of only what is wanted. The group's
 * values are lent until the next call. */
int pfl_cut_recount(struct pfl_cut *cut, struct pfl_read *read, struct pfl_error *err);

#endif
