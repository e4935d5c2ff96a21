/* What the users of a kernel table share. */
#ifndef PFL_LIVE_KERNEL_H
#define PFL_LIVE_KERNEL_H

#include "base/error.h"

#include <perflens/kernel.h>

/* As pfl_fail_system(), for the negative errno that a function of the table gave. */
#define pfl_fail_kernel(err, result, ...) \
    (pfl_error_set(err, PFL_SYSTEM, (int)-(result), PFL_NO_OFFSET, __VA_ARGS__), (int)PFL_SYSTEM)

static inline const struct pfl_kernel *pfl_kernel_or_linux(const struct pfl_kernel *kernel)
{
    return kernel ? kernel : pfl_kernel_linux();
}

/* The number that a file such as /proc/sys/kernel/perf_event_paranoid holds, or `otherwise`. */
int64_t pfl_kernel_setting(const struct pfl_kernel *kernel, const char *path, int64_t otherwise);

#endif
