/* The sampler, as its own parts and the profile see it. */
#ifndef PFL_STACK_SAMPLER_H
#define PFL_STACK_SAMPLER_H

#include "select/selector.h"
#include "stack/deferred.h"
#include "stack/resolver.h"

struct pfl_sampler {
    struct pfl_selector *selector;
    struct pfl_deferred deferred;
    bool gives_other_records;
    bool gives_every_record; /* whatever the filter says */

    const struct pfl_selected *sample; /* the last one */
    struct pfl_resolver resolver;

    /* If set, it sees each record that is no sample, after the history has. */
    void (*observe)(void *observer, struct pfl_history *history, const struct pfl_record *record);
    void *observer;
};

#endif
