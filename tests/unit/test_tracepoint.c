/* Formats, fields, tracing data, and how the reader hands them out. */
#include "base/buffer.h"
#include "tracepoint_testing.h"

#include <perflens/file.h>

#include <inttypes.h>
#include <stdlib.h>

static void describe(void *context, const struct pfl_field *field)
{
    struct pfl_buffer *text = context;
    if (field->name)
        pfl_buffer_format(text, "%s=", field->name);
    if (field->kind == PFL_FIELD_TEXT)
        pfl_buffer_add(text, field->bytes.data, field->bytes.size);
    else if (field->kind == PFL_FIELD_BYTES)
        pfl_buffer_hex_bytes(text, field->bytes.data, field->bytes.size);
    else if (field->kind == PFL_FIELD_LIST || field->kind == PFL_FIELD_END)
        pfl_buffer_char(text, field->kind == PFL_FIELD_LIST ? '[' : ']');
    else if (field->kind == PFL_FIELD_HEX)
        pfl_buffer_hex(text, field->number);
    else
        pfl_buffer_format(text, field->kind == PFL_FIELD_SIGNED ? "%+" PRId64 : "%" PRIu64,
                          field->number);
    pfl_buffer_char(text, ' ');
}

static void fields_in_both_orders(void **state)
{
    (void)state;
    for (int foreign = 0; foreign <= 1; foreign++) {
        uint8_t bytes[EXAMPLE_SIZE];
        struct pfl_bytes raw = example_sample(bytes, foreign), string;
        struct pfl_tracepoint *format = example_tracepoint("", foreign);
        struct pfl_buffer text = {0};
        pfl_tracepoint_visit(format, raw, describe, &text);
        assert_string_equal(pfl_buffer_text(&text),
                            "common_type=42 common_pid=+1234 small=-2 flags=5 delta=-70000 "
                            "address=0xffff0000abcd name=bash words=[ 1 512 3 ] ip=[ 10 0 0 1 ] "
                            "path=/etc/passwd list=[ -1 +7 ] mask=[ 8589934599 ] blob=00000000 "
                            "tail=end ");
        pfl_buffer_close(&text, NULL);

        uint64_t value = 0;
        const struct pfl_trace_field *list = pfl_tracepoint_field(format, "list");
        assert_string_equal(list->type, "__rel_loc s16[]");
        assert_int_equal(pfl_trace_count(list, raw), 2);
        assert_true(pfl_trace_element(list, raw, 0, &value));
        assert_int_equal(value, -1);
        assert_false(pfl_trace_element(list, raw, 2, &value));
        assert_false(pfl_trace_integer(list, raw, &value));
        assert_false(pfl_trace_string(list, raw, &string));
        assert_false(pfl_trace_integer(pfl_tracepoint_field(format, "flag"), raw, &value));
        pfl_tracepoint_free(format);
    }
}

static void a_cut_sample_has_only_its_whole_fields(void **state)
{
    (void)state;
    static const size_t ends[] = {2, 8, 9, 12, 16, 24, 40, 52, 56, 84, 88, 96, 72, 128};
    uint8_t bytes[EXAMPLE_SIZE];
    struct pfl_bytes raw = example_sample(bytes, false), data;
    struct pfl_tracepoint *format = example_tracepoint("", false);
    assert_int_equal(format->field_count, PFL_COUNT(ends));
    for (raw.size = 0; raw.size <= EXAMPLE_SIZE; raw.size++) {
        for (size_t i = 0; i < PFL_COUNT(ends); i++)
            assert_int_equal(pfl_trace_bytes(&format->fields[i], raw, &data), raw.size >= ends[i]);
    }
    pfl_tracepoint_free(format);
}

static void format_text(void **state)
{
    (void)state;
    const char *old = "\r\nname: a\r\nID: 7\r\n\r\nfield:__data_loc long[] x; offset:8; size:4;";
    struct pfl_tracepoint_options options = {.size = sizeof options, .long_size = 4};
    struct pfl_tracepoint *format = pfl_tracepoint_parse("s", old, strlen(old), &options, NULL);
    assert_non_null(format);
    assert_string_equal(format->name, "a");
    assert_int_equal(format->id, 7);
    assert_int_equal(format->fields[0].element_size, 4);
    pfl_tracepoint_free(format);

    static const char *const broken[][2] = {
        {"", "lacks its name or ID"},
        {"name: a\nID: 1x", "s:a has a line that cannot be read: \"ID: 1x\""},
        {"name: a\nID: 1\nfield:int x; size:4;", "\"field:int x; size:4;\""},
        {"name: a\nID: 1\nfield:]]; offset:0; size:4;", "cannot be read"},
        {"name: a\nID: 1\nfield:int x; offset:4294967295; size:4;", "cannot be read"},
    };
    for (size_t i = 0; i < PFL_COUNT(broken); i++) {
        struct pfl_error err;
        assert_null(pfl_tracepoint_parse("s", broken[i][0], strlen(broken[i][0]), NULL, &err));
        assert_contains(err.detail, broken[i][1]);
    }
}

