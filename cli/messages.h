/* What goes to standard error: warnings, failures and progress. */
#ifndef CLI_MESSAGES_H
#define CLI_MESSAGES_H

#include <perflens/base.h>

/* One line, after "perflens: ". Whatever bytes the arguments hold, they stay text. */
__attribute__((format(printf, 1, 2))) void say(const char *format, ...);
/* For the library's `notice` callbacks. */
void say_notice(void *context, const char *sentence);
/* Says what failed, and returns the exit status for it. `subject`, such as a path, may be NULL. */
int say_failure(const char *subject, const struct pfl_error *err);
/* The same for errno. */
int say_system_failure(const char *action, const char *subject);
/* Flushes what was written to standard output with stdio alone, and says so if any of it failed. */
int flush_status(void);

/* For pfl_reader_options.progress. A bar appears on a terminal, once the wait is noticeable. */
void show_progress(void *context, uint64_t done, uint64_t total);
void clear_progress(void);

/* "s", or "" for 1. */
static inline const char *plural(uint64_t count)
{
    return count == 1 ? "" : "s";
}

#endif
