#include "live/counter.h"
#include "live/counter_page.h"
#include "live/places.h"
#include "live/pmu.h"
#include "live/ring_map.h"

#include <stdlib.h>

enum {
    MOST_ATTEMPTS = 50,
};

struct opening {
    struct pfl_counters *counters;
    const struct pfl_event_list *list;
    struct pfl_places places;
    bool keep_unsupported;
    struct pfl_error *err;
};

static void close_from(struct pfl_counters *counters, size_t first)
{
    const struct pfl_kernel *kernel = counters->kernel;
    while (counters->open.count > first) {
        const struct pfl_counter *counter = &counters->open.items[--counters->open.count];
        if (counter->page)
            kernel->unmap(kernel->context, counter->page, pfl_page_size());
        kernel->close(kernel->context, counter->fd);
    }
}

static bool may_use_rdpmc(const struct opening *opening, const struct pfl_listed_event *event,
                          struct pfl_place place)
{
    uint32_t type = event->spec.attr.type;
    return PFL_HAS_RDPMC && opening->places.is_own_thread && !place.inherit &&
           (type == PFL_TYPE_HARDWARE || type == PFL_TYPE_HW_CACHE || type == PFL_TYPE_RAW ||
            (event->pmu && event->pmu->is_core));
}

static int set_filter(const struct opening *opening, const struct pfl_event_spec *spec, int fd)
{
    const struct pfl_kernel *kernel = opening->counters->kernel;
    int result = spec->filter ? kernel->control(kernel->context, fd, PFL_CONTROL_SET_FILTER,
                                                (uintptr_t)spec->filter)
                              : 0;
    if (result < 0)
        return pfl_fail_kernel(opening->err, result, "the kernel refuses the filter '%s' for %s",
                               spec->filter, spec->name);
    return 0;
}

/* Gives 1 if the thread has ended. */
static int open_member(const struct opening *opening, size_t index, struct pfl_place place,
                       const struct pfl_counter_group *group)
{
    struct pfl_counters *counters = opening->counters;
    const struct pfl_kernel *kernel = counters->kernel;
    const struct pfl_listed_event *event = opening->list->events.items[index];
    if (!PFL_VECTOR_RESERVE(&counters->open, counters->open.count + 1))
        return pfl_fail_memory(opening->err);
    bool leads = counters->open.count == group->first;
    struct pfl_attr attr = event->spec.attr;
    attr.read_format = PFL_FORMAT_TOTAL_TIME_ENABLED | PFL_FORMAT_TOTAL_TIME_RUNNING |
                       (group->is_read_as_group ? PFL_FORMAT_GROUP : 0);
    attr.sample_type &= ~(uint64_t)PFL_SAMPLE_READ;
    attr.disabled = leads;
    attr.enable_on_exec = leads && place.on_exec;
    attr.inherit = place.inherit;

    int fd = kernel->open(kernel->context, &attr, place.pid, place.cpu,
                          leads ? -1 : counters->open.items[group->first].fd, place.flags);
    if (fd == -ESRCH && place.may_have_ended) {
        /* It goes uncounted, which says nothing against the event. */
        counters->totals[index].is_supported = true;
        return 1;
    }
    if (fd < 0 && opening->keep_unsupported && pfl_is_unsupported_event(&attr, -fd))
        return 0;
    if (fd < 0)
        return pfl_explain_open(event->spec.name, &attr, place.flags ? -1 : place.pid, place.cpu,
                                -fd, opening->err);

    struct pfl_counter counter = {.fd = fd, .total = &counters->totals[index]};
    /* Without the page, reads are only slower. */
    if (may_use_rdpmc(opening, event, place))
        kernel->map(kernel->context, fd, pfl_page_size(), 0, false, &counter.page);
    counters->open.items[counters->open.count++] = counter;
    counter.total->is_supported = true;
    return set_filter(opening, &event->spec, fd);
}

static int open_group(const struct opening *opening, const struct pfl_event_spec *leader,
                      struct pfl_place place)
{
    struct pfl_counters *counters = opening->counters;
    struct pfl_counter_group group = {.first = counters->open.count,
                                      .is_read_as_group = leader->group_size > 1,
                                      .awaits_exec = place.on_exec};
    int status = 0;
    for (size_t i = 0; status == 0 && i < leader->group_size; i++)
        status = open_member(opening, leader->leader + i, place, &group);
    if (status != 0)
        close_from(counters, group.first);
    group.count = counters->open.count - group.first;
    if (group.count && !PFL_VECTOR_PUSH(&counters->groups, group))
        return pfl_fail_memory(opening->err);
    return PFL_MIN(status, 0);
}

