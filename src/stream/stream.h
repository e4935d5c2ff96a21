/* Decoded records from any number of sources, in time order or as stored.
 * Zero a stream, set its first members, and add sources. */
#ifndef PFL_STREAM_STREAM_H
#define PFL_STREAM_STREAM_H

#include "stream/damage.h"
#include "stream/feed.h"
#include "stream/losses.h"

struct pfl_stream {
    enum pfl_order order;
    bool swap;
    /* Is shown each of perf's own records before the stream's user is, as they may add events. */
    int (*absorb)(struct pfl_stream *stream, const struct pfl_record *record,
                  struct pfl_error *err);
    /* Is asked before more records are set to wait. `overhead` is what the merge itself takes. */
    int (*check_memory)(struct pfl_stream *stream, uint64_t overhead, struct pfl_error *err);

    /* Is called once after the last record, and may note damage. */
    void (*check_ending)(struct pfl_stream *stream);

    /* Three, so that a sample need not clear what another record has left. */
    struct pfl_record sample, round, other;
    const struct pfl_record *record; /* the last one */
    struct pfl_block *spent;         /* what holds that record, if nothing else does */

    PFL_VECTOR(struct pfl_feed) feeds;
    struct pfl_feed *lagging;     /* the one to read from; NULL when all have ended */
    struct pfl_window *unordered; /* in file order, its window */
    struct pfl_runs runs;
    uint64_t horizon; /* records up to this time may go */
    uint64_t delivered_time;
    uint64_t latest_sample_time; /* of those delivered, in either order */
    /* Of the records with a time that were decoded into `other`, the furthest. */
    uint64_t other_offset;
    uint64_t last_round_offset; /* the furthest */
    bool has_closed_round;      /* a FINISHED_ROUND came after a record with a time */

    struct pfl_events events;
    struct pfl_loss_count loss_count;
    struct pfl_damage damage;
    uint64_t skipped_count; /* records that could not be decoded */
    struct pfl_error first_skipped;
    struct pfl_error failure; /* sticks */
};

/* What perf makes up has no time, and the samples of --off-cpu have one at the end of time. */
static inline bool pfl_is_ring_time(uint64_t time)
{
    return time && time >> 32 != UINT32_MAX;
}

/* Takes over the source, even if it fails. Sources are added before the first record is read. */
int pfl_stream_add_source(struct pfl_stream *stream, struct pfl_source *source,
                          struct pfl_error *err);

/* As pfl_reader_next(). */
int pfl_stream_next(struct pfl_stream *stream, const struct pfl_record **record,
                    struct pfl_error *err);

void pfl_stream_close(struct pfl_stream *stream);

#endif
