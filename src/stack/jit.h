/* The functions in generated code. Each becomes a module of its own when a frame first lands in it,
 * so that an address that is reused stays two places. */
#ifndef PFL_STACK_JIT_H
#define PFL_STACK_JIT_H

#include "base/table.h"

#include <perflens/process.h>

struct pfl_resolver;

/* The module for an address in anonymous memory, at the time of the sample at hand: `anonymous`
 * itself if nothing names it. Sets resolver->out_of_memory if that happens. */
const struct pfl_module *pfl_jit_module(struct pfl_resolver *resolver,
                                        const struct pfl_module *anonymous, uint64_t address);

void pfl_jits_free(struct pfl_table *jits);

#endif
