/* The monitor on the simulated kernel. */
#include "live_testing.h"

#include <errno.h>

#define SIMULATOR(...) simulator_with_tick((struct pfl_simulator_options){__VA_ARGS__})
#define MONITOR(simulator, ...) monitor_of(simulator, (struct pfl_monitor_options){__VA_ARGS__})
#define ADD(monitor, ...) add_tick(monitor, (struct pfl_registration_options){__VA_ARGS__})

enum {
    COPY_SIZE = 32 << 10,
};

static void finish(struct pfl_monitor *monitor, struct pfl_simulator *simulator)
{
    pfl_monitor_close(monitor);
    free_simulator(simulator);
}

static int64_t now(struct pfl_simulator *simulator)
{
    return pfl_simulator_kernel(simulator)->now(simulator, 1);
}

static void records_come_in_time_order_from_cpus_with_gaps(void **state)
{
    (void)state;
    struct pfl_simulator *simulator = SIMULATOR(.cpus = "0,3,70-71");
    struct pfl_monitor *monitor = MONITOR(simulator, .ring_size = 4096);
    ADD(monitor, 0);
    struct random random = {1};
    struct delivered got = {0};
    /* Blocks of 16 reach their rings in reverse, and the rings wrap many times. */
    for (uint32_t i = 0; i < 1600; i++) {
        uint32_t number = i ^ 15;
        tick(simulator, (int[]){0, 3, 70, 71}[random_below(&random, 4)], SUBJECT_PID, 1 + number,
             number);
        if (i % 40 == 39) {
            pfl_simulator_advance(simulator, 41 * (uint64_t)MS);
            collect(monitor, 0, &got);
        }
    }
    pfl_simulator_end_task(simulator, SUBJECT_PID);
    collect(monitor, -1, &got);
    assert_int_equal(got.result, PFL_MONITOR_ENDED);
    assert_consecutive(&got, 0, 1600);
    assert_int_equal(pfl_monitor_totals(monitor)->losses.late, 0);
    finish(monitor, simulator);
}

static void a_lone_record_is_within_the_delay_and_a_late_one_is_counted(void **state)
{
    (void)state;
    struct pfl_simulator *simulator = SIMULATOR(0);
    struct pfl_monitor *monitor = MONITOR(simulator, 0);
    ADD(monitor, 0);
    const struct pfl_record *record;
    for (int64_t idle = 0; idle < 50; idle += 7) {
        assert_int_equal(pfl_monitor_next(monitor, idle * MS, &record, NULL), PFL_MONITOR_TIMEOUT);
        tick(simulator, 1, SUBJECT_PID, 0, 1);
        assert_int_equal(pfl_monitor_next(monitor, -1, &record, NULL), PFL_MONITOR_RECORD);
        assert_in_range(now(simulator) - (int64_t)record->sample.time, 40 * MS, 100 * MS);
    }
    tick(simulator, 0, SUBJECT_PID, record->sample.time - 1, 2);
    assert_int_equal(pfl_monitor_next(monitor, -1, &record, NULL), PFL_MONITOR_RECORD);
    assert_int_equal(pfl_monitor_totals(monitor)->losses.late, 1);
    int64_t wall;
    assert_int_equal(pfl_monitor_wall_time(monitor, (uint64_t)now(simulator), &wall, NULL), 0);
    assert_int_equal(wall, pfl_simulator_kernel(simulator)->now(simulator, 0));
    finish(monitor, simulator);
}

static void note_loss(void *total, pfl_handle group, int cpu, uint64_t count)
{
    assert_int_equal(group, PFL_DEFAULT_GROUP);
    assert_int_equal(cpu, 1);
    *(uint64_t *)total += count;
}

static void each_loss_counts_once_and_spares_other_groups(void **state)
{
    (void)state;
    struct pfl_simulator *simulator = SIMULATOR(0);
    uint64_t told = 0;
    struct pfl_monitor *monitor =
        MONITOR(simulator, .ring_size = 4096, .loss_handler = note_loss, .context = &told);
    ADD(monitor, 0);
    ADD(monitor, .group = pfl_monitor_add_group(monitor, NULL, NULL), .filter = "number == 299");
    struct delivered got = {0};
    /* Each burst's loss is tallied first, and announced again with the next burst. */
    for (size_t burst = 1; burst <= 3; burst++) {
        for (uint32_t i = 0; i < 300; i++)
            tick(simulator, 1, SUBJECT_PID, 0, i);
        if (burst == 3)
            pfl_monitor_stop(monitor);
        collect(monitor, 200 * (int64_t)MS, &got);
        assert_int_equal(got.count + got.lost, 301 * burst);
    }
    size_t spared = 0;
    for (size_t i = 0; i < got.count; i++)
        spared += got.numbers[i] == 299;
    assert_int_equal(spared, 3);
    assert_int_equal(told, got.lost);
    assert_int_equal(pfl_monitor_totals(monitor)->losses.lost, got.lost);
    finish(monitor, simulator);
}

