#include "analysis.h"
#include "messages.h"

#include <errno.h>
#include <stdlib.h>

enum {
    OPTION_NS = FIRST_LONG_OPTION,
    OPTION_HEADER,
    OPTION_HEADER_ONLY,
    OPTION_INLINE,
    OPTION_NO_INLINE,
    OPTION_MAX_STACK,
    /* To this, each --show option adds its enum pfl_script_records. */
    OPTION_SHOW = 2 * FIRST_LONG_OPTION,
};

struct script {
    struct input input;
    struct pfl_symbolizer_options names;
    struct pfl_script_options options;
    const char **fields;
    bool shows_header, hides_samples;
};

static error_t add_fields(struct script *script, const char *fields, const struct argp_state *state)
{
    struct pfl_error err;
    if (pfl_script_check_fields(fields, &err) < 0)
        argp_error(state, "-F: %s", err.detail);
    size_t count = script->options.fields.count;
    const char **all = reallocarray(script->fields, count + 1, sizeof *all);
    if (!all)
        return ENOMEM;
    all[count] = fields;
    script->fields = all;
    script->options.fields = (struct pfl_strings){all, count + 1};
    return 0;
}

static uint32_t parse_depth(const char *value, const struct argp_state *state)
{
    char *end;
    unsigned long long depth = strtoull(value, &end, 10);
    if (*value < '0' || *value > '9' || *end || depth > UINT32_MAX)
        argp_error(state, "--max-stack takes a number of frames, not \"%s\"", value);
    return (uint32_t)depth;
}

static error_t parse(int key, char *value, struct argp_state *state)
{
    struct script *script = state->input;
    switch (key) {
    case 'F':
        return add_fields(script, value, state);
    case 'G':
        script->options.hides_stacks = true;
        return 0;
    case OPTION_NS:
        script->options.in_nanoseconds = true;
        return 0;
    case OPTION_HEADER:
    case OPTION_HEADER_ONLY:
        script->shows_header = true;
        script->hides_samples |= key == OPTION_HEADER_ONLY;
        return 0;
    case OPTION_INLINE:
    case OPTION_NO_INLINE:
        script->options.inlines = key == OPTION_INLINE ? PFL_INLINES_IN_ALL : PFL_INLINES_IN_NONE;
        return 0;
    case OPTION_MAX_STACK:
        script->options.limits_stacks = true;
        script->options.max_stack = parse_depth(value, state);
        return 0;
    case OPTION_SHOW + PFL_SHOW_TASKS:
    case OPTION_SHOW + PFL_SHOW_MMAPS:
    case OPTION_SHOW + PFL_SHOW_SWITCHES:
    case OPTION_SHOW + PFL_SHOW_LOSSES:
        script->options.records |= (unsigned)(key - OPTION_SHOW);
        return 0;
    default:
        return ARGP_ERR_UNKNOWN;
    }
}

static const struct argp options = {
    .options =
        (const struct argp_option[]){
            {"fields", 'F', "[TYPE:]FIELDS",
             .doc = "What to show, such as comm,tid,time,ip,sym; or changes, such as +pid,-period"},
            {"ns", OPTION_NS, .doc = "Times in nanoseconds"},
            {"header", OPTION_HEADER, .doc = "Begin with a description of the recording"},
            {"header-only", OPTION_HEADER_ONLY, .doc = "Show only that"},
            {.doc = "Stacks:", .group = 1},
            {"hide-call-graph", 'G', .doc = "Show only the sampled address"},
            {"max-stack", OPTION_MAX_STACK, "N", .doc = "Show only the innermost N frames"},
            {"no-inline", OPTION_NO_INLINE, .doc = "Leave inlined functions out of unwound stacks"},
            {"inline", OPTION_INLINE, .doc = "Show them in call chains too, unlike perf"},
            {.doc = "Other records:", .group = 2},
            {"show-task-events", OPTION_SHOW + PFL_SHOW_TASKS, .doc = "COMM, FORK and EXIT"},
            {"show-mmap-events", OPTION_SHOW + PFL_SHOW_MMAPS, .doc = "MMAP and MMAP2"},
            {"show-switch-events", OPTION_SHOW + PFL_SHOW_SWITCHES, .doc = "Context switches"},
            {"show-lost-events", OPTION_SHOW + PFL_SHOW_LOSSES, .doc = "LOST"},
            {0},
        },
    .parser = parse,
    .args_doc = "[FILE]",
    .doc = "Shows each sample as `perf script` does."
           "\vFIELDS: comm, pid, tid, cpu, time, period, event, trace, addr, data_src, weight, "
           "ins_lat, ip, sym, symoff, dso, srcline, brstack, phys_addr, data_page_size, "
           "code_page_size. TYPE: hw, sw, trace, raw or break.",
};

