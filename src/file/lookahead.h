/* Brings in the next pieces of a file on another thread, while the records before them are decoded.
 * The kernel's work, to copy or to map each page, is a third to two thirds of reading a file. */
#ifndef PFL_FILE_LOOKAHEAD_H
#define PFL_FILE_LOOKAHEAD_H

#include "file/blocks.h"

struct pfl_lookahead;

/* For the bytes from `offset` up to `end_offset`. NULL if they are too few to pay for a thread, or
 * if there is no thread or memory. */
struct pfl_lookahead *pfl_lookahead_start(struct pfl_supply *supply,
                                          const struct pfl_medium *medium, uint64_t offset,
                                          uint64_t end_offset, bool is_mapped);

/* Adds the next piece to a window that ends where the last piece did. Bytes that were in the window
 * may move. False if that cannot be done, for whatever reason: then stop it, and read on without,
 * which gives the cause if there is one. */
bool pfl_lookahead_extend(struct pfl_lookahead *lookahead, struct pfl_window *window);

/* Takes NULL. */
void pfl_lookahead_stop(struct pfl_lookahead *lookahead);

#endif
