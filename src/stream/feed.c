#include "stream/feed.h"

#include "base/error.h"

#include <stdlib.h>

enum {
    SURVEY_STEP = 64 << 10,
    LARGE_RECORD = 1024,
    RECORDS_AHEAD = 6,
    BYTES_AHEAD = 2048,
    CACHE_LINE = 64,
};

/* Stack dumps are too far apart for the CPU to foresee, but mostly of one size. Their fields lie at
 * both ends. */
PFL_INLINE void prefetch_large_record(const uint8_t *at, const uint8_t *end, size_t size)
{
    if ((size_t)(end - at) / (RECORDS_AHEAD + 1) < size)
        return;
    /* A prefetch is dropped if its page is not mapped yet, and a fault maps only so many. */
    const uint8_t *last = at + (RECORDS_AHEAD + 1) * size - 1;
    if ((uintptr_t)last % PFL_FAULT_AROUND < size)
        (void)*(const volatile uint8_t *)last;
    for (ptrdiff_t offset = -CACHE_LINE; offset <= 4 * (ptrdiff_t)CACHE_LINE; offset += CACHE_LINE)
        __builtin_prefetch(at + RECORDS_AHEAD * size + offset);
}

/* What another thread has read lies in that thread's cache. */
PFL_INLINE void prefetch_small_records(const uint8_t *at, const uint8_t *end)
{
    if (PFL_LIKELY(end - at > BYTES_AHEAD + CACHE_LINE)) {
        __builtin_prefetch(at + BYTES_AHEAD);
        __builtin_prefetch(at + BYTES_AHEAD + CACHE_LINE);
    }
}

PFL_INLINE void note_round(struct pfl_feed *feed, uint64_t last_time)
{
    feed->horizon = feed->latest_of_last_round;
    feed->latest_of_last_round = PFL_MAX(feed->latest_time, last_time);
    feed->is_survey_settled = true;
}

/* Steps over the records that carry on a run, and returns its end. One without a time field keeps
 * its place behind its neighbour, and so does a round. A round that releases records later than
 * the run's ends it, so that the order does not depend on where blocks end. */
PFL_INLINE const uint8_t *end_of_run(struct pfl_feed *feed, const uint8_t *at, const uint8_t *end,
                                     bool swap)
{
    uint64_t last = feed->last_time;
    for (size_t size;; at += size) {
        size = pfl_plain_record_size(at, end, swap);
        if (PFL_LIKELY(size)) {
            uint64_t time = pfl_events_time(feed->events, at, size, swap, last);
            if (time < last || time == UINT64_MAX)
                break;
            last = time;
            if (PFL_UNLIKELY(size > LARGE_RECORD))
                prefetch_large_record(at, end, size);
            else
                prefetch_small_records(at, end);
        } else if (pfl_is_plain_round(at, end, swap)) {
            size = RECORD_HEADER_SIZE;
            note_round(feed, last);
            if (feed->horizon > last)
                end = at + size;
        } else {
            break;
        }
    }
    feed->last_time = last;
    return at;
}

PFL_INLINE ptrdiff_t next_size(const struct pfl_feed *feed, struct pfl_error *err)
{
    const struct pfl_window *window = feed->source->window;
    size_t size = pfl_run_record_size(window->at, window->end, feed->swap);
    return size ? (ptrdiff_t)size : feed->source->fill(feed->source, err);
}

PFL_INLINE int take(struct pfl_feed *feed, struct pfl_window *taken, uint64_t *time,
                    struct pfl_error *err)
{
    ptrdiff_t size = next_size(feed, err);
    if (size <= 0)
        return (int)size;

    struct pfl_window *window = feed->source->window;
    uint32_t type = pfl_header_load(window->at, feed->swap).type;
    *taken = *window;
    taken->end = window->at + size;
    if (pfl_is_kernel_type(type))
        *time =
            pfl_events_time(feed->events, window->at, (size_t)size, feed->swap, feed->last_time);
    else
        *time = pfl_is_plain_round(window->at, window->end, feed->swap) ? feed->last_time : 0;
    if (pfl_is_real_time(*time)) {
        feed->last_time = *time;
        taken->end = feed->swap ? end_of_run(feed, window->at, window->end, true)
                                : end_of_run(feed, window->at, window->end, false);
        feed->latest_time = PFL_MAX(feed->latest_time, feed->last_time);
        feed->queued_size += pfl_window_size(taken);
    } else if (type == PFL_RECORD_FINISHED_ROUND) {
        note_round(feed, 0);
    }
    pfl_window_skip(window, pfl_window_size(taken));
    return pfl_is_real_time(*time) ? FEED_RUN : FEED_UNTIMED;
}

/* The two passes may cut their runs at different places. A run's first time is therefore entered
 * for every step that the run touches: too early a horizon is safe. */
static int note_run(struct pfl_feed *feed, uint64_t from, uint64_t to, uint64_t time,
                    struct pfl_error *err)
{
    for (size_t step = (size_t)(from / SURVEY_STEP); step <= to / SURVEY_STEP; step++) {
        if (step < feed->earliest.count)
            feed->earliest.items[step] = PFL_MIN(feed->earliest.items[step], time);
        else if (!PFL_VECTOR_PUSH(&feed->earliest, time))
            return pfl_fail_memory(err);
    }
    return FEED_RUN;
}

static int survey(struct pfl_feed *feed, struct pfl_error *err)
{
    struct pfl_feed scout = {.events = feed->events, .swap = feed->swap};
    struct pfl_error failure;
    scout.source = feed->source->reopen(feed->source, &failure);
    if (!scout.source)
        return pfl_error_copy(err, &failure);

    int status;
    do {
        struct pfl_window taken;
        uint64_t time = 0, from = scout.queued_size;
        status = take(&scout, &taken, &time, err);
        if (status == FEED_RUN)
            status = note_run(feed, from, scout.queued_size, time, err);
    } while (status > 0 && !scout.is_survey_settled);
    pfl_feed_close(&scout);

    /* If the scout met a round, the first one was merely long. */
    if (scout.is_survey_settled)
        feed->earliest.count = 0;
    uint64_t *earliest = feed->earliest.items;
    for (size_t step = feed->earliest.count; step > 1; step--)
        earliest[step - 2] = PFL_MIN(earliest[step - 2], earliest[step - 1]);
    feed->is_survey_settled = true;
    return status < 0 ? status : 0;
}

int pfl_feed_take(struct pfl_feed *feed, uint64_t patience, struct pfl_window *taken,
                  uint64_t *time, struct pfl_error *err)
{
    int status = take(feed, taken, time, err);
    /* At once, or the place of an untimed record that follows would depend on where blocks end. */
    if (status == FEED_RUN && !feed->is_survey_settled && feed->queued_size > patience &&
        feed->source->reopen) {
        int surveyed = survey(feed, err);
        if (surveyed < 0)
            return surveyed;
    }

    if (status == FEED_ENDED) {
        feed->horizon = UINT64_MAX;
        feed->has_ended = true;
    } else if (feed->queued_size / SURVEY_STEP < feed->earliest.count) {
        feed->horizon = feed->earliest.items[feed->queued_size / SURVEY_STEP];
    }
    return status;
}

void pfl_feed_close(struct pfl_feed *feed)
{
    feed->source->close(feed->source);
    free(feed->earliest.items);
}
