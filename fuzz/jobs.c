#include "jobs.h"

#include <sys/mman.h>
#include <unistd.h>

struct pfl_reader *open_recording(struct pfl_bytes recording, enum pfl_order order)
{
    struct pfl_error err = {0};
    struct pfl_reader_options options = {.size = sizeof options, .order = order};
    struct pfl_reader *reader =
        pfl_reader_open_memory(recording.data, recording.size, &options, &err);
    if (!reader)
        require_explained(&err);
    return reader;
}

bool succeeded(int result, const struct pfl_error *err)
{
    if (result < 0)
        require_explained(err);
    return result >= 0;
}

struct pfl_profile *read_profile(struct pfl_bytes recording,
                                 const struct pfl_symbolizer_options *names,
                                 struct pfl_profile_options options)
{
    struct pfl_reader *reader = open_recording(recording, PFL_ORDER_TIME);
    if (!reader)
        return NULL;
    struct pfl_error err = {0};
    struct pfl_sampler_options wanted = {.size = sizeof wanted, .names = names};
    options.size = sizeof options;
    struct pfl_profile *profile = pfl_profile_open(&options, NULL);
    REQUIRE(profile);
    bool is_read = succeeded(pfl_profile_add(profile, reader, &wanted, &err), &err);
    pfl_reader_close(reader);
    if (is_read)
        return profile;
    pfl_profile_close(profile);
    return NULL;
}

static void write_samples(struct pfl_sampler *sampler, const char *fields)
{
    struct pfl_error err = {0};
    struct pfl_script_options options = {
        .size = sizeof options,
        .fields = {&fields, fields != NULL},
        .records = PFL_SHOW_TASKS | PFL_SHOW_MMAPS | PFL_SHOW_SWITCHES | PFL_SHOW_LOSSES,
        .inlines = PFL_INLINES_IN_ALL,
    };
    struct pfl_script *script =
        pfl_script_open(text_sink(), pfl_sampler_resolver(sampler), &options, &err);
    int result = script ? 0 : -1;
    const struct pfl_selected *selected;
    while (result >= 0 && (result = pfl_sampler_next(sampler, &selected, &err)) > 0)
        result = pfl_script_add(script, selected, &err);
    succeeded(result, &err);
    REQUIRE(pfl_script_close(script, NULL) == 0);
}

void write_script(struct pfl_bytes recording, const struct pfl_symbolizer_options *names,
                  const char *fields)
{
    struct pfl_reader *reader = open_recording(recording, PFL_ORDER_TIME);
    if (!reader)
        return;
    struct pfl_error err = {0};
    struct pfl_sampler_options wanted = {
        .size = sizeof wanted, .names = names, .gives_other_records = true};
    struct pfl_sampler *sampler = pfl_sampler_open(reader, &wanted, &err);
    if (succeeded(sampler ? 0 : -1, &err))
        write_samples(sampler, fields);
    pfl_sampler_close(sampler);
    pfl_reader_close(reader);
}

void write_names(struct pfl_bytes recording, const struct pfl_symbolizer_options *names)
{
    struct pfl_profile_options options = {
        .detail = PFL_WITH_STACKS | PFL_WITH_INLINES | PFL_WITH_LINES, .one_event = true};
    struct pfl_profile *profile = read_profile(recording, names, options);
    if (profile)
        REQUIRE(pfl_write_folded(text_sink(), profile, PFL_BY_PERIOD, NULL) == 0);
    pfl_profile_close(profile);
    write_script(recording, names, "+srcline");
}

void write_profile(const struct pfl_profile *profile)
{
    struct pfl_error err = {0};
    struct pfl_report_options report = {.size = sizeof report, .children = true};
    REQUIRE(pfl_write_folded(text_sink(), profile, PFL_BY_SAMPLES, NULL) == 0);
    REQUIRE(pfl_write_report(text_sink(), profile, &report, NULL) == 0);
    struct pfl_flame_options flame = {.size = sizeof flame, .format = PFL_FLAME_SVG};
    succeeded(pfl_write_flame(text_sink(), profile, &flame, &err), &err);
    flame.format = PFL_FLAME_PAGE;
    succeeded(pfl_write_flame(byte_sink(), profile, &flame, &err), &err);
    succeeded(pfl_write_pprof(byte_sink(), profile, &err), &err);
}

static void require_whole(int fd)
{
    struct pfl_error err = {0};
    REQUIRE(lseek(fd, 0, SEEK_SET) == 0);
    struct pfl_reader *reader = pfl_reader_open_fd(fd, NULL, &err);
    const struct pfl_record *record;
    int result = reader ? 1 : -1;
    while (result > 0)
        result = pfl_reader_next(reader, &record, &err);
    if (result < 0)
        broken(err.detail, __FILE__, __LINE__);
    pfl_reader_close(reader);
}

void check_rewrite(struct pfl_bytes recording, struct pfl_rewrite_options options)
{
    struct pfl_reader *reader = open_recording(recording, PFL_ORDER_TIME);
    if (!reader)
        return;
    struct pfl_error err = {0};
    struct pfl_symbolizer_options names = confined_names();
    options.size = sizeof options;
    options.names = &names;
    int fd = memfd_create("rewritten", MFD_CLOEXEC);
    REQUIRE(fd >= 0);
    if (succeeded(pfl_rewrite(reader, fd, &options, &err), &err))
        require_whole(fd);
    close(fd);
    pfl_reader_close(reader);
}

void write_names_with_file(struct pfl_bytes input, const char *name)
{
    struct pfl_bytes recording = take_part(&input);
    struct pfl_symbolizer_options names = confined_names();
    put_file(name, input);
    write_names(recording, &names);
}
