/* Compressed output. */
#ifndef PFL_EXPORT_GZIP_H
#define PFL_EXPORT_GZIP_H

#include "base/buffer.h"

/* Writes a buffer that stayed in memory as one gzip member, flushes the file, and empties the
 * buffer. Reports the buffer's failure, if it had one. */
int pfl_write_gzip(FILE *file, struct pfl_buffer *plain, struct pfl_error *err);

/* For one member that is too large to hold: a stream that packs into `file`, more slowly. fclose()
 * ends the member, and flushes `file`. NULL if memory runs out. */
FILE *pfl_gzip_open(FILE *file);

#endif
