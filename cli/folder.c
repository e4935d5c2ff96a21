#include "folder.h"

#include "messages.h"
#include "output.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

/* The files are made in a hidden folder inside the real one. */
static const char *folder_path;
static char staging_path[PATH_MAX];
static int folder_fd = -1, staging_fd = -1;
static bool is_new;

/* Calls nothing that a signal handler may not. Returns false if `act` does. */
static bool for_each_staged(bool (*act)(const char *name))
{
    _Alignas(struct dirent64) char entries[4096];
    lseek(staging_fd, 0, SEEK_SET);
    for (ssize_t size; (size = getdents64(staging_fd, entries, sizeof entries)) > 0;) {
        for (ssize_t at = 0; at < size;) {
            const struct dirent64 *entry = (const struct dirent64 *)(entries + at);
            if (entry->d_name[0] != '.' && !act(entry->d_name))
                return false;
            at += entry->d_reclen;
        }
    }
    return true;
}

static bool remove_file(const char *name)
{
    return unlinkat(staging_fd, name, 0) == 0;
}

static bool publish_file(const char *name)
{
    return renameat(staging_fd, name, folder_fd, name) == 0;
}

/* What has been published is no longer staged, and keeps a new folder from being removed. */
static void remove_staged(void)
{
    for_each_staged(remove_file);
    rmdir(staging_path);
    if (is_new)
        rmdir(folder_path);
}

int folder_open(const char *path)
{
    const int flags = O_RDONLY | O_DIRECTORY | O_CLOEXEC;
    folder_path = path;
    output_discard_with(remove_staged);
    is_new = mkdir(path, 0700) == 0;
    snprintf(staging_path, sizeof staging_path, "%s/.perflens-XXXXXX", path);
    if ((is_new || errno == EEXIST) && (folder_fd = open(path, flags)) >= 0 &&
        mkdtemp(staging_path))
        staging_fd = open(staging_path, flags);
    return staging_fd >= 0 ? STATUS_DONE : folder_close(say_system_failure("write", path));
}

FILE *folder_add_file(void *context, const char *name)
{
    (void)context;
    int fd = openat(staging_fd, name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    FILE *file = fd < 0 ? NULL : fdopen(fd, "w");
    if (fd >= 0 && !file)
        close(fd);
    return file;
}

int folder_close(int status)
{
    /* A signal must not leave old files mixed with new ones. */
    sigset_t all, before;
    sigfillset(&all);
    sigprocmask(SIG_BLOCK, &all, &before);
    if (has_output(status) && !for_each_staged(publish_file))
        status = say_system_failure("write", folder_path);
    remove_staged();
    output_discard_with(NULL);
    close(staging_fd);
    close(folder_fd);
    folder_fd = staging_fd = -1;
    sigprocmask(SIG_SETMASK, &before, NULL);
    return status;
}
