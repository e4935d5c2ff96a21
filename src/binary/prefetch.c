#include "binary/prefetch.h"

#include "base/thread.h"

#include <stdlib.h>

struct seen_module {
    struct module_key {
        uint64_t path, inode; /* the path's address in the pool stands for its text */
        uint64_t build_id_hash;
    } key;
    bool is_queued;
};

static bool take(struct pfl_prefetcher *prefetcher, struct pfl_module *module)
{
    pthread_mutex_lock(&prefetcher->lock);
    bool has_work = prefetcher->taken < prefetcher->queue.count;
    if (has_work)
        *module = prefetcher->queue.items[prefetcher->taken++];
    prefetcher->is_working = has_work;
    pthread_mutex_unlock(&prefetcher->lock);
    return has_work;
}

static void *work_through_queue(void *argument)
{
    struct pfl_prefetcher *prefetcher = argument;
    for (struct pfl_module module; take(prefetcher, &module);) {
        if (module.kind == PFL_MODULE_KERNEL)
            prefetcher->kernel = module;
        bool has_kernel = prefetcher->kernel.kind == PFL_MODULE_KERNEL;
        prefetcher->work(prefetcher->context, &module, has_kernel ? &prefetcher->kernel : NULL);
    }
    return NULL;
}

static void start_thread(struct pfl_prefetcher *prefetcher)
{
    pfl_prefetcher_wait(prefetcher);
    prefetcher->is_working = true;
    prefetcher->must_join =
        pfl_thread_start(&prefetcher->thread, work_through_queue, prefetcher) == 0;
    if (!prefetcher->must_join)
        prefetcher->is_working = false;
}

void pfl_prefetcher_init(struct pfl_prefetcher *prefetcher, pfl_prefetch_work *work, void *context)
{
    *prefetcher = (struct pfl_prefetcher){work, context, .lock = PTHREAD_MUTEX_INITIALIZER};
}

void pfl_prefetcher_free(struct pfl_prefetcher *prefetcher)
{
    pthread_mutex_lock(&prefetcher->lock);
    prefetcher->taken = prefetcher->queue.count;
    pthread_mutex_unlock(&prefetcher->lock);
    pfl_prefetcher_wait(prefetcher);

    pthread_mutex_destroy(&prefetcher->lock);
    free(prefetcher->queue.items);
    pfl_table_free(&prefetcher->seen);
    pfl_pool_free(&prefetcher->strings);
}

static bool keep_string(struct pfl_prefetcher *prefetcher, const char **text)
{
    return !*text || (*text = pfl_pool_string(&prefetcher->strings, *text));
}

void pfl_prefetcher_add(struct pfl_prefetcher *prefetcher, const struct pfl_module *module)
{
    struct pfl_module copy = *module;
    if (!keep_string(prefetcher, &copy.path) || !keep_string(prefetcher, &copy.name) ||
        !keep_string(prefetcher, &copy.symbol))
        return;
    struct module_key key = {(uintptr_t)copy.path, copy.inode,
                             pfl_hash(&copy.build_id, sizeof copy.build_id)};
    struct seen_module *seen = PFL_TABLE_GET(&prefetcher->seen, struct seen_module, &key);
    if (!seen || seen->is_queued)
        return;

    pthread_mutex_lock(&prefetcher->lock);
    seen->is_queued = PFL_VECTOR_PUSH(&prefetcher->queue, copy);
    bool is_working = prefetcher->is_working;
    pthread_mutex_unlock(&prefetcher->lock);
    if (!is_working)
        start_thread(prefetcher);
}

void pfl_prefetcher_wait(struct pfl_prefetcher *prefetcher)
{
    if (prefetcher->must_join)
        pthread_join(prefetcher->thread, NULL);
    prefetcher->must_join = false;
}
