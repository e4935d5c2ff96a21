/* Counters and fall-backs on the simulated kernel, and refusals on the real one. */
#include "testing.h"

#include "live/counter_page.h"

#include <perflens/counter.h>
#include <perflens/simulator.h>

#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

struct bench {
    struct pfl_simulator *simulator;
    struct pfl_event_list *list;
    struct pfl_counters *counters;
    char notices[512];
};

static void keep_notice(void *context, const char *sentence)
{
    struct bench *bench = context;
    size_t used = strlen(bench->notices);
    snprintf(bench->notices + used, sizeof bench->notices - used, "%.12s|", sentence);
}

static void set_up(struct bench *bench, struct pfl_simulator_options machine, const char *events)
{
    machine.size = sizeof machine;
    *bench = (struct bench){.simulator = pfl_simulator_open(&machine, NULL)};
    struct pfl_event_list_options options = {.size = sizeof options,
                                             .kernel = pfl_simulator_kernel(bench->simulator),
                                             .notice = keep_notice,
                                             .context = bench};
    bench->list = pfl_event_list_open(&options, NULL);
    assert_int_equal(pfl_event_list_parse(bench->list, events, NULL), 0);
}

static void start(struct bench *bench, struct pfl_target target)
{
    struct pfl_error err;
    target.size = sizeof target;
    bench->counters = pfl_counters_open_list(bench->list, &target, true, &err);
    if (!bench->counters)
        fail_msg("%s", err.detail);
    assert_int_equal(pfl_counters_enable(bench->counters, NULL), 0);
}

static void tear_down(struct bench *bench)
{
    pfl_counters_close(bench->counters);
    pfl_event_list_close(bench->list);
    assert_int_equal(pfl_simulator_open_count(bench->simulator), 0);
    pfl_simulator_close(bench->simulator);
}

static void cycles(struct bench *bench, int cpu, int tid, uint64_t value, uint64_t enabled,
                   uint64_t running)
{
    pfl_simulator_count(bench->simulator, PFL_TYPE_HARDWARE, PFL_HW_CPU_CYCLES, cpu, tid,
                        (struct pfl_simulated_count){
                            .value = value, .time_enabled = enabled, .time_running = running});
}

static struct pfl_count count_of(struct bench *bench, size_t index)
{
    const struct pfl_count *counts = pfl_counters_read(bench->counters, NULL);
    assert_non_null(counts);
    return counts[index];
}

static void multiplexed_counts_are_scaled(void **state)
{
    (void)state;
    struct bench bench;
    set_up(&bench, (struct pfl_simulator_options){0}, "cycles");
    start(&bench, (struct pfl_target){0});
    cycles(&bench, 0, gettid(), 0, 100, 0);
    assert_true(count_of(&bench, 0).value == 0 && count_of(&bench, 0).time_running == 0);
    cycles(&bench, 0, gettid(), 1000, 300, 100);
    struct pfl_count first = count_of(&bench, 0);
    assert_true(first.raw == 1000 && first.value == 4000 && first.time_enabled == 400);

    cycles(&bench, 0, gettid(), 10, 100, 50);
    struct pfl_count second = count_of(&bench, 0);
    assert_int_equal(pfl_count_since(&second, &first).value, 20);

    assert_int_equal(pfl_counters_reset(bench.counters, NULL), 0);
    cycles(&bench, 0, gettid(), 1ULL << 50, 1ULL << 41, 1ULL << 40);
    assert_int_equal(pfl_counters_disable(bench.counters, NULL), 0);
    cycles(&bench, 0, gettid(), 5, 5, 5);
    assert_int_equal(count_of(&bench, 0).value, 1ULL << 51);
    tear_down(&bench);
}

