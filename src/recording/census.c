#include "recording/census.h"

#include "base/options.h"

#include <perflens/recorder.h>

#include <stdlib.h>
#include <unistd.h>

bool pfl_list_sees_kernel(const struct pfl_event_list *list)
{
    const struct pfl_event_spec *spec;
    for (size_t i = 0; (spec = pfl_event_list_at(list, i)); i++)
        if (!spec->attr.exclude_kernel)
            return true;
    return false;
}

static bool note_running(struct pfl_census *census, struct pfl_ids ids)
{
    for (size_t i = 0; i < ids.count; i++)
        if (!PFL_VECTOR_PUSH(&census->running, ids.items[i] ? ids.items[i] : getpid()))
            return false;
    return true;
}

int pfl_census_aim(struct pfl_census *census, const struct pfl_target *target,
                   struct pfl_error *err)
{
    census->sees_all_tasks =
        !pfl_has_tasks(target) && (target->all_cpus || target->cgroup || target->cpus.count);
    struct pfl_ids ourselves = {&(int32_t){0}, !pfl_has_tasks(target) && !census->sees_all_tasks};
    return note_running(census, target->processes) && note_running(census, target->threads) &&
                   note_running(census, ourselves)
               ? 0
               : pfl_fail_memory(err);
}

void pfl_census_free(struct pfl_census *census)
{
    pfl_file_ids_free(&census->file_ids);
    free(census->running.items);
}

int pfl_census_describe(struct pfl_census *census, const pfl_kernel_parts *parts,
                        struct pfl_error *err)
{
    int status = 0;
    for (size_t i = 0; status == 0 && i < parts->count; i++) {
        struct pfl_record record = {PFL_RECORD_MMAP, PFL_CPUMODE_KERNEL, .mmap = parts->items[i]};
        status = census->take(census->context, &record, err);
    }
    return status < 0 ? status : pfl_census_describe_tasks(census, err);
}

static int apply(void *resolver, const struct pfl_record *record, struct pfl_error *err)
{
    return pfl_resolver_apply(resolver, record, err);
}

int pfl_resolver_attach(struct pfl_resolver *resolver, struct pfl_event_list *events,
                        const struct pfl_target *target, struct pfl_error *err)
{
    struct pfl_census census = {events, .take = apply, .context = resolver};
    struct pfl_target ours;
    pfl_kernel_parts parts = {0};
    int status = pfl_options_copy(&ours, sizeof ours, target, err);
    if (status == 0)
        status = pfl_census_aim(&census, &ours, err);
    if (status == 0)
        status = pfl_census_find_kernel(&census, &parts, err);
    if (status == 0)
        status = pfl_census_describe(&census, &parts, err);
    free(parts.items);
    pfl_census_free(&census);
    return pfl_event_list_judge(events, status, err);
}
