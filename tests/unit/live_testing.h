/* A simulated kernel with one tracepoint, test:tick, and what a monitor delivers of it. */
#ifndef TESTS_LIVE_TESTING_H
#define TESTS_LIVE_TESTING_H

#include "testing.h"

#include <perflens/perflens.h>

enum {
    TICK_ID = 7,
    SUBJECT_PID = 5000000, /* above any real pid */
    MS = 1000000,
};

/* With the process SUBJECT_PID. */
struct pfl_simulator *simulator_with_tick(struct pfl_simulator_options options);
/* Fails the test if anything is still open. */
void free_simulator(struct pfl_simulator *simulator);

/* A time of 0 is now. Gives how many events were concerned. */
int tick(struct pfl_simulator *simulator, int cpu, int tid, uint64_t time, uint32_t number);
/* Has SUBJECT_PID map a file, as Linux 6.18 tells of it while another program asks for build ids.
 * Gives how many events were concerned. */
int map_with_stray_flag(struct pfl_simulator *simulator);
void assert_mapped_by_inode(const struct pfl_record *record);
uint32_t number_of(const struct pfl_record *record);
size_t count_calls(struct pfl_simulator *simulator, enum pfl_call_kind kind);

/* Its target is SUBJECT_PID. */
struct pfl_monitor *monitor_of(struct pfl_simulator *simulator, struct pfl_monitor_options options);
pfl_handle add_tick(struct pfl_monitor *monitor, struct pfl_registration_options options);

struct delivered {
    uint32_t numbers[8192];
    size_t count, rounds;
    uint64_t lost;
    int result; /* the first that was no record */
};

/* Adds to `delivered`, until a wait of `timeout` brings nothing. */
void collect(struct pfl_monitor *monitor, int64_t timeout, struct delivered *delivered);
/* They are `first`, `first` + 1 and so on. */
void assert_consecutive(const struct delivered *delivered, uint32_t first, size_t count);

#endif
