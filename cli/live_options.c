#include "live.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <unistd.h>

enum {
    OPTION_FILTER = FIRST_LONG_OPTION,
    OPTION_NO_INHERIT,
    OPTION_DURATION,
};

uint64_t parse_count(const struct argp_state *state, const char *option, const char *value,
                     uint64_t least, uint64_t most)
{
    char *end;
    errno = 0;
    uint64_t count = strtoull(value, &end, 10);
    if (!isdigit((unsigned char)*value) || *end || errno || count < least || count > most)
        argp_error(state, "%s takes a number from %" PRIu64 " to %" PRIu64 ", not \"%s\"", option,
                   least, most, value);
    return count;
}

size_t parse_ring_size(const struct argp_state *state, char *value)
{
    const size_t largest = 1 << 30;
    static const char units[] = "BKMG";
    size_t length = strlen(value), unit_size = (size_t)sysconf(_SC_PAGESIZE);
    const char *unit = length ? strchr(units, value[length - 1]) : NULL;
    if (unit) {
        unit_size = (size_t)1 << 10 * (unit - units);
        value[length - 1] = '\0';
    }
    return unit_size * (size_t)parse_count(state, "-m", value, 1, largest / unit_size);
}

static error_t add_tasks(const struct argp_state *state, const char *option, char *list,
                         struct pfl_ids *ids)
{
    for (const char *word; (word = strsep(&list, ","));) {
        int32_t id = (int32_t)parse_count(state, option, word, 1, INT32_MAX);
        int32_t *items = reallocarray((void *)ids->items, ids->count + 1, sizeof *items);
        if (!items)
            return ENOMEM;
        items[ids->count++] = id;
        ids->items = items;
    }
    return 0;
}

static error_t add_choice(struct live *live, const char *events)
{
    struct live_choice *choices =
        reallocarray(live->choices, live->choice_count + 1, sizeof *choices);
    if (!choices)
        return ENOMEM;
    choices[live->choice_count++] = (struct live_choice){.events = events};
    live->choices = choices;
    return 0;
}

static void set_filter(const struct argp_state *state, struct live *live, const char *filter)
{
    if (!live->choice_count)
        argp_error(state, "--filter goes after the -e that it is for");
    else if (live->choices[live->choice_count - 1].filter)
        argp_error(state, "an -e takes one --filter; join conditions with &&");
    else
        live->choices[live->choice_count - 1].filter = filter;
}

static int64_t parse_duration(const struct argp_state *state, const char *value)
{
    static const struct {
        const char *suffix;
        double ns;
    } units[] = {{"", 1e9}, {"s", 1e9}, {"ms", 1e6}, {"m", 60e9}, {"h", 3600e9}};
    char *end;
    double number = strtod(value, &end);
    for (size_t i = 0; i < sizeof units / sizeof *units; i++) {
        double ns = number * units[i].ns;
        if (strcmp(end, units[i].suffix) == 0 && ns >= 1 && ns < 1e18)
            return (int64_t)ns;
    }
    argp_error(state, "--duration takes a time such as 2.5, 100ms or 5m, not \"%s\"", value);
    return 0;
}

static void check_target(const struct argp_state *state, const struct live *live)
{
    const struct pfl_target *target = &live->target;
    bool has_tasks = has_running_tasks(target);
    bool is_wide = target->all_cpus || target->cgroup;
    if (has_tasks && is_wide)
        argp_error(state, "-p and -t exclude -a and -G");
    if (!has_tasks && !is_wide && !target->cpus.count && !live->argv)
        argp_error(state, "name a command to run, or a target with -p, -t, -a, -C or -G");
}

static error_t parse(int key, char *value, struct argp_state *state)
{
    struct live *live = state->input;
    struct pfl_target *target = &live->target;
    switch (key) {
    case 'e':
        return add_choice(live, value);
    case OPTION_FILTER:
        set_filter(state, live, value);
        return 0;
    case 'p':
        return add_tasks(state, "-p", value, &target->processes);
    case 't':
        return add_tasks(state, "-t", value, &target->threads);
    case 'a':
        target->all_cpus = true;
        return 0;
    case 'C':
        pfl_ids_free(&target->cpus);
        if (pfl_ids_parse(&target->cpus, value, NULL) < 0 || !target->cpus.count)
            argp_error(state, "-C takes a list such as 0-3,8, not \"%s\"", value);
        return 0;
    case 'G':
        if (target->cgroup)
            argp_error(state, "-G takes one cgroup");
        target->cgroup = value;
        return 0;
    case OPTION_NO_INHERIT:
        target->no_inherit = true;
        return 0;
    case OPTION_DURATION:
        live->duration = parse_duration(state, value);
        return 0;
    case ARGP_KEY_ARG:
        live->argv = state->argv + state->next - 1;
        state->next = state->argc;
        return 0;
    case ARGP_KEY_SUCCESS:
        target->size = sizeof *target;
        check_target(state, live);
        return 0;
    default:
        return ARGP_ERR_UNKNOWN;
    }
}

const struct argp live_options = {
    .options =
        (const struct argp_option[]){
            {.doc = "Events and target:"},
            {"event", 'e', "EVENTS", .doc = "In perf's syntax; `perflens list` shows the names"},
            {"filter", OPTION_FILTER, "EXPRESSION", .doc = "For the tracepoints of the last -e"},
            {"pid", 'p', "PID,...", .doc = "Running processes, with all their threads"},
            {"tid", 't', "TID,...", .doc = "Running threads"},
            {"all-cpus", 'a', .doc = "The whole machine"},
            {"cpu", 'C', "LIST", .doc = "Whatever runs on these CPUs"},
            {"cgroup", 'G', "NAME", .doc = "Whatever runs in this cgroup"},
            {"no-inherit", OPTION_NO_INHERIT,
             .doc = "Leave out threads and children started later"},
            {"duration", OPTION_DURATION, "TIME", .doc = "Stop after this long: 2.5, 100ms, 5m"},
            {0},
        },
    .parser = parse,
};
