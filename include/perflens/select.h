/* Which records are wanted, and what each sample counts for. */
#ifndef PERFLENS_SELECT_H
#define PERFLENS_SELECT_H

#include "file.h"
#include "process.h"

PFL_BEGIN_API

/* A record must match each key that the filter has, by any of that key's values. */
enum pfl_filter_key {
    PFL_FILTER_EVENT, /* "cycles,page-faults": with or without modifiers, terms and PMU */
    PFL_FILTER_PID,   /* "12,40-49" */
    PFL_FILTER_TID,
    PFL_FILTER_CPU,
    PFL_FILTER_COMM, /* "make,cc1": the name at the time of the record */
    /* Spans, as perf takes them. In seconds, with both ends included: "1.5,2.25", "1.5,", ",2.25",
     * and several with spaces between. Or in parts of the recording: "0%-10%", "10%/2". */
    PFL_FILTER_TIME,
};

struct pfl_filter;

/* A new filter lets everything pass. */
struct pfl_filter *pfl_filter_open(struct pfl_error *err);
void pfl_filter_close(struct pfl_filter *filter);

/* Fails with PFL_INVALID, and quotes the part at fault, for wrong syntax. */
int pfl_filter_add(struct pfl_filter *filter, enum pfl_filter_key key, const char *values,
                   struct pfl_error *err);

/* A sample counts for its own event, by its period. One that reads counters counts instead for
 * each counter that has moved, by how far. */
struct pfl_weight {
    const struct pfl_event *event;
    uint64_t weight;
};

struct pfl_selected {
    const struct pfl_record *record;
    const struct pfl_thread *thread;  /* of a sample, if the reader is in time order; else NULL */
    const struct pfl_weight *weights; /* of a sample, for the wanted events */
    size_t weight_count;
};

/* Reads records through a filter. A key does not apply to a record that has no such field, nor
 * PFL_FILTER_EVENT to any but samples. */
struct pfl_selector;

/* The reader and the filter, which may be NULL, must outlive it. Fails with PFL_INVALID if the
 * filter names an event that is not there, or needs what the recording or the order lacks. */
struct pfl_selector *pfl_selector_open(struct pfl_reader *reader, const struct pfl_filter *filter,
                                       struct pfl_error *err);
void pfl_selector_close(struct pfl_selector *selector);

/* As pfl_reader_next(). It also fails with PFL_INVALID at a sample of a wanted event that lacks a
 * field which the filter asks about. */
int pfl_selector_next(struct pfl_selector *selector, const struct pfl_selected **selected,
                      struct pfl_error *err);

PFL_END_API

#endif
