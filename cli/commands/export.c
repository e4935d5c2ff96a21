#include "analysis.h"

#include <unistd.h>

enum {
    OPTION_FORMAT = FIRST_LONG_OPTION,
};

enum format {
    FORMAT_PPROF,
    FORMAT_FIREFOX,
    FORMAT_JSONL,
    NO_FORMAT,
};

struct request {
    struct analysis analysis;
    enum format format;
};

static bool is_for_terminal(const struct output *output)
{
    return (!output->path || strcmp(output->path, "-") == 0) && isatty(STDOUT_FILENO);
}

static void check_usage(const struct request *request, const struct argp_state *state)
{
    if (request->format == NO_FORMAT)
        argp_error(state, "--format is needed: pprof, firefox or jsonl");
    if (request->format == FORMAT_FIREFOX && request->analysis.input.path_count > 1)
        argp_error(state, "a Firefox profile has the timeline of one recording; pprof and jsonl "
                          "take several");
    if (request->format == FORMAT_PPROF && is_for_terminal(&request->analysis.output))
        argp_error(state, "pprof is not text; name a file with -o");
}

static error_t parse(int key, char *value, struct argp_state *state)
{
    static const char *const formats[] = {
        [FORMAT_PPROF] = "pprof", [FORMAT_FIREFOX] = "firefox", [FORMAT_JSONL] = "jsonl", NULL};
    struct request *request = state->input;
    if (key == OPTION_FORMAT)
        request->format = (enum format)parse_choice(state, "--format", value, formats);
    else if (key == ARGP_KEY_END)
        check_usage(request, state);
    else
        return ARGP_ERR_UNKNOWN;
    return 0;
}

static const struct argp options = {
    .options =
        (const struct argp_option[]){
            {"format", OPTION_FORMAT, "NAME", .doc = "pprof, firefox or jsonl"},
            {0},
        },
    .parser = parse,
    .args_doc = "[FILE...]",
    .doc = "Writes the samples in another tool's format.\v"
           "pprof is for `go tool pprof`, Pyroscope and Parca; firefox for profiler.firefox.com; "
           "jsonl, a row for each sample, for DuckDB, ClickHouse, pandas and Spark. pprof is "
           "always gzip, and so are the others if the output's name ends in .gz.",
};

static enum pfl_packing packing_of(const struct output *output)
{
    const char *suffix = output->path ? strrchr(output->path, '.') : NULL;
    return suffix && strcmp(suffix, ".gz") == 0 ? PFL_GZIP : PFL_PLAIN;
}

static int write_whole(const struct output *output, const struct pfl_profile *profile, void *format,
                       struct pfl_error *err)
{
    return *(enum format *)format == FORMAT_PPROF
               ? pfl_write_pprof(output->file, profile, err)
               : pfl_write_firefox(output->file, profile, packing_of(output), err);
}

static int write_rows(const struct output *output, struct pfl_profile *profile,
                      struct pfl_reader *reader, const struct pfl_sampler_options *sampling,
                      struct pfl_error *err)
{
    return pfl_write_jsonl(output->file, profile, reader, sampling, packing_of(output), err);
}

static int run(int argc, char **argv)
{
    static const unsigned details[] = {[FORMAT_PPROF] = PFL_PPROF_DETAIL,
                                       [FORMAT_FIREFOX] = PFL_FIREFOX_DETAIL,
                                       [FORMAT_JSONL] = PFL_JSONL_DETAIL};
    struct request request = {ANALYSIS_INITIALIZER(.detail = 0), NO_FORMAT};
    struct analysis *analysis = &request.analysis;
    parse_arguments(argc, argv, 0,
                    (struct option_group[]){{&options, &request}, ANALYSIS_GROUPS(analysis)});
    analysis->profile.detail = details[request.format];
    if (request.format != FORMAT_JSONL)
        return analyse(analysis, write_whole, &request.format);
    analysis->stream = write_rows;
    return analyse(analysis, NULL, NULL);
}

const struct command export_command = {"For pprof, the Firefox Profiler, or a database", run};
