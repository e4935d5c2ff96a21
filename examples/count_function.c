/* Counts what one function costs. */
#include <perflens/perflens.h>

#include <inttypes.h>
#include <stdio.h>

static void touch_memory(void)
{
    static volatile char memory[16 << 20];
    for (size_t i = 0; i < sizeof memory; i += 4096)
        memory[i] = 1;
}

int main(int argc, char **argv)
{
    const char *events = argc > 1 ? argv[1] : "{task-clock,page-faults}";
    const struct pfl_count *counts = NULL;
    struct pfl_error err;

    struct pfl_counters *counters = pfl_counters_open(events, NULL, &err);
    if (counters && pfl_counters_enable(counters, &err) == 0) {
        touch_memory();
        counts = pfl_counters_read(counters, &err);
    }

    for (size_t i = 0; counts && i < pfl_counters_count(counters); i++)
        printf("%12" PRIu64 " %s\n", counts[i].value, counts[i].event->name);
    if (!counts)
        fprintf(stderr, "%s\n", err.detail);
    pfl_counters_close(counters);
    return counts ? 0 : 1;
}
