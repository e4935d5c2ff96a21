/* The simulated machine: its tasks, its clocks, and the log of what it was asked. */
#include "live/simulator.h"

#include "base/clock.h"
#include "base/options.h"

#include <stdlib.h>
#include <unistd.h>

static const int64_t boot_to_start = 1000 * (int64_t)PFL_NS_PER_SECOND;
static const int64_t epoch_to_boot = 1700000000 * (int64_t)PFL_NS_PER_SECOND;
/* A wait gives other threads this much real time to do something, before time leaps to its end. */
static const int64_t real_wait = 1000000;

int pfl_simulator_verdict(struct pfl_simulator *simulator, enum pfl_call_kind kind)
{
    struct refusal *refusal = &simulator->refusals[kind];
    if (refusal->skip) {
        refusal->skip--;
        return 0;
    }
    if (!refusal->count)
        return 0;
    refusal->count--;
    return -refusal->os_errno;
}

int pfl_simulator_log(struct pfl_simulator *simulator, enum pfl_call_kind kind,
                      const struct simulated_event *event, const char *text, int result)
{
    struct pfl_call call = {.kind = kind, .result = result};
    if (event) {
        call.type = event->attr.type;
        call.config = event->attr.config;
        call.pid = event->pid;
        call.cpu = event->cpu;
    }
    call.text = text ? pfl_arena_string(&simulator->arena, text) : NULL;
    /* The call has had its effect, so there is no failing it for want of a line in the log. */
    (void)PFL_VECTOR_PUSH(&simulator->calls, call);
    return result;
}

uint64_t pfl_simulator_time(const struct pfl_simulator *simulator, int clock)
{
    bool is_wall_clock = clock == CLOCK_REALTIME || clock == CLOCK_TAI;
    return (uint64_t)(simulator->now + (is_wall_clock ? epoch_to_boot : 0));
}

static int64_t simulated_now(void *context, int clock)
{
    uint64_t now = pfl_simulator_time(pfl_simulator_lock(context), clock);
    pfl_simulator_unlock(context, 0);
    return (int64_t)now;
}

static int simulated_poll(void *context, struct pollfd *fds, size_t count, int64_t timeout)
{
    int64_t start = simulated_now(context, CLOCK_MONOTONIC);
    int result = pfl_kernel_linux()->poll(NULL, fds, count, PFL_MIN(timeout, real_wait));
    struct pfl_simulator *simulator = pfl_simulator_lock(context);
    if (result == 0)
        simulator->now = PFL_MAX(simulator->now, start + PFL_MIN(timeout, epoch_to_boot));

    /* As with Linux, a wake-up is reported once. */
    const struct simulated_event *event;
    char wakeups[256];
    LIST_FOREACH (event, &simulator->events, link)
        while (result > 0 && read(event->fd, wakeups, sizeof wakeups) > 0)
            continue;
    return pfl_simulator_unlock(simulator, result);
}

static int furnish(struct pfl_simulator *simulator, struct pfl_error *err)
{
    const struct pfl_simulator_options *options = &simulator->options;
    const char *cpus = options->cpus ? options->cpus : "0-1";
    const struct simulated_file files[] = {
        {"/sys/devices/system/cpu/online", cpus},
        {"/proc/sys/kernel/perf_event_paranoid", "2\n"},
        {PFL_SIMULATED_TRACEFS "/events/enable", "0\n"},
    };
    int status = pfl_ids_parse(&simulator->cpus, cpus, err);
    for (size_t i = 0; i < PFL_COUNT(files) && status == 0; i++)
        status = pfl_simulator_set_file(simulator, files[i].path, files[i].text, err);
    if (status == 0)
        status = pfl_simulator_start_task(simulator, getpid(), getpid(), 0, err);
    if (status == 0 && gettid() != getpid())
        status = pfl_simulator_start_task(simulator, getpid(), gettid(), 0, err);
    return status;
}

struct pfl_simulator *pfl_simulator_open(const struct pfl_simulator_options *options,
                                         struct pfl_error *err)
{
    struct pfl_simulator *simulator = calloc(1, sizeof *simulator);
    if (!simulator) {
        (void)pfl_fail_memory(err);
        return NULL;
    }
    pthread_mutex_init(&simulator->lock, NULL);
    simulator->now = boot_to_start;
    simulator->kernel = (struct pfl_kernel){
        .size = sizeof simulator->kernel,
        .context = simulator,
        .poll = simulated_poll,
        .now = simulated_now,
    };
    pfl_simulate_events(&simulator->kernel);
    pfl_simulate_rings(&simulator->kernel);
    pfl_simulate_files(&simulator->kernel);
    if (pfl_options_copy(&simulator->options, sizeof simulator->options, options, err) == 0 &&
        furnish(simulator, err) == 0)
        return simulator;
    pfl_simulator_close(simulator);
    return NULL;
}

