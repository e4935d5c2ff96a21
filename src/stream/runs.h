/* The records that wait for their turn, as runs: stretches of a block that are already in time
 * order. The runs form a binary heap; no record is copied or sorted. A zeroed heap is empty. */
#ifndef PFL_STREAM_RUNS_H
#define PFL_STREAM_RUNS_H

#include "base/arena.h"
#include "base/vector.h"
#include "stream/source.h"

struct pfl_run {
    uint64_t time;     /* of its first record */
    uint64_t sequence; /* breaks ties, in the order of reading */
    struct pfl_window records;
};

struct pfl_runs {
    PFL_VECTOR(struct pfl_run *) slots; /* the heap, followed by the runs that are free */
    size_t count;
    uint64_t next_sequence;
    struct pfl_run *first; /* the earliest, or NULL */
    struct pfl_arena arena;
};

/* Retains the block. False if memory runs out. */
bool pfl_runs_add(struct pfl_runs *runs, uint64_t time, const struct pfl_window *records);

/* Drops the first run. The reference to its block passes to the caller. */
void pfl_runs_drop_first(struct pfl_runs *runs);

void pfl_runs_free(struct pfl_runs *runs);

PFL_INLINE bool pfl_run_is_earlier(const struct pfl_run *run, const struct pfl_run *other)
{
    return PFL_LIKELY(run->time != other->time) ? run->time < other->time
                                                : run->sequence < other->sequence;
}

/* Puts a run at the top of the heap, and lets it sink to its place. */
PFL_INLINE void pfl_runs_sink(struct pfl_runs *runs, struct pfl_run *run)
{
    struct pfl_run **heap = runs->slots.items;
    size_t place = 0, count = runs->count;
    for (size_t child = 1; child < count; place = child, child = 2 * place + 1) {
        if (child + 1 < count && pfl_run_is_earlier(heap[child + 1], heap[child]))
            child++;
        if (!pfl_run_is_earlier(heap[child], run))
            break;
        heap[place] = heap[child];
    }
    heap[place] = run;
    runs->first = heap[0];
}

/* The first run has moved on to a record of this time. */
PFL_INLINE void pfl_runs_advance_first(struct pfl_runs *runs, uint64_t time)
{
    runs->first->time = time;
    pfl_runs_sink(runs, runs->first);
}

#endif
