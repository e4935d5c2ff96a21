#include "input.h"

#include "messages.h"
#include "output.h"

#include <errno.h>
#include <inttypes.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <unistd.h>

bool input_add_path(struct input *input, const char *path)
{
    const char **paths = reallocarray(input->paths, input->path_count + 1, sizeof *paths);
    if (paths) {
        paths[input->path_count++] = path;
        input->paths = paths;
    }
    return paths;
}

static error_t add_path(struct input *input, const char *path, const struct argp_state *state)
{
    if (input->path_count && !input->takes_many)
        argp_error(state, "this command reads one recording, and \"%s\" is a second", path);
    return input_add_path(input, path) ? 0 : ENOMEM;
}

static error_t parse_input(int key, char *value, struct argp_state *state)
{
    struct input *input = state->input;
    if (key == 'i' || key == ARGP_KEY_ARG)
        return add_path(input, value, state);
    if (key == ARGP_KEY_END && !input->path_count)
        return add_path(input, "perf.data", state);
    return key == 'f' ? 0 : ARGP_ERR_UNKNOWN;
}

const struct argp input_options = {
    .options =
        (const struct argp_option[]){
            {"input", 'i', "FILE",
             .doc = "The recording: perf.data by default, - for standard input"},
            /* perf needs it for a file of another owner's. */
            {"force", 'f', .flags = OPTION_HIDDEN},
            {0},
        },
    .parser = parse_input,
};

enum {
    OPTION_PID = FIRST_LONG_OPTION,
    OPTION_TID,
    OPTION_TIME,
};

static error_t add_filter(struct argp_state *state, const char *option, enum pfl_filter_key key,
                          const char *values)
{
    struct input *input = state->input;
    struct pfl_error err;
    if (!input->filter)
        input->filter = pfl_filter_open(NULL);
    int result = input->filter ? pfl_filter_add(input->filter, key, values, &err) : PFL_NO_MEMORY;
    if (result == PFL_INVALID)
        argp_error(state, "%s: %s", option, err.detail);
    input->filters_by_comm |= key == PFL_FILTER_COMM;
    input->filters_by_event |= key == PFL_FILTER_EVENT;
    return result < 0 ? ENOMEM : 0;
}

static error_t parse_filter(int key, char *value, struct argp_state *state)
{
    switch (key) {
    case 'e':
        return add_filter(state, "--event", PFL_FILTER_EVENT, value);
    case OPTION_PID:
        return add_filter(state, "--pid", PFL_FILTER_PID, value);
    case OPTION_TID:
        return add_filter(state, "--tid", PFL_FILTER_TID, value);
    case 'c':
        return add_filter(state, "--comm", PFL_FILTER_COMM, value);
    case 'C':
        return add_filter(state, "--cpu", PFL_FILTER_CPU, value);
    case OPTION_TIME:
        return add_filter(state, "--time", PFL_FILTER_TIME, value);
    default:
        return ARGP_ERR_UNKNOWN;
    }
}

const struct argp filter_options = {
    .options =
        (const struct argp_option[]){
            {.doc = "Filters:", .group = 10},
            {"event", 'e', "NAMES", .doc = "Only these events, such as cycles,page-faults"},
            {"pid", OPTION_PID, "LIST", .doc = "Only these processes, such as 12,40-49"},
            {"tid", OPTION_TID, "LIST", .doc = "Only these threads"},
            {"comm", 'c', "NAMES", .doc = "Only threads while they bear one of these names"},
            {"comms", .flags = OPTION_ALIAS | OPTION_HIDDEN},
            {"cpu", 'C', "LIST", .doc = "Only these CPUs"},
            {"time", OPTION_TIME, "SPAN",
             .doc = "Only this span: 12.5,13.25 in seconds, or 10%-20%"},
            {0},
        },
    .parser = parse_filter,
};

bool is_standard_input(const struct input *input, size_t index)
{
    return strcmp(input->paths[index], "-") == 0;
}

const char *input_name(const struct input *input, size_t index)
{
    return is_standard_input(input, index) ? "standard input" : input->paths[index];
}

