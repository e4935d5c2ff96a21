/* What of live capture no command reaches, on the simulated kernel. A change that fails must leave
 * all as it was, so it is tried once more, and what is printed stays the same. */
#include <perflens/perflens.h>

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

enum {
    TICK = 7,
    PID = 5000000,
    CHILD = PID + 1,
};

#define RETRIED(call) ((call) >= 0 || (call) >= 0)

static const char tick_format[] = "name: tick\nID: 7\nformat:\n"
                                  "\tfield:int common_pid;\toffset:0;\tsize:4;\tsigned:1;\n\n"
                                  "\tfield:int number;\toffset:4;\tsize:4;\tsigned:1;\n\n"
                                  "print fmt: \"%d\", REC->number\n";

static struct pfl_error err;
static struct pfl_simulator *simulator;
static const struct pfl_target target = {.size = sizeof target,
                                         .processes = {(const int32_t[]){PID}, 1}};

static bool tick(int count)
{
    static int32_t number;
    for (int i = 0; i < count; i++, number++) {
        int32_t raw[] = {PID, number};
        struct pfl_sample sample = {.pid = PID, .tid = PID, .cpu = (uint32_t)number % 2};
        sample.raw = (struct pfl_bytes){(const uint8_t *)raw, sizeof raw};
        pfl_simulator_advance(simulator, 1000);
        if (pfl_simulator_hit(simulator, PFL_TYPE_TRACEPOINT, TICK, &sample, &err) < 0)
            return false;
    }
    return true;
}

static void show(void *name, const struct pfl_record *record)
{
    int32_t number;
    memcpy(&number, record->sample.raw.data + 4, sizeof number);
    printf("%s %" PRId32 "\n", (const char *)name, number);
}

static bool change_and_run(struct pfl_monitor *monitor)
{
    struct pfl_group_options small = {.size = sizeof small, .target = &target, .ring_size = 1};
    struct pfl_registration_options all = {sizeof all, .handler = show, .context = "all"};
    struct pfl_registration_options some = {sizeof some, .filter = "number & 1", .handler = show,
                                            .context = "some"};
    pfl_handle handle;
    if (!RETRIED(pfl_monitor_add(monitor, "test:tick", &all, &err)) || !tick(4) ||
        !RETRIED(some.group = pfl_monitor_add_group(monitor, &small, &err)) ||
        !RETRIED(handle = pfl_monitor_add(monitor, "{test:t*,faults}", &some, &err)) || !tick(4) ||
        !RETRIED(pfl_monitor_set_filter(monitor, handle, "number > 9", &err)) || !tick(200) ||
        !RETRIED(pfl_monitor_disable(monitor, some.group, &err)) || !tick(4) ||
        !RETRIED(pfl_monitor_enable(monitor, handle, &err)) ||
        pfl_monitor_snapshot(monitor, &err) < 0 || pfl_monitor_run(monitor, 0, &err) < 0 ||
        !tick(4) || !RETRIED(pfl_monitor_remove(monitor, some.group, &err)))
        return false;
    pfl_monitor_stop(monitor);
    if (pfl_monitor_run(monitor, -1, &err) < 0)
        return false;
    const struct pfl_monitor_totals *totals = pfl_monitor_totals(monitor);
    printf("%" PRIu64 " lost, %" PRIu64 " discarded\n", totals->losses.lost, totals->discarded);
    return true;
}

static bool use_monitor(bool overwrite)
{
    struct pfl_monitor_options options = {sizeof options, pfl_simulator_kernel(simulator),
                                          .target = &target, .ring_size = 64 << 10,
                                          .overwrite = overwrite};
    struct pfl_monitor *monitor = pfl_monitor_open(&options, &err);
    bool succeeded = monitor && change_and_run(monitor);
    pfl_monitor_close(monitor);
    return succeeded;
}

static bool use_ring(bool is_backward)
{
    struct pfl_attr attr = {.type = PFL_TYPE_TRACEPOINT, .config = TICK, .sample_period = 1};
    attr.sample_type = PFL_SAMPLE_TIME | PFL_SAMPLE_RAW;
    attr.write_backward = is_backward;
    struct pfl_ring_options options = {sizeof options, pfl_simulator_kernel(simulator),
                                       .ring_size = 1, .filter = "number & 2"};
    struct pfl_ring *ring = pfl_ring_open(&attr, 1, PID, -1, &options, &err);
    int status =
        ring && tick(8) && (!is_backward || RETRIED(pfl_ring_snapshot(ring, &err))) ? 1 : -1;
    const struct pfl_record *record;
    while (status > 0 && (status = pfl_ring_next(ring, &record, &err)) > 0)
        show("ring", record);
    pfl_ring_close(ring);
    return status == 0;
}

/* An event of a PMU with a scale, on a machine with two kinds of core. */
static bool use_counters(void)
{
    static const char *const files[][2] = {
        {"cpu_core/type", "4"},           {"cpu_core/cpus", "0"},
        {"cpu_atom/type", "10"},          {"cpu_atom/cpus", "1"},
        {"cpu_core/events/x", "event=3"}, {"cpu_core/events/x.scale", "0.5"},
        {"cpu_core/events/x.unit", "J"},  {"cpu_core/format/event", "config:8-15"},
    };
    for (size_t i = 0; i < sizeof files / sizeof *files; i++) {
        char path[96];
        snprintf(path, sizeof path, "/sys/bus/event_source/devices/%s", files[i][0]);
        if (pfl_simulator_set_file(simulator, path, files[i][1], &err) < 0)
            return false;
    }
    struct pfl_event_list_options options = {sizeof options,
                                             .kernel = pfl_simulator_kernel(simulator)};
    struct pfl_event_list *list = pfl_event_list_open(&options, &err);
    struct pfl_counters *counters =
        list && RETRIED(pfl_event_list_parse(list, "test:tick,cycles,x,cpu_core/event=1/", &err))
            ? pfl_counters_open_list(list, &target, true, &err)
            : NULL;
    const struct pfl_count *counts = counters && RETRIED(pfl_counters_enable(counters, &err)) &&
                                             tick(3) &&
                                             RETRIED(pfl_counters_reset(counters, &err)) && tick(5)
                                         ? pfl_counters_read(counters, &err)
                                         : NULL;
    for (size_t i = 0; counts && i < pfl_counters_count(counters); i++)
        printf("%s %" PRIx64 ": %" PRIu64 " * %g %s\n", counts[i].event->name,
               counts[i].event->attr.config, counts[i].value, counts[i].event->scale,
               counts[i].event->unit);
    pfl_counters_close(counters);
    pfl_event_list_close(list);
    return counts;
}

int main(void)
{
    simulator = pfl_simulator_open(NULL, &err);
    bool succeeded =
        simulator && pfl_simulator_add_tracepoint(simulator, "test", tick_format, &err) == 0 &&
        pfl_simulator_start_task(simulator, PID, PID, 0, &err) == 0 &&
        pfl_simulator_start_task(simulator, PID, CHILD, PID, &err) == 0 && use_monitor(false) &&
        use_monitor(true) && use_ring(false) && use_ring(true) && use_counters();
    if (!succeeded)
        fprintf(stderr, "%s\n", err.detail);
    size_t left_open = simulator ? pfl_simulator_open_count(simulator) : 0;
    pfl_simulator_close(simulator);
    return left_open ? 98 : !succeeded;
}
