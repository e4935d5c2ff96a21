/* Fields and text against libtraceevent, for every format of the running kernel. */
#include "base/bytes.h"
#include "tracepoint_testing.h"

#include <glob.h>
#include <regex.h>
#include <stdlib.h>
#include <traceevent/event-parse.h>

/* libtraceevent leaks parts of the formats that it fails to parse. */
const char *__lsan_default_suppressions(void); /* NOLINT(bugprone-reserved-identifier) */
const char *__lsan_default_suppressions(void)  /* NOLINT(bugprone-reserved-identifier) */
{
    return "leak:libtraceevent";
}

/* Print formats that libtraceevent 1.7 gets wrong. test_tracepoint_print.c covers each kind. */
static const char oracle_is_wrong[] =
    "[{(<] *(__)?[A-Z][A-Z0-9_]{3}"          /* an enum's name counts as 0 or -1 */
    "|<< 6[23]\\)"                           /* a flag in the top bit shows when it is clear */
    "|%c|%\\*pb|\\(bool\\)"                  /* these are not implemented */
    "|!REC->[a-z_]+ \\?| - REC->[a-z_]+ \\+" /* operators are grouped wrongly */
    "|flags & \\(0x[0-9]+ \\|";

enum {
    SAMPLES_OF_EACH = 24,
    SAMPLE_SIZE = 8192,
    TEXT_SIZE = 1 << 16,
    KERNEL_STRING = 3,
};

struct kernel {
    glob_t paths;
    struct pfl_tracepoint **ours;
    struct tep_handle *tep;
};

static int read_kernel(void **state)
{
    static struct kernel kernel;
    *state = &kernel;
    if (!mount_tracefs() || glob(TRACEFS "/events/*/*/format", 0, NULL, &kernel.paths) != 0)
        return 0;

    tep_set_loglevel(TEP_LOG_NONE);
    kernel.tep = tep_alloc();
    tep_set_long_size(kernel.tep, sizeof(long));
    tep_set_file_bigendian(kernel.tep, (enum tep_endian)tep_is_bigendian());
    tep_set_local_bigendian(kernel.tep, (enum tep_endian)tep_is_bigendian());
    tep_register_print_string(kernel.tep, "constant", KERNEL_STRING);
    kernel.ours = calloc(kernel.paths.gl_pathc, sizeof(struct pfl_tracepoint *));
    for (size_t i = 0; kernel.ours && i < kernel.paths.gl_pathc; i++) {
        struct pfl_tracepoint *format = kernel.ours[i] = read_tracepoint(kernel.paths.gl_pathv[i]);
        tep_parse_event(kernel.tep, (const char *)format->text.data, format->text.size,
                        format->system);
    }
    return kernel.ours ? 0 : -1;
}

static int free_kernel(void **state)
{
    struct kernel *kernel = *state;
    for (size_t i = 0; kernel->ours && i < kernel->paths.gl_pathc; i++)
        pfl_tracepoint_free(kernel->ours[i]);
    free(kernel->ours);
    tep_free(kernel->tep);
    globfree(&kernel->paths);
    return 0;
}

/* libtraceevent calculates as if all numbers were unsigned and 64 bits wide, and it trusts lengths.
 * A number that a format calculates with or takes as a length must be tame to compare. */
static uint64_t random_number(struct random *random, size_t size, bool is_tame)
{
    if (is_tame || random_bool(random))
        return random_below(random, random_bool(random) ? 4 : 16);
    return random_u64(random) >> (64 - 8 * size + random_below(random, 4) * size);
}

static void fill_data(struct random *random, const struct pfl_trace_field *field, uint8_t *at,
                      size_t size, bool is_tame)
{
    size_t step = field->element_size;
    is_tame |= field->is_signed && step < sizeof(int);
    for (size_t i = 0; size - i >= step; i += step)
        pfl_store(at + i, step, false, random_number(random, step, is_tame));
    if (field->kind == PFL_TRACE_STRING && size) {
        for (size_t i = 0; i < size; i++)
            at[i] = (uint8_t)('a' + random_below(random, 26));
        at[size - 1] = 0;
    } else if (field->kind == PFL_TRACE_ARRAY && size == 28) { /* a struct sockaddr_in6 */
        pfl_store(at, 2, false, random_bool(random) ? 2 : 10);
    }
}

