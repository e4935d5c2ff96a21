#include "recording.h"

#include <ctype.h>
#include <errno.h>
#include <stdlib.h>

enum {
    OPTION_CALL_GRAPH = FIRST_LONG_OPTION,
    OPTION_KEEP_STACKS,
    OPTION_NO_SYMBOLS,
    OPTION_SWITCH_EVENTS,
    OPTION_OFF_CPU,
};

enum {
    LARGEST_STACK_COPY = 65528,
};

static void parse_call_graph(const struct argp_state *state, char *value,
                             struct pfl_recorder_options *options)
{
    /* In the order of enum pfl_call_graph, after its default. */
    static const char *const kinds[] = {"none", "fp", "dwarf", "lbr", NULL};
    int kind = parse_choice(state, "--call-graph", strsep(&value, ","), kinds);
    options->call_graph = (enum pfl_call_graph)(PFL_CALL_GRAPH_NONE + kind);
    if (value && options->call_graph != PFL_CALL_GRAPH_DWARF)
        argp_error(state, "only --call-graph dwarf takes a size");
    uint64_t size = value ? parse_count(state, "a stack copy", value, 1, LARGEST_STACK_COPY) : 0;
    options->stack_size = (uint32_t)(size + 7) / 8 * 8;
}

static uint64_t parse_branch_filter(const struct argp_state *state, char *list)
{
    /* By their bits in enum pfl_branch_filter. */
    static const char *const names[] = {
        "u",        "k",         "hv",        "any",      "any_call", "any_ret", "ind_call",
        "abort_tx", "in_tx",     "no_tx",     "cond",     "stack",    "ind_jmp", "call",
        "no_flags", "no_cycles", "save_type", "hw_index", "priv",     "counter", NULL};
    const uint64_t levels = PFL_BRANCH_USER | PFL_BRANCH_KERNEL | PFL_BRANCH_HV;
    uint64_t filter = 0;
    for (const char *word; (word = strsep(&list, ","));)
        filter |= UINT64_C(1) << parse_choice(state, "-j", word, names);
    return filter & ~levels ? filter : filter | PFL_BRANCH_ANY;
}

static enum pfl_monitor_clock parse_clock(const struct argp_state *state, char *value)
{
    /* In the order of enum pfl_monitor_clock. */
    static const char *const clocks[] = {"monotonic", "monotonic_raw", "boottime", "realtime",
                                         "tai",       "perf",          NULL};
    static const struct {
        const char *alias;
        enum pfl_monitor_clock clock;
    } aliases[] = {{"mono", PFL_CLOCK_MONOTONIC},    {"1", PFL_CLOCK_MONOTONIC},
                   {"raw", PFL_CLOCK_MONOTONIC_RAW}, {"4", PFL_CLOCK_MONOTONIC_RAW},
                   {"boot", PFL_CLOCK_BOOTTIME},     {"7", PFL_CLOCK_BOOTTIME},
                   {"real", PFL_CLOCK_REALTIME},     {"0", PFL_CLOCK_REALTIME}};
    for (char *at = value; *at; at++)
        *at = (char)tolower((unsigned char)*at);
    value += strncmp(value, "clock_", strlen("clock_")) == 0 ? strlen("clock_") : 0;
    for (size_t i = 0; i < sizeof aliases / sizeof *aliases; i++)
        if (strcmp(value, aliases[i].alias) == 0)
            return aliases[i].clock;
    return (enum pfl_monitor_clock)parse_choice(state, "-k", value, clocks);
}

/* Parsing cuts the words up. The copy is one block. */
static error_t copy_command_line(const struct argp_state *state, struct pfl_strings *line)
{
    size_t count = (size_t)state->argc, size = count * sizeof(char *);
    for (size_t i = 0; i < count; i++)
        size += strlen(state->argv[i]) + 1;
    const char **words = malloc(size + 1);
    if (!words) {
        argp_failure(state, STATUS_FAILED, ENOMEM, "cannot keep the command line");
        return ENOMEM;
    }
    char *text = (char *)(words + count);
    for (size_t i = 0; i < count; i++) {
        words[i] = text;
        text = stpcpy(text, state->argv[i]) + 1;
    }
    *line = (struct pfl_strings){words, count};
    return 0;
}

