/* Takes every event of a command in time order, and reads a field of each.
 *
 *   monitor_events EVENTS COMMAND...
 *
 * Prints how many were delivered, lost and late, and the sum of the fields. */
#include <perflens/perflens.h>

#include <inttypes.h>
#include <stdio.h>

static void add_field(void *sum, const struct pfl_record *record)
{
    const struct pfl_tracepoint *tracepoint = record->event->tracepoint;
    uint64_t value;
    /* The first field after the four common ones. */
    if (pfl_trace_integer(&tracepoint->fields[4], record->sample.raw, &value))
        *(uint64_t *)sum += value;
}

int main(int argc, char **argv)
{
    if (argc < 3)
        return 2;
    struct pfl_error err;
    uint64_t sum = 0;
    struct pfl_registration_options events = {sizeof events, .handler = add_field, .context = &sum};
    struct pfl_monitor_options options = {.size = sizeof options};
    options.command = pfl_command_start(argv + 2, &err);
    struct pfl_monitor *monitor = options.command ? pfl_monitor_open(&options, &err) : NULL;
    int status = 1;
    if (!monitor || pfl_monitor_add(monitor, argv[1], &events, &err) < 0 ||
        pfl_monitor_start(monitor, &err) < 0 || pfl_monitor_run(monitor, -1, &err) < 0 ||
        pfl_command_wait(options.command, true, &status, &err) < 0) {
        fprintf(stderr, "monitor_events: %s\n", err.detail);
    } else {
        const struct pfl_monitor_totals *totals = pfl_monitor_totals(monitor);
        fprintf(stderr, "%" PRIu64 " events, %" PRIu64 " lost, %" PRIu64 " late, sum %" PRIu64 "\n",
                totals->samples, totals->losses.lost, totals->losses.late, sum);
    }
    pfl_monitor_close(monitor);
    pfl_command_close(options.command);
    return status;
}
