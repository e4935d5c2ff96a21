/* From a sample's registers and its copy of the stack to the frames of its user part. */
#ifndef PFL_STACK_UNWINDER_H
#define PFL_STACK_UNWINDER_H

#include "stack/resolver.h"

/* Appends the frames to resolver->frames. Returns an enum pfl_stack_end, or PFL_NO_MEMORY. */
int pfl_unwind(struct pfl_resolver *resolver);

/* An AArch64 function that has made no frame record is missing its caller in a chain of frame
 * pointers. If `innermost` is such a one, gives that caller's address from the sampled link
 * register, and returns 1. Else 0, or PFL_NO_MEMORY. */
int pfl_unwind_link(struct pfl_resolver *resolver, const struct pfl_frame *innermost,
                    uint64_t *return_address);

#endif
