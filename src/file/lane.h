/* One sequence of records as a source: a data section, a pipe, or a part of a directory. It finds
 * where each record ends, unpacks the compressed ones, and notes where the sequence is damaged. */
#ifndef PFL_FILE_LANE_H
#define PFL_FILE_LANE_H

#include "file/input.h"
#include "stream/damage.h"

struct pfl_lane_spec {
    struct pfl_input input; /* at the first record */
    bool swap;
    const char *name;          /* "data.3", or NULL if it is the only one; must outlive the lane */
    uint64_t promised_end;     /* where the header says that the records end, or 0 */
    struct pfl_damage *damage; /* may be NULL */
};

/* Takes over the input, even if it fails. */
struct pfl_source *pfl_lane_open(struct pfl_lane_spec *spec, struct pfl_error *err);

#endif
