/* Refusals by the kernel, in words that give the fix. */
#ifndef PFL_LIVE_REFUSAL_H
#define PFL_LIVE_REFUSAL_H

#include "base/error.h"

/* PFL_SYSTEM with an errno, but without its text: the sentence says it better. */
#define pfl_fail_explained(err, os_errno, ...)                                          \
    ((void)pfl_fail(err, PFL_SYSTEM, __VA_ARGS__), pfl_error_keep_errno(err, os_errno), \
     (int)PFL_SYSTEM)

static inline void pfl_error_keep_errno(struct pfl_error *err, int os_errno)
{
    if (err)
        err->os_errno = os_errno;
}

#endif
