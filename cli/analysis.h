/* What the commands that make a profile of recordings, and write it, have in common. */
#ifndef CLI_ANALYSIS_H
#define CLI_ANALYSIS_H

#include "folded_input.h"
#include "names.h"
#include "output.h"

struct analysis {
    struct input input;
    struct pfl_symbolizer_options names;
    struct output output;
    struct pfl_profile_options profile;
    bool omits_inlines;
    /* If set, it takes the place of pfl_profile_add(), for output that is written as it is read. */
    int (*stream)(const struct output *output, struct pfl_profile *profile,
                  struct pfl_reader *reader, const struct pfl_sampler_options *options,
                  struct pfl_error *err);
};

#define ANALYSIS_INITIALIZER(...)                       \
    {                                                   \
        .input.takes_many = true, .profile = {          \
            .size = sizeof(struct pfl_profile_options), \
            __VA_ARGS__                                 \
        }                                               \
    }

/* --no-inline, into a bool. */
extern const struct argp inline_options;

/* The last groups for parse_arguments(). */
#define ANALYSIS_GROUPS(analysis)                                                        \
    {&inline_options, &(analysis)->omits_inlines}, {&input_options, &(analysis)->input}, \
        {&output_options, &(analysis)->output}, {&filter_options, &(analysis)->input},   \
        {&names_options, &(analysis)->names},                                            \
    {                                                                                    \
        0                                                                                \
    }

typedef int profile_writer(const struct output *output, const struct pfl_profile *profile,
                           void *context, struct pfl_error *err);

/* Reads the inputs, has the profile written, says how good it is, and frees `analysis`. Returns the
 * exit status. `write` may be NULL. */
int analyse(struct analysis *analysis, profile_writer *write, void *context);

/* The steps of analyse(), for a command that needs several profiles. */

/* An input that is open, and known to be a recording or folded stacks. It must stay in place. */
struct examined_input {
    size_t index;
    bool is_named, is_folded;
    struct source source;
    uint8_t start[EXAMINED_SIZE];
};

/* Close the input whatever status this returns. A zeroed one may be closed too. */
int examine_input(struct examined_input *examined, const struct analysis *analysis, size_t index);
void close_examined(const struct examined_input *examined);
/* Close the profile whatever status this returns. */
int read_profile(struct analysis *analysis, struct examined_input *examined,
                 struct pfl_profile **profile);
void say_chosen_event(const struct pfl_profile *profile);
void say_about_profile(const struct pfl_profile *profile);

/* Warns that a recording of `perf stat record` has no samples. */
void say_if_counts(const char *name, const struct pfl_reader *reader);

#endif
