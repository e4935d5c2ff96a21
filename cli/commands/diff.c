#include "analysis.h"
#include "flame_output.h"
#include "messages.h"
#include "view.h"

enum {
    OPTION_CHILDREN = FIRST_LONG_OPTION,
    OPTION_PERCENT_LIMIT,
    OPTION_FAIL_ABOVE,
    OPTION_BY,
};

enum {
    MOST_REGRESSIONS_SHOWN = 10,
};

struct diff {
    struct analysis analysis;
    struct pfl_comparison_options comparison;
    struct pfl_changes_options table;
    struct flame_output flame;
    bool is_graph;
};

static error_t parse(int key, char *value, struct argp_state *state)
{
    static const char *const criteria[] = {[PFL_SHARE_AND_WEIGHT] = "both",
                                           [PFL_SHARE_ALONE] = "share",
                                           [PFL_WEIGHT_ALONE] = "weight",
                                           NULL};
    struct diff *diff = state->input;
    switch (key) {
    case OPTION_CHILDREN:
        diff->comparison.children = true;
        return 0;
    case OPTION_PERCENT_LIMIT:
        diff->table.least_share = parse_percent(state, "--percent-limit", value);
        return 0;
    case OPTION_FAIL_ABOVE:
        diff->table.marks_regressions = true;
        diff->table.regression_limit = parse_percent(state, "--fail-above", value);
        return 0;
    case OPTION_BY:
        diff->comparison.criterion =
            (enum pfl_criterion)parse_choice(state, "--by", value, criteria);
        return 0;
    case ARGP_KEY_SUCCESS:
        diff->is_graph = flame_output_is_asked_for(&diff->flame, &diff->analysis.output);
        if (diff->analysis.input.path_count != 2)
            argp_error(state, "give two profiles: BEFORE and AFTER");
        if (is_standard_input(&diff->analysis.input, 0) &&
            is_standard_input(&diff->analysis.input, 1))
            argp_error(state, "only one profile can come from standard input");
        if (diff->is_graph && diff->table.notation == PFL_JSON)
            argp_error(state, "the output can be JSON or a flame graph, but not both");
        return 0;
    default:
        return ARGP_ERR_UNKNOWN;
    }
}

static const struct argp options = {
    .options =
        (const struct argp_option[]){
            {"children", OPTION_CHILDREN, .doc = "Also count each sample for its callers"},
            {"percent-limit", OPTION_PERCENT_LIMIT, "PERCENT",
             .doc = "Leave out rows that are smaller on both sides"},
            {"fail-above", OPTION_FAIL_ABOVE, "PERCENT",
             .doc = "Exit with 4 if a function grew, beyond noise, by more than this part of all "
                    "of BEFORE"},
            {"by", OPTION_BY, "WHAT",
             .doc = "What must have grown: weight, share, or both (the default)"},
            {0},
        },
    .parser = parse,
    .args_doc = "BEFORE AFTER",
    .doc = "Shows what changed between two recordings, or files of folded stacks: as a table, or "
           "with -o NAME.html or -o NAME.svg as a flame graph.",
};

static double percent_grown(const struct pfl_change *change, const struct pfl_change *total)
{
    return 100 * ((double)change->after.weight - (double)change->before.weight) /
           (double)total->before.weight;
}

/* Says what has regressed, and returns whether anything has. */
static bool say_regressions(const struct pfl_comparison *comparison, double limit)
{
    const struct pfl_change *total = pfl_comparison_total(comparison), *change;
    size_t count = 0;
    for (size_t i = 0; (change = pfl_comparison_change(comparison, i)); i++) {
        if (pfl_is_regression(comparison, change, limit) && count++ < MOST_REGRESSIONS_SHOWN)
            say("regression: %s went from %.2f%% to %.2f%%; its weight changed by %+.2f%% of the "
                "total before",
                change->name, 100 * change->share_before, 100 * change->share_after,
                percent_grown(change, total));
    }
    if (count > MOST_REGRESSIONS_SHOWN)
        say("and %zu more functions have regressed", count - MOST_REGRESSIONS_SHOWN);

    double growth = percent_grown(total, total);
    if (pfl_is_regression(comparison, total, limit)) {
        say("regression: the total grew by %.2f%%", growth);
        return true;
    }
    if (!count && !total->weight_is_noise && growth > 100 * limit)
        say("the total grew by %.2f%%, but no function stands out; --by weight fails on that too",
            growth);
    return count > 0;
}

