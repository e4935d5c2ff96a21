#include "analysis.h"

#include "messages.h"

#include <fcntl.h>
#include <unistd.h>

/* NOLINTNEXTLINE(readability-non-const-parameter): argp fixes the type. */
static error_t parse_inline(int key, char *value, struct argp_state *state)
{
    (void)value;
    if (key != FIRST_LONG_OPTION && key != FIRST_LONG_OPTION + 1)
        return ARGP_ERR_UNKNOWN;
    *(bool *)state->input = key == FIRST_LONG_OPTION;
    return 0;
}

const struct argp inline_options = {
    .options =
        (const struct argp_option[]){
            {"no-inline", FIRST_LONG_OPTION, .doc = "Leave inlined functions out of stacks"},
            {"inline", FIRST_LONG_OPTION + 1, .flags = OPTION_HIDDEN},
            {0},
        },
    .parser = parse_inline,
};

void say_if_counts(const char *name, const struct pfl_reader *reader)
{
    if (pfl_reader_feature(reader, PFL_FEATURE_STAT))
        say("%s holds counts, not samples; `perflens info` shows them", name);
}

static int add_recording(struct pfl_profile *profile, const struct analysis *analysis, size_t index,
                         const struct source *source)
{
    struct pfl_reader *reader = input_open_source(&analysis->input, index, source);
    if (!reader)
        return STATUS_FAILED;
    say_if_counts(input_name(&analysis->input, index), reader);
    struct pfl_sampler_options options = {
        .size = sizeof options, .filter = analysis->input.filter, .names = &analysis->names};
    struct pfl_error err;
    int result = analysis->stream
                     ? analysis->stream(&analysis->output, profile, reader, &options, &err)
                     : pfl_profile_add(profile, reader, &options, &err);
    return input_close(&analysis->input, index, reader, result, &err);
}

int examine_input(struct examined_input *examined, const struct analysis *analysis, size_t index)
{
    const char *path = analysis->input.paths[index];
    examined->index = index;
    examined->is_named = !is_standard_input(&analysis->input, index);
    int fd = examined->is_named ? open(path, O_RDONLY | O_CLOEXEC) : STDIN_FILENO;
    examined->source = (struct source){.fd = fd};
    int result = fd < 0 || analysis->stream ? 0 : holds_folded(&examined->source, examined->start);
    examined->is_folded = result > 0;
    return result < 0 ? say_system_failure("read", input_name(&analysis->input, index))
                      : STATUS_DONE;
}

void close_examined(const struct examined_input *examined)
{
    if (examined->is_named && examined->source.fd >= 0)
        close(examined->source.fd);
}

/* A pipe can be opened only once. A file is opened again by name, since it may be part of a
 * directory; and so is what cannot be opened, to have the reader say why. */
static int add_examined(struct pfl_profile *profile, const struct analysis *analysis,
                        struct examined_input *examined)
{
    struct source *source = &examined->source;
    if (examined->is_folded)
        return add_folded(profile, &analysis->input, examined->index, source);
    bool opens_again =
        examined->is_named && (source->fd < 0 || lseek(source->fd, 0, SEEK_CUR) >= 0);
    return add_recording(profile, analysis, examined->index, opens_again ? NULL : source);
}

static int add_input(struct pfl_profile *profile, const struct analysis *analysis, size_t index)
{
    struct examined_input examined;
    int status = examine_input(&examined, analysis, index);
    if (status == STATUS_DONE)
        status = add_examined(profile, analysis, &examined);
    close_examined(&examined);
    return status;
}

void say_chosen_event(const struct pfl_profile *profile)
{
    const struct pfl_profile_event *chosen =
        pfl_profile_event(profile, pfl_profile_chosen_event(profile));
    if (chosen && pfl_profile_event(profile, 1))
        say("using the event %s; --event chooses another", chosen->name);
}

void say_about_profile(const struct pfl_profile *profile)
{
    say_folded_unit(profile);
    say_profile_problems(profile);
    say_quality(pfl_profile_quality(profile));
}

static int open_profile(struct analysis *analysis, struct pfl_profile **profile)
{
    struct pfl_error err;
    if (analysis->profile.detail & PFL_WITH_STACKS && !analysis->omits_inlines)
        analysis->profile.detail |= PFL_WITH_INLINES;
    unsigned detail = analysis->profile.detail;
    analysis->names.prefetch_detail = detail & PFL_WITH_LINES     ? PFL_DETAIL_LINES
                                      : detail & PFL_WITH_INLINES ? PFL_DETAIL_INLINES
                                                                  : PFL_DETAIL_FUNCTION;
    *profile = pfl_profile_open(&analysis->profile, &err);
    return *profile ? STATUS_DONE : say_failure(NULL, &err);
}

int read_profile(struct analysis *analysis, struct examined_input *examined,
                 struct pfl_profile **profile)
{
    int status = open_profile(analysis, profile);
    return status == STATUS_DONE ? add_examined(*profile, analysis, examined) : status;
}

static int read_and_write(struct analysis *analysis, profile_writer *write, void *context)
{
    struct pfl_error err;
    struct pfl_profile *profile;
    int status = open_profile(analysis, &profile);
    for (size_t i = 0; i < analysis->input.path_count && has_output(status); i++)
        status = worse_status(status, add_input(profile, analysis, i));
    if (has_output(status) && write && write(&analysis->output, profile, context, &err) < 0)
        status = say_failure(NULL, &err);
    if (has_output(status)) {
        if (analysis->profile.one_event)
            say_chosen_event(profile);
        say_about_profile(profile);
    }
    pfl_profile_close(profile);
    return status;
}

int analyse(struct analysis *analysis, profile_writer *write, void *context)
{
    int status = output_open(&analysis->output, &analysis->input);
    if (status == STATUS_DONE)
        status = output_close(&analysis->output, read_and_write(analysis, write, context));
    input_free(&analysis->input);
    return status;
}
