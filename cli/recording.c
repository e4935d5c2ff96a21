#include "recording.h"

#include "messages.h"
#include "names.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    CHECK_NS = 20000000, /* between looks at signals and at the target */
};

/* A recording is written in place, to survive a kill. */
struct destination {
    const char *path;
    int fd;
    bool is_new;
    /* Of an earlier recording: its path behind any links, and where it waits until ours begins. */
    char real_path[PATH_MAX], aside_path[PATH_MAX + 32];
};

static bool is_standard_output(const char *path)
{
    struct stat named, ours;
    return strcmp(path, "-") == 0 ||
           (stat(path, &named) == 0 && fstat(STDOUT_FILENO, &ours) == 0 &&
            !S_ISCHR(named.st_mode) && named.st_dev == ours.st_dev && named.st_ino == ours.st_ino);
}

/* Before the command is started, whose own output then goes to standard error. */
static int take_standard_output(struct destination *to)
{
    if (isatty(STDOUT_FILENO)) {
        say("a recording is not for a terminal: pipe it on, or name a file with -o");
        return STATUS_USAGE;
    }
    to->path = "standard output";
    to->fd = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    if (to->fd < 0 || dup2(STDERR_FILENO, STDOUT_FILENO) < 0)
        return say_system_failure("write", to->path);
    return STATUS_DONE;
}

static int open_file(struct destination *to)
{
    struct stat before;
    bool is_there = stat(to->path, &before) == 0;
    if (is_there && S_ISREG(before.st_mode) && before.st_size) {
        if (!realpath(to->path, to->real_path))
            return say_system_failure("find", to->path);
        snprintf(to->aside_path, sizeof to->aside_path, "%s.old.%d", to->real_path, getpid());
        if (rename(to->real_path, to->aside_path) < 0) {
            *to->aside_path = '\0';
            return say_system_failure("keep the earlier", to->path);
        }
    }
    to->fd = open(to->path, O_WRONLY | O_CREAT | O_NOCTTY | O_CLOEXEC, S_IRUSR | S_IWUSR);
    to->is_new = !is_there && to->fd >= 0;
    bool is_reused = is_there && S_ISREG(before.st_mode) && !before.st_size;
    if (to->fd < 0 || (is_reused && fchmod(to->fd, S_IRUSR | S_IWUSR) < 0))
        return say_system_failure("write", to->path);
    return STATUS_DONE;
}

/* A recording that never began does not displace the one before it. */
static void take_back(const struct destination *to)
{
    if (*to->aside_path)
        rename(to->aside_path, to->real_path);
    else if (to->is_new)
        unlink(to->path);
}

static void keep_earlier(const struct destination *to)
{
    char old_path[sizeof to->aside_path];
    snprintf(old_path, sizeof old_path, "%s.old", to->real_path);
    if (*to->aside_path && rename(to->aside_path, old_path) < 0)
        say("cannot replace %s, so the earlier recording is %s", old_path, to->aside_path);
}

static void say_totals(const struct recording *recording)
{
    const struct pfl_recorder_totals *totals = &recording->totals;
    const struct pfl_losses *losses = &totals->losses;
    const char *advice = recording->options.off_cpu
                             ? " (each switch takes a stack: try -g, or raise -m)"
                             : " (sample less often, or raise -m)";
    fprintf(stderr, "perflens: %" PRIu64 " sample%s in %.2f MB; %" PRIu64 " record%s lost%s",
            totals->samples, plural(totals->samples), (double)totals->bytes / 1e6, losses->lost,
            plural(losses->lost), losses->by_ring ? advice : "");
    if (losses->throttles)
        fprintf(stderr, "; throttled %" PRIu64 " time%s", losses->throttles,
                plural(losses->throttles));
    add_truncated_stacks(totals->stacks);
    fputc('\n', stderr);
    if (recording->options.format == PFL_PIPE_FORMAT && !recording->options.no_symbols)
        say("the pipe format cannot hold names, so reading this recording takes its binaries");
}

static int follow(struct live *live, struct pfl_recorder *recorder, struct pfl_error *err)
{
    int result = PFL_MONITOR_TIMEOUT;
    while (result == PFL_MONITOR_TIMEOUT && !live_has_ended(live)) {
        int64_t left = live->duration ? live->started + live->duration - live_now() : CHECK_NS;
        result = pfl_recorder_run(recorder, left < 0 ? 0 : left < CHECK_NS ? left : CHECK_NS, err);
    }
    return result < 0 ? result : pfl_recorder_finish(recorder, err);
}

static int record(struct recording *recording, struct pfl_recorder *recorder,
                  struct destination *to)
{
    struct pfl_error err;
    int status = to->fd < 0 ? open_file(to) : STATUS_DONE;
    if (status == STATUS_DONE && pfl_recorder_begin(recorder, to->fd, &err) < 0)
        status = say_failure(to->path, &err);
    if (status == STATUS_DONE)
        status = live_release(&recording->live);
    if (status != STATUS_DONE) {
        take_back(to);
        return status;
    }
    keep_earlier(to);
    if (follow(&recording->live, recorder, &err) < 0)
        return say_failure(to->path, &err);
    recording->totals = pfl_recorder_totals(recorder);
    return STATUS_DONE;
}

static int open_and_record(struct recording *recording, struct destination *to)
{
    struct pfl_recorder_options *options = &recording->options;
    struct stat file;
    options->size = sizeof *options;
    options->command = recording->live.command;
    options->target = &recording->live.target;
    if (to->fd >= 0 || (stat(to->path, &file) == 0 && S_ISFIFO(file.st_mode)))
        options->format = PFL_PIPE_FORMAT;

    struct pfl_error err;
    struct pfl_recorder *recorder = pfl_recorder_open(recording->live.events, options, &err);
    int status = recorder ? record(recording, recorder, to) : say_failure(NULL, &err);
    pfl_recorder_close(recorder);
    return status;
}

int recording_make(struct recording *recording, const char *path)
{
    struct destination to = {.path = path, .fd = -1};
    int status = is_standard_output(path) ? take_standard_output(&to) : STATUS_DONE;
    if (status == STATUS_DONE)
        status = live_parse_events(&recording->live, "cycles");
    if (status == STATUS_DONE)
        status = live_start(&recording->live);
    if (status == STATUS_DONE)
        status = open_and_record(recording, &to);
    if (to.fd >= 0 && close(to.fd) < 0 && status == STATUS_DONE)
        status = say_system_failure("write", to.path);
    live_end_command(&recording->live);
    if (status == STATUS_DONE && !recording->is_scratch)
        say_totals(recording);
    return status;
}

int recording_finish(struct recording *recording, int status)
{
    free((void *)recording->options.command_line.items);
    return live_finish(&recording->live, status);
}
