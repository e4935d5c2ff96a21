#include "live.h"

#include "messages.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <time.h>

enum {
    NS_PER_SECOND = 1000000000,
    TASK_CHECK_NS = 20000000, /* nothing tells us when a stranger's thread ends */
    GRACE_SECONDS = 10,       /* for a command to end by itself, before it is killed */
};

/* Dying of any of these would leave probes behind. */
static const int caught_signals[] = {SIGINT, SIGTERM, SIGHUP, SIGPIPE, SIGCHLD};
static volatile sig_atomic_t interruption, is_from_terminal, is_impatient;

static void note_signal(int number, siginfo_t *info, void *context)
{
    (void)context;
    if (number == SIGCHLD)
        return;
    is_impatient = interruption == number && number != SIGPIPE;
    interruption = number;
    is_from_terminal = info->si_code == SI_KERNEL;
}

/* What nohup or a shell's `&` has us ignore stays ignored, and so it does for the command. */
static void catch_signals(void)
{
    struct sigaction catch = {.sa_sigaction = note_signal, .sa_flags = SA_SIGINFO | SA_RESTART},
                     old;
    for (size_t i = 0; i < sizeof caught_signals / sizeof *caught_signals; i++) {
        sigaction(caught_signals[i], NULL, &old);
        if (old.sa_handler != SIG_IGN || caught_signals[i] == SIGCHLD)
            sigaction(caught_signals[i], &catch, NULL);
    }
}

static int add_events(struct live *live, struct live_choice choice)
{
    struct pfl_error err;
    size_t first = pfl_event_list_count(live->events);
    if (pfl_event_list_parse(live->events, choice.events, &err) < 0)
        return say_failure(NULL, &err);
    bool is_filter_used = false;
    for (struct pfl_event_spec *event; (event = pfl_event_list_at(live->events, first)); first++) {
        if (event->format)
            event->filter = choice.filter;
        is_filter_used |= event->format != NULL;
    }
    if (!choice.filter || is_filter_used)
        return STATUS_DONE;
    say("--filter is for tracepoints and probes, and %s has none", choice.events);
    return STATUS_USAGE;
}

int live_parse_events(struct live *live, const char *defaults)
{
    if (!live->choice_count && !defaults) {
        say("name the events with -e; `perflens list` shows them");
        return STATUS_USAGE;
    }
    catch_signals();
    struct pfl_error err;
    struct pfl_event_list_options options = {.size = sizeof options, .notice = say_notice};
    live->events = pfl_event_list_open(&options, &err);
    if (!live->events)
        return say_failure(NULL, &err);
    if (!live->choice_count)
        return add_events(live, (struct live_choice){.events = defaults});
    int status = STATUS_DONE;
    for (size_t i = 0; status == STATUS_DONE && i < live->choice_count; i++)
        status = add_events(live, live->choices[i]);
    return status;
}

int live_start(struct live *live)
{
    static struct rlimit usual;
    if (!usual.rlim_max)
        getrlimit(RLIMIT_NOFILE, &usual);

    struct pfl_target *target = &live->target;
    struct pfl_error err;
    pfl_command_close(live->command);
    live->started = 0;
    setrlimit(RLIMIT_NOFILE, &usual);
    live->command = live->argv ? pfl_command_start(live->argv, &err) : NULL;
    /* Events take many descriptors. The command keeps the limit that it was meant to have. */
    setrlimit(RLIMIT_NOFILE, &(struct rlimit){usual.rlim_max, usual.rlim_max});
    if (!has_running_tasks(target) && !target->all_cpus && !target->cgroup && !target->cpus.count)
        target->command = live->command;
    return live->argv && !live->command ? say_failure(NULL, &err) : STATUS_DONE;
}

int live_release(struct live *live)
{
    struct pfl_error err;
    live->started = live_now();
    is_from_terminal = false; /* a Ctrl-C so far may have come before the command was there */
    if (!live->command || pfl_command_release(live->command, &err) == 0)
        return STATUS_DONE;
    say_failure(NULL, &err);
    return err.os_errno == ENOENT ? 127 : 126;
}

int64_t live_now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (int64_t)time.tv_sec * NS_PER_SECOND + time.tv_nsec;
}

