/* The sampler, as its own parts and the profile see it. */
#ifndef PFL_STACK_SAMPLER_H
#define PFL_STACK_SAMPLER_H

#include "select/selector.h"
#include "stack/deferred.h"

#include <perflens/stack.h>

struct pfl_sampler {
    struct pfl_selector *selector;
    struct pfl_deferred deferred;

    const struct pfl_selected *sample;  /* the last one */
    const struct process *process;      /* its process */
    const struct pfl_array *user_chain; /* its deferred part, if that came */
    PFL_VECTOR(struct pfl_frame) frames;
    struct pfl_stack stack;

    struct pfl_symbolizer *symbolizer;
    PFL_VECTOR(const struct pfl_binary *) binaries; /* by module index; NULL until loaded */
    size_t build_ids_seen;
};

/* Lets the loading of a module's binary begin, ahead of pfl_sampler_binary(). */
int pfl_sampler_prefetch(struct pfl_sampler *sampler, const struct pfl_module *module,
                         struct pfl_error *err);

/* The verdict on a frame in a binary of this status. */
enum pfl_naming pfl_naming_of(enum pfl_binary_status status, bool has_name);

#endif
