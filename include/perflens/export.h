/* Records, summaries and profiles as text. Whatever bytes a name holds, the output is valid UTF-8
 * and has no control characters. A function that writes to a FILE flushes it, and fails with
 * PFL_SYSTEM if a write does. */
#ifndef PERFLENS_EXPORT_H
#define PERFLENS_EXPORT_H

#include "profile.h"
#include "summary.h"

#include <stdio.h>

PFL_BEGIN_API

/* Writes a name from a recording, or an error's detail, as harmless text. */
void pfl_write_name(FILE *file, const char *name);
/* The same as a JSON string, in quotes. */
void pfl_write_json_name(FILE *file, const char *name);

enum pfl_notation {
    PFL_TEXT,
    PFL_JSON,
};

/* Writes records, one a line, with every field. */
struct pfl_dump;

/* The file must outlive it. */
struct pfl_dump *pfl_dump_open(FILE *file, enum pfl_notation notation, struct pfl_error *err);
/* The text may wait in a buffer, and a failure to write it may show only at a later call. */
int pfl_dump_add(struct pfl_dump *dump, const struct pfl_record *record, struct pfl_error *err);
int pfl_dump_flush(struct pfl_dump *dump, struct pfl_error *err);
/* Flushes first. */
int pfl_dump_close(struct pfl_dump *dump, struct pfl_error *err);

/* Describes a recording: `summary` is what pfl_summary_read() gave for `reader`. */
int pfl_write_info(FILE *file, const struct pfl_reader *reader, const struct pfl_summary *summary,
                   enum pfl_notation notation, struct pfl_error *err);

/* "comm", "dso" and so on, as `perf report --sort` has them. NULL past the last. */
const char *pfl_sort_key_name(enum pfl_sort_key key);

struct pfl_report_options {
    size_t size;
    enum pfl_notation notation;
    const enum pfl_sort_key *keys; /* the columns; by default comm, dso and symbol */
    size_t key_count;
    bool children;      /* also count a sample for each of its callers; needs PFL_WITH_STACKS */
    double least_share; /* rows below this part of their event, from 0 to 1, are left out */
    bool colour;
};

/* A table for each event, the heaviest rows first. */
int pfl_write_report(FILE *file, const struct pfl_profile *profile,
                     const struct pfl_report_options *options, struct pfl_error *err);

enum pfl_measure {
    PFL_BY_PERIOD,
    PFL_BY_SAMPLES,
};

/* Folded stacks of pfl_profile_chosen_event(), "comm;root;...;leaf weight", each once, sorted. */
int pfl_write_folded(FILE *file, const struct pfl_profile *profile, enum pfl_measure measure,
                     struct pfl_error *err);

PFL_END_API

#endif
