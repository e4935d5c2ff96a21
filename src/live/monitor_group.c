/* A group: its target, and its rings. */
#include "base/options.h"
#include "live/event_list.h"
#include "live/monitor.h"

#include <linux/capability.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <unistd.h>

enum {
    USUAL_MLOCK_KB = 516,
};

/* With many CPUs, rings shrink from the largest size to share the total, down to the smallest. */
static const struct ring_budget {
    size_t largest, total, smallest;
} budgets[] = {
    [USUAL_RINGS] = {4 << 20, 64 << 20, 512 << 10}, /* the smallest is perf's size */
    /* A ring must last while its reader waits a few ticks for a CPU, and 4 MiB last for 2 ms. */
    [FLOODED_RINGS] = {64 << 20, 512 << 20, 4 << 20},
};

static bool copy_tasks(struct monitor_target *copy, const struct pfl_target *target)
{
    bool has_room = true;
    if (target->command) {
        copy->command_pid = pfl_command_pid(target->command);
        has_room = PFL_VECTOR_PUSH(&copy->processes, copy->command_pid);
    }
    for (size_t i = 0; has_room && i < target->processes.count; i++)
        has_room = PFL_VECTOR_PUSH(&copy->processes, target->processes.items[i]);
    /* Registrations may come from other threads, to which 0 would mean themselves. */
    for (size_t i = 0; has_room && i < target->threads.count; i++)
        has_room = PFL_VECTOR_PUSH(&copy->threads,
                                   target->threads.items[i] ? target->threads.items[i] : gettid());
    return has_room && (!copy->places.is_own_thread || PFL_VECTOR_PUSH(&copy->threads, gettid()));
}

int pfl_monitor_target_copy(const struct pfl_monitor *monitor, struct monitor_target *copy,
                            const struct pfl_target *target, struct pfl_error *err)
{
    *copy = (struct monitor_target){.places.cgroup_fd = -1};
    struct pfl_target ours;
    int status = pfl_options_copy(&ours, sizeof ours, target, err);
    if (status < 0)
        return status;
    if (ours.command && ours.command != monitor->options.command)
        return pfl_fail(err, PFL_INVALID, "a target's command must be the monitor's command");
    if ((status = pfl_places_find(&copy->places, monitor->kernel, target, err)) < 0)
        return status;
    copy->do_processes_inherit = !ours.no_inherit;
    copy->do_threads_inherit = ours.inherit;
    if (!copy_tasks(copy, &ours))
        return pfl_fail_memory(err);
    if (copy->places.cpus.count)
        return 0;

    /* An inherited event cannot be mapped unless it is bound to a CPU. */
    struct pfl_ids online;
    status = pfl_kernel_online_cpus(monitor->kernel, &online, err);
    copy->places.cpus.items = (int *)online.items;
    copy->places.cpus.count = copy->places.cpus.capacity = online.count;
    return status == 0 && !online.count ? pfl_fail(err, PFL_INVALID, "no CPU is online") : status;
}

void pfl_monitor_target_free(struct monitor_target *target)
{
    pfl_places_free(&target->places);
    free(target->processes.items);
    free(target->threads.items);
}

static bool may_lock_any_memory(const struct pfl_kernel *kernel)
{
    char *status;
    if (kernel->read_file(kernel->context, "/proc/self/status", &status) < 0)
        return false;
    const char *line = strstr(status, "\nCapEff:");
    bool may = line && strtoull(line + strlen("\nCapEff:"), NULL, 16) >> CAP_IPC_LOCK & 1;
    free(status);
    return may;
}

/* A user has perf_event_mlock_kb for each CPU, and then the process's own limit. */
static uint64_t lockable_bytes(const struct pfl_kernel *kernel, size_t cpu_count)
{
    struct rlimit limit;
    if (may_lock_any_memory(kernel) || getrlimit(RLIMIT_MEMLOCK, &limit) < 0 ||
        limit.rlim_cur == RLIM_INFINITY)
        return UINT64_MAX;
    int64_t kib =
        pfl_kernel_setting(kernel, "/proc/sys/kernel/perf_event_mlock_kb", USUAL_MLOCK_KB);
    return ((uint64_t)kib << 10) * cpu_count + limit.rlim_cur;
}

static size_t default_ring_size(const struct pfl_monitor *monitor, enum ring_kind kind,
                                size_t count)
{
    const struct ring_budget *budget = &budgets[kind];
    uint64_t share = lockable_bytes(monitor->kernel, count) / monitor->options.expected_groups;
    size_t size = budget->largest;
    while (size > budget->smallest && size > budget->total / count)
        size /= 2;
    while (size > pfl_page_size() && size + pfl_page_size() > share / count)
        size /= 2;
    return size;
}

static void close_rings(const struct pfl_monitor *monitor, struct group *group)
{
    for (size_t i = 0; i < group->ring_count; i++) {
        struct monitor_ring *ring = &group->rings[i];
        pfl_ring_map_close(&ring->mapping, monitor->kernel);
        monitor->kernel->close(monitor->kernel->context, ring->owner_fd);
    }
    group->ring_count = 0;
}

