/* The recorder on the simulated kernel, for what takes hardware. */
#include "live_testing.h"

#include <stdio.h>
#include <string.h>
#include <sys/utsname.h>
#include <unistd.h>

#define PMUS "/sys/bus/event_source/devices/"

struct session {
    struct pfl_simulator *simulator;
    struct pfl_event_list *list;
    struct pfl_recorder *recorder;
    struct pfl_reader *reader;
    FILE *file;
    struct pfl_error err;
};

static int set_up(void **state)
{
    static struct session session;
    session = (struct session){.file = tmpfile()};
    session.simulator = simulator_with_tick((struct pfl_simulator_options){0});
    *state = &session;
    return 0;
}

static int tear_down(void **state)
{
    struct session *session = *state;
    pfl_reader_close(session->reader);
    pfl_recorder_close(session->recorder);
    pfl_event_list_close(session->list);
    free_simulator(session->simulator);
    return fclose(session->file);
}

static void set_file(struct session *session, const char *path, const char *text)
{
    assert_int_equal(pfl_simulator_set_file(session->simulator, path, text, NULL), 0);
}

static void parse(struct session *session, const char *events)
{
    struct pfl_event_list_options where = {.size = sizeof where,
                                           .kernel = pfl_simulator_kernel(session->simulator)};
    session->list = pfl_event_list_open(&where, NULL);
    assert_true(pfl_event_list_parse(session->list, events, NULL) >= 0);
}

static bool open_recorder(struct session *session, const char *events,
                          struct pfl_recorder_options options)
{
    parse(session, events);
    struct pfl_target target = {.size = sizeof target, .processes = {&(int32_t){SUBJECT_PID}, 1}};
    options.size = sizeof options;
    options.target = &target;
    session->recorder = pfl_recorder_open(session->list, &options, &session->err);
    return session->recorder;
}

static void begin(struct session *session, const char *events, struct pfl_recorder_options options)
{
    assert_true(open_recorder(session, events, options));
    assert_int_equal(pfl_recorder_begin(session->recorder, fileno(session->file), NULL), 0);
}

static void finish_and_read(struct session *session)
{
    assert_int_equal(pfl_recorder_finish(session->recorder, NULL), 0);
    char path[32];
    snprintf(path, sizeof path, "/proc/self/fd/%d", fileno(session->file));
    session->reader = pfl_reader_open(path, NULL, NULL);
    assert_non_null(session->reader);
}

static const struct pfl_attr *attr_at(const struct session *session, size_t index)
{
    return &pfl_reader_event(session->reader, index)->attr;
}

static void test_a_tracer_is_refused_by_name(void **state)
{
    struct session *session = *state;
    set_file(session, PMUS "intel_pt/type", "11\n");
    assert_false(open_recorder(session, "cycles,intel_pt//", (struct pfl_recorder_options){0}));
    assert_int_equal(session->err.cause, PFL_UNSUPPORTED);
    assert_non_null(strstr(session->err.detail, "intel_pt//"));
}

static void test_branches(void **state)
{
    struct session *session = *state;
    const uint64_t filter = PFL_BRANCH_ANY_CALL | PFL_BRANCH_USER;
    begin(session, "cycles", (struct pfl_recorder_options){.period = 1, .branch_filter = filter});
    const struct pfl_branch branch = {.from = 0x1000, .to = 0x2000};
    struct pfl_sample sample = {.pid = SUBJECT_PID, .tid = SUBJECT_PID};
    sample.branches.entries = (struct pfl_array){.data = &branch, .count = 1};
    assert_int_equal(
        pfl_simulator_hit(session->simulator, PFL_TYPE_HARDWARE, PFL_HW_CPU_CYCLES, &sample, NULL),
        1);
    finish_and_read(session);

    assert_int_equal(attr_at(session, 0)->branch_sample_type, filter);
    assert_non_null(pfl_reader_feature(session->reader, PFL_FEATURE_BRANCH_STACK));
    const struct pfl_record *record;
    do
        assert_int_equal(pfl_reader_next(session->reader, &record, NULL), 1);
    while (record->type != PFL_RECORD_SAMPLE);
    assert_int_equal(pfl_branch_at(&record->sample.branches.entries, 0).to, branch.to);
}

static void test_lbr_is_for_the_hardware_event_alone(void **state)
{
    struct session *session = *state;
    begin(session, "cycles",
          (struct pfl_recorder_options){.call_graph = PFL_CALL_GRAPH_LBR, .off_cpu = true});
    finish_and_read(session);
    assert_true(attr_at(session, 0)->branch_sample_type & PFL_BRANCH_CALL_STACK);
    assert_int_equal(attr_at(session, 0)->sample_freq, 4000);
    assert_null(pfl_reader_feature(session->reader, PFL_FEATURE_BRANCH_STACK));
    assert_true(attr_at(session, 1)->context_switch);
    assert_int_equal(attr_at(session, 1)->sample_type &
                         (PFL_SAMPLE_CALLCHAIN | PFL_SAMPLE_BRANCH_STACK),
                     PFL_SAMPLE_CALLCHAIN);
}