static bool is_confined(const struct opening *opening, const struct pfl_event_spec *spec)
{
    if (!opening->places.tasks.count || spec->is_per_cpu)
        return false;
    return opening->places.cpus.count || (spec->cpus.count && pfl_is_hybrid(opening->list));
}

static int open_all(const struct opening *opening)
{
    int status = 0;
    for (size_t i = 0; status == 0 && i < opening->counters->count; i++) {
        const struct pfl_event_spec *spec = pfl_event_list_at(opening->list, i);
        opening->counters->totals[i].event = spec;
        opening->counters->totals[i].is_confined = is_confined(opening, spec);
        struct pfl_place place;
        for (size_t cursor = 0; status == 0 && spec->leader == i &&
                                pfl_places_next(&opening->places, spec, &cursor, &place);)
            status = open_group(opening, spec, place);
    }
    return status;
}

static bool has_new_task(const struct pfl_places *now, const struct pfl_places *before)
{
    size_t known = 0;
    for (size_t i = 0; i < now->tasks.count; i++) {
        int tid = now->tasks.items[i].pid;
        while (known < before->tasks.count && before->tasks.items[known].pid < tid)
            known++;
        if (known == before->tasks.count || before->tasks.items[known].pid != tid)
            return true;
    }
    return false;
}

/* A thread that starts while we open may or may not have inherited, and nothing tells which. So we
 * start over, until a pass sees no new thread. */
static int open_settled(struct opening *opening, const struct pfl_target *target)
{
    struct pfl_counters *counters = opening->counters;
    int status = pfl_places_find(&opening->places, counters->kernel, target, opening->err);
    for (int attempt = 1; status == 0; attempt++) {
        status = open_all(opening);
        if (!opening->places.tasks.count || attempt == MOST_ATTEMPTS)
            break;
        struct pfl_places now;
        struct pfl_error why;
        bool is_listed = pfl_places_find(&now, counters->kernel, target, &why) == 0;
        if (!is_listed && why.os_errno != ESRCH)
            status = pfl_error_copy(opening->err, &why);
        if (!is_listed || !has_new_task(&now, &opening->places)) {
            pfl_places_free(&now);
            break;
        }
        pfl_places_free(&opening->places);
        opening->places = now;
        close_from(counters, 0);
        counters->groups.count = 0;
        status = 0;
    }
    pfl_places_free(&opening->places);
    return status;
}

struct pfl_counters *pfl_counters_open_list(const struct pfl_event_list *list,
                                            const struct pfl_target *target, bool keep_unsupported,
                                            struct pfl_error *err)
{
    size_t count = list->events.count;
    struct pfl_counters *counters = calloc(1, sizeof *counters);
    if (counters) {
        *counters = (struct pfl_counters){
            .kernel = list->options.kernel,
            .count = count,
            .totals = calloc(count + 1, sizeof *counters->totals),
            .at_reset = calloc(count + 1, sizeof *counters->at_reset),
            .words = calloc(PFL_GROUP_HEADER_WORDS + count, sizeof *counters->words),
            .opener = pthread_self(),
        };
    }
    struct opening opening = {counters, list, .keep_unsupported = keep_unsupported, .err = err};
    bool has_memory = counters && counters->totals && counters->at_reset && counters->words;
    if ((has_memory ? open_settled(&opening, target) : pfl_fail_memory(err)) < 0) {
        pfl_counters_close(counters);
        return NULL;
    }
    return counters;
}

struct pfl_counters *pfl_counters_open(const char *events, const struct pfl_target *target,
                                       struct pfl_error *err)
{
    struct pfl_event_list *list = pfl_event_list_open(NULL, err);
    struct pfl_counters *counters = NULL;
    if (list && pfl_event_list_parse(list, events, err) == 0 &&
        pfl_event_list_fit(list, target, false, err) == 0)
        counters = pfl_counters_open_list(list, target, false, err);
    if (counters)
        counters->own_list = list;
    else
        pfl_event_list_close(list);
    return counters;
}

void pfl_counters_close(struct pfl_counters *counters)
{
    if (!counters)
        return;
    close_from(counters, 0);
    pfl_event_list_close(counters->own_list);
    free(counters->open.items);
    free(counters->groups.items);
    free(counters->totals);
    free(counters->at_reset);
    free(counters->words);
    free(counters);
}
