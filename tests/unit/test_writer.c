/* The writer, through the reader. */
#include "testing.h"

#include "codec/record.h"

#include <perflens/perflens.h>

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>
#include <zstd.h>

#define FIELDS (PFL_SAMPLE_IDENTIFIER | PFL_SAMPLE_TIME | PFL_SAMPLE_RAW)

struct output {
    int fd;
    struct pfl_writer *writer;
    struct pfl_reader *reader;
    struct pfl_error err;
};

static void add_event(struct output *out, uint64_t id, const char *name)
{
    struct pfl_event event = {
        {.type = PFL_TYPE_SOFTWARE, .size = PFL_ATTR_SIZE_KNOWN, .sample_type = FIELDS},
        .ids = &id,
        .id_count = 1,
        .name = name};
    assert_int_equal(pfl_writer_add_event(out->writer, &event, &out->err), 0);
}

static struct output begin(enum pfl_format format, int zstd_level, bool manual_rounds)
{
    struct pfl_writer_options options = {sizeof options, format, zstd_level,
                                         .manual_rounds = manual_rounds};
    struct output out = {.fd = memfd_create("recording", MFD_CLOEXEC)};
    out.writer = pfl_writer_open_fd(out.fd, &options, &out.err);
    assert_non_null(out.writer);
    add_event(&out, 1, "first");
    return out;
}

static struct output begin_form(int form)
{
    return begin(form & 1 ? PFL_PIPE_FORMAT : PFL_FILE_FORMAT, form & 2 ? 3 : 0, false);
}

static void read_back(struct output *out)
{
    pfl_writer_close(out->writer);
    out->writer = NULL;
    lseek(out->fd, 0, SEEK_SET);
    out->reader = pfl_reader_open_fd(out->fd, NULL, &out->err);
    assert_non_null(out->reader);
}

static void finish(struct output *out)
{
    assert_int_equal(pfl_writer_finish(out->writer, &out->err), 0);
    assert_int_equal(pfl_writer_size(out->writer), lseek(out->fd, 0, SEEK_END));
    read_back(out);
}

static void end(struct output *out)
{
    pfl_writer_close(out->writer);
    pfl_reader_close(out->reader);
    close(out->fd);
}

/* The same for the same time: now and then nearly as large as a record can be, and noise or not. */
static struct pfl_bytes raw_of(uint64_t time)
{
    static uint8_t bytes[65500];
    struct random random = {time};
    size_t size = time % 50 ? 4 + 8 * random_below(&random, 100) : sizeof bytes;
    if (time % 100)
        random_fill(&random, bytes, size);
    else
        memset(bytes, 0, size);
    return (struct pfl_bytes){bytes, size};
}

static int add_sample(struct output *out, uint64_t time, uint64_t id)
{
    struct pfl_record sample = {PFL_RECORD_SAMPLE,
                                .sample = {.time = time, .id = id, .raw = raw_of(time)}};
    return pfl_writer_add(out->writer, &sample, &out->err);
}

static void add_samples(struct output *out, uint64_t first, uint64_t last)
{
    for (uint64_t time = first; time <= last; time++)
        assert_int_equal(add_sample(out, time, 1), 0);
}

/* Expects the samples from 1 to `count`, and then `ending`. Returns the number of rounds. */
static size_t expect_samples(struct output *out, uint64_t count, int ending)
{
    const struct pfl_record *record;
    uint64_t time = 0;
    size_t rounds = 0;
    int status;
    while ((status = pfl_reader_next(out->reader, &record, &out->err)) > 0) {
        rounds += record->type == PFL_RECORD_FINISHED_ROUND;
        if (record->type != PFL_RECORD_SAMPLE)
            continue;
        struct pfl_bytes raw = raw_of(++time);
        assert_int_equal(record->sample.time, time);
        assert_int_equal(record->sample.raw.size, raw.size);
        assert_memory_equal(record->sample.raw.data, raw.data, raw.size);
    }
    assert_int_equal(status, ending);
    assert_int_equal(time, count);
    return rounds;
}

static void every_form_reads_back(void **state)
{
    (void)state;
    for (int form = 0; form < 4; form++) {
        struct output out = begin_form(form);
        struct pfl_feature host = {PFL_FEATURE_HOSTNAME, .text = "early"};
        struct pfl_feature own = {200, .is_opaque = true, .unknown = {(const uint8_t *)"abc", 3}};
        assert_int_equal(pfl_writer_set_feature(out.writer, &host, NULL), 0);
        add_samples(&out, 1, 999);
        add_event(&out, 2, "late");
        assert_int_equal(add_sample(&out, 1000, 2), 0);
        assert_int_equal(pfl_writer_set_feature(out.writer, &own, NULL), 0);
        finish(&out);

        assert_string_equal(pfl_reader_hostname(out.reader), "early");
        assert_in_range(expect_samples(&out, 1000, 0), 6, 7);
        assert_string_equal(pfl_reader_event(out.reader, 0)->name, "first");
        assert_string_equal(pfl_reader_event_with_id(out.reader, 2)->name, "late");
        assert_int_equal(pfl_reader_event(out.reader, 0)->attr.size, 128);
        assert_int_equal(pfl_reader_feature(out.reader, 200)->unknown.size, 3);
        assert_int_equal(pfl_reader_sample_times(out.reader)->first, 1);
        assert_int_equal(pfl_reader_sample_times(out.reader)->last, 1000);
        assert_int_equal(pfl_reader_compression(out.reader) != NULL, form >= 2);
        end(&out);
    }
}

