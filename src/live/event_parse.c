/* The grammar of event lists.
 *
 *   list  = item {"," item}
 *   item  = event | [NAME] "{" event {"," event} "}" [":" modifiers]
 *   event = probe | name ["/" terms "/" [":"] modifiers | ":" modifiers]
 */
#include "base/bytes.h"
#include "live/generic_events.h"
#include "live/pmu.h"
#include "live/tracefs.h"
#include "live/vendor_events.h"

#include <ctype.h>

#define SPACE " \t\r\n"
#define MODIFIERS "ukhIGHpPSDeWb" /* b has perf count through BPF, which changes no count */

struct parser {
    struct pfl_event_list *list;
    const char *at;
    struct pfl_error *err;
};

/* The pieces of one event's text. */
struct written {
    char *name;
    const char *terms; /* NULL without slashes */
    const char *modifiers;
};

static int expected(const struct parser *parser, const char *what)
{
    if (!*parser->at)
        return pfl_fail(parser->err, PFL_INVALID, "the events end where %s should be", what);
    return pfl_fail(parser->err, PFL_INVALID, "expected %s at '%.80s'", what, parser->at);
}

static bool take(struct parser *parser, char c)
{
    parser->at += strspn(parser->at, SPACE);
    if (*parser->at != c)
        return false;
    parser->at++;
    return true;
}

/* NULL when memory runs out. */
static char *take_span(struct parser *parser, size_t length)
{
    parser->at += length;
    return pfl_arena_copy(&parser->list->arena, parser->at - length, length);
}

static char *take_until(struct parser *parser, const char *ends)
{
    return take_span(parser, strcspn(parser->at, ends));
}

static bool is_made_of(const char *text, const char *letters)
{
    return *text && !text[strspn(text, letters)];
}

static int set_modifiers(struct pfl_listed_event *event, const char *letters, struct pfl_error *err)
{
    struct pfl_event_spec *spec = &event->spec;
    struct pfl_attr *attr = &spec->attr;
    if (strpbrk(letters, "ukh")) {
        attr->exclude_user = (attr->exclude_user || !spec->has_levels) && !strchr(letters, 'u');
        attr->exclude_kernel = (attr->exclude_kernel || !spec->has_levels) && !strchr(letters, 'k');
        attr->exclude_hv = (attr->exclude_hv || !spec->has_levels) && !strchr(letters, 'h');
        spec->has_levels = true;
    }
    for (const char *at = letters; *at; at++) {
        if (*at == 'R')
            return pfl_fail(err, PFL_INVALID,
                            "%s: R stands for a latency in perf's metrics, not for a count; "
                            "`perflens record -W` records the latencies of a precise event",
                            spec->name);
        if (!strchr(MODIFIERS, *at))
            return pfl_fail(err, PFL_INVALID, "%s: '%c' is none of the modifiers " MODIFIERS,
                            spec->name, *at);
        if (*at == 'p' && ++attr->precise_ip > 3)
            return pfl_fail(err, PFL_INVALID, "%s: the highest precision is ppp", spec->name);
    }
    event->is_weak |= strchr(letters, 'W') != NULL;
    spec->most_precise |= strchr(letters, 'P') != NULL;
    if (strpbrk(letters, "GH")) {
        attr->exclude_host = !strchr(letters, 'H');
        attr->exclude_guest = !strchr(letters, 'G');
    } else if (strpbrk(letters, "pP") && !attr->exclude_host) {
        attr->exclude_guest = true; /* Intel's precise events need it */
    }
    attr->exclude_idle |= strchr(letters, 'I') != NULL;
    attr->pinned |= strchr(letters, 'D') != NULL;
    attr->exclusive |= strchr(letters, 'e') != NULL;
    attr->sample_type |= strchr(letters, 'S') ? PFL_SAMPLE_READ : 0;
    return 0;
}

static int modify(const struct parser *parser, size_t first, const char *modifiers)
{
    int status = 0;
    for (size_t i = first; status == 0 && i < parser->list->events.count; i++) {
        struct pfl_listed_event *event = parser->list->events.items[i];
        status = set_modifiers(event, modifiers, parser->err);
        if (status == 0)
            status = pfl_event_mark_name(parser->list, event, modifiers, parser->err);
    }
    return status;
}

