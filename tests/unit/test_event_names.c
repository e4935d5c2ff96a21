/* Event names, against a made-up sysfs and tracefs. */
#include "testing.h"

#include "base/compiler.h"

#include <perflens/event.h>

#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

static char root[] = "/tmp/perflens-sysfs-XXXXXX";

static const char *const files[][2] = {
    {"plain/cpu/type", "4"},
    {"plain/cpu/format/event", "config:0-7,32-35"},
    {"plain/cpu/format/umask", "config:8-15"},
    {"plain/cpu/format/inv", "config:23"},
    {"plain/cpu/format/ldlat", "config1:0-15"},
    {"plain/cpu/format/odd", "config:70"},
    {"plain/cpu/events/mem-loads", "event=0xcd,umask=0x1,ldlat=3"},
    {"plain/cpu/events/needy", "event=0x1,umask=?"},
    {"plain/uncore_imc_0/type", "20"},
    {"plain/uncore_imc_0/cpumask", "0,8"},
    {"plain/uncore_imc_0/events/reads", "config=0x304"},
    {"plain/uncore_imc_0/events/reads.scale", "6.103515625e-5"},
    {"plain/uncore_imc_0/events/reads.unit", "MiB"},
    {"plain/uncore_imc_1/type", "21"},
    {"plain/uncore_imc_1/cpumask", "0,8"},
    {"plain/uncore_imc_1/events/reads", "config=0x304"},
    {"plain/uncore_imc_free_0/type", "22"},
    {"hybrid/cpu_core/type", "4"},
    {"hybrid/cpu_core/cpus", "0-3"},
    {"hybrid/cpu_atom/type", "10"},
    {"hybrid/cpu_atom/cpus", "4-5"},
    {"hybrid/cpu_lowpower/type", "11"},
    {"hybrid/cpu_lowpower/cpus", ""},
    {"tracefs/events/enable", "0"},
    {"tracefs/events/sched/enable", "0"},
    {"tracefs/events/sched/sched_switch/format", "name: sched_switch\nID: 300\nformat:"},
    {"tracefs/events/sched/sched_switch/id", "300"},
    {"tracefs/events/sched/sched_waking/format", "name: sched_waking\nID: 301\nformat:"},
    {"tracefs/events/sched/sched_waking/id", "301"},
};

static int make_tree(void **state)
{
    (void)state;
    assert_non_null(mkdtemp(root));
    for (size_t i = 0; i < PFL_COUNT(files); i++) {
        char path[256];
        snprintf(path, sizeof path, "%s/%s", root, files[i][0]);
        for (char *slash = path + sizeof root; (slash = strchr(slash, '/')); *slash++ = '/') {
            *slash = '\0';
            mkdir(path, 0700);
        }
        FILE *file = fopen(path, "w");
        assert_non_null(file);
        fprintf(file, "%s\n", files[i][1]);
        fclose(file);
    }
    return setenv("LIBPFM_FORCE_PMU", "skl", 1);
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *place)
{
    (void)status, (void)kind, (void)place;
    return remove(path);
}

