/* Registration racing delivery. CI runs this under ThreadSanitizer too. */
#include "live_testing.h"

#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdlib.h>

enum {
    CHANGES = 60,
    WAKES = 500,
};

struct race {
    struct pfl_simulator *simulator;
    struct pfl_monitor *monitor;
    atomic_int changers, failures, wakes_seen;
    uint32_t ticks, next_number, gaps;
};

static void touch(void *context, const struct pfl_record *record)
{
    *(uint32_t *)context = number_of(record);
}

static void *change(void *argument)
{
    struct race *race = argument;
    struct pfl_monitor *monitor = race->monitor;
    for (int i = 0; i < CHANGES; i++) {
        struct pfl_group_options group = {.size = sizeof group, .ring_size = 4096};
        struct pfl_registration_options options = {sizeof options, .handler = touch,
                                                   .context = malloc(4), .release = free};
        options.group = i % 2 ? pfl_monitor_add_group(monitor, &group, NULL) : PFL_DEFAULT_GROUP;
        pfl_handle handle = pfl_monitor_add(monitor, "test:tick", &options, NULL);
        race->failures += pfl_monitor_set_filter(monitor, handle, "number & 1", NULL) < 0 ||
                          pfl_monitor_disable(monitor, handle, NULL) < 0 ||
                          pfl_monitor_enable(monitor, handle, NULL) < 0 ||
                          pfl_monitor_remove(monitor, i % 2 ? options.group : handle, NULL) < 0;
    }
    race->changers--;
    return NULL;
}

static void *produce(void *argument)
{
    struct race *race = argument;
    /* No more than the default group's rings hold. */
    for (; race->changers || race->ticks < 1000; sched_yield())
        if (race->ticks < 5000)
            tick(race->simulator, 0, SUBJECT_PID, 0, race->ticks++);
    pfl_monitor_stop(race->monitor);
    return NULL;
}

static void check_order(void *context, const struct pfl_record *record)
{
    struct race *race = context;
    race->gaps += number_of(record) != race->next_number++;
}

static struct race *start_race(bool drain_thread)
{
    struct race *race = calloc(1, sizeof *race);
    race->simulator = simulator_with_tick((struct pfl_simulator_options){0});
    race->monitor = monitor_of(race->simulator, (struct pfl_monitor_options){
                                                    .ring_size = 4 << 20,
                                                    .drain_thread = drain_thread,
                                                });
    return race;
}

static void end_race(struct race *race)
{
    pfl_monitor_close(race->monitor);
    free_simulator(race->simulator);
    free(race);
}

static void changes_do_not_disturb_a_steady_event(void **state)
{
    (void)state;
    for (int drain_thread = 0; drain_thread < 2; drain_thread++) {
        struct race *race = start_race(drain_thread);
        add_tick(race->monitor,
                 (struct pfl_registration_options){.handler = check_order, .context = race});
        race->changers = 2;
        pthread_t threads[3];
        for (size_t i = 0; i < 3; i++)
            assert_int_equal(pthread_create(&threads[i], NULL, i ? change : produce, race), 0);
        assert_int_equal(pfl_monitor_run(race->monitor, -1, NULL), PFL_MONITOR_ENDED);
        for (size_t i = 0; i < 3; i++)
            pthread_join(threads[i], NULL);
        assert_int_equal(race->failures, 0);
        assert_int_equal(race->gaps, 0);
        assert_int_equal(race->next_number, race->ticks);
        end_race(race);
    }
}

static void *wake_in_turn(void *argument)
{
    struct race *race = argument;
    for (int i = 0; i < WAKES; i++) {
        pfl_monitor_wake(race->monitor);
        while (race->wakes_seen == i)
            sched_yield();
    }
    return NULL;
}

static void no_wake_up_is_missed(void **state)
{
    (void)state;
    struct race *race = start_race(false);
    pthread_t waker;
    assert_int_equal(pthread_create(&waker, NULL, wake_in_turn, race), 0);
    for (; race->wakes_seen < WAKES; race->wakes_seen++)
        assert_int_equal(pfl_monitor_run(race->monitor, -1, NULL), PFL_MONITOR_WOKEN);
    pthread_join(waker, NULL);
    assert_int_equal(pfl_monitor_run(race->monitor, 0, NULL), PFL_MONITOR_TIMEOUT);
    end_race(race);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(changes_do_not_disturb_a_steady_event),
        cmocka_unit_test(no_wake_up_is_missed),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
