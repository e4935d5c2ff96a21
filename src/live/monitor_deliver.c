/* The consumer's half: parcels become runs, and the first record of the runs is decoded. */
#include "codec/usual_sample.h"
#include "live/monitor.h"
#include "stream/feed.h"

static PFL_NOINLINE struct descriptor *look_up(struct pfl_monitor *monitor, uint64_t id)
{
    pthread_mutex_lock(&monitor->lock);
    struct descriptor *descriptor = pfl_descriptor_find(monitor, id);
    pthread_mutex_unlock(&monitor->lock);
    if (descriptor)
        monitor->consumer.cache[id % CACHED_DESCRIPTORS] =
            (struct descriptor_by_id){id, descriptor};
    return descriptor;
}

PFL_INLINE struct descriptor *descriptor_with_id(struct pfl_monitor *monitor, uint64_t id)
{
    const struct descriptor_by_id *cached = &monitor->consumer.cache[id % CACHED_DESCRIPTORS];
    return PFL_LIKELY(cached->key == id) ? cached->descriptor : look_up(monitor, id);
}

/* A trailer ends with the id. */
static struct descriptor *owner_of_other(struct pfl_monitor *monitor, const uint8_t *bytes,
                                         size_t size)
{
    return descriptor_with_id(monitor, pfl_load(bytes + size - 8, 8, false));
}

static PFL_NOINLINE uint64_t time_of_other(struct pfl_monitor *monitor, const uint8_t *bytes,
                                           size_t size, uint64_t otherwise)
{
    const struct descriptor *owner = owner_of_other(monitor, bytes, size);
    return owner ? pfl_record_peek_time(&owner->event->shown.event.attr, false, bytes, size,
                                        otherwise)
                 : otherwise;
}

PFL_INLINE uint64_t time_of(struct pfl_monitor *monitor, const uint8_t *bytes, size_t size,
                            uint64_t otherwise)
{
    return PFL_LIKELY(pfl_is_live_sample(bytes, size))
               ? pfl_load(bytes + SAMPLE_TIME_AT, 8, false)
               : time_of_other(monitor, bytes, size, otherwise);
}

static void add_run(struct consumer *consumer, struct parcel *parcel, uint64_t time,
                    const uint8_t *start, const uint8_t *end)
{
    struct pfl_window records = {.at = start, .end = end, .block = &parcel->block};
    if (pfl_runs_add(&consumer->runs, time, &records))
        return;
    (void)pfl_fail_memory(&consumer->failure);
    consumer->runs.first = NULL;
}

/* An interrupt can write its record between the stamping of another and its writing. */
static void split_into_runs(struct pfl_monitor *monitor, struct parcel *parcel)
{
    struct consumer *consumer = &monitor->consumer;
    const uint8_t *at = parcel->records.data, *end = at + parcel->records.size, *start = at;
    uint64_t first_time = 0, last_time = consumer->delivered_time, latest = consumer->latest_time;
    for (size_t size; (size = pfl_plain_record_size(at, end, false)); at += size) {
        uint64_t time = time_of(monitor, at, size, last_time);
        if (PFL_UNLIKELY(time < last_time && at > start)) {
            add_run(consumer, parcel, first_time, start, at);
            start = at;
        }
        first_time = at == start ? time : first_time;
        last_time = time;
        latest = PFL_MAX(latest, time);
    }
    consumer->latest_time = latest;
    add_run(consumer, parcel, first_time, start, end);
}

void pfl_monitor_admit(struct pfl_monitor *monitor, struct parcel *parcel)
{
    struct consumer *consumer = &monitor->consumer;
    pfl_block_retain(&parcel->block);
    const uint8_t *start = parcel->records.data;
    if (parcel->kind == PARCEL_ROUND_END) {
        consumer->horizon = consumer->next_horizon;
        consumer->next_horizon = consumer->latest_time;
    } else if (parcel->kind == PARCEL_FLUSH) {
        consumer->horizon = consumer->next_horizon = consumer->latest_time;
    } else if (parcel->kind != PARCEL_RECORDS) {
        /* Runs of the same time keep their order, so this one follows every record so far. */
        add_run(consumer, parcel, consumer->latest_time, NULL, NULL);
    } else if (parcel->records.size && monitor->options.order == PFL_ORDER_FILE) {
        add_run(consumer, parcel, 0, start, start + parcel->records.size);
    } else if (parcel->records.size) {
        split_into_runs(monitor, parcel);
    }
    pfl_block_release(&parcel->block);
}

