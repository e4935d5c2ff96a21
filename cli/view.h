/* The option that turns a profile of events into one of time. */
#ifndef CLI_VIEW_H
#define CLI_VIEW_H

#include "command.h"

/* --view, into an enum pfl_view. */
extern const struct argp view_options;

#endif
