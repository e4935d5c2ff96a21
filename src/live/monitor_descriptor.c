/* Opening and closing the descriptors of a registration's events.
 *
 * They are opened enabled. Enabling them afterwards could miss a thread that is just being
 * started, which takes its state from its parent before the kernel lists it as a child. Nothing is
 * recorded until a descriptor is given its ring, which comes after its filter and its group. */
#include "live/monitor.h"

#include <sys/epoll.h>

enum {
    /* A parent and its child swap their contexts in a switch; a member is refused meanwhile. */
    GROUP_ATTEMPTS = 4,
};

static int control(const struct pfl_monitor *monitor, const struct descriptor *descriptor,
                   enum pfl_control request, uintptr_t argument)
{
    return monitor->kernel->control(monitor->kernel->context, descriptor->fd, request, argument);
}

static const char *filter_of(const struct live_event *event)
{
    const struct registration *registration = event->registration;
    bool is_tracepoint = event->spec->attr.type == PFL_TYPE_TRACEPOINT;
    if (!is_tracepoint || (event->spec->filter && !registration->overrides_specs))
        return event->spec->filter;
    return registration->filter;
}

static int filter_in_user_space(struct descriptor *descriptor, const char *text, int refusal,
                                struct pfl_error *err)
{
    const struct pfl_event *event = &descriptor->event->shown.event;
    if (!event->tracepoint || pfl_is_machine_fault(-refusal))
        return pfl_fail_kernel(err, refusal, "cannot set the filter of %s", event->name);
    struct pfl_trace_filter **filter = &descriptor->opening->filters[event->index];
    struct pfl_error fault;
    if (!*filter && !(*filter = pfl_trace_filter_open(event->tracepoint, text, &fault)))
        return pfl_fail_at(err, fault.cause, fault.offset, "the filter of %s: %s", event->name,
                           fault.detail);
    if (pfl_trace_filter_needs_comm(*filter))
        return pfl_fail_kernel(err, refusal,
                               "only the kernel can filter %s by comm, and it refuses the filter",
                               event->name);
    descriptor->filter = *filter;
    return 0;
}

static int prepare(const struct pfl_monitor *monitor, struct descriptor *descriptor,
                   struct pfl_error *err)
{
    const char *text = filter_of(descriptor->event);
    int result =
        text && *text ? control(monitor, descriptor, PFL_CONTROL_SET_FILTER, (uintptr_t)text) : 0;
    int status = result < 0 ? filter_in_user_space(descriptor, text, result, err) : 0;
    if (status < 0)
        return status;
    result =
        control(monitor, descriptor, PFL_CONTROL_SET_OUTPUT, (uintptr_t)descriptor->ring->owner_fd);
    return result < 0 ? pfl_fail_kernel(err, result, "cannot give %s its ring",
                                        descriptor->event->shown.event.name)
                      : 0;
}

/* Gives the new descriptor's fd. `model` has all but that and the id. */
static int open_one(struct pfl_monitor *monitor, struct descriptor model, struct pfl_place place,
                    int leader_fd, struct pfl_error *err)
{
    struct opening *opening = model.opening;
    struct descriptor *descriptor = pfl_arena_copy(&opening->arena, &model, sizeof model);
    if (!descriptor || !PFL_VECTOR_RESERVE(&opening->descriptors, opening->descriptors.count + 1))
        return pfl_fail_memory(err);

    const struct pfl_event *event = &model.event->shown.event;
    struct pfl_attr attr = event->attr;
    pfl_monitor_place_attr(&attr, opening->registration, place, leader_fd < 0);
    const struct pfl_kernel *kernel = monitor->kernel;
    int fd =
        kernel->open(kernel->context, &attr, place.pid, model.ring->cpu, leader_fd, place.flags);
    if (fd < 0)
        return pfl_explain_open(event->name, &attr, descriptor->tid, model.ring->cpu, -fd, err);
    descriptor->fd = fd;
    int result = control(monitor, descriptor, PFL_CONTROL_ID, (uintptr_t)&descriptor->id);

    opening->descriptors.items[opening->descriptors.count++] = descriptor;
    pthread_mutex_lock(&monitor->lock);
    LIST_INSERT_HEAD(&model.ring->descriptors, descriptor, link);
    model.ring->has_stack_copies |= (attr.sample_type & PFL_SAMPLE_STACK_USER) != 0;
    pthread_mutex_unlock(&monitor->lock);
    return result < 0 ? pfl_fail_kernel(err, result, "cannot identify %s", event->name) : fd;
}

