/* The formats of other tools: pprof, the Firefox Profiler, and rows for databases. See
 * docs/exports.md. Names stay text, and failures to write are reported, as in export.h. */
#ifndef PERFLENS_INTERCHANGE_H
#define PERFLENS_INTERCHANGE_H

#include "profile.h"

#include <stdio.h>

PFL_BEGIN_API

/* The bits of enum pfl_profile_detail that each format has a place for, besides PFL_WITH_INLINES.
 * A profile with fewer gives a valid file with less in it. */
enum pfl_format_detail {
    PFL_JSONL_DETAIL = PFL_WITH_STACKS | PFL_WITH_LINES,
    PFL_PPROF_DETAIL = PFL_WITH_STACKS | PFL_WITH_LINES | PFL_WITH_ADDRESSES,
    PFL_FIREFOX_DETAIL =
        PFL_WITH_STACKS | PFL_WITH_LINES | PFL_WITH_SAMPLES | PFL_WITH_TRACES | PFL_WITH_LIFETIMES,
};

enum pfl_packing {
    PFL_PLAIN,
    PFL_GZIP,
};

/* pprof's profile.proto, in gzip. PFL_LIMIT if over 1,024 events have samples. */
int pfl_write_pprof(FILE *file, const struct pfl_profile *profile, struct pfl_error *err);

/* The Firefox Profiler's processed format. PFL_INVALID unless the profile is of one recording, and
 * has PFL_WITH_SAMPLES. */
int pfl_write_firefox(FILE *file, const struct pfl_profile *profile, enum pfl_packing packing,
                      struct pfl_error *err);

/* Writes a line of JSON for each wanted sample as it reads it. Fails as pfl_profile_add() does.
 * The outputs of several calls may follow one another in a file, even in gzip.
 *
 * Open a profile for these calls alone. It gives the detail, and gains the events, modules and
 * quality, but no stacks or rows. */
int pfl_write_jsonl(FILE *file, struct pfl_profile *profile, struct pfl_reader *reader,
                    const struct pfl_sampler_options *options, enum pfl_packing packing,
                    struct pfl_error *err);

PFL_END_API

#endif
