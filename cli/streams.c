#include "streams.h"

#include <errno.h>
#include <poll.h>
#include <string.h>
#include <unistd.h>

/* After a call that failed. */
static bool wait_to_retry(int fd, short event)
{
    if (errno == EAGAIN && poll(&(struct pollfd){.fd = fd, .events = event}, 1, -1) > 0)
        return true;
    return errno == EINTR;
}

static ssize_t write_patiently(void *cookie, const char *bytes, size_t size)
{
    const int *fd = cookie;
    size_t done = 0;
    while (done < size) {
        ssize_t count = write(*fd, bytes + done, size - done);
        if (count >= 0)
            done += (size_t)count;
        else if (!wait_to_retry(*fd, POLLOUT))
            break;
    }
    return (ssize_t)done;
}

static bool replace(FILE **stream, int *fd, int buffering)
{
    FILE *patient = fopencookie(fd, "w", (cookie_io_functions_t){.write = write_patiently});
    if (patient)
        *stream = patient;
    return patient && setvbuf(patient, NULL, buffering, 0) == 0;
}

bool open_standard_streams(void)
{
    static int output_fd = STDOUT_FILENO, error_fd = STDERR_FILENO;
    return replace(&stdout, &output_fd, isatty(output_fd) ? _IOLBF : _IOFBF) &&
           replace(&stderr, &error_fd, _IONBF);
}

ssize_t read_patiently(int fd, void *bytes, size_t size)
{
    ssize_t count;
    do
        count = read(fd, bytes, size);
    while (count < 0 && wait_to_retry(fd, POLLIN));
    return count;
}

static ssize_t read_source(void *cookie, char *bytes, size_t size)
{
    struct source *source = cookie;
    struct pfl_bytes held = source->already_read;
    if (!held.size)
        return read_patiently(source->fd, bytes, size);
    size_t count = size < held.size ? size : held.size;
    memcpy(bytes, held.data, count);
    source->already_read = (struct pfl_bytes){held.data + count, held.size - count};
    return (ssize_t)count;
}

FILE *open_source(struct source *source)
{
    return fopencookie(source, "r", (cookie_io_functions_t){.read = read_source});
}
