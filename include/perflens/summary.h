/* What a recording holds, counted without naming anything. */
#ifndef PERFLENS_SUMMARY_H
#define PERFLENS_SUMMARY_H

#include "select.h"

PFL_BEGIN_API

struct pfl_event_summary {
    uint64_t samples, period; /* as struct pfl_weight counts them */
    bool has_count;           /* the recording is of `perf stat record` */
    uint64_t count;           /* over all CPUs and threads; not scaled */
    uint64_t time_enabled, time_running;
};

struct pfl_record_count {
    uint32_t type;
    uint64_t count;
};

struct pfl_summary;

/* Reads all the wanted records; the filter may be NULL. A damaged recording gives a summary too:
 * see pfl_reader_damage(). File order is the faster one. Fails as pfl_selector_next() does. */
struct pfl_summary *pfl_summary_read(struct pfl_reader *reader, const struct pfl_filter *filter,
                                     struct pfl_error *err);
void pfl_summary_close(struct pfl_summary *summary);

/* What follows is lent until the summary is closed. */

/* By the reader's index of the event. NULL past the last. */
const struct pfl_event_summary *pfl_summary_event(const struct pfl_summary *summary, size_t index);
/* The types that occur, in rising order. NULL past the last. */
const struct pfl_record_count *pfl_summary_records(const struct pfl_summary *summary, size_t index);
/* From the first sample to the last. NULL if no sample has a time. */
const struct pfl_time_span *pfl_summary_span(const struct pfl_summary *summary);

PFL_END_API

#endif
