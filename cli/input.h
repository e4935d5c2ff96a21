/* The recordings that a command reads, and the filters that every such command shares. */
#ifndef CLI_INPUT_H
#define CLI_INPUT_H

#include "command.h"
#include "streams.h"

/* Set the first members, zero the rest, and parse input_options into it. */
struct input {
    bool takes_many;
    enum pfl_order order;
    bool hides_progress;

    const char **paths; /* at least one; "-" is standard input */
    size_t path_count;
    struct pfl_filter *filter; /* parse filter_options too; NULL if none was given */
    bool filters_by_comm, filters_by_event;
};

/* FILE and -i. */
extern const struct argp input_options;
/* --event, --pid, --tid, --comm, --cpu and --time. */
extern const struct argp filter_options;

/* In place of parsing. False if memory runs out. */
bool input_add_path(struct input *input, const char *path);

/* For messages. */
const char *input_name(const struct input *input, size_t index);

bool is_standard_input(const struct input *input, size_t index);

/* Says why, and gives NULL, if it fails. */
struct pfl_reader *input_open(const struct input *input, size_t index);
/* The same for an input that is open already, and must stay so; or, with NULL, for one that is not.
 */
struct pfl_reader *input_open_source(const struct input *input, size_t index,
                                     const struct source *source);
/* Closes a reader after work that ended with `result`, which may be a cause described in `err`.
 * Says what failed, or what is wrong with the recording, and returns the exit status. */
int input_close(const struct input *input, size_t index, struct pfl_reader *reader, int result,
                const struct pfl_error *err);
/* The same, but it leaves the reader open. */
int input_judge(const struct input *input, size_t index, const struct pfl_reader *reader,
                int result, const struct pfl_error *err);
/* For a command that has no closing line of its own to say it in. */
void say_losses(const struct pfl_reader *reader);

void input_free(struct input *input);

#endif
