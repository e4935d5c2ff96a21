/* The monitor's parts, and how they share the work.
 *
 *   rings --pass--> parcels --admit--> runs --deliver--> the caller
 *
 * A pass copies what each ring holds into parcels, and may run on any thread. The thread that
 * takes records, the consumer, admits the parcels in their order to a heap of sorted runs. What is
 * removed follows its last records down the same queue, so the consumer frees it, and needs no
 * lock for a record.
 *
 * `changes` lets one registration, removal or the like go on at a time, and is held across slow
 * system calls. `lock` guards what passes touch, and is held briefly. Take them in that order. */
#ifndef PFL_LIVE_MONITOR_H
#define PFL_LIVE_MONITOR_H

#include "base/arena.h"
#include "base/table.h"
#include "codec/record.h"
#include "live/parcel.h"
#include "live/places.h"
#include "live/ring_map.h"
#include "stream/losses.h"
#include "stream/runs.h"

#include <perflens/monitor.h>
#include <perflens/tracepoint.h>

#include <pthread.h>
#include <stdatomic.h>

enum {
    /* Every sample begins with these, so its id and time have fixed places. */
    COMMON_FIELDS = PFL_SAMPLE_IDENTIFIER | PFL_SAMPLE_IP | PFL_SAMPLE_TID | PFL_SAMPLE_TIME,
    SAMPLE_ID_AT = 8,
    SAMPLE_TIME_AT = 32,
    CACHED_DESCRIPTORS = 1024,
    /* Above this, copies of the stack cost a program much of its time. */
    HIGHEST_USUAL_COPY_FREQUENCY = 5000,
};

/* Bits of `attention`. */
enum {
    WAKE_WANTED = 1,
    STOP_WANTED = 2,
};

/* A target, copied. */
struct monitor_target {
    struct pfl_places places; /* for its CPUs, which are never none, and its cgroup */
    PFL_VECTOR(int) processes, threads;
    bool do_processes_inherit, do_threads_inherit;
    int command_pid; /* one of the processes, or 0 */
};

struct monitor_ring {
    struct pfl_ring_map mapping;
    int owner_fd; /* a dummy event, so that the ring outlives each registration and each task */
    int cpu;
    pfl_handle group;

    /* Under `lock`. */
    LIST_HEAD(, descriptor) descriptors;
    uint64_t lost_by_closed;
    bool may_have_lost; /* it has been nearly full since its last tally */
    bool has_stack_copies;

    /* The consumer's: two accounts of the same losses. */
    uint64_t announced, tallied;
};

struct group {
    struct parcel last_parcel;
    LIST_ENTRY(group) link; /* changed under both locks */
    pfl_handle handle;
    const struct monitor_target *target; /* the monitor's, or the next member */
    struct monitor_target own_target;
    size_t ring_count;
    struct monitor_ring rings[]; /* one for each of the target's CPUs */
};

/* The last record of one event on one CPU, if an older descriptor may be about to repeat it. */
struct echo {
    struct descriptor *descriptor;
    uint64_t opening_serial, id, time;
    uint32_t tid, fingerprint;
};

struct live_event {
    struct pfl_monitor_event shown;
    struct registration *registration;
    const struct pfl_event_spec *spec; /* until the removal */
    struct echo *echoes;               /* the consumer's; one for each ring */
    struct pfl_tracepoint *tracepoint; /* or NULL */
};

struct registration {
    struct parcel last_parcel;
    LIST_ENTRY(registration) link;
    pfl_handle handle;
    struct group *group;
    struct pfl_registration_options options; /* `disabled` is kept current */
    struct pfl_event_list *own_list;
    struct opening *opening;
    struct pfl_arena arena;
    atomic_bool is_removed;
    char *filter;         /* for its tracepoints, or NULL */
    bool overrides_specs; /* that filter was set later, and theirs no longer count */
    size_t event_count;
    struct live_event events[];
};

/* One event on one CPU and one task. */
struct descriptor {
    struct live_event *event;
    const struct pfl_trace_filter *filter; /* if the kernel refused it */
    uint64_t id;
    struct echo *echo;
    bool may_be_echoed; /* an older descriptor may cover the same task */
    bool is_late;       /* its task was not in the first listing, and may have inherited */
    atomic_bool is_redundant;

    struct opening *opening;
    struct monitor_ring *ring;
    LIST_ENTRY(descriptor) link;
    int fd; /* -1 once closed; under `lock` */
    int tid;
    bool is_watched, has_hung_up;
};

