/* Finding a process's perf map or jitdump, and judging whether it is that process's. */
#ifndef PFL_BINARY_JIT_SEARCH_H
#define PFL_BINARY_JIT_SEARCH_H

#include "binary/jit_log.h"

#include <perflens/binary.h>

/* Fills an empty log from `dump`, a mapped jitdump, or if that is NULL from the perf map of `pid`.
 * Returns 1; 0 if there is no perf map; PFL_NO_MEMORY; or another cause, and a sentence, for a file
 * that is refused. */
int pfl_jit_search(struct pfl_symbolizer *symbolizer, uint32_t pid, const struct pfl_module *dump,
                   struct pfl_jit_log *log, struct pfl_error *err);

/* A binary without names, for generated code whose log was refused. NULL if memory runs out. */
const struct pfl_binary *pfl_jit_refusal(struct pfl_arena *arena, const struct pfl_error *why);

#endif
