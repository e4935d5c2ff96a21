#include "base/buffer.h"
#include "base/bytes.h"
#include "tracepoint_testing.h"

#include <linux/perf_event.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

static bool matches(const struct pfl_tracepoint *format, const char *expression,
                    const struct pfl_sample *sample, const char *comm)
{
    struct pfl_error err;
    struct pfl_trace_filter *filter = pfl_trace_filter_open(format, expression, &err);
    if (!filter)
        fail_msg("%s: %s", expression, err.detail);
    bool result = pfl_trace_filter_matches(filter, sample, comm);
    pfl_trace_filter_close(filter);
    return result;
}

static void expressions_in_both_orders(void **state)
{
    (void)state;
    static const char *const pairs[][2] = {
        /* true, false */
        {"flags == 5", "flags != 5"},
        {"flags == 0x10005", "flags > 05"},
        {"small < 0", "small >= -1"},
        {"delta <= -70000", "delta < -70000"},
        {"flags & 4", "flags & 2"},
        {"address > 0xffff00000000", "address == 0"},
        {"name == \"bash\"", "name == 'bas'"},
        {"name != sh", "name != bash"},
        {"path ~ \"/e*/[o-q]as?wd\"", "path ~ \"/etc/[!p]*\""},
        {"path ~ \"!*.so\"", "tail ~ \"!e*\""},
        {"COMM == \"cat\" && CPU == 3", "comm ~ \"c\" || common_cpu < 3"},
        {"CPU & CPUS{1,3-5}", "CPU == CPUS{3-5}"},
        {"flags == CPUS{5}", "flags & CPUS{4}"},
        {"mask == CPUS{0-2,33}", "mask == CPUS{0-2}"},
        {"mask & CPUS{33}", "mask & CPUS{32}"},
        {"flags == 5 || flags == 6 && small == 0", "(flags == 5 || flags == 6) && small == 0"},
        {"!(flags == 1 || flags == 2)\r\n", "!!(!flags == 5)"},
    };
    for (int foreign = 0; foreign <= 1; foreign++) {
        uint8_t bytes[EXAMPLE_SIZE];
        struct pfl_tracepoint *format = example_tracepoint("", foreign);
        struct pfl_sample sample = {
            .fields = PFL_SAMPLE_CPU, .cpu = 3, .raw = example_sample(bytes, foreign)};
        for (size_t i = 0; i < 2 * PFL_COUNT(pairs); i++) {
            if (matches(format, pairs[i / 2][i % 2], &sample, "cat") != (i % 2 == 0))
                fail_msg("%s", pairs[i / 2][i % 2]);
        }
        sample = (struct pfl_sample){.raw = {bytes, 60}};
        assert_false(matches(format, "CPU == 0 || COMM != x || path != x", &sample, NULL));
        pfl_tracepoint_free(format);
    }
}

static void a_filter_tells_what_it_needs(void **state)
{
    (void)state;
    const char *const expressions[] = {"name == CPU", "CPU == 1", "COMM == a",
                                       "comm == a || cpu > 1"};
    struct pfl_tracepoint *format = example_tracepoint("", false);
    for (size_t i = 0; i < PFL_COUNT(expressions); i++) {
        struct pfl_trace_filter *filter = pfl_trace_filter_open(format, expressions[i], NULL);
        assert_int_equal(pfl_trace_filter_needs_cpu(filter), i % 2);
        assert_int_equal(pfl_trace_filter_needs_comm(filter), i / 2);
        pfl_trace_filter_close(filter);
    }
    pfl_tracepoint_free(format);
}

static void mistakes_are_explained(void **state)
{
    (void)state;
    char deep[1000] = "";
    memset(deep, '(', sizeof deep - 1);
    const struct {
        const char *expression, *message;
        enum pfl_cause cause;
    } cases[] = {
        {"flag == 1", "test:example has no field \"flag\"; it has small, flags, d", PFL_INVALID},
        {"", "ends where it needs a field", PFL_INVALID},
        {"flags = 1", "\"flags\" (u16) needs one of ==", PFL_INVALID},
        {"flags == -1", "is unsigned", PFL_INVALID},
        {"flags == 1x", "needs a number", PFL_INVALID},
        {"flags == 99999999999999999999", "needs a number", PFL_INVALID},
        {"flags ~ 1", "~ is for strings", PFL_INVALID},
        {"flags == \"a\"", "is not a string", PFL_INVALID},
        {"name < \"a\"", "takes only == != ~", PFL_INVALID},
        {"name == \"a", "a closing quote", PFL_INVALID},
        {"words == 1", "neither a number nor a string", PFL_INVALID},
        {"(flags == 1", "needs \")\"", PFL_INVALID},
        {"flags == 1 small", "needs && or || at \"small\"", PFL_INVALID},
        {"CPU & CPUS{3-1}", "a list such as", PFL_INVALID},
        {deep, "too deeply", PFL_INVALID},
        {"address == \"a\"", "only the kernel", PFL_UNSUPPORTED},
        {"address.ustring ~ \"a\"", "only the kernel", PFL_UNSUPPORTED},
    };
    struct pfl_tracepoint *format = example_tracepoint("", false);
    for (size_t i = 0; i < PFL_COUNT(cases); i++) {
        struct pfl_error err;
        assert_null(pfl_trace_filter_open(format, cases[i].expression, &err));
        assert_contains(err.detail, cases[i].message);
        assert_int_equal(err.cause, cases[i].cause);
    }
    pfl_tracepoint_free(format);
}

