/* The recorder, as its own parts see it. */
#ifndef PFL_RECORDING_RECORDER_H
#define PFL_RECORDING_RECORDER_H

#include "live/event_list.h"
#include "recording/embedder.h"
#include "recording/file_ids.h"

#include <perflens/recorder.h>

struct pfl_recorder {
    struct pfl_recorder_options options; /* its target is the next member */
    struct pfl_target target;
    struct pfl_event_list *list; /* its arena holds what is read from /proc and /sys */
    /* If the target is only some CPUs or a cgroup: an event that follows its tasks elsewhere. */
    struct pfl_event_list *tracker;
    struct pfl_monitor *monitor;
    PFL_VECTOR(const struct pfl_event *) events; /* the list's, then the tracker */
    PFL_VECTOR(int) running;                     /* tasks to describe, unless `sees_all_tasks` */
    bool sees_all_tasks;

    struct pfl_writer *writer;
    struct pfl_embedder embedder; /* without a resolver, records pass as they are */
    struct pfl_file_ids file_ids;
    struct pfl_build_id vdso_id;
    int64_t next_flush;
};

/* recorder_events.c */

/* Makes the list what the options ask for, as far as the kernel allows, and makes the tracker. */
int pfl_recorder_shape_events(struct pfl_recorder *recorder, struct pfl_error *err);
/* Whether any event samples in the kernel. */
bool pfl_recorder_sees_kernel(const struct pfl_recorder *recorder);

/* recorder_header.c */

/* Gives the writer the events, and every feature that is known before the first record. */
int pfl_recorder_write_header(struct pfl_recorder *recorder, struct pfl_error *err);

/* recorder_kernel.c */

typedef PFL_VECTOR(struct pfl_mmap) pfl_kernel_parts;

/* Lists the kernel and its modules, and notes their build ids and the vdso's. free() the items in
 * either case. */
int pfl_recorder_find_kernel(struct pfl_recorder *recorder, pfl_kernel_parts *parts,
                             struct pfl_error *err);

/* recorder_tasks.c */

/* Makes up the FORK, COMM and MMAP2 records of what ran before the events were opened. */
int pfl_recorder_describe_tasks(struct pfl_recorder *recorder, struct pfl_error *err);

/* recorder.c */

/* Writes a record from its fields. */
int pfl_recorder_make_up(struct pfl_recorder *recorder, const struct pfl_record *record,
                         struct pfl_error *err);

#endif
