/* Copies of tracepoint samples and their formats, which outlive the reader. A zeroed one is
 * empty. */
#ifndef PFL_PROFILE_TRACES_H
#define PFL_PROFILE_TRACES_H

#include "base/arena.h"
#include "base/vector.h"

#include <perflens/profile.h>

struct pfl_traces {
    PFL_VECTOR(struct pfl_profile_trace) list;
    /* Of one recording after another, each by its reader's index of the event. May hold NULL. */
    PFL_VECTOR(struct pfl_tracepoint *) formats;
    size_t first_format; /* of the recording at hand */
    struct pfl_arena bytes;
};

/* Passes over a sample that has no tracepoint's data. False if memory runs out. */
bool pfl_traces_add(struct pfl_traces *traces, const struct pfl_record *record, size_t sample);

static inline void pfl_traces_end_recording(struct pfl_traces *traces)
{
    traces->first_format = traces->formats.count;
}

void pfl_traces_free(struct pfl_traces *traces);

#endif
