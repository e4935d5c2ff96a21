#include "live.h"
#include "messages.h"
#include "output.h"
#include "tally.h"

#include <stdlib.h>

#define USUAL_EVENTS \
    "context-switches,cpu-migrations,page-faults,cycles,instructions,branches,branch-misses"

struct counting {
    struct live live;
    struct output output;
    struct tally_form form;
    uint64_t runs;
    int64_t interval; /* in ns, or 0 */

    struct tally tally;
    struct pfl_count *before; /* at the start of the interval */
    int command_status;       /* the first that was not 0 */
};

static error_t parse(int key, char *value, struct argp_state *state)
{
    struct counting *counting = state->input;
    switch (key) {
    case 'r':
        counting->runs = parse_count(state, "-r", value, 1, 1000000);
        return 0;
    case 'I':
        counting->interval = 1000000 * (int64_t)parse_count(state, "-I", value, 1, INT32_MAX);
        return 0;
    case 'x':
        counting->form.separator = strcmp(value, "\\t") == 0 ? "\t" : value;
        return 0;
    case 'i':
        counting->live.target.no_inherit = true;
        return 0;
    case ARGP_KEY_END:
        if (counting->runs > 1 && counting->interval)
            argp_error(state, "-r excludes -I");
        if (counting->runs > 1 && !counting->live.argv)
            argp_error(state, "-r needs a command to repeat");
        if (counting->form.separator && counting->form.notation == PFL_JSON)
            argp_error(state, "-x excludes --json");
        return 0;
    default:
        return ARGP_ERR_UNKNOWN;
    }
}

static const struct argp options = {
    .options =
        (const struct argp_option[]){
            {"repeat", 'r', "N", .doc = "Run the command N times; give the mean and its spread"},
            {"interval-print", 'I', "MS", .doc = "Give the counts of each interval"},
            {"field-separator", 'x', "TEXT", .doc = "Write perf's CSV, with this between fields"},
            {.key = 'i', .flags = OPTION_HIDDEN}, /* perf's --no-inherit */
            {0},
        },
    .parser = parse,
    .args_doc = "[[--] COMMAND...]",
    .doc = "Counts events for a command, for running tasks, or for CPUs.",
};

/* Adds what was counted between the times `from` and `to`. */
static int take_counts(struct counting *counting, struct pfl_counters *counters, int64_t from,
                       int64_t to, struct pfl_error *err)
{
    const struct pfl_count *counts = pfl_counters_read(counters, err);
    if (!counts)
        return err->cause;
    for (size_t i = 0; i < counting->tally.row_count; i++) {
        tally_add(&counting->tally.rows[i], pfl_count_since(&counts[i], &counting->before[i]));
        if (counting->interval)
            counting->before[i] = counts[i];
    }
    series_add(&counting->tally.elapsed, (uint64_t)(to - from));
    return 0;
}

/* Intervals keep to their grid: one that comes late does not delay the rest. */
static int count_intervals(struct counting *counting, struct pfl_counters *counters,
                           struct pfl_error *err)
{
    struct live *live = &counting->live;
    struct tally *tally = &counting->tally;
    for (bool has_ended = false; !has_ended;) {
        int64_t from = tally->time, next = (from / counting->interval + 1) * counting->interval;
        has_ended = live_wait(live, live->started + next);
        tally->time = live_now() - live->started;
        tally->elapsed = (struct series){0};
        memset(tally->rows, 0, tally->row_count * sizeof *tally->rows);
        int result = take_counts(counting, counters, from, tally->time, err);
        if (result < 0)
            return result;
        tally_write(counting->output.file, tally, counting->form);
        has_ended |= !output_flush(&counting->output);
    }
    return 0;
}

static int count_whole(struct counting *counting, struct pfl_counters *counters,
                       struct pfl_error *err)
{
    live_wait(&counting->live, INT64_MAX);
    int64_t ended = live_now();
    /* A run that was cut short would spoil the mean of the whole ones. */
    if (live_was_interrupted() && counting->tally.elapsed.count)
        return 0;
    int result = pfl_counters_disable(counters, err);
    return result < 0 ? result
                      : take_counts(counting, counters, counting->live.started, ended, err);
}

static int count_once(struct counting *counting, bool is_first)
{
    struct live *live = &counting->live;
    int status = live_start(live);
    if (status != STATUS_DONE)
        return status;
    struct pfl_error err;
    struct pfl_counters *counters = NULL;
    if (!is_first || pfl_event_list_fit(live->events, &live->target, true, &err) == 0)
        counters = pfl_counters_open_list(live->events, &live->target, true, &err);
    if (!counters || pfl_counters_enable(counters, &err) < 0 ||
        ((status = live_release(live)) == STATUS_DONE &&
         (counting->interval ? count_intervals : count_whole)(counting, counters, &err) < 0))
        status = say_failure(NULL, &err);
    live_end_command(live);
    pfl_counters_close(counters);
    if (!counting->command_status)
        counting->command_status = live->command_status;
    return status;
}

static int count(struct counting *counting)
{
    struct tally *tally = &counting->tally;
    tally->row_count = pfl_event_list_count(counting->live.events);
    tally->rows = calloc(tally->row_count, sizeof *tally->rows);
    counting->before = calloc(tally->row_count, sizeof *counting->before);
    int status =
        tally->rows && counting->before ? STATUS_DONE : say_system_failure("hold", "counts");
    for (uint64_t i = 0; status == STATUS_DONE && i < counting->runs; i++) {
        status = count_once(counting, i == 0);
        if (live_was_interrupted())
            break;
    }
    if (status == STATUS_DONE && !counting->interval)
        tally_write(counting->output.file, tally, counting->form);
    free(tally->rows);
    free(counting->before);
    return status;
}

static int run(int argc, char **argv)
{
    struct counting counting = {.runs = 1};
    struct live *live = &counting.live;
    parse_arguments(argc, argv, ARGP_IN_ORDER,
                    (struct option_group[]){{&options, &counting},
                                            {&notation_options, &counting.form.notation},
                                            {&output_options, &counting.output},
                                            {&live_options, live},
                                            {0}});
    const struct pfl_target *target = &live->target;
    bool is_wide =
        target->all_cpus || target->cgroup || (target->cpus.count && !has_running_tasks(target));
    int status =
        live_parse_events(live, is_wide ? "cpu-clock," USUAL_EVENTS : "task-clock," USUAL_EVENTS);
    if (status == STATUS_DONE && (status = output_open(&counting.output, NULL)) == STATUS_DONE)
        status = output_close(&counting.output, count(&counting));
    live->command_status = counting.command_status;
    return live_finish(live, status);
}

const struct command stat_command = {"Counts of events, for a command, tasks or CPUs", run};
