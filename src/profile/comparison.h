/* A comparison holds both sides as the two events of one profile, in which matching functions are
 * one function. So whatever can draw a profile can draw a comparison. */
#ifndef PFL_PROFILE_COMPARISON_H
#define PFL_PROFILE_COMPARISON_H

#include "profile/profile.h"

#include <perflens/compare.h>

enum side {
    SIDE_BEFORE,
    SIDE_AFTER,
    SIDE_COUNT,
};

struct pfl_comparison {
    struct pfl_comparison_options options;
    struct pfl_profile *joint;  /* a row's event is its enum side */
    PFL_VECTOR(double) squares; /* for each row: see struct pfl_amount */
    const char *event_name, *unit;
    struct pfl_change total;
    PFL_VECTOR(struct pfl_change) changes;
    double noise_limit; /* in standard deviations */
};

/* Fills in the members from `joint`, which is empty, to `unit`. */
int pfl_join_sides(struct pfl_comparison *comparison, const struct pfl_profile *const sides[],
                   struct pfl_error *err);

/* Adds a row of the joint profile to the amount of its side. */
void pfl_change_add_row(struct pfl_change *change, const struct pfl_comparison *comparison,
                        size_t row);

static inline void pfl_amount_add(struct pfl_amount *sum, const struct pfl_amount *part)
{
    sum->samples += part->samples;
    sum->weight += part->weight;
    sum->squares += part->squares;
}

/* The limit that noise passes once in a hundred comparisons of this many functions. */
double pfl_noise_limit(size_t function_count);
/* Sets a change's shares and noise marks from its amounts. */
void pfl_change_judge(struct pfl_change *change, const struct pfl_change *total,
                      double noise_limit);

#endif