static void memory_is_bounded_for_a_slow_consumer(void **state)
{
    (void)state;
    struct pfl_simulator *simulator = SIMULATOR(0);
    struct pfl_monitor *monitor = MONITOR(simulator, .ring_size = 4096, .memory_limit = 8192);
    ADD(monitor, 0);
    struct delivered got = {0};
    for (uint32_t i = 0; i < 4000; i++) {
        tick(simulator, 0, SUBJECT_PID, 0, i);
        if (i % 20 == 0)
            collect(monitor, 0, &got);
    }
    assert_int_equal(pfl_monitor_snapshot(monitor, NULL), PFL_LIMIT);
    pfl_monitor_stop(monitor);
    collect(monitor, -1, &got);
    assert_in_range(got.count, 1, (8192 + 2 * 4096) / 72);
    assert_int_equal(got.count + got.lost, 4000);
    finish(monitor, simulator);
}

static void a_failed_registration_leaves_nothing(void **state)
{
    (void)state;
    const enum pfl_call_kind kinds[] = {PFL_CALL_OPEN, PFL_CALL_MAP, PFL_CALL_ID,
                                        PFL_CALL_SET_OUTPUT};
    for (size_t kind = 0; kind < 4; kind++) {
        struct pfl_simulator *simulator = SIMULATOR(0);
        struct pfl_monitor *monitor = MONITOR(simulator, .ring_size = 4096);
        size_t skip = 0;
        for (;; skip++) {
            pfl_simulator_refuse(simulator, kinds[kind], skip, 1, EMFILE);
            pfl_handle handle = pfl_monitor_add(monitor, "{test:tick,cs},faults", NULL, NULL);
            if (handle >= 0)
                break;
            assert_int_equal(handle, PFL_SYSTEM);
            assert_int_equal(pfl_simulator_open_count(simulator), 0);
        }
        assert_true(skip >= 2);
        finish(monitor, simulator);
    }
}

/* A kernel on which the subject goes on ticking between any two of the monitor's calls. */
static struct {
    struct pfl_simulator *simulator;
    uint32_t count, step;
    int next_tid;
} busy;

static int control_while_busy(void *context, int fd, enum pfl_control request, uintptr_t argument)
{
    int result = pfl_simulator_kernel(context)->control(context, fd, request, argument);
    for (int cpu = 0; busy.simulator && cpu < 2; cpu++) {
        pfl_simulator_advance(context, 1);
        tick(context, cpu, SUBJECT_PID, 0, busy.step * busy.count++);
    }
    if (busy.next_tid && busy.next_tid < SUBJECT_PID + 20)
        pfl_simulator_start_task(context, SUBJECT_PID, busy.next_tid, busy.next_tid - 1, NULL);
    busy.next_tid += busy.next_tid != 0;
    return result;
}

static struct pfl_monitor *busy_monitor(struct pfl_simulator *simulator, struct pfl_kernel *kernel)
{
    *kernel = *pfl_simulator_kernel(simulator);
    kernel->control = control_while_busy;
    struct pfl_target target = {.size = sizeof target, .processes = {&(int32_t){SUBJECT_PID}, 1}};
    struct pfl_monitor_options options = {sizeof options, kernel, .target = &target};
    return pfl_monitor_open(&options, NULL);
}

static void a_change_of_filter_has_no_gap_or_duplicate(void **state)
{
    (void)state;
    /* With a step of 0, all records are alike. */
    for (uint32_t step = 0; step < 2; step++) {
        struct pfl_simulator *simulator = SIMULATOR(0);
        struct pfl_kernel kernel;
        struct pfl_monitor *monitor = busy_monitor(simulator, &kernel);
        pfl_handle handle = ADD(monitor, 0);
        busy.simulator = simulator, busy.count = 0, busy.step = step;
        const char *filters[] = {"number < 9999", "number < 8888", NULL};
        for (size_t i = 0; i < 3; i++)
            assert_int_equal(pfl_monitor_set_filter(monitor, handle, filters[i], NULL), 0);
        struct pfl_error err;
        assert_int_equal(pfl_monitor_set_filter(monitor, handle, "nmbr > 1", &err), PFL_INVALID);
        assert_contains(err.detail, "nmbr");
        busy.simulator = NULL;
        struct delivered got = {0};
        collect(monitor, 200 * (int64_t)MS, &got);
        assert_int_equal(got.count, busy.count);
        if (step)
            assert_consecutive(&got, 0, busy.count);
        finish(monitor, simulator);
    }
}