static int remove_tree(void **state)
{
    (void)state;
    return nftw(root, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
}

static struct pfl_event_list *list_on(const char *machine, const char *tracefs_name)
{
    char pmus[128], tracefs[128];
    snprintf(pmus, sizeof pmus, "%s/%s", root, machine);
    snprintf(tracefs, sizeof tracefs, "%s/%s", root, tracefs_name);
    struct pfl_event_list_options options = {
        .size = sizeof options, .pmu_directory = pmus, .tracefs = tracefs};
    struct pfl_event_list *list = pfl_event_list_open(&options, NULL);
    assert_non_null(list);
    return list;
}

static struct pfl_event_list *parsed(const char *machine, const char *text)
{
    struct pfl_event_list *list = list_on(machine, "tracefs");
    struct pfl_error err;
    if (pfl_event_list_parse(list, text, &err) < 0)
        fail_msg("%s: %s", text, err.detail);
    return list;
}

/* Each event as "NAME TYPE:CONFIG", then "@FIRST_CPU" if it has CPUs; "+" joins a group. */
static void assert_events(const char *machine, const char *text, const char *expected)
{
    struct pfl_event_list *list = parsed(machine, text);
    char found[512] = "";
    FILE *file = fmemopen(found, sizeof found, "w");
    const struct pfl_event_spec *event;
    for (size_t i = 0; (event = pfl_event_list_at(list, i)); i++) {
        fprintf(file, "%s%s %u:%llx",
                event->leader != i ? " + "
                : i                ? ", "
                                   : "",
                event->name, event->attr.type, (unsigned long long)event->attr.config);
        if (event->cpus.count)
            fprintf(file, "@%d", event->cpus.items[0]);
        assert_in_range(i, event->leader, event->leader + event->group_size - 1);
    }
    fclose(file);
    assert_string_equal(found, expected);
    pfl_event_list_close(list);
}

static struct pfl_attr attr_of(const char *text, size_t index)
{
    struct pfl_event_list *list = parsed("plain", text);
    struct pfl_attr attr = pfl_event_list_at(list, index)->attr;
    pfl_event_list_close(list);
    return attr;
}

static void names_give_their_events(void **state)
{
    (void)state;
    assert_events("plain", " cpu-cycles ,\r\n cs,r1a8:u\n", "cpu-cycles 0:0, cs 1:3, r1a8:u 4:1a8");
    assert_events("plain", "l1d-write-miss,LLC,branch-misses,branch-load-misses",
                  "l1d-write-miss 3:10100, LLC 3:2, branch-misses 0:5, branch-load-misses 3:10005");
    assert_events("plain", "cpu/event=0x1c2,umask=3,inv/k,cpu/r12/,cpu/cycles/",
                  "cpu/event=0x1c2,umask=3,inv/k 4:1008003c2, cpu/r12/ 4:12, cpu/cycles/ 0:0");
    assert_events("plain", "mem-loads:p,cpu/umask=2,needy,name=n/u",
                  "cpu/mem-loads/p 4:1cd, n 4:201");
    assert_events("plain", "imc/reads/",
                  "uncore_imc_0/reads/ 20:304@0, uncore_imc_1/reads/ 21:304@0");
    assert_events("plain", "g{cycles,cs}:u,*:*,sched:sched_waking:k",
                  "cycles:u 0:0 + cs:u 1:3, sched:sched_switch 2:12c, sched:sched_waking 2:12d, "
                  "sched:sched_waking:k 2:12d");
}

static void generic_events_cover_every_kind_of_core(void **state)
{
    (void)state;
    assert_events("hybrid", "branches:u,cs",
                  "cpu_atom/branches/u 0:a00000004@4, cpu_core/branches/u 0:400000004@0, cs 1:3");
    assert_events("hybrid", "r3c,cpu_core/LLC-loads/",
                  "cpu_atom/r3c/ 10:3c@4, cpu_core/r3c/ 4:3c@0, cpu_core/LLC-loads/ 3:400000002@0");
    assert_events("hybrid", "{cycles,cs,cpu_core/r1/}",
                  "cpu_atom/cycles/ 0:a00000000@4 + cs 1:3@4, "
                  "cpu_core/cycles/ 0:400000000@0 + cs 1:3@0 + cpu_core/r1/ 4:1@0");
}

static void what_is_parsed_is_named_the_same(void **state)
{
    (void)state;
    static const char *const names[] = {"ref-cycles:u", "cgroup-switches:pp",
                                        "node-prefetch-misses:kh", "rffffffffffffffff:G"};
    for (size_t i = 0; i < PFL_COUNT(names); i++) {
        char name[64];
        struct pfl_attr attr = attr_of(names[i], 0);
        pfl_attr_name(&attr, name);
        assert_string_equal(name, names[i]);
    }
}

static void terms_and_modifiers_reach_the_attr(void **state)
{
    (void)state;
    struct pfl_attr attr = attr_of("cpu/mem-loads,ldlat=30,freq=99/ppI", 0);
    assert_true(attr.config1 == 30 && attr.freq && attr.sample_freq == 99);
    assert_true(attr.precise_ip == 2 && attr.exclude_guest && attr.exclude_idle);
    attr = attr_of("{cycles:u,cs}:kD", 0);
    assert_true(!attr.exclude_user && !attr.exclude_kernel && attr.exclude_hv && attr.pinned);
    attr = attr_of("{cycles:u,cs}:kD", 1);
    assert_true(attr.exclude_user && !attr.pinned);
    attr = attr_of("mem:0x1000/2:w/period=5/u", 0);
    assert_true(attr.bp_addr == 0x1000 && attr.bp_len == 2 && attr.bp_type == 2);
    assert_true(attr.sample_period == 5 && attr.exclude_kernel);

    struct pfl_event_list *list = parsed("plain", "reads");
    const struct pfl_event_spec *event = pfl_event_list_at(list, 0);
    assert_true(event->is_per_cpu && event->cpus.count == 2 && event->scale == 1.0 / 16384);
    assert_string_equal(event->unit, "MiB");
    pfl_event_list_close(list);
}

static void wrong_names_say_why_and_add_nothing(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"", "where an event should be"},
        {"cs,,cs", "expected an event at ',cs'"},
        {"cs cs", "expected ','"},
        {"{cs,cycles", "',' or '}'"},
        {"{cs,{cs}}", "expected an event"},
        {"cs,nope", "no event 'nope'"},
        {"iTLB-stores", "no event"},
        {"sched:nope*", "no event 'sched:nope*'"},
        {"nope/x/", "no event or PMU 'nope'"},
        {"cycles:x", "'x' is none of the modifiers"},
        {"cycles:R", "`perflens record -W` records the latencies"},
        {"cycles:pppp", "ppp"},
        {"cpu/event=1", "ends the terms"},
        {"cpu/umask=256/", "umask is at most 0xff"},
        {"cpu/umask=-1/", "takes a number"},
        {"cpu/nope=1/", "the terms are event, inv, ldlat"},
        {"cpu/needy/", "needs a value for umask"},
        {"cpu/odd/", "unknown form"},
        {"cs/name=/", "name is empty"},
        {"mem:0x10:wx", "a breakpoint is"},
        {"kprobe:", "missing"},
        {"kprobe:f", "this kernel has no kprobes"},
    };
    struct pfl_event_list *list = parsed("plain", "cs");
    struct pfl_error err;
    for (size_t i = 0; i < PFL_COUNT(cases); i++) {
        assert_true(pfl_event_list_parse(list, cases[i][0], &err) < 0);
        assert_contains(err.detail, cases[i][1]);
        assert_int_equal(pfl_event_list_count(list), 1);
    }
    pfl_event_list_close(list);

    list = list_on("plain", "absent");
    assert_int_equal(pfl_event_list_parse(list, "sched:sched_switch", &err), PFL_SYSTEM);
    assert_contains(err.detail, "mount -t tracefs");
    pfl_event_list_close(list);
}

