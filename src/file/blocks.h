/* The blocks that hold a recording's bytes: buffers, which are used again, and mappings. */
#ifndef PFL_FILE_BLOCKS_H
#define PFL_FILE_BLOCKS_H

#include "file/medium.h"
#include "stream/source.h"

enum {
    /* Small enough to be still in the core's cache when its records are decoded. */
    PFL_BUFFER_SIZE = 256 << 10,
    PFL_MAPPING_SIZE = 8 << 20,
};

/* What the inputs of one reader share. It outlives them and their blocks. */
struct pfl_supply {
    struct pfl_buffer_block *spare;
    void (*progress)(void *context, uint64_t done, uint64_t total);
    void *context;
    uint64_t done, total;
    uint64_t buffered;         /* the size of all its buffers, spare ones too */
    uint64_t packed, inflated; /* what zstd has taken and given */
};

struct pfl_buffer_block {
    struct pfl_block block;
    struct pfl_supply *supply;
    struct pfl_buffer_block *next_spare;
    size_t capacity;
    uint8_t bytes[];
};

/* The caller is its one user. NULL if memory runs out. */
struct pfl_buffer_block *pfl_supply_buffer(struct pfl_supply *supply, size_t capacity);

void pfl_supply_free(struct pfl_supply *supply);

/* Opens a window onto bytes of a file or of memory, which the caller is the one user of. */
int pfl_map_window(const struct pfl_medium *medium, uint64_t offset, size_t size,
                   struct pfl_window *window, struct pfl_error *err);

#endif
