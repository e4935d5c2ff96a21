/* The monitor on the running kernel, while threads, groups, events, probes and filters come and go.
 * The argument is how many seconds that lasts; without one it is a few dozen turns. */
#include "live_testing.h"
#include "tracepoint_testing.h"

#include <dirent.h>
#include <inttypes.h>
#include <malloc.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

enum {
    TURNS_PER_LAP = 12,
    FEWEST_LAPS = 4,
    HITS_PER_TURN = 200,
    MARK = 77, /* no real lseek() has this `whence` */
    /* Less than the smallest allocation, were it left behind in each turn of a minute. */
    HEAP_SLACK = 2048,
};

static long seconds;
static volatile uint64_t steady, passing;

struct soak {
    struct pfl_monitor *monitor;
    bool has_tracepoints, has_probes;
    pfl_handle seeks;
    uint64_t turns, releases, writes_seen, seeks_seen, seeks_amiss;
};

struct holdings {
    size_t heap, descriptors, rings;
};

size_t __sanitizer_get_current_allocated_bytes(void) __attribute__((weak)); /* NOLINT */

static struct holdings holdings(void)
{
    struct mallinfo2 heap = mallinfo2();
    struct holdings now = {.heap = __sanitizer_get_current_allocated_bytes
                                       ? __sanitizer_get_current_allocated_bytes()
                                       : heap.uordblks + heap.hblkhd};
    DIR *folder = opendir("/proc/self/fd");
    FILE *maps = fopen("/proc/self/maps", "re");
    assert_true(folder && maps);
    while (readdir(folder))
        now.descriptors++;
    for (char line[512]; fgets(line, sizeof line, maps);)
        now.rings += strstr(line, "[perf_event]") != NULL;
    closedir(folder);
    assert_int_equal(fclose(maps), 0);
    return now;
}

static __attribute__((noinline)) void soak_probed(uint64_t number)
{
    passing = number;
}

static void (*volatile call_probed)(uint64_t) = soak_probed;

static void *hit(void *turn)
{
    uint64_t first = *(const uint64_t *)turn * HITS_PER_TURN;
    for (uint64_t number = first; number < first + HITS_PER_TURN; number++) {
        steady = number;
        call_probed(number);
        syscall(SYS_lseek, -1, (long)number, MARK);
    }
    return NULL;
}

static void see_write(void *context, const struct pfl_record *record)
{
    (void)record;
    ((struct soak *)context)->writes_seen++;
}

static void see_seek(void *context, const struct pfl_record *record)
{
    struct soak *soak = context;
    const struct pfl_trace_field *offset =
        pfl_tracepoint_field(record->event->tracepoint, "offset");
    uint64_t number = UINT64_MAX;
    pfl_trace_integer(offset, record->sample.raw, &number);
    soak->seeks_amiss += number != soak->seeks_seen++;
}

static void note_release(void *context)
{
    ((struct soak *)context)->releases++;
}

static pfl_handle add(struct soak *soak, const char *events,
                      struct pfl_registration_options options)
{
    options.size = sizeof options;
    options.context = soak;
    struct pfl_error err;
    pfl_handle handle = pfl_monitor_add(soak->monitor, events, &options, &err);
    if (handle < 0)
        fail_msg("%s", err.detail);
    return handle;
}

static const char *writes_to(const volatile void *address, char name[64])
{
    snprintf(name, 64, "mem:%p/8:w:u", (const void *)address);
    return name;
}

static void run_for(struct soak *soak, int64_t milliseconds)
{
    assert_int_equal(pfl_monitor_run(soak->monitor, milliseconds * MS, NULL), PFL_MONITOR_TIMEOUT);
}

/* Something is added, sees the hits of one new thread, and is removed. */
static void take_turn(struct soak *soak)
{
    struct pfl_monitor *monitor = soak->monitor;
    struct pfl_registration_options options = {.release = note_release};
    struct pfl_group_options one_page = {.size = sizeof one_page, .ring_size = 1};
    if (soak->turns % 2)
        options.group = pfl_monitor_add_group(monitor, &one_page, NULL);
    char name[64];
    const char *events = writes_to(&passing, name);
    if (soak->has_probes && soak->turns % TURNS_PER_LAP == 0) {
        events = "uprobe:/proc/self/exe:soak_probed";
    } else if (soak->has_tracepoints && soak->turns % 3 == 1) {
        events = "syscalls:sys_enter_lseek";
        options.filter = "whence == 77";
    }
    pfl_handle handle = add(soak, events, options);
    assert_int_equal(pfl_monitor_add(monitor, "cs,no-such-event", NULL, NULL), PFL_INVALID);

    pthread_t thread;
    assert_int_equal(pthread_create(&thread, NULL, hit, &soak->turns), 0);
    const char *filter = soak->turns % 2 ? "whence > 76" : "whence == 77";
    if (soak->has_tracepoints)
        assert_int_equal(pfl_monitor_set_filter(monitor, soak->seeks, filter, NULL), 0);
    pthread_join(thread, NULL);

    /* Some are removed with their records delivered, and some with them still waiting. */
    if (soak->turns % 4 < 2)
        run_for(soak, seconds ? 100 : 10);
    assert_int_equal(pfl_monitor_remove(monitor, options.group ? options.group : handle, NULL), 0);
    soak->turns++;
}

