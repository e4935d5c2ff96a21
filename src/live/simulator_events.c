/* The simulated perf_event_open(2), with its ioctls and read(2). */
#include "codec/sample.h"
#include "live/simulator.h"

#include <fcntl.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

enum {
    HIGHEST_FREQUENCY = 100000, /* the default of kernel.perf_event_max_sample_rate */
};

struct simulated_event *pfl_simulator_event(const struct pfl_simulator *simulator, int fd)
{
    struct simulated_event *event;
    LIST_FOREACH (event, &simulator->events, link)
        if (event->fd == fd)
            break;
    return event;
}

static int check_kind(const struct pfl_simulator *simulator, struct simulated_event *event)
{
    switch (event->attr.type) {
    case PFL_TYPE_HARDWARE:
    case PFL_TYPE_HW_CACHE:
    case PFL_TYPE_RAW:
    case PFL_SIMULATED_TRACER:
        return simulator->options.no_pmu ? -ENOENT : 0;
    case PFL_TYPE_SOFTWARE:
        if (event->attr.config > PFL_SW_CGROUP_SWITCHES)
            return -ENOENT;
        return event->attr.sample_type & PFL_SAMPLE_BRANCH_STACK ? -EOPNOTSUPP : 0;
    case PFL_TYPE_TRACEPOINT:
        for (size_t i = 0; i < simulator->tracepoints.count; i++)
            if (simulator->tracepoints.items[i]->id == event->attr.config)
                event->tracepoint = simulator->tracepoints.items[i];
        return event->tracepoint ? 0 : -EINVAL;
    case PFL_TYPE_BREAKPOINT:
        return event->attr.bp_type ? 0 : -EINVAL;
    default:
        return -ENOENT;
    }
}

static int clock_of(const struct simulated_event *event)
{
    return event->attr.use_clockid ? event->attr.clockid : -1;
}

static bool is_known_clock(int clock)
{
    return clock == -1 || clock == CLOCK_MONOTONIC || clock == CLOCK_MONOTONIC_RAW ||
           clock == CLOCK_REALTIME || clock == CLOCK_BOOTTIME || clock == CLOCK_TAI;
}

static int join_group(const struct pfl_simulator *simulator, struct simulated_event *event,
                      int group_fd)
{
    struct simulated_event *leader = pfl_simulator_event(simulator, group_fd), *other;
    if (!leader)
        return -EBADF;
    if (leader->leader != leader || leader->pid != event->pid || leader->cpu != event->cpu ||
        leader->attr.inherit != event->attr.inherit || clock_of(leader) != clock_of(event) ||
        event->attr.pinned || event->attr.exclusive)
        return -EINVAL;
    size_t count = 0;
    LIST_FOREACH (other, &simulator->events, link)
        count += other->leader == leader;
    event->leader = leader;
    return count < SIMULATED_GROUP_LIMIT ? 0 : -E2BIG;
}

static int check_open(const struct pfl_simulator *simulator, struct simulated_event *event,
                      int group_fd)
{
    const struct pfl_simulator_options *options = &simulator->options;
    const struct pfl_attr *attr = &event->attr;
    if (pfl_attr_check(attr, NULL) < 0 ||
        (options->no_lost_counts && attr->read_format & PFL_FORMAT_LOST))
        return -EINVAL;
    if (options->unprivileged && !attr->exclude_kernel)
        return -EACCES;
    if ((attr->freq && attr->sample_freq > HIGHEST_FREQUENCY) || !is_known_clock(clock_of(event)) ||
        (event->pid == -1 && event->cpu == -1))
        return -EINVAL;
    if (options->descriptor_limit && simulator->event_count >= options->descriptor_limit)
        return -EMFILE;
    if (event->pid > 0 && !pfl_simulator_task(simulator, event->pid))
        return -ESRCH;
    if (options->unprivileged && event->pid == -1)
        return -EACCES;
    if (event->cpu != -1 && !pfl_ids_contain(simulator->cpus, event->cpu))
        return -ENODEV;
    int result = check_kind(simulator, event);
    return result < 0 || group_fd == -1 ? result : join_group(simulator, event, group_fd);
}

