/* A profile's rows, added up by some of their properties. */
#ifndef PFL_PROFILE_TOTALS_H
#define PFL_PROFILE_TOTALS_H

#include "profile/profile.h"

/* The properties that were not asked for are zero. */
struct total_key {
    uint64_t offset; /* of an address that has no symbol */
    const char *host, *comm, *module_name, *symbol, *file;
    uint32_t event, pid, tid, cpu, line;
    uint32_t is_kernel;
};

struct pfl_total {
    struct total_key key;
    uint64_t samples, period;             /* taken right there */
    uint64_t total_samples, total_period; /* there, or in something that it called */
    bool is_inlined;                      /* wherever it occurs */
    size_t last_row;                      /* + 1; so that recursion counts once */
};

/* Fills an empty table with struct pfl_total. `keys` has a bit for each enum pfl_sort_key. Without
 * `children`, the total weights stay zero. False if memory runs out. */
bool pfl_totals_add_up(struct pfl_table *totals, const struct pfl_profile *profile, unsigned keys,
                       bool children);

#endif