static struct pfl_bytes random_sample(struct random *random, const struct pfl_tracepoint *format,
                                      uint8_t *bytes, bool is_tame)
{
    const size_t data_size = 128;
    size_t size = 0;
    memset(bytes, 0, SAMPLE_SIZE);
    for (size_t i = 0; i < format->field_count; i++)
        size = PFL_MAX(size, format->fields[i].offset + format->fields[i].size);
    for (size_t i = 0; i < format->field_count; i++) {
        const struct pfl_trace_field *field = &format->fields[i];
        assert_true(size + data_size <= SAMPLE_SIZE);
        if (field->place == PFL_TRACE_FIXED) {
            fill_data(random, field, bytes + field->offset, field->size, is_tame);
            continue;
        }
        size_t offset = field->place == PFL_TRACE_REL_LOC ? size - field->offset - 4 : size;
        if (field->place != PFL_TRACE_REST)
            pfl_store(bytes + field->offset, 4, false, data_size << 16 | offset);
        fill_data(random, field, bytes + size, data_size, is_tame);
        size += data_size;
    }
    pfl_store(bytes, 2, false, format->id);
    return (struct pfl_bytes){bytes, size};
}

static void compare_field(const struct pfl_trace_field *ours, struct tep_format_field *theirs,
                          struct pfl_bytes raw)
{
    assert_non_null(theirs);
    assert_int_equal(ours->offset, theirs->offset);
    assert_int_equal(ours->size, theirs->size);
    assert_int_equal(ours->is_signed, !!(theirs->flags & TEP_FIELD_IS_SIGNED));
    assert_int_equal(ours->is_pointer, !!(theirs->flags & TEP_FIELD_IS_POINTER));
    assert_int_equal(ours->place == PFL_TRACE_DATA_LOC || ours->place == PFL_TRACE_REL_LOC,
                     !!(theirs->flags & TEP_FIELD_IS_DYNAMIC));

    uint64_t value;
    unsigned long long expected;
    if (pfl_trace_integer(ours, raw, &value)) {
        assert_false(theirs->flags & TEP_FIELD_IS_ARRAY);
        assert_int_equal(tep_read_number_field(theirs, raw.data, &expected), 0);
        assert_int_equal(value, ours->is_signed ? (uint64_t)pfl_sign_extend(expected, ours->size)
                                                : expected);
    } else if (ours->place != PFL_TRACE_REST) {
        struct tep_record record = {.data = (void *)raw.data, .size = (int)raw.size};
        struct pfl_bytes data = {0};
        int size;
        assert_true(pfl_trace_bytes(ours, raw, &data));
        assert_ptr_equal(data.data,
                         tep_get_field_raw(NULL, theirs->event, ours->name, &record, &size, 0));
        assert_int_equal(data.size, size);
        if (ours->place == PFL_TRACE_FIXED && theirs->arraylen)
            assert_int_equal(pfl_trace_count(ours, raw), theirs->arraylen);
    }
}

static void fields_agree(void **state)
{
    const struct kernel *kernel = *state;
    if (!kernel->paths.gl_pathc)
        skip();
    struct random random = {1};
    uint8_t bytes[SAMPLE_SIZE];
    for (size_t i = 0; i < kernel->paths.gl_pathc; i++) {
        const struct pfl_tracepoint *ours = kernel->ours[i];
        struct tep_event *theirs = tep_find_event(kernel->tep, (int)ours->id);
        assert_non_null(theirs);
        assert_string_equal(ours->name, theirs->name);
        assert_int_equal(ours->field_count, theirs->format.nr_common + theirs->format.nr_fields);
        struct pfl_bytes raw = random_sample(&random, ours, bytes, false);
        for (size_t j = 0; j < ours->field_count; j++)
            compare_field(&ours->fields[j], tep_find_any_field(theirs, ours->fields[j].name), raw);
    }
}

