#include "live/pmu.h"

#include "base/bytes.h"

#include <fnmatch.h>
#include <stdlib.h>

/* 1 if the PMU has that file, else 0. */
static int read_cpus(struct pfl_event_list *list, struct pfl_sysfs_pmu *pmu, const char *file,
                     struct pfl_error *err)
{
    char *text;
    int result =
        pfl_event_list_read(list, &text, "%s/%s/%s", list->options.pmu_directory, pmu->name, file);
    if (result < 0)
        return 0;
    struct pfl_ids cpus;
    int status = pfl_ids_parse(&cpus, text, err);
    if (status < 0)
        return status;
    if (cpus.count)
        pmu->cpus.items = pfl_arena_copy(&list->arena, cpus.items, cpus.count * sizeof *cpus.items);
    pmu->cpus.count = cpus.count;
    pfl_ids_free(&cpus);
    return pmu->cpus.items || !pmu->cpus.count ? 1 : pfl_fail_memory(err);
}

/* 0 for a PMU that cannot count: it has no type, or all its CPUs are offline. */
static int read_pmu(struct pfl_event_list *list, struct pfl_sysfs_pmu *pmu, struct pfl_error *err)
{
    char *text;
    uint64_t type;
    int result =
        pfl_event_list_read(list, &text, "%s/%s/type", list->options.pmu_directory, pmu->name);
    if (result < 0 || !pfl_parse_number(text, &type))
        return 0;
    pmu->type = (uint32_t)type;

    int has_cpus = read_cpus(list, pmu, "cpus", err);
    int has_mask = has_cpus ? 0 : read_cpus(list, pmu, "cpumask", err);
    if (has_cpus < 0 || has_mask < 0)
        return PFL_MIN(has_cpus, has_mask);
    pmu->is_core = has_cpus || pmu->type == PFL_TYPE_RAW;
    pmu->is_per_cpu = has_mask;
    return pmu->cpus.count || !(has_cpus || has_mask);
}

int pfl_pmus_read(struct pfl_event_list *list, struct pfl_error *err)
{
    if (list->has_read_pmus)
        return 0;
    struct pfl_names names;
    pfl_event_list_glob(list, &names, "*", "%s", list->options.pmu_directory);
    if (!(list->pmus = pfl_arena_zeroed(&list->arena, names.count + 1, sizeof *list->pmus)))
        return pfl_fail_memory(err);
    list->pmu_count = 0;
    for (size_t i = 0; i < names.count; i++) {
        struct pfl_sysfs_pmu pmu = {.name = names.items[i]};
        int status = read_pmu(list, &pmu, err);
        if (status < 0)
            return status;
        if (status)
            list->pmus[list->pmu_count++] = pmu;
    }
    list->has_read_pmus = !list->fault.cause;
    return 0;
}

bool pfl_is_hybrid(const struct pfl_event_list *list)
{
    size_t kinds = 0;
    for (size_t i = 0; i < list->pmu_count; i++)
        kinds += list->pmus[i].is_core;
    return kinds > 1;
}

void pfl_pmu_adopt_generic(const struct pfl_event_list *list, const struct pfl_sysfs_pmu *pmu,
                           struct pfl_attr *attr)
{
    /* Only the kernels of hybrid machines know a PMU in the upper half of config. */
    if (attr->type == PFL_TYPE_RAW)
        attr->type = pmu->type;
    else if (pfl_is_hybrid(list))
        attr->config |= (uint64_t)pmu->type << 32;
}

static void tie(struct pfl_listed_event *event, const struct pfl_sysfs_pmu *pmu)
{
    event->pmu = pmu;
    event->spec.cpus = pmu->cpus;
    event->spec.is_per_cpu = pmu->is_per_cpu;
}

