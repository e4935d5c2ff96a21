/* The recorder, as its own parts see it. */
#ifndef PFL_RECORDING_RECORDER_H
#define PFL_RECORDING_RECORDER_H

#include "recording/census.h"
#include "recording/embedder.h"

#include <perflens/recorder.h>

struct pfl_recorder {
    struct pfl_recorder_options options; /* its target is the next member */
    struct pfl_target target;
    struct pfl_event_list *list;
    /* If the target is only some CPUs or a cgroup: an event that follows its tasks elsewhere. */
    struct pfl_event_list *tracker;
    struct pfl_monitor *monitor;
    PFL_VECTOR(const struct pfl_event *) events; /* the list's, then the tracker */
    struct pfl_census census;

    struct pfl_writer *writer;
    struct pfl_embedder embedder; /* without a resolver, records pass as they are */
    int64_t next_flush;
};

/* recorder_events.c */

/* Makes the list what the options ask for, as far as the kernel allows, and makes the tracker. */
int pfl_recorder_shape_events(struct pfl_recorder *recorder, struct pfl_error *err);

/* recorder_header.c */

/* Gives the writer the events, and every feature that is known before the first record. */
int pfl_recorder_write_header(struct pfl_recorder *recorder, struct pfl_error *err);

#endif