static void threads_that_start_while_attaching_are_covered_once(void **state)
{
    (void)state;
    struct pfl_simulator *simulator = SIMULATOR(0);
    struct pfl_kernel kernel;
    struct pfl_monitor *monitor = busy_monitor(simulator, &kernel);
    busy.next_tid = SUBJECT_PID + 1;
    ADD(monitor, 0);
    busy.next_tid = 0;
    int recorded = 0;
    for (uint32_t i = 0; i < 120; i++) {
        pfl_simulator_advance(simulator, 1);
        recorded += tick(simulator, (int)i / 20 % 2, SUBJECT_PID + (int)i % 20, 0, i);
    }
    assert_true(recorded > 120);
    struct delivered got = {0};
    collect(monitor, 200 * (int64_t)MS, &got);
    assert_consecutive(&got, 0, 120);
    finish(monitor, simulator);
}

static void a_refused_filter_runs_in_user_space_and_children_keep_up(void **state)
{
    (void)state;
    struct pfl_simulator *simulator = SIMULATOR(0);
    struct pfl_monitor *monitor = MONITOR(simulator, 0);
    pfl_handle handle = ADD(monitor, 0);
    pfl_simulator_start_task(simulator, SUBJECT_PID + 1, SUBJECT_PID + 1, SUBJECT_PID, NULL);
    pfl_simulator_refuse(simulator, PFL_CALL_SET_FILTER, 0, SIZE_MAX, EINVAL);
    assert_int_equal(pfl_monitor_set_filter(monitor, handle, "number >= 6", NULL), 0);
    for (uint32_t i = 0; i < 10; i++)
        assert_int_equal(tick(simulator, 0, SUBJECT_PID + 1, 0, i), 1);
    struct delivered got = {0};
    collect(monitor, 200 * (int64_t)MS, &got);
    assert_consecutive(&got, 6, 4);
    finish(monitor, simulator);
}

struct once {
    struct pfl_monitor *monitor;
    int calls, releases;
};

static void remove_self(void *context, const struct pfl_record *record)
{
    struct once *once = context;
    once->calls++;
    pfl_handle group = pfl_monitor_event_of(record)->group;
    assert_int_equal(pfl_monitor_remove(once->monitor, group, NULL), 0);
    assert_string_equal(record->event->name, "test:tick");
}

static void count_release(void *once)
{
    ((struct once *)once)->releases++;
}

static void a_handler_may_remove_its_own_group(void **state)
{
    (void)state;
    struct pfl_simulator *simulator = SIMULATOR(0);
    struct once once = {.monitor = MONITOR(simulator, 0)};
    pfl_handle group = pfl_monitor_add_group(once.monitor, NULL, NULL);
    pfl_handle handle = ADD(once.monitor, .group = group, .disabled = true, .handler = remove_self,
                            .context = &once, .release = count_release);
    assert_int_equal(tick(simulator, 0, SUBJECT_PID, 0, 0), 0);
    assert_int_equal(pfl_monitor_enable(once.monitor, group, NULL), 0);
    assert_int_equal(count_calls(simulator, PFL_CALL_ENABLE), 2);
    for (uint32_t i = 0; i < 5; i++)
        tick(simulator, 0, SUBJECT_PID, 0, i);
    assert_int_equal(pfl_monitor_run(once.monitor, 300 * (int64_t)MS, NULL), PFL_MONITOR_TIMEOUT);
    assert_int_equal(once.calls, 1);
    assert_int_equal(once.releases, 1);
    assert_int_equal(pfl_monitor_totals(once.monitor)->discarded, 4);
    assert_int_equal(pfl_simulator_open_count(simulator), 0);
    assert_int_equal(pfl_monitor_disable(once.monitor, handle, NULL), PFL_INVALID);
    finish(once.monitor, simulator);
}

static void a_flight_recorder_gives_the_newest_on_demand(void **state)
{
    (void)state;
    struct pfl_simulator *simulator = SIMULATOR(0);
    struct pfl_monitor *monitor = MONITOR(simulator, .ring_size = 4096, .overwrite = true);
    ADD(monitor, 0);
    for (uint32_t i = 0; i < 1000; i++)
        tick(simulator, (int)i % 2, SUBJECT_PID, 1 + i, i);
    struct delivered got = {0};
    collect(monitor, 200 * (int64_t)MS, &got);
    assert_int_equal(got.count, 0);
    for (uint32_t i = 1000; i < 1002; i++) {
        assert_int_equal(pfl_monitor_snapshot(monitor, NULL), 0);
        tick(simulator, 0, SUBJECT_PID, 1 + i, i);
        collect(monitor, 0, &got);
    }
    const uint32_t kept = 2 * (4096 / 72);
    assert_consecutive(&got, 1000 - kept, kept + 1);
    finish(monitor, simulator);
}

