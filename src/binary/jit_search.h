/* Finding a process's perf map or jitdump, and judging whether it is that process's. */
#ifndef PFL_BINARY_JIT_SEARCH_H
#define PFL_BINARY_JIT_SEARCH_H

#include "binary/jit_log.h"

#include <perflens/binary.h>

/* The way to a log that is still open after its process and its container have gone. */
struct pfl_jit_hold {
    bool is_held;
    int fd; /* of the jitdump, or of the folder in which the perf map is or will be */
    unsigned long inner_pid;
};

/* Holds nothing if the process has gone, or if its perf map will be found anyway. */
struct pfl_jit_hold pfl_jit_hold(uint32_t pid, const struct pfl_module *dump);
void pfl_jit_release(struct pfl_jit_hold *hold);

/* Fills an empty log from `dump`, a mapped jitdump, or if that is NULL from the perf map of `pid`.
 * Returns 1; 0 if there is no perf map; PFL_NO_MEMORY; or another cause, and a sentence, for a file
 * that is refused. */
int pfl_jit_search(struct pfl_symbolizer *symbolizer, uint32_t pid, const struct pfl_module *dump,
                   const struct pfl_jit_hold *hold, struct pfl_jit_log *log, struct pfl_error *err);

/* A binary without names, for generated code whose log was refused. NULL if memory runs out. */
const struct pfl_binary *pfl_jit_refusal(struct pfl_arena *arena, const struct pfl_error *why);

#endif
