/* The options of a command that can write a flame graph. */
#ifndef CLI_FLAME_OUTPUT_H
#define CLI_FLAME_OUTPUT_H

#include "output.h"

/* Zero it, and parse flame_output_options into it. */
struct flame_output {
    struct pfl_flame_options options;
    bool has_format;
};

/* --format and --title. */
extern const struct argp flame_output_options;

/* Unless --format was given, takes the format from the end of the output's name. Returns whether
 * either of them asks for a flame graph. */
bool flame_output_is_asked_for(struct flame_output *flame, const struct output *output);

#endif