static void a_sampled_group_gives_each_value_with_both_times(void **state)
{
    (void)state;
    struct pfl_simulator *simulator = SIMULATOR(0);
    struct pfl_monitor *monitor = MONITOR(simulator, 0);
    assert_true(pfl_monitor_add(monitor, "{cycles,instructions}:S", NULL, NULL) > 0);
    for (uint64_t config = 0; config < 2; config++)
        pfl_simulator_count(simulator, PFL_TYPE_HARDWARE, config, 1, SUBJECT_PID,
                            (struct pfl_simulated_count){.value = 700 + 100 * config,
                                                         .time_enabled = 90,
                                                         .time_running = 30});
    pfl_simulator_hit(simulator, PFL_TYPE_HARDWARE, PFL_HW_CPU_CYCLES,
                      &(struct pfl_sample){.tid = SUBJECT_PID, .cpu = 1}, NULL);
    const struct pfl_record *record;
    assert_int_equal(pfl_monitor_next(monitor, -1, &record, NULL), PFL_MONITOR_RECORD);
    struct pfl_member_value member;
    assert_true(pfl_monitor_value_at(record, 1, &member));
    assert_contains(member.event->event.name, "instructions");
    assert_int_equal(member.value, 800);
    assert_int_equal(member.time_enabled, 90);
    assert_int_equal(member.time_running, 30);
    assert_false(pfl_monitor_value_at(record, 2, &member));
    finish(monitor, simulator);
}

static void an_old_kernel_with_little_memory_gives_passes_in_file_order(void **state)
{
    (void)state;
    struct pfl_simulator *simulator = SIMULATOR(.no_lost_counts = true, .locked_memory = 100 << 10);
    struct pfl_monitor *monitor = MONITOR(simulator, .order = PFL_ORDER_FILE);
    const struct pfl_monitor_event *event = pfl_monitor_event_at(monitor, ADD(monitor, 0), 0);
    assert_int_equal(pfl_monitor_ring_size(monitor, PFL_DEFAULT_GROUP), 32 << 10);
    assert_int_equal(event->event.id_count, 2);
    assert_int_equal(event->places[1].cpu, 1);
    for (uint32_t i = 0; i < 200; i++)
        tick(simulator, (int)i / 100, SUBJECT_PID, 1000 - i, i);
    struct delivered got = {0};
    collect(monitor, 0, &got);
    assert_consecutive(&got, 0, 200);
    assert_int_equal(got.rounds, 1);
    finish(monitor, simulator);
}

static struct pfl_event_list *list_of(struct pfl_simulator *simulator, const char *events)
{
    struct pfl_event_list_options options = {sizeof options,
                                             .kernel = pfl_simulator_kernel(simulator)};
    struct pfl_event_list *list = pfl_event_list_open(&options, NULL);
    assert_int_equal(pfl_event_list_parse(list, events, NULL), 0);
    return list;
}

static struct pfl_event_list *add_stack_copies(struct pfl_monitor *monitor,
                                               struct pfl_simulator *simulator, const char *events)
{
    struct pfl_event_list *list = list_of(simulator, events);
    struct pfl_attr *attr = &pfl_event_list_at(list, 0)->attr;
    attr->sample_type = PFL_SAMPLE_STACK_USER | PFL_SAMPLE_WEIGHT;
    attr->sample_stack_user = COPY_SIZE;
    pfl_monitor_complete_list(list);
    assert_true(pfl_monitor_add_list(monitor, list, NULL, NULL) > 0);
    return list;
}

