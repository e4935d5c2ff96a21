/* A window onto bytes that arrive in blocks: read, mapped, inflated, or in the caller's memory. */
#ifndef PFL_FILE_INPUT_H
#define PFL_FILE_INPUT_H

#include "file/lookahead.h"

struct pfl_input {
    struct pfl_window window;
    struct pfl_supply *supply;
    uint8_t *room_end; /* the window can grow in place up to here; NULL if it is not a buffer */

    struct pfl_medium medium;
    uint64_t end_offset;
    struct pfl_lookahead *lookahead;
    bool is_mapped;
    bool is_silent; /* its bytes do not count as progress */
};

/* For the bytes of `medium` from `offset` up to `end_offset`. */
struct pfl_input pfl_input_of(struct pfl_supply *supply, const struct pfl_medium *medium,
                              uint64_t offset, uint64_t end_offset);
void pfl_input_close(struct pfl_input *input);

/* Has a thread bring in the rest ahead of need, if that pays. */
void pfl_input_look_ahead(struct pfl_input *input);

/* Grows the window to at least `size` bytes. Returns 1, or 0 if the input ends first: the window
 * then holds all that was left. Bytes that were in the window may move. */
int pfl_input_need(struct pfl_input *input, uint64_t size, struct pfl_error *err);

/* For whoever fills the window by other means: makes room behind it, on the way to `size` bytes in
 * all. Returns the first free byte, or NULL if memory runs out. */
uint8_t *pfl_input_make_room(struct pfl_input *input, uint64_t size);

#endif
