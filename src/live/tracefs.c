#include "live/tracefs.h"

#include "live/refusal.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define USUAL_PLACE "/sys/kernel/tracing"

static int stop_at_once(void *context, const char *name)
{
    (void)context, (void)name;
    return -EEXIST;
}

/* 0, or a negative errno. */
static int try_tracefs(const struct pfl_kernel *kernel, const char *place)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/events", place);
    int result = kernel->list_folder(kernel->context, path, stop_at_once, NULL);
    return result == -EEXIST ? 0 : result;
}

/* The mount table has lines of "SOURCE PLACE TYPE ...". */
static const char *other_place(struct pfl_event_list *list)
{
    char *rest;
    if (pfl_event_list_read(list, &rest, "/proc/self/mounts") < 0)
        return NULL;
    for (char *line; (line = strsep(&rest, "\n"));) {
        strsep(&line, " ");
        const char *place = strsep(&line, " "), *type = strsep(&line, " ");
        if (type && strcmp(type, "tracefs") == 0)
            return place;
    }
    return NULL;
}

static int refuse_read(const char *place, int result, struct pfl_error *err)
{
    if (result == -ENOMEM)
        return pfl_fail_memory(err);
    if (result != -EACCES && result != -EPERM)
        return pfl_fail_kernel(err, result, "cannot read tracefs at %s", place);
    return pfl_fail_explained(err, (int)-result,
                              "this user may not read tracefs at %s: run as root, or give a group "
                              "access with `mount -o remount,mode=750,gid=GROUP %s`",
                              place, place);
}

const char *pfl_event_list_tracefs(struct pfl_event_list *list, struct pfl_error *err)
{
    if (list->tracefs)
        return list->tracefs;
    const char *given = list->options.tracefs, *place = given ? given : USUAL_PLACE, *other;
    int result = try_tracefs(list->options.kernel, place);
    if (result == -ENOENT && !given && (other = other_place(list)))
        result = try_tracefs(list->options.kernel, place = other);

    if (pfl_event_list_note(list, result, place) == 0)
        list->tracefs = place;
    else if (result != -ENOENT)
        refuse_read(place, result, err);
    else
        (void)pfl_fail_explained(err, ENOENT,
                                 "tracepoints and probes need tracefs, which is not mounted: as "
                                 "root, run `mount -t tracefs nodev %s`",
                                 place);
    return list->tracefs;
}

static bool has_wildcard(const char *pattern)
{
    return strpbrk(pattern, "*?[") != NULL;
}

/* Beside the folders of systems and of events lie these files. */
static bool is_control_file(const char *name)
{
    return strcmp(name, "enable") == 0 || strcmp(name, "filter") == 0;
}

int pfl_tracepoints_walk(struct pfl_event_list *list, const char *systems, const char *names,
                         pfl_tracepoint_visitor *visitor, void *context, struct pfl_error *err)
{
    const char *tracefs = pfl_event_list_tracefs(list, err);
    if (!tracefs)
        return PFL_SYSTEM;
    struct pfl_names folders, events;
    int result = pfl_event_list_glob(list, &folders, systems, "%s/events", tracefs);
    for (size_t i = 0; result == 0 && i < folders.count; i++) {
        /* The tracer's own record types look like tracepoints, but perf events cannot open them. */
        if (has_wildcard(systems) && strcmp(folders.items[i], "ftrace") == 0)
            continue;
        result =
            pfl_event_list_glob(list, &events, names, "%s/events/%s", tracefs, folders.items[i]);
        if (result == -ENOTDIR || result == -ENOENT)
            result = 0;
        for (size_t j = 0; j < events.count; j++) {
            int status = is_control_file(events.items[j])
                             ? 0
                             : visitor(list, folders.items[i], events.items[j], context, err);
            if (status < 0)
                return status;
        }
    }
    return result < 0 ? refuse_read(tracefs, result, err) : 0;
}

/* 1 if it was read, or 0 if there is none, as for a probe that has just been removed. */
static int read_format(struct pfl_event_list *list, const char *system, const char *name,
                       struct pfl_event_spec *spec, struct pfl_error *err)
{
    char *text;
    int result =
        pfl_event_list_read(list, &text, "%s/events/%s/%s/format", list->tracefs, system, name);
    if (result < 0)
        return result == -ENOENT || result == -ENOTDIR || result == -ENODEV
                   ? 0
                   : refuse_read(list->tracefs, result, err);
    const char *id = strstr(text, "\nID: ");
    if (!id)
        return pfl_fail(err, PFL_MALFORMED, "the format of %s:%s has no ID", system, name);
    spec->attr.config = strtoull(id + strlen("\nID: "), NULL, 10);
    spec->system = system;
    spec->format = pfl_arena_format(&list->arena, "%s\n", text);
    return spec->format ? 1 : pfl_fail_memory(err);
}

static int push_one(struct pfl_event_list *list, const char *system, const char *name,
                    void *context, struct pfl_error *err)
{
    (void)context;
    struct pfl_listed_event *event =
        pfl_event_list_push(list, pfl_arena_format(&list->arena, "%s:%s", system, name),
                            (struct pfl_attr){.type = PFL_TYPE_TRACEPOINT}, err);
    if (!event)
        return PFL_NO_MEMORY;
    int status = read_format(list, system, name, &event->spec, err);
    list->events.count -= status <= 0;
    return status;
}

int pfl_push_tracepoints(struct pfl_event_list *list, const char *systems, const char *names,
                         struct pfl_error *err)
{
    if (!pfl_event_list_tracefs(list, err))
        return PFL_SYSTEM;
    size_t before = list->events.count;
    int status = has_wildcard(systems) || has_wildcard(names)
                     ? pfl_tracepoints_walk(list, systems, names, push_one, NULL, err)
                     : push_one(list, systems, names, NULL, err);
    return status < 0 ? status : (int)(list->events.count - before);
}

static int describe_if_same_id(struct pfl_event_list *list, const char *system, const char *name,
                               void *context, struct pfl_error *err)
{
    struct pfl_event_spec *spec = context;
    if (spec->format)
        return 0;
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/events/%s/%s/id", list->tracefs, system, name);
    char *text;
    uint64_t id;
    bool is_same = pfl_event_list_read_path(list, &text, path) == 0 &&
                   pfl_parse_number(text, &id) && id == spec->attr.config;
    return is_same ? read_format(list, system, name, spec, err) : 0;
}

int pfl_tracepoint_describe(struct pfl_event_list *list, struct pfl_event_spec *spec,
                            struct pfl_error *err)
{
    int status = pfl_tracepoints_walk(list, "*", "*", describe_if_same_id, spec, NULL);
    return status == PFL_NO_MEMORY ? pfl_fail_memory(err) : 0;
}
