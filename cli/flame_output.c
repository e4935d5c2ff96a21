#include "flame_output.h"

#include <strings.h>

enum {
    OPTION_FORMAT = FIRST_LONG_OPTION,
    OPTION_TITLE,
};

static error_t parse(int key, char *value, struct argp_state *state)
{
    static const char *const formats[] = {[PFL_FLAME_PAGE] = "html", [PFL_FLAME_SVG] = "svg", NULL};
    struct flame_output *flame = state->input;
    switch (key) {
    case ARGP_KEY_INIT:
        flame->options.size = sizeof flame->options;
        return 0;
    case OPTION_FORMAT:
        flame->options.format =
            (enum pfl_flame_format)parse_choice(state, "--format", value, formats);
        flame->has_format = true;
        return 0;
    case OPTION_TITLE:
        flame->options.title = value;
        return 0;
    default:
        return ARGP_ERR_UNKNOWN;
    }
}

const struct argp flame_output_options = {
    .options =
        (const struct argp_option[]){
            {"format", OPTION_FORMAT, "FORMAT",
             .doc = "Of the flame graph: html or svg, if the output's name does not tell"},
            {"title", OPTION_TITLE, "TEXT", .doc = "The flame graph's heading"},
            {0},
        },
    .parser = parse,
};

bool flame_output_is_asked_for(struct flame_output *flame, const struct output *output)
{
    const char *ending = output->path ? strrchr(output->path, '.') : NULL;
    if (flame->has_format || !ending)
        return flame->has_format;
    bool is_svg = strcasecmp(ending, ".svg") == 0;
    flame->options.format = is_svg ? PFL_FLAME_SVG : PFL_FLAME_PAGE;
    return is_svg || strcasecmp(ending, ".html") == 0 || strcasecmp(ending, ".htm") == 0;
}
