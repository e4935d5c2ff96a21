#include "base/buffer.h"
#include "tracepoint_testing.h"

#include <stdlib.h>

static const char *name_address(void *context, uint64_t address, uint64_t *offset)
{
    *offset = address & 0xff;
    return address > 0xffff ? context : NULL;
}

/* The sample is copied, so that the sanitizer sees any read beyond it. */
static bool print(const char *print_format, bool foreign, struct pfl_bytes raw, char *text,
                  size_t size)
{
    const char constants[] = "junk\r\n0x5 : \"five\\n\"\r\n0x1 : \"one\"";
    struct pfl_trace_strings *strings = pfl_trace_strings_parse(constants, strlen(constants), NULL);
    struct pfl_trace_printer_options options = {sizeof options, name_address, "schedule", strings};
    struct pfl_tracepoint *format = example_tracepoint(print_format, foreign);
    struct pfl_trace_printer *printer = pfl_trace_printer_open(format, &options, NULL);
    assert_non_null(printer);
    uint8_t *copy = malloc(raw.size ? raw.size : 1);
    assert_non_null(copy);
    memcpy(copy, raw.data, raw.size);
    size_t length = pfl_trace_print(printer, (struct pfl_bytes){copy, raw.size}, text, size);
    assert_int_equal(length, strlen(text));

    bool has_problem = pfl_trace_printer_problem(printer);
    free(copy);
    pfl_trace_printer_close(printer);
    pfl_tracepoint_free(format);
    pfl_trace_strings_free(strings);
    return has_problem;
}

/* In both byte orders, and in a buffer of every size up to more than enough. */
static void assert_prints(const char *print_format, const char *expected, bool has_problem)
{
    for (int foreign = 0; foreign <= 1; foreign++) {
        uint8_t bytes[EXAMPLE_SIZE];
        char text[512];
        struct pfl_bytes raw = example_sample(bytes, foreign);
        bool found_problem = print(print_format, foreign, raw, text, sizeof text);
        assert_string_equal(text, expected);
        assert_int_equal(found_problem, has_problem);
        for (size_t size = 1; !foreign && strlen(print_format) < 300 && size < 64; size++) {
            memset(text, '#', sizeof text);
            print(print_format, foreign, raw, text, size);
            assert_int_equal(strlen(text), PFL_MIN(size - 1, strlen(expected)));
            assert_int_equal(text[size], '#');
        }
    }
}

static const char *const examples[][2] = {
    {"\"\"", ""},
    {"\"a\\t\" \"\\\"b\\\" 100%% \\x41\\101\"", "a\t\"b\" 100% AA"},
    {"\"%d %u %hhx %lld\", REC->small, REC->small, REC->small, REC->delta",
     "-2 4294967294 fe -70000"},
    {"\"%s|%-6s|%6.2s|%.*s\", REC->name, REC->name, REC->name, REC->flags, __get_str(path)",
     "bash|bash  |    ba|/etc/"},
    {"\"%s %c%c\", REC->tail, REC->flags ? 'y' : 'n', __get_str(path)[1]", "end ye"},
    {"\"%x %d\", REC->words[1], ((s16 *)__get_rel_dynamic_array(list))[REC->flags - 5]", "200 -1"},
    {"\"%d %d\", REC->delta < 0 ? 1 : 2, REC->delta < 0u", "1 0"},
    {"\"%d %d\", REC->flags - 2 + 1, REC->flags & (1 | 2 | 8)", "4 1"},
    {"\"%s\", !REC->flags ? \"a\" : REC->small == -2 ? \"b\" : \"c\"", "b"},
    {"\"%d %d %d\", (u8)REC->delta, (bool)REC->flags, (enum e)REC->flags ?: 9", "144 1 5"},
    {"\"%d %d %lu\", REC->delta >> 4, REC->delta % 9, sizeof(u64) + ~0UL", "-4375 -7 7"},
    {"\"%lld\", (1LL << 63) / (REC->small + 1)", "-9223372036854775808"},
    {"\"%s\", __print_flags(REC->flags, \"|\", {1, \"A\"}, {1ULL << 63, \"B\"}, {0, ((void *)0)})",
     "A|0x4"},
    {"\"%s\", __print_flags(REC->flags, \",\", {1 << SOME_ENUM, \"A\"}, {4, \"C\"}, { })", "C,0x1"},
    {"\"%s %s\", __print_symbolic(REC->small, {-2, \"ENOENT\"}), __print_symbolic(REC->flags)",
     "ENOENT 0x5"},
    {"\"%s %s\", __print_hex(REC->ip, 99), __print_hex_str(REC->ip, 2)", "0a 00 00 01 0a00"},
    {"\"%s\", __print_array(REC->words, 3, sizeof(u32))", "1 512 3"},
    {"\"%s %u\", __print_dynamic_array(list, 2), __get_dynamic_array_len(path)", "{0xffff,0x7} 12"},
    {"\"%s %s\", __get_bitmask(mask), __get_cpumask(mask)", "00000002,00000007 0-2,33"},
    {"\"%*pbl %*pb\", 8, REC->mask, 36, REC->mask", "0-2 2,00000007"},
    {"\"%p %p\", REC->address, (void *)0", "0xffff0000abcd (nil)"},
    {"\"%ps %pS %pS\", REC->address, REC->address, REC->flags", "schedule schedule+0xcd 0x5"},
    {"\"%s %s\", REC->flags, REC->address", "five ffff0000abcd"},
    {"\"%pI4 %pi4 %pI4l %*phC\", REC->ip, REC->ip, REC->ip, 2, REC->ip",
     "10.0.0.1 010.000.000.001 1.0.0.10 0a:00"},
    {"\"%pM %pI6c\", REC->name, REC->name", "62:61:73:68:00:6a 6261:7368:6a:756e:6b00::"},
    {"\"%pUL\", REC->name", "68736162-6A00-6E75-6B00-000000000000"},
};

