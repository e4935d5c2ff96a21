/* A source of encoded records: one file, one pipe, one part of a directory. */
#ifndef PFL_STREAM_SOURCE_H
#define PFL_STREAM_SOURCE_H

#include <perflens/base.h>

enum {
    /* How much of a file Linux maps at a fault, unless it is tuned otherwise. */
    PFL_FAULT_AROUND = 64 << 10,
};

/* Memory that holds records. It stays in place, unchanged, while it has users. */
struct pfl_block {
    size_t users;
    void (*recycle)(struct pfl_block *block);
};

static inline struct pfl_block *pfl_block_retain(struct pfl_block *block)
{
    block->users++;
    return block;
}

static inline void pfl_block_release(struct pfl_block *block)
{
    if (block && --block->users == 0)
        block->recycle(block);
}

/* The bytes of one block that are yet to be taken. */
struct pfl_window {
    const uint8_t *at, *end;
    struct pfl_block *block;
    uint64_t offset; /* in the file, of `at` */
    bool inflated;   /* then the offset is that of the compressed record, and stands still */
};

static inline size_t pfl_window_size(const struct pfl_window *window)
{
    return (size_t)(window->end - window->at);
}

static inline void pfl_window_skip(struct pfl_window *window, size_t size)
{
    window->at += size;
    window->offset += window->inflated ? 0 : size;
}

/* Lets go of the window's block, and takes over the caller's use of another. */
static inline void pfl_window_move(struct pfl_window *window, struct pfl_block *block,
                                   const uint8_t *at, size_t size)
{
    pfl_block_release(window->block);
    window->block = block;
    window->at = at;
    window->end = at + size;
}

struct pfl_source {
    /* Its user takes whole kernel records and rounds from here without asking. For all else it
     * calls `fill`. */
    struct pfl_window *window;

    /* Makes `window` begin with a whole record, and returns that record's size; 0 at the end.
     * Damage is no error: the source notes it, and goes on or ends. */
    ptrdiff_t (*fill)(struct pfl_source *source, struct pfl_error *err);

    /* Opens a second, silent pass over the same records. NULL if they can be read only once. */
    struct pfl_source *(*reopen)(const struct pfl_source *source, struct pfl_error *err);

    void (*close)(struct pfl_source *source);
};

#endif
