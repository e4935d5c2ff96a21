#include "stream/stream.h"

#include "base/error.h"
#include "codec/usual_sample.h"

#include <inttypes.h>
#include <stdlib.h>

enum {
    /* How much may wait, over all sources, before those without rounds are surveyed. */
    PATIENCE = 16 << 20,
};

/* What a step gives, besides a negative cause. */
enum {
    ENDED,
    DELIVERED,
    GO_ON,
};

int pfl_stream_add_source(struct pfl_stream *stream, struct pfl_source *source,
                          struct pfl_error *err)
{
    struct pfl_feed feed = {.source = source, .events = &stream->events, .swap = stream->swap};
    if (!PFL_VECTOR_PUSH(&stream->feeds, feed)) {
        source->close(source);
        return pfl_fail_memory(err);
    }
    stream->lagging = stream->feeds.items;
    return 0;
}

void pfl_stream_close(struct pfl_stream *stream)
{
    pfl_block_release(stream->spent);
    pfl_runs_free(&stream->runs);
    for (size_t i = 0; i < stream->feeds.count; i++)
        pfl_feed_close(&stream->feeds.items[i]);
    free(stream->feeds.items);
    pfl_events_free(&stream->events);
}

PFL_INLINE void note_round(struct pfl_stream *stream, uint64_t offset)
{
    stream->round.file_offset = offset;
    stream->last_round_offset = PFL_MAX(stream->last_round_offset, offset);
    stream->has_closed_round |= stream->runs.first || stream->sample.attr || stream->other_offset;
}

PFL_INLINE void note_sample(struct pfl_stream *stream, const struct pfl_sample *sample)
{
    stream->latest_sample_time = PFL_MAX(stream->latest_sample_time, sample->time);
}

static PFL_NOINLINE int decode_any(struct pfl_stream *stream, const uint8_t *bytes, size_t size,
                                   uint64_t offset)
{
    struct pfl_record *record = &stream->other;
    struct pfl_error fault;
    uint32_t type = pfl_header_load(bytes, stream->swap).type;
    const struct pfl_event *event = NULL;
    if (pfl_is_kernel_type(type))
        event = pfl_events_owner(&stream->events, bytes, size, stream->swap, &fault);

    if ((!event && type == PFL_RECORD_SAMPLE) ||
        pfl_record_decode_whole(record, event ? &event->attr : NULL, stream->swap, bytes, size,
                                &fault) < 0) {
        fault.offset = offset;
        if (stream->skipped_count++ == 0)
            stream->first_skipped = fault;
        return GO_ON;
    }
    stream->record = record;
    record->event = event;
    record->file_offset = offset;
    if (event && pfl_is_ring_time(record->sample.time))
        stream->other_offset = PFL_MAX(stream->other_offset, offset);
    if (type == PFL_RECORD_SAMPLE)
        note_sample(stream, &record->sample);
    if (type == PFL_RECORD_FINISHED_ROUND)
        note_round(stream, offset);
    pfl_loss_count_add(&stream->loss_count, record);
    if (type >= PFL_RECORD_FIRST_USER && stream->absorb(stream, record, &stream->failure) < 0)
        return stream->failure.cause;
    return DELIVERED;
}

PFL_INLINE int decode(struct pfl_stream *stream, const uint8_t *bytes, size_t size, uint64_t offset,
                      bool swap)
{
    if (PFL_LIKELY(!swap && pfl_header_load(bytes, false).type == PFL_RECORD_SAMPLE)) {
        const struct pfl_event *event = pfl_events_owner(&stream->events, bytes, size, false, NULL);
        stream->record = &stream->sample;
        stream->sample.event = event;
        stream->sample.file_offset = offset;
        if (PFL_LIKELY(event &&
                       pfl_sample_decode_native(&stream->sample, &event->attr, bytes, size))) {
            note_sample(stream, &stream->sample.sample);
            return DELIVERED;
        }
    } else if (pfl_is_plain_round(bytes, bytes + size, swap)) {
        stream->record = &stream->round;
        stream->round.type = PFL_RECORD_FINISHED_ROUND;
        stream->round.foreign = swap;
        note_round(stream, offset);
        stream->round.bytes = (struct pfl_bytes){bytes, size};
        return DELIVERED;
    }
    return decode_any(stream, bytes, size, offset);
}

/* Decodes the record of `size` bytes that begins the window, and steps over it. */
PFL_INLINE int deliver_from(struct pfl_stream *stream, struct pfl_window *window, size_t size,
                            bool swap)
{
    const uint8_t *bytes = window->at;
    uint64_t offset = window->offset;
    pfl_window_skip(window, size);
    return decode(stream, bytes, size, offset, swap);
}

static PFL_NOINLINE void retire_first_run(struct pfl_stream *stream)
{
    pfl_block_release(stream->spent);
    stream->spent = stream->runs.first->records.block;
    pfl_runs_drop_first(&stream->runs);
}

