#include "messages.h"
#include "output.h"

#include <fnmatch.h>

/* In the order of enum pfl_event_kind. */
static const char *const kinds[] = {"hardware", "software", "cache", "pmu", "vendor", "tracepoint"};
static const char *const short_kinds[] = {"hw", "sw", "hwcache", "pmu", "pfm", "tp"};

enum {
    KIND_COUNT = sizeof kinds / sizeof *kinds,
    NAME_WIDTH = 48,
};

struct listing {
    char **words;
    int word_count;
    enum pfl_notation notation;
    struct output output;
    enum pfl_event_kind kind; /* being listed */
    size_t shown;
};

/* NOLINTNEXTLINE(readability-non-const-parameter): argp fixes the type. */
static error_t parse(int key, char *value, struct argp_state *state)
{
    (void)value;
    if (key != ARGP_KEY_ARGS)
        return ARGP_ERR_UNKNOWN;
    struct listing *listing = state->input;
    listing->words = state->argv + state->next;
    listing->word_count = state->argc - state->next;
    return 0;
}

static const struct argp options = {
    .parser = parse,
    .args_doc = "[KIND | PATTERN]...",
    .doc = "Lists the events that this machine offers.\v"
           "The kinds are hardware, software, cache, pmu, vendor and tracepoint. A pattern is part "
           "of a name, or has wildcards, as in 'sched:*'.",
};

/* KIND_COUNT for a pattern. */
static size_t kind_called(const char *word)
{
    size_t kind = 0;
    while (kind < KIND_COUNT && strcmp(word, kinds[kind]) != 0 &&
           strcmp(word, short_kinds[kind]) != 0)
        kind++;
    return kind;
}

static bool is_wanted(const struct listing *listing, const char *name)
{
    bool has_patterns = false;
    for (int i = 0; i < listing->word_count; i++) {
        const char *word = listing->words[i];
        if (kind_called(word) < KIND_COUNT)
            continue;
        has_patterns = true;
        if (strcasestr(name, word) || fnmatch(word, name, FNM_CASEFOLD) == 0)
            return true;
    }
    return !has_patterns;
}

static void show(void *context, const char *name, const char *detail)
{
    struct listing *listing = context;
    FILE *file = listing->output.file;
    if (!is_wanted(listing, name))
        return;
    if (listing->notation == PFL_JSON) {
        fputs(listing->shown ? ",\n{\"name\":" : "\n{\"name\":", file);
        pfl_write_json_name(file, name);
        fprintf(file, ",\"kind\":\"%s\"%s", kinds[listing->kind], *detail ? ",\"detail\":" : "");
        if (*detail)
            pfl_write_json_name(file, detail);
        fputc('}', file);
    } else {
        int padding = strlen(name) < NAME_WIDTH ? NAME_WIDTH - (int)strlen(name) : 0;
        pfl_write_name(file, name);
        fprintf(file, "%*s [%s]%s", padding, "", kinds[listing->kind], *detail ? " " : "");
        pfl_write_name(file, detail);
        fputc('\n', file);
    }
    listing->shown++;
}

/* A kind that cannot be listed is a failure only if it was asked for by name. */
static int show_kinds(struct listing *listing, struct pfl_event_list *list)
{
    unsigned chosen = 0;
    for (int i = 0; i < listing->word_count; i++)
        chosen |= 1U << kind_called(listing->words[i]) & ((1U << KIND_COUNT) - 1);
    for (unsigned kind = 0; kind < KIND_COUNT; kind++) {
        struct pfl_error err;
        listing->kind = kind;
        if ((chosen && !(chosen >> kind & 1)) ||
            pfl_event_names(list, listing->kind, show, listing, &err) == 0)
            continue;
        if (chosen || err.cause == PFL_NO_MEMORY)
            return say_failure(NULL, &err);
        if (kind != PFL_EVENT_VENDOR)
            say("%s", err.detail);
    }
    return STATUS_DONE;
}

static int run(int argc, char **argv)
{
    struct listing listing = {0};
    parse_arguments(argc, argv, 0,
                    (struct option_group[]){{&options, &listing},
                                            {&notation_options, &listing.notation},
                                            {&output_options, &listing.output},
                                            {0}});
    struct pfl_error err;
    struct pfl_event_list *list = pfl_event_list_open(NULL, &err);
    int status = list ? output_open(&listing.output, NULL) : say_failure(NULL, &err);
    if (status == STATUS_DONE) {
        fputs(listing.notation == PFL_JSON ? "{\"events\":[" : "", listing.output.file);
        status = show_kinds(&listing, list);
        fputs(listing.notation == PFL_JSON ? "\n]}\n" : "", listing.output.file);
        if (status == STATUS_DONE && !listing.shown)
            say("this machine has no such event");
        status = output_close(&listing.output, status);
    }
    pfl_event_list_close(list);
    return status;
}

const struct command list_command = {"The names of the events that this machine offers", run};
