/* The monitor: any number of live events as one stream in time order, with every loss counted.
 *
 *     struct pfl_monitor *monitor = pfl_monitor_open(&options, &err);
 *     pfl_monitor_add(monitor, "sched:sched_switch", &registration, &err);
 *     pfl_monitor_run(monitor, -1, &err);
 *     pfl_monitor_close(monitor);
 *
 * Threads. One thread at a time takes records, with pfl_monitor_next() or pfl_monitor_run(); all
 * handlers run there. Every other function but pfl_monitor_close() may be called from any thread
 * and from a handler. See docs/live.md. */
#ifndef PERFLENS_MONITOR_H
#define PERFLENS_MONITOR_H

#include "event.h"
#include "kernel.h"
#include "record.h"
#include "stream.h"

PFL_BEGIN_API

struct pfl_monitor;

/* Names a group or a registration. No handle is given twice. */
typedef int64_t pfl_handle;

enum pfl_fixed_handle {
    PFL_DEFAULT_GROUP = 0, /* has the target and ring size of the monitor's options */
};

enum pfl_monitor_clock {
    PFL_CLOCK_MONOTONIC,
    PFL_CLOCK_MONOTONIC_RAW,
    PFL_CLOCK_BOOTTIME,
    PFL_CLOCK_REALTIME,
    PFL_CLOCK_TAI,
    PFL_CLOCK_PERF, /* the kernel's default for perf events, which user space cannot read */
};

/* The record is lent for the call. */
typedef void pfl_record_handler(void *context, const struct pfl_record *record);
/* `count` more records found the ring of this group and CPU full. */
typedef void pfl_loss_handler(void *context, pfl_handle group, int cpu, uint64_t count);

struct pfl_monitor_options {
    size_t size;
    const struct pfl_kernel *kernel;

    /* Not yet released, and borrowed: the monitor ends when it exits, and leaves its status for
     * pfl_command_wait(). */
    struct pfl_command *command;
    /* By default `command`, and without one the calling thread. */
    const struct pfl_target *target;

    /* PFL_ORDER_FILE gives records at once, as they leave the rings, with a FINISHED_ROUND record
     * after each pass over the rings that found any. */
    enum pfl_order order;
    enum pfl_monitor_clock clock;
    uint64_t delay; /* the longest that a record is held back, in ns; by default 100 ms */

    /* Bytes for each CPU, rounded up to a power of two pages. By default up to 4 MiB, and as much
     * as the locked-memory limit allows to each of `expected_groups` (by default 4). Up to 64 MiB
     * for the default group, if its first registration copies the stack at each occurrence; the
     * drain thread then also raises its priority, if it may. */
    size_t ring_size;
    size_t expected_groups;
    /* For records that have left the rings and wait for their turn; by default 64 MiB. Twice the
     * size of the rings may come on top. */
    size_t memory_limit;

    bool drain_thread; /* empties the rings on a thread of the monitor's, with signals blocked */
    bool overwrite;    /* a flight recorder: records come only after pfl_monitor_snapshot() */

    pfl_loss_handler *loss_handler;
    void *context;
};

/* Fails with PFL_SYSTEM if it cannot make its descriptors or its thread, or find its target. */
struct pfl_monitor *pfl_monitor_open(const struct pfl_monitor_options *options,
                                     struct pfl_error *err);
/* Closes every event, and removes the probes that pfl_monitor_add() made. */
void pfl_monitor_close(struct pfl_monitor *monitor);

/* Registering. A failure gives a negative enum pfl_cause, and leaves nothing behind. */

struct pfl_group_options {
    size_t size;
    const struct pfl_target *target; /* by default, the monitor's */
    size_t ring_size;                /* likewise */
};

/* A group has a ring of its own on each CPU, which its registrations share. */
pfl_handle pfl_monitor_add_group(struct pfl_monitor *monitor,
                                 const struct pfl_group_options *options, struct pfl_error *err);

struct pfl_registration_options {
    size_t size;
    pfl_handle group;
    const char *filter; /* for each tracepoint that has no filter in its spec */
    bool disabled;
    pfl_record_handler *handler; /* for pfl_monitor_run() */
    void *context;
    /* Called once no handler can see `context` again: after a removal by the thread that takes
     * records, else by pfl_monitor_close(). Not called if the registration fails. */
    void (*release)(void *context);
};

/* Registers the events of a text for pfl_event_list_parse(), after pfl_event_list_fit().
 *
 * Every sample gets IDENTIFIER, IP, TID and TIME, and a tracepoint's gets RAW and CPU. An event
 * with no period is sampled at each occurrence, or 4000 times a second if it is a clock or a
 * hardware event, and gets CPU and PERIOD. Fails with PFL_INVALID for a wrong name or filter, and
 * with PFL_SYSTEM, naming the cause and the fix, if the kernel refuses. */
pfl_handle pfl_monitor_add(struct pfl_monitor *monitor, const char *events,
                           const struct pfl_registration_options *options, struct pfl_error *err);

/* The same for a list as it stands, which must outlive the registration. Records other than
 * samples come if an attr asks for them. The monitor sets disabled, enable_on_exec, inherit, the
 * clock, the wake-up, sample_id_all, write_backward and PFL_FORMAT_LOST. */