static int install(struct pfl_simulator *simulator, struct simulated_event *event)
{
    if (event->pid != -1 && !PFL_VECTOR_PUSH(&event->threads, event->pid ? event->pid : gettid()))
        return -ENOMEM;
    int ends[2];
    if (pipe2(ends, O_CLOEXEC | O_NONBLOCK) < 0)
        return -errno;
    event->fd = ends[0];
    event->writer_fd = ends[1];
    event->id = ++simulator->last_id;
    simulator->event_count++;
    LIST_INSERT_HEAD(&simulator->events, event, link);
    return event->fd;
}

static int simulated_open(void *context, const struct pfl_attr *attr, int pid, int cpu,
                          int group_fd, unsigned flags)
{
    struct simulated_event *event = malloc(sizeof *event);
    if (!event)
        return -ENOMEM;
    *event = (struct simulated_event){
        .attr = *attr,
        .pid = flags & PFL_OPEN_CGROUP ? -1 : pid,
        .cpu = cpu,
        .leader = event,
        .is_enabled = !attr->disabled,
    };
    struct pfl_simulator *simulator = pfl_simulator_lock(context);
    int result = pfl_simulator_verdict(simulator, PFL_CALL_OPEN);
    if (result == 0)
        result = check_open(simulator, event, group_fd);
    if (result == 0)
        result = install(simulator, event);
    pfl_simulator_log(simulator, PFL_CALL_OPEN, event, NULL, result);
    if (result < 0) {
        free(event->threads.items);
        free(event);
    }
    return pfl_simulator_unlock(simulator, result);
}

static void simulated_close(void *context, int fd)
{
    struct pfl_simulator *simulator = pfl_simulator_lock(context);
    struct simulated_event *event = pfl_simulator_event(simulator, fd), *other;
    pfl_simulator_log(simulator, PFL_CALL_CLOSE, event, NULL, event ? 0 : -EBADF);
    if (event) {
        LIST_REMOVE(event, link);
        simulator->event_count--;
        LIST_FOREACH (other, &simulator->events, link)
            if (other->leader == event)
                other->leader = other;
        close(event->fd);
        if (event->writer_fd >= 0)
            close(event->writer_fd);
        pfl_trace_filter_close(event->filter);
        free(event->threads.items);
        free(event);
    }
    pfl_simulator_unlock(simulator, 0);
}

static int switch_events(const struct pfl_simulator *simulator, const struct simulated_event *event,
                         enum pfl_control request, bool whole_group)
{
    struct simulated_event *other;
    LIST_FOREACH (other, &simulator->events, link) {
        if (whole_group ? other->leader != event->leader : other != event)
            continue;
        if (request == PFL_CONTROL_RESET)
            other->count.value = 0;
        else
            other->is_enabled = request == PFL_CONTROL_ENABLE;
    }
    return 0;
}

static int set_output(const struct pfl_simulator *simulator, struct simulated_event *event, int fd)
{
    const struct simulated_event *output = pfl_simulator_event(simulator, fd);
    if (fd != -1 && !output)
        return -EBADF;
    if (event->has_mapped ||
        (output &&
         (output == event || !output->ring || output->cpu != event->cpu ||
          (event->cpu == -1 && output->pid != event->pid) || clock_of(output) != clock_of(event) ||
          output->attr.write_backward != event->attr.write_backward)))
        return -EINVAL;
    event->ring = output ? output->ring : NULL;
    return 0;
}

static int set_filter(struct simulated_event *event, const char *text)
{
    if (event->attr.type == PFL_SIMULATED_TRACER)
        return 0;
    if (!event->tracepoint || strlen(text) >= pfl_page_size())
        return -EINVAL;
    if (event->has_filter)
        return -EEXIST;
    struct pfl_error fault;
    event->filter = pfl_trace_filter_open(event->tracepoint, text, &fault);
    event->has_filter = event->filter || fault.cause == PFL_UNSUPPORTED;
    return event->has_filter ? 0 : fault.cause == PFL_NO_MEMORY ? -ENOMEM : -EINVAL;
}

