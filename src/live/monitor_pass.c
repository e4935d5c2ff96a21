/* Emptying the rings into parcels.
 *
 * A record is stamped a moment before it shows in its ring. So once a round's length has gone by
 * since a pass, the next pass finds every record that is no later than the latest that the first
 * one saw, whichever CPUs were idle. That needs no reading of the records' own clock. */
#include "live/monitor.h"

enum {
    /* A ring with more room than this has turned away no record. */
    LARGEST_WRITE = UINT16_MAX + 128,
    ROUNDS_UNTIL_DUE = 2,
};

static void recycle(struct pfl_block *block)
{
    struct parcel *parcel = (struct parcel *)block;
    struct pfl_monitor *monitor = parcel->monitor;
    pthread_mutex_lock(&monitor->lock);
    pfl_parcel_free(&monitor->store, parcel);
    pthread_mutex_unlock(&monitor->lock);
}

static struct parcel *post(struct pfl_monitor *monitor, enum parcel_kind kind,
                           struct monitor_ring *ring, size_t capacity)
{
    struct parcel *parcel = pfl_parcel_new(&monitor->store, kind, capacity);
    if (!parcel) {
        (void)pfl_fail_memory(&monitor->pass_failure);
        return NULL;
    }
    parcel->block.recycle = recycle;
    parcel->monitor = monitor;
    parcel->ring = ring;
    STAILQ_INSERT_TAIL(&monitor->parcels, parcel, link);
    if (ring)
        monitor->rounds_owed = ROUNDS_UNTIL_DUE;
    return parcel;
}

void pfl_monitor_send_off(struct pfl_monitor *monitor, struct parcel *last_parcel,
                          void (*bury)(struct pfl_block *block))
{
    *last_parcel = (struct parcel){.block.recycle = bury, .kind = PARCEL_LAST, .monitor = monitor};
    pthread_mutex_lock(&monitor->lock);
    STAILQ_INSERT_TAIL(&monitor->departing, last_parcel, link);
    pthread_mutex_unlock(&monitor->lock);
}

static void drain(struct pfl_monitor *monitor, struct monitor_ring *ring)
{
    struct pfl_ring_map *mapping = &ring->mapping;
    for (size_t left = pfl_ring_map_unread(mapping); left;) {
        struct parcel *parcel = post(monitor, PARCEL_RECORDS, ring, PFL_MIN(left, PARCEL_SIZE));
        if (!parcel)
            return;
        size_t size = pfl_parcel_fill(parcel, left);
        left -= size;

        mapping->position += size;
        pfl_ring_map_release(mapping);
        /* The ring was at its fullest just before that. */
        ring->may_have_lost |= pfl_ring_map_unread(mapping) + size + LARGEST_WRITE > mapping->size;
    }
}

static void copy_backward(struct pfl_monitor *monitor, struct monitor_ring *ring)
{
    if (pfl_ring_map_head(&ring->mapping) == ring->mapping.position)
        return;
    struct parcel *parcel = post(monitor, PARCEL_RECORDS, ring, ring->mapping.size);
    if (parcel)
        parcel->records = pfl_ring_map_snapshot(&ring->mapping, pfl_parcel_memory(parcel));
}

uint64_t pfl_descriptor_lost(struct pfl_monitor *monitor, const struct descriptor *descriptor)
{
    const struct pfl_event *event = &descriptor->event->shown.event;
    if (!(event->attr.read_format & PFL_FORMAT_LOST))
        return 0;
    int64_t lost = pfl_read_lost(monitor->kernel, descriptor->fd, event->attr.read_format,
                                 event->index - event->leader);
    if (lost == -ENOMEM)
        (void)pfl_fail_memory(&monitor->pass_failure);
    return (uint64_t)PFL_MAX(lost, 0);
}

/* The kernel tells of a loss only with the next record that fits, and none may come. */
static void tally(struct pfl_monitor *monitor, struct monitor_ring *ring)
{
    if (!ring->may_have_lost)
        return;
    ring->may_have_lost = false;
    uint64_t lost = ring->lost_by_closed, id = 0;
    const struct descriptor *descriptor;
    LIST_FOREACH (descriptor, &ring->descriptors, link) {
        lost += pfl_descriptor_lost(monitor, descriptor);
        id = descriptor->id;
    }
    struct parcel *parcel = lost ? post(monitor, PARCEL_TALLY, ring, 0) : NULL;
    if (parcel) {
        parcel->lost = lost;
        parcel->id = id;
    }
}

