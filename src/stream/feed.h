/* One source on its way into the merge, with its horizon: the time that none of its unread records
 * comes before.
 *
 * perf's rounds give the horizon: no record is earlier than the latest time of the round before
 * last. A source without rounds, such as a part of a directory, would have to be held in memory
 * whole; it is read ahead once instead, to learn the earliest time that is yet to come. */
#ifndef PFL_STREAM_FEED_H
#define PFL_STREAM_FEED_H

#include "stream/events.h"
#include "stream/runs.h"

struct pfl_feed {
    struct pfl_source *source;
    struct pfl_events *events;
    bool swap;

    uint64_t horizon; /* UINT64_MAX once the source has ended */
    bool has_ended;
    uint64_t last_time, latest_time, latest_of_last_round;
    uint64_t queued_size; /* of all the runs that it has given */

    bool is_survey_settled;        /* it has rounds, or has been surveyed */
    PFL_VECTOR(uint64_t) earliest; /* the horizon at each step of queued_size */
};

/* The size of the whole kernel record that starts the bytes, or 0 if none does. */
PFL_INLINE size_t pfl_plain_record_size(const uint8_t *at, const uint8_t *end, bool swap)
{
    size_t available = (size_t)(end - at);
    if (PFL_UNLIKELY(available < RECORD_HEADER_SIZE))
        return 0;
    struct record_header header = pfl_header_load(at, swap);
    bool is_plain = pfl_is_kernel_type(header.type) && header.size >= RECORD_HEADER_SIZE &&
                    header.size <= available;
    return PFL_LIKELY(is_plain) ? header.size : 0;
}

/* Whether the bytes start with a FINISHED_ROUND. A busy recording has one every few records. */
PFL_INLINE bool pfl_is_plain_round(const uint8_t *at, const uint8_t *end, bool swap)
{
    if (end - at < RECORD_HEADER_SIZE)
        return false;
    struct record_header header = pfl_header_load(at, swap);
    return header.type == PFL_RECORD_FINISHED_ROUND && !header.misc &&
           header.size == RECORD_HEADER_SIZE;
}

/* The size of either kind, which are those that runs consist of; or 0. */
PFL_INLINE size_t pfl_run_record_size(const uint8_t *at, const uint8_t *end, bool swap)
{
    size_t size = pfl_plain_record_size(at, end, swap);
    return PFL_LIKELY(size) ? size : pfl_is_plain_round(at, end, swap) * (size_t)RECORD_HEADER_SIZE;
}

enum {
    FEED_ENDED,
    FEED_UNTIMED, /* `taken` is one record that need not wait */
    FEED_RUN,     /* `taken` is records in time order, the first at `time` */
};

/* Takes the next stretch of records, and moves the horizon. The feed may hold `patience` bytes
 * without a round before it is surveyed. */
int pfl_feed_take(struct pfl_feed *feed, uint64_t patience, struct pfl_window *taken,
                  uint64_t *time, struct pfl_error *err);

void pfl_feed_close(struct pfl_feed *feed);

#endif