/* A process whose first thread has ended shows as a zombie, though its others may run. */
static bool is_alive(int32_t id, bool is_process)
{
    char path[32], line[256];
    snprintf(path, sizeof path, "/proc/%d/status", id);
    FILE *file = fopen(path, "re");
    if (!file)
        return errno != ENOENT && errno != ESRCH;
    bool is_dead = true, has_others = false;
    while (fgets(line, sizeof line, file)) {
        if (strncmp(line, "State:\t", strlen("State:\t")) == 0)
            is_dead = strchr("ZX", line[strlen("State:\t")]) != NULL;
        if (strncmp(line, "Threads:", strlen("Threads:")) == 0)
            has_others = strtol(line + strlen("Threads:"), NULL, 10) > 1;
    }
    fclose(file);
    return !is_dead || (is_process && has_others);
}

static bool have_tasks_ended(struct live *live)
{
    const struct pfl_target *target = &live->target;
    if (!has_running_tasks(target) || live_now() < live->next_task_check)
        return false;
    bool is_any_alive = false;
    for (size_t i = 0; !is_any_alive && i < target->processes.count; i++)
        is_any_alive = is_alive(target->processes.items[i], true);
    for (size_t i = 0; !is_any_alive && i < target->threads.count; i++)
        is_any_alive = is_alive(target->threads.items[i], false);
    if (is_any_alive)
        live->next_task_check = live_now() + TASK_CHECK_NS;
    return !is_any_alive;
}

static bool has_command_ended(struct live *live)
{
    return pfl_command_wait(live->command, false, &live->command_status, NULL) != 0;
}

bool live_was_interrupted(void)
{
    return interruption != 0;
}

bool live_has_ended(struct live *live)
{
    if (live->command ? has_command_ended(live) : have_tasks_ended(live))
        return true;
    return interruption || (live->duration && live_now() - live->started >= live->duration);
}

/* The signals are let in only during the sleep, so none can slip in after the check. */
static bool sleep_until(struct live *live, int64_t deadline, bool (*is_over)(struct live *))
{
    sigset_t caught, before;
    sigemptyset(&caught);
    for (size_t i = 0; i < sizeof caught_signals / sizeof *caught_signals; i++)
        sigaddset(&caught, caught_signals[i]);
    sigprocmask(SIG_BLOCK, &caught, &before);
    sigset_t during = before;
    sigdelset(&during, SIGCHLD);
    bool is_done;
    for (int64_t left; !(is_done = is_over(live)) && (left = deadline - live_now()) > 0;) {
        if (has_running_tasks(&live->target) && left > TASK_CHECK_NS)
            left = TASK_CHECK_NS;
        ppoll(NULL, 0, &(struct timespec){left / NS_PER_SECOND, (long)(left % NS_PER_SECOND)},
              &during);
    }
    sigprocmask(SIG_SETMASK, &before, NULL);
    return is_done;
}

bool live_wait(struct live *live, int64_t deadline)
{
    if (live->duration && deadline > live->started + live->duration)
        deadline = live->started + live->duration;
    return sleep_until(live, deadline, live_has_ended) || live_has_ended(live);
}

static bool is_grace_over(struct live *live)
{
    return has_command_ended(live) || is_impatient;
}

/* Ctrl-C has reached the command already. One that --duration ends has not failed. */
void live_end_command(struct live *live)
{
    if (!live->command || !live->started || has_command_ended(live))
        return;
    pid_t pid = pfl_command_pid(live->command);
    if (!is_from_terminal)
        kill(pid, interruption && interruption != SIGPIPE ? interruption : SIGTERM);
    sleep_until(live, live_now() + (int64_t)GRACE_SECONDS * NS_PER_SECOND, is_grace_over);
    if (!has_command_ended(live)) {
        kill(pid, SIGKILL);
        sleep_until(live, INT64_MAX, has_command_ended);
    }
    if (!interruption) {
        pfl_command_close(live->command);
        live->target.command = live->command = NULL;
        live->command_status = 0;
    }
}

int live_finish(struct live *live, int status)
{
    live_end_command(live);
    pfl_command_close(live->command);
    pfl_event_list_close(live->events);
    pfl_ids_free(&live->target.processes);
    pfl_ids_free(&live->target.threads);
    pfl_ids_free(&live->target.cpus);
    free(live->choices);
    return status == STATUS_DONE ? live->command_status : status;
}