static void fail_for_shrunken_file(int signal_number)
{
    static const char message[] = "perflens: a file was shortened while it was being read\n";
    /* The main thread cleans up, so that it makes no more files meanwhile. */
    if (gettid() != getpid()) {
        tgkill(getpid(), getpid(), signal_number);
        for (;;)
            pause();
    }
    output_discard();
    (void)!write(STDERR_FILENO, message, sizeof message - 1);
    _exit(STATUS_FAILED);
}

/* The main thread must take the signal, even if the parent process left it blocked. */
static void catch_shrunken_files(void)
{
    sigset_t bus;
    sigemptyset(&bus);
    sigaddset(&bus, SIGBUS);
    sigaction(SIGBUS, &(struct sigaction){.sa_handler = fail_for_shrunken_file}, NULL);
    sigprocmask(SIG_UNBLOCK, &bus, NULL);
}

/* A directory of `perf record --threads` has a file for each CPU. */
static void allow_many_descriptors(void)
{
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) == 0)
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){limit.rlim_max, limit.rlim_max});
}

struct pfl_reader *input_open(const struct input *input, size_t index)
{
    static const struct source standard_input = {.fd = STDIN_FILENO};
    return input_open_source(input, index,
                             is_standard_input(input, index) ? &standard_input : NULL);
}

struct pfl_reader *input_open_source(const struct input *input, size_t index,
                                     const struct source *source)
{
    struct pfl_reader_options options = {
        .size = sizeof options,
        .order = input->order,
        .allow_mapping = true,
        .use_threads = true,
        .progress = input->hides_progress ? NULL : show_progress,
        .already_read = source ? source->already_read : (struct pfl_bytes){0},
    };
    catch_shrunken_files();
    allow_many_descriptors();
    struct pfl_error err;
    struct pfl_reader *reader = source ? pfl_reader_open_fd(source->fd, &options, &err)
                                       : pfl_reader_open(input->paths[index], &options, &err);
    if (!reader)
        say_failure(input_name(input, index), &err);
    return reader;
}

static int say_damage(const char *name, const struct pfl_reader *reader)
{
    for (size_t i = 0; pfl_reader_damage(reader, i); i++)
        say("%s: %s", name, pfl_reader_damage(reader, i)->detail);
    if (pfl_reader_damage(reader, 0))
        return STATUS_DAMAGED;
    if (pfl_reader_container(reader)->format == PFL_PIPE_FORMAT &&
        pfl_reader_losses(reader)->command_is_running)
        say("%s: the recording ends before its command did; the pipe format does not tell whether "
            "its writer was stopped or killed",
            name);
    return STATUS_DONE;
}

int input_judge(const struct input *input, size_t index, const struct pfl_reader *reader,
                int result, const struct pfl_error *err)
{
    const char *name = input_name(input, index);
    clear_progress();
    const struct pfl_embedded_symbols *symbols = pfl_reader_embedded_symbols(reader);
    if (symbols && symbols->version > PFL_EMBEDDED_VERSION)
        say("%s: its embedded symbols are of version %" PRIu64 ", and this perflens reads up to "
            "version %d; upgrade it to use them",
            name, symbols->version, PFL_EMBEDDED_VERSION);
    int status = result < 0 && !pfl_is_damage(result) ? say_failure(name, err) : STATUS_DONE;
    return status == STATUS_DONE ? say_damage(name, reader) : status;
}

int input_close(const struct input *input, size_t index, struct pfl_reader *reader, int result,
                const struct pfl_error *err)
{
    int status = input_judge(input, index, reader, result, err);
    pfl_reader_close(reader);
    return status;
}

void say_losses(const struct pfl_reader *reader)
{
    uint64_t lost = pfl_reader_losses(reader)->lost;
    if (lost)
        say("%" PRIu64 " record%s lost while recording", lost, lost == 1 ? " was" : "s were");
}

void input_free(struct input *input)
{
    free(input->paths);
    pfl_filter_close(input->filter);
}