void pfl_monitor_empty_ring(struct pfl_monitor *monitor, struct monitor_ring *ring)
{
    if (!monitor->options.overwrite) {
        drain(monitor, ring);
        /* A record larger than the whole ring is lost without filling it. */
        ring->may_have_lost |= ring->mapping.size < LARGEST_WRITE;
    }
    tally(monitor, ring);
}

static void pause_ring(const struct pfl_monitor *monitor, const struct monitor_ring *ring,
                       bool pause)
{
    monitor->kernel->control(monitor->kernel->context, ring->owner_fd, PFL_CONTROL_PAUSE_OUTPUT,
                             pause);
}

static void pause_for_snapshot(struct pfl_monitor *monitor, struct monitor_ring *ring)
{
    pause_ring(monitor, ring, true);
}

static void take_snapshot(struct pfl_monitor *monitor, struct monitor_ring *ring)
{
    copy_backward(monitor, ring);
    pause_ring(monitor, ring, false);
    ring->may_have_lost = true;
}

static void visit_rings(struct pfl_monitor *monitor,
                        void (*visit)(struct pfl_monitor *, struct monitor_ring *))
{
    struct group *group;
    LIST_FOREACH (group, &monitor->groups, link)
        for (size_t i = 0; i < group->ring_count; i++)
            visit(monitor, &group->rings[i]);
}

static void end_pass(struct pfl_monitor *monitor, enum pass_kind kind, bool has_found_records)
{
    if (monitor->options.order == PFL_ORDER_FILE) {
        if (has_found_records)
            post(monitor, PARCEL_PASS_END, NULL, 0);
    } else if (kind == PASS_SNAPSHOT || kind == PASS_LAST) {
        post(monitor, PARCEL_FLUSH, NULL, 0);
    } else if (kind == PASS_ROUND && monitor->rounds_owed > 0) {
        monitor->rounds_owed--;
        post(monitor, PARCEL_ROUND_END, NULL, 0);
    }
    if (kind == PASS_ROUND) {
        monitor->round_end = pfl_monitor_now(monitor) + monitor->round_length;
        pfl_parcel_store_shrink(&monitor->store);
    }
}

void pfl_monitor_pass(struct pfl_monitor *monitor, enum pass_kind kind)
{
    size_t bytes_before = monitor->store.bytes_in_use;
    bool overwrites = monitor->options.overwrite;
    if (overwrites && kind == PASS_SNAPSHOT) {
        /* All stand still together, so that they end at the same moment. */
        visit_rings(monitor, pause_for_snapshot);
        visit_rings(monitor, take_snapshot);
    }
    if (kind == PASS_SNAPSHOT || kind == PASS_LAST) {
        visit_rings(monitor, pfl_monitor_empty_ring);
    } else if (!overwrites) {
        visit_rings(monitor, drain);
        if (kind == PASS_ROUND)
            visit_rings(monitor, tally);
    }
    if ((!overwrites || kind == PASS_SNAPSHOT) && !STAILQ_EMPTY(&monitor->departing)) {
        STAILQ_CONCAT(&monitor->parcels, &monitor->departing);
        monitor->rounds_owed = ROUNDS_UNTIL_DUE;
    }
    end_pass(monitor, kind, monitor->store.bytes_in_use != bytes_before);
}

static bool is_any_ring_filling(const struct pfl_monitor *monitor)
{
    const struct group *group;
    LIST_FOREACH (group, &monitor->groups, link) {
        for (size_t i = 0; i < group->ring_count; i++) {
            const struct pfl_ring_map *mapping = &group->rings[i].mapping;
            if (pfl_ring_map_unread(mapping) >= pfl_watermark(mapping->size) / 2)
                return true;
        }
    }
    return false;
}

int64_t pfl_monitor_tend(struct pfl_monitor *monitor, bool is_starving)
{
    pthread_mutex_lock(&monitor->lock);
    int64_t now = pfl_monitor_now(monitor);
    bool has_room = monitor->store.bytes_in_use < monitor->options.memory_limit;
    is_starving = is_starving && STAILQ_EMPTY(&monitor->parcels);
    if (now >= monitor->round_end && (has_room || is_starving))
        pfl_monitor_pass(monitor, PASS_ROUND);
    else if (has_room && !monitor->options.overwrite && is_any_ring_filling(monitor))
        pfl_monitor_pass(monitor, PASS_PLAIN);
    int64_t next = monitor->round_end > now ? monitor->round_end : now + monitor->round_length;
    pthread_mutex_unlock(&monitor->lock);
    return next;
}
