/* Adding, changing and removing registrations and groups. */
#include "base/options.h"
#include "live/monitor.h"

#include <inttypes.h>
#include <stdlib.h>

static void begin_change(struct pfl_monitor *monitor)
{
    pthread_mutex_lock(&monitor->changes);
}

static int end_change(struct pfl_monitor *monitor, int status)
{
    pthread_mutex_unlock(&monitor->changes);
    return status;
}

static int fail_handle(pfl_handle handle, struct pfl_error *err)
{
    return pfl_fail(err, PFL_INVALID, "the monitor has nothing with the handle %" PRId64, handle);
}

static int check_running(const struct pfl_monitor *monitor, struct pfl_error *err)
{
    return monitor->has_stopped ? pfl_fail(err, PFL_INVALID, "the monitor has ended") : 0;
}

static struct registration *find_registration(const struct pfl_monitor *monitor, pfl_handle handle)
{
    struct registration *registration;
    LIST_FOREACH (registration, &monitor->registrations, link)
        if (registration->handle == handle)
            break;
    return registration;
}

pfl_handle pfl_monitor_add_group(struct pfl_monitor *monitor,
                                 const struct pfl_group_options *options, struct pfl_error *err)
{
    struct pfl_group_options ours;
    struct pfl_error fault;
    begin_change(monitor);
    pfl_handle handle = ++monitor->last_handle;
    bool is_open = pfl_options_copy(&ours, sizeof ours, options, &fault) == 0 &&
                   check_running(monitor, &fault) == 0 &&
                   pfl_group_open(monitor, handle, &ours, USUAL_RINGS, &fault);
    end_change(monitor, 0);
    return is_open ? handle : pfl_error_copy(err, &fault);
}

static void free_registration(struct registration *registration)
{
    for (size_t i = 0; i < registration->event_count; i++)
        pfl_tracepoint_free(registration->events[i].tracepoint);
    pfl_arena_free(&registration->arena);
    free(registration->filter);
    free(registration);
}

static int describe_event(const struct pfl_monitor *monitor, struct registration *registration,
                          const struct pfl_event_list *list, size_t index, struct pfl_error *err)
{
    const struct pfl_event_spec *spec = pfl_event_list_at(list, index);
    struct live_event *event = &registration->events[index];
    struct pfl_arena *arena = &registration->arena;
    *event = (struct live_event){
        .shown = {.group = registration->group->handle,
                  .registration = registration->handle,
                  .context = registration->options.context},
        .registration = registration,
        .spec = spec,
        .echoes = pfl_arena_zeroed(arena, registration->group->ring_count, sizeof(struct echo)),
    };
    struct pfl_event *shown = &event->shown.event;
    *shown = (struct pfl_event){
        .attr = spec->attr,
        .index = (uint32_t)index,
        .leader = (uint32_t)spec->leader,
        .name = pfl_arena_string(arena, spec->name),
        .scale = 1,
    };
    shown->attr.tail.data = pfl_arena_copy(arena, spec->attr.tail.data, spec->attr.tail.size);
    if (!event->echoes || !shown->name || !shown->attr.tail.data)
        return pfl_fail_memory(err);
    if (spec->format) {
        event->tracepoint =
            pfl_tracepoint_parse(spec->system, spec->format, strlen(spec->format), NULL, err);
        if (!(shown->tracepoint = event->tracepoint))
            return err->cause;
    }
    pfl_monitor_sample_attr(&shown->attr, spec, pfl_event_list_at(list, spec->leader));
    pfl_monitor_share_attr(monitor, &shown->attr);
    pfl_monitor_place_attr(&shown->attr, registration,
                           pfl_monitor_first_place(monitor, registration->group->target),
                           spec->leader == index);
    return pfl_attr_check(&shown->attr, err);
}

/* The old filter is the caller's to free. */
static int take_filter(struct registration *registration, const char *filter, struct pfl_error *err)
{
    registration->filter = NULL;
    if (!filter || !*filter)
        return 0;
    for (size_t i = 0; i < registration->event_count; i++)
        if (registration->events[i].spec->attr.type == PFL_TYPE_TRACEPOINT)
            return (registration->filter = strdup(filter)) ? 0 : pfl_fail_memory(err);
    return pfl_fail(err, PFL_INVALID,
                    "only tracepoints and probes take a filter, and %s is neither",
                    registration->events[0].spec->name);
}

