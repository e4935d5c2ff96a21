/* Single rings, and what the simulated kernel refuses. */
#include "live_testing.h"

#include <errno.h>
#include <linux/perf_event.h>
#include <unistd.h>

static struct pfl_ring *open_ring(struct pfl_simulator *simulator, struct pfl_attr attr,
                                  size_t aux_size, struct pfl_error *err)
{
    struct pfl_ring_options options = {sizeof options, pfl_simulator_kernel(simulator), 4096,
                                       .aux_size = aux_size};
    return pfl_ring_open(&attr, 1, SUBJECT_PID, -1, &options, err);
}

static const struct pfl_attr tick_attr = {.type = PFL_TYPE_TRACEPOINT,
                                          .config = TICK_ID,
                                          .sample_period = 1,
                                          .sample_type = PFL_SAMPLE_RAW,
                                          .read_format = PFL_FORMAT_LOST};

static void records_wrap_and_losses_are_counted(void **state)
{
    (void)state;
    struct pfl_simulator *simulator = simulator_with_tick((struct pfl_simulator_options){0});
    struct pfl_ring *ring = open_ring(simulator, tick_attr, 0, NULL);
    const struct pfl_record *record;
    for (uint32_t i = 0; i < 1000; i++) {
        tick(simulator, 0, SUBJECT_PID, 0, i);
        assert_int_equal(pfl_ring_wait(ring, -1, NULL), PFL_RING_READY);
        assert_int_equal(pfl_ring_next(ring, &record, NULL), 1);
        assert_int_equal(number_of(record), i);
    }
    assert_int_equal(pfl_ring_wait(ring, MS, NULL), PFL_RING_EMPTY);
    for (uint32_t i = 0; i < 5000; i++)
        tick(simulator, 0, SUBJECT_PID, 0, i);
    uint64_t count;
    assert_int_equal(pfl_ring_lost(ring, &count, NULL), 0);
    while (pfl_ring_next(ring, &record, NULL) > 0)
        count++;
    assert_int_equal(count, 5000);
    pfl_simulator_end_task(simulator, SUBJECT_PID);
    assert_int_equal(pfl_ring_wait(ring, -1, NULL), PFL_RING_ENDED);
    pfl_ring_close(ring);
    free_simulator(simulator);
}

static void a_trace_comes_whole_through_the_aux_ring(void **state)
{
    (void)state;
    struct pfl_simulator *simulator = simulator_with_tick((struct pfl_simulator_options){0});
    struct pfl_ring *ring =
        open_ring(simulator, (struct pfl_attr){.type = PFL_SIMULATED_TRACER}, 4096, NULL);
    static uint8_t trace[300000];
    random_fill(&(struct random){1}, trace, sizeof trace);
    const struct pfl_record *record;
    uint64_t taken = 0, offset;
    for (size_t at = 0; at < sizeof trace; at += 3000) {
        pfl_simulator_trace(simulator, 0, SUBJECT_PID, (struct pfl_bytes){trace + at, 3000}, NULL);
        assert_int_equal(pfl_ring_next(ring, &record, NULL), 1);
        assert_int_equal(record->aux.aux_offset, at);
        for (struct pfl_bytes part; (part = pfl_ring_next_aux(ring, &offset)).size;) {
            assert_int_equal(offset, taken);
            assert_memory_equal(part.data, trace + taken, part.size);
            taken += part.size;
        }
    }
    assert_int_equal(taken, sizeof trace);
    pfl_simulator_trace(simulator, 0, SUBJECT_PID, (struct pfl_bytes){trace, sizeof trace}, NULL);
    assert_int_equal(pfl_ring_next(ring, &record, NULL), 1);
    assert_int_equal(record->aux.flags, PFL_AUX_TRUNCATED);
    pfl_ring_close(ring);
    free_simulator(simulator);
}

static void the_simulator_refuses_what_linux_does(void **state)
{
    (void)state;
    struct pfl_attr inherited = tick_attr;
    inherited.inherit = true;
    const struct {
        struct pfl_simulator_options machine;
        struct pfl_attr attr;
        size_t aux_size;
        int os_errno;
    } cases[] = {
        {{.unprivileged = true}, tick_attr, 0, EACCES},
        {{.no_pmu = true}, {.type = PFL_TYPE_HARDWARE}, 0, ENOENT},
        {{.locked_memory = 4096}, tick_attr, 0, EPERM},
        {{.no_lost_counts = true}, tick_attr, 0, EINVAL},
        {{0}, inherited, 0, EINVAL},
        {{0}, tick_attr, 4096, EOPNOTSUPP},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        struct pfl_simulator *simulator = simulator_with_tick(cases[i].machine);
        struct pfl_error err;
        assert_null(open_ring(simulator, cases[i].attr, cases[i].aux_size, &err));
        assert_int_equal(err.os_errno, cases[i].os_errno);
        free_simulator(simulator);
    }
}

