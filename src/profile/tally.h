/* The samples of one recording, added up by address. Nothing has a name yet, so that the loop over
 * the samples stays short, and each address is named once. A zeroed tally is empty. */
#ifndef PFL_PROFILE_TALLY_H
#define PFL_PROFILE_TALLY_H

#include "stack/sampler.h"

#include <perflens/profile.h>

/* In place of a module's index. */
#define TALLY_NO_MODULE PFL_NO_INDEX
#define TALLY_CUT (PFL_NO_INDEX - 1) /* the offset is an enum pfl_stack_end */

struct tally_stack {
    struct tally_call {
        uint64_t offset; /* for a caller, of the call's last byte */
        uint32_t module;
        uint32_t caller; /* a lower index, or PFL_NO_INDEX */
    } key;
};

struct tally_row {
    struct tally_context {
        uint64_t comm; /* its address */
        uint32_t pid, tid, cpu, event;
        uint32_t stack;
        uint32_t sampled; /* a stack whose innermost frame is the sampled address */
    } key;
    const char *comm;
    uint64_t samples, period;
};

struct pfl_tally {
    unsigned detail;
    struct pfl_table stacks, rows;
    PFL_VECTOR(const struct pfl_module *) modules; /* by index; NULL unless a frame is in it */
    PFL_VECTOR(struct pfl_profile_sample) samples;
};

/* Reads to the end, which may be a damaged one. */
int pfl_tally_scan(struct pfl_tally *tally, struct pfl_sampler *sampler, struct pfl_error *err);
void pfl_tally_free(struct pfl_tally *tally);

#endif
