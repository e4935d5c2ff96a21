#include "binary/jit_search.h"

#include "base/clock.h"
#include "base/error.h"
#include "binary/files.h"
#include "binary/search.h"

#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>
#include <unistd.h>

enum {
    /* A JIT may write its map only as it exits, a little after the last sample. */
    EXIT_SECONDS = 60,
};

/* The pid that a live process knows itself by, which is the last of its NSpid line; or 0. */
static unsigned long pid_in_namespace(uint32_t pid)
{
    char path[32];
    snprintf(path, sizeof path, "/proc/%" PRIu32 "/status", pid);
    struct pfl_buffer status = {0};
    unsigned long inner = 0;
    char *at =
        pfl_read_regular_file(path, &status, NULL) == 0 ? strstr(status.bytes, "\nNSpid:") : NULL;
    for (at = at ? strchr(at, '\t') : NULL; at && *at == '\t';)
        inner = strtoul(at, &at, 10);
    pfl_buffer_close(&status, NULL);
    return inner;
}

static bool is_newer_than_recording(int fd, const struct pfl_origin *origin)
{
    struct statx times;
    return origin->finished_ns && statx(fd, "", AT_EMPTY_PATH, STATX_BTIME, &times) == 0 &&
           times.stx_mask & STATX_BTIME &&
           times.stx_btime.tv_sec - EXIT_SECONDS > origin->finished_ns / PFL_NS_PER_SECOND;
}

/* Anyone can leave a file in /tmp, and pids come round again. */
static int judge(const struct pfl_search_settings *settings, const struct pfl_module *dump,
                 const char *path, int fd, const struct stat *status, struct pfl_error *err)
{
    if (settings->options.symfs)
        return 0;
    if (dump && dump->inode == status->st_ino)
        return 0;
    if (status->st_uid != 0 && status->st_uid != geteuid() &&
        status->st_uid != settings->origin.owner)
        return pfl_fail(err, PFL_INVALID,
                        "%s is not trusted, as it belongs to user %u, who is neither you nor the "
                        "recording's owner: chown it if it is genuine",
                        path, (unsigned)status->st_uid);
    const char *host = settings->origin.hostname;
    if ((host && strcmp(host, settings->host.nodename) != 0) ||
        is_newer_than_recording(fd, &settings->origin))
        return pfl_fail(err, PFL_INVALID,
                        "%s is of a later process or of another machine; if it is a true copy, "
                        "put it below --symfs",
                        path);
    return 0;
}

static int read_log(const struct pfl_search_settings *settings, const struct pfl_module *dump,
                    const char *path, struct pfl_jit_log *log, struct pfl_error *err)
{
    struct stat status;
    int fd = pfl_open_regular_file(path, &status, err);
    if (fd < 0)
        return fd;
    FILE *file = fdopen(fd, "r");
    if (!file) {
        close(fd);
        return pfl_fail_memory(err);
    }
    int result = judge(settings, dump, path, fd, &status, err);
    /* The files of /proc claim to be empty, and reading some of them has an effect. */
    if (result == 0 && status.st_size)
        result =
            dump ? pfl_jit_log_read_dump(log, file, err) : pfl_jit_log_read_map(log, file, err);
    if (ferror(file)) {
        result = pfl_fail_system(err, "cannot read %s", path);
        pfl_jit_log_free(log);
    }
    (void)fclose(file);
    return result == PFL_WRONG_FORMAT ? pfl_fail(err, result, "%s is not a jitdump", path) : result;
}

static bool is_our_tmp(const char *path)
{
    struct stat theirs, ours;
    return stat(path, &theirs) == 0 && stat("/tmp", &ours) == 0 && theirs.st_dev == ours.st_dev &&
           theirs.st_ino == ours.st_ino;
}

struct pfl_jit_hold pfl_jit_hold(uint32_t pid, const struct pfl_module *dump)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "/proc/%" PRIu32 "/root%s", pid, dump ? dump->path : "/tmp");
    unsigned long inner = pid_in_namespace(pid);
    bool is_needed = inner && (dump || inner != pid || !is_our_tmp(path));
    int fd = is_needed ? open(path, O_PATH | O_CLOEXEC) : -1;
    return (struct pfl_jit_hold){fd >= 0, fd, inner};
}

void pfl_jit_release(struct pfl_jit_hold *hold)
{
    if (hold->is_held)
        close(hold->fd);
    hold->is_held = false;
}

static bool is_absent(int result, const struct pfl_error *err)
{
    return result == PFL_SYSTEM && !pfl_is_machine_fault(err->os_errno);
}

/* `root` is the top of a file system in which the process is known as `pid`. */
static int read_log_below(const struct pfl_search_settings *settings, const char *root,
                          unsigned long pid, const struct pfl_module *dump, struct pfl_jit_log *log,
                          struct pfl_error *err)
{
    char path[PATH_MAX];
    if (dump)
        snprintf(path, sizeof path, "%s%s", root, dump->path);
    else
        snprintf(path, sizeof path, "%s/tmp/perf-%lu.map", root, pid);
    return read_log(settings, dump, path, log, err);
}

static int read_held_log(const struct pfl_search_settings *settings,
                         const struct pfl_jit_hold *hold, const struct pfl_module *dump,
                         struct pfl_jit_log *log, struct pfl_error *err)
{
    char path[64];
    if (dump)
        snprintf(path, sizeof path, "/proc/self/fd/%d", hold->fd);
    else
        snprintf(path, sizeof path, "/proc/self/fd/%d/perf-%lu.map", hold->fd, hold->inner_pid);
    return read_log(settings, dump, path, log, err);
}

/* Through the hold; then as the process sees it, while it lives; then as we do. */
static int read_first_log(const struct pfl_search_settings *settings, uint32_t pid,
                          const struct pfl_module *dump, const struct pfl_jit_hold *hold,
                          struct pfl_jit_log *log, struct pfl_error *err)
{
    if (hold->is_held) {
        int result = read_held_log(settings, hold, dump, log, err);
        if (!is_absent(result, err))
            return result;
    }
    if (settings->options.symfs)
        return read_log_below(settings, settings->options.symfs, pid, dump, log, err);
    unsigned long inner_pid = pid_in_namespace(pid);
    if (inner_pid) {
        char root[32];
        snprintf(root, sizeof root, "/proc/%" PRIu32 "/root", pid);
        int result = read_log_below(settings, root, inner_pid, dump, log, err);
        if (!is_absent(result, err))
            return result;
    }
    return read_log_below(settings, "", pid, dump, log, err);
}

int pfl_jit_search(struct pfl_symbolizer *symbolizer, uint32_t pid, const struct pfl_module *dump,
                   const struct pfl_jit_hold *hold, struct pfl_jit_log *log, struct pfl_error *err)
{
    int result = read_first_log(pfl_symbolizer_settings(symbolizer), pid, dump, hold, log, err);
    bool has_no_map = !dump && result == PFL_SYSTEM && err->os_errno == ENOENT;
    if (has_no_map)
        return 0;
    return result < 0 ? result : 1;
}

const struct pfl_binary *pfl_jit_refusal(struct pfl_arena *arena, const struct pfl_error *why)
{
    struct pfl_binary binary = {
        .status = why->cause == PFL_SYSTEM ? PFL_BINARY_MISSING : PFL_BINARY_MISMATCH,
        .problem = pfl_arena_string(arena, why->detail),
    };
    return binary.problem ? pfl_arena_copy(arena, &binary, sizeof binary) : NULL;
}
