/* The event list, as the files that fill it see it. A name's resolver appends one event or several;
 * the parser then gives them their terms, modifiers and groups. */
#ifndef PFL_LIVE_EVENT_LIST_H
#define PFL_LIVE_EVENT_LIST_H

#include "base/arena.h"
#include "base/vector.h"
#include "live/kernel.h"
#include "live/probe.h"

#include <perflens/event.h>

struct pfl_listed_event {
    struct pfl_event_spec spec;
    const struct pfl_sysfs_pmu *pmu; /* whose terms it takes; may be NULL */
    bool has_own_name;               /* from a name= term, so modifiers do not show in it */
    bool has_modifiers;              /* at the end of its name */
    bool is_uprobe;
    bool is_weak; /* its group may be broken up */
};

struct pfl_event_list {
    struct pfl_event_list_options options; /* with the defaults filled in, but for tracefs */
    struct pfl_arena arena;
    PFL_VECTOR(struct pfl_listed_event *) events;
    struct pfl_probes probes;
    const char *tracefs; /* once it was found */
    struct pfl_sysfs_pmu *pmus;
    size_t pmu_count;
    bool has_read_pmus;
    unsigned notices_given;
    struct pfl_error fault; /* see pfl_event_list_judge() */
};

/* It counts nothing, and any user may open it: it carries a ring, or records other than samples. */
static inline struct pfl_attr pfl_dummy_attr(void)
{
    return (struct pfl_attr){.type = PFL_TYPE_SOFTWARE,
                             .config = PFL_SW_DUMMY,
                             .exclude_kernel = true,
                             .exclude_hv = true};
}

static inline bool pfl_is_dummy(const struct pfl_attr *attr)
{
    return attr->type == PFL_TYPE_SOFTWARE && attr->config == PFL_SW_DUMMY;
}

/* Appends an event that is alone in its group. `name` must live as long as the list; if it is
 * NULL, or memory runs out, so is the result, and `err` says so. */
struct pfl_listed_event *pfl_event_list_push(struct pfl_event_list *list, const char *name,
                                             struct pfl_attr attr, struct pfl_error *err);

/* Makes one group of the events from `first` to the end. */
void pfl_event_list_join(struct pfl_event_list *list, size_t first);

/* Adds modifiers to the event's name, as perf writes them. */
int pfl_event_mark_name(struct pfl_event_list *list, struct pfl_listed_event *event,
                        const char *modifiers, struct pfl_error *err);

struct pfl_names {
    char **items;
    size_t count;
};

/* Both use the list's kernel and arena, and fail with a negative errno. The macros take the path as
 * a format and its arguments. */

/* A small file, without the space at its end. */
int pfl_event_list_read_path(struct pfl_event_list *list, char **text, const char *path);
#define pfl_event_list_read(list, text, ...) \
    pfl_event_list_read_path(list, text, pfl_arena_format(&(list)->arena, __VA_ARGS__))

/* The names in a folder that match a shell pattern, in the order of `ls -v`. */
int pfl_event_list_glob_path(struct pfl_event_list *list, struct pfl_names *names,
                             const char *pattern, const char *path);
#define pfl_event_list_glob(list, names, pattern, ...) \
    pfl_event_list_glob_path(list, names, pattern, pfl_arena_format(&(list)->arena, __VA_ARGS__))

/* Most files may be absent, and a read that the machine failed passes for that at first. This ends
 * a piece of work: it gives the first such failure since the last call, or else `status`. */
int pfl_event_list_judge(struct pfl_event_list *list, int status, struct pfl_error *err);
/* Notes the result of reading a path in another way, and gives it back. */
int pfl_event_list_note(struct pfl_event_list *list, ptrdiff_t result, const char *path);

/* Decimal, or hexadecimal after "0x", and nothing else. */
bool pfl_parse_number(const char *text, uint64_t *value);

#endif