static void test_tasks_are_followed_on_every_kind_of_core(void **state)
{
    struct session *session = *state;
    set_file(session, PMUS "cpu_core/type", "4\n");
    set_file(session, PMUS "cpu_core/cpus", "0\n");
    set_file(session, PMUS "cpu_atom/type", "8\n");
    set_file(session, PMUS "cpu_atom/cpus", "1\n");
    begin(session, "cycles", (struct pfl_recorder_options){0});
    finish_and_read(session);
    assert_int_equal(pfl_reader_core_types(session->reader)->count, 2);
    assert_false(attr_at(session, 0)->mmap || attr_at(session, 1)->mmap);
    assert_true(attr_at(session, 2)->mmap);
    assert_int_equal(pfl_reader_event(session->reader, 2)->id_count, 2);
}

static void test_modules_are_mapped_without_overlap(void **state)
{
    struct session *session = *state;
    set_file(session, "/proc/modules",
             "late_one 4096 0 - Live 0xffffffffc0002000 (E)\n"
             "early 65536 1 late, Live 0xffffffffc0000000\n");
    struct utsname host;
    uname(&host);
    char list[128], file[128];
    snprintf(list, sizeof list, "/lib/modules/%s/modules.dep", host.release);
    snprintf(file, sizeof file, "/lib/modules/%s/kernel/late-one.ko.xz", host.release);
    set_file(session, list, "kernel/other.ko:\nkernel/late-one.ko.xz: kernel/other.ko\n");
    begin(session, "test:tick", (struct pfl_recorder_options){0});
    finish_and_read(session);
    uint64_t early = 0, late = 0;
    for (const struct pfl_record *record; pfl_reader_next(session->reader, &record, NULL) > 0;) {
        if (record->type == PFL_RECORD_MMAP && strcmp(record->mmap.filename, "[early]") == 0)
            early = record->mmap.len;
        if (record->type == PFL_RECORD_MMAP && strcmp(record->mmap.filename, file) == 0)
            late = record->mmap.len;
    }
    assert_int_equal(early, 0x2000);
    assert_int_equal(late, 4096);
}

static void test_a_stop_ends_the_run_and_keeps_what_came_before(void **state)
{
    struct session *session = *state;
    begin(session, "test:tick", (struct pfl_recorder_options){0});
    assert_int_equal(pfl_recorder_run(session->recorder, MS, NULL), PFL_MONITOR_TIMEOUT);
    assert_int_equal(tick(session->simulator, 0, SUBJECT_PID, 0, 1), 1);
    pfl_recorder_stop(session->recorder);
    assert_int_equal(pfl_recorder_run(session->recorder, 1000 * (int64_t)MS, NULL),
                     PFL_MONITOR_ENDED);
    assert_int_equal(tick(session->simulator, 0, SUBJECT_PID, 0, 2), 0);
    finish_and_read(session);
    struct pfl_recorder_totals totals = pfl_recorder_totals(session->recorder);
    assert_int_equal(totals.samples, 1);
    assert_int_equal(totals.bytes, lseek(fileno(session->file), 0, SEEK_END));
}

static void test_asking_for_stacks_also_asks_for_mappings(void **state)
{
    struct session *session = *state;
    parse(session, "cs,faults");
    assert_int_equal(
        pfl_event_list_ask_for_stacks(session->list, PFL_CALL_GRAPH_FRAME_POINTERS, NULL), 0);
    const struct pfl_attr *first = &pfl_event_list_at(session->list, 0)->attr;
    const struct pfl_attr *second = &pfl_event_list_at(session->list, 1)->attr;
    assert_true(first->mmap2 && first->comm && first->task && !second->mmap2);
    assert_int_equal(first->sample_type, PFL_SAMPLE_CALLCHAIN);
    assert_int_equal(second->sample_type, PFL_SAMPLE_CALLCHAIN);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(test_a_tracer_is_refused_by_name, set_up, tear_down),
        cmocka_unit_test_setup_teardown(test_branches, set_up, tear_down),
        cmocka_unit_test_setup_teardown(test_lbr_is_for_the_hardware_event_alone, set_up,
                                        tear_down),
        cmocka_unit_test_setup_teardown(test_tasks_are_followed_on_every_kind_of_core, set_up,
                                        tear_down),
        cmocka_unit_test_setup_teardown(test_modules_are_mapped_without_overlap, set_up, tear_down),
        cmocka_unit_test_setup_teardown(test_a_stop_ends_the_run_and_keeps_what_came_before, set_up,
                                        tear_down),
        cmocka_unit_test_setup_teardown(test_asking_for_stacks_also_asks_for_mappings, set_up,
                                        tear_down),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