/* The descriptors of a registration with one filter. */
struct opening {
    struct parcel last_parcel;
    struct registration *registration;
    uint64_t serial;
    struct opening *successor;
    PFL_VECTOR(struct descriptor *) descriptors;
    struct pfl_arena arena;
    size_t event_count;
    struct pfl_trace_filter *filters[]; /* for each event, if the kernel refused its filter */
};

struct descriptor_by_id {
    uint64_t key;
    struct descriptor *descriptor; /* NULL once it is freed */
};

struct consumer {
    struct pfl_record record;
    struct pfl_block *spent; /* what holds that record, if nothing else does */
    struct pfl_runs runs;
    uint64_t horizon;      /* records up to this time may go */
    uint64_t next_horizon; /* the latest time as the last round ended */
    uint64_t latest_time, delivered_time;
    int countdown; /* records until the next look at the rings */
    bool has_finished;
    struct pfl_monitor_totals totals;
    struct pfl_loss_count loss_count;
    struct pfl_error failure; /* sticks */
    uint64_t encoded[16];     /* a record of our own making */
    struct descriptor_by_id cache[CACHED_DESCRIPTORS];
};

struct pfl_monitor {
    struct consumer consumer;
    atomic_uint attention;
    atomic_bool needs_priority; /* for the drain thread to take, as rings will be flooded */

    /* These change only in pfl_monitor_open() and pfl_monitor_close(). */
    struct pfl_monitor_options options; /* with the defaults filled in, but for ring_size */
    const struct pfl_kernel *kernel;
    struct monitor_target target;
    int64_t round_length;
    int sources_fd; /* epoll: the descriptors and the command */
    int front_fd;   /* epoll: wake_fd and timer_fd; sources_fd itself without a drain thread */
    int wake_fd, timer_fd, command_fd, quit_fd;
    pthread_t thread;
    bool has_thread, is_being_freed;
    atomic_bool has_event_loop;

    pthread_mutex_t changes;
    LIST_HEAD(, registration) registrations;
    pfl_handle last_handle;
    uint64_t last_serial;
    bool is_command_held, has_stopped;
    bool lacks_lost_counts; /* the kernel is older than 6.0 */

    pthread_mutex_t lock;
    LIST_HEAD(, group) groups;
    struct pfl_table by_id;
    size_t freed_ids;
    struct parcel_store store;
    struct parcel_queue parcels;
    struct parcel_queue departing; /* last parcels, which wait for a pass to go ahead of them */
    int64_t round_end;
    int rounds_owed; /* until all that was drained is due */
    size_t watched_count, hung_up_count;
    struct pfl_error pass_failure;
};

/* monitor_group.c. The caller holds `changes`. */

int pfl_monitor_target_copy(const struct pfl_monitor *monitor, struct monitor_target *copy,
                            const struct pfl_target *target, struct pfl_error *err);
void pfl_monitor_target_free(struct monitor_target *target);

static inline bool pfl_target_has_tasks(const struct monitor_target *target)
{
    return target->processes.count || target->threads.count;
}

/* Decides the default size. */
enum ring_kind {
    USUAL_RINGS,
    FLOODED_RINGS, /* by stack copies, which take 32 KiB each however little is filled */
};

struct group *pfl_group_open(struct pfl_monitor *monitor, pfl_handle handle,
                             const struct pfl_group_options *options, enum ring_kind kind,
                             struct pfl_error *err);
struct group *pfl_group_find(const struct pfl_monitor *monitor, pfl_handle handle);
/* It has no registrations left. */
void pfl_group_close(struct pfl_monitor *monitor, struct group *group);

/* monitor_attr.c */

/* As clock_gettime(2) knows it. */
int pfl_clock_id(enum pfl_monitor_clock clock);

/* What an event needs to give samples at all. `leader` may be the event itself. */
void pfl_monitor_sample_attr(struct pfl_attr *attr, const struct pfl_event_spec *spec,
                             const struct pfl_event_spec *leader);
/* Whether an event may copy the stack more often than the usual rings can take. */
bool pfl_floods_rings(const struct pfl_event_list *list);
/* What depends on where it is opened, and when. */
void pfl_monitor_place_attr(struct pfl_attr *attr, const struct registration *registration,
                            struct pfl_place place, bool is_leader);
/* What everything that shares a ring must agree on. */
void pfl_monitor_share_attr(const struct pfl_monitor *monitor, struct pfl_attr *attr);

/* monitor_opening.c. The caller holds `changes`. */

/* Opens a registration's events as it now stands, in place of its last opening, if it has one.
 * A failure changes nothing. */
int pfl_registration_open(struct pfl_monitor *monitor, struct registration *registration,
                          struct pfl_error *err);