static void samples_change_byte_order(void **state)
{
    (void)state;
    uint8_t bytes[EXAMPLE_SIZE], swapped[EXAMPLE_SIZE], expected[EXAMPLE_SIZE];
    struct pfl_bytes raw = example_sample(bytes, true);
    struct pfl_tracepoint *format = example_tracepoint("", true);
    struct pfl_error err;
    assert_int_equal(pfl_tracepoint_swap(format, raw, swapped, &err), 0);
    assert_memory_equal(swapped, example_sample(expected, false).data, EXAMPLE_SIZE);

    bytes[68] = 1;
    assert_int_equal(pfl_tracepoint_swap(format, raw, swapped, &err), PFL_UNSUPPORTED);
    assert_contains(err.detail, "\"blob\" (struct pair) has a layout that is not known");
    raw.size = 80;
    assert_int_equal(pfl_tracepoint_swap(format, raw, swapped, &err), PFL_MALFORMED);
    assert_contains(err.detail, "\"path\"");
    pfl_tracepoint_free(format);

    const char *text = "name: a\nID: 1\nfield:int x; offset:0; size:4;";
    format = pfl_tracepoint_parse("s", text, strlen(text), NULL, NULL);
    assert_int_equal(pfl_tracepoint_swap(format, (struct pfl_bytes){bytes, 8}, swapped, &err), 0);
    assert_int_equal(pfl_tracepoint_swap(format, raw, swapped, &err), PFL_UNSUPPORTED);
    assert_contains(err.detail, "does not describe its last 76 bytes");
    pfl_tracepoint_free(format);
}

/* test:example twice, ftrace:print with the id 5, and other:broken with the id 6. */
static uint8_t *example_tracing(size_t *size)
{
    const char *print = "name: print\nID: 5\n", *other = "name: broken\nID: 6\n";
    const char *constants = "0x5 : \"five\"\n";
    struct pfl_tracepoint_options options = {.size = sizeof options, .long_size = 8};
    struct pfl_tracepoint *formats[] = {
        example_tracepoint("\"%s\", REC->flags", false),
        pfl_tracepoint_parse("other", other, strlen(other), &options, NULL),
        pfl_tracepoint_parse("ftrace", print, strlen(print), &options, NULL),
        example_tracepoint("\"%s\", REC->flags", false),
    };
    struct pfl_tracing tracing = {
        .size = sizeof tracing,
        .tracepoints = (const struct pfl_tracepoint *const *)formats,
        .count = PFL_COUNT(formats),
        .printk_formats = {(const uint8_t *)constants, strlen(constants)},
    };
    uint8_t *bytes = pfl_tracing_encode(&tracing, size, NULL);
    assert_non_null(bytes);
    for (size_t i = 0; i < PFL_COUNT(formats); i++)
        pfl_tracepoint_free(formats[i]);
    return bytes;
}

static void tracing_data_in_both_orders(void **state)
{
    (void)state;
    size_t size;
    uint8_t *bytes = example_tracing(&size), *original = example_tracing(&size);
    for (int order = PFL_LITTLE_ENDIAN; order <= PFL_BIG_ENDIAN; order++) {
        assert_int_equal(pfl_tracing_convert(bytes, size, (enum pfl_byte_order)order, NULL), 0);
        struct pfl_tracing *tracing = pfl_tracing_decode((struct pfl_bytes){bytes, size}, NULL);
        assert_non_null(tracing);
        assert_int_equal(tracing->count, 3);
        assert_string_equal(pfl_tracing_find(tracing, 5)->system, "ftrace");
        assert_null(pfl_tracing_find(tracing, 7));

        uint8_t raw[EXAMPLE_SIZE];
        char text[16];
        struct pfl_trace_printer *printer =
            pfl_trace_printer_open(pfl_tracing_find(tracing, EXAMPLE_ID), NULL, NULL);
        pfl_trace_print(printer, example_sample(raw, order != PFL_NATIVE_ENDIAN), text,
                        sizeof text);
        assert_string_equal(text, "five");
        pfl_trace_printer_close(printer);
        pfl_tracing_free(tracing);
    }
    assert_int_equal(pfl_tracing_convert(bytes, size, PFL_NATIVE_ENDIAN, NULL), 0);
    assert_memory_equal(bytes, original, size);

    for (size_t cut = 0; cut < size; cut++) {
        struct pfl_error err;
        assert_null(pfl_tracing_decode((struct pfl_bytes){bytes, cut}, &err));
        assert_int_equal(err.cause, PFL_MALFORMED);
    }
    free(bytes);
    free(original);
}

static void add_record(struct pfl_buffer *stream, const struct pfl_record *record)
{
    uint8_t bytes[4096];
    ptrdiff_t size = pfl_record_encode(record, PFL_NATIVE_ENDIAN, bytes, sizeof bytes, NULL);
    assert_true(size > 0);
    pfl_buffer_add(stream, bytes, (size_t)size);
}

