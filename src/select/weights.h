/* What a sample counts for: see struct pfl_weight. Zeroed weights are ready for use. */
#ifndef PFL_SELECT_WEIGHTS_H
#define PFL_SELECT_WEIGHTS_H

#include "base/error.h"
#include "stream/events.h"

#include <perflens/select.h>

struct pfl_weights {
    struct pfl_table totals;               /* the last value of each counter */
    PFL_VECTOR(struct pfl_weight) changes; /* of the last sample; none is 0 */
};

/* For a sample without PFL_SAMPLE_READ. Like perf, this takes a frequency for a period if the
 * sample has nothing better. */
static inline uint64_t pfl_sample_period(const struct pfl_record *record)
{
    return record->sample.fields & PFL_SAMPLE_PERIOD ? record->sample.period
                                                     : record->attr->sample_period;
}

/* Sets weights->changes for a sample with PFL_SAMPLE_READ. Every such sample must pass through
 * here, wanted or not, and those of one ring in their order. */
int pfl_weights_read(struct pfl_weights *weights, const struct pfl_events *events,
                     const struct pfl_record *record, struct pfl_error *err);

/* The reverse: fills in a value for each counter that the sample reads, such that reading them
 * gives the sample's weights and no others. */
int pfl_weights_write(struct pfl_weights *weights, const struct pfl_events *events,
                      const struct pfl_selected *sample, struct pfl_read_value *values,
                      struct pfl_error *err);

void pfl_weights_free(struct pfl_weights *weights);

#define pfl_fail_heavy_weights(err) \
    pfl_fail(err, PFL_LIMIT, "the periods of an event add up to over the limit of 64 bits")

#endif
