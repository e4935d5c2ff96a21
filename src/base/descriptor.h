/* Reading and writing descriptors of any kind. One that is non-blocking is waited for: its flags
 * are shared with other processes, which may change them at any time. */
#ifndef PFL_BASE_DESCRIPTOR_H
#define PFL_BASE_DESCRIPTOR_H

#include <stdbool.h>
#include <sys/types.h>

enum {
    PFL_IN_SEQUENCE = -1, /* in place of a position */
};

/* As read(2) or pread(2). */
ssize_t pfl_read_some(int fd, off_t position, void *bytes, size_t size);
/* False, with errno, if it fails. */
bool pfl_write_all(int fd, off_t position, const void *bytes, size_t size);

#endif