pfl_handle pfl_monitor_add_list(struct pfl_monitor *monitor, const struct pfl_event_list *list,
                                const struct pfl_registration_options *options,
                                struct pfl_error *err);

/* Gives the list's attrs those sample fields and periods now, as pfl_event_list_fit() needs. */
void pfl_monitor_complete_list(struct pfl_event_list *list);

/* These take a registration, or a group for all of its registrations. They fail with PFL_INVALID
 * for a handle that is not in use. */
int pfl_monitor_enable(struct pfl_monitor *monitor, pfl_handle handle, struct pfl_error *err);
int pfl_monitor_disable(struct pfl_monitor *monitor, pfl_handle handle, struct pfl_error *err);
/* Its samples that still wait are discarded, and counted. */
int pfl_monitor_remove(struct pfl_monitor *monitor, pfl_handle handle, struct pfl_error *err);

/* Sets the filter of a registration's tracepoints; NULL or "" clears it. What passes both the old
 * and the new one is delivered exactly once. After a failure the old one holds. */
int pfl_monitor_set_filter(struct pfl_monitor *monitor, pfl_handle handle, const char *filter,
                           struct pfl_error *err);

/* Running */

/* Releases the command, whose events begin at its exec. Fails as pfl_command_release() does. */
int pfl_monitor_start(struct pfl_monitor *monitor, struct pfl_error *err);

enum pfl_monitor_result {
    /* All is delivered, and the command or every task of the target has exited, or
     * pfl_monitor_stop() was called. */
    PFL_MONITOR_ENDED,
    PFL_MONITOR_RECORD,
    PFL_MONITOR_TIMEOUT,
    PFL_MONITOR_WOKEN,
};

/* Waits for a record for `timeout` ns, or without end if that is negative. The record is lent
 * until the next call. Returns an enum pfl_monitor_result, or a negative cause.
 *
 * Losses come as LOST records, whose counts add up to the total, and go to the loss handler too.
 * The `event` of a LOST record says nothing about whose records were lost, and may be NULL.
 * A stack copy may be smaller than was asked for: what the kernel did not fill is left out. */
int pfl_monitor_next(struct pfl_monitor *monitor, int64_t timeout, const struct pfl_record **record,
                     struct pfl_error *err);

/* Gives each record to the handler of its registration, until the monitor ends, is woken, or has
 * run for `timeout` ns. With a timeout of 0, until nothing more is due. */
int pfl_monitor_run(struct pfl_monitor *monitor, int64_t timeout, struct pfl_error *err);

/* These two may be called from a signal handler too. */

/* The current wait, or else the next, returns PFL_MONITOR_WOKEN. */
void pfl_monitor_wake(struct pfl_monitor *monitor);
/* Disables all events. What they have recorded is still delivered, and then the monitor ends. */
void pfl_monitor_stop(struct pfl_monitor *monitor);

/* A descriptor for your own event loop, which stays the monitor's. Whenever it is readable, take
 * records with a timeout of 0 until PFL_MONITOR_TIMEOUT. */
int pfl_monitor_fd(struct pfl_monitor *monitor);

/* Makes all that the rings hold due at once, without the delay. For a flight recorder that is
 * what is newer than the last snapshot; it may be taken after the end. Fails with PFL_LIMIT while
 * earlier records fill the memory limit. */
int pfl_monitor_snapshot(struct pfl_monitor *monitor, struct pfl_error *err);

/* Asking */

/* It lives until its registration is released. */
struct pfl_monitor_event {
    /* With the attr and the ids that it was first opened with; a change of filter makes new ids. */
    struct pfl_event event;
    const struct pfl_id_entry *places; /* for each of those ids, its CPU and thread */
    pfl_handle group, registration;
    void *context;
};

/* For a record of a monitor's. NULL if it has no event. */
static inline const struct pfl_monitor_event *pfl_monitor_event_of(const struct pfl_record *record)
{
    return (const struct pfl_monitor_event *)record->event;
}

/* NULL past the registration's last event. */
const struct pfl_monitor_event *pfl_monitor_event_at(struct pfl_monitor *monitor, pfl_handle handle,
                                                     size_t index);

struct pfl_member_value {
    const struct pfl_monitor_event *event;
    uint64_t value, time_enabled, time_running; /* running totals, for the sample's CPU and task */
    uint64_t room_to_grow[2];
};

/* One value of a monitor's sample of a group such as "{cycles,instructions}:S", the leader first.
 * False past the last. */
bool pfl_monitor_value_at(const struct pfl_record *record, size_t index,
                          struct pfl_member_value *value);

struct pfl_monitor_totals {
    uint64_t samples;   /* delivered */
    uint64_t discarded; /* samples that still waited when their registration was removed */
    struct pfl_losses losses;
};

/* Only for the thread that takes records. It lives as long as the monitor, and is kept current. */
const struct pfl_monitor_totals *pfl_monitor_totals(const struct pfl_monitor *monitor);

/* The bytes in each ring of a group, or 0 if it has none yet. */
size_t pfl_monitor_ring_size(struct pfl_monitor *monitor, pfl_handle group);

/* A record's time as ns since 1970, by how the two clocks stand now. Fails with PFL_INVALID for
 * PFL_CLOCK_PERF. */
int pfl_monitor_wall_time(const struct pfl_monitor *monitor, uint64_t time, int64_t *wall_time,
                          struct pfl_error *err);

PFL_END_API

#endif
