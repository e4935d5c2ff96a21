/* Making and freeing a monitor, and what it can be asked. */
#include "live/monitor.h"

#include "base/options.h"
#include "base/thread.h"

#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/syscall.h>
#include <sys/timerfd.h>
#include <unistd.h>

enum {
    DEFAULT_DELAY = 100000000,
    SHORTEST_DELAY = 100000,
    DEFAULT_MEMORY_LIMIT = 64 << 20,
    DEFAULT_EXPECTED_GROUPS = 4,
};

static int take_options(struct pfl_monitor *monitor, const struct pfl_monitor_options *theirs,
                        struct pfl_error *err)
{
    struct pfl_monitor_options *options = &monitor->options;
    int status = pfl_options_copy(options, sizeof *options, theirs, err);
    if (status < 0)
        return status;
    if ((unsigned)options->clock > PFL_CLOCK_PERF || (unsigned)options->order > PFL_ORDER_FILE)
        return pfl_fail(err, PFL_INVALID, "the monitor's clock or order is unknown");
    if (options->delay && options->delay < SHORTEST_DELAY)
        return pfl_fail(err, PFL_INVALID, "the monitor's delay is in ns, and at least %d",
                        SHORTEST_DELAY);
    options->delay = options->delay ? options->delay : DEFAULT_DELAY;
    options->memory_limit = options->memory_limit ? options->memory_limit : DEFAULT_MEMORY_LIMIT;
    if (!options->expected_groups)
        options->expected_groups = DEFAULT_EXPECTED_GROUPS;

    monitor->kernel = pfl_kernel_or_linux(options->kernel);
    monitor->is_command_held = options->command;
    /* A record waits two rounds at most. The last fifth is for being scheduled. */
    monitor->round_length = (int64_t)(PFL_MIN(options->delay, INT64_MAX) / 5 * 2);
    monitor->round_end = pfl_monitor_now(monitor) + monitor->round_length;

    struct pfl_target usual = {.size = sizeof usual, .command = options->command};
    return pfl_monitor_target_copy(monitor, &monitor->target,
                                   options->target ? options->target : &usual, err);
}

static bool watch(int epoll_fd, int fd, uint32_t events)
{
    return fd >= 0 &&
           epoll_ctl(epoll_fd, EPOLL_CTL_ADD, fd, &(struct epoll_event){.events = events}) == 0;
}

static int open_descriptors(struct pfl_monitor *monitor, struct pfl_error *err)
{
    bool has_thread = monitor->options.drain_thread;
    if ((monitor->sources_fd = epoll_create1(EPOLL_CLOEXEC)) < 0 ||
        (monitor->front_fd = has_thread ? epoll_create1(EPOLL_CLOEXEC) : monitor->sources_fd) < 0 ||
        (has_thread && (monitor->quit_fd = eventfd(0, EFD_CLOEXEC)) < 0) ||
        !watch(monitor->front_fd, monitor->wake_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK),
               EPOLLIN) ||
        !watch(monitor->front_fd, monitor->timer_fd = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC),
               EPOLLIN))
        return pfl_fail_system(err, "cannot make the monitor's descriptors");

    /* Without this, as before Linux 5.3, the command's end is noticed with the next round. */
    if (monitor->options.command) {
        monitor->command_fd =
            (int)syscall(SYS_pidfd_open, pfl_command_pid(monitor->options.command), 0);
        watch(monitor->sources_fd, monitor->command_fd, EPOLLIN | EPOLLONESHOT);
    }
    return 0;
}

static int start_thread(struct pfl_monitor *monitor, struct pfl_error *err)
{
    int result = pfl_thread_start(&monitor->thread, pfl_monitor_drain_thread, monitor);
    monitor->has_thread = result == 0;
    return result ? pfl_fail_kernel(err, -result, "cannot start the monitor's thread") : 0;
}

struct pfl_monitor *pfl_monitor_open(const struct pfl_monitor_options *options,
                                     struct pfl_error *err)
{
    struct pfl_monitor *monitor = calloc(1, sizeof *monitor);
    if (!monitor) {
        (void)pfl_fail_memory(err);
        return NULL;
    }
    monitor->sources_fd = monitor->front_fd = monitor->wake_fd = monitor->timer_fd = -1;
    monitor->command_fd = monitor->quit_fd = monitor->target.places.cgroup_fd = -1;
    pthread_mutex_init(&monitor->changes, NULL);
    pthread_mutex_init(&monitor->lock, NULL);
    STAILQ_INIT(&monitor->store.spares);
    STAILQ_INIT(&monitor->parcels);
    STAILQ_INIT(&monitor->departing);
    if (take_options(monitor, options, err) == 0 && open_descriptors(monitor, err) == 0 &&
        (!monitor->options.drain_thread || start_thread(monitor, err) == 0))
        return monitor;
    pfl_monitor_close(monitor);
    return NULL;
}

