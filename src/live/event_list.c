#include "live/event_list.h"

#include "base/options.h"
#include "live/pmu.h"
#include "live/tracefs.h"

#include <ctype.h>
#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>

static int take_options(struct pfl_event_list *list, const struct pfl_event_list_options *theirs,
                        struct pfl_error *err)
{
    struct pfl_event_list_options *options = &list->options;
    int status = pfl_options_copy(options, sizeof *options, theirs, err);
    if (status < 0)
        return status;
    options->kernel = pfl_kernel_or_linux(options->kernel);
    const char *pmus = options->pmu_directory, *tracefs = options->tracefs;
    options->pmu_directory =
        pmus ? pfl_arena_string(&list->arena, pmus) : "/sys/bus/event_source/devices";
    options->tracefs = tracefs ? pfl_arena_string(&list->arena, tracefs) : NULL;
    return options->pmu_directory && (options->tracefs || !tracefs) ? 0 : pfl_fail_memory(err);
}

struct pfl_event_list *pfl_event_list_open(const struct pfl_event_list_options *options,
                                           struct pfl_error *err)
{
    struct pfl_event_list *list = calloc(1, sizeof *list);
    if ((list ? take_options(list, options, err) : pfl_fail_memory(err)) < 0) {
        pfl_event_list_close(list);
        return NULL;
    }
    pfl_probes_remove_orphans(list);
    pfl_event_list_judge(list, 0, NULL); /* the next list will try again */
    return list;
}

void pfl_event_list_close(struct pfl_event_list *list)
{
    if (!list)
        return;
    pfl_probes_free(list);
    free(list->events.items);
    pfl_arena_free(&list->arena);
    free(list);
}

size_t pfl_event_list_count(const struct pfl_event_list *list)
{
    return list->events.count;
}

struct pfl_event_spec *pfl_event_list_at(const struct pfl_event_list *list, size_t index)
{
    return index < list->events.count ? &list->events.items[index]->spec : NULL;
}

struct pfl_listed_event *pfl_event_list_push(struct pfl_event_list *list, const char *name,
                                             struct pfl_attr attr, struct pfl_error *err)
{
    size_t index = list->events.count;
    struct pfl_listed_event *event = pfl_arena_zeroed(&list->arena, 1, sizeof *event);
    /* NOLINTNEXTLINE(bugprone-sizeof-expression): the items are pointers. */
    if (!name || !event || !PFL_VECTOR_PUSH(&list->events, event)) {
        (void)pfl_fail_memory(err);
        return NULL;
    }
    event->spec = (struct pfl_event_spec){
        .name = name, .attr = attr, .leader = index, .group_size = 1, .unit = "", .scale = 1};
    return event;
}

void pfl_event_list_join(struct pfl_event_list *list, size_t first)
{
    for (size_t i = first; i < list->events.count; i++) {
        list->events.items[i]->spec.leader = first;
        list->events.items[i]->spec.group_size = list->events.count - first;
    }
}

int pfl_event_list_add(struct pfl_event_list *list, const char *name, const struct pfl_attr *attr,
                       bool joins_group, struct pfl_error *err)
{
    size_t index = list->events.count;
    if (joins_group && index == 0)
        return pfl_fail(err, PFL_INVALID, "the first event has no group to join");
    int status = pfl_attr_check(attr, err);
    if (status < 0)
        return status;

    struct pfl_attr copy = *attr;
    if (copy.tail.size &&
        !(copy.tail.data = pfl_arena_copy(&list->arena, copy.tail.data, copy.tail.size)))
        return pfl_fail_memory(err);
    char made_name[64];
    pfl_attr_name(attr, made_name);
    struct pfl_listed_event *event = pfl_event_list_push(
        list, pfl_arena_string(&list->arena, name ? name : made_name), copy, err);
    if (!event)
        return PFL_NO_MEMORY;
    event->has_own_name = name != NULL;
    event->spec.has_levels = attr->exclude_user || attr->exclude_kernel;
    status = attr->type == PFL_TYPE_TRACEPOINT ? pfl_tracepoint_describe(list, &event->spec, err)
                                               : pfl_find_event_pmu(list, event, err);
    if ((status = pfl_event_list_judge(list, status, err)) < 0) {
        list->events.count = index;
        return status;
    }
    if (joins_group)
        pfl_event_list_join(list, list->events.items[index - 1]->spec.leader);
    return 0;
}