static void cpus_and_threads_add_up(void **state)
{
    (void)state;
    const int32_t process = 100, cpu = 5;
    const struct {
        struct pfl_target target;
        uint64_t expected;
    } cases[] = {
        {{.all_cpus = true}, 1111},
        {{.cpus = {&cpu, 1}}, 1010},
        {{.processes = {&process, 1}, .threads = {&process, 1}}, 111},
        {{.processes = {&process, 1}, .no_inherit = true}, 11},
        {{.threads = {&process, 1}}, 1},
        {{.processes = {&process, 1}, .cpus = {&cpu, 1}}, 10},
    };
    for (size_t i = 0; i < PFL_COUNT(cases); i++) {
        struct bench bench;
        set_up(&bench, (struct pfl_simulator_options){.cpus = "0,5"}, "{cycles,cs}");
        pfl_simulator_start_task(bench.simulator, 100, 100, 0, NULL);
        pfl_simulator_start_task(bench.simulator, 100, 101, 100, NULL);
        pfl_simulator_start_task(bench.simulator, 200, 200, 0, NULL);
        start(&bench, cases[i].target);
        pfl_simulator_start_task(bench.simulator, 100, 102, 100, NULL);
        cycles(&bench, 0, 100, 1, 1, 1);
        cycles(&bench, 5, 101, 10, 1, 1);
        cycles(&bench, 0, 102, 100, 1, 1);
        cycles(&bench, 5, 200, 1000, 1, 1);
        assert_int_equal(count_of(&bench, 0).value, cases[i].expected);
        assert_int_equal(count_of(&bench, 1).value, 0);
        tear_down(&bench);
    }
}

static void time_on_other_cpus_is_not_scaled_for(void **state)
{
    (void)state;
    const int32_t thread = gettid(), cpu = 1;
    struct bench bench;
    set_up(&bench, (struct pfl_simulator_options){0}, "cycles");
    start(&bench, (struct pfl_target){.threads = {&thread, 1}, .cpus = {&cpu, 1}});
    cycles(&bench, cpu, thread, 7, 100, 10);
    assert_true(count_of(&bench, 0).is_confined && count_of(&bench, 0).value == 7);
    tear_down(&bench);
}

static void a_group_outlives_an_unsupported_leader(void **state)
{
    (void)state;
    struct bench bench;
    set_up(&bench, (struct pfl_simulator_options){.no_pmu = true}, "{cycles,cs}");
    assert_null(pfl_counters_open_list(bench.list, NULL, false, NULL));
    start(&bench, (struct pfl_target){0});
    pfl_simulator_count(
        bench.simulator, PFL_TYPE_SOFTWARE, PFL_SW_CONTEXT_SWITCHES, 0, gettid(),
        (struct pfl_simulated_count){.value = 3, .time_enabled = 1, .time_running = 1});
    assert_false(count_of(&bench, 0).is_supported);
    assert_int_equal(count_of(&bench, 1).value, 3);
    tear_down(&bench);
}

static void a_failed_open_leaves_nothing(void **state)
{
    (void)state;
    struct bench bench;
    struct pfl_error err;
    struct pfl_target target = {.size = sizeof target, .all_cpus = true};
    set_up(&bench, (struct pfl_simulator_options){.descriptor_limit = 3}, "{cycles,cs}");
    assert_null(pfl_counters_open_list(bench.list, &target, true, &err));
    assert_int_equal(err.os_errno, EMFILE);
    assert_contains(err.detail, "ulimit -n");
    tear_down(&bench);
}

static void each_fall_back_is_said_once(void **state)
{
    (void)state;
    struct bench bench;
    set_up(&bench,
           (struct pfl_simulator_options){
               .no_pmu = true, .unprivileged = true, .no_lost_counts = true},
           "cycles/freq=99/P,cycles/period=9/,faults:D");
    struct pfl_event_spec *first = pfl_event_list_at(bench.list, 0);
    first->attr.read_format = PFL_FORMAT_LOST;
    assert_int_equal(pfl_event_list_fit(bench.list, NULL, false, NULL), 0);
    assert_string_equal(bench.notices, "no hardware |measuring us|doing withou|");
    assert_string_equal(first->name, "cpu-clock:u");
    assert_true(first->attr.type == PFL_TYPE_SOFTWARE && first->attr.read_format == 0);
    assert_string_equal(pfl_event_list_at(bench.list, 2)->name, "faults:Du");

    assert_int_equal(pfl_event_list_parse(bench.list, "faults:k", NULL), 0);
    assert_int_equal(pfl_event_list_fit(bench.list, NULL, false, NULL), PFL_SYSTEM);
    tear_down(&bench);
}

static struct perf_event_mmap_page page;

