#include "live/vendor_events.h"

#include "live/pmu.h"

#if !defined(PFL_WITHOUT_LIBPFM) && __has_include(<perfmon/pfmlib_perf_event.h>)

#include <dlfcn.h>
#include <perfmon/pfmlib_perf_event.h>
#include <stdio.h>
#include <string.h>

#define FUNCTIONS(X)             \
    X(pfm_initialize)            \
    X(pfm_strerror)              \
    X(pfm_get_os_event_encoding) \
    X(pfm_get_pmu_info)          \
    X(pfm_get_event_info)        \
    X(pfm_get_event_attr_info)   \
    X(pfm_get_event_next)

struct pfm {
/* NOLINTNEXTLINE(bugprone-macro-parentheses): it declares a name. */
#define MEMBER(name) __typeof__(name) *name;
    FUNCTIONS(MEMBER)
};

/* The library stays loaded, with the tables that it built the first time. */
static bool load(struct pfm *pfm)
{
    void *library = dlopen("libpfm.so.4", RTLD_LAZY | RTLD_LOCAL | RTLD_NODELETE);
    if (!library)
        return false;
    bool is_whole = true;
#define FIND(name) is_whole &= (pfm->name = (__typeof__(pfm->name))dlsym(library, #name)) != NULL;
    FUNCTIONS(FIND)
    dlclose(library);
    return is_whole && pfm->pfm_initialize() == PFM_SUCCESS;
}

int pfl_push_vendor_event(struct pfl_event_list *list, const char *name, struct pfl_error *err)
{
    struct pfm pfm;
    if (!load(&pfm))
        return 0;
    struct perf_event_attr encoded = {.size = sizeof encoded};
    pfm_perf_encode_arg_t request = {.attr = &encoded, .size = sizeof request};
    int result = pfm.pfm_get_os_event_encoding(name, PFM_PLM0 | PFM_PLM3 | PFM_PLMH,
                                               PFM_OS_PERF_EVENT, &request);
    /* It knows tracepoints too, but would give no format. */
    if (result == PFM_ERR_NOTFOUND || result == PFM_ERR_INVAL ||
        encoded.type == PFL_TYPE_TRACEPOINT)
        return 0;
    if (result != PFM_SUCCESS)
        return pfl_fail(err, PFL_INVALID, "%s: libpfm4 says: %s", name, pfm.pfm_strerror(result));

    struct pfl_attr attr = {
        .type = encoded.type,
        .config = encoded.config,
        .config1 = encoded.config1,
        .config2 = encoded.config2,
        .exclude_user = encoded.exclude_user,
        .exclude_kernel = encoded.exclude_kernel,
    };
    struct pfl_listed_event *event = pfl_event_list_push(list, name, attr, err);
    if (!event)
        return PFL_NO_MEMORY;
    event->spec.has_levels = attr.exclude_user || attr.exclude_kernel;
    int status = pfl_find_event_pmu(list, event, err);
    return status < 0 ? status : 1;
}

static void visit_event(const struct pfm *pfm, const char *pmu, int index,
                        pfl_event_name_visitor *visitor, void *context)
{
    pfm_event_info_t event = {.size = sizeof event};
    if (pfm->pfm_get_event_info(index, PFM_OS_PERF_EVENT, &event) != PFM_SUCCESS)
        return;
    char name[256];
    bool has_masks = false;
    for (int i = 0; i < event.nattrs; i++) {
        pfm_event_attr_info_t mask = {.size = sizeof mask};
        if (pfm->pfm_get_event_attr_info(index, i, PFM_OS_PERF_EVENT, &mask) != PFM_SUCCESS ||
            mask.type != PFM_ATTR_UMASK)
            continue;
        has_masks = true;
        snprintf(name, sizeof name, "%s::%s:%s", pmu, event.name, mask.name);
        visitor(context, name, mask.desc ? mask.desc : "");
    }
    snprintf(name, sizeof name, "%s::%s", pmu, event.name);
    if (!has_masks)
        visitor(context, name, event.desc ? event.desc : "");
}

int pfl_vendor_event_names(pfl_event_name_visitor *visitor, void *context, struct pfl_error *err)
{
    struct pfm pfm;
    if (!load(&pfm))
        return pfl_fail(err, PFL_UNSUPPORTED, "vendor event names need libpfm4: install it");
    /* The installed library may know more PMUs than the header that we were built with. */
    for (int number = 0; number < 4 * PFM_PMU_MAX; number++) {
        pfm_pmu_info_t pmu = {.size = sizeof pmu};
        if (pfm.pfm_get_pmu_info((pfm_pmu_t)number, &pmu) != PFM_SUCCESS || !pmu.is_present ||
            pmu.type == PFM_PMU_TYPE_OS_GENERIC)
            continue;
        for (int index = pmu.first_event; index != -1; index = pfm.pfm_get_event_next(index))
            visit_event(&pfm, pmu.name, index, visitor, context);
    }
    return 0;
}

#else

int pfl_push_vendor_event(struct pfl_event_list *list, const char *name, struct pfl_error *err)
{
    (void)list, (void)name, (void)err;
    return 0;
}

int pfl_vendor_event_names(pfl_event_name_visitor *visitor, void *context, struct pfl_error *err)
{
    (void)visitor, (void)context;
    return pfl_fail(err, PFL_UNSUPPORTED, "perflens was built without libpfm4's headers");
}

#endif