static void an_unfinished_recording_has_what_was_flushed(void **state)
{
    (void)state;
    for (int form = 0; form < 4; form++) {
        for (uint64_t count = 0; count <= 300; count += 300) {
            struct output out = begin(form & 1 ? PFL_PIPE_FORMAT : PFL_FILE_FORMAT, form / 2, true);
            add_samples(&out, 1, count);
            assert_int_equal(pfl_writer_flush(out.writer, NULL), 0);
            add_samples(&out, count + 1, count + 3);
            read_back(&out);
            assert_int_equal(expect_samples(&out, count, PFL_TRUNCATED), 0);
            assert_contains(out.err.detail, form & 1 ? "lacks the mark" : "unfinished");
            end(&out);
        }
    }
}

static void a_recording_without_records_is_whole(void **state)
{
    (void)state;
    for (int form = 0; form < 4; form++) {
        struct output out = begin_form(form);
        finish(&out);
        expect_samples(&out, 0, 0);
        end(&out);
    }
}

static void rounds_can_be_left_to_the_caller(void **state)
{
    (void)state;
    struct output out = begin(PFL_FILE_FORMAT, 0, true);
    add_samples(&out, 501, 1000);
    assert_int_equal(pfl_writer_end_round(out.writer, NULL), 0);
    assert_int_equal(pfl_writer_end_round(out.writer, NULL), 0);
    add_samples(&out, 1, 500);
    finish(&out);
    assert_int_equal(expect_samples(&out, 1000, 0), 1);
    end(&out);
}

/* perf inflates each record in one go, into mmap_len bytes, and fails if nothing comes out. */
static void compressed_records_suit_perf(void **state)
{
    (void)state;
    struct output out = begin(PFL_PIPE_FORMAT, 1, true);
    for (uint64_t time = 50; time <= 2000; time += time < 1000 ? 50 : 100)
        assert_int_equal(add_sample(&out, time, 1), 0);
    finish(&out);
    size_t size = (size_t)pfl_reader_container(out.reader)->size, total = 0;
    size_t room = pfl_reader_compression(out.reader)->mmap_len;
    uint8_t *bytes = mmap(NULL, size, PROT_READ, MAP_SHARED, out.fd, 0), *inflated = malloc(room);
    ZSTD_DStream *zstd = ZSTD_createDStream();
    for (size_t at = 16; at < size; at += pfl_header_load(bytes + at, false).size) {
        struct record_header header = pfl_header_load(bytes + at, false);
        if (header.type != PFL_RECORD_COMPRESSED)
            continue;
        ZSTD_inBuffer input = {bytes + at, header.size, RECORD_HEADER_SIZE};
        ZSTD_outBuffer output = {inflated, room, 0};
        assert_false(ZSTD_isError(ZSTD_decompressStream(zstd, &output, &input)));
        assert_int_equal(input.pos, input.size);
        assert_in_range(output.pos, 1, room - 1);
        total += output.pos;
    }
    assert_int_equal(total, 30 * 65528);
    ZSTD_freeDStream(zstd);
    free(inflated);
    munmap(bytes, size);
    end(&out);
}

static void spans_are_copied_up_to_a_cut_record(void **state)
{
    (void)state;
    static uint8_t span[1 << 20];
    struct pfl_attr attr = {.sample_type = FIELDS};
    size_t size = 0;
    for (uint64_t time = 1; time <= 401; time++) {
        struct pfl_record sample = {PFL_RECORD_SAMPLE, .attr = &attr,
                                    .sample = {.time = time, .id = 1, .raw = raw_of(time)}};
        size += (size_t)pfl_record_encode(&sample, PFL_NATIVE_ENDIAN, span + size,
                                          sizeof span - size, NULL);
    }
    struct output out = begin_form(0);
    assert_int_equal(pfl_writer_add_encoded(out.writer, span, size - 1, &out.err), PFL_INVALID);
    assert_contains(out.err.detail, "not whole records");
    finish(&out);
    assert_int_equal(expect_samples(&out, 400, 0), 3);
    end(&out);
}

static void a_pipe_names_events_that_overflow_their_feature(void **state)
{
    (void)state;
    struct output out = begin_form(1);
    for (uint64_t id = 2; id <= 400; id++)
        add_event(&out, id, "one of many");
    finish(&out);
    assert_null(pfl_reader_event_descriptions(out.reader));
    assert_string_equal(pfl_reader_event(out.reader, 399)->name, "one of many");
    end(&out);
}

