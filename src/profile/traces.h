/* Copies of tracepoint samples and their formats, which outlive the reader. A zeroed one is
 * empty. */
#ifndef PFL_PROFILE_TRACES_H
#define PFL_PROFILE_TRACES_H

#include "base/arena.h"
#include "base/table.h"
#include "base/vector.h"

#include <perflens/profile.h>

struct pfl_traces {
    struct pfl_table table; /* of struct pfl_profile_trace, each once */
    /* Of one recording after another, each by its reader's index of the event. May hold NULL. */
    PFL_VECTOR(struct pfl_tracepoint *) formats;
    size_t first_format; /* of the recording at hand */
    struct pfl_arena bytes;
};

/* The index of a sample's data, or a negative number if memory runs out. */
int32_t pfl_traces_add(struct pfl_traces *traces, const struct pfl_record *record);

static inline const struct pfl_profile_trace *pfl_trace_at(const struct pfl_traces *traces,
                                                           size_t index)
{
    return PFL_TABLE_AT(&traces->table, struct pfl_profile_trace, index);
}

static inline void pfl_traces_end_recording(struct pfl_traces *traces)
{
    traces->first_format = traces->formats.count;
}

void pfl_traces_free(struct pfl_traces *traces);

#endif
