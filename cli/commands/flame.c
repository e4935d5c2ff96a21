#include "analysis.h"
#include "flame_output.h"
#include "messages.h"

static const struct argp options = {
    .args_doc = "[FILE...]",
    .doc = "Draws recordings, or folded stacks, as a flame graph: a page to explore, or with "
           "-o NAME.svg a picture. The output is flame.html by default.",
};

static int write_flame(const struct output *output, const struct pfl_profile *profile,
                       void *flame_options, struct pfl_error *err)
{
    return pfl_write_flame(output->file, profile, flame_options, err);
}

/* Standard output, and devices such as /dev/null, get the page. */
static bool has_other_ending(const char *path)
{
    const char *ending = strrchr(path, '.');
    return ending && !strchr(ending, '/');
}

static int draw(struct analysis *analysis, struct pfl_flame_options *flame_options)
{
    bool is_page = flame_options->format == PFL_FLAME_PAGE, is_named = analysis->output.path;
    if (!is_named)
        analysis->output.path = is_page ? "flame.html" : "flame.svg";
    analysis->profile.one_event = !is_page;
    if (is_page)
        analysis->profile.detail |= PFL_WITH_LINES;
    /* The clocks of several recordings have nothing to do with one another. */
    if (is_page && analysis->input.path_count == 1)
        analysis->profile.detail |= PFL_WITH_SAMPLES;
    int status = analyse(analysis, write_flame, flame_options);
    if (has_output(status) && !is_named)
        say("wrote %s", analysis->output.path);
    return status;
}

static int run(int argc, char **argv)
{
    struct analysis analysis = ANALYSIS_INITIALIZER(.detail = PFL_WITH_STACKS);
    struct flame_output flame = {0};
    parse_arguments(argc, argv, 0,
                    (struct option_group[]){{&options, NULL},
                                            {&flame_output_options, &flame},
                                            ANALYSIS_GROUPS(&analysis)});
    const char *path = analysis.output.path;
    if (!flame_output_is_asked_for(&flame, &analysis.output) && path && has_other_ending(path)) {
        say("%s ends in neither .html nor .svg; --format chooses one of them", path);
        input_free(&analysis.input);
        return STATUS_USAGE;
    }
    return draw(&analysis, &flame.options);
}

const struct command flame_command = {"A flame graph, as a page or a picture", run};
