/* The monitor and a ring on the running kernel, as this user and, for root, as nobody too.
 * The event is a breakpoint, which needs no privilege and fires an exact number of times. */
#include "live_testing.h"

#include <grp.h>
#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum {
    HITS = 100000,
    HITS_PER_HOP = 100,
    NOBODY = 65534,
    WRITES = 2, /* HW_BREAKPOINT_W */
};

static volatile uint64_t watched;
static int cpus[2];

static struct pfl_ring *open_breakpoint(bool is_backward)
{
    struct pfl_attr attr = {.type = PFL_TYPE_BREAKPOINT, .bp_type = WRITES, .bp_len = 8};
    attr.bp_addr = (uintptr_t)&watched;
    attr.sample_period = 1;
    attr.sample_type = PFL_SAMPLE_TIME | PFL_SAMPLE_ADDR;
    attr.exclude_kernel = attr.exclude_hv = true;
    attr.write_backward = is_backward;
    struct pfl_ring_options options = {.size = sizeof options, .ring_size = 1};
    return pfl_ring_open(&attr, 1, 0, -1, &options, NULL);
}

static void need_breakpoints(void)
{
    struct pfl_ring *ring = open_breakpoint(false);
    bool is_open = ring;
    pfl_ring_close(ring);
    if (!is_open)
        skip();
}

static pfl_handle watch(struct pfl_monitor *monitor, pfl_record_handler *handler, void *context)
{
    char name[64];
    snprintf(name, sizeof name, "mem:%p/8:w:u", (void *)&watched);
    struct pfl_registration_options options = {sizeof options, .handler = handler,
                                               .context = context};
    struct pfl_error err;
    pfl_handle handle = pfl_monitor_add(monitor, name, &options, &err);
    if (handle < 0)
        fail_msg("%s", err.detail);
    return handle;
}

static void hop(void)
{
    for (size_t i = 0; i < HITS; i++) {
        if (i % HITS_PER_HOP == 0) {
            cpu_set_t one;
            CPU_ZERO(&one);
            CPU_SET((size_t)cpus[i / HITS_PER_HOP % 2], &one);
            sched_setaffinity(0, sizeof one, &one);
        }
        watched = i;
    }
}

static struct pfl_monitor_totals follow_hopper(size_t ring_size, pfl_record_handler *handler)
{
    need_breakpoints();
    int gate[2];
    assert_int_equal(pipe(gate), 0);
    pid_t child = fork();
    if (child == 0) {
        close(gate[1]);
        if (read(gate[0], &(char){0}, 1) == 1)
            hop();
        _exit(0);
    }
    struct pfl_target target = {.size = sizeof target, .processes = {&child, 1}};
    struct pfl_monitor_options options = {sizeof options, .target = &target,
                                          .ring_size = ring_size};
    struct pfl_monitor *monitor = pfl_monitor_open(&options, NULL);
    size_t count = 0;
    watch(monitor, handler, &count);
    assert_int_equal(write(gate[1], "", 1), 1);
    assert_int_equal(pfl_monitor_run(monitor, -1, NULL), PFL_MONITOR_ENDED);
    struct pfl_monitor_totals totals = *pfl_monitor_totals(monitor);
    assert_int_equal(totals.samples, count);
    pfl_monitor_close(monitor);
    close(gate[0]);
    close(gate[1]);
    waitpid(child, NULL, 0);
    return totals;
}

static void check_cpu(void *count, const struct pfl_record *record)
{
    assert_int_equal(record->sample.cpu, cpus[(*(size_t *)count)++ / HITS_PER_HOP % 2]);
}

static void every_event_of_a_hopping_child_comes_in_order(void **state)
{
    (void)state;
    assert_int_equal(follow_hopper(0, check_cpu).samples, HITS);
}

static void dawdle(void *count, const struct pfl_record *record)
{
    (void)record;
    if (++*(size_t *)count % 500 == 0)
        usleep(20000);
}

static void delivered_plus_lost_is_what_happened(void **state)
{
    (void)state;
    struct pfl_monitor_totals totals = follow_hopper(1, dawdle);
    assert_true(totals.losses.lost > 0);
    assert_int_equal(totals.samples + totals.losses.lost, HITS);
}

static void a_lone_event_reaches_an_event_loop(void **state)
{
    (void)state;
    need_breakpoints();
    struct pfl_monitor *monitor = pfl_monitor_open(NULL, NULL);
    watch(monitor, NULL, NULL);
    watched = 1;
    struct pollfd loop = {pfl_monitor_fd(monitor), POLLIN, 0};
    const struct pfl_record *record;
    int wakeups = 0;
    do
        assert_int_equal(poll(&loop, 1, 10000), 1);
    while (pfl_monitor_next(monitor, 0, &record, NULL) == PFL_MONITOR_TIMEOUT && ++wakeups < 9);
    /* One to begin with, and one for each of the two rounds. */
    assert_in_range(wakeups, 1, 3);
    pfl_monitor_close(monitor);
}

