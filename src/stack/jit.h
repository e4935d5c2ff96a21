/* The functions in generated code. Each becomes a module of its own when a frame first lands in it,
 * so that an address that is reused stays two places. */
#ifndef PFL_STACK_JIT_H
#define PFL_STACK_JIT_H

#include "base/table.h"

#include <perflens/process.h>

struct pfl_embedded;
struct pfl_resolver;

/* The module for an address in anonymous memory, at the time of the sample at hand: `anonymous`
 * itself if nothing names it. Sets resolver->out_of_memory if that happens.
 *
 * With resolver->notes_generated_code it only notes the address, and names nothing: a live JIT has
 * not finished its log. */
const struct pfl_module *pfl_jit_module(struct pfl_resolver *resolver,
                                        const struct pfl_module *anonymous, uint64_t address);

/* Reads the logs, and adds what they say of the addresses that were noted. False if memory runs
 * out.
 */
bool pfl_jits_embed(struct pfl_resolver *resolver, struct pfl_embedded *section);

void pfl_jits_free(struct pfl_table *jits);

#endif