PFL_INLINE int deliver_earliest(struct pfl_stream *stream, bool swap)
{
    struct pfl_run *run = stream->runs.first;
    struct pfl_window *records = &run->records;
    if (PFL_UNLIKELY(run->time < stream->delivered_time))
        stream->loss_count.losses.late += !pfl_is_plain_round(records->at, records->end, swap);
    else
        stream->delivered_time = run->time;

    /* Checked again, since a mapped file may have been overwritten meanwhile. */
    const uint8_t *bytes = records->at;
    uint64_t offset = records->offset;
    size_t size = pfl_run_record_size(bytes, records->end, swap);
    pfl_window_skip(records, size);
    size_t next_size = pfl_plain_record_size(records->at, records->end, swap);
    if (PFL_LIKELY(next_size))
        pfl_runs_advance_first(&stream->runs, pfl_events_time(&stream->events, records->at,
                                                              next_size, swap, run->time));
    else if (!pfl_is_plain_round(records->at, records->end, swap))
        retire_first_run(stream);
    return PFL_LIKELY(size) ? decode(stream, bytes, size, offset, swap) : GO_ON;
}

static void find_lagging_feed(struct pfl_stream *stream)
{
    struct pfl_feed *lagging = NULL;
    for (size_t i = 0; i < stream->feeds.count; i++) {
        struct pfl_feed *feed = &stream->feeds.items[i];
        if (!feed->has_ended && (!lagging || feed->horizon < lagging->horizon))
            lagging = feed;
    }
    stream->lagging = lagging;
    stream->horizon = lagging ? lagging->horizon : UINT64_MAX;
}

static bool is_due(const struct pfl_stream *stream)
{
    return stream->runs.first && stream->runs.first->time <= stream->horizon;
}

static int add_run(struct pfl_stream *stream, uint64_t time, const struct pfl_window *records)
{
    struct pfl_runs *runs = &stream->runs;
    uint64_t overhead = runs->arena.total_size + runs->slots.capacity * sizeof(struct pfl_run *);
    if (stream->check_memory(stream, overhead, &stream->failure) < 0)
        return stream->failure.cause;
    return pfl_runs_add(runs, time, records) ? GO_ON : pfl_fail_memory(&stream->failure);
}

static int step_in_time_order(struct pfl_stream *stream)
{
    if (is_due(stream))
        return deliver_earliest(stream, stream->swap);
    struct pfl_feed *feed = stream->lagging;
    if (!feed)
        return ENDED;

    struct pfl_window taken;
    uint64_t time;
    int status =
        pfl_feed_take(feed, PATIENCE / stream->feeds.count, &taken, &time, &stream->failure);
    if (feed->horizon != stream->horizon)
        find_lagging_feed(stream);
    if (status == FEED_UNTIMED)
        return deliver_from(stream, &taken, pfl_window_size(&taken), stream->swap);
    if (status == FEED_RUN)
        return add_run(stream, time, &taken);
    return status < 0 ? status : GO_ON;
}

static int step_in_file_order(struct pfl_stream *stream)
{
    struct pfl_feed *feed = stream->lagging;
    if (!feed)
        return ENDED;

    ptrdiff_t size = feed->source->fill(feed->source, &stream->failure);
    stream->unordered = size > 0 ? feed->source->window : NULL;
    if (size > 0)
        return deliver_from(stream, feed->source->window, (size_t)size, stream->swap);
    if (size < 0)
        return (int)size;
    feed->has_ended = true;
    find_lagging_feed(stream);
    return GO_ON;
}

static int finish(struct pfl_stream *stream, struct pfl_error *err)
{
    if (stream->skipped_count) {
        const struct pfl_error *first = &stream->first_skipped;
        pfl_error_set(pfl_damage_add(&stream->damage), PFL_MALFORMED, 0, first->offset,
                      "%" PRIu64 " %s skipped, the first at byte %" PRIu64 ": %s",
                      stream->skipped_count,
                      stream->skipped_count == 1 ? "broken record was" : "broken records were",
                      first->offset, first->detail);
        stream->skipped_count = 0;
    }
    if (stream->check_ending)
        stream->check_ending(stream);
    stream->check_ending = NULL;
    const struct pfl_error *fault = pfl_damage_at(&stream->damage, 0);
    return fault ? pfl_error_copy(err, fault) : 0;
}

static PFL_NOINLINE int go_on(struct pfl_stream *stream, struct pfl_error *err)
{
    int status = GO_ON;
    while (status == GO_ON && !stream->failure.cause)
        status = stream->order == PFL_ORDER_TIME ? step_in_time_order(stream)
                                                 : step_in_file_order(stream);
    if (!stream->failure.cause)
        return status == DELIVERED ? 1 : finish(stream, err);

    /* Shut the short cuts of pfl_stream_next(). */
    stream->unordered = NULL;
    stream->runs.first = NULL;
    return pfl_error_copy(err, &stream->failure);
}

/* The usual steps, compiled for native byte order. */
PFL_INLINE bool take_short_cut(struct pfl_stream *stream)
{
    if (is_due(stream))
        return deliver_earliest(stream, false) == DELIVERED;
    struct pfl_window *window = stream->unordered;
    if (!window)
        return false;
    size_t size = pfl_run_record_size(window->at, window->end, false);
    return size && deliver_from(stream, window, size, false) == DELIVERED;
}

int pfl_stream_next(struct pfl_stream *stream, const struct pfl_record **record,
                    struct pfl_error *err)
{
    int status = PFL_LIKELY(!stream->swap && take_short_cut(stream)) ? 1 : go_on(stream, err);
    *record = stream->record;
    return status;
}
