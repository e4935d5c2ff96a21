/* A list of events as -e takes it; then some files of the simulated kernel's PMU. */
#include "harness.h"

#include <perflens/simulator.h>

#define PMUS "/sys/bus/event_source/devices/"

static void furnish(struct pfl_simulator *simulator, struct pfl_bytes *input)
{
    static const char *const given[][2] = {
        {PMUS "cpu/type", "4"},
        {PMUS "cpu/format/event", "config:0-7,32-35"},
        {PMUS "uncore_imc_0/type", "20"},
        {PMUS "uncore_imc_1/type", "21"},
        {PMUS "uncore_imc_1/events/reads", "config=0x304"},
        {PFL_SIMULATED_TRACEFS "/kprobe_events", ""},
    };
    static const char *const fuzzed[] = {
        PMUS "cpu/format/umask",          PMUS "cpu/events/mem-loads",
        PMUS "uncore_imc_0/events/reads", PMUS "uncore_imc_0/events/reads.scale",
        PMUS "uncore_imc_0/cpumask",
    };
    for (size_t i = 0; i < PFL_COUNT(given); i++)
        REQUIRE(pfl_simulator_set_file(simulator, given[i][0], given[i][1], NULL) == 0);
    for (size_t i = 0; i < PFL_COUNT(fuzzed); i++)
        REQUIRE(pfl_simulator_set_file(simulator, fuzzed[i], take_text(input), NULL) == 0);
    REQUIRE(pfl_simulator_add_tracepoint(simulator, "sched",
                                         "name: sched_switch\nID: 300\nformat:\n", NULL) == 0);
}

void fuzz(struct pfl_bytes input)
{
    const char *names = take_text(&input);
    struct pfl_simulator *simulator = pfl_simulator_open(NULL, NULL);
    REQUIRE(simulator);
    furnish(simulator, &input);
    struct pfl_event_list_options options = {.size = sizeof options,
                                             .kernel = pfl_simulator_kernel(simulator)};
    struct pfl_event_list *list = pfl_event_list_open(&options, NULL);
    REQUIRE(list);

    struct pfl_error err = {0};
    if (pfl_event_list_parse(list, names, &err) < 0) {
        require_explained(&err);
        REQUIRE(pfl_event_list_count(list) == 0);
    }
    for (size_t i = 0; i < pfl_event_list_count(list); i++) {
        const struct pfl_event_spec *event = pfl_event_list_at(list, i);
        REQUIRE(event->leader <= i && i < event->leader + event->group_size);
        touch_text(event->name);
        touch_text(event->unit);
    }
    pfl_event_list_close(list);
    pfl_simulator_close(simulator);
}
