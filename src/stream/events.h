/* The events of a recording, and which of them a record belongs to. A zeroed table is empty. */
#ifndef PFL_STREAM_EVENTS_H
#define PFL_STREAM_EVENTS_H

#include "base/arena.h"
#include "base/table.h"
#include "base/vector.h"
#include "codec/record.h"

enum {
    RECENT_IDS = 256,
    MOST_EVENTS = 1 << 16,
    MOST_IDS = 1 << 24,
};

struct event_by_id {
    uint64_t key;
    struct pfl_event *event;
};

struct pfl_events {
    PFL_VECTOR(struct pfl_event *) list; /* the events themselves never move */
    struct pfl_table by_id, by_tracepoint;
    struct event_by_id recent[RECENT_IDS]; /* by the id's low bits: the kernel counts ids up */
    struct pfl_arena arena;
    size_t id_count; /* with repeats */

    const struct pfl_event *only; /* if there is exactly one */
    size_t id_offset;             /* in a sample; 0 unless all events have their id there */
    size_t time_offset;           /* likewise */
};

/* Copies the attr and the ids, and names the event after its attr. Gives its index, or fails
 * with PFL_LIMIT or PFL_NO_MEMORY. */
int pfl_events_add(struct pfl_events *events, const struct pfl_attr *attr,
                   const struct pfl_array *ids, struct pfl_error *err);
void pfl_events_free(struct pfl_events *events);

/* NULL if no event has this id. */
struct pfl_event *pfl_events_find(const struct pfl_events *events, uint64_t id);
/* The first event of the tracepoint with this config, or NULL. */
struct pfl_event *pfl_events_find_tracepoint(const struct pfl_events *events, uint64_t config);

const struct pfl_event *pfl_events_search_owner(struct pfl_events *events, const uint8_t *record,
                                                size_t size, bool swap, struct pfl_error *err);

/* The event of a whole kernel record. NULL, with an error, if that cannot be told of a sample;
 * NULL, without one, for another record while there are no events. */
PFL_INLINE const struct pfl_event *pfl_events_owner(struct pfl_events *events,
                                                    const uint8_t *record, size_t size, bool swap,
                                                    struct pfl_error *err)
{
    if (events->only)
        return events->only;
    size_t offset = events->id_offset;
    if (PFL_LIKELY(pfl_header_load(record, swap).type == PFL_RECORD_SAMPLE && offset &&
                   offset + 8 <= size)) {
        uint64_t id = pfl_load(record + offset, 8, swap);
        const struct event_by_id *recent = &events->recent[id % RECENT_IDS];
        if (PFL_LIKELY(recent->key == id && recent->event))
            return recent->event;
    }
    return pfl_events_search_owner(events, record, size, swap, err);
}

uint64_t pfl_events_search_time(struct pfl_events *events, const uint8_t *record, size_t size,
                                bool swap, uint64_t otherwise);

/* The time of a whole kernel record, or `otherwise` if it has no such field. */
PFL_INLINE uint64_t pfl_events_time(struct pfl_events *events, const uint8_t *record, size_t size,
                                    bool swap, uint64_t otherwise)
{
    size_t offset = events->time_offset;
    if (PFL_LIKELY(pfl_header_load(record, swap).type == PFL_RECORD_SAMPLE && offset &&
                   offset + 8 <= size))
        return pfl_load(record + offset, 8, swap);
    return pfl_events_search_time(events, record, size, swap, otherwise);
}

#endif
