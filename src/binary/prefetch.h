/* A queue of modules that one background thread works through. The thread ends when the queue is
 * empty, and a later module starts another. All calls come from the owner's thread. */
#ifndef PFL_BINARY_PREFETCH_H
#define PFL_BINARY_PREFETCH_H

#include "base/pool.h"
#include "base/vector.h"

#include <perflens/binary.h>

#include <pthread.h>

/* `kernel` is the last PFL_MODULE_KERNEL that the queue has reached, or NULL. */
typedef void pfl_prefetch_work(void *context, const struct pfl_module *module,
                               const struct pfl_module *kernel);

struct pfl_prefetcher {
    pfl_prefetch_work *work;
    void *context;

    /* The owner's. */
    struct pfl_pool strings;
    struct pfl_table seen;
    pthread_t thread;
    bool must_join;

    /* The thread's. */
    struct pfl_module kernel;

    pthread_mutex_t lock; /* guards the rest */
    PFL_VECTOR(struct pfl_module) queue;
    size_t taken;
    bool is_working;
};

void pfl_prefetcher_init(struct pfl_prefetcher *prefetcher, pfl_prefetch_work *work, void *context);
/* Drops the work that has not begun. */
void pfl_prefetcher_free(struct pfl_prefetcher *prefetcher);

/* Copies the module, unless it has been seen. Without memory or a thread, the work is not done. */
void pfl_prefetcher_add(struct pfl_prefetcher *prefetcher, const struct pfl_module *module);

/* Afterwards, and until the next module is added, whatever the work touches is the owner's. */
void pfl_prefetcher_wait(struct pfl_prefetcher *prefetcher);

#endif
