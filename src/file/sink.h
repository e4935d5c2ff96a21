/* The way from a writer to its descriptor: buffered and, for kernel records, compressed.
 * The first failure sticks, and what comes after it is discarded. */
#ifndef PFL_FILE_SINK_H
#define PFL_FILE_SINK_H

#include "base/error.h"

#include <zstd.h>

enum {
    /* What the COMPRESSED feature promises of each record. Readers size their buffers by it. */
    LARGEST_INFLATED_SIZE = 256 << 10,
};

struct pfl_sink {
    int fd;
    uint64_t offset; /* of the next byte, from the first */
    uint8_t *pending;
    size_t pending_size;

    ZSTD_CCtx *zstd; /* NULL without compression */
    uint8_t *chunk;  /* the contents of the next COMPRESSED record */
    size_t chunk_size;
    uint64_t plain_total, packed_total;

    struct pfl_error failure;
};

/* The sink must be zeroed before, and closed after, even if this fails. */
int pfl_sink_open(struct pfl_sink *sink, int fd, int zstd_level, struct pfl_error *err);
void pfl_sink_close(struct pfl_sink *sink);

/* Adds bytes that are never compressed. */
void pfl_sink_put(struct pfl_sink *sink, const void *bytes, size_t size);
/* Adds kernel records. */
void pfl_sink_pack(struct pfl_sink *sink, const void *bytes, size_t size);
/* Compresses what waits for it, and returns the offset at which pfl_sink_put() goes on. */
uint64_t pfl_sink_settle(struct pfl_sink *sink);
void pfl_sink_flush(struct pfl_sink *sink);
/* Flushes, and then overwrites the bytes at a position of the descriptor. */
void pfl_sink_patch(struct pfl_sink *sink, uint64_t position, const void *bytes, size_t size);

static inline int pfl_sink_check(const struct pfl_sink *sink, struct pfl_error *err)
{
    return PFL_UNLIKELY(sink->failure.cause) ? pfl_error_copy(err, &sink->failure) : 0;
}

#endif
