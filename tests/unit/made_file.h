/* A perf.data that is spelled out without the library's writer, and what a reader makes of it. */
#ifndef TESTS_MADE_FILE_H
#define TESTS_MADE_FILE_H

#include "spelling.h"

#include <perflens/file.h>

struct made_event {
    uint64_t sample_type, read_format;
    bool inherits;
};

/* Set the first members, and spell the records and features. Event N is software event N, with a
 * period of 1000, sample_id_all, and the ids 10 + N and 20 + N. */
struct made_file {
    bool is_pipe;
    bool is_unfinished; /* as a killed perf leaves it */
    bool has_short_longs;
    struct made_event events[3]; /* up to one whose sample_type is 0 */

    struct spelled records; /* its byte order is the file's */
    const char *features[PFL_FEATURE_LIMIT];

    struct spelled whole;  /* set by make_file() */
    size_t records_offset; /* likewise */
};

void make_file(struct made_file *file);
/* Makes the file first. */
struct pfl_reader *open_made(struct made_file *file, enum pfl_order order);
void free_made(struct made_file *file);

#endif
