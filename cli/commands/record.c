#include "recording.h"

struct record {
    struct recording recording;
    const char *path;
};

/* NOLINTNEXTLINE(readability-non-const-parameter): argp decides the type. */
static error_t parse(int key, char *value, struct argp_state *state)
{
    struct record *record = state->input;
    if (key == 'o')
        record->path = value;
    else if (key == 'z')
        record->recording.options.zstd_level = parse_zstd_level(state, value);
    else
        return ARGP_ERR_UNKNOWN;
    return 0;
}

static const struct argp options = {
    .options =
        (const struct argp_option[]){
            {"output", 'o', "PATH", .doc = "By default perf.data; - is standard output"},
            {"compression-level", 'z', "LEVEL", OPTION_ARG_OPTIONAL,
             .doc = "Compress with zstd, at level 1 unless one is given"},
            {0},
        },
    .parser = parse,
    .args_doc = "[--] [COMMAND...]",
    .doc = "Records samples into a perf.data, with their stacks and names.",
};

static int run(int argc, char **argv)
{
    struct record record = {.path = "perf.data"};
    struct recording *recording = &record.recording;
    parse_arguments(argc, argv, ARGP_IN_ORDER,
                    (const struct option_group[]){{&options, &record},
                                                  {&live_options, &recording->live},
                                                  {&recording_options, recording},
                                                  {0}});
    return recording_finish(recording, recording_make(recording, record.path));
}

const struct command record_command = {"Record a command, a process or the machine", run};
