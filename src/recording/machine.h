/* The header features that describe the running machine. */
#ifndef PFL_RECORDING_MACHINE_H
#define PFL_RECORDING_MACHINE_H

#include "live/event_list.h"

#include <perflens/writer.h>

/* Leaves out what /proc and /sys do not tell. The list lends its kernel, its PMUs and its arena. */
int pfl_machine_describe(struct pfl_event_list *list, struct pfl_writer *writer,
                         struct pfl_error *err);

#endif
