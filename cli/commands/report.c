#include "analysis.h"
#include "view.h"

enum {
    OPTION_CHILDREN = FIRST_LONG_OPTION,
    OPTION_NO_CHILDREN,
    OPTION_PERCENT_LIMIT,
    OPTION_STDIO,
};

struct report {
    struct pfl_report_options options;
    enum pfl_sort_key keys[PFL_SORT_KEY_COUNT];
};

static bool sorts_by(const struct report *report, enum pfl_sort_key key)
{
    for (size_t i = 0; i < report->options.key_count; i++) {
        if (report->keys[i] == key)
            return true;
    }
    return false;
}

static void parse_keys(struct report *report, char *list, const struct argp_state *state)
{
    const char *names[PFL_SORT_KEY_COUNT + 1] = {0};
    for (size_t i = 0; i < PFL_SORT_KEY_COUNT; i++)
        names[i] = pfl_sort_key_name((enum pfl_sort_key)i);
    for (const char *name; (name = strsep(&list, ","));) {
        enum pfl_sort_key key = strcmp(name, "sym") == 0
                                    ? PFL_SORT_SYMBOL
                                    : (enum pfl_sort_key)parse_choice(state, "--sort", name, names);
        if (!sorts_by(report, key))
            report->keys[report->options.key_count++] = key;
    }
}

static error_t parse(int key, char *value, struct argp_state *state)
{
    struct report *report = state->input;
    switch (key) {
    case 's':
        parse_keys(report, value, state);
        return 0;
    case OPTION_CHILDREN:
    case OPTION_NO_CHILDREN:
        report->options.children = key == OPTION_CHILDREN;
        return 0;
    case OPTION_PERCENT_LIMIT:
        report->options.least_share = parse_percent(state, "--percent-limit", value);
        return 0;
    case OPTION_STDIO:
    case 'n':
        return 0;
    default:
        return ARGP_ERR_UNKNOWN;
    }
}

static const struct argp options = {
    .options =
        (const struct argp_option[]){
            {"sort", 's', "KEYS",
             .doc = "The columns, from host, comm, pid, tid, cpu, dso, symbol and srcline; "
                    "comm,dso,symbol by default"},
            {"children", OPTION_CHILDREN, .doc = "Also count each sample for its callers"},
            {"percent-limit", OPTION_PERCENT_LIMIT, "PERCENT", .doc = "Leave out smaller rows"},
            /* perf's ways of asking for what is our default. */
            {"no-children", OPTION_NO_CHILDREN, .flags = OPTION_HIDDEN},
            {"stdio", OPTION_STDIO, .flags = OPTION_HIDDEN},
            {"show-nr-samples", 'n', .flags = OPTION_HIDDEN},
            {0},
        },
    .parser = parse,
    .args_doc = "[FILE...]",
    .doc = "Shows where the samples fell, in a table for each event.",
};

static int write_report(const struct output *output, const struct pfl_profile *profile,
                        void *context, struct pfl_error *err)
{
    struct report *report = context;
    report->options.colour = output_has_colour(output);
    return pfl_write_report(output->file, profile, &report->options, err);
}

static int run(int argc, char **argv)
{
    struct analysis analysis = ANALYSIS_INITIALIZER();
    struct report report = {.options = {.size = sizeof report.options, .keys = report.keys}};
    parse_arguments(argc, argv, 0,
                    (struct option_group[]){{&options, &report},
                                            {&notation_options, &report.options.notation},
                                            {&view_options, &analysis.profile.view},
                                            ANALYSIS_GROUPS(&analysis)});
    analysis.profile.detail = (report.options.children ? PFL_WITH_STACKS : 0U) |
                              (sorts_by(&report, PFL_SORT_CPU) ? PFL_WITH_CPUS : 0U) |
                              (sorts_by(&report, PFL_SORT_SRCLINE) ? PFL_WITH_LINES : 0U);
    return analyse(&analysis, write_report, &report);
}

const struct command report_command = {"The top functions, lines, libraries and threads", run};
