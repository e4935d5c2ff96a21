#include "view.h"

static error_t parse_view(int key, char *value, struct argp_state *state)
{
    const char *const names[] = {pfl_view_name(PFL_VIEW_CPU), pfl_view_name(PFL_VIEW_OFF_CPU),
                                 pfl_view_name(PFL_VIEW_WALL), NULL};
    if (key != FIRST_LONG_OPTION)
        return ARGP_ERR_UNKNOWN;
    *(enum pfl_view *)state->input =
        (enum pfl_view)(PFL_VIEW_CPU + parse_choice(state, "--view", value, names));
    return 0;
}

const struct argp view_options = {
    .options =
        (const struct argp_option[]){
            {"view", FIRST_LONG_OPTION, "VIEW", .doc = "Show time in ns: cpu, off-cpu or wall"},
            {0},
        },
    .parser = parse_view,
};
