#include "base/descriptor.h"

#include "base/error.h"

#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

/* After a call that failed. */
static bool wait_to_retry(int fd, short event)
{
    if (errno == EAGAIN && poll(&(struct pollfd){.fd = fd, .events = event}, 1, -1) > 0)
        return true;
    return errno == EINTR;
}

ssize_t pfl_read_some(int fd, off_t position, void *bytes, size_t size)
{
    ssize_t count;
    do
        count =
            position == PFL_IN_SEQUENCE ? read(fd, bytes, size) : pread(fd, bytes, size, position);
    while (count < 0 && wait_to_retry(fd, POLLIN));
    return count;
}

bool pfl_write_all(int fd, off_t position, const void *bytes, size_t size)
{
    for (size_t done = 0; done < size;) {
        const char *rest = (const char *)bytes + done;
        ssize_t count = position == PFL_IN_SEQUENCE
                            ? write(fd, rest, size - done)
                            : pwrite(fd, rest, size - done, position + (off_t)done);
        if (count >= 0)
            done += (size_t)count;
        else if (!wait_to_retry(fd, POLLOUT))
            return false;
    }
    return true;
}

/* tmpfile() ignores TMPDIR, and not every file system has O_TMPFILE. */
int pfl_temporary_file(struct pfl_error *err)
{
    const char *folder = secure_getenv("TMPDIR");
    if (!folder || !*folder)
        folder = P_tmpdir;
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/perflens-XXXXXX", folder);
    int fd = mkostemp(path, O_CLOEXEC);
    if (fd < 0)
        return pfl_fail_system(err, "cannot make a temporary file in %s", folder);
    unlink(path);
    return fd;
}
