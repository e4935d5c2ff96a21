#include "analysis.h"
#include "flame_output.h"
#include "messages.h"
#include "recording.h"
#include "view.h"

#include <sys/stat.h>
#include <unistd.h>

static const struct argp options = {
    .args_doc = "[FILE...]\n-- COMMAND...",
    .doc =
        "Draws recordings, or folded stacks, as a flame graph: a page to explore, or with "
        "-o NAME.svg a picture. The output is flame.html by default.\vWith a COMMAND, it records "
        "that first, and takes the options of `perflens record` in place of the filters and names.",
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
    analysis->profile.detail |= PFL_MERGING_UNNAMED;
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

static bool has_command(int argc, char **argv)
{
    for (int i = 1; i < argc; i++) {
        if (strcmp(argv[i], "--") == 0)
            return true;
    }
    return false;
}

static int choose_format(struct flame_output *flame, const struct output *output)
{
    if (flame_output_is_asked_for(flame, output) || !output->path ||
        !has_other_ending(output->path))
        return STATUS_DONE;
    say("%s ends in neither .html nor .svg; --format chooses one of them", output->path);
    return STATUS_USAGE;
}

/* So that a long run is not made in vain. */
static int check_output(const struct output *output)
{
    struct output trial = {.path = output->path ? output->path : "flame.html"};
    struct stat file;
    if (stat(trial.path, &file) == 0 && S_ISFIFO(file.st_mode))
        return STATUS_DONE;
    int status = output_open(&trial, NULL);
    output_close(&trial, STATUS_FAILED);
    return status;
}

/* The recording has no name, and so is gone however we end. */
static int record_and_draw(struct recording *recording, struct analysis *analysis,
                           struct pfl_flame_options *flame_options)
{
    struct pfl_error err;
    int scratch = pfl_temporary_file(&err);
    if (scratch < 0)
        return say_failure(NULL, &err);
    char path[32];
    snprintf(path, sizeof path, "/proc/self/fd/%d", scratch);
    int status = recording_make(recording, path);
    if (status == STATUS_DONE)
        status = input_add_path(&analysis->input, path)
                     ? draw(analysis, flame_options)
                     : say_system_failure("read", "the recording");
    close(scratch);
    return status;
}

static int run_command(int argc, char **argv)
{
    struct analysis analysis = ANALYSIS_INITIALIZER(.detail = PFL_WITH_STACKS);
    struct recording recording = {.is_scratch = true};
    struct flame_output flame = {0};
    enum pfl_view *view = &analysis.profile.view;
    parse_arguments(argc, argv, ARGP_IN_ORDER,
                    (struct option_group[]){{&options, NULL},
                                            {&flame_output_options, &flame},
                                            {&view_options, view},
                                            {&inline_options, &analysis.omits_inlines},
                                            {&output_options, &analysis.output},
                                            {&live_options, &recording.live},
                                            {&recording_options, &recording},
                                            {0}});
    analysis.names =
        (struct pfl_symbolizer_options){.size = sizeof analysis.names, .use_threads = true};
    if (recording.options.off_cpu && *view == PFL_VIEW_EVENTS)
        *view = PFL_VIEW_WALL;
    recording.options.off_cpu |= *view == PFL_VIEW_OFF_CPU || *view == PFL_VIEW_WALL;
    int status = choose_format(&flame, &analysis.output);
    if (status == STATUS_DONE)
        status = check_output(&analysis.output);
    if (status == STATUS_DONE)
        status = record_and_draw(&recording, &analysis, &flame.options);
    return recording_finish(&recording, status);
}

static int run(int argc, char **argv)
{
    if (has_command(argc, argv))
        return run_command(argc, argv);
    struct analysis analysis = ANALYSIS_INITIALIZER(.detail = PFL_WITH_STACKS);
    struct flame_output flame = {0};
    parse_arguments(argc, argv, 0,
                    (struct option_group[]){{&options, NULL},
                                            {&flame_output_options, &flame},
                                            {&view_options, &analysis.profile.view},
                                            ANALYSIS_GROUPS(&analysis)});
    if (choose_format(&flame, &analysis.output) == STATUS_DONE)
        return draw(&analysis, &flame.options);
    input_free(&analysis.input);
    return STATUS_USAGE;
}

const struct command flame_command = {"A flame graph, as a page or a picture", run};
