/* Samples that wait for the user part of their call chain. The kernel sends it when their thread
 * returns to user space. A zeroed waiting room is empty. */
#ifndef PFL_STACK_DEFERRED_H
#define PFL_STACK_DEFERRED_H

#include "base/table.h"

#include <perflens/select.h>

struct pfl_waiting_sample;

struct pfl_deferred {
    struct pfl_table threads;
    struct pfl_waiting_sample *ready, *last_ready; /* in the order of their release */
    struct pfl_waiting_sample *lent;
    struct pfl_record record;
    struct pfl_selected selected;
};

/* Whether a call chain ends in the marker and a cookie. */
static inline bool pfl_chain_is_deferred(const struct pfl_array *chain)
{
    return chain->count >= 2 && pfl_number_at(chain, chain->count - 2) == PFL_CONTEXT_USER_DEFERRED;
}

/* Keeps a copy of a sample whose chain is deferred. */
int pfl_deferred_hold(struct pfl_deferred *deferred, const struct pfl_selected *sample,
                      struct pfl_error *err);

/* Makes ready the samples that a CALLCHAIN_DEFERRED record completes, or an EXIT record orphans. */
void pfl_deferred_release(struct pfl_deferred *deferred, const struct pfl_record *record);
void pfl_deferred_release_all(struct pfl_deferred *deferred);

/* Lends the first ready sample until the next call. `is_completed` says whether its user part is
 * the record that released it. */
const struct pfl_selected *pfl_deferred_take(struct pfl_deferred *deferred, bool *is_completed);

void pfl_deferred_free(struct pfl_deferred *deferred);

#endif
