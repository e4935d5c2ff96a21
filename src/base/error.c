#include "base/error.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

void pfl_error_set(struct pfl_error *err, enum pfl_cause cause, int os_errno, uint64_t offset,
                   const char *format, ...)
{
    if (!err)
        return;

    /* Built aside, because an argument may be the old detail. */
    struct pfl_error fresh = {.cause = cause, .os_errno = os_errno, .offset = offset};
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(fresh.detail, sizeof fresh.detail, format, arguments);
    va_end(arguments);
    if (os_errno) {
        size_t used = strlen(fresh.detail);
        char text[128];
        snprintf(fresh.detail + used, sizeof fresh.detail - used, ": %s%s",
                 strerror_r(os_errno, text, sizeof text),
                 os_errno == EMFILE ? " (`ulimit -n` raises the limit)" : "");
    }
    *err = fresh;
}
