#include "folded_input.h"

#include "messages.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    PEEKED_SIZE = 64 << 10,
};

static ssize_t peek_at_pipe(int fd, void *bytes, size_t size)
{
    int copy[2];
    if (pipe2(copy, O_CLOEXEC) < 0)
        return -1;
    ssize_t copied = tee(fd, copy[1], size, 0);
    if (copied > 0)
        copied = read(copy[0], bytes, size);
    close(copy[0]);
    close(copy[1]);
    return copied;
}

static ssize_t peek(int fd, void *bytes, size_t size)
{
    struct stat file;
    if (fstat(fd, &file) < 0)
        return -1;
    return S_ISFIFO(file.st_mode)   ? peek_at_pipe(fd, bytes, size)
           : S_ISSOCK(file.st_mode) ? recv(fd, bytes, size, MSG_PEEK)
           : S_ISREG(file.st_mode)  ? pread(fd, bytes, size, lseek(fd, 0, SEEK_CUR))
                                    : 0;
}

int holds_folded(int fd)
{
    uint8_t start[PEEKED_SIZE];
    ssize_t size = TEMP_FAILURE_RETRY(peek(fd, start, sizeof start));
    return size < 0 ? -1 : pfl_seems_folded((struct pfl_bytes){start, (size_t)size});
}

bool may_hold_folded(const char *path)
{
    struct stat file;
    if (strcmp(path, "-") == 0 || stat(path, &file) < 0 || S_ISFIFO(file.st_mode))
        return true;
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return true;
    bool may = holds_folded(fd) != 0;
    close(fd);
    return may;
}

int add_folded(struct pfl_profile *profile, const struct input *input, size_t index, int fd)
{
    const char *name = input_name(input, index);
    if (input->filter) {
        say("%s holds folded stacks, which have no events, threads or times to filter by", name);
        return STATUS_USAGE;
    }
    int copy = fcntl(fd, F_DUPFD_CLOEXEC, 0);
    FILE *file = copy < 0 ? NULL : fdopen(copy, "r");
    if (!file) {
        int status = say_system_failure("read", name);
        if (copy >= 0)
            close(copy);
        return status;
    }
    struct pfl_error err;
    int result = pfl_profile_add_folded(profile, file, &err);
    fclose(file);
    return result < 0 ? say_failure(name, &err) : STATUS_DONE;
}

void say_folded_unit(const struct pfl_profile *profile)
{
    const struct pfl_profile_event *event;
    for (size_t i = 0; (event = pfl_profile_event(profile, i)); i++) {
        if (strcmp(event->unit, PFL_FOLDED_MILLIONTHS) == 0)
            say("the folded counts have fractions, so weights are in millionths, and the number of "
                "samples is a lower bound");
        else if (strcmp(event->unit, PFL_FOLDED_COUNTS) == 0 && event->samples != event->period)
            say("the folded counts are too large to be samples, so they are taken as weights, and "
                "the number of samples is a lower bound");
    }
}