/* mem:ADDRESS[/LENGTH][:ACCESS] */
static int push_breakpoint(const struct parser *parser, const char *name)
{
    enum {
        READ = 1,
        WRITE = 2,
        EXECUTE = 4
    };
    char *access = pfl_arena_string(&parser->list->arena, name + strlen("mem:"));
    if (!access)
        return pfl_fail_memory(parser->err);
    char *length = strsep(&access, ":");
    const char *address = strsep(&length, "/"), *kinds = access ? access : "rw";
    struct pfl_attr attr = {
        .type = PFL_TYPE_BREAKPOINT,
        .bp_type = (strchr(kinds, 'r') ? READ : 0U) | (strchr(kinds, 'w') ? WRITE : 0U) |
                   (strchr(kinds, 'x') ? EXECUTE : 0U),
        .bp_len = 4,
    };
#if defined(__x86_64__)
    if (attr.bp_type == EXECUTE)
        attr.bp_len = sizeof(long);
#endif
    if (!pfl_parse_number(address, &attr.bp_addr) || !is_made_of(kinds, "rwx") ||
        attr.bp_type > EXECUTE || (length && !pfl_parse_number(length, &attr.bp_len)))
        return pfl_fail(parser->err, PFL_INVALID,
                        "%s: a breakpoint is mem:ADDRESS[/LENGTH][:r|w|rw|x]", name);
    return pfl_event_list_push(parser->list, name, attr, parser->err) ? 1 : PFL_NO_MEMORY;
}

/* SYSTEM:NAME, or a vendor's EVENT:MASK. What tracefs said stands unless libpfm4 knows better. */
static int push_two_part_name(const struct parser *parser, const char *name)
{
    const char *second = strchr(name, ':') + 1;
    const char *first = pfl_arena_copy(&parser->list->arena, name, (size_t)(second - 1 - name));
    if (!first)
        return pfl_fail_memory(parser->err);
    int count =
        strchr(second, ':') ? 0 : pfl_push_tracepoints(parser->list, first, second, parser->err);
    if (count > 0 || count == PFL_NO_MEMORY)
        return count;
    int vendor_count = pfl_push_vendor_event(parser->list, name, parser->err);
    return vendor_count ? vendor_count : count;
}

static int refuse_name(const struct parser *parser, const struct written *written)
{
    const char *name = written->name;
    if (written->terms && strcmp(name, "cpu") == 0)
        return pfl_fail(parser->err, PFL_INVALID,
                        "this machine has no PMU called cpu; `perflens list pmu` shows its PMUs");
    return pfl_fail(parser->err, PFL_INVALID,
                    "there is no event%s '%s'; `perflens list` shows them",
                    written->terms ? " or PMU" : "", name);
}

/* Gives the number of events that the name stands for. */
static int push_named(const struct parser *parser, struct written *written)
{
    struct pfl_event_list *list = parser->list;
    char *name = written->name, *colon = strchr(name, ':');
    struct pfl_attr attr = {0};
    if (pfl_starts_with(name, "mem:"))
        return push_breakpoint(parser, name);
    if (colon)
        *colon = '\0';
    if (pfl_generic_event(name, &attr)) {
        written->modifiers = colon ? colon + 1 : written->modifiers;
        return pfl_push_generic(list, name, attr, parser->err);
    }
    if (colon) {
        *colon = ':';
        return push_two_part_name(parser, name);
    }
    int count = written->terms ? pfl_push_pmu_events(list, name, written->terms, parser->err) : 0;
    if (count == 0)
        count = pfl_push_pmu_alias(list, name, parser->err);
    return count ? count : pfl_push_vendor_event(list, name, parser->err);
}

/* A slash before a digit gives a breakpoint's length. */
static size_t name_length(const char *text)
{
    size_t length = strcspn(text, "/,{}" SPACE);
    if (pfl_starts_with(text, "mem:") && text[length] == '/' &&
        isdigit((unsigned char)text[length + 1]))
        length += 1 + strcspn(text + length + 1, "/,{}" SPACE);
    return length;
}

static int take_written(struct parser *parser, struct written *written)
{
    size_t length = name_length(parser->at);
    if (!length)
        return expected(parser, "an event");
    *written = (struct written){.name = take_span(parser, length), .modifiers = ""};
    if (!written->name)
        return pfl_fail_memory(parser->err);

    char *colon = strrchr(written->name, ':');
    if (*parser->at == '/') {
        parser->at++;
        written->terms = take_until(parser, "/");
        if (!take(parser, '/'))
            return expected(parser, "the '/' that ends the terms");
        parser->at += *parser->at == ':';
        written->modifiers = take_until(parser, ",{}" SPACE);
        return written->terms && written->modifiers ? 0 : pfl_fail_memory(parser->err);
    }
    if (colon && colon > written->name && is_made_of(colon + 1, MODIFIERS "R")) {
        *colon = '\0';
        written->modifiers = colon + 1;
    }
    return 0;
}