int pfl_opening_switch(struct pfl_monitor *monitor, const struct opening *opening, bool enable,
                       struct pfl_error *err);
/* Closes the descriptors and leaves it to the consumer to free. */
void pfl_opening_retire(struct pfl_monitor *monitor, struct opening *opening);

/* monitor_descriptor.c. The caller holds `changes`. */

enum cover_kind {
    COVER_FIRST,
    COVER_LATE,   /* a task that came up while others were being covered */
    COVER_UNCORE, /* only the events that never count for a task, which the others leave out */
};

/* Opens the events on each CPU, for one task or cgroup, or for all. `err` is not NULL. */
int pfl_opening_cover(struct pfl_monitor *monitor, struct opening *opening, struct pfl_place place,
                      enum cover_kind kind, struct pfl_error *err);
/* Closes all but the first `count`. */
void pfl_opening_close_from(struct pfl_monitor *monitor, struct opening *opening, size_t count);

/* monitor_attach.c */

/* How the target's first task is covered. */
struct pfl_place pfl_monitor_first_place(const struct pfl_monitor *monitor,
                                         const struct monitor_target *target);
/* Covers the whole target. */
int pfl_opening_attach(struct pfl_monitor *monitor, struct opening *opening, struct pfl_error *err);

/* monitor_register.c */

/* For the consumer: disables all events for good. */
void pfl_monitor_stop_events(struct pfl_monitor *monitor);
void pfl_monitor_remove_all(struct pfl_monitor *monitor);

/* monitor_pass.c */

enum pass_kind {
    PASS_PLAIN,
    PASS_ROUND,
    PASS_SNAPSHOT,
    PASS_LAST,
};

/* Has the consumer call `bury`, once it is past the records that the rings now hold. */
void pfl_monitor_send_off(struct pfl_monitor *monitor, struct parcel *last_parcel,
                          void (*bury)(struct pfl_block *block));

/* The caller of these three holds `lock`. */
void pfl_monitor_pass(struct pfl_monitor *monitor, enum pass_kind kind);
/* Takes a ring's last records and losses. */
void pfl_monitor_empty_ring(struct pfl_monitor *monitor, struct monitor_ring *ring);
uint64_t pfl_descriptor_lost(struct pfl_monitor *monitor, const struct descriptor *descriptor);

/* Makes a pass if one is called for and memory allows. A consumer that `is_starving` has nothing
 * due, and gets its round even without. Gives the time at which to call again. */
int64_t pfl_monitor_tend(struct pfl_monitor *monitor, bool is_starving);

/* monitor_sources.c */

/* Notes the tasks that have exited, and the command. */
void pfl_monitor_check_sources(struct pfl_monitor *monitor);
void *pfl_monitor_drain_thread(void *argument);

/* monitor_copy.c. The caller holds `lock`. */

/* Copies whole records from the `unread` bytes of the parcel's ring, and says how many of those
 * bytes it took. The parcel has room for them all, or for the largest record. */
size_t pfl_parcel_fill(struct parcel *parcel, size_t unread);

/* monitor_deliver.c */

void pfl_monitor_admit(struct pfl_monitor *monitor, struct parcel *parcel);
/* Takes the first record of the heap. True if it is one to deliver. */
bool pfl_monitor_deliver(struct pfl_monitor *monitor);

/* monitor_echo.c */

/* Whether the consumer's record only repeats what another descriptor has given. */
bool pfl_is_echo(struct pfl_monitor *monitor, struct descriptor *descriptor);

/* The caller holds `lock`. NULL for a registration that failed, or is still under way. */
static inline struct descriptor *pfl_descriptor_find(struct pfl_monitor *monitor, uint64_t id)
{
    const struct descriptor_by_id *entry =
        PFL_TABLE_FIND(&monitor->by_id, struct descriptor_by_id, &id);
    return entry ? entry->descriptor : NULL;
}

PFL_INLINE bool pfl_is_live_sample(const uint8_t *bytes, size_t size)
{
    return pfl_header_load(bytes, false).type == PFL_RECORD_SAMPLE && size >= SAMPLE_TIME_AT + 8;
}

static inline int64_t pfl_monitor_now(const struct pfl_monitor *monitor)
{
    return monitor->kernel->now(monitor->kernel->context, CLOCK_MONOTONIC);
}

/* The kernel wakes us each time that it has written this much to a ring. */
static inline size_t pfl_watermark(size_t ring_size)
{
    return PFL_MIN(ring_size / 4, 4 * (size_t)PARCEL_SIZE);
}

/* Makes an eventfd readable. Safe in a signal handler. */
void pfl_signal_fd(int fd);

#endif
