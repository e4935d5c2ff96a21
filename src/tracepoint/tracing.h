/* Tracing data: what a recording keeps of tracefs. */
#ifndef PFL_TRACEPOINT_TRACING_H
#define PFL_TRACEPOINT_TRACING_H

#include "base/arena.h"

#include <perflens/tracepoint.h>

/* pfl_tracing_decode() into an arena. After PFL_MALFORMED, which describes the first fault,
 * `tracing` still has every format that could be read. */
int pfl_tracing_salvage(struct pfl_tracing *tracing, struct pfl_bytes bytes,
                        struct pfl_arena *arena, struct pfl_error *err);

#endif
