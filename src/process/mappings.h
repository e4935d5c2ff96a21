/* A set of mappings that do not overlap, as a binary radix tree on their last addresses. Sets share
 * their nodes: a change copies only its own path, of at most 64 nodes, so a fork costs the same
 * however much the parent has mapped. NULL is the empty set. */
#ifndef PFL_PROCESS_MAPPINGS_H
#define PFL_PROCESS_MAPPINGS_H

#include <perflens/process.h>

struct pfl_mappings;

struct pfl_mappings *pfl_mappings_share(struct pfl_mappings *set);
void pfl_mappings_release(struct pfl_mappings *set);

/* The lowest mapping that ends above the address, or NULL. It is lent until the next change. */
const struct pfl_mapping *pfl_mappings_from(const struct pfl_mappings *set, uint64_t address);

/* These may replace `*set`. They are false if memory runs out, and it then holds what it did. */

/* The mapping is not empty, and overlaps no other. */
bool pfl_mappings_add(struct pfl_mappings **set, const struct pfl_mapping *mapping);
/* Removes the mapping that ends at `end`, which the set has, and some of those that end after it
 * and by `limit`. At most 128 calls remove any number of those. */
bool pfl_mappings_remove(struct pfl_mappings **set, uint64_t end, uint64_t limit);

#endif
