/* Counters: how often events happen, without records. See docs/counters.md. */
#ifndef PERFLENS_COUNTER_H
#define PERFLENS_COUNTER_H

#include "event.h"

PFL_BEGIN_API

/* One event's total over the whole target, since it was opened or reset. */
struct pfl_count {
    const struct pfl_event_spec *event;
    uint64_t value; /* `raw`, scaled up to all of time_enabled if the event was multiplexed */
    uint64_t raw;
    uint64_t time_enabled, time_running; /* in ns; with no time_running, nothing is known */
    bool is_supported;
    /* It counts a task on only some CPUs, or on one kind of core. The time elsewhere cannot be told
     * from multiplexing, so `value` is never scaled. */
    bool is_confined;
    uint64_t room_to_grow[4];
};

struct pfl_counters;

/* Opens the events of a text, after pfl_event_list_fit(). A NULL target is the calling thread.
 * They start disabled. Counters are not for use in a child of fork(). Fails as that function and
 * pfl_event_list_parse() do. */
struct pfl_counters *pfl_counters_open(const char *events, const struct pfl_target *target,
                                       struct pfl_error *err);

/* Opens the events of a list, which must outlive them, as they are and through its kernel. Counters
 * set each attr's read_format, disabled, inherit and enable_on_exec, and apply `filter` in the
 * kernel. With `keep_unsupported`, an event that the machine cannot count is no failure. */
struct pfl_counters *pfl_counters_open_list(const struct pfl_event_list *list,
                                            const struct pfl_target *target, bool keep_unsupported,
                                            struct pfl_error *err);
void pfl_counters_close(struct pfl_counters *counters);

/* A group starts and stops as one. What counts a command starts by itself at the exec, so a first
 * call to enable leaves that alone. These and pfl_counters_read() fail with PFL_SYSTEM. */
int pfl_counters_enable(struct pfl_counters *counters, struct pfl_error *err);
int pfl_counters_disable(struct pfl_counters *counters, struct pfl_error *err);
/* Values and both times start again from zero. */
int pfl_counters_reset(struct pfl_counters *counters, struct pfl_error *err);

size_t pfl_counters_count(const struct pfl_counters *counters);

/* One count for each event, lent until the next read, reset or close. It takes one system call for
 * each group and place; or none, where a thread reads its own hardware counters with rdpmc. */
const struct pfl_count *pfl_counters_read(struct pfl_counters *counters, struct pfl_error *err);

/* What was counted between two reads, scaled by the times between them. */
struct pfl_count pfl_count_since(const struct pfl_count *now, const struct pfl_count *before);

PFL_END_API

#endif
