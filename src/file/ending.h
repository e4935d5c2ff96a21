/* Signs that a pipe or a directory, which have no end mark, was cut between two records. */
#ifndef PFL_FILE_ENDING_H
#define PFL_FILE_ENDING_H

#include "stream/stream.h"

/* `stream` is a reader's, and has given its last record. */
void pfl_check_ending(struct pfl_stream *stream);

#endif
