/* Formats and samples for the tests of tracepoints. */
#ifndef TESTS_TRACEPOINT_TESTING_H
#define TESTS_TRACEPOINT_TESTING_H

#include "testing.h"

#include <perflens/tracepoint.h>

enum {
    EXAMPLE_ID = 42,
    EXAMPLE_SIZE = 132,
};

/* A format with a field of each kind. It is "test:example", and must parse. */
struct pfl_tracepoint *example_tracepoint(const char *print_format, bool foreign);

/* Its sample:
 *     common_pid 1234     small -2      flags 5         delta -70000   address 0xffff0000abcd
 *     name "bash"         words {1, 0x200, 3}           ip 10.0.0.1    path "/etc/passwd"
 *     list {-1, 7}        mask {0-2, 33}                blob, zeros    tail "end" */
struct pfl_bytes example_sample(uint8_t bytes[EXAMPLE_SIZE], bool foreign);

#define TRACEFS "/sys/kernel/tracing"

/* Mounts it for this process alone. False if it cannot be read. */
bool mount_tracefs(void);
/* The format at TRACEFS/events/SYSTEM/NAME/format, which must parse. */
struct pfl_tracepoint *read_tracepoint(const char *path);

#endif
