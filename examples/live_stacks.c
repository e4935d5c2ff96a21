/* Prints the stack of each sample of a running process as it comes, the innermost frame first.
 *
 *   live_stacks PID */
#include <perflens/perflens.h>

#include <stdio.h>
#include <stdlib.h>

static int print_stack(struct pfl_resolver *resolver, const struct pfl_record *sample,
                       struct pfl_error *err)
{
    const struct pfl_stack *stack = pfl_resolver_stack(resolver, sample, err);
    for (size_t i = 0; stack && i < stack->count; i++) {
        const char *name = "[unknown]";
        if (pfl_resolver_name(resolver, &stack->frames[i], &name, err) < 0)
            return -1;
        pfl_write_name(stdout, name);
        putchar(i + 1 < stack->count ? ';' : '\n');
    }
    return stack ? 0 : -1;
}

static int follow(struct pfl_monitor *monitor, struct pfl_resolver *resolver,
                  struct pfl_event_list *events, const struct pfl_target *target,
                  struct pfl_error *err)
{
    if (pfl_event_list_parse(events, "cpu-clock/freq=999/", err) < 0 ||
        pfl_event_list_ask_for_stacks(events, PFL_CALL_GRAPH_DEFAULT, err) < 0)
        return -1;
    pfl_monitor_complete_list(events);
    if (pfl_event_list_fit(events, target, false, err) < 0 ||
        pfl_monitor_add_list(monitor, events, NULL, err) < 0 ||
        pfl_resolver_attach(resolver, events, target, err) < 0)
        return -1;

    const struct pfl_record *record;
    int result;
    while ((result = pfl_monitor_next(monitor, -1, &record, err)) == PFL_MONITOR_RECORD) {
        if (pfl_resolver_apply(resolver, record, err) < 0 ||
            (record->type == PFL_RECORD_SAMPLE && print_stack(resolver, record, err) < 0))
            return -1;
    }
    return result;
}

int main(int argc, char **argv)
{
    int32_t pid = argc == 2 ? (int32_t)strtol(argv[1], NULL, 10) : 0;
    if (pid <= 0) {
        fputs("usage: live_stacks PID\n", stderr);
        return 2;
    }
    struct pfl_error err;
    struct pfl_target target = {.size = sizeof target, .processes = {&pid, 1}};
    struct pfl_monitor_options options = {.size = sizeof options, .target = &target};
    struct pfl_event_list *events = pfl_event_list_open(NULL, &err);
    struct pfl_resolver *resolver = events ? pfl_resolver_open(NULL, &err) : NULL;
    struct pfl_monitor *monitor = resolver ? pfl_monitor_open(&options, &err) : NULL;
    bool has_failed = !monitor || follow(monitor, resolver, events, &target, &err) < 0;
    if (has_failed)
        fprintf(stderr, "live_stacks: %s\n", err.detail);
    pfl_monitor_close(monitor);
    pfl_resolver_close(resolver);
    pfl_event_list_close(events);
    return has_failed;
}
