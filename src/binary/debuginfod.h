/* Files from the servers in $DEBUGINFOD_URLS. libdebuginfod brings libcurl and a TLS library, which
 * take longer to load than a small report takes, so it is loaded only if that variable is set. */
#ifndef PFL_BINARY_DEBUGINFOD_H
#define PFL_BINARY_DEBUGINFOD_H

#include "base/table.h"

#include <perflens/base.h>

struct pfl_store;

/* A zeroed one has not been used. */
struct pfl_debuginfod {
    void *library, *client;
    bool has_tried;
    const char *problem; /* why there is no client, though servers are named */
    struct pfl_table answers;
};

enum pfl_fetch_kind {
    PFL_FETCH_EXECUTABLE,
    PFL_FETCH_DEBUG_FILE,
};

/* The path of the file in the client's cache, or NULL. Each file is asked for once. */
const char *pfl_debuginfod_fetch(struct pfl_store *store, struct pfl_bytes id,
                                 enum pfl_fetch_kind kind);
void pfl_debuginfod_free(struct pfl_debuginfod *debuginfod);

#endif