/* The first time, the thread is switched out in the middle of the read. */
static uint64_t interrupted_counter(uint32_t number)
{
    assert_int_equal(number, 2);
    if (page.lock == 0) {
        page.lock = 2;
        page.time_enabled = 700;
        return 0;
    }
    return (1ULL << 48) - 10;
}

static uint64_t fixed_cycles(void)
{
    return 1001;
}

static void the_page_gives_a_consistent_reading(void **state)
{
    (void)state;
    const struct pfl_cpu_readers cpu = {interrupted_counter, fixed_cycles};
    page = (struct perf_event_mmap_page){.index = 3,
                                         .offset = 1000,
                                         .time_running = 500,
                                         .cap_user_rdpmc = 1,
                                         .cap_user_time = 1,
                                         .pmc_width = 48,
                                         .time_shift = 2,
                                         .time_mult = 6,
                                         .time_offset = (uint64_t)-1500};
    struct pfl_reading reading = {0};
    assert_true(pfl_counter_page_read(&page, cpu, &reading));
    assert_true(reading.raw == 990 && reading.time_enabled == 701 && reading.time_running == 501);
    page.index = 0;
    assert_false(pfl_counter_page_read(&page, cpu, &reading));
    page.index = 3;
    page.cap_user_rdpmc = 0;
    assert_false(pfl_counter_page_read(&page, cpu, &reading));
}

static void a_seccomp_filter_is_named(void **state)
{
    (void)state;
    enum {
        NAMED,
        NOT_NAMED,
        NO_SECCOMP
    };
    pid_t child = fork();
    if (child == 0) {
        struct sock_filter rules[] = {
            BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
            BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_perf_event_open, 0, 1),
            BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM),
            BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
        };
        struct sock_fprog program = {PFL_COUNT(rules), rules};
        if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) < 0 ||
            prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program) < 0)
            _exit(NO_SECCOMP);
        struct pfl_error err;
        bool is_named = !pfl_counters_open("cs", NULL, &err) && strstr(err.detail, "seccomp");
        _exit(is_named ? NAMED : NOT_NAMED);
    }
    int status;
    assert_int_equal(waitpid(child, &status, 0), child);
    if (WEXITSTATUS(status) == NO_SECCOMP)
        skip();
    assert_int_equal(status, NAMED);
}

static void a_held_command_runs_only_when_released(void **state)
{
    (void)state;
    char *argv[] = {"sh", "-c", "exit 5", NULL};
    struct pfl_command *command = pfl_command_start(argv, NULL);
    int status = 0;
    usleep(20000);
    assert_int_equal(pfl_command_wait(command, false, &status, NULL), 0);
    assert_int_equal(pfl_command_release(command, NULL), 0);
    assert_int_equal(pfl_command_wait(command, true, &status, NULL), 1);
    assert_int_equal(status, 5);
    pfl_command_close(command);

    pfl_command_close(pfl_command_start(argv, NULL));
    assert_true(wait(NULL) < 0 && errno == ECHILD);
}

static void only_a_weak_group_that_does_not_fit_is_broken_up(void **state)
{
    (void)state;
    static const struct {
        const char *events;
        size_t refusals, group_size;
    } cases[] = {
        {"{cycles,instructions,branches}:W", 1, 1},  {"{cycles,instructions:Wb,branches}", 1, 1},
        {"{cycles,instructions,branches}:W", 0, 3},  {"{cycles,instructions,branches}:b", 1, 3},
        {"{cycles,instructions,LLC-loads}:W", 2, 3}, /* refused alone too */
    };
    for (size_t i = 0; i < PFL_COUNT(cases); i++) {
        struct bench bench;
        set_up(&bench, (struct pfl_simulator_options){0}, cases[i].events);
        /* Each is tried alone, and then the first two together. */
        pfl_simulator_refuse(bench.simulator, PFL_CALL_OPEN, 5, cases[i].refusals, EINVAL);
        assert_int_equal(pfl_event_list_fit(bench.list, NULL, true, NULL), 0);
        bool is_broken_up = cases[i].group_size == 1;
        assert_int_equal(pfl_event_list_at(bench.list, 0)->group_size, cases[i].group_size);
        assert_int_equal(pfl_event_list_at(bench.list, 2)->leader, is_broken_up ? 2 : 0);
        assert_string_equal(bench.notices, is_broken_up ? "a weak group|" : "");
        tear_down(&bench);
    }
}

