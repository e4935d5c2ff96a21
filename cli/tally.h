/* Counts over one run or several, and their three forms: a table, perf's CSV, and JSON. */
#ifndef CLI_TALLY_H
#define CLI_TALLY_H

#include "command.h"

/* The mean and spread of a series, by Welford's method. */
struct series {
    uint64_t count;
    long double mean, squares;
};

struct tally_row {
    const struct pfl_event_spec *event;
    bool is_supported;
    struct series value; /* of the runs in which it was counted */
    struct series raw, time_enabled, time_running;
};

struct tally {
    struct tally_row *rows;
    size_t row_count;
    struct series elapsed; /* in ns */
    int64_t time;          /* of an interval's end, in ns since the start; else 0 */
};

struct tally_form {
    enum pfl_notation notation;
    const char *separator; /* for CSV, or NULL */
};

void tally_add(struct tally_row *row, struct pfl_count count);
void series_add(struct series *series, uint64_t value);

void tally_write(FILE *file, const struct tally *tally, struct tally_form form);

#endif
