/* Profiles and comparisons as flame graphs, and comparisons as tables. What export.h says of names
 * and failures holds here too. */
#ifndef PERFLENS_FLAME_H
#define PERFLENS_FLAME_H

#include "compare.h"
#include "export.h"

PFL_BEGIN_API

enum pfl_flame_format {
    PFL_FLAME_PAGE, /* one HTML file that needs nothing else */
    PFL_FLAME_SVG,  /* a picture without scripts */
};

struct pfl_flame_options {
    size_t size;
    enum pfl_flame_format format;
    const char *title; /* by default, the name of the busiest thread */
};

/* The profile needs PFL_WITH_STACKS. The picture shows pfl_profile_chosen_event(). The page offers
 * every event that has rows; it has source lines with PFL_WITH_LINES, and with PFL_WITH_SAMPLES a
 * timeline, for which the samples must be of one recording. */
int pfl_write_flame(FILE *file, const struct pfl_profile *profile,
                    const struct pfl_flame_options *options, struct pfl_error *err);

/* The stacks after, coloured by how each has changed. */
int pfl_write_flame_of_changes(FILE *file, const struct pfl_comparison *comparison,
                               const struct pfl_flame_options *options, struct pfl_error *err);

struct pfl_changes_options {
    size_t size;
    enum pfl_notation notation;
    double least_share; /* functions below it on both sides are left out, unless they regressed */
    bool marks_regressions;
    double regression_limit; /* see pfl_is_regression() */
    bool colour;
};

/* A row for each function, in the order of pfl_comparison_change(). */
int pfl_write_changes(FILE *file, const struct pfl_comparison *comparison,
                      const struct pfl_changes_options *options, struct pfl_error *err);

PFL_END_API

#endif