static void say_what_is_left_out(const struct script *script, const struct pfl_reader *reader)
{
    const char *name = input_name(&script->input, 0);
    say_if_counts(name, reader);
    if (pfl_reader_feature(reader, PFL_FEATURE_AUXTRACE))
        say("%s: its AUX trace is not decoded; `perflens extract` hands it to a decoder", name);
}

static void say_how_good(const struct pfl_script *text)
{
    say_script_problems(text);
    struct pfl_quality quality = pfl_script_quality(text);
    say_quality(&quality);
}

/* Returns what ended the reading, or a failure to write. */
static int write_samples(struct pfl_sampler *sampler, struct pfl_script *text,
                         struct pfl_error *err)
{
    const struct pfl_selected *selected;
    int result = 0;
    while (result >= 0 && (result = pfl_sampler_next(sampler, &selected, err)) > 0)
        result = pfl_script_add(text, selected, err);
    int flushed = pfl_script_flush(text, err);
    return flushed < 0 ? flushed : result;
}

static int write_recording(const struct script *script, struct pfl_reader *reader, FILE *file)
{
    struct pfl_error err;
    struct pfl_sampler_options wanted = {.size = sizeof wanted,
                                         .filter = script->input.filter,
                                         .names = &script->names,
                                         .gives_other_records = script->options.records};
    struct pfl_sampler *sampler = pfl_sampler_open(reader, &wanted, &err);
    struct pfl_script *text =
        sampler ? pfl_script_open(file, pfl_sampler_resolver(sampler), &script->options, &err)
                : NULL;
    int result = text ? 0 : err.cause;
    if (result == 0 && script->shows_header)
        result = pfl_write_script_header(file, reader, &err);
    if (result == 0 && !script->hides_samples) {
        say_what_is_left_out(script, reader);
        result = write_samples(sampler, text, &err);
    }

    int status = input_judge(&script->input, 0, reader, result, &err);
    if (has_output(status) && !script->hides_samples)
        say_how_good(text);
    pfl_script_close(text, NULL);
    pfl_sampler_close(sampler);
    return status;
}

static int read_recording(const struct script *script, FILE *file)
{
    struct pfl_reader *reader = input_open(&script->input, 0);
    int status = reader ? write_recording(script, reader, file) : STATUS_FAILED;
    pfl_reader_close(reader);
    return status;
}

static int run(int argc, char **argv)
{
    struct script script = {.options.size = sizeof script.options};
    struct output output = {0};
    parse_arguments(argc, argv, 0,
                    (struct option_group[]){{&options, &script},
                                            {&input_options, &script.input},
                                            {&output_options, &output},
                                            {&filter_options, &script.input},
                                            {&names_options, &script.names},
                                            {0}});
    int status = output_open(&output, &script.input);
    if (status == STATUS_DONE) {
        script.input.hides_progress = output_is_terminal(&output);
        status = output_close(&output, read_recording(&script, output.file));
    }
    free(script.fields);
    input_free(&script.input);
    return status;
}

const struct command script_command = {"The text of `perf script`", run};