static void the_machine_gives_its_cpus_and_threads_in_order(void **state)
{
    (void)state;
    struct bench bench;
    set_up(&bench, (struct pfl_simulator_options){.cpus = "8,0-1,1"}, "cs");
    const struct pfl_kernel *kernel = pfl_simulator_kernel(bench.simulator);
    struct pfl_ids ids;
    assert_int_equal(pfl_kernel_online_cpus(kernel, &ids, NULL), 0);
    assert_true(ids.count == 3 && ids.items[0] == 0 && ids.items[1] == 1 && ids.items[2] == 8);
    assert_true(pfl_ids_contain(ids, 8) && !pfl_ids_contain(ids, 2));
    pfl_ids_free(&ids);
    assert_int_equal(pfl_ids_parse(&ids, "3-1", NULL), PFL_INVALID);

    const int pid = 9999999; /* above any real one */
    struct pfl_error err;
    assert_int_equal(pfl_kernel_threads(kernel, pid, &ids, &err), PFL_SYSTEM);
    assert_int_equal(err.os_errno, ESRCH);
    pfl_simulator_start_task(bench.simulator, pid, pid + 1, 0, NULL);
    pfl_simulator_start_task(bench.simulator, pid, pid, 0, NULL);
    assert_int_equal(pfl_kernel_threads(kernel, pid, &ids, NULL), 0);
    assert_true(ids.count == 2 && ids.items[0] == pid && ids.items[1] == pid + 1);
    pfl_ids_free(&ids);
    assert_int_equal(pfl_kernel_threads(pfl_kernel_linux(), getpid(), &ids, NULL), 0);
    assert_true(pfl_ids_contain(ids, gettid()));
    pfl_ids_free(&ids);
    assert_string_equal(pfl_event_list_tracefs(bench.list, NULL), PFL_SIMULATED_TRACEFS);
    tear_down(&bench);
}

static void refusals_are_told_apart(void **state)
{
    (void)state;
    struct pfl_attr attr = {.type = PFL_TYPE_SOFTWARE, .read_format = PFL_FORMAT_LOST};
    attr.build_id = true;
    assert_null(pfl_attr_fall_back(&attr, EACCES));
    assert_string_equal(pfl_attr_fall_back(&attr, EINVAL), "FORMAT_LOST");
    assert_string_equal(pfl_attr_fall_back(&attr, EINVAL), "build_id");
    assert_null(pfl_attr_fall_back(&attr, EINVAL));

    assert_true(pfl_is_unsupported_event(&attr, ENOENT));
    assert_false(pfl_is_unsupported_event(&attr, EINVAL));
    assert_true(pfl_is_unsupported_event(&(struct pfl_attr){.type = PFL_TYPE_HW_CACHE}, EINVAL));

    struct pfl_error err;
    assert_int_equal(pfl_explain_open(NULL, &attr, 42, -1, ESRCH, &err), PFL_SYSTEM);
    assert_string_equal(err.detail, "cannot open cpu-clock: there is no process or thread 42");
    assert_int_equal(pfl_explain_mmap("cs", 2 << 20, EPERM, &err), PFL_SYSTEM);
    assert_contains(err.detail, "ring of cs: 2048 KiB is more locked memory");
    assert_int_equal(err.os_errno, EPERM);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(multiplexed_counts_are_scaled),
        cmocka_unit_test(cpus_and_threads_add_up),
        cmocka_unit_test(time_on_other_cpus_is_not_scaled_for),
        cmocka_unit_test(a_group_outlives_an_unsupported_leader),
        cmocka_unit_test(a_failed_open_leaves_nothing),
        cmocka_unit_test(each_fall_back_is_said_once),
        cmocka_unit_test(the_page_gives_a_consistent_reading),
        cmocka_unit_test(a_seccomp_filter_is_named),
        cmocka_unit_test(a_held_command_runs_only_when_released),
        cmocka_unit_test(only_a_weak_group_that_does_not_fit_is_broken_up),
        cmocka_unit_test(the_machine_gives_its_cpus_and_threads_in_order),
        cmocka_unit_test(refusals_are_told_apart),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
