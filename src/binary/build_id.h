/* Finding and comparing GNU build ids. */
#ifndef PFL_BINARY_BUILD_ID_H
#define PFL_BINARY_BUILD_ID_H

#include <perflens/base.h>

/* The id among ELF notes whose headers are in this machine's byte order. Empty if there is none. */
struct pfl_bytes pfl_build_id_in_notes(struct pfl_bytes notes, size_t alignment);

/* An id as a recording would hold it. */
struct pfl_build_id pfl_build_id_cut(struct pfl_bytes whole);

/* False if either is empty. */
bool pfl_build_id_matches(const struct pfl_build_id *recorded, struct pfl_bytes whole);

static inline struct pfl_bytes pfl_build_id_bytes(const struct pfl_build_id *id)
{
    return (struct pfl_bytes){id->bytes, id->size};
}

#endif