static void a_stray_build_id_flag_is_cleared(void **state)
{
    (void)state;
    struct pfl_simulator *simulator = simulator_with_tick((struct pfl_simulator_options){0});
    struct pfl_attr attr = tick_attr;
    attr.mmap = attr.mmap2 = true;
    struct pfl_ring *plain = open_ring(simulator, attr, 0, NULL);
    struct pfl_ring *uninterested = open_ring(simulator, tick_attr, 0, NULL);
    attr.build_id = true;
    struct pfl_ring *with_ids = open_ring(simulator, attr, 0, NULL);
    assert_int_equal(map_with_stray_flag(simulator), 2);
    const struct pfl_record *record;
    assert_int_equal(pfl_ring_next(plain, &record, NULL), 1);
    assert_mapped_by_inode(record);
    assert_int_equal(pfl_ring_next(with_ids, &record, NULL), 1);
    assert_int_equal(record->mmap.build_id.size, 7);
    assert_int_equal(pfl_ring_next(uninterested, &record, NULL), 0);
    pfl_ring_close(plain);
    pfl_ring_close(uninterested);
    pfl_ring_close(with_ids);
    free_simulator(simulator);
}

static void a_group_is_switched_as_one(void **state)
{
    (void)state;
    struct pfl_simulator *simulator = simulator_with_tick((struct pfl_simulator_options){0});
    const struct pfl_kernel *kernel = pfl_simulator_kernel(simulator);
    struct pfl_attr attrs[] = {tick_attr, tick_attr};
    attrs[0].sample_type = attrs[1].sample_type = PFL_SAMPLE_IDENTIFIER | PFL_SAMPLE_RAW;
    attrs[0].disabled = attrs[1].disabled = true;
    struct pfl_ring_options options = {sizeof options, kernel, .ring_size = 4096};
    struct pfl_ring *ring = pfl_ring_open(attrs, 2, SUBJECT_PID, -1, &options, NULL);
    assert_int_equal(tick(simulator, 0, SUBJECT_PID, 0, 1), 0);
    assert_int_equal(pfl_ring_enable(ring, NULL), 0);
    assert_int_equal(tick(simulator, 0, SUBJECT_PID, 0, 2), 2);
    assert_int_equal(pfl_ring_disable(ring, NULL), 0);
    assert_int_equal(tick(simulator, 0, SUBJECT_PID, 0, 3), 0);

    const struct pfl_record *record;
    for (size_t i = 0; i < 2; i++) {
        uint64_t id;
        assert_int_equal(pfl_ring_next(ring, &record, NULL), 1);
        kernel->control(simulator, pfl_ring_fd(ring, record->event->index), PFL_CONTROL_ID,
                        (uintptr_t)&id);
        assert_int_equal(record->sample.id, id);
    }
    assert_int_equal(pfl_ring_fd(ring, 2), -1);
    pfl_simulator_refuse(simulator, PFL_CALL_ENABLE, 0, 1, EIO);
    assert_int_equal(pfl_ring_enable(ring, NULL), PFL_SYSTEM);
    pfl_ring_close(ring);
    free_simulator(simulator);
}

static void the_time_conversion_comes_from_the_first_page(void **state)
{
    (void)state;
    struct pfl_simulator *simulator = simulator_with_tick((struct pfl_simulator_options){0});
    const struct pfl_kernel *kernel = pfl_simulator_kernel(simulator);
    struct pfl_ring *ring = open_ring(simulator, tick_attr, 0, NULL);
    struct pfl_time_conv conv;
    assert_false(pfl_ring_time_conv(ring, &conv));

    void *address;
    size_t size = 2 * (size_t)sysconf(_SC_PAGESIZE);
    assert_int_equal(kernel->map(simulator, pfl_ring_fd(ring, 0), size, 0, true, &address), 0);
    struct perf_event_mmap_page *page = address;
    page->cap_user_time_zero = true;
    page->time_shift = 1;
    page->time_mult = 3;
    page->time_zero = 1000;
    assert_true(pfl_ring_time_conv(ring, &conv));
    uint64_t time;
    assert_int_equal(pfl_time_from_tsc(&conv, 10, &time, NULL), 0);
    assert_int_equal(time, 1015);
    kernel->unmap(simulator, address, size);
    pfl_ring_close(ring);
    free_simulator(simulator);
}

static void an_exec_starts_the_events_that_wait_for_it(void **state)
{
    (void)state;
    struct pfl_simulator *simulator = simulator_with_tick((struct pfl_simulator_options){0});
    struct pfl_attr attr = tick_attr;
    attr.disabled = attr.enable_on_exec = attr.comm = true;
    struct pfl_ring *ring = open_ring(simulator, attr, 0, NULL);
    struct pfl_record comm = {PFL_RECORD_COMM, .sample.tid = SUBJECT_PID, .comm.comm = "app"};
    assert_int_equal(pfl_simulator_announce(simulator, &comm, NULL), 0);
    comm.misc = PFL_MISC_COMM_EXEC;
    assert_int_equal(pfl_simulator_announce(simulator, &comm, NULL), 1);
    const struct pfl_record *record;
    assert_int_equal(pfl_ring_next(ring, &record, NULL), 1);
    assert_string_equal(record->comm.comm, "app");
    pfl_ring_close(ring);
    free_simulator(simulator);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(records_wrap_and_losses_are_counted),
        cmocka_unit_test(a_trace_comes_whole_through_the_aux_ring),
        cmocka_unit_test(the_simulator_refuses_what_linux_does),
        cmocka_unit_test(a_stray_build_id_flag_is_cleared),
        cmocka_unit_test(a_group_is_switched_as_one),
        cmocka_unit_test(the_time_conversion_comes_from_the_first_page),
        cmocka_unit_test(an_exec_starts_the_events_that_wait_for_it),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