static void times_are_available_as_tsc_values(void **state)
{
    (void)state;
    const uint64_t values[] = {8, 1, 4, 10, true};
    const struct pfl_record relations[] = {
        {PFL_RECORD_TIME_CONV, .time_conv = {.time_shift = 1, .time_mult = 4, .time_zero = 10}},
        {PFL_RECORD_AUXTRACE_INFO, .auxtrace_info = {PFL_TRACE_INTEL_PT, {values, .count = 5}}},
        {.type = PFL_RECORD_FINISHED_INIT},
    };
    for (size_t i = 0; i < PFL_COUNT(relations); i++) {
        struct output out = begin_form(0);
        assert_int_equal(pfl_writer_add(out.writer, &relations[i], NULL), 0);
        add_samples(&out, 30, 30);
        finish(&out);
        const struct pfl_record *record;
        uint64_t tsc = 0;
        while (pfl_reader_next(out.reader, &record, NULL) > 0 && record->type != PFL_RECORD_SAMPLE)
            assert_int_equal(pfl_reader_tsc(out.reader, record, &tsc, NULL), PFL_INVALID);
        assert_int_equal(pfl_reader_tsc(out.reader, record, &tsc, NULL), i < 2 ? 0 : PFL_INVALID);
        assert_int_equal(tsc, i < 2 ? 10 : 0);
        const struct pfl_time_conv *conv = pfl_reader_time_conv(out.reader);
        assert_int_equal(conv ? conv->time_mult : 0, i < 2 ? 4 : 0);
        end(&out);
    }
}

static void a_late_event_must_leave_the_samples_readable(void **state)
{
    (void)state;
    struct output out = begin_form(0);
    assert_int_equal(add_sample(&out, 1, 1), 0);
    assert_int_equal(pfl_writer_add_event(out.writer, &(struct pfl_event){0}, NULL), PFL_INVALID);
    add_event(&out, 2, "second");
    finish(&out);
    const struct pfl_record *record;
    assert_int_equal(pfl_reader_next(out.reader, &record, NULL), 1);
    assert_int_equal(pfl_reader_event_count(out.reader), 2);
    end(&out);
}

static void mistakes_are_refused_and_do_no_harm(void **state)
{
    (void)state;
    struct output out = begin_form(0);
    struct pfl_feature layout = {.id = PFL_FEATURE_COMPRESSED}, beyond = {.id = PFL_FEATURE_LIMIT};
    struct pfl_record compressed = {.type = PFL_RECORD_COMPRESSED};
    struct pfl_record foreign = {PFL_RECORD_SAMPLE, .foreign = true, .sample.raw = raw_of(1)};
    assert_int_equal(pfl_writer_set_feature(out.writer, &layout, NULL), PFL_INVALID);
    assert_int_equal(pfl_writer_set_feature(out.writer, &beyond, NULL), PFL_INVALID);
    assert_int_equal(pfl_writer_add(out.writer, &compressed, NULL), PFL_INVALID);
    assert_int_equal(pfl_writer_add(out.writer, &foreign, NULL), PFL_UNSUPPORTED);
    assert_int_equal(pfl_writer_add_event(out.writer, &(struct pfl_event){0}, NULL), 0);
    assert_int_equal(add_sample(&out, 1, 1), PFL_INVALID);
    assert_contains(out.err.detail, "PFL_SAMPLE_IDENTIFIER");
    assert_int_equal(pfl_writer_finish(out.writer, NULL), 0);
    assert_int_equal(pfl_writer_flush(out.writer, NULL), PFL_INVALID);
    read_back(&out);
    expect_samples(&out, 0, 0);

    assert_int_equal(fcntl(out.fd, F_SETFL, O_APPEND), 0);
    assert_null(pfl_writer_open_fd(out.fd, NULL, &out.err));
    assert_contains(out.err.detail, "cannot seek");
    end(&out);
}

static void a_failed_write_sticks(void **state)
{
    (void)state;
    struct output out = {.fd = open("/dev/full", O_WRONLY | O_CLOEXEC)};
    out.writer = pfl_writer_open_fd(out.fd, NULL, NULL);
    add_event(&out, 1, NULL);
    assert_int_equal(pfl_writer_flush(out.writer, NULL), PFL_SYSTEM);
    assert_int_equal(add_sample(&out, 1, 1), PFL_SYSTEM);
    assert_int_equal(pfl_writer_finish(out.writer, &out.err), PFL_SYSTEM);
    assert_int_equal(out.err.os_errno, ENOSPC);
    end(&out);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_form_reads_back),
        cmocka_unit_test(an_unfinished_recording_has_what_was_flushed),
        cmocka_unit_test(a_recording_without_records_is_whole),
        cmocka_unit_test(rounds_can_be_left_to_the_caller),
        cmocka_unit_test(compressed_records_suit_perf),
        cmocka_unit_test(spans_are_copied_up_to_a_cut_record),
        cmocka_unit_test(a_pipe_names_events_that_overflow_their_feature),
        cmocka_unit_test(times_are_available_as_tsc_values),
        cmocka_unit_test(a_late_event_must_leave_the_samples_readable),
        cmocka_unit_test(mistakes_are_refused_and_do_no_harm),
        cmocka_unit_test(a_failed_write_sticks),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
