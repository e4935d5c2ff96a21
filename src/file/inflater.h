/* The contents of a file's compressed records. They form one zstd stream that is flushed but never
 * ended, and an inner record may span several of them. */
#ifndef PFL_FILE_INFLATER_H
#define PFL_FILE_INFLATER_H

#include "file/input.h"

#include <zstd.h>

struct pfl_inflater {
    struct pfl_input contents;
    ZSTD_DStream *zstd;
    ZSTD_inBuffer pending;
    bool is_active;       /* the last payload may still have output */
    bool is_within_block; /* zstd holds input that gives no output until more comes */
};

/* The payload must stay in place while the inflater is active. */
void pfl_inflater_feed(struct pfl_inflater *inflater, struct pfl_bytes payload, uint64_t offset);

/* Adds to contents.window, and clears is_active once the payload is used up. */
int pfl_inflater_run(struct pfl_inflater *inflater, uint64_t wanted, struct pfl_error *err);

void pfl_inflater_close(struct pfl_inflater *inflater);

#endif
