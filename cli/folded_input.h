/* Folded stacks in place of a recording. */
#ifndef CLI_FOLDED_INPUT_H
#define CLI_FOLDED_INPUT_H

#include "input.h"

enum {
    EXAMINED_SIZE = 64 << 10,
};

/* Whether a file or a pipe begins with folded stacks. What it takes from a pipe stays in `start`,
 * and is noted in `source`. -1, with errno, if looking fails. */
int holds_folded(struct source *source, uint8_t start[EXAMINED_SIZE]);

/* Adds the input at `index`, which is open as `source` and stays so. Returns an exit status. */
int add_folded(struct pfl_profile *profile, const struct input *input, size_t index,
               struct source *source);

/* Says how the profile's counts were understood, if not as samples. */
void say_folded_unit(const struct pfl_profile *profile);

#endif
