/* What the commands do with a recording, with their output checked and thrown away. */
#ifndef FUZZ_JOBS_H
#define FUZZ_JOBS_H

#include "confinement.h"
#include "harness.h"

/* NULL if it is refused. */
struct pfl_reader *open_recording(struct pfl_bytes recording, enum pfl_order order);

/* For a step that may fail on bad input. True if it did not. */
bool succeeded(int result, const struct pfl_error *err);

/* NULL if the recording is refused. */
struct pfl_profile *read_profile(struct pfl_bytes recording,
                                 const struct pfl_symbolizer_options *names,
                                 struct pfl_profile_options options);

void write_script(struct pfl_bytes recording, const struct pfl_symbolizer_options *names,
                  const char *fields);

/* Folded stacks and `script`, with every name, inlined call and line. */
void write_names(struct pfl_bytes recording, const struct pfl_symbolizer_options *names);

/* Folded stacks, a report, flame graphs and pprof. */
void write_profile(const struct pfl_profile *profile);

/* If pfl_rewrite() succeeds, its output must read as a whole recording. */
void check_rewrite(struct pfl_bytes recording, struct pfl_rewrite_options options);

/* The input is a recording and then a file that it needs, which gets this name in the symfs. */
void write_names_with_file(struct pfl_bytes input, const char *name);

#endif
