/* Telling perf.data from what people mistake for it. */
#ifndef PFL_FILE_SNIFF_H
#define PFL_FILE_SNIFF_H

#include <perflens/base.h>

/* 8 if the bytes begin with a magic number of perf.data, or else 0. */
size_t pfl_magic_size(struct pfl_bytes bytes);

/* How many of the first bytes are text: all of them, or else as many whole lines as there are. */
size_t pfl_text_size(struct pfl_bytes bytes);

/* How much of the first line to quote in a message. */
int pfl_excerpt_size(struct pfl_bytes text);

/* Fails with PFL_WRONG_FORMAT, and says what the first bytes of a file seem to be instead. */
int pfl_fail_wrong_format(struct pfl_bytes start, struct pfl_error *err);

#endif