/* Reads a pipe with this tracing data and one sample. Returns whether it was found damaged. */
static bool read_pipe(struct pfl_bytes tracing, const char *expected_name, bool has_format)
{
    uint8_t raw[EXAMPLE_SIZE];
    struct pfl_attr attr = {.type = PFL_TYPE_TRACEPOINT,
                            .size = 64,
                            .config = EXAMPLE_ID,
                            .sample_type = PFL_SAMPLE_RAW};
    struct pfl_buffer stream = {0};
    pfl_buffer_add(&stream, (uint64_t[]){0x32454c4946524550, 16}, 16);
    add_record(&stream, &(struct pfl_record){PFL_RECORD_HEADER_ATTR, .header_attr.attr = attr});
    add_record(&stream,
               &(struct pfl_record){PFL_RECORD_HEADER_TRACING_DATA, .tracing_data = tracing});
    add_record(&stream, &(struct pfl_record){PFL_RECORD_SAMPLE, .attr = &attr,
                                             .sample.raw = example_sample(raw, false)});

    struct pfl_reader *reader = pfl_reader_open_memory(stream.bytes, stream.size, NULL, NULL);
    assert_non_null(reader);
    const struct pfl_record *record;
    do
        assert_int_equal(pfl_reader_next(reader, &record, NULL), 1);
    while (record->type != PFL_RECORD_SAMPLE);
    assert_contains(record->event->name, expected_name);
    uint64_t flags = 0;
    pfl_trace_integer(pfl_tracepoint_field(record->event->tracepoint, "flags"), record->sample.raw,
                      &flags);
    assert_int_equal(flags, has_format ? 5 : 0);

    bool is_damaged = pfl_reader_damage(reader, 0);
    pfl_reader_close(reader);
    pfl_buffer_close(&stream, NULL);
    return is_damaged;
}

static void the_reader_keeps_what_it_can(void **state)
{
    (void)state;
    size_t size;
    uint8_t *bytes = example_tracing(&size);
    assert_false(read_pipe((struct pfl_bytes){bytes, size}, "test:example", true));
    assert_true(read_pipe((struct pfl_bytes){bytes, size - 24}, "test:example", true));
    assert_true(read_pipe((struct pfl_bytes){bytes, 64}, "tracepoint", false));
    ((char *)memmem(bytes, size, "ID: 6", 5))[4] = 'x';
    assert_true(read_pipe((struct pfl_bytes){bytes, size}, "test:example", true));
    free(bytes);
}

/* Each tracepoint sample of a recording ends a line of its text from perf, in the same order. */
static size_t compare_with_perf(const char *corpus, const char *name)
{
    char path[4096], line[4096], expected[4096];
    snprintf(path, sizeof path, "%s/%s.script.txt", corpus, name);
    FILE *script = fopen(path, "re");
    assert_non_null(script);
    snprintf(path, sizeof path, "%s/%s", corpus, name);
    struct pfl_reader *reader = pfl_reader_open(path, NULL, NULL);
    assert_non_null(reader);

    size_t count = 0;
    for (const struct pfl_record *record; pfl_reader_next(reader, &record, NULL) > 0;) {
        if (record->type != PFL_RECORD_SAMPLE || !record->event->tracepoint)
            continue;
        const struct pfl_tracepoint *format = record->event->tracepoint;
        struct pfl_trace_printer *printer = pfl_trace_printer_open(format, NULL, NULL);
        size_t size = (size_t)snprintf(expected, 200, "%s:%s: ", format->system, format->name);
        do
            assert_non_null(fgets(line, sizeof line, script));
        while (!strstr(line, expected));
        char *theirs = strstr(line, expected);
        theirs[strcspn(theirs, "\n")] = '\0';
        pfl_trace_print(printer, record->sample.raw, expected + size, sizeof expected - size);
        assert_string_equal(expected, theirs);
        pfl_trace_printer_close(printer);
        count++;
    }
    pfl_reader_close(reader);
    fclose(script);
    return count;
}

static void the_corpus_prints_as_in_perf(void **state)
{
    (void)state;
    const char *corpus = getenv("PERFLENS_CORPUS");
    if (!corpus)
        skip();
    assert_int_equal(compare_with_perf(corpus, "s390x/tracepoint.data"), 64);
    assert_int_equal(compare_with_perf(corpus, "x86_64/kprobe.data"), 10);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(fields_in_both_orders),
        cmocka_unit_test(a_cut_sample_has_only_its_whole_fields),
        cmocka_unit_test(format_text),
        cmocka_unit_test(samples_change_byte_order),
        cmocka_unit_test(tracing_data_in_both_orders),
        cmocka_unit_test(the_reader_keeps_what_it_can),
        cmocka_unit_test(the_corpus_prints_as_in_perf),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
