/* Opening paths that a recording chose. Failures are PFL_SYSTEM, PFL_WRONG_FORMAT for what is not a
 * regular file, or PFL_NO_MEMORY. */
#ifndef PFL_BINARY_FILES_H
#define PFL_BINARY_FILES_H

#include "base/buffer.h"

#include <sys/stat.h>

/* A descriptor. It never blocks, and opens no FIFO or device. */
int pfl_open_regular_file(const char *path, struct stat *status, struct pfl_error *err);

/* Appends the file and a NUL that is not counted. Files of /proc and /sys may be read.
 * One of over 256 MiB is PFL_LIMIT. */
int pfl_read_regular_file(const char *path, struct pfl_buffer *contents, struct pfl_error *err);
/* The same for a path that the user chose, which may be a pipe. */
int pfl_read_file_or_pipe(const char *path, struct pfl_buffer *contents, struct pfl_error *err);

#endif
