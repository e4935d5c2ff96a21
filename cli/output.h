/* Where a command's result goes: standard output, or a file that appears whole or not at all. */
#ifndef CLI_OUTPUT_H
#define CLI_OUTPUT_H

#include "input.h"

/* Zero it, and parse output_options into it. One can be open at a time. */
struct output {
    const char *path; /* NULL or "-" for standard output */
    bool is_private;  /* mode 0600, as a recording has */
    FILE *file;
    char *destination; /* what the temporary file becomes, if there is one */
    int failure;       /* the errno of a flush */
};

/* -o. */
extern const struct argp output_options;
/* --json, into an enum pfl_notation. */
extern const struct argp notation_options;

/* Refuses a path that is part of `input`, which may be NULL. Returns an exit status. */
int output_open(struct output *output, const struct input *input);
/* Keeps the file if has_output(status), and returns the worse of that and its own status. */
int output_close(struct output *output, int status);
/* Removes the temporary file. A signal handler may call it. */
void output_discard(void);
/* For an output of another kind: has that, and the usual signals, call `discard`. Takes NULL. */
void output_discard_with(void (*discard)(void));
/* Whether the file at `path` is part of `input`. */
bool output_would_replace(const struct input *input, const char *path);

/* False if this or an earlier flush failed; output_close() then says why. */
bool output_flush(struct output *output);

int output_fd(const struct output *output);
bool output_is_terminal(const struct output *output);
bool output_has_colour(const struct output *output);

#endif