/* `model.event` leads the events that are opened, as one group of the kernel's. */
static int open_together(struct pfl_monitor *monitor, struct descriptor model,
                         struct pfl_place place, struct pfl_error *err)
{
    struct opening *opening = model.opening;
    size_t first = opening->descriptors.count, count = model.event->spec->group_size;
    size_t ring_index = (size_t)(model.ring - opening->registration->group->rings);
    int status = 0;
    for (size_t i = 0; i < count && status >= 0; i++, model.event++) {
        model.echo = &model.event->echoes[ring_index];
        status =
            open_one(monitor, model, place, i ? opening->descriptors.items[first]->fd : -1, err);
    }
    for (size_t i = 0; i < count && status >= 0; i++)
        status = prepare(monitor, opening->descriptors.items[first + i], err);
    if (status < 0) {
        pfl_opening_close_from(monitor, opening, first);
        opening->descriptors.count = first;
    }
    return PFL_MIN(status, 0);
}

static int cover_with(struct pfl_monitor *monitor, struct descriptor model, struct pfl_place place,
                      struct pfl_error *err)
{
    struct group *group = model.opening->registration->group;
    const struct pfl_event_spec *spec = model.event->spec;
    int status = 0;
    for (size_t i = 0; i < group->ring_count && status == 0; i++) {
        model.ring = &group->rings[i];
        if (spec->cpus.count && !pfl_ids_contain(spec->cpus, model.ring->cpu))
            continue;
        int attempts = spec->group_size > 1 && place.inherit ? GROUP_ATTEMPTS : 1;
        do
            status = open_together(monitor, model, place, err);
        while (status == PFL_SYSTEM && err->os_errno == EINVAL && --attempts);
    }
    return status;
}

int pfl_opening_cover(struct pfl_monitor *monitor, struct opening *opening, struct pfl_place place,
                      enum cover_kind kind, struct pfl_error *err)
{
    struct registration *registration = opening->registration;
    struct descriptor model = {
        .opening = opening,
        .tid = place.flags ? -1 : place.pid,
        .is_late = kind == COVER_LATE,
        .may_be_echoed = kind == COVER_LATE || registration->opening,
    };
    int status = 0;
    for (size_t i = 0; i < registration->event_count && status == 0;) {
        model.event = &registration->events[i];
        if (model.event->spec->is_per_cpu == (kind == COVER_UNCORE))
            status = cover_with(monitor, model, place, err);
        i += model.event->spec->group_size;
    }
    return status;
}

static void close_one(struct pfl_monitor *monitor, struct descriptor *descriptor)
{
    int fd = descriptor->fd;
    pthread_mutex_lock(&monitor->lock);
    if (!monitor->is_being_freed)
        descriptor->ring->lost_by_closed += pfl_descriptor_lost(monitor, descriptor);
    if (descriptor->is_watched && !descriptor->has_hung_up)
        epoll_ctl(monitor->sources_fd, EPOLL_CTL_DEL, fd, NULL);
    monitor->watched_count -= descriptor->is_watched;
    monitor->hung_up_count -= descriptor->has_hung_up;
    LIST_REMOVE(descriptor, link);
    descriptor->fd = -1;
    pthread_mutex_unlock(&monitor->lock);
    monitor->kernel->close(monitor->kernel->context, fd);
}

void pfl_opening_close_from(struct pfl_monitor *monitor, struct opening *opening, size_t count)
{
    /* From the last, so that the members of a group keep their places while they are read. */
    for (size_t i = opening->descriptors.count; i > count; i--)
        close_one(monitor, opening->descriptors.items[i - 1]);
}