static bool present(struct consumer *consumer, const struct pfl_record *made)
{
    ptrdiff_t size = pfl_record_encode(made, PFL_NATIVE_ENDIAN, consumer->encoded,
                                       sizeof consumer->encoded, &consumer->failure);
    consumer->record = *made;
    consumer->record.bytes = (struct pfl_bytes){(const uint8_t *)consumer->encoded, (size_t)size};
    return size > 0;
}

/* LOST records and tallies tell of the same losses, either of them first. Only what is news goes
 * on, as a LOST record with the trailer of the consumer's record. */
static bool report_loss(struct pfl_monitor *monitor, struct monitor_ring *ring, uint64_t announced,
                        uint64_t tallied)
{
    struct consumer *consumer = &monitor->consumer;
    uint64_t known = PFL_MAX(ring->announced, ring->tallied);
    ring->announced += announced;
    ring->tallied = PFL_MAX(ring->tallied, tallied);
    struct pfl_record lost = consumer->record;
    lost.lost.lost = PFL_MAX(ring->announced, ring->tallied) - known;
    if (!lost.lost.lost)
        return false;

    pfl_loss_count_add(&consumer->loss_count, &lost);
    consumer->totals.losses = consumer->loss_count.losses;
    if (monitor->options.loss_handler)
        monitor->options.loss_handler(monitor->options.context, ring->group, ring->cpu,
                                      lost.lost.lost);
    return present(consumer, &lost);
}

static bool deliver_tally(struct pfl_monitor *monitor, const struct parcel *parcel)
{
    struct consumer *consumer = &monitor->consumer;
    struct pfl_record *record = &consumer->record;
    uint64_t time = PFL_MAX(consumer->delivered_time, record->sample.time);
    *record = (struct pfl_record){.type = PFL_RECORD_LOST, .lost.id = parcel->id};
    const struct descriptor *owner = descriptor_with_id(monitor, parcel->id);
    if (owner) {
        record->event = &owner->event->shown.event;
        record->attr = &record->event->attr;
        record->sample = (struct pfl_sample){
            .fields = pfl_trailer_fields(record->attr),
            .pid = PFL_NO_ID,
            .tid = PFL_NO_ID,
            .time = time,
            .id = parcel->id,
            .stream_id = parcel->id,
            .cpu = (uint32_t)parcel->ring->cpu,
        };
    }
    return report_loss(monitor, parcel->ring, 0, parcel->lost);
}

static PFL_NOINLINE void retire_first_run(struct consumer *consumer)
{
    pfl_block_release(consumer->spent);
    consumer->spent = consumer->runs.first->records.block;
    pfl_runs_drop_first(&consumer->runs);
}

static PFL_NOINLINE bool deliver_news(struct pfl_monitor *monitor)
{
    struct consumer *consumer = &monitor->consumer;
    struct parcel *parcel = (struct parcel *)consumer->runs.first->records.block;
    retire_first_run(consumer);
    switch (parcel->kind) {
    case PARCEL_TALLY:
        return deliver_tally(monitor, parcel);
    case PARCEL_PASS_END:
        return present(consumer, &(struct pfl_record){.type = PFL_RECORD_FINISHED_ROUND});
    case PARCEL_LAST:
        consumer->spent = NULL;
        pfl_block_release(&parcel->block);
        return false;
    default:
        (void)pfl_fail(&consumer->failure, PFL_MALFORMED,
                       "the ring of CPU %d holds bytes that are no record", parcel->ring->cpu);
        consumer->runs.first = NULL;
        return false;
    }
}

