/* Attrs and the TSC. */
#include "spelling.h"

#include <linux/perf_event.h>
#include <stdlib.h>

static const enum pfl_byte_order orders[] = {PFL_LITTLE_ENDIAN, PFL_BIG_ENDIAN};

/* Random bytes are an attr; this only takes out what pfl_attr_check() refuses. */
static void make_valid(struct pfl_attr *attr)
{
    attr->sample_period >>= 1;
    attr->sample_type &= ~(uint64_t)PFL_SAMPLE_WEIGHT;
    attr->sample_type |= PFL_SAMPLE_TID;
    if (!attr->branch_sample_type)
        attr->sample_type &= ~(uint64_t)PFL_SAMPLE_BRANCH_STACK;
    if (!attr->sample_regs_user)
        attr->sample_type &= ~(uint64_t)PFL_SAMPLE_REGS_USER;
    if (!attr->sample_regs_intr)
        attr->sample_type &= ~(uint64_t)PFL_SAMPLE_REGS_INTR;
    attr->sample_stack_user &= 0xfff8;
    attr->inherit |= attr->inherit_thread;
    attr->remove_on_exec |= attr->sigtrap;
    attr->enable_on_exec &= !attr->remove_on_exec;
    attr->aux_pause &= !attr->aux_output;
    attr->aux_resume &= !attr->aux_output && !attr->aux_pause;
}

static void check_truncations(const struct pfl_attr *attr, enum pfl_byte_order order,
                              const uint8_t *bytes)
{
    for (size_t size = 1; size < attr->size; size++) {
        struct pfl_attr decoded;
        uint8_t *cut = copy_exactly(bytes, size);
        assert_int_equal(pfl_attr_decode(&decoded, order, cut, size, NULL), PFL_TRUNCATED);
        assert_int_equal(pfl_attr_encode(attr, order, cut, size, NULL), PFL_TRUNCATED);
        free(cut);
    }
}

static void attrs_of_every_size_survive_both_orders(void **state)
{
    (void)state;
    struct random random = {1};
    for (uint32_t round = 0; round < 150; round++) {
        uint32_t size = 64 + 8 * (round % 15);
        uint8_t original[176], bytes[176];
        struct pfl_attr attr, decoded;
        random_fill(&random, original, size);
        memcpy(original + 4, &size, 4);
        assert_int_equal(pfl_attr_decode(&attr, PFL_NATIVE_ENDIAN, original, size, NULL), size);
        make_valid(&attr);
        for (size_t i = 0; i < PFL_COUNT(orders); i++) {
            int used = pfl_attr_encode(&attr, orders[i], bytes, sizeof bytes, NULL);
            if (orders[i] != PFL_NATIVE_ENDIAN && size > PFL_ATTR_SIZE_KNOWN) {
                assert_int_equal(used, PFL_UNSUPPORTED);
                continue;
            }
            assert_int_equal(used, size);
            assert_int_equal(pfl_attr_decode(&decoded, orders[i], bytes, size, NULL), size);
            assert_memory_equal(&decoded, &attr, offsetof(struct pfl_attr, tail));
            assert_int_equal(decoded.tail.size, attr.tail.size);
            assert_memory_equal(decoded.tail.data, attr.tail.data, attr.tail.size);
            check_truncations(&attr, orders[i], bytes);
        }
    }
}

static void check_as_kernel(struct pfl_attr ours, struct perf_event_attr theirs)
{
    uint8_t bytes[sizeof theirs];
    ours.size = theirs.size = sizeof theirs;
    assert_int_equal(pfl_attr_encode(&ours, PFL_NATIVE_ENDIAN, bytes, sizeof bytes, NULL),
                     sizeof bytes);
    assert_memory_equal(bytes, &theirs, sizeof bytes);
}

#define AS_KERNEL(...) \
    check_as_kernel((struct pfl_attr){__VA_ARGS__}, (struct perf_event_attr){__VA_ARGS__})

static void fields_lie_where_the_kernel_header_has_them(void **state)
{
    (void)state;
    AS_KERNEL(.type = 1, .config = 2, .sample_period = 3, .sample_type = 4, .read_format = 5,
              .wakeup_events = 6, .bp_type = 7, .config1 = 8, .config2 = 9,
              .branch_sample_type = 10, .sample_regs_user = 11, .sample_stack_user = 12,
              .clockid = -13, .sample_regs_intr = 14, .aux_watermark = 15, .sample_max_stack = 16,
              .aux_sample_size = 17, .sig_data = 18);
#define FLAG(name) AS_KERNEL(.name = 1)
    FLAG(disabled), FLAG(inherit), FLAG(pinned), FLAG(exclusive), FLAG(exclude_user);
    FLAG(exclude_kernel), FLAG(exclude_hv), FLAG(exclude_idle), FLAG(mmap), FLAG(comm), FLAG(freq);
    FLAG(inherit_stat), FLAG(enable_on_exec), FLAG(task), FLAG(watermark), FLAG(precise_ip);
    FLAG(mmap_data), FLAG(sample_id_all), FLAG(exclude_host), FLAG(exclude_guest);
    FLAG(exclude_callchain_kernel), FLAG(exclude_callchain_user), FLAG(mmap2), FLAG(comm_exec);
    FLAG(use_clockid), FLAG(context_switch), FLAG(write_backward), FLAG(namespaces), FLAG(ksymbol);
    FLAG(bpf_event), FLAG(aux_output), FLAG(cgroup), FLAG(text_poke), FLAG(build_id);
    FLAG(remove_on_exec);
    AS_KERNEL(.inherit = 1, .inherit_thread = 1);
    AS_KERNEL(.remove_on_exec = 1, .sigtrap = 1);
}

