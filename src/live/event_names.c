/* The names that a machine offers. */
#include "codec/attr_name.h"
#include "live/generic_events.h"
#include "live/pmu.h"
#include "live/tracefs.h"
#include "live/vendor_events.h"

#include <limits.h>
#include <stdio.h>

struct listing {
    struct pfl_event_list *list;
    pfl_event_name_visitor *visitor;
    void *context;
};

/* Only the kernel knows which generic events a CPU has. If it will not say, all are offered. */
static void offer_generic(const struct listing *listing, uint32_t type, uint64_t config)
{
    const struct pfl_kernel *kernel = listing->list->options.kernel;
    struct pfl_attr attr = {.type = type, .config = config};
    char name[64];
    pfl_attr_name(&attr, name);
    attr.disabled = attr.exclude_kernel = true;
    int fd = kernel->open(kernel->context, &attr, 0, -1, -1, 0);
    if (fd >= 0)
        kernel->close(kernel->context, fd);
    if (fd >= 0 || !pfl_is_unsupported_event(&attr, -fd))
        listing->visitor(listing->context, name, pfl_generic_alias(type, config));
}

static int offer_named(const struct listing *listing, uint32_t type)
{
    for (uint64_t config = 0; pfl_generic_name(type, config); config++)
        offer_generic(listing, type, config);
    return 0;
}

static int offer_caches(const struct listing *listing)
{
    enum {
        OPERATIONS = 3,
        RESULTS = 2
    };
    for (uint32_t cache = 0; pfl_cache_name(cache); cache++) {
        for (uint32_t i = 0; i < OPERATIONS * RESULTS; i++) {
            uint32_t config = cache | (i / RESULTS) << 8 | (i % RESULTS) << 16;
            if (pfl_cache_event_exists(config))
                offer_generic(listing, PFL_TYPE_HW_CACHE, config);
        }
    }
    return 0;
}

static int offer_aliases(const struct listing *listing, struct pfl_error *err)
{
    struct pfl_event_list *list = listing->list;
    const char *folder = list->options.pmu_directory;
    int status = pfl_pmus_read(list, err);
    for (size_t i = 0; status == 0 && i < list->pmu_count; i++) {
        const char *pmu = list->pmus[i].name;
        struct pfl_names names;
        pfl_event_list_glob(list, &names, "*", "%s/%s/events", folder, pmu);
        for (size_t j = 0; j < names.count; j++) {
            if (!pfl_is_alias_name(names.items[j]))
                continue;
            char name[2 * NAME_MAX + 3], *terms;
            snprintf(name, sizeof name, "%s/%s/", pmu, names.items[j]);
            if (!pfl_event_list_read(list, &terms, "%s/%s/events/%s", folder, pmu, names.items[j]))
                listing->visitor(listing->context, name, terms);
        }
    }
    return status;
}

static int offer_tracepoint(struct pfl_event_list *list, const char *system, const char *name,
                            void *context, struct pfl_error *err)
{
    (void)list, (void)err;
    const struct listing *listing = context;
    char whole[2 * NAME_MAX + 2];
    snprintf(whole, sizeof whole, "%s:%s", system, name);
    listing->visitor(listing->context, whole, "");
    return 0;
}

int pfl_event_names(struct pfl_event_list *list, enum pfl_event_kind kind,
                    pfl_event_name_visitor *visitor, void *context, struct pfl_error *err)
{
    struct listing listing = {list, visitor, context};
    switch (kind) {
    case PFL_EVENT_HARDWARE:
        return offer_named(&listing, PFL_TYPE_HARDWARE);
    case PFL_EVENT_SOFTWARE:
        return offer_named(&listing, PFL_TYPE_SOFTWARE);
    case PFL_EVENT_CACHE:
        return offer_caches(&listing);
    case PFL_EVENT_PMU:
        return pfl_event_list_judge(list, offer_aliases(&listing, err), err);
    case PFL_EVENT_VENDOR:
        return pfl_vendor_event_names(visitor, context, err);
    case PFL_EVENT_TRACEPOINT:
        return pfl_event_list_judge(
            list, pfl_tracepoints_walk(list, "*", "*", offer_tracepoint, &listing, err), err);
    }
    return pfl_fail(err, PFL_INVALID, "%d is not a kind of event", (int)kind);
}
