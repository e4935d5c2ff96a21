/* The text of a tracepoint's format, parsed into an arena. */
#ifndef PFL_TRACEPOINT_FORMAT_H
#define PFL_TRACEPOINT_FORMAT_H

#include "base/arena.h"

#include <perflens/tracepoint.h>

/* Set the tracepoint's system, text, byte order and size of long; this fills in the rest. */
int pfl_format_parse(struct pfl_tracepoint *tracepoint, struct pfl_arena *arena,
                     struct pfl_error *err);

#endif
