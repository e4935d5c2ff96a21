/* A small agent: shows each program that a command and its children run.
 *
 *   watch_execs COMMAND...      (needs access to tracefs) */
#include <perflens/perflens.h>

#include <inttypes.h>
#include <stdio.h>

static void show_exec(void *context, const struct pfl_record *record)
{
    const struct pfl_trace_field *filename = *(const struct pfl_trace_field **)context;
    struct pfl_bytes path;
    if (!pfl_trace_string(filename, record->sample.raw, &path))
        return;
    char text[4096];
    snprintf(text, sizeof text, "%.*s", (int)path.size, (const char *)path.data);
    printf("%" PRIu32 " ", record->sample.pid);
    pfl_write_name(stdout, text);
    putchar('\n');
}

static void show_loss(void *context, pfl_handle group, int cpu, uint64_t count)
{
    (void)context, (void)group;
    printf("%" PRIu64 " lost on CPU %d\n", count, cpu);
}

static int watch(struct pfl_monitor *monitor, struct pfl_error *err)
{
    const struct pfl_trace_field *filename;
    struct pfl_registration_options options = {
        .size = sizeof options, .handler = show_exec, .context = &filename};
    pfl_handle execs = pfl_monitor_add(monitor, "sched:sched_process_exec", &options, err);
    if (execs < 0 || pfl_monitor_start(monitor, err) < 0)
        return -1;
    const struct pfl_event *event = &pfl_monitor_event_at(monitor, execs, 0)->event;
    filename = pfl_tracepoint_field(event->tracepoint, "filename");
    return pfl_monitor_run(monitor, -1, err);
}

int main(int argc, char **argv)
{
    if (argc < 2) {
        fputs("usage: watch_execs COMMAND...\n", stderr);
        return 2;
    }
    struct pfl_error err;
    struct pfl_monitor_options options = {.size = sizeof options, .loss_handler = show_loss};
    options.command = pfl_command_start(argv + 1, &err);
    struct pfl_monitor *monitor = options.command ? pfl_monitor_open(&options, &err) : NULL;
    int status = 1;
    if (!monitor || watch(monitor, &err) < 0 ||
        pfl_command_wait(options.command, true, &status, &err) < 0)
        fprintf(stderr, "watch_execs: %s\n", err.detail);
    pfl_monitor_close(monitor);
    pfl_command_close(options.command);
    return status;
}
