/* The kernel as a table of functions. Counters, rings and the monitor reach Linux only through
 * one, so a program can be tested without privileges against the twin in simulator.h.
 *
 * Wherever a function of the library takes a table, NULL stands for pfl_kernel_linux(). A table
 * must outlive what was opened through it, and its functions may be called from any thread. */
#ifndef PERFLENS_KERNEL_H
#define PERFLENS_KERNEL_H

#include "attr.h"
#include "target.h"

#include <poll.h>

PFL_BEGIN_API

/* The flags of perf_event_open(2). Descriptors are always closed on exec. */
enum pfl_open_flag {
    PFL_OPEN_CGROUP = 1 << 2, /* `pid` is the descriptor of a cgroup's folder */
};

/* The ioctls of perf_event_open(2), each with what its argument is. */
enum pfl_control {
    PFL_CONTROL_ENABLE,       /* 0 or PFL_CONTROL_WHOLE_GROUP */
    PFL_CONTROL_DISABLE,      /* likewise */
    PFL_CONTROL_RESET,        /* likewise */
    PFL_CONTROL_PERIOD,       /* the address of a uint64_t */
    PFL_CONTROL_SET_OUTPUT,   /* the descriptor whose ring is to take the records */
    PFL_CONTROL_SET_FILTER,   /* the address of a string */
    PFL_CONTROL_ID,           /* the address of a uint64_t to fill */
    PFL_CONTROL_PAUSE_OUTPUT, /* 1 or 0 */
};

enum pfl_control_flag {
    PFL_CONTROL_WHOLE_GROUP = 1,
};

/* The name is lent for the call. A negative result ends the listing, and becomes its result. */
typedef int pfl_name_visitor(void *context, const char *name);

/* Like system calls, these fail with a negative errno. */
struct pfl_kernel {
    size_t size; /* of this struct */
    void *context;

    /* Gives a descriptor that poll(2) and epoll(7) accept. */
    int (*open)(void *context, const struct pfl_attr *attr, int pid, int cpu, int group_fd,
                unsigned flags);
    void (*close)(void *context, int fd);
    int (*control)(void *context, int fd, enum pfl_control request, uintptr_t argument);
    ptrdiff_t (*read)(void *context, int fd, void *bytes, size_t size);
    int (*map)(void *context, int fd, size_t size, uint64_t offset, bool writable, void **address);
    void (*unmap)(void *context, void *address, size_t size);

    /* As poll(2), in nanoseconds; a negative timeout never ends. */
    int (*poll)(void *context, struct pollfd *fds, size_t count, int64_t timeout);
    /* Nanoseconds on a clock of clock_gettime(2). */
    int64_t (*now)(void *context, int clock);

    /* Files of /proc, /sys and tracefs. `*text` ends in a NUL, and is the caller's to free(). */
    ptrdiff_t (*read_file)(void *context, const char *path, char **text);
    /* One write(2) at the end of a file that exists, as tracefs takes its commands. */
    int (*append_file)(void *context, const char *path, const char *text);
    /* Leaves out "." and "..". */
    int (*list_folder)(void *context, const char *path, pfl_name_visitor *visitor,
                       void *visitor_context);
};

/* The running kernel. */
const struct pfl_kernel *pfl_kernel_linux(void);

/* These give ids in rising order, for pfl_ids_free(). They fail with PFL_SYSTEM; its errno is ESRCH
 * if there is no such process. */
int pfl_kernel_online_cpus(const struct pfl_kernel *kernel, struct pfl_ids *cpus,
                           struct pfl_error *err);
int pfl_kernel_threads(const struct pfl_kernel *kernel, int pid, struct pfl_ids *threads,
                       struct pfl_error *err);

PFL_END_API

#endif