static int write_comparison(struct diff *diff, const struct pfl_comparison *comparison)
{
    struct pfl_error err;
    FILE *file = diff->analysis.output.file;
    diff->table.colour = output_has_colour(&diff->analysis.output);
    int result = diff->is_graph
                     ? pfl_write_flame_of_changes(file, comparison, &diff->flame.options, &err)
                     : pfl_write_changes(file, comparison, &diff->table, &err);
    return result < 0 ? say_failure(NULL, &err) : STATUS_DONE;
}

static int read_sides(struct analysis *analysis, struct pfl_profile **before,
                      struct pfl_profile **after)
{
    struct examined_input sides[2] = {0};
    int status = examine_input(&sides[0], analysis, 0);
    if (status == STATUS_DONE)
        status = examine_input(&sides[1], analysis, 1);
    /* Folded stacks give a sample to their innermost frame, which may be an inlined call. */
    if (sides[0].is_folded || sides[1].is_folded)
        analysis->profile.detail |= PFL_WITH_STACKS;
    if (status == STATUS_DONE)
        status = read_profile(analysis, &sides[0], before);
    if (has_output(status))
        status = worse_status(status, read_profile(analysis, &sides[1], after));
    close_examined(&sides[0]);
    close_examined(&sides[1]);
    return status;
}

static int compare_inputs(struct diff *diff, struct pfl_comparison **comparison)
{
    struct pfl_profile *before = NULL, *after = NULL;
    struct pfl_error err;
    int status = read_sides(&diff->analysis, &before, &after);
    if (has_output(status)) {
        *comparison = pfl_comparison_open(before, after, &diff->comparison, &err);
        status = worse_status(status, *comparison ? write_comparison(diff, *comparison)
                                                  : say_failure(NULL, &err));
    }
    if (has_output(status)) {
        say_chosen_event(before);
        say_about_profile(before);
        say_about_profile(after);
    }
    pfl_profile_close(before);
    pfl_profile_close(after);
    return status;
}

static int run(int argc, char **argv)
{
    struct diff diff = {.analysis =
                            ANALYSIS_INITIALIZER(.detail = PFL_WITH_SAMPLES | PFL_MERGING_UNNAMED),
                        .comparison.size = sizeof diff.comparison,
                        .table.size = sizeof diff.table};
    struct analysis *analysis = &diff.analysis;
    parse_arguments(argc, argv, 0,
                    (struct option_group[]){{&options, &diff},
                                            {&notation_options, &diff.table.notation},
                                            {&flame_output_options, &diff.flame},
                                            {&view_options, &analysis->profile.view},
                                            ANALYSIS_GROUPS(analysis)});
    if (diff.is_graph || diff.comparison.children)
        analysis->profile.detail |= PFL_WITH_STACKS;
    if (diff.is_graph && diff.flame.options.format == PFL_FLAME_PAGE)
        analysis->profile.detail |= PFL_WITH_LINES;

    struct pfl_comparison *comparison = NULL;
    int status = output_open(&analysis->output, &analysis->input);
    if (status == STATUS_DONE)
        status = output_close(&analysis->output, compare_inputs(&diff, &comparison));
    if (has_output(status) && diff.table.marks_regressions &&
        say_regressions(comparison, diff.table.regression_limit))
        status = STATUS_REGRESSION;
    pfl_comparison_close(comparison);
    input_free(&analysis->input);
    return status;
}

const struct command diff_command = {"What changed between two profiles", run};
