/* The records that the kernel never sends: those of itself, and of what ran before the events were
 * opened. Zero a census, set its first members, and aim it. */
#ifndef PFL_RECORDING_CENSUS_H
#define PFL_RECORDING_CENSUS_H

#include "live/event_list.h"
#include "live/places.h"
#include "recording/file_ids.h"

struct pfl_census {
    struct pfl_event_list *list; /* its arena holds what is read from /proc and /sys */
    bool wants_data;             /* also the mappings that hold no code */
    int (*take)(void *context, const struct pfl_record *record, struct pfl_error *err);
    void *context;

    PFL_VECTOR(int) running; /* tasks to describe, unless `sees_all_tasks` */
    bool sees_all_tasks;
    struct pfl_file_ids file_ids;
    struct pfl_build_id vdso_id;
};

/* Whether any event samples in the kernel. */
bool pfl_list_sees_kernel(const struct pfl_event_list *list);

int pfl_census_aim(struct pfl_census *census, const struct pfl_target *target,
                   struct pfl_error *err);
void pfl_census_free(struct pfl_census *census);

typedef PFL_VECTOR(struct pfl_mmap) pfl_kernel_parts;

/* Lists the kernel and its modules, and notes their build ids and the vdso's. free() the items in
 * either case. In census_kernel.c. */
int pfl_census_find_kernel(struct pfl_census *census, pfl_kernel_parts *parts,
                           struct pfl_error *err);
/* Makes up the MMAP records of those parts, and then those of pfl_census_describe_tasks(). */
int pfl_census_describe(struct pfl_census *census, const pfl_kernel_parts *parts,
                        struct pfl_error *err);
/* Makes up the FORK, COMM and MMAP2 records of the tasks. In census_tasks.c. */
int pfl_census_describe_tasks(struct pfl_census *census, struct pfl_error *err);

#endif