static int obey(const struct pfl_simulator *simulator, struct simulated_event *event,
                enum pfl_control request, uintptr_t argument, void *pointer)
{
    switch (request) {
    case PFL_CONTROL_PERIOD:
        if (!event->attr.sample_period || !*(const uint64_t *)pointer)
            return -EINVAL;
        event->attr.sample_period = *(const uint64_t *)pointer;
        return 0;
    case PFL_CONTROL_SET_OUTPUT:
        return set_output(simulator, event, (int)argument);
    case PFL_CONTROL_SET_FILTER:
        return set_filter(event, pointer);
    case PFL_CONTROL_ID:
        *(uint64_t *)pointer = event->id;
        return 0;
    case PFL_CONTROL_PAUSE_OUTPUT:
        if (!event->ring)
            return -EINVAL;
        event->ring->is_paused = argument;
        return 0;
    default:
        return switch_events(simulator, event, request, argument & PFL_CONTROL_WHOLE_GROUP);
    }
}

static int simulated_control(void *context, int fd, enum pfl_control request, uintptr_t argument)
{
    _Static_assert(PFL_CALL_PAUSE_OUTPUT - PFL_CALL_ENABLE == PFL_CONTROL_PAUSE_OUTPUT,
                   "the calls are in the order of the ioctls");
    if ((unsigned)request > PFL_CONTROL_PAUSE_OUTPUT)
        return -ENOTTY;
    enum pfl_call_kind kind = (enum pfl_call_kind)(PFL_CALL_ENABLE + (int)request);
    void *pointer = (void *)argument; /* NOLINT(performance-no-int-to-ptr): as ioctl(2) has it */

    struct pfl_simulator *simulator = pfl_simulator_lock(context);
    struct simulated_event *event = pfl_simulator_event(simulator, fd);
    int result = event ? pfl_simulator_verdict(simulator, kind) : -EBADF;
    if (result == 0)
        result = obey(simulator, event, request, argument, pointer);
    pfl_simulator_log(simulator, kind, event, kind == PFL_CALL_SET_FILTER ? pointer : NULL, result);
    return pfl_simulator_unlock(simulator, result);
}

struct pfl_read pfl_simulated_values(const struct pfl_simulator *simulator,
                                     const struct simulated_event *event,
                                     struct pfl_read_value *values)
{
    const struct simulated_event *timed =
        event->attr.read_format & PFL_FORMAT_GROUP ? event->leader : event;
    struct pfl_read_value *end = values + SIMULATED_GROUP_LIMIT, *first = end;
    const struct simulated_event *member;
    LIST_FOREACH (member, &simulator->events, link)
        if (member->leader == event->leader)
            *--first = (struct pfl_read_value){
                .value = member->count.value, .id = member->id, .lost = member->lost};
    return (struct pfl_read){
        .time_enabled = timed->count.time_enabled,
        .time_running = timed->count.time_running,
        .single = {.value = event->count.value, .id = event->id, .lost = event->lost},
        .group = {.data = first, .count = (uint32_t)(end - first)},
    };
}

static ptrdiff_t simulated_read(void *context, int fd, void *bytes, size_t size)
{
    struct pfl_simulator *simulator = pfl_simulator_lock(context);
    const struct simulated_event *event = pfl_simulator_event(simulator, fd);
    if (!event)
        return pfl_simulator_unlock(simulator, -EBADF);
    struct pfl_read_value values[SIMULATED_GROUP_LIMIT];
    struct pfl_read read = pfl_simulated_values(simulator, event, values);
    struct wire wire = wire_encoder(bytes, size, false);
    pfl_read_layout(&wire, &read, event->attr.read_format);
    return pfl_simulator_unlock(simulator, wire.fault ? -ENOSPC : (int)wire_used(&wire));
}

void pfl_simulate_events(struct pfl_kernel *kernel)
{
    kernel->open = simulated_open;
    kernel->close = simulated_close;
    kernel->control = simulated_control;
    kernel->read = simulated_read;
}
