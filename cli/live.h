/* The events and the target of a command that measures: stat, trace and record.
 *
 *   parse_arguments(argc, argv, ARGP_IN_ORDER, ... {&live_options, &live} ...);
 *   live_parse_events(&live, "cycles");
 *   live_start(&live);      the command, if any, is held; live.target is complete
 *   ... open the events ...
 *   live_release(&live);
 *   while (!live_has_ended(&live)) ... wait ...
 *   ... close the events ...
 *   return live_finish(&live, status);
 */
#ifndef CLI_LIVE_H
#define CLI_LIVE_H

#include "command.h"

struct live_choice {
    const char *events; /* one -e */
    const char *filter; /* the --filter after it, or NULL */
};

/* Zero it, and parse live_options into it. */
struct live {
    struct live_choice *choices;
    size_t choice_count;
    char **argv;      /* the command, or NULL */
    int64_t duration; /* in ns; 0 for no limit */
    /* Beside -p, -t, -a, -C or -G, the command only says how long to measure. */
    struct pfl_target target;

    struct pfl_event_list *events;
    struct pfl_command *command;
    int command_status;
    int64_t started; /* live_now() at the release */
    int64_t next_task_check;
};

/* -e, --filter, -p, -t, -a, -C, -G, --no-inherit, --duration, and the command after them. */
extern const struct argp live_options;

/* Whether -p or -t was given. */
static inline bool has_running_tasks(const struct pfl_target *target)
{
    return target->processes.count || target->threads.count;
}

/* These say what failed, and return an exit status. */

/* Catches the signals that end a measurement, and makes live->events, with their filters.
 * `defaults` stands in for a missing -e, and may be NULL. */
int live_parse_events(struct live *live, const char *defaults);
/* Starts the command, held. It may be called again once the command has ended. */
int live_start(struct live *live);
int live_release(struct live *live);

/* True after Ctrl-C or SIGTERM, after --duration, or once the command or else all the tasks of -p
 * and -t have ended. Those signals and SIGCHLD break a wait, but may come just before it: wait with
 * a timeout, or with live_wait(). */
bool live_has_ended(struct live *live);
bool live_was_interrupted(void);
/* Sleeps until live_now() reaches `deadline`, or INT64_MAX. Returns live_has_ended(). */
bool live_wait(struct live *live, int64_t deadline);
/* CLOCK_MONOTONIC, in ns. */
int64_t live_now(void);

/* Ends a command that still runs: by a signal; by force after ten seconds, or a second Ctrl-C. */
void live_end_command(struct live *live);
/* Does that, and frees everything. Returns `status`, or the command's own if that is STATUS_DONE.
 */
int live_finish(struct live *live, int status);

/* For an option's value: a whole number from `least` to `most`. Exits if it is none. */
uint64_t parse_count(const struct argp_state *state, const char *option, const char *value,
                     uint64_t least, uint64_t most);

#define RING_SIZE_OPTION                                                                    \
    {                                                                                       \
        "mmap-pages", 'm', "PAGES", .doc = "Each CPU's ring, in pages or with B, K, M or G" \
    }
/* For that option's value, in bytes. */
size_t parse_ring_size(const struct argp_state *state, char *value);

#endif
