/* What to measure: a target, and the command that may be one. */
#ifndef PERFLENS_TARGET_H
#define PERFLENS_TARGET_H

#include "base.h"

PFL_BEGIN_API

/* Numbers of CPUs, processes or threads. */
struct pfl_ids {
    const int32_t *items;
    size_t count;
};

/* Parses a list such as "0-3,8" of CPUs, which may be empty, into rising order without repeats.
 * Free the result with pfl_ids_free(). Fails with PFL_INVALID. */
int pfl_ids_parse(struct pfl_ids *ids, const char *text, struct pfl_error *err);
void pfl_ids_free(struct pfl_ids *ids);
bool pfl_ids_contain(struct pfl_ids ids, int32_t id);

/* A child process that is held just before its exec, so that events can be opened on it first. */
struct pfl_command;

/* `argv` ends with NULL, and argv[0] is looked up in PATH. The child keeps the caller's descriptors
 * and ignored signals, and starts with no signal blocked or caught. Fails with PFL_SYSTEM. */
struct pfl_command *pfl_command_start(char *const argv[], struct pfl_error *err);
/* Kills and reaps the child, unless pfl_command_wait() has seen it end. */
void pfl_command_close(struct pfl_command *command);

int32_t pfl_command_pid(const struct pfl_command *command);

/* Lets the child exec, and returns once it has. If it cannot, this fails with PFL_SYSTEM, and the
 * child's status is 127 (not found) or 126, as in a shell. A second call does nothing. */
int pfl_command_release(struct pfl_command *command, struct pfl_error *err);

/* Returns 1 once the child has ended, and sets `status` as a shell would: the exit status, or 128
 * plus the signal. Returns 0 if it still runs and `block` is false, or a signal broke the wait.
 * Fails with PFL_SYSTEM. */
int pfl_command_wait(struct pfl_command *command, bool block, int *status, struct pfl_error *err);

/* All zeros, or NULL, is the calling thread. Nothing is borrowed past the call that takes a target.
 *
 * With tasks (command, processes, threads), those are followed, on `cpus` alone if any are given.
 * Without, `cpus`, `all_cpus` or `cgroup` select everything that runs there. */
struct pfl_target {
    size_t size;
    const struct pfl_command *command; /* not yet released; events start at its exec */
    struct pfl_ids processes;          /* each with all its threads */
    struct pfl_ids threads;
    struct pfl_ids cpus;
    const char *cgroup; /* a directory, or a path below the cgroup file system; excludes tasks */
    bool all_cpus;      /* the whole machine; excludes tasks */
    /* Threads and processes that `command` and `processes` start later are followed, unless
     * no_inherit is set. Those of `threads` and of the calling thread only if inherit is. */
    bool inherit, no_inherit;
};

PFL_END_API

#endif