void pfl_simulator_close(struct pfl_simulator *simulator)
{
    if (!simulator)
        return;
    for (size_t i = 0; i < simulator->tracepoints.count; i++)
        pfl_tracepoint_free(simulator->tracepoints.items[i]);
    free(simulator->tracepoints.items);
    pfl_ids_free(&simulator->cpus);
    free(simulator->tasks.items);
    free(simulator->files.items);
    free(simulator->rings.items);
    free(simulator->calls.items);
    pfl_arena_free(&simulator->arena);
    pthread_mutex_destroy(&simulator->lock);
    free(simulator);
}

const struct pfl_kernel *pfl_simulator_kernel(struct pfl_simulator *simulator)
{
    return &simulator->kernel;
}

const struct simulated_task *pfl_simulator_task(const struct pfl_simulator *simulator, int tid)
{
    for (size_t i = 0; i < simulator->tasks.count; i++)
        if (simulator->tasks.items[i].tid == tid)
            return &simulator->tasks.items[i];
    return NULL;
}

int *pfl_simulated_thread(const struct simulated_event *event, int tid)
{
    for (size_t i = 0; i < event->threads.count; i++)
        if (event->threads.items[i] == tid)
            return &event->threads.items[i];
    return NULL;
}

static int start_task(struct pfl_simulator *simulator, struct simulated_task task,
                      struct pfl_error *err)
{
    if (task.tid <= 0 || pfl_simulator_task(simulator, task.tid))
        return pfl_fail(err, PFL_INVALID, "%d is not a free thread id", task.tid);
    if (!PFL_VECTOR_PUSH(&simulator->tasks, task))
        return pfl_fail_memory(err);
    struct simulated_event *event;
    LIST_FOREACH (event, &simulator->events, link) {
        bool inherits = event->attr.inherit && pfl_simulated_thread(event, task.parent) &&
                        !(event->attr.inherit_thread && task.pid == task.tid);
        if (inherits && !PFL_VECTOR_PUSH(&event->threads, task.tid))
            return pfl_fail_memory(err);
    }
    return 0;
}

int pfl_simulator_start_task(struct pfl_simulator *simulator, int pid, int tid, int parent,
                             struct pfl_error *err)
{
    pfl_simulator_lock(simulator);
    return pfl_simulator_unlock(
        simulator, start_task(simulator, (struct simulated_task){pid, tid, parent}, err));
}

void pfl_simulator_end_task(struct pfl_simulator *simulator, int tid)
{
    pfl_simulator_lock(simulator);
    const struct simulated_task *task = pfl_simulator_task(simulator, tid);
    struct simulated_task *tasks = simulator->tasks.items;
    if (task)
        tasks[task - tasks] = tasks[--simulator->tasks.count];

    struct simulated_event *event;
    LIST_FOREACH (event, &simulator->events, link) {
        int *thread = pfl_simulated_thread(event, tid);
        if (!thread)
            continue;
        *thread = event->threads.items[--event->threads.count];
        if (event->threads.count == 0) {
            close(event->writer_fd);
            event->writer_fd = -1;
        }
    }
    pfl_simulator_unlock(simulator, 0);
}

void pfl_simulator_advance(struct pfl_simulator *simulator, uint64_t ns)
{
    pfl_simulator_lock(simulator)->now += (int64_t)ns;
    pfl_simulator_unlock(simulator, 0);
}

bool pfl_simulator_call_at(struct pfl_simulator *simulator, size_t index, struct pfl_call *call)
{
    bool exists = index < pfl_simulator_lock(simulator)->calls.count;
    if (exists)
        *call = simulator->calls.items[index];
    return pfl_simulator_unlock(simulator, exists);
}

void pfl_simulator_refuse(struct pfl_simulator *simulator, enum pfl_call_kind kind, size_t skip,
                          size_t count, int os_errno)
{
    pfl_simulator_lock(simulator);
    if ((size_t)kind < PFL_COUNT(simulator->refusals))
        simulator->refusals[kind] = (struct refusal){skip, count, os_errno};
    pfl_simulator_unlock(simulator, 0);
}

size_t pfl_simulator_open_count(struct pfl_simulator *simulator)
{
    size_t count = pfl_simulator_lock(simulator)->event_count;
    for (size_t i = 0; i < simulator->rings.count; i++)
        count += simulator->rings.items[i]->map_count;
    pfl_simulator_unlock(simulator, 0);
    return count;
}
