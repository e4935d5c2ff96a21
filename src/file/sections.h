/* Reading the sections that surround the records of a file: attrs, ids and features. */
#ifndef PFL_FILE_SECTIONS_H
#define PFL_FILE_SECTIONS_H

#include "file/header.h"
#include "file/medium.h"
#include "file/metadata.h"

/* Fills `metadata`, and gives the offset where the records should end: 0 if the file was never
 * finished, so that they go on to its end. Only the lack of attrs is fatal; all else is damage. */
int pfl_sections_read(const struct pfl_medium *medium, const struct file_header *header,
                      struct pfl_metadata *metadata, uint64_t *records_end, struct pfl_error *err);

#endif
