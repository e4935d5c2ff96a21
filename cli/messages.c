#include "messages.h"

#include "command.h"

#include <errno.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

enum {
    FIRST_PROGRESS_MS = 300,
    PROGRESS_INTERVAL_MS = 100,
    BAR_WIDTH = 30,
};

static struct {
    int64_t due_ms;
    bool is_shown;
} progress;

void say(const char *format, ...)
{
    char *text;
    va_list arguments;
    va_start(arguments, format);
    bool is_formatted = vasprintf(&text, format, arguments) >= 0;
    va_end(arguments);
    clear_progress();
    fputs("perflens: ", stderr);
    pfl_write_name(stderr, is_formatted ? text : "out of memory");
    fputc('\n', stderr);
    if (is_formatted)
        free(text);
}

void say_notice(void *context, const char *sentence)
{
    (void)context;
    say("%s", sentence);
}

int say_failure(const char *subject, const struct pfl_error *err)
{
    say("%s%s%s", subject ? subject : "", subject ? ": " : "", err->detail);
    return err->cause == PFL_INVALID ? STATUS_USAGE : STATUS_FAILED;
}

int say_system_failure(const char *action, const char *subject)
{
    say("cannot %s %s: %s", action, subject, strerror(errno));
    return STATUS_FAILED;
}

int flush_status(void)
{
    return fflush(stdout) == 0 && !ferror(stdout) ? STATUS_DONE
                                                  : say_system_failure("write", "standard output");
}

void show_progress(void *context, uint64_t done, uint64_t total)
{
    (void)context;
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC_COARSE, &time);
    int64_t now_ms = (int64_t)time.tv_sec * 1000 + time.tv_nsec / 1000000;
    if (!progress.due_ms)
        progress.due_ms = isatty(STDERR_FILENO) ? now_ms + FIRST_PROGRESS_MS : INT64_MAX;
    if (now_ms < progress.due_ms)
        return;
    progress.due_ms = now_ms + PROGRESS_INTERVAL_MS;
    progress.is_shown = true;
    if (!total) {
        fprintf(stderr, "\r%" PRIu64 " MiB read", done >> 20);
        return;
    }
    double part = done < total ? (double)done / (double)total : 1;
    char bar[BAR_WIDTH + 1] = "";
    memset(bar, '#', (size_t)(part * BAR_WIDTH));
    fprintf(stderr, "\r[%-*s] %3.0f%% of %" PRIu64 " MiB", BAR_WIDTH, bar, 100 * part, total >> 20);
}

void clear_progress(void)
{
    if (progress.is_shown)
        fputs("\r\033[K", stderr);
    progress.is_shown = false;
}
