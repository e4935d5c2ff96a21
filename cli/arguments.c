#include "command.h"
#include "messages.h"

#include <stdlib.h>
#include <unistd.h>

enum {
    MOST_GROUPS = 12,
};

/* At most one of the two is set, by inspect_options() or inspect_choices(). */
static struct inspection {
    options_inspector *options;
    choice_inspector *choice;
    void *context;
} inspection;

/* NOLINTNEXTLINE(readability-non-const-parameter): argp fixes the type. */
static error_t hand_out_inputs(int key, char *value, struct argp_state *state)
{
    const struct option_group *groups = state->input;
    if (key == 'h')
        argp_state_help(state, state->out_stream, ARGP_HELP_STD_HELP);
    if (key != ARGP_KEY_INIT)
        return ARGP_ERR_UNKNOWN;
    (void)value;
    for (size_t i = 0; i < MOST_GROUPS && groups[i].argp; i++)
        state->child_inputs[i] = groups[i].input;
    return 0;
}

static bool is_parsing;

/* argp prints help and exits by itself, with no look at whether the text was written. */
static void check_help_at_exit(void)
{
    if (is_parsing && flush_status() != STATUS_DONE)
        _exit(STATUS_FAILED);
}

void parse_arguments(int argc, char **argv, unsigned flags, const struct option_group groups[])
{
    if (inspection.options)
        exit(inspection.options(groups, inspection.context));
    static const struct argp_option short_help[] = {{.key = 'h', .flags = OPTION_HIDDEN}, {0}};
    struct argp_child children[MOST_GROUPS + 1] = {0};
    for (size_t i = 0; i < MOST_GROUPS && groups[i].argp; i++)
        children[i].argp = groups[i].argp;
    const struct argp all = {
        .options = short_help, .parser = hand_out_inputs, .children = children};
    is_parsing = atexit(check_help_at_exit) == 0;
    error_t error = argp_parse(&all, argc, argv, flags, NULL, (void *)groups);
    is_parsing = false;
    if (error) {
        say("%s", strerror(error));
        exit(STATUS_FAILED);
    }
}

int inspect_options(const struct named_command *command, options_inspector *inspector,
                    void *context)
{
    inspection = (struct inspection){.options = inspector, .context = context};
    return command->command->run(1, (char *[]){"perflens", NULL});
}

void inspect_choices(const struct option_group groups[], char *option, choice_inspector *inspector,
                     void *context)
{
    inspection = (struct inspection){.choice = inspector, .context = context};
    char value[] = "";
    parse_arguments(3, (char *[]){"perflens", option, value, NULL}, 0, groups);
}

int parse_choice(const struct argp_state *state, const char *option, const char *value,
                 const char *const choices[])
{
    if (inspection.choice) {
        for (; *choices; choices++)
            inspection.choice(inspection.context, *choices);
        exit(STATUS_DONE);
    }
    char list[256] = "";
    for (int i = 0; choices[i]; i++) {
        if (strcmp(choices[i], value) == 0)
            return i;
        size_t used = strlen(list);
        const char *separator = i == 0 ? "" : choices[i + 1] ? ", " : " or ";
        snprintf(list + used, sizeof list - used, "%s%s", separator, choices[i]);
    }
    argp_error(state, "%s takes %s, not \"%s\"", option, list, value);
    return 0;
}

int parse_zstd_level(const struct argp_state *state, const char *value)
{
    const int highest = 22;
    if (!value)
        return 1;
    char *end;
    long level = strtol(value, &end, 10);
    if (*end || level < 1 || level > highest)
        argp_error(state, "-z takes a level from 1 to %d, not \"%s\"", highest, value);
    return (int)level;
}

double parse_percent(const struct argp_state *state, const char *option, const char *value)
{
    char *end;
    double percent = strtod(value, &end);
    if (end == value || end[*end == '%'] || !(percent >= 0 && percent <= 100))
        argp_error(state, "%s takes a number from 0 to 100, not \"%s\"", option, value);
    return percent / 100;
}