static void free_parcels(struct pfl_monitor *monitor)
{
    pfl_block_release(monitor->consumer.spent);
    pfl_runs_free(&monitor->consumer.runs);
    STAILQ_CONCAT(&monitor->parcels, &monitor->departing);
    for (struct parcel *parcel; (parcel = pfl_parcel_pop(&monitor->parcels));)
        pfl_block_release(pfl_block_retain(&parcel->block));
    while (pfl_parcel_store_shrink(&monitor->store))
        continue;
}

void pfl_monitor_close(struct pfl_monitor *monitor)
{
    if (!monitor)
        return;
    if (monitor->has_thread) {
        pfl_signal_fd(monitor->quit_fd);
        pthread_join(monitor->thread, NULL);
    }
    monitor->is_being_freed = monitor->has_stopped = true;
    pfl_monitor_remove_all(monitor);
    free_parcels(monitor);

    const int fds[] = {monitor->sources_fd, monitor->wake_fd,
                       monitor->timer_fd,   monitor->command_fd,
                       monitor->quit_fd,    monitor->options.drain_thread ? monitor->front_fd : -1};
    for (size_t i = 0; i < PFL_COUNT(fds); i++)
        if (fds[i] >= 0)
            close(fds[i]);
    pfl_table_free(&monitor->by_id);
    pfl_monitor_target_free(&monitor->target);
    pthread_mutex_destroy(&monitor->changes);
    pthread_mutex_destroy(&monitor->lock);
    free(monitor);
}

int pfl_monitor_start(struct pfl_monitor *monitor, struct pfl_error *err)
{
    pthread_mutex_lock(&monitor->changes);
    int status = monitor->is_command_held ? pfl_command_release(monitor->options.command, err) : 0;
    monitor->is_command_held = false;
    pthread_mutex_unlock(&monitor->changes);
    return status;
}

bool pfl_monitor_value_at(const struct pfl_record *record, size_t index,
                          struct pfl_member_value *value)
{
    const struct live_event *event = (const struct live_event *)record->event;
    if (!event || !(record->sample.fields & PFL_SAMPLE_READ))
        return false;
    const struct pfl_read *read = &record->sample.read;
    bool is_group = record->attr->read_format & PFL_FORMAT_GROUP;
    size_t member = (is_group ? record->event->leader : record->event->index) + index;
    if (index >= (is_group ? read->group.count : 1) || member >= event->registration->event_count)
        return false;
    *value = (struct pfl_member_value){
        .event = &event->registration->events[member].shown,
        .value = (is_group ? pfl_read_value_at(&read->group, index) : read->single).value,
        .time_enabled = read->time_enabled,
        .time_running = read->time_running,
    };
    return true;
}

const struct pfl_monitor_totals *pfl_monitor_totals(const struct pfl_monitor *monitor)
{
    return &monitor->consumer.totals;
}

size_t pfl_monitor_ring_size(struct pfl_monitor *monitor, pfl_handle group)
{
    pthread_mutex_lock(&monitor->lock);
    const struct group *found = pfl_group_find(monitor, group);
    size_t size = found ? found->rings[0].mapping.size : 0;
    pthread_mutex_unlock(&monitor->lock);
    return size;
}

int pfl_monitor_wall_time(const struct pfl_monitor *monitor, uint64_t time, int64_t *wall_time,
                          struct pfl_error *err)
{
    if (monitor->options.clock == PFL_CLOCK_PERF)
        return pfl_fail(err, PFL_INVALID, "perf's own clock has no known relation to wall time");
    const struct pfl_kernel *kernel = monitor->kernel;
    int clock = pfl_clock_id(monitor->options.clock);
    /* Being preempted between the readings would skew them, so the tightest of three counts. */
    int64_t offset = 0, tightest = INT64_MAX;
    for (int i = 0; i < 3 && clock != CLOCK_REALTIME; i++) {
        int64_t before = kernel->now(kernel->context, clock);
        int64_t wall = kernel->now(kernel->context, CLOCK_REALTIME);
        int64_t span = kernel->now(kernel->context, clock) - before;
        if (span < tightest) {
            tightest = span;
            offset = wall - before - span / 2;
        }
    }
    *wall_time = (int64_t)(time + (uint64_t)offset);
    return 0;
}
