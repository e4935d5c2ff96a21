/* The directory that `perf record --threads` or `--kcore` writes. Its file "data" has the header;
 * "data.0", "data.1" and so on are bare records. */
#ifndef PFL_FILE_DIRECTORY_H
#define PFL_FILE_DIRECTORY_H

#include "file/reader.h"

/* Adds a lane for each part, if the header says that there are parts, and finds kallsyms. */
int pfl_directory_add_parts(struct pfl_reader *reader, const char *directory, bool has_parts,
                            struct pfl_error *err);

#endif