static void stack_copies_leave_their_unfilled_part_in_the_ring(void **state)
{
    (void)state;
    enum {
        BURST = 14, /* fills several parcels, and every other one wraps */
    };
    static const size_t filled[] = {0, 1, 8, 4093, COPY_SIZE - 9, COPY_SIZE - 8, COPY_SIZE};
    static const size_t kept[] = {8, 8, 16, 4096, COPY_SIZE - 8, COPY_SIZE, COPY_SIZE};
    static uint8_t stack[COPY_SIZE];
    struct random random = {1};
    for (size_t i = 0; i < sizeof stack; i++)
        stack[i] = (uint8_t)random_u64(&random);
    struct pfl_simulator *simulator = SIMULATOR(0);
    struct pfl_monitor *monitor = MONITOR(simulator, .ring_size = 512 << 10);
    struct pfl_event_list *list = add_stack_copies(monitor, simulator, "cs");
    ADD(monitor, 0);
    for (uint32_t first = 0; first < 20 * BURST; first += BURST) {
        for (uint32_t i = first; i < first + BURST; i++) {
            struct pfl_sample sample = {.tid = SUBJECT_PID,
                                        .weight = i,
                                        .stack_user = {{stack, sizeof stack}, filled[i % 7]}};
            pfl_simulator_hit(simulator, PFL_TYPE_SOFTWARE, PFL_SW_CONTEXT_SWITCHES, &sample, NULL);
            tick(simulator, 0, SUBJECT_PID, 0, i);
        }
        for (uint32_t i = first; i < first + BURST; i++) {
            const struct pfl_record *record;
            assert_int_equal(pfl_monitor_next(monitor, -1, &record, NULL), PFL_MONITOR_RECORD);
            const struct pfl_user_stack *copy = &record->sample.stack_user;
            assert_int_equal(copy->valid_size, filled[i % 7]);
            assert_int_equal(copy->bytes.size, kept[i % 7]);
            assert_memory_equal(copy->bytes.data, stack, filled[i % 7]);
            assert_int_equal(record->sample.weight, i);
            assert_int_equal(pfl_monitor_next(monitor, -1, &record, NULL), PFL_MONITOR_RECORD);
            assert_int_equal(number_of(record), i);
        }
    }
    finish(monitor, simulator);
    pfl_event_list_close(list);
}

static void a_flood_of_stack_copies_gets_larger_rings(void **state)
{
    (void)state;
    static const struct {
        const char *events, *cpus;
        size_t mib;
    } cases[] = {{"cs", "0", 64},
                 {"cs", "0-8", 32},
                 {"cpu-clock/freq=5001/", "0", 64},
                 {"cpu-clock/freq=5000/", "0", 4}};
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        struct pfl_simulator *simulator = SIMULATOR(.cpus = cases[i].cpus);
        pfl_simulator_set_file(simulator, "/proc/self/status", "\nCapEff:\t4000\n", NULL);
        struct pfl_monitor *monitor = MONITOR(simulator, 0);
        struct pfl_event_list *list = add_stack_copies(monitor, simulator, cases[i].events);
        assert_int_equal(pfl_monitor_ring_size(monitor, PFL_DEFAULT_GROUP), cases[i].mib << 20);
        finish(monitor, simulator);
        pfl_event_list_close(list);
    }
}

static void a_stray_build_id_flag_is_cleared(void **state)
{
    (void)state;
    struct pfl_simulator *simulator = SIMULATOR(0);
    struct pfl_monitor *monitor = MONITOR(simulator, 0);
    struct pfl_event_list *list = list_of(simulator, "dummy");
    pfl_event_list_at(list, 0)->attr.mmap2 = true;
    assert_true(pfl_monitor_add_list(monitor, list, NULL, NULL) > 0);
    assert_int_equal(map_with_stray_flag(simulator), 1);
    const struct pfl_record *record;
    assert_int_equal(pfl_monitor_next(monitor, -1, &record, NULL), PFL_MONITOR_RECORD);
    assert_mapped_by_inode(record);
    finish(monitor, simulator);
    pfl_event_list_close(list);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(records_come_in_time_order_from_cpus_with_gaps),
        cmocka_unit_test(a_lone_record_is_within_the_delay_and_a_late_one_is_counted),
        cmocka_unit_test(each_loss_counts_once_and_spares_other_groups),
        cmocka_unit_test(memory_is_bounded_for_a_slow_consumer),
        cmocka_unit_test(a_failed_registration_leaves_nothing),
        cmocka_unit_test(a_change_of_filter_has_no_gap_or_duplicate),
        cmocka_unit_test(threads_that_start_while_attaching_are_covered_once),
        cmocka_unit_test(a_refused_filter_runs_in_user_space_and_children_keep_up),
        cmocka_unit_test(a_handler_may_remove_its_own_group),
        cmocka_unit_test(a_flight_recorder_gives_the_newest_on_demand),
        cmocka_unit_test(a_sampled_group_gives_each_value_with_both_times),
        cmocka_unit_test(an_old_kernel_with_little_memory_gives_passes_in_file_order),
        cmocka_unit_test(stack_copies_leave_their_unfilled_part_in_the_ring),
        cmocka_unit_test(a_flood_of_stack_copies_gets_larger_rings),
        cmocka_unit_test(a_stray_build_id_flag_is_cleared),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