static void big_endian_flags_fill_from_the_top(void **state)
{
    (void)state;
    const uint8_t bytes[144] = {
        [7] = 144, [40] = 0x80, 0x01, 0x20, [44] = 0x02, [116] = 0x40, [135] = 3, [143] = 4};
    struct pfl_attr attr;
    assert_int_equal(pfl_attr_decode(&attr, PFL_BIG_ENDIAN, bytes, sizeof bytes, NULL), 144);
    static const struct pfl_attr expected = {.size = 144,
                                             .disabled = true,
                                             .precise_ip = 2,
                                             .sample_id_all = true,
                                             .defer_callchain = true,
                                             .aux_pause = true,
                                             .config3 = 3,
                                             .config4 = 4};
    assert_memory_equal(&attr, &expected, offsetof(struct pfl_attr, tail));
}

static void sizes_are_checked(void **state)
{
    (void)state;
    uint8_t bytes[144] = {0};
    struct pfl_attr attr;
    assert_int_equal(pfl_attr_decode(&attr, PFL_LITTLE_ENDIAN, bytes, 144, NULL), 64);
    bytes[4] = 56;
    assert_int_equal(pfl_attr_decode(&attr, PFL_LITTLE_ENDIAN, bytes, 144, NULL), PFL_MALFORMED);
    bytes[6] = 1;
    assert_int_equal(pfl_attr_decode(&attr, PFL_LITTLE_ENDIAN, bytes, 144, NULL), PFL_MALFORMED);

    attr = (struct pfl_attr){.sample_regs_user = 1};
    assert_int_equal(pfl_attr_encode(&attr, PFL_BIG_ENDIAN, bytes, 144, NULL), 96);
    attr.size = 80;
    assert_int_equal(pfl_attr_encode(&attr, PFL_BIG_ENDIAN, bytes, 144, NULL), PFL_INVALID);
}

static void the_least_size_is_a_published_one(void **state)
{
    (void)state;
    const uint8_t tail[16] = {1};
    assert_int_equal(pfl_attr_least_size(&(struct pfl_attr){.size = 128, .config1 = 1}), 64);
    assert_int_equal(pfl_attr_least_size(&(struct pfl_attr){.sample_regs_user = 1}), 96);
    assert_int_equal(pfl_attr_least_size(&(struct pfl_attr){.aux_pause = true}), 120);
    assert_int_equal(pfl_attr_least_size(&(struct pfl_attr){.tail = {tail, sizeof tail}}), 152);
}

static void an_attr_tells_its_name_and_unit(void **state)
{
    (void)state;
    static const struct {
        struct pfl_attr attr;
        const char *name, *unit;
    } events[] = {
        {{.config = UINT64_C(8) << 32, .precise_ip = 2}, "cycles:pp", "cycles"},
        {{.config = 1, .exclude_kernel = true, .exclude_hv = true},
         "instructions:u",
         "instructions"},
        {{.config = 3}, "cache-misses", "events"},
        {{.type = PFL_TYPE_SOFTWARE, .config = 1}, "task-clock", "ns"},
        {{.type = PFL_TYPE_SOFTWARE, .config = 2}, "page-faults", "events"},
        {{.type = PFL_TYPE_HW_CACHE, .config = 0x10102}, "LLC-store-misses", "events"},
        {{.type = PFL_TYPE_RAW, .config = 0xc0}, "rc0", "events"},
        {{.type = 9}, "pmu-9/config=0x0/", "events"},
    };
    for (size_t i = 0; i < PFL_COUNT(events); i++) {
        char name[64];
        pfl_attr_name(&events[i].attr, name);
        assert_string_equal(name, events[i].name);
        assert_string_equal(pfl_attr_unit(&events[i].attr), events[i].unit);
    }
}

static void a_visitor_sees_the_names_that_apply(void **state)
{
    (void)state;
    struct pfl_attr attr = {
        .type = PFL_TYPE_BREAKPOINT, .sample_freq = 99, .freq = true, .bp_addr = 7, .clockid = -1};
    struct pfl_buffer text = {0};
    pfl_attr_visit(&attr, describe_field, &text);
    assert_contains(pfl_buffer_text(&text), "sample_freq=99 ");
    assert_contains(pfl_buffer_text(&text), " bp_addr=7 bp_len=0 ");
    assert_contains(pfl_buffer_text(&text), " clockid=-1 ");
    free(text.bytes);
}

