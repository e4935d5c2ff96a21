/* A window onto bytes that arrive in blocks: read, mapped, inflated, or in the caller's memory. */
#ifndef PFL_FILE_INPUT_H
#define PFL_FILE_INPUT_H

#include "stream/source.h"

/* Where bytes are kept. */
struct pfl_medium {
    int fd; /* -1 for memory */
    const uint8_t *memory;
    bool is_seekable;
    uint64_t start;                /* of the recording within the descriptor's file */
    uint64_t size;                 /* UINT64_MAX for a pipe */
    struct pfl_bytes already_read; /* the start of a pipe */
};

/* Reads exactly `size` bytes of a seekable medium, or fails with PFL_TRUNCATED. */
int pfl_medium_read(const struct pfl_medium *medium, uint64_t offset, void *bytes, size_t size,
                    struct pfl_error *err);

/* What the inputs of one reader share. It outlives them and their blocks. */
struct pfl_supply {
    struct buffer_block *spare;
    void (*progress)(void *context, uint64_t done, uint64_t total);
    void *context;
    uint64_t done, total;
    uint64_t buffered;         /* the size of all its buffers, spare ones too */
    uint64_t packed, inflated; /* what zstd has taken and given */
};

void pfl_supply_free(struct pfl_supply *supply);

struct pfl_input {
    struct pfl_window window;
    struct pfl_supply *supply;
    uint8_t *room_end; /* the window can grow in place up to here; NULL if it is not a buffer */

    struct pfl_medium medium;
    uint64_t end_offset;
    bool is_mapped;
    bool is_silent; /* its bytes do not count as progress */
};

/* For the bytes of `medium` from `offset` up to `end_offset`. */
struct pfl_input pfl_input_of(struct pfl_supply *supply, const struct pfl_medium *medium,
                              uint64_t offset, uint64_t end_offset);
void pfl_input_close(struct pfl_input *input);

/* Grows the window to at least `size` bytes. Returns 1, or 0 if the input ends first: the window
 * then holds all that was left. Bytes that were in the window may move. */
int pfl_input_need(struct pfl_input *input, uint64_t size, struct pfl_error *err);

/* For whoever fills the window by other means: makes room behind it, on the way to `size` bytes in
 * all. Returns the first free byte, or NULL if memory runs out. */
uint8_t *pfl_input_make_room(struct pfl_input *input, uint64_t size);

#endif
