/* Covering every thread of a target that goes on starting threads.
 *
 * A thread that is started by a covered one inherits; any other must be found. So the threads are
 * listed again until no new one shows. Whether such a late one has inherited cannot be asked, so
 * it is covered as well, and monitor_echo.c sorts that out. */
#include "live/monitor.h"

#include <stdio.h>
#include <stdlib.h>

enum {
    /* A covered thread may start others for ever. An uncovered one would have to hand on to a new
     * thread between each listing and its opening, this many times. */
    MOST_LISTINGS = 12,
    /* A thread inherits, or not, a moment before /proc shows it. */
    CLONE_NS = 2000000,
};

struct seen {
    int key;
    bool is_known;
};

struct attacher {
    struct pfl_monitor *monitor;
    struct opening *opening;
    const struct monitor_target *target;
    struct pfl_table threads_seen;
    PFL_VECTOR(struct pfl_place) fresh;
    PFL_VECTOR(int) processes; /* of the current listing; children are added as it goes */
    struct pfl_error fault;
};

static struct pfl_place place_in_process(const struct pfl_monitor *monitor,
                                         const struct monitor_target *target, int pid, int tid)
{
    return (struct pfl_place){
        .pid = tid,
        .inherit = target->do_processes_inherit,
        .on_exec = pid == target->command_pid && monitor->is_command_held,
    };
}

struct pfl_place pfl_monitor_first_place(const struct pfl_monitor *monitor,
                                         const struct monitor_target *target)
{
    if (target->processes.count)
        return place_in_process(monitor, target, *target->processes.items,
                                *target->processes.items);
    if (target->threads.count)
        return (struct pfl_place){.pid = *target->threads.items,
                                  .inherit = target->do_threads_inherit};
    int cgroup_fd = target->places.cgroup_fd;
    return (struct pfl_place){.pid = cgroup_fd, .flags = cgroup_fd >= 0 ? PFL_OPEN_CGROUP : 0};
}

static int note_thread(struct attacher *attacher, struct pfl_place place)
{
    struct seen *seen = PFL_TABLE_GET(&attacher->threads_seen, struct seen, &place.pid);
    if (!seen || (!seen->is_known && !PFL_VECTOR_PUSH(&attacher->fresh, place)))
        return pfl_fail_memory(&attacher->fault);
    seen->is_known = true;
    return 0;
}

static int note_children(struct attacher *attacher, int pid, int tid)
{
    char path[64], *text, *end;
    snprintf(path, sizeof path, "/proc/%d/task/%d/children", pid, tid);
    const struct pfl_kernel *kernel = attacher->monitor->kernel;
    ptrdiff_t size = kernel->read_file(kernel->context, path, &text);
    if (size < 0 && pfl_is_machine_fault((int)-size))
        return pfl_fail_kernel(&attacher->fault, size, "cannot read %s", path);
    if (size < 0)
        return 0;
    bool has_room = true;
    for (const char *at = text; has_room; at = end) {
        int child = (int)strtol(at, &end, 10);
        if (end == at)
            break;
        has_room = PFL_VECTOR_PUSH(&attacher->processes, child);
    }
    free(text);
    return has_room ? 0 : pfl_fail_memory(&attacher->fault);
}

static int list_process(struct attacher *attacher, int pid)
{
    /* What a command has started belongs to it, and what inherited the last opening must not be
     * lost with it. But the earlier children of a process are no part of it. */
    const struct monitor_target *target = attacher->target;
    bool wants_children = target->do_processes_inherit &&
                          (target->command_pid || attacher->opening->registration->opening);
    struct pfl_ids threads;
    int status = pfl_kernel_threads(attacher->monitor->kernel, pid, &threads, &attacher->fault);
    if (status < 0 && attacher->fault.os_errno == ESRCH)
        return 0;
    for (size_t i = 0; status == 0 && i < threads.count; i++) {
        int tid = threads.items[i];
        status = note_thread(attacher, place_in_process(attacher->monitor, target, pid, tid));
        if (status == 0 && wants_children)
            status = note_children(attacher, pid, tid);
    }
    pfl_ids_free(&threads);
    return status;
}

static int list_fresh_threads(struct attacher *attacher)
{
    const struct monitor_target *target = attacher->target;
    attacher->fresh.count = attacher->processes.count = 0;
    int status = 0;
    for (size_t i = 0; status == 0 && i < target->processes.count; i++)
        status = list_process(attacher, target->processes.items[i]);
    for (size_t i = 0; status == 0 && i < attacher->processes.count; i++)
        status = list_process(attacher, attacher->processes.items[i]);
    for (size_t i = 0; status == 0 && i < target->threads.count; i++)
        status = note_thread(attacher, (struct pfl_place){.pid = target->threads.items[i],
                                                          .inherit = target->do_threads_inherit});
    return status;
}

static int cover_fresh_threads(struct attacher *attacher, enum cover_kind kind)
{
    for (size_t i = 0; i < attacher->fresh.count; i++) {
        int status = pfl_opening_cover(attacher->monitor, attacher->opening,
                                       attacher->fresh.items[i], kind, &attacher->fault);
        /* A child that has run a set-uid program is out of reach, as it is for inheritance. */
        bool is_gone = attacher->fault.os_errno == ESRCH ||
                       (attacher->fault.os_errno == EACCES && attacher->processes.count &&
                        attacher->opening->descriptors.count);
        if (status < 0 && !(status == PFL_SYSTEM && is_gone))
            return status;
    }
    return 0;
}

static int cover_tasks(struct attacher *attacher)
{
    const struct monitor_target *target = attacher->target;
    const struct pfl_kernel *kernel = attacher->monitor->kernel;
    int status = list_fresh_threads(attacher);
    if (status == 0)
        status = cover_fresh_threads(attacher, COVER_FIRST);

    bool is_only_held =
        attacher->monitor->is_command_held && target->command_pid && target->processes.count == 1;
    bool may_grow = target->processes.count && target->do_processes_inherit && !is_only_held;
    bool has_paused = false;
    for (int left = MOST_LISTINGS; status == 0 && may_grow && left > 0; left--) {
        if ((status = list_fresh_threads(attacher)) == 0)
            status = cover_fresh_threads(attacher, COVER_LATE);
        if (!attacher->fresh.count && has_paused)
            break;
        has_paused = !attacher->fresh.count;
        if (has_paused || left == 2)
            kernel->poll(kernel->context, NULL, 0, CLONE_NS);
    }
    bool are_all_gone = !attacher->opening->descriptors.count && attacher->fault.os_errno == ESRCH;
    return status == 0 && are_all_gone ? PFL_SYSTEM : status;
}

int pfl_opening_attach(struct pfl_monitor *monitor, struct opening *opening, struct pfl_error *err)
{
    struct attacher attacher = {
        .monitor = monitor, .opening = opening, .target = opening->registration->group->target};
    struct pfl_error *fault = &attacher.fault;
    int status =
        pfl_opening_cover(monitor, opening, (struct pfl_place){.pid = -1}, COVER_UNCORE, fault);
    if (status == 0 && pfl_target_has_tasks(attacher.target))
        status = cover_tasks(&attacher);
    else if (status == 0)
        status =
            pfl_opening_cover(monitor, opening, pfl_monitor_first_place(monitor, attacher.target),
                              COVER_FIRST, fault);
    if (status == 0 && !opening->descriptors.count)
        status = pfl_fail(fault, PFL_INVALID, "none of the target's CPUs can count these events");
    pfl_table_free(&attacher.threads_seen);
    free(attacher.fresh.items);
    free(attacher.processes.items);
    return status < 0 ? pfl_error_copy(err, fault) : 0;
}
