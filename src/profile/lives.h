/* When the threads of one recording bore each of their names. A zeroed one is empty. */
#ifndef PFL_PROFILE_LIVES_H
#define PFL_PROFILE_LIVES_H

#include "base/table.h"

#include <perflens/process.h>

/* 0 is a time outside the recording. A name that comes back has one life, gaps included. */
struct pfl_life {
    uint64_t start_time, end_time;
};

struct pfl_lives {
    struct pfl_table names, threads;
    bool out_of_memory;
};

/* For the sampler's `observe`, with a struct pfl_lives. */
void pfl_lives_observe(void *context, struct pfl_history *history, const struct pfl_record *record);
struct pfl_life pfl_lives_find(const struct pfl_lives *lives, const struct pfl_thread *thread);
void pfl_lives_free(struct pfl_lives *lives);

#endif