static void *watch_and_exit(void *monitor)
{
    watch(monitor, NULL, NULL);
    return NULL;
}

static void rings_outlive_the_thread_that_made_them(void **state)
{
    (void)state;
    need_breakpoints();
    struct pfl_monitor *monitor = pfl_monitor_open(NULL, NULL);
    pthread_t thread;
    assert_int_equal(pthread_create(&thread, NULL, watch_and_exit, monitor), 0);
    pthread_join(thread, NULL);
    watch(monitor, NULL, NULL);
    watched = 1;
    pfl_monitor_stop(monitor);
    assert_int_equal(pfl_monitor_run(monitor, -1, NULL), PFL_MONITOR_ENDED);
    assert_int_equal(pfl_monitor_totals(monitor)->samples, 2);
    pfl_monitor_close(monitor);
}

static void a_flight_recorder_gives_what_came_last_in_wall_time(void **state)
{
    (void)state;
    need_breakpoints();
    struct pfl_monitor_options options = {sizeof options, .clock = PFL_CLOCK_MONOTONIC_RAW,
                                          .ring_size = 1, .overwrite = true};
    struct pfl_monitor *monitor = pfl_monitor_open(&options, NULL);
    watch(monitor, NULL, NULL);
    time_t before = time(NULL);
    for (size_t burst = 4000; burst; burst = burst > 3 ? 3 : 0) {
        for (size_t i = 0; i < burst; i++)
            watched = i;
        const struct pfl_record *record;
        assert_int_equal(pfl_monitor_next(monitor, 0, &record, NULL), PFL_MONITOR_TIMEOUT);
        assert_int_equal(pfl_monitor_snapshot(monitor, NULL), 0);
        size_t count = 0;
        for (int64_t wall; pfl_monitor_next(monitor, 0, &record, NULL) == PFL_MONITOR_RECORD;
             count++) {
            assert_int_equal(pfl_monitor_wall_time(monitor, record->sample.time, &wall, NULL), 0);
            assert_in_range(wall / 1000 / MS, before, time(NULL) + 1);
        }
        assert_in_range(count, 3, burst > 3 ? burst - 1 : 3);
    }
    assert_int_equal(pfl_monitor_totals(monitor)->losses.lost, 0);
    pfl_monitor_close(monitor);
}

static void rings_wrap_forward_and_backward(void **state)
{
    (void)state;
    need_breakpoints();
    size_t page = (size_t)sysconf(_SC_PAGESIZE);
    for (int is_backward = 0; is_backward < 2; is_backward++) {
        struct pfl_ring *ring = open_breakpoint(is_backward);
        size_t count = 0;
        const struct pfl_record *record;
        uint64_t time = 0;
        for (size_t i = 1; i <= page; i++) {
            watched = i;
            if (is_backward && i == page)
                assert_int_equal(pfl_ring_snapshot(ring, NULL), 0);
            for (; pfl_ring_next(ring, &record, NULL) > 0; count++, time = record->sample.time) {
                assert_int_equal(record->sample.addr, (uintptr_t)&watched);
                assert_true(record->sample.time >= time);
            }
        }
        assert_int_equal(count, is_backward ? page / 24 : page);
        pfl_ring_close(ring);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_event_of_a_hopping_child_comes_in_order),
        cmocka_unit_test(delivered_plus_lost_is_what_happened),
        cmocka_unit_test(a_lone_event_reaches_an_event_loop),
        cmocka_unit_test(rings_outlive_the_thread_that_made_them),
        cmocka_unit_test(a_flight_recorder_gives_what_came_last_in_wall_time),
        cmocka_unit_test(rings_wrap_forward_and_backward),
    };
    cpu_set_t allowed;
    sched_getaffinity(0, sizeof allowed, &allowed);
    for (int cpu = CPU_SETSIZE - 1, found = 0; cpu >= 0; cpu--)
        if (CPU_ISSET((size_t)cpu, &allowed))
            cpus[0] = cpu, cpus[1] = found++ ? cpus[1] : cpu;

    int failures = cmocka_run_group_tests_name("this user", tests, NULL, NULL);
    if (geteuid() == 0 && setgroups(0, NULL) == 0 && setgid(NOBODY) == 0 && setuid(NOBODY) == 0) {
        prctl(PR_SET_DUMPABLE, 1);
        failures += cmocka_run_group_tests_name("nobody", tests, NULL, NULL);
    }
    return failures;
}