static void formats_print_as_in_c(void **state)
{
    (void)state;
    for (size_t i = 0; i < PFL_COUNT(examples); i++)
        assert_prints(examples[i][0], examples[i][1], false);
}

static void numbers_match_printf(void **state)
{
    (void)state;
    struct random random = {1};
    for (int i = 0; i < 4000; i++) {
        struct pfl_buffer conversion = {0};
        pfl_buffer_char(&conversion, '%');
        for (const char *flag = "-0#+ "; *flag; flag++)
            pfl_buffer_repeat(&conversion, *flag, random_below(&random, *flag == '0' ? 2 : 6) == 0);
        if (random_bool(&random))
            pfl_buffer_decimal(&conversion, 1 + random_below(&random, 24));
        if (random_below(&random, 4) == 0)
            pfl_buffer_format(&conversion, ".%u", random_below(&random, 24));
        pfl_buffer_format(&conversion, "ll%c", "diuoxX"[random_below(&random, 6)]);

        uint64_t value =
            random_u64(&random) >> random_below(&random, 2) * random_below(&random, 64);
        value = random_below(&random, 10) ? value : 0;
        uint8_t bytes[EXAMPLE_SIZE];
        struct pfl_bytes raw = example_sample(bytes, false);
        memcpy(bytes + 16, &value, sizeof value);
        char format[64], ours[128], theirs[128];
        snprintf(format, sizeof format, "\"%s\", REC->address", pfl_buffer_text(&conversion));
        snprintf(theirs, sizeof theirs, pfl_buffer_text(&conversion), (unsigned long long)value);
        print(format, false, raw, ours, sizeof ours);
        assert_string_equal(ours, theirs);
        pfl_buffer_close(&conversion, NULL);
    }
}

static void the_rest_prints_by_field(void **state)
{
    (void)state;
    const char *all = "small=-2 flags=5 delta=-70000 address=0xffff0000abcd name=bash "
                      "words={1,512,3} ip={10,0,0,1} path=/etc/passwd list={-1,7} "
                      "mask={8589934599} blob={0x0,0x0,0x0,0x0} tail=end";
    assert_prints("\"a=%d b=%d\", to_ms(REC->flags + REC->small, REC->flags), REC->flags",
                  "a=?(flags=5 small=-2) b=5", true);
    assert_prints("\"%p %d\", (struct page *)64 + REC->flags, REC->name", "?(flags=5) ?(name=bash)",
                  true);
    assert_prints("\"%d\", 8 / (REC->flags - 5)", all, false);
    assert_prints("\"%d\", 1 << REC->delta", all, false);
    assert_prints("\"%d\", REC->words[3]", all, false);
    assert_prints("\"%pI6\", REC->ip", all, false);
    assert_prints("\"%d %d\", REC->flags", all, true);
    assert_prints("\"%n\", REC->flags", all, true);
    assert_prints("\"unclosed", all, true);
    assert_prints("", all, true);

    uint8_t bytes[EXAMPLE_SIZE];
    char text[64];
    example_sample(bytes, false);
    print("\"%d\", REC->delta", false, (struct pfl_bytes){bytes, 12}, text, 36);
    assert_string_equal(text, "small=-2 flags=5 delta=? address=? ");
}

static void nesting_is_bounded(void **state)
{
    (void)state;
    static const char *const openers[] = {
        "(", "-", "(int)", "1 ? 1 : ", "REC->flags + ", "REC->words[", "__print_symbolic(1, {"};
    for (size_t i = 0; i < PFL_COUNT(openers); i++) {
        struct pfl_buffer format = {0};
        pfl_buffer_string(&format, "\"%d\", ");
        for (int depth = 0; depth < 10000; depth++)
            pfl_buffer_string(&format, openers[i]);
        pfl_buffer_char(&format, '1');
        uint8_t bytes[EXAMPLE_SIZE];
        char text[64];
        assert_true(print(pfl_buffer_text(&format), false, example_sample(bytes, false), text,
                          sizeof text));
        pfl_buffer_close(&format, NULL);
    }
}

static void damaged_formats_and_samples_stay_in_bounds(void **state)
{
    (void)state;
    static const char alphabet[] = "\"'\\%*.(){}[],?:<>&|-/019sdpIhb ";
    struct random random = {2};
    for (int i = 0; i < 20000; i++) {
        char format[256], text[200];
        uint8_t bytes[EXAMPLE_SIZE];
        snprintf(format, sizeof format, "%s",
                 examples[random_below(&random, PFL_COUNT(examples))][0]);
        for (uint32_t count = random_below(&random, 3); count && *format; count--)
            format[random_below(&random, strlen(format))] =
                alphabet[random_below(&random, sizeof alphabet)];
        struct pfl_bytes raw = example_sample(bytes, false);
        random_fill(&random, bytes + random_below(&random, 68), 4);
        raw.size -= random_below(&random, 8) ? 0 : random_below(&random, EXAMPLE_SIZE + 1);
        print(format, false, raw, text, sizeof text);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(formats_print_as_in_c),
        cmocka_unit_test(numbers_match_printf),
        cmocka_unit_test(the_rest_prints_by_field),
        cmocka_unit_test(nesting_is_bounded),
        cmocka_unit_test(damaged_formats_and_samples_stay_in_bounds),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
