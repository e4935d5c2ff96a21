/* Where names come from, and what to say when they could not be had. */
#ifndef CLI_NAMES_H
#define CLI_NAMES_H

#include "command.h"

/* --symfs and its like, into a struct pfl_symbolizer_options, which it also initializes. */
extern const struct argp names_options;

/* The warnings about binaries: each once, and only the first few. */
void say_profile_problems(const struct pfl_profile *profile);
void say_script_problems(const struct pfl_script *script);

/* The closing line: what was lost, left unnamed or cut short. */
void say_quality(const struct pfl_quality *quality);
/* Its part about stacks that were cut, from their counts by enum pfl_stack_end. */
void add_truncated_stacks(const uint64_t stacks[]);

#endif
