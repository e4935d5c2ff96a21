/* A recording, through every command that reads one. The input's size picks among the options. */
#include "jobs.h"

static void write_info(struct pfl_bytes recording, enum pfl_notation notation)
{
    struct pfl_error err = {0};
    struct pfl_reader *reader = open_recording(recording, PFL_ORDER_FILE);
    struct pfl_summary *summary = pfl_summary_read(reader, NULL, &err);
    if (succeeded(summary ? 0 : -1, &err))
        REQUIRE(pfl_write_info(text_sink(), reader, summary, notation, NULL) == 0);
    REQUIRE(pfl_write_script_header(text_sink(), reader, NULL) == 0);
    pfl_summary_close(summary);
    pfl_reader_close(reader);
}

static void write_records(struct pfl_reader *reader, enum pfl_notation notation)
{
    struct pfl_error err = {0};
    struct pfl_dump *dump = pfl_dump_open(text_sink(), notation, NULL);
    REQUIRE(dump);
    const struct pfl_record *record;
    int result;
    while ((result = pfl_reader_next(reader, &record, &err)) > 0)
        REQUIRE(pfl_dump_add(dump, record, NULL) == 0);
    succeeded(result, &err);
    REQUIRE(pfl_dump_close(dump, NULL) == 0);
}

static void write_exports(struct pfl_bytes recording, const struct pfl_symbolizer_options *names,
                          enum pfl_view view)
{
    struct pfl_error err = {0};
    struct pfl_profile_options options = {.detail = PFL_FIREFOX_DETAIL | PFL_PPROF_DETAIL,
                                          .view = view};
    struct pfl_profile *profile = read_profile(recording, names, options);
    if (!profile)
        return;
    write_profile(profile);
    succeeded(pfl_write_firefox(text_sink(), profile, PFL_PLAIN, &err), &err);
    pfl_profile_close(profile);
}

static void write_rows(struct pfl_bytes recording, const struct pfl_symbolizer_options *names)
{
    struct pfl_error err = {0};
    struct pfl_profile_options options = {.size = sizeof options, .detail = PFL_JSONL_DETAIL};
    struct pfl_sampler_options wanted = {.size = sizeof wanted, .names = names};
    struct pfl_reader *reader = open_recording(recording, PFL_ORDER_TIME);
    struct pfl_profile *profile = pfl_profile_open(&options, NULL);
    REQUIRE(profile);
    succeeded(pfl_write_jsonl(text_sink(), profile, reader, &wanted, PFL_PLAIN, &err), &err);
    pfl_profile_close(profile);
    pfl_reader_close(reader);
}

static void rewrite(struct pfl_bytes recording, size_t choice)
{
    struct pfl_filter *filter = pfl_filter_open(NULL);
    REQUIRE(filter && pfl_filter_add(filter, PFL_FILTER_TIME, "10%-60%", NULL) == 0);
    if (choice % 13 == 0)
        REQUIRE(pfl_filter_add(filter, PFL_FILTER_EVENT, "cpu-clock", NULL) == 0);
    struct pfl_rewrite_options options = {
        .format = choice & 1 ? PFL_PIPE_FORMAT : PFL_FILE_FORMAT,
        .zstd_level = choice % 7 == 0,
        .compatible = choice & 2,
        .embeds_symbols = choice % 8 == 4,
        .filter = choice % 13 < 3 ? filter : NULL,
    };
    check_rewrite(recording, options);
    pfl_filter_close(filter);
}

void fuzz(struct pfl_bytes input)
{
    static const char *const fields[] = {
        NULL,
        NULL,
        NULL,
        "comm,tid,ip,sym,brstack",
        "addr,sym,symoff,dso,ip",
        "data_src,weight,ins_lat,phys_addr,data_page_size,code_page_size",
        "+pid"};
    struct pfl_reader *reader = open_recording(input, PFL_ORDER_TIME);
    if (!reader)
        return;
    enum pfl_notation notation = input.size % 3 ? PFL_TEXT : PFL_JSON;
    write_records(reader, notation);
    pfl_reader_close(reader);

    struct pfl_symbolizer_options names = confined_names();
    write_info(input, notation);
    write_script(input, &names, fields[input.size % PFL_COUNT(fields)]);
    write_rows(input, &names);
    write_exports(input, &names, input.size % 5 ? PFL_VIEW_EVENTS : PFL_VIEW_WALL);
    rewrite(input, input.size);
}
