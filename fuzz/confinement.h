/* Inputs name paths. While a target runs, every path outside a scratch folder is missing. */
#ifndef FUZZ_CONFINEMENT_H
#define FUZZ_CONFINEMENT_H

#include <perflens/binary.h>

void confine(void);
void release(void);

/* Makes or replaces a file in the folder, or in its "tmp". The path is lent until the next call. */
const char *put_file(const char *name, struct pfl_bytes contents);

/* With the folder as the symfs and as the build-id cache. */
struct pfl_symbolizer_options confined_names(void);

#endif
