/* What a JIT says of the code that it generates: a perf map, or a jitdump. A zeroed log is empty.
 */
#ifndef PFL_BINARY_JIT_LOG_H
#define PFL_BINARY_JIT_LOG_H

#include "base/arena.h"
#include "base/pool.h"
#include "base/vector.h"

#include <perflens/base.h>

#include <stdio.h>

/* A line holds from its offset in the code up to the next one's. The offsets do not fall. */
struct pfl_jit_lines {
    size_t count;
    const struct pfl_jit_line {
        uint32_t offset, number;
        const char *file;
    } * items;
};

struct pfl_jit_code {
    uint64_t time; /* from which it is there; 0 in a perf map */
    uint64_t start;
    uint32_t size;
    const char *name;                  /* NULL: the code has moved away */
    const struct pfl_jit_lines *lines; /* may be NULL */
};

struct pfl_jit_log {
    PFL_VECTOR(struct pfl_jit_code) codes; /* a later one replaces those that it overlaps */
    uint64_t opening_time;                 /* of a jitdump; not always on the clock of the others */
    bool is_timed_by_tsc;
    struct pfl_pool files;
    struct pfl_arena arena;
};

/* Both take what is whole of a file that is still being written, and fail with PFL_NO_MEMORY. */

/* Lines of "START SIZE name", in hex. Others are skipped. */
int pfl_jit_log_read_map(struct pfl_jit_log *log, FILE *file, struct pfl_error *err);
/* Also fails with PFL_WRONG_FORMAT. */
int pfl_jit_log_read_dump(struct pfl_jit_log *log, FILE *file, struct pfl_error *err);

/* NULL if the offset comes before the first line. */
const struct pfl_jit_line *pfl_jit_line_at(const struct pfl_jit_lines *lines, uint64_t offset);

void pfl_jit_log_free(struct pfl_jit_log *log);

#endif