static struct registration *register_in(struct pfl_monitor *monitor, struct group *group,
                                        const struct pfl_event_list *list,
                                        const struct pfl_registration_options *options,
                                        struct pfl_error *err)
{
    size_t count = pfl_event_list_count(list);
    struct registration *registration =
        calloc(1, sizeof *registration + count * sizeof *registration->events);
    if (!registration) {
        (void)pfl_fail_memory(err);
        return NULL;
    }
    registration->handle = ++monitor->last_handle;
    registration->group = group;
    registration->options = *options;
    registration->event_count = count;
    int status = count ? 0 : pfl_fail(err, PFL_INVALID, "there is no event to register");
    for (size_t i = 0; status == 0 && i < count; i++)
        status = describe_event(monitor, registration, list, i, err);
    if (status == 0 && take_filter(registration, options->filter, err) == 0 &&
        pfl_registration_open(monitor, registration, err) == 0) {
        LIST_INSERT_HEAD(&monitor->registrations, registration, link);
        return registration;
    }
    free_registration(registration);
    return NULL;
}

/* The fall-backs depend on who asks, and only on whether the target is a task. */
static int fit_own_list(struct pfl_event_list *list, const struct monitor_target *target,
                        struct pfl_error *err)
{
    pfl_monitor_complete_list(list);
    struct pfl_target like = {.size = sizeof like, .all_cpus = !pfl_target_has_tasks(target)};
    return pfl_event_list_fit(list, &like, false, err);
}

/* With `own_list`, which is then `list` too, a registration takes it over. */
static pfl_handle add(struct pfl_monitor *monitor, const struct pfl_event_list *list,
                      struct pfl_event_list *own_list,
                      const struct pfl_registration_options *options, struct pfl_error *err)
{
    struct pfl_registration_options ours;
    if (pfl_options_copy(&ours, sizeof ours, options, err) < 0 || check_running(monitor, err) < 0)
        return err->cause;
    struct group *group = pfl_group_find(monitor, ours.group);
    if (!group && ours.group != PFL_DEFAULT_GROUP)
        return fail_handle(ours.group, err);
    if (own_list && fit_own_list(own_list, group ? group->target : &monitor->target, err) < 0)
        return err->cause;

    bool is_group_new = !group;
    if (is_group_new)
        group = pfl_group_open(monitor, ours.group, &(struct pfl_group_options){0},
                               pfl_floods_rings(list) ? FLOODED_RINGS : USUAL_RINGS, err);
    if (!group)
        return err->cause;
    struct registration *registration = register_in(monitor, group, list, &ours, err);
    if (!registration) {
        if (is_group_new)
            pfl_group_close(monitor, group);
        return err->cause;
    }
    registration->own_list = own_list;
    return registration->handle;
}

pfl_handle pfl_monitor_add_list(struct pfl_monitor *monitor, const struct pfl_event_list *list,
                                const struct pfl_registration_options *options,
                                struct pfl_error *err)
{
    struct pfl_error fault;
    begin_change(monitor);
    pfl_handle handle = add(monitor, list, NULL, options, &fault);
    end_change(monitor, 0);
    return handle < 0 ? pfl_error_copy(err, &fault) : handle;
}

pfl_handle pfl_monitor_add(struct pfl_monitor *monitor, const char *events,
                           const struct pfl_registration_options *options, struct pfl_error *err)
{
    struct pfl_error fault;
    struct pfl_event_list_options where = {.size = sizeof where, .kernel = monitor->kernel};
    struct pfl_event_list *list = pfl_event_list_open(&where, &fault);
    if (list && pfl_event_list_parse(list, events, &fault) >= 0) {
        begin_change(monitor);
        pfl_handle handle = add(monitor, list, list, options, &fault);
        end_change(monitor, 0);
        if (handle >= 0)
            return handle;
    }
    pfl_event_list_close(list);
    return pfl_error_copy(err, &fault);
}

typedef int registration_change(struct pfl_monitor *monitor, struct registration *registration,
                                struct pfl_error *err);

/* Goes on past a failure. */
static int change_each(struct pfl_monitor *monitor, pfl_handle handle, registration_change *change,
                       struct pfl_error *err)
{
    if (handle != PFL_DEFAULT_GROUP && !pfl_group_find(monitor, handle) &&
        !find_registration(monitor, handle))
        return fail_handle(handle, err);
    int status = 0;
    for (struct registration *one = LIST_FIRST(&monitor->registrations), *next; one; one = next) {
        next = LIST_NEXT(one, link);
        if (one->handle == handle || one->group->handle == handle) {
            int result = change(monitor, one, err);
            status = result < 0 ? result : status;
        }
    }
    return status;
}

