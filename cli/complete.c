#include "describe.h"

struct request {
    const char *previous; /* the word before */
    const char *word;
    const char *part; /* of the word, that is being typed: what follows "--sort=comm," */
};

static void offer(void *context, const char *candidate, const char *description)
{
    const struct request *request = context;
    if (strncmp(candidate, request->part, strlen(request->part)) == 0)
        printf("%.*s%s\t%.*s\n", (int)(request->part - request->word), request->word, candidate,
               (int)strcspn(description, "\n"), description);
}

static void offer_choice(void *request, const char *choice)
{
    offer(request, choice, "");
}

static void offer_events(struct request *request)
{
    struct pfl_event_list *list = pfl_event_list_open(NULL, NULL);
    for (int kind = 0; list && kind <= PFL_EVENT_TRACEPOINT; kind++)
        pfl_event_names(list, (enum pfl_event_kind)kind, offer, request, NULL);
    pfl_event_list_close(list);
}

static void spell(const struct argp_option *option, bool is_short, char text[64])
{
    if (is_short)
        snprintf(text, 64, "-%c", option->key);
    else
        snprintf(text, 64, "--%s", option->name);
}

/* Whether the word is this option's value. If so, request->part is set. */
static bool is_value_of(const struct argp_option *option, struct request *request)
{
    char text[64];
    const char *value = NULL;
    if (has_short_form(option)) {
        spell(option, true, text);
        value = strcmp(request->previous, text) == 0 ? request->word : NULL;
    }
    if (option->name) {
        spell(option, false, text);
        size_t length = strlen(text);
        if (strcmp(request->previous, text) == 0)
            value = request->word;
        else if (strncmp(request->word, text, length) == 0 && request->word[length] == '=')
            value = request->word + length + 1;
    }
    if (value)
        request->part = strrchr(value, ',') ? strrchr(value, ',') + 1 : value;
    return value;
}

static int offer_values(const struct option_group groups[], const struct argp_option *option,
                        struct request *request)
{
    if (!strcmp(option->arg, "FILE") || !strcmp(option->arg, "PATH") || !strcmp(option->arg, "DIR"))
        return STATUS_FAILED;
    char text[64];
    spell(option, !option->name, text);
    if (strcmp(option->arg, "EVENTS") == 0)
        offer_events(request);
    else
        inspect_choices(groups, text, offer_choice, request);
    return STATUS_DONE;
}

static void offer_options(const struct argp_option *option, struct request *request)
{
    for (; !ends_options(option); option++) {
        if (option->flags & OPTION_HIDDEN)
            continue;
        char text[64];
        if (option->name) {
            spell(option, false, text);
            offer(request, text, option->doc);
        }
        if (has_short_form(option)) {
            spell(option, true, text);
            offer(request, text, option->doc);
        }
    }
}

static int complete_argument(const struct option_group groups[], void *context)
{
    struct request *request = context;
    for (size_t i = 0; groups[i].argp; i++)
        for (const struct argp_option *option = groups[i].argp->options; !ends_options(option);
             option++)
            if (option->arg && !(option->flags & OPTION_ARG_OPTIONAL) &&
                is_value_of(option, request))
                return offer_values(groups, option, request);
    if (request->word[0] != '-')
        return STATUS_FAILED;
    for (size_t i = 0; groups[i].argp; i++)
        offer_options(groups[i].argp->options, request);
    offer(request, "--help", "List the options");
    return STATUS_DONE;
}

int complete(int count, char **words)
{
    if (count == 0)
        return STATUS_USAGE;
    struct request request = {.word = words[count - 1], .part = words[count - 1]};
    if (count == 1 || strcmp(words[0], "help") == 0) {
        for (const struct named_command *command = commands; command->name; command++)
            offer(&request, command->name, command->command->summary);
        return STATUS_DONE;
    }
    for (int i = 1; i < count - 1; i++)
        if (strcmp(words[i], "--") == 0)
            return STATUS_FAILED;
    request.previous = words[count - 2];
    const struct named_command *command = find_command(words[0]);
    return command ? inspect_options(command, complete_argument, &request) : STATUS_USAGE;
}