#define PICK(random, choices) (choices)[random_below(random, PFL_COUNT(choices))]

static void add_random_comparison(struct pfl_buffer *text, struct random *random)
{
    static const char *const fields[] = {"fd", "offset", "whence"};
    static const char *const operators[] = {"==", "!=", "<", "<=", ">", ">=", "&"};
    static const char *const pieces[] = {"a", "b",    "1",    "*",     "*",
                                         "?", "[ab]", "[!a]", "[0-9]", "!"};
    if (random_bool(random)) {
        pfl_buffer_format(text, "%s %s %u", PICK(random, fields), PICK(random, operators),
                          random_below(random, 4));
        return;
    }
    pfl_buffer_format(text, "COMM %s \"", random_below(random, 4) ? "~" : "!=");
    size_t start = text->size;
    for (uint32_t count = 1 + random_below(random, 3); count; count--)
        pfl_buffer_string(text, PICK(random, pieces));
    /* Some kernels, such as 7.3, never match COMM with a star and then a plain suffix. */
    if (text->bytes[start + (text->bytes[start] == '!' && start + 1 < text->size)] == '*')
        pfl_buffer_string(text, "[ab]");
    pfl_buffer_char(text, '"');
}

static void add_random_filter(struct pfl_buffer *text, struct random *random)
{
    size_t depth = 0;
    for (uint32_t count = 1 + random_below(random, 5); count--;) {
        for (; random_below(random, 3) == 0; depth++)
            pfl_buffer_string(text, random_bool(random) ? "(" : "!(");
        add_random_comparison(text, random);
        for (; depth && (!count || random_bool(random)); depth--)
            pfl_buffer_char(text, ')');
        if (count)
            pfl_buffer_string(text, random_bool(random) ? " && " : " || ");
    }
}

/* Makes a harmless lseek() under a random name, and says whether the filter takes its sample. */
static bool call_and_match(const struct pfl_tracepoint *format, const char *expression,
                           struct random *random)
{
    static const char *const names[] = {"a", "b", "ab", "ba", "1", "1a", "a1b", "!a", "aab"};
    static const char *const fields[] = {"fd", "offset", "whence"};
    uint64_t values[] = {1000, random_below(random, 4), random_below(random, 4)};
    const char *name = PICK(random, names);
    prctl(PR_SET_NAME, name);
    syscall(SYS_lseek, (long)values[0], (long)values[1], (long)values[2]);

    uint8_t raw[64] = {0};
    for (size_t i = 0; i < PFL_COUNT(fields); i++) {
        const struct pfl_trace_field *field = pfl_tracepoint_field(format, fields[i]);
        pfl_store(raw + field->offset, field->size, false, values[i]);
    }
    return matches(format, expression, &(struct pfl_sample){.raw = {raw, sizeof raw}}, name);
}

static void the_kernel_agrees(void **state)
{
    (void)state;
    const char *path = TRACEFS "/events/syscalls/sys_enter_lseek/format";
    if (!mount_tracefs() || access(path, R_OK) != 0)
        skip();
    struct pfl_tracepoint *format = read_tracepoint(path);
    struct perf_event_attr attr = {PERF_TYPE_TRACEPOINT, sizeof attr, .config = format->id};
    /* While one stays open, closing another does not wait for the tracepoint's removal. */
    int anchor = (int)syscall(SYS_perf_event_open, &attr, 0, -1, -1, 0);
    struct random random = {3};
    for (int i = 0; anchor >= 0 && i < 500; i++) {
        struct pfl_buffer text = {0};
        add_random_filter(&text, &random);
        const char *expression = pfl_buffer_text(&text);
        int fd = (int)syscall(SYS_perf_event_open, &attr, 0, -1, -1, 0);
        assert_int_equal(ioctl(fd, PERF_EVENT_IOC_SET_FILTER, expression), 0);
        for (uint64_t call = 0, ours = 0, theirs; call < 20; call++) {
            ours += call_and_match(format, expression, &random);
            assert_int_equal(read(fd, &theirs, sizeof theirs), sizeof theirs);
            if (ours != theirs)
                fail_msg("%s", expression);
        }
        close(fd);
        pfl_buffer_close(&text, NULL);
    }
    pfl_tracepoint_free(format);
    if (anchor < 0)
        skip();
    close(anchor);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(expressions_in_both_orders),
        cmocka_unit_test(a_filter_tells_what_it_needs),
        cmocka_unit_test(mistakes_are_explained),
        cmocka_unit_test(the_kernel_agrees),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
