#include "messages.h"
#include "output.h"

static const struct argp options = {
    .args_doc = "[FILE]",
    .doc = "Describes a recording: its host, events, records, duration and losses.",
};

static int describe(const struct input *input, FILE *file, enum pfl_notation notation)
{
    struct pfl_reader *reader = input_open(input, 0);
    if (!reader)
        return STATUS_FAILED;
    struct pfl_error err;
    struct pfl_summary *summary = pfl_summary_read(reader, input->filter, &err);
    clear_progress();
    int result = summary ? pfl_write_info(file, reader, summary, notation, &err) : err.cause;
    pfl_summary_close(summary);
    return input_close(input, 0, reader, result, &err);
}

static int run(int argc, char **argv)
{
    struct input input = {0};
    struct output output = {0};
    enum pfl_notation notation = PFL_TEXT;
    parse_arguments(argc, argv, 0,
                    (struct option_group[]){{&options, NULL},
                                            {&notation_options, &notation},
                                            {&input_options, &input},
                                            {&output_options, &output},
                                            {&filter_options, &input},
                                            {0}});
    input.order = input.filters_by_comm ? PFL_ORDER_TIME : PFL_ORDER_FILE;
    int status = output_open(&output, &input);
    if (status == STATUS_DONE)
        status = output_close(&output, describe(&input, output.file, notation));
    input_free(&input);
    return status;
}

const struct command info_command = {"What a recording holds, and where it was made", run};