int pfl_find_event_pmu(struct pfl_event_list *list, struct pfl_listed_event *event,
                       struct pfl_error *err)
{
    const struct pfl_attr *attr = &event->spec.attr;
    bool is_generic = attr->type == PFL_TYPE_HARDWARE || attr->type == PFL_TYPE_HW_CACHE;
    uint64_t type = is_generic ? attr->config >> 32 : attr->type;
    if (type < PFL_TYPE_RAW || type == PFL_TYPE_BREAKPOINT)
        return 0;
    int status = pfl_pmus_read(list, err);
    for (size_t i = 0; status == 0 && i < list->pmu_count; i++) {
        if (list->pmus[i].type == type)
            tie(event, &list->pmus[i]);
    }
    return status;
}

static struct pfl_listed_event *push(struct pfl_event_list *list, const struct pfl_sysfs_pmu *pmu,
                                     const char *terms, struct pfl_error *err)
{
    const char *name = pfl_arena_format(&list->arena, "%s/%s/", pmu->name, terms);
    struct pfl_listed_event *event =
        pfl_event_list_push(list, name, (struct pfl_attr){.type = pmu->type}, err);
    if (event)
        tie(event, pmu);
    return event;
}

int pfl_push_generic(struct pfl_event_list *list, const char *name, struct pfl_attr attr,
                     struct pfl_error *err)
{
    int count = attr.type == PFL_TYPE_SOFTWARE ? 0 : pfl_pmus_read(list, err);
    if (count < 0)
        return count;
    if (attr.type == PFL_TYPE_SOFTWARE || !pfl_is_hybrid(list))
        return pfl_event_list_push(list, name, attr, err) ? 1 : PFL_NO_MEMORY;

    for (const struct pfl_sysfs_pmu *pmu = list->pmus; pmu < list->pmus + list->pmu_count; pmu++) {
        if (!pmu->is_core)
            continue;
        struct pfl_listed_event *event = push(list, pmu, name, err);
        if (!event)
            return PFL_NO_MEMORY;
        event->spec.attr = attr;
        pfl_pmu_adopt_generic(list, pmu, &event->spec.attr);
        count++;
    }
    return count;
}

/* "imc" and "uncore_imc" both stand for uncore_imc_0, uncore_imc_1 and so on. */
static bool is_called(const char *name, const char *pattern)
{
    if (pfl_starts_with(name, "uncore_") && !pfl_starts_with(pattern, "uncore_"))
        name += strlen("uncore_");
    if (fnmatch(pattern, name, 0) == 0)
        return true;
    if (!pfl_starts_with(name, pattern))
        return false;
    const char *suffix = name + strlen(pattern);
    return suffix[0] == '_' && suffix[1] && !suffix[1 + strspn(suffix + 1, "0123456789")];
}

int pfl_push_pmu_events(struct pfl_event_list *list, const char *pattern, const char *terms,
                        struct pfl_error *err)
{
    int count = pfl_pmus_read(list, err);
    for (size_t i = 0; count >= 0 && i < list->pmu_count; i++) {
        if (is_called(list->pmus[i].name, pattern))
            count = push(list, &list->pmus[i], terms, err) ? count + 1 : PFL_NO_MEMORY;
    }
    return count;
}

bool pfl_is_alias_name(const char *name)
{
    const char *dot = strrchr(name, '.');
    return !dot || (strcmp(dot, ".scale") != 0 && strcmp(dot, ".unit") != 0 &&
                    strcmp(dot, ".per-pkg") != 0 && strcmp(dot, ".snapshot") != 0);
}

int pfl_push_pmu_alias(struct pfl_event_list *list, const char *alias, struct pfl_error *err)
{
    int count = pfl_pmus_read(list, err);
    for (size_t i = 0; count >= 0 && i < list->pmu_count && pfl_is_alias_name(alias); i++) {
        char *terms;
        int result = pfl_event_list_read(list, &terms, "%s/%s/events/%s",
                                         list->options.pmu_directory, list->pmus[i].name, alias);
        if (result < 0)
            continue;
        struct pfl_listed_event *event = push(list, &list->pmus[i], alias, err);
        int status = event ? pfl_apply_terms(list, event, alias, err) : PFL_NO_MEMORY;
        count = status < 0 ? status : count + 1;
    }
    return count;
}
