/* A target as it is now, in the pids and CPUs that perf_event_open takes. */
#ifndef PFL_LIVE_PLACES_H
#define PFL_LIVE_PLACES_H

#include "base/vector.h"
#include "live/kernel.h"

#include <perflens/event.h>

struct pfl_place {
    int pid, cpu; /* -1 for any */
    unsigned flags;
    bool inherit, on_exec;
    bool may_have_ended; /* a thread that was found, not asked for */
};

struct pfl_places {
    PFL_VECTOR(struct pfl_place) tasks; /* each once, by rising tid */
    PFL_VECTOR(int) cpus;               /* with tasks, none stands for any */
    int cgroup_fd;                      /* or -1 */
    bool is_own_thread;
};

static inline bool pfl_has_tasks(const struct pfl_target *target)
{
    return target->command || target->processes.count || target->threads.count;
}

/* Fails with PFL_INVALID for a target that contradicts itself or names an offline CPU, or with
 * PFL_SYSTEM. Free the places in either case. */
int pfl_places_find(struct pfl_places *places, const struct pfl_kernel *kernel,
                    const struct pfl_target *theirs, struct pfl_error *err);
void pfl_places_free(struct pfl_places *places);

/* Steps through the places where this event is to be opened. Start with `*cursor` at 0. */
bool pfl_places_next(const struct pfl_places *places, const struct pfl_event_spec *event,
                     size_t *cursor, struct pfl_place *place);

#endif