static void check_refused(struct pfl_attr attr, const char *words)
{
    uint8_t bytes[PFL_ATTR_SIZE_KNOWN];
    struct pfl_error err;
    assert_int_equal(pfl_attr_encode(&attr, PFL_NATIVE_ENDIAN, bytes, sizeof bytes, &err),
                     PFL_INVALID);
    assert_contains(err.detail, words);
}

#define REFUSED(words, ...) check_refused((struct pfl_attr){__VA_ARGS__}, words)

static void invalid_combinations_are_named(void **state)
{
    (void)state;
    REFUSED("precise_ip", .precise_ip = 4);
    REFUSED("sample_period", .sample_period = UINT64_MAX);
    REFUSED("WEIGHT_STRUCT", .sample_type = PFL_SAMPLE_WEIGHT | PFL_SAMPLE_WEIGHT_STRUCT);
    REFUSED("branch_sample_type", .sample_type = PFL_SAMPLE_BRANCH_STACK,
            .branch_sample_type = PFL_BRANCH_USER);
    REFUSED("sample_regs_user", .sample_type = PFL_SAMPLE_REGS_USER);
    REFUSED("sample_regs_intr", .sample_type = PFL_SAMPLE_REGS_INTR);
    REFUSED("multiple of 8", .sample_type = PFL_SAMPLE_STACK_USER, .sample_stack_user = 12);
    REFUSED("65528", .sample_type = PFL_SAMPLE_STACK_USER, .sample_stack_user = 65536);
    REFUSED("needs TID", .sample_type = PFL_SAMPLE_READ, .inherit = true);
    REFUSED("inherit_thread", .inherit_thread = true);
    REFUSED("enable_on_exec", .remove_on_exec = true, .enable_on_exec = true);
    REFUSED("sigtrap", .sigtrap = true);
    REFUSED("aux_resume", .aux_pause = true, .aux_resume = true);
    REFUSED("aux_output", .aux_output = true, .aux_pause = true);
    REFUSED("unknown_flags", .unknown_flags = 1);
}

#ifdef __SIZEOF_INT128__
static uint64_t of_any_width(struct random *random)
{
    uint64_t value = random_u64(random);
    return value >> random_below(random, 64);
}
#endif

static void tsc_agrees_with_wide_arithmetic(void **state)
{
    (void)state;
#ifdef __SIZEOF_INT128__
    struct random random = {2};
    for (int round = 0; round < 50000; round++) {
        struct pfl_time_conv conv = {.extended = true, .cap_user_time_zero = true};
        conv.time_shift = random_below(&random, 64);
        conv.time_mult = of_any_width(&random) | 1;
        conv.time_zero = random_u64(&random);
        conv.time_cycles = random_u64(&random);
        conv.time_mask = UINT64_MAX >> random_below(&random, 40);
        conv.cap_user_time_short = random_bool(&random);

        uint64_t given = of_any_width(&random), result;
        __uint128_t tsc = conv.cap_user_time_short
                              ? conv.time_cycles + ((given - conv.time_cycles) & conv.time_mask)
                              : given;
        assert_int_equal(pfl_time_from_tsc(&conv, given, &result, NULL), 0);
        assert_int_equal(result,
                         conv.time_zero + (uint64_t)(tsc * conv.time_mult >> conv.time_shift));
        __uint128_t elapsed = given - conv.time_zero;
        assert_int_equal(pfl_time_to_tsc(&conv, given, &result, NULL), 0);
        assert_int_equal(result, (uint64_t)((elapsed << conv.time_shift) / conv.time_mult));
    }
#else
    skip();
#endif
}

static void unusable_conversions_are_refused(void **state)
{
    (void)state;
    const struct pfl_time_conv unusable[] = {
        {.time_mult = 0}, {.time_mult = 1, .time_shift = 64}, {.time_mult = 1, .extended = true}};
    for (size_t i = 0; i < PFL_COUNT(unusable); i++) {
        uint64_t result;
        assert_int_equal(pfl_time_from_tsc(&unusable[i], 1, &result, NULL), PFL_INVALID);
        assert_int_equal(pfl_time_to_tsc(&unusable[i], 1, &result, NULL), PFL_INVALID);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(attrs_of_every_size_survive_both_orders),
        cmocka_unit_test(fields_lie_where_the_kernel_header_has_them),
        cmocka_unit_test(big_endian_flags_fill_from_the_top),
        cmocka_unit_test(sizes_are_checked),
        cmocka_unit_test(the_least_size_is_a_published_one),
        cmocka_unit_test(an_attr_tells_its_name_and_unit),
        cmocka_unit_test(a_visitor_sees_the_names_that_apply),
        cmocka_unit_test(invalid_combinations_are_named),
        cmocka_unit_test(tsc_agrees_with_wide_arithmetic),
        cmocka_unit_test(unusable_conversions_are_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