static int set_enabled(struct pfl_monitor *monitor, struct registration *registration, bool enabled,
                       struct pfl_error *err)
{
    bool was_disabled = registration->options.disabled;
    registration->options.disabled = !enabled;
    if (!monitor->is_command_held || !registration->group->target->command_pid)
        return pfl_opening_switch(monitor, registration->opening, enabled, err);
    /* What happens at the exec is settled when an event is opened. */
    int status = was_disabled == enabled ? pfl_registration_open(monitor, registration, err) : 0;
    if (status < 0)
        registration->options.disabled = was_disabled;
    return status;
}

static int enable(struct pfl_monitor *monitor, struct registration *registration,
                  struct pfl_error *err)
{
    int status = check_running(monitor, err);
    return status < 0 ? status : set_enabled(monitor, registration, true, err);
}

static int disable(struct pfl_monitor *monitor, struct registration *registration,
                   struct pfl_error *err)
{
    return set_enabled(monitor, registration, false, err);
}

int pfl_monitor_enable(struct pfl_monitor *monitor, pfl_handle handle, struct pfl_error *err)
{
    begin_change(monitor);
    return end_change(monitor, change_each(monitor, handle, enable, err));
}

int pfl_monitor_disable(struct pfl_monitor *monitor, pfl_handle handle, struct pfl_error *err)
{
    begin_change(monitor);
    return end_change(monitor, change_each(monitor, handle, disable, err));
}

void pfl_monitor_stop_events(struct pfl_monitor *monitor)
{
    begin_change(monitor);
    monitor->has_stopped = true;
    struct registration *registration;
    LIST_FOREACH (registration, &monitor->registrations, link) {
        registration->options.disabled = true;
        pfl_opening_switch(monitor, registration->opening, false, NULL);
    }
    end_change(monitor, 0);
}

static void bury(struct pfl_block *block)
{
    struct registration *registration = (struct registration *)block;
    if (registration->options.release)
        registration->options.release(registration->options.context);
    free_registration(registration);
}

static int unregister(struct pfl_monitor *monitor, struct registration *registration,
                      struct pfl_error *err)
{
    (void)err;
    registration->is_removed = true;
    LIST_REMOVE(registration, link);
    pfl_opening_retire(monitor, registration->opening);
    pfl_event_list_close(registration->own_list);
    pfl_monitor_send_off(monitor, &registration->last_parcel, bury);
    return 0;
}

static int remove_handle(struct pfl_monitor *monitor, pfl_handle handle, struct pfl_error *err)
{
    int status = change_each(monitor, handle, unregister, err);
    struct group *group = pfl_group_find(monitor, handle);
    if (group)
        pfl_group_close(monitor, group);
    return status;
}

int pfl_monitor_remove(struct pfl_monitor *monitor, pfl_handle handle, struct pfl_error *err)
{
    begin_change(monitor);
    return end_change(monitor, remove_handle(monitor, handle, err));
}

void pfl_monitor_remove_all(struct pfl_monitor *monitor)
{
    while (!LIST_EMPTY(&monitor->groups))
        remove_handle(monitor, LIST_FIRST(&monitor->groups)->handle, NULL);
}

int pfl_monitor_set_filter(struct pfl_monitor *monitor, pfl_handle handle, const char *filter,
                           struct pfl_error *err)
{
    begin_change(monitor);
    struct registration *registration = find_registration(monitor, handle);
    if (!registration)
        return end_change(monitor, fail_handle(handle, err));
    char *old = registration->filter;
    bool did_override = registration->overrides_specs;
    registration->overrides_specs = true;
    int status = take_filter(registration, filter, err);
    if (status == 0)
        status = pfl_registration_open(monitor, registration, err);
    free(status < 0 ? registration->filter : old);
    if (status < 0) {
        registration->filter = old;
        registration->overrides_specs = did_override;
    }
    return end_change(monitor, status);
}

const struct pfl_monitor_event *pfl_monitor_event_at(struct pfl_monitor *monitor, pfl_handle handle,
                                                     size_t index)
{
    begin_change(monitor);
    const struct registration *registration = find_registration(monitor, handle);
    const struct pfl_monitor_event *event = registration && index < registration->event_count
                                                ? &registration->events[index].shown
                                                : NULL;
    end_change(monitor, 0);
    return event;
}
