/* What changed between two profiles, function by function. docs/diff.md has the statistics. */
#ifndef PERFLENS_COMPARE_H
#define PERFLENS_COMPARE_H

#include "profile.h"

PFL_BEGIN_API

/* Some of a profile's samples. */
struct pfl_amount {
    uint64_t samples, weight;
    double squares; /* the sum of each sample's weight squared: an estimate of the variance */
};

struct pfl_change {
    const char *name;        /* NULL for the whole profile */
    const char *module_name; /* NULL if it is not known */
    struct pfl_amount before, after;
    double share_before, share_after;     /* from 0 to 1 */
    bool share_is_noise, weight_is_noise; /* sampling alone could explain the difference */
};

/* What must have grown for a change to count. */
enum pfl_criterion {
    PFL_SHARE_AND_WEIGHT,
    PFL_SHARE_ALONE,  /* for recordings of different lengths */
    PFL_WEIGHT_ALONE, /* for the same job on the same machine */
};

struct pfl_comparison_options {
    size_t size;
    bool children; /* also count a sample for each of its callers; needs PFL_WITH_STACKS */
    enum pfl_criterion criterion;
};

struct pfl_comparison;

/* Compares pfl_profile_chosen_event() of `before` with its like in `after`. Neither profile is
 * needed afterwards. Give both PFL_WITH_SAMPLES, or noise is underrated where periods vary widely.
 * Beside folded stacks, give a recording the detail that they were made with.
 * Fails with PFL_UNSUPPORTED if one has no samples, or if their events cannot be compared. */
struct pfl_comparison *pfl_comparison_open(const struct pfl_profile *before,
                                           const struct pfl_profile *after,
                                           const struct pfl_comparison_options *options,
                                           struct pfl_error *err);
void pfl_comparison_close(struct pfl_comparison *comparison);

/* These lend their result until the comparison is closed. */
const struct pfl_change *pfl_comparison_total(const struct pfl_comparison *comparison);
/* The largest change first, and those within noise last. NULL past the end. */
const struct pfl_change *pfl_comparison_change(const struct pfl_comparison *comparison,
                                               size_t index);

/* Whether, by the comparison's criterion, a change is growth beyond noise and of more than `limit`:
 * a part of the whole weight before, or with PFL_SHARE_ALONE a difference of shares. */
bool pfl_is_regression(const struct pfl_comparison *comparison, const struct pfl_change *change,
                       double limit);

PFL_END_API

#endif
