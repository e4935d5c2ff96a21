/* Filling in a struct pfl_error. Each call takes a NULL `err`, and gives back the cause. */
#ifndef PFL_BASE_ERROR_H
#define PFL_BASE_ERROR_H

#include "base/compiler.h"

#include <perflens/base.h>

#include <errno.h>

PFL_PRINTF(5, 6)
void pfl_error_set(struct pfl_error *err, enum pfl_cause cause, int os_errno, uint64_t offset,
                   const char *format, ...);

/* Macros, so that compilers and analyzers see that the result is the cause. */
#define pfl_fail_at(err, cause, offset, ...) \
    (pfl_error_set(err, cause, 0, offset, __VA_ARGS__), (int)(cause))
#define pfl_fail(err, cause, ...) pfl_fail_at(err, cause, PFL_NO_OFFSET, __VA_ARGS__)
#define pfl_fail_memory(err) pfl_fail(err, PFL_NO_MEMORY, "out of memory")
/* Adds ": " and the text of errno. */
#define pfl_fail_system(err, ...) \
    (pfl_error_set(err, PFL_SYSTEM, errno, PFL_NO_OFFSET, __VA_ARGS__), (int)PFL_SYSTEM)

/* Whether an errno means that the machine failed, and not that a thing is absent or forbidden. */
static inline bool pfl_is_machine_fault(int os_errno)
{
    return os_errno == ENOMEM || os_errno == EMFILE || os_errno == ENFILE || os_errno == EIO ||
           os_errno == ESTALE;
}

static inline int pfl_error_copy(struct pfl_error *to, const struct pfl_error *from)
{
    if (to)
        *to = *from;
    return from->cause;
}

#endif