static int parse_event(struct parser *parser)
{
    struct pfl_event_list *list = parser->list;
    parser->at += strspn(parser->at, SPACE);
    if (pfl_is_probe(parser->at)) {
        char *text = take_until(parser, ",}");
        return text ? pfl_push_probe(list, text, parser->err) : pfl_fail_memory(parser->err);
    }

    size_t first = list->events.count;
    struct written written;
    int status = take_written(parser, &written);
    if (status == 0 && (status = push_named(parser, &written)) == 0)
        return refuse_name(parser, &written);
    for (size_t i = first; status >= 0 && written.terms && i < list->events.count; i++)
        status = pfl_apply_terms(list, list->events.items[i], written.terms, parser->err);
    return status < 0 ? status : modify(parser, first, written.modifiers);
}

/* The PMU that ties an event to some CPUs, or NULL. */
static const struct pfl_sysfs_pmu *tied_to(const struct pfl_listed_event *event)
{
    return event->spec.cpus.count ? event->pmu : NULL;
}

static int push_group(struct pfl_event_list *list, struct pfl_listed_event *const *members,
                      size_t count, const struct pfl_sysfs_pmu *pmu, struct pfl_error *err)
{
    size_t first = list->events.count;
    for (size_t i = 0; i < count; i++) {
        if (tied_to(members[i]) && tied_to(members[i]) != pmu)
            continue;
        struct pfl_listed_event *event = pfl_event_list_push(list, "", (struct pfl_attr){0}, err);
        if (!event)
            return PFL_NO_MEMORY;
        *event = *members[i];
        if (pmu) {
            event->spec.cpus = pmu->cpus;
            event->spec.is_per_cpu = pmu->is_per_cpu;
        }
        /* The kernel takes these only from a leader. */
        if (list->events.count - first > 1)
            event->spec.attr.pinned = event->spec.attr.exclusive = false;
    }
    pfl_event_list_join(list, first);
    return 0;
}

/* A group cannot span PMUs, so it becomes one for each, and each gets the software events. */
static int form_groups(struct pfl_event_list *list, size_t first, struct pfl_error *err)
{
    size_t count = list->events.count - first;
    struct pfl_listed_event **members =
        pfl_arena_copy(&list->arena, list->events.items + first, count * sizeof(void *));
    if (!members)
        return pfl_fail_memory(err);
    list->events.count = first;
    int status = 0;
    for (size_t i = 0; status == 0 && i < list->pmu_count; i++) {
        bool has_member = false;
        for (size_t j = 0; j < count; j++)
            has_member |= tied_to(members[j]) == &list->pmus[i];
        if (has_member)
            status = push_group(list, members, count, &list->pmus[i], err);
    }
    if (status == 0 && list->events.count == first)
        status = push_group(list, members, count, NULL, err);
    return status;
}

static int parse_item(struct parser *parser)
{
    parser->at += strspn(parser->at, SPACE);
    size_t group_name = strcspn(parser->at, ":/,{}" SPACE), first = parser->list->events.count;
    if (parser->at[group_name] != '{')
        return parse_event(parser);

    parser->at += group_name + 1;
    int status;
    while ((status = parse_event(parser)) >= 0 && take(parser, ','))
        continue;
    if (status < 0)
        return status;
    if (!take(parser, '}'))
        return expected(parser, "',' or '}'");
    const char *modifiers = take(parser, ':') ? take_until(parser, ",{}" SPACE) : "";
    status = modifiers ? modify(parser, first, modifiers) : pfl_fail_memory(parser->err);
    return status < 0 ? status : form_groups(parser->list, first, parser->err);
}

int pfl_event_list_parse(struct pfl_event_list *list, const char *text, struct pfl_error *err)
{
    struct parser parser = {list, text, err};
    size_t events_before = list->events.count, probes_before = list->probes.made.count;
    int status;
    while ((status = parse_item(&parser)) >= 0 && take(&parser, ','))
        continue;
    if (status >= 0 && *parser.at)
        status = expected(&parser, "','");
    if ((status = pfl_event_list_judge(list, status, err)) >= 0)
        return 0;
    list->events.count = events_before;
    pfl_probes_take_back(list, probes_before);
    return status;
}
