/* Options structs that carry their size. */
#ifndef PFL_BASE_OPTIONS_H
#define PFL_BASE_OPTIONS_H

#include <perflens/base.h>

/* Copies the caller's options, which may be NULL, older or newer, into `ours`. Fields that the
 * caller lacks become zero; fields that we lack must be zero. */
int pfl_options_copy(void *ours, size_t our_size, const void *theirs, struct pfl_error *err);

#endif