PFL_INLINE bool is_wanted(struct pfl_monitor *monitor, struct descriptor *descriptor)
{
    struct consumer *consumer = &monitor->consumer;
    const struct pfl_record *record = &consumer->record;
    bool is_a_sample = record->type == PFL_RECORD_SAMPLE;
    if (PFL_UNLIKELY(descriptor->filter) && is_a_sample &&
        !pfl_trace_filter_matches(descriptor->filter, &record->sample, NULL))
        return false;
    if (PFL_UNLIKELY(descriptor->may_be_echoed || descriptor->echo->id) &&
        pfl_is_echo(monitor, descriptor))
        return false;
    if (PFL_UNLIKELY(atomic_load_explicit(&descriptor->event->registration->is_removed,
                                          memory_order_relaxed))) {
        consumer->totals.discarded += is_a_sample;
        return false;
    }
    consumer->totals.samples += is_a_sample;
    return true;
}

static PFL_NOINLINE bool decode_any(struct pfl_monitor *monitor, struct monitor_ring *ring,
                                    const uint8_t *bytes, size_t size)
{
    struct consumer *consumer = &monitor->consumer;
    struct pfl_record *record = &consumer->record;
    struct descriptor *owner =
        pfl_is_live_sample(bytes, size)
            ? descriptor_with_id(monitor, pfl_load(bytes + SAMPLE_ID_AT, 8, false))
            : owner_of_other(monitor, bytes, size);
    bool is_loss = pfl_header_load(bytes, false).type == PFL_RECORD_LOST;
    if (!owner && !is_loss)
        return false;

    const struct pfl_event *event = owner ? &owner->event->shown.event : NULL;
    if (pfl_record_decode_whole(record, owner ? &event->attr : NULL, false, bytes, size,
                                &consumer->failure) < 0) {
        consumer->runs.first = NULL;
        return false;
    }
    record->event = event;
    if (is_loss)
        return report_loss(monitor, ring, record->lost.lost, 0);
    if (!is_wanted(monitor, owner))
        return false;
    pfl_loss_count_add(&consumer->loss_count, record);
    consumer->loss_count.losses.command_is_running = false; /* a sign of a cut pipe, only */
    consumer->totals.losses = consumer->loss_count.losses;
    return true;
}

bool pfl_monitor_deliver(struct pfl_monitor *monitor)
{
    struct consumer *consumer = &monitor->consumer;
    struct pfl_run *run = consumer->runs.first;
    struct pfl_window *records = &run->records;
    const uint8_t *bytes = records->at;
    size_t size = pfl_plain_record_size(bytes, records->end, false);
    if (PFL_UNLIKELY(!size))
        return deliver_news(monitor);

    struct monitor_ring *ring = ((struct parcel *)records->block)->ring;
    uint64_t time = run->time;
    records->at += size;
    if (PFL_UNLIKELY(records->at == records->end)) {
        retire_first_run(consumer);
    } else if (monitor->options.order == PFL_ORDER_TIME) {
        size_t next_size = pfl_plain_record_size(records->at, records->end, false);
        if (PFL_LIKELY(next_size))
            pfl_runs_advance_first(&consumer->runs, time_of(monitor, records->at, next_size, time));
    }

    struct descriptor *owner =
        PFL_LIKELY(pfl_is_live_sample(bytes, size))
            ? descriptor_with_id(monitor, pfl_load(bytes + SAMPLE_ID_AT, 8, false))
            : NULL;
    struct pfl_record *record = &consumer->record;
    record->event = owner ? &owner->event->shown.event : NULL;
    if (PFL_LIKELY(owner && pfl_sample_decode_native(record, &record->event->attr, bytes, size))
            ? !is_wanted(monitor, owner)
            : !decode_any(monitor, ring, bytes, size))
        return false;

    if (PFL_UNLIKELY(time < consumer->delivered_time))
        consumer->totals.losses.late = ++consumer->loss_count.losses.late;
    else
        consumer->delivered_time = time;
    return true;
}