static void any_text_parses_or_fails_cleanly(void **state)
{
    (void)state;
    static const char *const pieces[] = {"cs", "cpu", "cycles", "/", "/",     ",",     ":",
                                         "{",  "}",   "u",      "=", "name",  "event", "mem",
                                         "1",  "'",   "*",      " ", "sched", "r"};
    struct random random = {1};
    struct pfl_event_list *list = list_on("hybrid", "tracefs");
    for (int i = 0; i < 5000; i++) {
        char text[64] = "", *end = text;
        for (uint32_t left = 1 + random_below(&random, 7); left; left--)
            end = stpcpy(end, pieces[random_below(&random, PFL_COUNT(pieces))]);
        size_t before = pfl_event_list_count(list);
        bool is_parsed = pfl_event_list_parse(list, text, NULL) == 0;
        assert_int_equal(is_parsed, pfl_event_list_count(list) > before);
    }
    pfl_event_list_close(list);
}

static void a_full_attr_gets_its_name_format_and_cpus(void **state)
{
    (void)state;
    struct pfl_event_list *list = list_on("hybrid", "tracefs");
    struct pfl_attr attr = {.type = PFL_TYPE_TRACEPOINT, .config = 301};
    assert_int_equal(pfl_event_list_add(list, NULL, &attr, true, NULL), PFL_INVALID);
    assert_int_equal(pfl_event_list_add(list, NULL, &attr, false, NULL), 0);
    assert_int_equal(pfl_event_list_add(list, "x", &(struct pfl_attr){.type = 10}, true, NULL), 0);
    assert_contains(pfl_event_list_at(list, 0)->format, "sched_waking");
    assert_int_equal(pfl_event_list_at(list, 0)->group_size, 2);
    assert_int_equal(pfl_event_list_at(list, 1)->cpus.items[0], 4);
    pfl_event_list_close(list);
}

