/* Signs that a pipe or a directory, whose size no header gives, was cut between two records. */
#ifndef PFL_FILE_ENDING_H
#define PFL_FILE_ENDING_H

#include "stream/stream.h"

/* What perf's own records have told. A zeroed one knows nothing. */
struct pfl_ending {
    bool has_finished_init; /* as from `perf record` 6.0 on */
    bool promises_end_mark, has_end_mark;
};

void pfl_ending_note(struct pfl_ending *ending, const struct pfl_record *record);

/* `stream` is a reader's, and has given its last record. */
void pfl_ending_check(struct pfl_stream *stream);

#endif
