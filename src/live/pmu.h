/* The PMUs of sysfs: their CPUs, the terms that they take, and the events that they name. */
#ifndef PFL_LIVE_PMU_H
#define PFL_LIVE_PMU_H

#include "live/event_list.h"

struct pfl_sysfs_pmu {
    const char *name;
    uint32_t type;
    struct pfl_ids cpus;
    bool is_core;    /* the counters of one kind of core */
    bool is_per_cpu; /* uncore */
};

/* Fills list->pmus, the first time. A machine without sysfs has none. */
int pfl_pmus_read(struct pfl_event_list *list, struct pfl_error *err);

/* Whether the PMUs that were read belong to more than one kind of core. */
bool pfl_is_hybrid(const struct pfl_event_list *list);

/* These append events, and give how many. */

/* A generic event: one for each kind of core, if it is counted by a core. */
int pfl_push_generic(struct pfl_event_list *list, const char *name, struct pfl_attr attr,
                     struct pfl_error *err);
/* An event of each PMU that matches, still without its `terms`, which only go into its name. */
int pfl_push_pmu_events(struct pfl_event_list *list, const char *pattern, const char *terms,
                        struct pfl_error *err);
/* The event of that name from each PMU that has one. */
int pfl_push_pmu_alias(struct pfl_event_list *list, const char *alias, struct pfl_error *err);

/* Ties an event to the PMU of its attr's type, if sysfs has one. */
int pfl_find_event_pmu(struct pfl_event_list *list, struct pfl_listed_event *event,
                       struct pfl_error *err);

/* Makes a generic event, whose type and config are set, one of this core PMU. */
void pfl_pmu_adopt_generic(const struct pfl_event_list *list, const struct pfl_sysfs_pmu *pmu,
                           struct pfl_attr *attr);

/* False for the files beside an event's, such as NAME.scale. */
bool pfl_is_alias_name(const char *name);

/* Applies "term=value,term,...", from left to right. */
int pfl_apply_terms(struct pfl_event_list *list, struct pfl_listed_event *event, const char *terms,
                    struct pfl_error *err);

#endif
