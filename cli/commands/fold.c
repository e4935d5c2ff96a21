#include "analysis.h"
#include "messages.h"
#include "view.h"

enum {
    OPTION_WEIGHT = FIRST_LONG_OPTION,
};

static error_t parse(int key, char *value, struct argp_state *state)
{
    static const char *const measures[] = {
        [PFL_BY_PERIOD] = "period", [PFL_BY_SAMPLES] = "samples", NULL};
    if (key != OPTION_WEIGHT)
        return ARGP_ERR_UNKNOWN;
    *(enum pfl_measure *)state->input =
        (enum pfl_measure)parse_choice(state, "--weight", value, measures);
    return 0;
}

static const struct argp options = {
    .options =
        (const struct argp_option[]){
            {"weight", OPTION_WEIGHT, "WHAT", .doc = "period (the default) or samples"},
            {0},
        },
    .parser = parse,
    .args_doc = "[FILE...]",
    .doc = "Writes each distinct stack as a line: comm;root;...;leaf weight",
};

static int write_folded(const struct output *output, const struct pfl_profile *profile,
                        void *measure, struct pfl_error *err)
{
    return pfl_write_folded(output->file, profile, *(enum pfl_measure *)measure, err);
}

static int run(int argc, char **argv)
{
    struct analysis analysis =
        ANALYSIS_INITIALIZER(.detail = PFL_WITH_STACKS | PFL_MERGING_UNNAMED, .one_event = true);
    enum pfl_measure measure = PFL_BY_PERIOD;
    parse_arguments(argc, argv, 0,
                    (struct option_group[]){{&options, &measure},
                                            {&view_options, &analysis.profile.view},
                                            ANALYSIS_GROUPS(&analysis)});
    if (analysis.profile.view && measure == PFL_BY_PERIOD)
        say("the weights are %s time, in ns", pfl_view_name(analysis.profile.view));
    return analyse(&analysis, write_folded, &measure);
}

const struct command fold_command = {"Folded stacks, for flame graph tools", run};
