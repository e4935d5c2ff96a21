/* The simulated kernel's state. Every function here wants `lock` held. */
#ifndef PFL_LIVE_SIMULATOR_H
#define PFL_LIVE_SIMULATOR_H

#include "base/arena.h"
#include "base/vector.h"
#include "codec/wire.h"
#include "live/ring_map.h"

#include <perflens/simulator.h>
#include <perflens/tracepoint.h>

#include <pthread.h>
#include <sys/queue.h>

struct simulated_ring {
    struct perf_event_mmap_page *page;
    size_t size;
    uint8_t *aux;
    size_t aux_size;
    size_t map_count; /* of `page` and `aux` */
    uint64_t head, woken_at, watermark, lost;
    bool overwrites, is_paused;
};

struct simulated_event {
    LIST_ENTRY(simulated_event) link; /* the newest first, as Linux walks them */
    struct pfl_attr attr;
    uint64_t id;
    /* A pipe: a byte in it is a wake-up, and without its writer it has hung up. */
    int fd, writer_fd;
    int pid, cpu;
    PFL_VECTOR(int) threads; /* its own, and those that inherited it */
    struct simulated_event *leader;
    bool is_enabled, has_mapped, has_filter;

    const struct pfl_tracepoint *tracepoint;
    struct pfl_trace_filter *filter; /* NULL too if only a real kernel could evaluate it */
    struct simulated_ring *ring;
    struct pfl_simulated_count count;
    uint64_t lost, since_sample, samples_since_wakeup;
};

struct simulated_task {
    int pid, tid, parent;
};

struct simulated_file {
    const char *path, *text;
};

struct refusal {
    size_t skip, count;
    int os_errno;
};

struct pfl_simulator {
    struct pfl_kernel kernel;
    struct pfl_simulator_options options;
    pthread_mutex_t lock;
    struct pfl_arena arena;
    int64_t now;
    struct pfl_ids cpus;
    PFL_VECTOR(struct simulated_task) tasks;
    PFL_VECTOR(struct simulated_file) files;
    PFL_VECTOR(struct pfl_tracepoint *) tracepoints;

    LIST_HEAD(, simulated_event) events;
    PFL_VECTOR(struct simulated_ring *) rings;
    uint64_t last_id;
    size_t event_count, locked_size;
    PFL_VECTOR(struct pfl_call) calls;
    struct refusal refusals[PFL_CALL_APPEND_FILE + 1];
};

static inline struct pfl_simulator *pfl_simulator_lock(void *context)
{
    struct pfl_simulator *simulator = context;
    pthread_mutex_lock(&simulator->lock);
    return simulator;
}

static inline int pfl_simulator_unlock(struct pfl_simulator *simulator, int result)
{
    pthread_mutex_unlock(&simulator->lock);
    return result;
}

/* The negative errno that pfl_simulator_refuse() has in store for this call, or 0. */
int pfl_simulator_verdict(struct pfl_simulator *simulator, enum pfl_call_kind kind);
/* `event` and `text` may be NULL. Gives `result`. */
int pfl_simulator_log(struct pfl_simulator *simulator, enum pfl_call_kind kind,
                      const struct simulated_event *event, const char *text, int result);

uint64_t pfl_simulator_time(const struct pfl_simulator *simulator, int clock);
const struct simulated_task *pfl_simulator_task(const struct pfl_simulator *simulator, int tid);
/* NULL if the descriptor is not open. */
struct simulated_event *pfl_simulator_event(const struct pfl_simulator *simulator, int fd);
/* Where the thread is among the event's, or NULL. */
int *pfl_simulated_thread(const struct simulated_event *event, int tid);

/* `values` has room for SIMULATED_GROUP_LIMIT. */
struct pfl_read pfl_simulated_values(const struct pfl_simulator *simulator,
                                     const struct simulated_event *event,
                                     struct pfl_read_value *values);

enum {
    SIMULATED_GROUP_LIMIT = 256,
};

/* These fill in their functions of the table. */
void pfl_simulate_events(struct pfl_kernel *kernel);
void pfl_simulate_rings(struct pfl_kernel *kernel);
void pfl_simulate_files(struct pfl_kernel *kernel);

/* Puts a record into the event's ring, shaped by its attr, or counts it as lost. */
int pfl_simulated_write(struct pfl_simulator *simulator, struct simulated_event *event,
                        struct pfl_record record, struct pfl_error *err);
/* Gives the body of the AUX record. */
struct pfl_aux pfl_simulated_write_aux(const struct pfl_simulator *simulator,
                                       const struct simulated_ring *ring, struct pfl_bytes trace);

#endif
