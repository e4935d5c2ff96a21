/* The records that wait for their turn, as runs: stretches of a block that are already in time
 * order. The runs form a binary heap; no record is copied or sorted. A zeroed heap is empty. */
#ifndef PFL_STREAM_RUNS_H
#define PFL_STREAM_RUNS_H

#include "base/compiler.h"
#include "base/vector.h"
#include "stream/source.h"

struct pfl_run {
    uint64_t time;     /* of its first record */
    uint64_t sequence; /* breaks ties, in the order of reading */
    struct pfl_window records;
};

struct pfl_runs {
    PFL_VECTOR(struct pfl_run) all; /* by slot; a run stays in its slot */
    PFL_VECTOR(size_t) slots;       /* the heap, followed by the slots that are free */
    size_t count;
    uint64_t next_sequence;
    struct pfl_run *first, *second; /* the two earliest, or NULL */
};

/* Retains the block. False if memory runs out. */
bool pfl_runs_add(struct pfl_runs *runs, uint64_t time, const struct pfl_window *records);

/* Drops the first run. The reference to its block passes to the caller. */
void pfl_runs_drop_first(struct pfl_runs *runs);

void pfl_runs_sink_first(struct pfl_runs *runs);
void pfl_runs_free(struct pfl_runs *runs);

/* The first run has moved on to a record of this time. */
PFL_INLINE void pfl_runs_advance_first(struct pfl_runs *runs, uint64_t time)
{
    runs->first->time = time;
    if (runs->second && runs->second->time <= time)
        pfl_runs_sink_first(runs);
}

#endif
