/* Gives the events and addresses of one recording their entries in a profile. Set `profile` and
 * `sampler`, and zero the rest. False and NULL mean that memory ran out. */
#ifndef PFL_PROFILE_NAMER_H
#define PFL_PROFILE_NAMER_H

#include "profile/profile.h"
#include "stack/sampler.h"

/* What one address stands for. */
struct pfl_place {
    struct pfl_place_key {
        uint64_t offset, module;
    } key;
    uint32_t first, count; /* of its frames in the namer's `frames`, the outermost first */
    enum pfl_naming naming;
};

struct pfl_namer {
    struct pfl_profile *profile;
    struct pfl_sampler *sampler;
    PFL_VECTOR(uint32_t) events; /* the profile's index by the reader's, if the event is wanted */
    PFL_VECTOR(uint32_t) frames;
    struct pfl_table places, modules, used_events;
};

/* Adds those that the reader has learnt of since the last call. */
bool pfl_namer_add_events(struct pfl_namer *namer);

/* `module` may be NULL. The result is lent until the next call. */
const struct pfl_place *pfl_namer_place(struct pfl_namer *namer, const struct pfl_module *module,
                                        uint64_t offset);

/* Hints to the CPU that this place is soon to be asked for. */
void pfl_namer_expect(const struct pfl_namer *namer, const struct pfl_module *module,
                      uint64_t offset);

/* Tells the profile of the recording's losses and damage, and of its binaries' problems. */
bool pfl_namer_finish(struct pfl_namer *namer);
void pfl_namer_free(struct pfl_namer *namer);

#endif
