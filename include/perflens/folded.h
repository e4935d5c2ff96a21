/* Folded stacks as input: the lines "root;...;leaf count" that flame graph tools exchange. */
#ifndef PERFLENS_FOLDED_H
#define PERFLENS_FOLDED_H

#include "profile.h"

#include <stdio.h>

PFL_BEGIN_API

/* The event of all folded stacks in a profile. Its period is the sum of their counts, in one of
 * these units: the second if any count has a fraction. */
#define PFL_FOLDED_EVENT "folded"
#define PFL_FOLDED_COUNTS "counts"
#define PFL_FOLDED_MILLIONTHS "millionths"

/* Whether the first bytes of a file, which may end anywhere, are folded stacks. */
bool pfl_seems_folded(struct pfl_bytes start);

/* Reads `file` to its end, and leaves it open. Its stacks belong to a thread with an empty name and
 * ids of PFL_NO_ID, and add nothing to pfl_profile_sample().
 *
 * A count is a number of samples, unless docs/flame-graphs.md says that it must be a weight; the
 * rows then have the fewest samples that could explain it.
 *
 * Fails with PFL_MALFORMED or PFL_LIMIT and the number of the line, or with PFL_SYSTEM; then the
 * profile can only be closed. */
int pfl_profile_add_folded(struct pfl_profile *profile, FILE *file, struct pfl_error *err);

PFL_END_API

#endif