static void check(const struct argp_state *state, const struct pfl_recorder_options *options)
{
    if (options->frequency && options->period)
        argp_error(state, "-F and -c exclude each other");
    if (options->keep_stacks && options->call_graph != PFL_CALL_GRAPH_DEFAULT &&
        options->call_graph != PFL_CALL_GRAPH_DWARF)
        argp_error(state, "--keep-stacks goes with --call-graph dwarf");
}

static error_t parse(int key, char *value, struct argp_state *state)
{
    struct pfl_recorder_options *options = &((struct recording *)state->input)->options;
    switch (key) {
    case 'F':
        options->frequency =
            strcmp(value, "max") == 0 ? INT64_MAX : parse_count(state, "-F", value, 1, INT32_MAX);
        return 0;
    case 'c':
        options->period = parse_count(state, "-c", value, 1, INT64_MAX);
        return 0;
    case 'g':
        /* As in perf, it does not undo a --call-graph. */
        if (options->call_graph == PFL_CALL_GRAPH_DEFAULT)
            options->call_graph = PFL_CALL_GRAPH_FRAME_POINTERS;
        return 0;
    case OPTION_CALL_GRAPH:
        parse_call_graph(state, value, options);
        return 0;
    case 'b':
    case 'j':
        options->branch_filter |= value ? parse_branch_filter(state, value) : PFL_BRANCH_ANY;
        return 0;
    case 'k':
        options->clock = parse_clock(state, value);
        return 0;
    case 'm':
        options->ring_size = parse_ring_size(state, value);
        return 0;
    case 'd':
        options->addresses = true;
        return 0;
    case 'W':
        options->weights = true;
        return 0;
    case OPTION_KEEP_STACKS:
        options->keep_stacks = true;
        return 0;
    case OPTION_NO_SYMBOLS:
        options->no_symbols = true;
        return 0;
    case OPTION_SWITCH_EVENTS:
        options->switch_events = true;
        return 0;
    case OPTION_OFF_CPU:
        options->off_cpu = true;
        return 0;
    case ARGP_KEY_INIT:
        return copy_command_line(state, &options->command_line);
    case ARGP_KEY_SUCCESS:
        check(state, options);
        return 0;
    default:
        return ARGP_ERR_UNKNOWN;
    }
}

const struct argp recording_options = {
    .options =
        (const struct argp_option[]){
            {.doc = "What to record:", .group = 2},
            {"freq", 'F', "HZ",
             .doc = "Samples a second, or max (999 with dwarf stacks, else 4000)"},
            {"count", 'c', "PERIOD", .doc = "Sample every so many events"},
            {NULL, 'g', .doc = "Stacks by frame pointers, as --call-graph fp"},
            {"call-graph", OPTION_CALL_GRAPH, "KIND",
             .doc = "dwarf[,BYTES] (the default when sampling by frequency), fp, lbr or none"},
            {"keep-stacks", OPTION_KEEP_STACKS,
             .doc = "Store the copies of the stack, as perf does"},
            {"no-symbols", OPTION_NO_SYMBOLS, .doc = "Do not store the names of what was sampled"},
            {"off-cpu", OPTION_OFF_CPU, .doc = "Also where threads wait, and for how long"},
            {"switch-events", OPTION_SWITCH_EVENTS, .doc = "When threads get and leave a CPU"},
            {"branch-any", 'b', .doc = "The last branches taken"},
            {"branch-filter", 'j', "KIND,...", .doc = "Only these branches: any_call,u and so on"},
            {"data", 'd', .doc = "Data addresses"},
            {"weight", 'W', .doc = "Weights, such as a load's latency"},
            {"clockid", 'k', "CLOCK",
             .doc = "monotonic (the default), monotonic_raw, boottime, realtime, tai or perf"},
            RING_SIZE_OPTION,
            {0},
        },
    .parser = parse,
};
