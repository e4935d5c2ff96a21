/* A simulated kernel, to test what is built on counters, rings and the monitor without privileges.
 *
 * Its events count and record what they are fed, into real ring layouts. It refuses what Linux
 * refuses, with the same errno. Its clocks move only when told to, and when a wait times out.
 * Any thread may use it. See docs/live.md. */
#ifndef PERFLENS_SIMULATOR_H
#define PERFLENS_SIMULATOR_H

#include "kernel.h"
#include "record.h"

PFL_BEGIN_API

struct pfl_simulator;

enum pfl_simulated_type {
    PFL_SIMULATED_TRACER = 11, /* the attr type of its hardware tracer, which has an AUX ring */
};

#define PFL_SIMULATED_TRACEFS "/sys/kernel/tracing"

struct pfl_simulator_options {
    size_t size;
    const char *cpus;  /* those that are online; by default "0-1" */
    bool unprivileged; /* an ordinary user at a perf_event_paranoid of 2 */
    bool no_pmu;
    bool no_lost_counts;     /* refuses PFL_FORMAT_LOST, as Linux did before 6.0 */
    size_t locked_memory;    /* bytes that all rings may take together; by default any */
    size_t descriptor_limit; /* by default none */
};

/* The calling process is there from the start, with the calling thread. */
struct pfl_simulator *pfl_simulator_open(const struct pfl_simulator_options *options,
                                         struct pfl_error *err);
/* Whatever was opened through it must be closed first. */
void pfl_simulator_close(struct pfl_simulator *simulator);

/* It lives as long as the simulator. */
const struct pfl_kernel *pfl_simulator_kernel(struct pfl_simulator *simulator);

/* The machine */

/* Makes or replaces a file of /proc, /sys or tracefs. */
int pfl_simulator_set_file(struct pfl_simulator *simulator, const char *path, const char *text,
                           struct pfl_error *err);

/* Takes the text of a format file, whose ID is the event's config. Fails with PFL_MALFORMED. */
int pfl_simulator_add_tracepoint(struct pfl_simulator *simulator, const char *system,
                                 const char *format, struct pfl_error *err);

/* The task inherits the events of the thread `parent`, unless that is 0. */
int pfl_simulator_start_task(struct pfl_simulator *simulator, int pid, int tid, int parent,
                             struct pfl_error *err);
void pfl_simulator_end_task(struct pfl_simulator *simulator, int tid);

void pfl_simulator_advance(struct pfl_simulator *simulator, uint64_t ns);

/* What happens on it. These return how many open events were concerned, or a negative cause. */

/* One occurrence of the event with this type and config, on the sample's cpu and tid. Each enabled
 * event that covers it, and whose filter passes it, counts it, and records it when its period is
 * up. A time of 0 stands for now; ids, period and counter values are filled in. */
int pfl_simulator_hit(struct pfl_simulator *simulator, uint32_t type, uint64_t config,
                      const struct pfl_sample *sample, struct pfl_error *err);

/* A COMM, MMAP, MMAP2, FORK, EXIT or SWITCH record for the events that ask for such, or a record
 * of another type for all. record->sample says where and when. A COMM with PFL_MISC_COMM_EXEC
 * first starts the task's events that wait for an exec. */
int pfl_simulator_announce(struct pfl_simulator *simulator, const struct pfl_record *record,
                           struct pfl_error *err);

struct pfl_simulated_count {
    uint64_t value, time_enabled;
    uint64_t time_running; /* less than time_enabled if the event was multiplexed */
    uint64_t room_to_grow[2];
};

/* Adds to each enabled event of this type and config that covers the CPU and the thread. */
int pfl_simulator_count(struct pfl_simulator *simulator, uint32_t type, uint64_t config, int cpu,
                        int tid, struct pfl_simulated_count count);

/* Puts as much of the trace as fits into each such tracer's AUX ring, with an AUX record. */
int pfl_simulator_trace(struct pfl_simulator *simulator, int cpu, int tid, struct pfl_bytes trace,
                        struct pfl_error *err);

/* What was asked of it */

enum pfl_call_kind {
    PFL_CALL_OPEN,
    PFL_CALL_CLOSE,
    PFL_CALL_MAP,
    PFL_CALL_UNMAP,
    PFL_CALL_ENABLE,
    PFL_CALL_DISABLE,
    PFL_CALL_RESET,
    PFL_CALL_PERIOD,
    PFL_CALL_SET_OUTPUT,
    PFL_CALL_SET_FILTER,
    PFL_CALL_ID,
    PFL_CALL_PAUSE_OUTPUT,
    PFL_CALL_APPEND_FILE,
};

struct pfl_call {
    enum pfl_call_kind kind;
    int result;    /* a negative errno if it was refused */
    uint32_t type; /* this and the next three describe the event, if there is one */
    uint64_t config;
    int pid, cpu;
    const char *text; /* a filter, or what was appended; else NULL. It lives with the simulator */
    uint64_t room_to_grow[4];
};

/* The calls in their order. False past the last. */
bool pfl_simulator_call_at(struct pfl_simulator *simulator, size_t index, struct pfl_call *call);

/* Lets `skip` calls of this kind pass, and refuses the next `count` with `os_errno`. */
void pfl_simulator_refuse(struct pfl_simulator *simulator, enum pfl_call_kind kind, size_t skip,
                          size_t count, int os_errno);

/* How many descriptors and mappings are open. */
size_t pfl_simulator_open_count(struct pfl_simulator *simulator);

PFL_END_API

#endif
