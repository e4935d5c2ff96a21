/* The CPU vendors' event names, through libpfm4. It is loaded when a name is first needed. */
#ifndef PFL_LIVE_VENDOR_EVENTS_H
#define PFL_LIVE_VENDOR_EVENTS_H

#include "live/event_list.h"

/* Appends the event and gives 1, or gives 0 if the name is unknown or libpfm4 is absent. */
int pfl_push_vendor_event(struct pfl_event_list *list, const char *name, struct pfl_error *err);

/* Fails with PFL_UNSUPPORTED if libpfm4 is absent. */
int pfl_vendor_event_names(pfl_event_name_visitor *visitor, void *context, struct pfl_error *err);

#endif
