/* Streams that wait for a descriptor which is non-blocking, where stdio's own would fail and lose
 * bytes. The flag cannot just be cleared: it is shared with other processes, and a program that we
 * run may set it at any time, as Node does. */
#ifndef CLI_STREAMS_H
#define CLI_STREAMS_H

#include <perflens/base.h>

#include <stdio.h>
#include <sys/types.h>

/* Replaces stdout and stderr, which then have no fileno(). False if memory runs out. */
bool open_standard_streams(void);

/* As read(2). */
ssize_t read_patiently(int fd, void *bytes, size_t size);

/* An open input, whose first bytes may have been taken from its descriptor. */
struct source {
    int fd;
    struct pfl_bytes already_read;
};

/* Gives all its bytes. It borrows `source`, and leaves the descriptor open. May be NULL. */
FILE *open_source(struct source *source);

#endif