int pfl_event_mark_name(struct pfl_event_list *list, struct pfl_listed_event *event,
                        const char *modifiers, struct pfl_error *err)
{
    if (event->has_own_name || !*modifiers)
        return 0;
    const char *name = event->spec.name;
    bool follows_directly = event->has_modifiers || name[strlen(name) - 1] == '/';
    name = pfl_arena_format(&list->arena, "%s%s%s", name, follows_directly ? "" : ":", modifiers);
    if (!name)
        return pfl_fail_memory(err);
    event->spec.name = name;
    event->has_modifiers = true;
    return 0;
}

int pfl_event_list_note(struct pfl_event_list *list, ptrdiff_t result, const char *path)
{
    if (result < 0 && pfl_is_machine_fault((int)-result) && !list->fault.cause)
        (void)(result == -ENOMEM ? pfl_fail_memory(&list->fault)
                                 : pfl_fail_kernel(&list->fault, result, "cannot read %s", path));
    return (int)PFL_MIN(result, 0);
}

int pfl_event_list_judge(struct pfl_event_list *list, int status, struct pfl_error *err)
{
    if (list->fault.cause)
        status = pfl_error_copy(err, &list->fault);
    list->fault.cause = PFL_OK;
    return status;
}

int pfl_event_list_read_path(struct pfl_event_list *list, char **text, const char *path)
{
    char *whole;
    const struct pfl_kernel *kernel = list->options.kernel;
    ptrdiff_t size = path ? kernel->read_file(kernel->context, path, &whole) : -ENOMEM;
    if (size < 0)
        return pfl_event_list_note(list, size, path);
    while (size && isspace((unsigned char)whole[size - 1]))
        size--;
    *text = pfl_arena_copy(&list->arena, whole, (size_t)size);
    free(whole);
    return pfl_event_list_note(list, *text ? 0 : -ENOMEM, path);
}

struct glob {
    const char *pattern;
    struct pfl_arena *arena;
    PFL_VECTOR(char *) names;
};

static int keep_match(void *context, const char *name)
{
    struct glob *glob = context;
    if (fnmatch(glob->pattern, name, 0) != 0)
        return 0;
    char *copy = pfl_arena_string(glob->arena, name);
    return copy && PFL_VECTOR_PUSH(&glob->names, copy) ? 0 : -ENOMEM;
}

static int compare_names(const void *a, const void *b)
{
    return strverscmp(*(char *const *)a, *(char *const *)b);
}

int pfl_event_list_glob_path(struct pfl_event_list *list, struct pfl_names *names,
                             const char *pattern, const char *path)
{
    *names = (struct pfl_names){0};
    const struct pfl_kernel *kernel = list->options.kernel;
    struct glob glob = {.pattern = pattern, .arena = &list->arena};
    int result = path ? kernel->list_folder(kernel->context, path, keep_match, &glob) : -ENOMEM;
    if (result >= 0 && glob.names.count) {
        pfl_sort(glob.names.items, glob.names.count, sizeof(char *), compare_names);
        names->items =
            pfl_arena_copy(&list->arena, glob.names.items, glob.names.count * sizeof(char *));
        names->count = names->items ? glob.names.count : 0;
        result = names->items ? 0 : -ENOMEM;
    }
    free(glob.names.items);
    return pfl_event_list_note(list, result, path);
}

bool pfl_parse_number(const char *text, uint64_t *value)
{
    bool is_hex = strncasecmp(text, "0x", 2) == 0;
    char *end;
    errno = 0;
    *value = strtoull(text, &end, is_hex ? 16 : 10);
    return isdigit((unsigned char)*text) && !*end && !errno;
}
