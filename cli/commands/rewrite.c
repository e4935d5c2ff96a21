#include "messages.h"
#include "names.h"
#include "output.h"

#include <stdlib.h>
#include <sys/stat.h>

enum {
    OPTION_PIPE = FIRST_LONG_OPTION,
    OPTION_COMPAT,
    OPTION_EMBED_SYMBOLS,
};

enum {
    NS_PER_SECOND = 1000000000,
};

struct rewrite {
    struct input input;
    struct output output;
    struct pfl_symbolizer_options names;
    struct pfl_rewrite_options options;
};

static error_t parse(int key, char *value, struct argp_state *state)
{
    struct rewrite *rewrite = state->input;
    switch (key) {
    case 'z':
        rewrite->options.zstd_level = parse_zstd_level(state, value);
        return 0;
    case OPTION_PIPE:
        rewrite->options.format = PFL_PIPE_FORMAT;
        return 0;
    case OPTION_COMPAT:
        rewrite->options.compatible = true;
        return 0;
    case OPTION_EMBED_SYMBOLS:
        rewrite->options.embeds_symbols = true;
        return 0;
    case ARGP_KEY_END:
        if (!rewrite->output.path)
            argp_error(state, "give the output with -o PATH, or -o - for standard output");
        else if (strcmp(rewrite->output.path, "-") == 0)
            rewrite->options.format = PFL_PIPE_FORMAT;
        if (rewrite->options.embeds_symbols && rewrite->options.format == PFL_PIPE_FORMAT)
            argp_error(state, "--embed-symbols needs a file, as perf rejects them in a pipe");
        return 0;
    default:
        return ARGP_ERR_UNKNOWN;
    }
}

static const struct argp options = {
    .options =
        (const struct argp_option[]){
            {"compression-level", 'z', "LEVEL", OPTION_ARG_OPTIONAL,
             .doc = "Compress with zstd, at level 1 (the default) to 22"},
            {"pipe", OPTION_PIPE, .doc = "Write the pipe format, as -o - does"},
            {"compat", OPTION_COMPAT,
             .doc = "Drop what perf 6.1 rejects or what cannot be converted, and list it"},
            {"embed-symbols", OPTION_EMBED_SYMBOLS,
             .doc =
                 "Store the names and lines of what was sampled, and unwind and drop stack copies"},
            {0},
        },
    .parser = parse,
    .args_doc = "-o PATH [FILE]",
    .doc = "Writes a recording again: as one whole file or a pipe stream in this machine's byte "
           "order, with only the samples that the filters want.",
};

/* A binary that is newer than its recording has been rebuilt, which a fresh time would hide. */
static void keep_time(int fd, const struct pfl_reader *reader)
{
    int64_t time = pfl_reader_container(reader)->modified_ns;
    struct timespec times[] = {{.tv_nsec = UTIME_OMIT},
                               {(time_t)(time / NS_PER_SECOND), (long)(time % NS_PER_SECOND)}};
    if (time > 0)
        (void)futimens(fd, times);
}

static int write_recording(struct rewrite *rewrite)
{
    if (output_is_terminal(&rewrite->output)) {
        say("a recording is not for a terminal; redirect it, or give -o PATH");
        return STATUS_USAGE;
    }
    struct pfl_reader *reader = input_open(&rewrite->input, 0);
    if (!reader)
        return STATUS_FAILED;
    struct pfl_error err;
    int fd = output_fd(&rewrite->output);
    rewrite->options.filter = rewrite->input.filter;
    rewrite->names.prefetch_detail = PFL_DETAIL_LINES;
    rewrite->options.names = &rewrite->names;
    int result = pfl_rewrite(reader, fd, &rewrite->options, &err);
    if (result == 0 && rewrite->output.destination)
        keep_time(fd, reader);
    int status = input_close(&rewrite->input, 0, reader, result, &err);
    if (result == PFL_UNSUPPORTED && !rewrite->options.compatible)
        say("--compat drops what cannot be converted");
    return status;
}

static int run(int argc, char **argv)
{
    struct rewrite rewrite = {.output.is_private = true,
                              .options = {sizeof rewrite.options, .notice = say_notice}};
    parse_arguments(argc, argv, 0,
                    (struct option_group[]){{&options, &rewrite},
                                            {&input_options, &rewrite.input},
                                            {&output_options, &rewrite.output},
                                            {&filter_options, &rewrite.input},
                                            {&names_options, &rewrite.names},
                                            {0}});
    int status = output_open(&rewrite.output, &rewrite.input);
    if (status == STATUS_DONE)
        status = output_close(&rewrite.output, write_recording(&rewrite));
    input_free(&rewrite.input);
    return status;
}

const struct command rewrite_command = {"A filtered, converted, mended or self-contained perf.data",
                                        run};
