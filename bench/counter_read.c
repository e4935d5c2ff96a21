/* Times pfl_counters_read() beside read(2) of the same event, and prints both in ns a read. */
#include <perflens/counter.h>
#include <perflens/kernel.h>

#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

enum {
    BATCH = 2000,
    ROUNDS = 201,
};

static double now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec * 1e9 + (double)time.tv_nsec;
}

static int compare(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static double median(double times[ROUNDS])
{
    qsort(times, ROUNDS, sizeof *times, compare);
    return times[ROUNDS / 2] / BATCH;
}

int main(int argc, char **argv)
{
    struct pfl_error err;
    struct pfl_counters *counters = pfl_counters_open(argc > 1 ? argv[1] : "faults", NULL, &err);
    const struct pfl_count *counts = NULL;
    if (!counters || pfl_counters_enable(counters, &err) < 0 ||
        !(counts = pfl_counters_read(counters, &err))) {
        fprintf(stderr, "%s\n", err.detail);
        return 1;
    }
    struct pfl_attr attr = counts->event->attr;
    attr.read_format = PFL_FORMAT_TOTAL_TIME_ENABLED | PFL_FORMAT_TOTAL_TIME_RUNNING;
    int fd = pfl_kernel_linux()->open(NULL, &attr, 0, -1, -1, 0);

    /* Short batches take turns, so that a change in the machine's load hits both alike. */
    double ours[ROUNDS], bare[ROUNDS];
    uint64_t words[3];
    bool has_failed = false;
    for (int round = 0; round < ROUNDS; round++) {
        double start = now();
        for (int i = 0; i < BATCH; i++)
            has_failed |= !pfl_counters_read(counters, NULL);
        double middle = now();
        for (int i = 0; i < BATCH; i++)
            has_failed |= read(fd, words, sizeof words) != sizeof words;
        ours[round] = middle - start;
        bare[round] = now() - middle;
    }
    printf("%.1f %.1f\n", median(ours), median(bare));
    pfl_counters_close(counters);
    return has_failed;
}
