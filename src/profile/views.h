/* The tally of a view: time on and off the CPU, in nanoseconds, as one event of index 0. */
#ifndef PFL_PROFILE_VIEWS_H
#define PFL_PROFILE_VIEWS_H

#include "profile/tally.h"

/* In place of pfl_tally_scan(). Fails with PFL_INVALID if the recording cannot give the view. */
int pfl_view_scan(struct pfl_tally *tally, struct pfl_sampler *sampler, enum pfl_view view,
                  struct pfl_error *err);

#endif
