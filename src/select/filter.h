/* A filter's values, parsed. */
#ifndef PFL_SELECT_FILTER_H
#define PFL_SELECT_FILTER_H

#include "base/arena.h"
#include "base/vector.h"

#include <perflens/select.h>

/* Both ends are included. */
struct pfl_range {
    uint64_t first, last;
};
typedef PFL_VECTOR(struct pfl_range) pfl_ranges;
typedef PFL_VECTOR(const char *) pfl_names;

enum {
    PERCENT_UNIT = 1000000000, /* one percent, as a number in `shares` */
};

struct pfl_filter {
    pfl_ranges pids, tids, cpus, times;
    pfl_ranges shares; /* of the time from the first sample to the last */
    pfl_names events, comms;
    struct pfl_arena arena;
};

/* No ranges hold everything. */
static inline bool pfl_ranges_hold(const pfl_ranges *ranges, uint64_t value)
{
    for (size_t i = 0; i < ranges->count; i++) {
        if (value >= ranges->items[i].first && value <= ranges->items[i].last)
            return true;
    }
    return ranges->count == 0;
}

bool pfl_filter_wants_comm(const struct pfl_filter *filter, const char *comm);

/* Whether `wanted` is the event's name, or that name without its modifiers, terms or PMU. */
bool pfl_event_is_called(const struct pfl_event *event, const char *wanted);

#endif
