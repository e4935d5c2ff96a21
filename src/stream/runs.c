#include "stream/runs.h"

#include <stdlib.h>

bool pfl_runs_add(struct pfl_runs *runs, uint64_t time, const struct pfl_window *records)
{
    if (runs->count == runs->slots.count) {
        struct pfl_run *spare = pfl_arena_zeroed(&runs->arena, 1, sizeof *spare);
        if (!spare || !PFL_VECTOR_PUSH(&runs->slots, spare))
            return false;
    }
    struct pfl_run **heap = runs->slots.items;
    size_t place = runs->count++;
    struct pfl_run *run = heap[place];
    *run = (struct pfl_run){time, runs->next_sequence++, *records};
    pfl_block_retain(records->block);
    /* The newest run loses every tie. */
    for (; place > 0 && time < heap[(place - 1) / 2]->time; place = (place - 1) / 2)
        heap[place] = heap[(place - 1) / 2];
    heap[place] = run;
    runs->first = heap[0];
    return true;
}

void pfl_runs_drop_first(struct pfl_runs *runs)
{
    struct pfl_run *last = runs->slots.items[--runs->count];
    runs->slots.items[runs->count] = runs->first;
    runs->first = NULL;
    if (runs->count)
        pfl_runs_sink(runs, last);
}

void pfl_runs_free(struct pfl_runs *runs)
{
    for (size_t place = 0; place < runs->count; place++)
        pfl_block_release(runs->slots.items[place]->records.block);
    free(runs->slots.items);
    pfl_arena_free(&runs->arena);
}