static struct holdings run_lap(struct soak *soak)
{
    for (int i = 0; i < TURNS_PER_LAP; i++)
        take_turn(soak);
    while (soak->releases < soak->turns)
        run_for(soak, 50);
    /* A thread that a change of filter came upon keeps its descriptors until the next. */
    if (soak->has_tracepoints)
        assert_int_equal(pfl_monitor_set_filter(soak->monitor, soak->seeks, "whence > 76", NULL),
                         0);
    run_for(soak, 50);
    return holdings();
}

static void start(struct soak *soak)
{
    struct pfl_target target = {.size = sizeof target, .processes = {&(int32_t){getpid()}, 1}};
    struct pfl_monitor_options options = {sizeof options, .target = &target,
                                          .delay = (uint64_t)(seconds ? 25 : 5) * MS,
                                          .drain_thread = true};
    soak->has_tracepoints =
        mount_tracefs() && access(TRACEFS "/events/syscalls/sys_enter_lseek", R_OK) == 0;
    soak->has_probes = access(TRACEFS "/uprobe_events", W_OK) == 0;
    assert_non_null(soak->monitor = pfl_monitor_open(&options, NULL));
    char name[64];
    struct pfl_registration_options writes = {sizeof writes, .handler = see_write, .context = soak};
    if (pfl_monitor_add(soak->monitor, writes_to(&steady, name), &writes, NULL) == PFL_SYSTEM) {
        pfl_monitor_close(soak->monitor);
        skip();
    }
    if (soak->has_tracepoints)
        soak->seeks =
            add(soak, "syscalls:sys_enter_lseek",
                (struct pfl_registration_options){.filter = "whence == 77", .handler = see_seek});
}

static void holdings_stay_flat_and_the_count_exact(void **state)
{
    (void)state;
    struct soak soak = {0};
    start(&soak);
    run_lap(&soak);

    /* A lap may end with a block in flight, so each half is judged by its least. */
    struct holdings first = run_lap(&soak);
    size_t least_heap[2] = {first.heap, SIZE_MAX};
    time_t began = time(NULL);
    for (int laps = 0; laps < FEWEST_LAPS || time(NULL) - began < seconds; laps++) {
        struct holdings now = run_lap(&soak);
        assert_int_equal(now.descriptors, first.descriptors);
        assert_int_equal(now.rings, first.rings);
        size_t *least = &least_heap[laps >= FEWEST_LAPS / 2 && time(NULL) - began >= seconds / 2];
        *least = now.heap < *least ? now.heap : *least;
    }
    pfl_monitor_stop(soak.monitor);
    assert_int_equal(pfl_monitor_run(soak.monitor, -1, NULL), PFL_MONITOR_ENDED);
    struct pfl_monitor_totals totals = *pfl_monitor_totals(soak.monitor);
    pfl_monitor_close(soak.monitor);

    uint64_t hits = soak.turns * HITS_PER_TURN, happened = hits * (soak.has_tracepoints ? 3 : 2);
    print_message("%" PRIu64 " turns, %s tracepoints, %s probes: of %" PRIu64 " events, %" PRIu64
                  " delivered, %" PRIu64 " lost, %" PRIu64 " discarded\n"
                  "%zu descriptors, %zu rings; a heap of %zu bytes, and then of %zu\n",
                  soak.turns, soak.has_tracepoints ? "with" : "without",
                  soak.has_probes ? "with" : "without", happened, totals.samples,
                  totals.losses.lost, totals.discarded, first.descriptors, first.rings,
                  least_heap[0], least_heap[1]);
    assert_int_equal(soak.writes_seen, hits);
    assert_int_equal(soak.seeks_seen, soak.has_tracepoints ? hits : 0);
    assert_true(soak.seeks_amiss == 0 || totals.losses.late);
    assert_int_equal(totals.samples + totals.losses.lost + totals.discarded, happened);
    assert_in_range(least_heap[1], 1, least_heap[0] + HEAP_SLACK);
}

int main(int argc, char **argv)
{
    /* What glibc keeps in a thread's cache would count as in use. */
    if (!getenv("GLIBC_TUNABLES") &&
        setenv("GLIBC_TUNABLES", "glibc.malloc.tcache_count=0", 1) == 0)
        execv("/proc/self/exe", argv);
    seconds = argc > 1 ? strtol(argv[1], NULL, 10) : 0;
    const struct CMUnitTest tests[] = {cmocka_unit_test(holdings_stay_flat_and_the_count_exact)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
