#include "folder.h"
#include "messages.h"
#include "output.h"

#include <errno.h>
#include <inttypes.h>
#include <limits.h>

struct extract {
    struct input input;
    struct output output;
    size_t file_count;
};

/* NOLINTNEXTLINE(readability-non-const-parameter): argp fixes the type. */
static error_t parse(int key, char *value, struct argp_state *state)
{
    const char *path = ((struct extract *)state->input)->output.path;
    (void)value;
    if (key == ARGP_KEY_END && (!path || strcmp(path, "-") == 0))
        argp_error(state, "give a folder for the files with -o DIR");
    return ARGP_ERR_UNKNOWN;
}

static const struct argp options = {
    .parser = parse,
    .args_doc = "-o DIR [FILE]",
    .doc = "Writes the AUX trace and the sideband records of each CPU or thread into DIR, and "
           "prints the options that libipt's ptdump and ptxed need for them.",
};

static FILE *make_file(void *context, const char *name)
{
    struct extract *extract = context;
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/%s", extract->output.path, name);
    if (output_would_replace(&extract->input, path)) {
        errno = EEXIST;
        return NULL;
    }
    extract->file_count++;
    return folder_add_file(NULL, name);
}

static void print_settings(const struct pfl_decoder_settings *settings)
{
    const struct pfl_time_conv *time = &settings->time;
    printf("--pevent:sample-type 0x%" PRIx64, settings->sample_type);
    if (time->time_mult)
        printf(" --pevent:time-shift %" PRIu64 " --pevent:time-mult %" PRIu64
               " --pevent:time-zero %" PRIu64,
               time->time_shift, time->time_mult, time->time_zero);
    if (settings->kernel_start)
        printf(" --pevent:kernel-start 0x%" PRIx64, settings->kernel_start);
    if (settings->cpu_family)
        printf(" --cpu %" PRIu32 "/%" PRIu32 "/%" PRIu32, settings->cpu_family, settings->cpu_model,
               settings->cpu_stepping);
    if (settings->has_mtc_frequency)
        printf(" --mtc-freq %" PRIu32, settings->mtc_frequency);
    if (settings->nominal_frequency)
        printf(" --nom-freq %" PRIu64, settings->nominal_frequency);
    if (settings->tsc_ctc_denominator)
        printf(" --cpuid-0x15.eax %" PRIu64 " --cpuid-0x15.ebx %" PRIu64,
               settings->tsc_ctc_denominator, settings->tsc_ctc_numerator);
    putchar('\n');
}

static void say_gaps(const struct pfl_reader *reader)
{
    uint64_t gaps = pfl_reader_losses(reader)->cut_aux;
    say_losses(reader);
    if (gaps)
        say("trace data was lost while recording, in %" PRIu64 " place%s", gaps, plural(gaps));
}

static int write_files(struct extract *extract)
{
    struct pfl_reader *reader = input_open(&extract->input, 0);
    if (!reader)
        return STATUS_FAILED;
    struct pfl_decoder_settings settings;
    struct pfl_error err;
    int result = pfl_extract(reader, make_file, extract, &settings, &err);
    if (result == 0)
        say_gaps(reader);
    int status = input_close(&extract->input, 0, reader, result, &err);
    if (!has_output(status))
        return status;
    print_settings(&settings);
    return fflush(stdout) == 0 ? status : say_system_failure("write", "the options");
}

static int run(int argc, char **argv)
{
    struct extract extract = {0};
    parse_arguments(argc, argv, 0,
                    (struct option_group[]){{&options, &extract},
                                            {&input_options, &extract.input},
                                            {&output_options, &extract.output},
                                            {0}});
    int status = folder_open(extract.output.path);
    if (status == STATUS_DONE)
        status = folder_close(write_files(&extract));
    if (has_output(status))
        say("wrote %zu file%s into %s", extract.file_count, plural(extract.file_count),
            extract.output.path);
    input_free(&extract.input);
    return status;
}

const struct command extract_command = {"AUX traces and sideband, for Intel PT decoders", run};
