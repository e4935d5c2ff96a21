#include "binary/files.h"

#include "base/error.h"

#include <fcntl.h>
#include <unistd.h>

enum {
    LARGEST_TEXT = 256 << 20, /* a large kernel's kallsyms has 20 MiB */
};

static int check_regular(const char *path, int stat_result, const struct stat *status,
                         struct pfl_error *err)
{
    if (stat_result != 0)
        return pfl_fail_system(err, "cannot open %s", path);
    if (!S_ISREG(status->st_mode))
        return pfl_fail(err, PFL_WRONG_FORMAT, "%s is not a regular file", path);
    return 0;
}

int pfl_open_regular_file(const char *path, struct stat *status, struct pfl_error *err)
{
    int result = check_regular(path, stat(path, status), status, err);
    if (result < 0)
        return result;
    int fd = open(path, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
    if (fd < 0)
        return pfl_fail_system(err, "cannot open %s", path);
    /* The path may lead somewhere else by now. */
    result = check_regular(path, fstat(fd, status), status, err);
    if (result < 0) {
        close(fd);
        return result;
    }
    return fd;
}

/* Closes the descriptor. */
static int read_to_end(int fd, const char *path, const struct stat *status,
                       struct pfl_buffer *contents, struct pfl_error *err)
{
    int result = 0;
    uint64_t size = (uint64_t)status->st_size;
    for (size_t wanted = (size_t)size + 4096;
         size <= LARGEST_TEXT && pfl_buffer_reserve(contents, wanted); wanted = 1024) {
        size_t room = contents->capacity - contents->size - 1;
        ssize_t got = TEMP_FAILURE_RETRY(read(fd, contents->bytes + contents->size, room));
        if (got < 0)
            result = pfl_fail_system(err, "cannot read %s", path);
        if (got <= 0)
            break;
        size = contents->size += (size_t)got;
    }
    close(fd);
    if (size > LARGEST_TEXT)
        return pfl_fail(err, PFL_LIMIT, "%s is over the limit of %d MiB", path, LARGEST_TEXT >> 20);
    return pfl_buffer_text(contents) ? result : pfl_fail_memory(err);
}

int pfl_read_regular_file(const char *path, struct pfl_buffer *contents, struct pfl_error *err)
{
    struct stat status;
    int fd = pfl_open_regular_file(path, &status, err);
    return fd < 0 ? fd : read_to_end(fd, path, &status, contents, err);
}

int pfl_read_file_or_pipe(const char *path, struct pfl_buffer *contents, struct pfl_error *err)
{
    struct stat status;
    if (stat(path, &status) != 0 || !S_ISFIFO(status.st_mode))
        return pfl_read_regular_file(path, contents, err);
    int fd = (int)TEMP_FAILURE_RETRY(open(path, O_RDONLY | O_CLOEXEC));
    return fd < 0 ? pfl_fail_system(err, "cannot open %s", path)
                  : read_to_end(fd, path, &status, contents, err);
}