/* Any event of a CPU may write to a ring of that CPU, so the owner can sit on our own thread. */
static int open_owner(struct pfl_monitor *monitor, int cpu, size_t size, struct pfl_error *err)
{
    struct pfl_attr attr = pfl_dummy_attr();
    attr.disabled = true;
    pfl_monitor_share_attr(monitor, &attr);
    attr.watermark = true;
    attr.wakeup_watermark = (uint32_t)(monitor->options.overwrite ? size : pfl_watermark(size));

    const struct pfl_kernel *kernel = monitor->kernel;
    int fd = kernel->open(kernel->context, &attr, 0, cpu, -1, 0);
    if (fd == -EINVAL && pfl_attr_fall_back(&attr, EINVAL)) {
        fd = kernel->open(kernel->context, &attr, 0, cpu, -1, 0);
        monitor->lacks_lost_counts = fd >= 0;
    }
    return fd < 0 ? pfl_explain_open(NULL, &attr, 0, cpu, -fd, err) : fd;
}

static int open_rings(struct pfl_monitor *monitor, struct group *group, size_t size,
                      bool *is_too_large, struct pfl_error *err)
{
    const struct pfl_places *places = &group->target->places;
    *is_too_large = false;
    for (size_t i = 0; i < places->cpus.count; i++) {
        int fd = open_owner(monitor, places->cpus.items[i], size, err);
        if (fd < 0)
            return fd;
        struct monitor_ring *ring = &group->rings[group->ring_count++];
        *ring = (struct monitor_ring){
            .owner_fd = fd, .cpu = places->cpus.items[i], .group = group->handle};
        int result = pfl_ring_map_open(&ring->mapping, monitor->kernel, fd, size,
                                       monitor->options.overwrite);
        *is_too_large = result == -EPERM || result == -ENOMEM;
        if (result < 0)
            return pfl_explain_mmap("a group", places->cpus.count * (size + pfl_page_size()),
                                    -result, err);
    }
    return 0;
}

static int open_sized_rings(struct pfl_monitor *monitor, struct group *group, size_t wanted,
                            enum ring_kind kind, struct pfl_error *err)
{
    size_t size = wanted ? pfl_ring_map_size_for(wanted)
                         : default_ring_size(monitor, kind, group->target->places.cpus.count);
    /* The user's other processes draw on the same allowance. */
    for (;; size /= 2) {
        bool is_too_large;
        int status = open_rings(monitor, group, size, &is_too_large, err);
        if (status < 0)
            close_rings(monitor, group);
        if (!is_too_large || wanted || size == pfl_page_size())
            return status;
    }
}

static void free_group(struct pfl_block *block)
{
    struct group *group = (struct group *)block;
    pfl_monitor_target_free(&group->own_target);
    free(group);
}

struct group *pfl_group_open(struct pfl_monitor *monitor, pfl_handle handle,
                             const struct pfl_group_options *options, enum ring_kind kind,
                             struct pfl_error *err)
{
    struct monitor_target own = {.places.cgroup_fd = -1};
    int status = options->target ? pfl_monitor_target_copy(monitor, &own, options->target, err) : 0;
    size_t cpu_count = (options->target ? &own : &monitor->target)->places.cpus.count;
    struct group *group =
        status < 0 ? NULL : calloc(1, sizeof *group + cpu_count * sizeof *group->rings);
    if (!group) {
        if (status == 0)
            (void)pfl_fail_memory(err);
        pfl_monitor_target_free(&own);
        return NULL;
    }
    group->handle = handle;
    group->own_target = own;
    group->target = options->target ? &group->own_target : &monitor->target;
    size_t size = options->ring_size ? options->ring_size : monitor->options.ring_size;
    if (open_sized_rings(monitor, group, size, kind, err) < 0) {
        free_group(&group->last_parcel.block);
        return NULL;
    }
    if (kind == FLOODED_RINGS)
        monitor->needs_priority = true;
    pthread_mutex_lock(&monitor->lock);
    LIST_INSERT_HEAD(&monitor->groups, group, link);
    pthread_mutex_unlock(&monitor->lock);
    return group;
}

struct group *pfl_group_find(const struct pfl_monitor *monitor, pfl_handle handle)
{
    struct group *group;
    LIST_FOREACH (group, &monitor->groups, link)
        if (group->handle == handle)
            break;
    return group;
}

void pfl_group_close(struct pfl_monitor *monitor, struct group *group)
{
    pthread_mutex_lock(&monitor->lock);
    for (size_t i = 0; !monitor->is_being_freed && i < group->ring_count; i++)
        pfl_monitor_empty_ring(monitor, &group->rings[i]);
    LIST_REMOVE(group, link);
    pthread_mutex_unlock(&monitor->lock);
    close_rings(monitor, group);
    pfl_monitor_send_off(monitor, &group->last_parcel, free_group);
}
