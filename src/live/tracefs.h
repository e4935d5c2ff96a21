/* Tracepoints, from the plain files of tracefs. We never mount it. */
#ifndef PFL_LIVE_TRACEFS_H
#define PFL_LIVE_TRACEFS_H

#include "live/event_list.h"

/* A negative result ends the walk, and becomes its result. */
typedef int pfl_tracepoint_visitor(struct pfl_event_list *list, const char *system,
                                   const char *name, void *context, struct pfl_error *err);

/* Visits the tracepoints that match two shell patterns. */
int pfl_tracepoints_walk(struct pfl_event_list *list, const char *systems, const char *names,
                         pfl_tracepoint_visitor *visitor, void *context, struct pfl_error *err);

/* Appends the tracepoints that match, and gives how many. */
int pfl_push_tracepoints(struct pfl_event_list *list, const char *systems, const char *names,
                         struct pfl_error *err);

/* Finds the format of a tracepoint that is known only by its id, if tracefs lets us. Fails only
 * when memory runs out. */
int pfl_tracepoint_describe(struct pfl_event_list *list, struct pfl_event_spec *spec,
                            struct pfl_error *err);

#endif
