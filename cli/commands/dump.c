#include "output.h"

#include <limits.h>
#include <stdlib.h>

enum {
    OPTION_ORDER = FIRST_LONG_OPTION,
    OPTION_TYPE,
};

struct dump {
    struct input input;
    enum pfl_notation notation;
    bool filters_by_type;
    uint8_t wanted_types[(UINT16_MAX + 1) / CHAR_BIT];
};

/* A name, with or without the kernel's prefix, or "UNKNOWN_99", or a number. 0 if it is none. */
static unsigned long type_called(const char *name)
{
    static const char *const prefixes[] = {"PERF_RECORD_", "UNKNOWN_"};
    for (size_t i = 0; i < sizeof prefixes / sizeof *prefixes; i++)
        name += strncasecmp(name, prefixes[i], strlen(prefixes[i])) ? 0 : strlen(prefixes[i]);
    char *end;
    unsigned long number = strtoul(name, &end, 10);
    return *end || number > UINT16_MAX ? pfl_record_type_named(name) : number;
}

static error_t parse(int key, char *value, struct argp_state *state)
{
    static const char *const orders[] = {
        [PFL_ORDER_TIME] = "time", [PFL_ORDER_FILE] = "file", NULL};
    struct dump *dump = state->input;
    if (key == OPTION_ORDER) {
        dump->input.order = (enum pfl_order)parse_choice(state, "--order", value, orders);
        return 0;
    }
    if (key != OPTION_TYPE)
        return ARGP_ERR_UNKNOWN;
    for (const char *name; (name = strsep(&value, ","));) {
        unsigned long type = type_called(name);
        if (!type)
            argp_error(state, "--type: no record is called \"%s\"", name);
        dump->wanted_types[type / CHAR_BIT] |= (uint8_t)(1U << type % CHAR_BIT);
    }
    dump->filters_by_type = true;
    return 0;
}

static const struct argp options = {
    .options =
        (const struct argp_option[]){
            {"order", OPTION_ORDER, "ORDER", .doc = "time (the default) or file"},
            {"type", OPTION_TYPE, "NAMES", .doc = "Only these records, such as SAMPLE,MMAP2"},
            {0},
        },
    .parser = parse,
    .args_doc = "[FILE]",
    .doc = "Shows every record with every field, one record a line.",
};

static bool is_wanted(const struct dump *dump, uint32_t type)
{
    return !dump->filters_by_type ||
           (type <= UINT16_MAX && dump->wanted_types[type / CHAR_BIT] >> type % CHAR_BIT & 1);
}

static int write_records(const struct dump *dump, struct pfl_selector *selector, FILE *file,
                         struct pfl_error *err)
{
    struct pfl_dump *writer = pfl_dump_open(file, dump->notation, err);
    if (!writer)
        return err->cause;
    const struct pfl_selected *selected;
    int result = 0;
    while (result >= 0 && (result = pfl_selector_next(selector, &selected, err)) > 0) {
        if (is_wanted(dump, selected->record->type))
            result = pfl_dump_add(writer, selected->record, err);
    }
    int closed = pfl_dump_close(writer, err);
    return closed < 0 ? closed : result;
}

static int read_records(const struct dump *dump, FILE *file)
{
    struct pfl_reader *reader = input_open(&dump->input, 0);
    if (!reader)
        return STATUS_FAILED;
    struct pfl_error err;
    struct pfl_selector *selector = pfl_selector_open(reader, dump->input.filter, &err);
    int result = selector ? write_records(dump, selector, file, &err) : err.cause;
    pfl_selector_close(selector);
    say_losses(reader);
    return input_close(&dump->input, 0, reader, result, &err);
}

static int run(int argc, char **argv)
{
    struct dump dump = {0};
    struct output output = {0};
    parse_arguments(argc, argv, 0,
                    (struct option_group[]){{&options, &dump},
                                            {&notation_options, &dump.notation},
                                            {&input_options, &dump.input},
                                            {&output_options, &output},
                                            {&filter_options, &dump.input},
                                            {0}});
    int status = output_open(&output, &dump.input);
    if (status == STATUS_DONE) {
        dump.input.hides_progress = output_is_terminal(&output);
        status = output_close(&output, read_records(&dump, output.file));
    }
    input_free(&dump.input);
    return status;
}

const struct command dump_command = {"Every record, with every field", run};
