/* Counters are opened by counter_open.c, and used by counter.c. */
#ifndef PFL_LIVE_COUNTER_H
#define PFL_LIVE_COUNTER_H

#include "base/vector.h"
#include "live/kernel.h"

#include <perflens/counter.h>

#include <pthread.h>

/* One event at one place. */
struct pfl_counter {
    int fd;
    struct pfl_count *total;
    void *page; /* for rdpmc, or NULL */
};

/* One group at one place: adjacent counters, the leader first. */
struct pfl_counter_group {
    size_t first, count;
    bool is_read_as_group;
    bool awaits_exec;
};

struct pfl_counters {
    const struct pfl_kernel *kernel;
    struct pfl_event_list *own_list;
    PFL_VECTOR(struct pfl_counter) open;
    PFL_VECTOR(struct pfl_counter_group) groups;
    size_t count;
    struct pfl_count *totals;
    /* The kernel's reset leaves the times and the counts of ended children, so we subtract. */
    struct pfl_count *at_reset;
    uint64_t *words; /* room for the largest group's read */
    pthread_t opener;
};

enum {
    PFL_GROUP_HEADER_WORDS = 3, /* the number of values, and both times */
};

#endif
