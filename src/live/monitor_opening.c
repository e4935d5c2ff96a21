/* An opening's life: made aside, shown to the consumer at one stroke, and freed by it. */
#include "live/monitor.h"

#include <stdlib.h>
#include <sys/epoll.h>

static void free_opening(struct opening *opening)
{
    for (size_t i = 0; i < opening->event_count; i++)
        pfl_trace_filter_close(opening->filters[i]);
    free(opening->descriptors.items);
    pfl_arena_free(&opening->arena);
    free(opening);
}

/* The table never drops an entry, so it is made anew once most of them are empty. */
static void compact_ids(struct pfl_monitor *monitor)
{
    struct pfl_table kept = {0};
    for (size_t i = 0; i < monitor->by_id.count; i++) {
        const struct descriptor_by_id *old =
            PFL_TABLE_AT(&monitor->by_id, struct descriptor_by_id, i);
        if (!old->descriptor)
            continue;
        struct descriptor_by_id *entry = PFL_TABLE_GET(&kept, struct descriptor_by_id, &old->key);
        if (!entry) {
            pfl_table_free(&kept);
            return;
        }
        entry->descriptor = old->descriptor;
    }
    pfl_table_free(&monitor->by_id);
    monitor->by_id = kept;
    monitor->freed_ids = 0;
}

static void forget_ids(struct pfl_monitor *monitor, const struct opening *opening)
{
    for (size_t i = 0; i < opening->descriptors.count; i++) {
        struct descriptor_by_id *entry = PFL_TABLE_FIND(&monitor->by_id, struct descriptor_by_id,
                                                        &opening->descriptors.items[i]->id);
        if (entry) {
            entry->descriptor = NULL;
            monitor->freed_ids++;
        }
    }
    if (monitor->freed_ids > monitor->by_id.count / 2)
        compact_ids(monitor);
}

static void bury(struct pfl_block *block)
{
    struct opening *opening = (struct opening *)block;
    struct pfl_monitor *monitor = opening->last_parcel.monitor;
    pthread_mutex_lock(&monitor->lock);
    forget_ids(monitor, opening);
    pthread_mutex_unlock(&monitor->lock);
    memset(monitor->consumer.cache, 0, sizeof monitor->consumer.cache);

    /* Parcels are buried in their order, unless the monitor is at its end. */
    const struct opening *successor = monitor->is_being_freed ? NULL : opening->successor;
    for (size_t i = 0; successor && i < successor->descriptors.count; i++) {
        struct descriptor *descriptor = successor->descriptors.items[i];
        descriptor->may_be_echoed = descriptor->is_late;
    }
    free_opening(opening);
}

static int publish(struct pfl_monitor *monitor, struct descriptor *descriptor,
                   struct pfl_error *err)
{
    struct descriptor_by_id *entry =
        PFL_TABLE_GET(&monitor->by_id, struct descriptor_by_id, &descriptor->id);
    if (!entry)
        return pfl_fail_memory(err);
    entry->descriptor = descriptor;
    struct epoll_event wanted = {.events = EPOLLIN, .data.ptr = descriptor};
    if (epoll_ctl(monitor->sources_fd, EPOLL_CTL_ADD, descriptor->fd, &wanted) < 0)
        return pfl_fail_system(err, "cannot wait for %s", descriptor->event->shown.event.name);
    descriptor->is_watched = true;
    monitor->watched_count++;
    return 0;
}

/* Gives each event its stretch of two arrays. */
static int show_ids(struct registration *registration, const struct opening *opening,
                    struct pfl_error *err)
{
    size_t count = opening->descriptors.count, used = 0;
    uint64_t *ids = pfl_arena_zeroed(&registration->arena, count, sizeof *ids);
    struct pfl_id_entry *places = pfl_arena_zeroed(&registration->arena, count, sizeof *places);
    if (!ids || !places)
        return pfl_fail_memory(err);
    for (size_t i = 0; i < count; i++)
        opening->descriptors.items[i]->event->shown.event.id_count++;
    for (size_t i = 0; i < registration->event_count; i++) {
        struct pfl_monitor_event *shown = &registration->events[i].shown;
        shown->event.ids = ids + used;
        shown->places = places + used;
        used += shown->event.id_count;
        shown->event.id_count = 0;
    }
    for (size_t i = 0; i < count; i++) {
        const struct descriptor *descriptor = opening->descriptors.items[i];
        struct pfl_event *event = &descriptor->event->shown.event;
        size_t at = (size_t)(event->ids - ids) + event->id_count++;
        ids[at] = descriptor->id;
        places[at] = (struct pfl_id_entry){
            .id = descriptor->id,
            .idx = (uint64_t)(descriptor->ring - registration->group->rings),
            .cpu = (uint64_t)descriptor->ring->cpu,
            .tid = (uint64_t)(int64_t)descriptor->tid,
        };
    }
    return 0;
}

static int commit(struct pfl_monitor *monitor, struct opening *opening, struct pfl_error *err)
{
    pthread_mutex_lock(&monitor->lock);
    int status = 0;
    for (size_t i = 0; status == 0 && i < opening->descriptors.count; i++)
        status = publish(monitor, opening->descriptors.items[i], err);
    if (status < 0)
        forget_ids(monitor, opening);
    pthread_mutex_unlock(&monitor->lock);
    return status;
}

int pfl_registration_open(struct pfl_monitor *monitor, struct registration *registration,
                          struct pfl_error *err)
{
    size_t count = registration->event_count;
    struct opening *opening =
        calloc(1, sizeof *opening + count * sizeof(struct pfl_trace_filter *));
    if (!opening)
        return pfl_fail_memory(err);
    opening->registration = registration;
    opening->serial = ++monitor->last_serial;
    opening->event_count = count;

    struct opening *last = registration->opening;
    int status = pfl_opening_attach(monitor, opening, err);
    if (status == 0 && !last)
        status = show_ids(registration, opening, err);
    if (status == 0)
        status = commit(monitor, opening, err);
    if (status < 0) {
        pfl_opening_close_from(monitor, opening, 0);
        free_opening(opening);
        return status;
    }
    registration->opening = opening;
    if (last) {
        last->successor = opening;
        pfl_opening_retire(monitor, last);
    }
    return 0;
}

int pfl_opening_switch(struct pfl_monitor *monitor, const struct opening *opening, bool enable,
                       struct pfl_error *err)
{
    /* The older of two descriptors on one task is the one that is kept, so it is on for longer. */
    size_t count = opening->descriptors.count;
    int status = 0;
    for (size_t i = 0; i < count; i++) {
        const struct descriptor *descriptor =
            opening->descriptors.items[enable ? i : count - 1 - i];
        const struct pfl_event *event = &descriptor->event->shown.event;
        if (event->leader != event->index || descriptor->is_redundant)
            continue;
        int result = monitor->kernel->control(monitor->kernel->context, descriptor->fd,
                                              enable ? PFL_CONTROL_ENABLE : PFL_CONTROL_DISABLE, 0);
        if (result < 0)
            status = pfl_fail_kernel(err, result, "cannot %s %s", enable ? "enable" : "disable",
                                     event->name);
    }
    return status;
}

void pfl_opening_retire(struct pfl_monitor *monitor, struct opening *opening)
{
    /* All at once, since closing a tracepoint is slow. */
    pfl_opening_switch(monitor, opening, false, NULL);
    pfl_opening_close_from(monitor, opening, 0);
    pfl_monitor_send_off(monitor, &opening->last_parcel, bury);
}
