#include "output.h"

#include "messages.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <limits.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

static char temporary_path[PATH_MAX];
static volatile sig_atomic_t has_temporary;
static void (*volatile discard_other)(void);

/* NOLINTNEXTLINE(readability-non-const-parameter): argp fixes the type. */
static error_t parse_output(int key, char *value, struct argp_state *state)
{
    if (key != 'o')
        return ARGP_ERR_UNKNOWN;
    ((struct output *)state->input)->path = value;
    return 0;
}

const struct argp output_options = {
    .options =
        (const struct argp_option[]){{"output", 'o', "PATH", .doc = "Write the result here"}, {0}},
    .parser = parse_output,
};

/* NOLINTNEXTLINE(readability-non-const-parameter): argp fixes the type. */
static error_t parse_notation(int key, char *value, struct argp_state *state)
{
    (void)value;
    if (key != FIRST_LONG_OPTION)
        return ARGP_ERR_UNKNOWN;
    *(enum pfl_notation *)state->input = PFL_JSON;
    return 0;
}

const struct argp notation_options = {
    .options = (const struct argp_option[]){{"json", FIRST_LONG_OPTION, .doc = "Write JSON"}, {0}},
    .parser = parse_notation,
};

void output_discard(void)
{
    if (has_temporary)
        unlink(temporary_path);
    has_temporary = false;
    if (discard_other)
        discard_other();
}

static void discard_and_die(int signal_number)
{
    output_discard();
    raise(signal_number);
}

/* A command that handles or ignores one of these signals keeps its way. */
static void discard_on_signals(void)
{
    static const int signals[] = {SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGPIPE};
    struct sigaction discard = {.sa_handler = discard_and_die, .sa_flags = (int)SA_RESETHAND}, old;
    for (size_t i = 0; i < sizeof signals / sizeof *signals; i++) {
        if (sigaction(signals[i], NULL, &old) == 0 && old.sa_handler == SIG_DFL)
            sigaction(signals[i], &discard, NULL);
    }
}

void output_discard_with(void (*discard)(void))
{
    discard_other = discard;
    discard_on_signals();
}

static bool is_same_file(const struct stat *a, const struct stat *b)
{
    return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

static bool is_part_of(const struct input *input, const struct stat *file, const char *real_path)
{
    struct stat folder = {0}, recording;
    char copy[PATH_MAX];
    snprintf(copy, sizeof copy, "%s", real_path);
    if (strncmp(strrchr(real_path, '/'), "/data", strlen("/data")) == 0)
        stat(dirname(copy), &folder);
    for (size_t i = 0; input && i < input->path_count; i++) {
        const char *path = input->paths[i];
        if ((strcmp(path, "-") ? stat(path, &recording) : fstat(STDIN_FILENO, &recording)) == 0 &&
            (is_same_file(&recording, file) || is_same_file(&recording, &folder)))
            return true;
    }
    return false;
}

bool output_would_replace(const struct input *input, const char *path)
{
    struct stat file;
    char real_path[PATH_MAX];
    return stat(path, &file) == 0 && realpath(path, real_path) &&
           is_part_of(input, &file, real_path);
}

static mode_t usual_mode(void)
{
    mode_t mask = umask(0);
    umask(mask);
    return 0666 & ~mask;
}

static FILE *open_temporary(const char *destination, mode_t mode)
{
    const char *slash = strrchr(destination, '/');
    int folder_length = slash ? (int)(slash - destination) + 1 : 0;
    snprintf(temporary_path, sizeof temporary_path, "%.*s.perflens-XXXXXX", folder_length,
             destination);
    discard_on_signals();
    int fd = mkostemp(temporary_path, O_CLOEXEC);
    if (fd < 0)
        return NULL;
    has_temporary = true;
    /* Some file systems have no modes to set. */
    (void)fchmod(fd, mode);
    FILE *file = fdopen(fd, "w+");
    if (!file)
        close(fd);
    return file;
}

int output_open(struct output *output, const struct input *input)
{
    const char *path = output->path;
    struct stat earlier;
    if (!path || strcmp(path, "-") == 0) {
        output->file = stdout;
        return STATUS_DONE;
    }
    bool exists = stat(path, &earlier) == 0;
    if (exists && !S_ISREG(earlier.st_mode)) {
        output->file = fopen(path, "we");
        return output->file ? STATUS_DONE : say_system_failure("write", path);
    }

    output->destination = exists ? realpath(path, NULL) : strdup(path);
    if (output->destination && exists && is_part_of(input, &earlier, output->destination)) {
        say("the output %s would replace the input", path);
        return output_close(output, STATUS_USAGE);
    }
    mode_t mode = output->is_private ? 0600 : exists ? earlier.st_mode & 0777 : usual_mode();
    output->file = output->destination ? open_temporary(output->destination, mode) : NULL;
    return output->file ? STATUS_DONE : output_close(output, say_system_failure("write", path));
}

bool output_flush(struct output *output)
{
    if (fflush(output->file) != 0)
        output->failure = errno;
    return !output->failure;
}

int output_close(struct output *output, int status)
{
    FILE *file = output->file;
    /* A write that failed has dropped its bytes, though later ones may succeed. */
    bool is_written = !file || !ferror(file);
    errno = output->failure ? output->failure : EIO;
    is_written &= !file || (file == stdout ? fflush(file) : fclose(file)) == 0;
    if (has_output(status) && is_written && output->destination) {
        is_written = rename(temporary_path, output->destination) == 0;
        has_temporary = !is_written;
    }
    if (has_output(status) && !is_written)
        status = say_system_failure("write", file == stdout ? "the output" : output->path);
    output_discard();
    free(output->destination);
    output->destination = NULL;
    output->file = NULL;
    return status;
}

int output_fd(const struct output *output)
{
    return output->file == stdout ? STDOUT_FILENO : fileno(output->file);
}

bool output_is_terminal(const struct output *output)
{
    return isatty(output_fd(output));
}

bool output_has_colour(const struct output *output)
{
    const char *no_colour = getenv("NO_COLOR");
    return output_is_terminal(output) && !(no_colour && *no_colour);
}
