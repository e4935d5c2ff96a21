/* Where a recording's bytes are kept: a file, a pipe, or the caller's memory. */
#ifndef PFL_FILE_MEDIUM_H
#define PFL_FILE_MEDIUM_H

#include <perflens/base.h>

#include <sys/types.h>

struct pfl_medium {
    int fd; /* -1 for memory */
    const uint8_t *memory;
    bool is_seekable;
    uint64_t start;                /* of the recording within the descriptor's file */
    uint64_t size;                 /* UINT64_MAX for a pipe */
    struct pfl_bytes already_read; /* the start of a pipe */
};

/* Reads from a medium that has a descriptor. Returns how many bytes came, 0 at the end, or a
 * negative cause. */
ssize_t pfl_medium_read_some(const struct pfl_medium *medium, uint64_t offset, void *bytes,
                             size_t size, struct pfl_error *err);

/* Reads exactly `size` bytes of a seekable medium, or fails with PFL_TRUNCATED. */
int pfl_medium_read(const struct pfl_medium *medium, uint64_t offset, void *bytes, size_t size,
                    struct pfl_error *err);

#endif