static void append_name(void *file, const char *name, const char *detail)
{
    (void)detail;
    fprintf(file, "%s ", name);
}

static void names_are_listed(void **state)
{
    (void)state;
    struct pfl_event_list *list = list_on("plain", "tracefs");
    char found[256] = "";
    FILE *file = fmemopen(found, sizeof found, "w");
    assert_int_equal(pfl_event_names(list, PFL_EVENT_PMU, append_name, file, NULL), 0);
    assert_int_equal(pfl_event_names(list, PFL_EVENT_TRACEPOINT, append_name, file, NULL), 0);
    fclose(file);
    assert_string_equal(found, "cpu/mem-loads/ cpu/needy/ uncore_imc_0/reads/ uncore_imc_1/reads/ "
                               "sched:sched_switch sched:sched_waking ");
    pfl_event_list_close(list);
}

static void note_skylake(void *is_found, const char *name, const char *detail)
{
    (void)detail;
    *(bool *)is_found |= strcmp(name, "skl::BR_INST_RETIRED:NEAR_CALL") == 0;
}

static void vendor_names_come_from_libpfm4(void **state)
{
    (void)state;
    struct pfl_event_list *list = list_on("plain", "tracefs");
    bool is_found = false;
    int status = pfl_event_names(list, PFL_EVENT_VENDOR, note_skylake, &is_found, NULL);
    pfl_event_list_close(list);
#ifndef __x86_64__
    status = PFL_UNSUPPORTED;
#endif
    if (status == PFL_UNSUPPORTED)
        skip();
    assert_true(is_found);
    struct pfl_attr attr = attr_of("skl::BR_INST_RETIRED:NEAR_CALL:u", 0);
    assert_true(attr.type == PFL_TYPE_RAW && attr.exclude_kernel && !attr.exclude_user);
    assert_int_equal(attr.config & 0xffff, 0x02c4);
    assert_int_equal(attr_of("br_inst_retired.near_call", 0).config, attr.config);
    assert_int_equal(attr_of("br_inst_retired:near_call", 0).config, attr.config);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(names_give_their_events),
        cmocka_unit_test(generic_events_cover_every_kind_of_core),
        cmocka_unit_test(what_is_parsed_is_named_the_same),
        cmocka_unit_test(terms_and_modifiers_reach_the_attr),
        cmocka_unit_test(wrong_names_say_why_and_add_nothing),
        cmocka_unit_test(any_text_parses_or_fails_cleanly),
        cmocka_unit_test(a_full_attr_gets_its_name_format_and_cpus),
        cmocka_unit_test(names_are_listed),
        cmocka_unit_test(vendor_names_come_from_libpfm4),
    };
    return cmocka_run_group_tests(tests, make_tree, remove_tree);
}