/* Whether the arguments are only fields and casts, so that any value at all can be compared. */
static bool is_plain(const char *print_format)
{
    const char *arguments = strstr(print_format, "\", ");
    for (const char *at = arguments; at && *at; at++) {
        if (strncmp(at, "->", 2) == 0)
            at++;
        else if (strchr("+-*/<>?~", *at) && strncmp(at, "*)", 2) != 0)
            return false;
    }
    return !strstr(print_format, "__print_hex") && !strstr(print_format, "__print_array") &&
           !strstr(print_format, "%*") && !strstr(print_format, ".*");
}

static bool text_agrees(struct tep_handle *tep, const struct pfl_tracepoint *format,
                        const struct pfl_trace_printer *printer)
{
    static char ours[TEXT_SIZE];
    struct random random = {format->id};
    uint8_t bytes[SAMPLE_SIZE];
    bool agrees = true;
    for (size_t i = 0; i < SAMPLES_OF_EACH && agrees; i++) {
        struct pfl_bytes raw =
            random_sample(&random, format, bytes, !is_plain(format->print_format));
        struct tep_record record = {.data = bytes, .size = (int)raw.size};
        struct trace_seq theirs;
        pfl_trace_print(printer, raw, ours, sizeof ours);
        trace_seq_init(&theirs);
        tep_print_event(tep, &theirs, &record, "%s", TEP_PRINT_INFO);
        trace_seq_terminate(&theirs);
        agrees = strcmp(ours, theirs.buffer) == 0;
        if (!agrees)
            print_error("%s:%s\n  ours:   %s\n  theirs: %s\n", format->system, format->name, ours,
                        theirs.buffer);
        trace_seq_destroy(&theirs);
    }
    return agrees;
}

static void texts_agree(void **state)
{
    const struct kernel *kernel = *state;
    if (!kernel->paths.gl_pathc)
        skip();
    const char constants[] = "0x3 : \"constant\"\n";
    struct pfl_trace_strings *strings = pfl_trace_strings_parse(constants, strlen(constants), NULL);
    struct pfl_trace_printer_options options = {.size = sizeof options, .strings = strings};
    regex_t unfit;
    assert_int_equal(regcomp(&unfit, oracle_is_wrong, REG_EXTENDED | REG_NOSUB), 0);
    size_t compared = 0, different = 0, partial = 0;
    for (size_t i = 0; i < kernel->paths.gl_pathc; i++) {
        const struct pfl_tracepoint *format = kernel->ours[i];
        const struct tep_event *theirs = tep_find_event(kernel->tep, (int)format->id);
        struct pfl_trace_printer *printer = pfl_trace_printer_open(format, &options, NULL);
        assert_non_null(printer);
        if (pfl_trace_printer_problem(printer)) {
            partial++;
        } else if (!((unsigned)theirs->flags & (TEP_EVENT_FL_FAILED | TEP_EVENT_FL_ISFTRACE)) &&
                   regexec(&unfit, format->print_format, 0, NULL, 0) != 0) {
            compared++;
            different += !text_agrees(kernel->tep, format, printer);
        }
        pfl_trace_printer_close(printer);
    }
    pfl_trace_strings_free(strings);
    regfree(&unfit);
    print_message("%zu formats: %zu compared, %zu partly printed by field\n",
                  (size_t)kernel->paths.gl_pathc, compared, partial);
    assert_int_equal(different, 0);
    assert_true(compared > kernel->paths.gl_pathc * 8 / 10);
    assert_true(partial < kernel->paths.gl_pathc / 20);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(fields_agree),
        cmocka_unit_test(texts_agree),
    };
    return cmocka_run_group_tests(tests, read_kernel, free_kernel);
}
