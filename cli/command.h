/* A command is one file in commands/, which defines `const struct command NAME_command`. */
#ifndef CLI_COMMAND_H
#define CLI_COMMAND_H

#include "command_list.h"

#include <perflens/perflens.h>

#include <argp.h>

#define PROGRAM_SUMMARY "Reads, writes and captures Linux perf events, and says where the time went"
#define PROGRAM_ARGUMENTS "COMMAND [OPTION...] [FILE]"

enum exit_status {
    STATUS_DONE,
    STATUS_FAILED,
    STATUS_USAGE,
    STATUS_DAMAGED, /* there is output, but from an unfinished or damaged input */
    STATUS_REGRESSION,
};

#define EXIT_STATUSES                                                                              \
    "0 done; 1 failed; 2 wrong usage; 3 there is output, but the input is unfinished or damaged; " \
    "4 `diff` found a regression. A command that runs a program gives that program's status, "     \
    "unless it has a failure of its own."

struct command {
    const char *summary;
    /* argv[0] is "perflens NAME". Returns the exit status. */
    int (*run)(int argc, char **argv);
};

/* The build lists the files in COMMANDS. */
#define DECLARE_COMMAND(name) extern const struct command name##_command;
COMMANDS(DECLARE_COMMAND)

/* The last one is all zeros. */
extern const struct named_command {
    const char *name;
    const struct command *command;
} commands[];

/* NULL, and a message, if there is none. */
const struct named_command *find_command(const char *name);

/* The keys of options that have no short form begin here, in each parser. */
enum {
    FIRST_LONG_OPTION = 0x100,
};

/* One group of options, and what its parser gets as state->input. */
struct option_group {
    const struct argp *argp;
    void *input;
};

/* Exits with STATUS_USAGE for wrong usage. The first group gives the text of --help, and the last
 * one is all zeros. With ARGP_IN_ORDER in `flags`, a parser can end the options at an argument. */
void parse_arguments(int argc, char **argv, unsigned flags, const struct option_group groups[]);

/* For an option's value: its index among `choices`, which end with NULL. Exits if it is none. */
int parse_choice(const struct argp_state *state, const char *option, const char *value,
                 const char *const choices[]);
/* Likewise, a number from 0 to 100, with or without `%`, as a part of 1. */
double parse_percent(const struct argp_state *state, const char *option, const char *value);
/* Likewise, the level of -z, which is 1 for NULL. */
int parse_zstd_level(const struct argp_state *state, const char *value);

/* Starts a command, but its parse_arguments() shows `inspector` the groups, and exits with the
 * result. */
typedef int options_inspector(const struct option_group groups[], void *context);
int inspect_options(const struct named_command *command, options_inspector *inspector,
                    void *context);

/* Has an option such as "--view" parsed. If that comes to parse_choice(), it shows `inspector` each
 * choice. It may exit. */
typedef void choice_inspector(void *context, const char *choice);
void inspect_choices(const struct option_group groups[], char *option, choice_inspector *inspector,
                     void *context);

static inline bool has_output(int status)
{
    return status == STATUS_DONE || status == STATUS_DAMAGED;
}

/* The status of two steps together: the first failure, or else damage. */
static inline int worse_status(int first, int second)
{
    return !has_output(first) || second == STATUS_DONE ? first : second;
}

#endif
