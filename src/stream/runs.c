#include "stream/runs.h"

#include <stdlib.h>

static struct pfl_run *run_at(const struct pfl_runs *runs, size_t place)
{
    return &runs->all.items[runs->slots.items[place]];
}

static bool is_earlier(const struct pfl_runs *runs, size_t place, size_t other_place)
{
    const struct pfl_run *run = run_at(runs, place), *other = run_at(runs, other_place);
    return run->time != other->time ? run->time < other->time : run->sequence < other->sequence;
}

static void exchange(struct pfl_runs *runs, size_t place, size_t other_place)
{
    size_t slot = runs->slots.items[place];
    runs->slots.items[place] = runs->slots.items[other_place];
    runs->slots.items[other_place] = slot;
}

/* 0 if it has no child. */
static size_t earlier_child(const struct pfl_runs *runs, size_t place)
{
    size_t left = 2 * place + 1;
    if (left + 1 < runs->count)
        return left + is_earlier(runs, left + 1, left);
    return left < runs->count ? left : 0;
}

static void note_earliest(struct pfl_runs *runs)
{
    runs->first = runs->count > 0 ? run_at(runs, 0) : NULL;
    runs->second = runs->count > 1 ? run_at(runs, earlier_child(runs, 0)) : NULL;
}

bool pfl_runs_add(struct pfl_runs *runs, uint64_t time, const struct pfl_window *records)
{
    if (runs->count == runs->slots.count) {
        if (!PFL_VECTOR_RESERVE(&runs->slots, runs->count + 1) ||
            !PFL_VECTOR_RESERVE(&runs->all, runs->count + 1))
            return false;
        runs->slots.items[runs->slots.count++] = runs->all.count++;
    }
    size_t place = runs->count++;
    *run_at(runs, place) = (struct pfl_run){time, runs->next_sequence++, *records};
    pfl_block_retain(records->block);
    for (; place > 0 && is_earlier(runs, place, (place - 1) / 2); place = (place - 1) / 2)
        exchange(runs, place, (place - 1) / 2);
    note_earliest(runs);
    return true;
}

void pfl_runs_sink_first(struct pfl_runs *runs)
{
    size_t place = 0;
    for (size_t child; (child = earlier_child(runs, place)) && is_earlier(runs, child, place);) {
        exchange(runs, place, child);
        place = child;
    }
    note_earliest(runs);
}

void pfl_runs_drop_first(struct pfl_runs *runs)
{
    exchange(runs, 0, --runs->count);
    pfl_runs_sink_first(runs);
}

void pfl_runs_free(struct pfl_runs *runs)
{
    for (size_t place = 0; place < runs->count; place++)
        pfl_block_release(run_at(runs, place)->records.block);
    free(runs->all.items);
    free(runs->slots.items);
}
