/* The kernel table of the running Linux. */
#include "base/clock.h"
#include "base/vector.h"
#include "live/kernel.h"

#include <dirent.h>
#include <fcntl.h>
#include <linux/perf_event.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

static ptrdiff_t or_errno(ptrdiff_t result)
{
    return result < 0 ? -errno : result;
}

static int linux_open(void *context, const struct pfl_attr *attr, int pid, int cpu, int group_fd,
                      unsigned flags)
{
    (void)context;
    uint64_t encoded[PFL_ATTR_SIZE_MAX / 8];
    if (pfl_attr_encode(attr, PFL_NATIVE_ENDIAN, encoded, sizeof encoded, NULL) < 0)
        return -EINVAL;
    return (int)or_errno(syscall(SYS_perf_event_open, encoded, pid, cpu, group_fd,
                                 (unsigned long)flags | PERF_FLAG_FD_CLOEXEC));
}

static void linux_close(void *context, int fd)
{
    (void)context;
    close(fd);
}

static int linux_control(void *context, int fd, enum pfl_control request, uintptr_t argument)
{
    static const unsigned long numbers[] = {
        [PFL_CONTROL_ENABLE] = PERF_EVENT_IOC_ENABLE,
        [PFL_CONTROL_DISABLE] = PERF_EVENT_IOC_DISABLE,
        [PFL_CONTROL_RESET] = PERF_EVENT_IOC_RESET,
        [PFL_CONTROL_PERIOD] = PERF_EVENT_IOC_PERIOD,
        [PFL_CONTROL_SET_OUTPUT] = PERF_EVENT_IOC_SET_OUTPUT,
        [PFL_CONTROL_SET_FILTER] = PERF_EVENT_IOC_SET_FILTER,
        [PFL_CONTROL_ID] = PERF_EVENT_IOC_ID,
        [PFL_CONTROL_PAUSE_OUTPUT] = PERF_EVENT_IOC_PAUSE_OUTPUT,
    };
    (void)context;
    if ((size_t)request >= PFL_COUNT(numbers))
        return -ENOTTY;
    return (int)or_errno(ioctl(fd, numbers[request], argument));
}

static ptrdiff_t linux_read(void *context, int fd, void *bytes, size_t size)
{
    (void)context;
    return or_errno(read(fd, bytes, size));
}

static int linux_map(void *context, int fd, size_t size, uint64_t offset, bool writable,
                     void **address)
{
    (void)context;
    void *mapped =
        mmap(NULL, size, PROT_READ | (writable ? PROT_WRITE : 0), MAP_SHARED, fd, (off_t)offset);
    if (mapped == MAP_FAILED)
        return -errno;
    *address = mapped;
    return 0;
}

static void linux_unmap(void *context, void *address, size_t size)
{
    (void)context;
    munmap(address, size);
}

static int linux_poll(void *context, struct pollfd *fds, size_t count, int64_t timeout)
{
    (void)context;
    struct timespec span = pfl_timespec(timeout);
    return (int)or_errno(ppoll(fds, count, timeout < 0 ? NULL : &span, NULL));
}

static int64_t linux_now(void *context, int clock)
{
    (void)context;
    struct timespec time;
    return clock_gettime(clock, &time) < 0 ? -errno : pfl_nanoseconds(time);
}

/* The kernel's files do not tell their size beforehand. */
static ptrdiff_t read_to_end(int fd, char **text)
{
    PFL_VECTOR(char) bytes = {0};
    ptrdiff_t got;
    do {
        got = -ENOMEM;
        if (PFL_VECTOR_RESERVE(&bytes, bytes.count + 4096))
            got = or_errno(read(fd, bytes.items + bytes.count, bytes.capacity - bytes.count));
        bytes.count += got > 0 ? (size_t)got : 0;
    } while (got > 0 || got == -EINTR);
    if (got < 0) {
        free(bytes.items);
        return got;
    }
    bytes.items[bytes.count] = 0;
    *text = bytes.items;
    return (ptrdiff_t)bytes.count;
}

static ptrdiff_t linux_read_file(void *context, const char *path, char **text)
{
    (void)context;
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return -errno;
    ptrdiff_t size = read_to_end(fd, text);
    close(fd);
    return size;
}

static int linux_append_file(void *context, const char *path, const char *text)
{
    (void)context;
    int fd = open(path, O_WRONLY | O_APPEND | O_CLOEXEC);
    if (fd < 0)
        return -errno;
    ptrdiff_t written = or_errno(write(fd, text, strlen(text)));
    close(fd);
    return written < 0 ? (int)written : 0;
}

static int linux_list_folder(void *context, const char *path, pfl_name_visitor *visitor,
                             void *visitor_context)
{
    (void)context;
    DIR *folder = opendir(path);
    if (!folder)
        return -errno;
    int result = 0;
    for (const struct dirent *entry; result >= 0;) {
        errno = 0;
        if (!(entry = readdir(folder))) {
            result = -errno;
            break;
        }
        if (strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0)
            result = visitor(visitor_context, entry->d_name);
    }
    closedir(folder);
    return PFL_MIN(result, 0);
}

const struct pfl_kernel *pfl_kernel_linux(void)
{
    static const struct pfl_kernel table = {
        .size = sizeof table,
        .open = linux_open,
        .close = linux_close,
        .control = linux_control,
        .read = linux_read,
        .map = linux_map,
        .unmap = linux_unmap,
        .poll = linux_poll,
        .now = linux_now,
        .read_file = linux_read_file,
        .append_file = linux_append_file,
        .list_folder = linux_list_folder,
    };
    return &table;
}
