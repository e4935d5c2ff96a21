#include "analysis.h"
#include "live.h"
#include "messages.h"
#include "output.h"

#include <inttypes.h>
#include <stdlib.h>

enum {
    WAIT_NS = 20000000, /* a signal may come just before a wait */
    RECORDS_BETWEEN_CHECKS = 4096,
    SIDEBAND_RING_SIZE = 128 << 10,
};

struct trace {
    struct live live;
    struct output output;
    enum pfl_notation notation;
    size_t ring_size;

    struct pfl_monitor *monitor;
    struct pfl_event_list *sideband;
    uint64_t lost, lost_sideband;
    struct pfl_dump *dump; /* for JSON; the next three are for text */
    struct pfl_resolver *resolver;
    struct pfl_script *script;
    const struct pfl_event **events;
    uint32_t last_tid;
};

static error_t parse(int key, char *value, struct argp_state *state)
{
    if (key != 'm')
        return ARGP_ERR_UNKNOWN;
    struct trace *trace = state->input;
    trace->ring_size = parse_ring_size(state, value);
    return 0;
}

static const struct argp options = {
    .options =
        (const struct argp_option[]){
            RING_SIZE_OPTION,
            {0},
        },
    .parser = parse,
    .args_doc = "-e EVENTS [--] [COMMAND...]",
    .doc = "Shows events as they happen, in time order, one a line.",
};

static void count_loss(void *context, pfl_handle group, int cpu, uint64_t count)
{
    (void)cpu;
    struct trace *trace = context;
    *(group == PFL_DEFAULT_GROUP ? &trace->lost : &trace->lost_sideband) += count;
}

/* Names of threads and mappings get rings of their own, so that a flood does not push them out. */
static int add_sideband(struct trace *trace, bool needs_mappings, struct pfl_error *err)
{
    struct pfl_attr attr = {.type = PFL_TYPE_SOFTWARE, .config = PFL_SW_DUMMY};
    attr.exclude_kernel = attr.exclude_hv = true;
    attr.comm = attr.comm_exec = attr.task = true;
    attr.mmap = attr.mmap2 = needs_mappings;
    trace->sideband = pfl_event_list_open(NULL, err);
    if (!trace->sideband || pfl_event_list_add(trace->sideband, NULL, &attr, false, err) < 0)
        return err->cause;
    struct pfl_group_options group = {.size = sizeof group, .ring_size = SIDEBAND_RING_SIZE};
    struct pfl_registration_options where = {.size = sizeof where};
    where.group = pfl_monitor_add_group(trace->monitor, &group, err);
    return where.group < 0 || pfl_monitor_add_list(trace->monitor, trace->sideband, &where, err) < 0
               ? err->cause
               : 0;
}

static int open_script(struct trace *trace, pfl_handle registration, bool shows_addresses,
                       struct pfl_error *err)
{
    size_t count = pfl_event_list_count(trace->live.events);
    trace->events = calloc(count, sizeof(const struct pfl_event *));
    if (!trace->events) {
        *err = (struct pfl_error){
            .cause = PFL_NO_MEMORY, .offset = PFL_NO_OFFSET, .detail = "out of memory"};
        return err->cause;
    }
    for (size_t i = 0; i < count; i++)
        trace->events[i] = &pfl_monitor_event_at(trace->monitor, registration, i)->event;
    struct pfl_script_options form = {
        .size = sizeof form, .events = trace->events, .event_count = count};
    /* A tracepoint may name the kernel's functions, but no process's. */
    const struct pfl_target *target = shows_addresses ? &trace->live.target : NULL;
    if ((trace->resolver = pfl_resolver_open(NULL, err)) &&
        pfl_resolver_attach(trace->resolver, trace->live.events, target, err) == 0)
        trace->script = pfl_script_open(trace->output.file, trace->resolver, &form, err);
    return trace->script ? 0 : err->cause;
}

static int open_events(struct trace *trace, struct pfl_error *err)
{
    struct live *live = &trace->live;
    bool shows_addresses = false;
    const struct pfl_event_spec *spec;
    for (size_t i = 0; (spec = pfl_event_list_at(live->events, i)); i++)
        shows_addresses |= !spec->format;

    struct pfl_monitor_options settings = {
        .size = sizeof settings,
        .command = live->command,
        .target = &live->target,
        .ring_size = trace->ring_size,
        .expected_groups = 2,
        .drain_thread = true, /* the output may block */
        .loss_handler = count_loss,
        .context = trace,
    };
    pfl_monitor_complete_list(live->events);
    if (pfl_event_list_fit(live->events, &live->target, false, err) < 0 ||
        !(trace->monitor = pfl_monitor_open(&settings, err)) ||
        (trace->notation == PFL_TEXT && add_sideband(trace, shows_addresses, err) < 0))
        return err->cause;
    pfl_handle registration = pfl_monitor_add_list(trace->monitor, live->events, NULL, err);
    if (registration < 0)
        return err->cause;
    if (trace->notation == PFL_TEXT)
        return open_script(trace, registration, shows_addresses, err);
    trace->dump = pfl_dump_open(trace->output.file, PFL_JSON, err);
    return trace->dump ? 0 : err->cause;
}

/* No record names a thread that was there before us. */
static int learn_name(struct trace *trace, const struct pfl_sample *sample, struct pfl_error *err)
{
    trace->last_tid = sample->tid;
    const struct pfl_thread *thread =
        pfl_history_thread(pfl_resolver_history(trace->resolver), sample->pid, sample->tid);
    if (!thread || thread->comm[0] != ':')
        return 0;
    char path[32], name[64];
    snprintf(path, sizeof path, "/proc/%" PRIu32 "/comm", sample->tid);
    FILE *file = fopen(path, "re");
    if (!file)
        return 0;
    size_t length = fread(name, 1, sizeof name, file);
    fclose(file);
    if (length == 0)
        return 0;
    name[length - 1] = '\0';
    struct pfl_record record = {.type = PFL_RECORD_COMM, .comm = {sample->pid, sample->tid, name}};
    return pfl_resolver_apply(trace->resolver, &record, err);
}

static int show(struct trace *trace, const struct pfl_record *record, struct pfl_error *err)
{
    if (trace->dump)
        return pfl_dump_add(trace->dump, record, err);
    if (record->type != PFL_RECORD_SAMPLE)
        return pfl_resolver_apply(trace->resolver, record, err);
    if (record->sample.tid != trace->last_tid && learn_name(trace, &record->sample, err) < 0)
        return err->cause;
    return pfl_script_add_live(trace->script, record, err);
}

static int flush(struct trace *trace, struct pfl_error *err)
{
    return trace->dump ? pfl_dump_flush(trace->dump, err) : pfl_script_flush(trace->script, err);
}

static int follow(struct trace *trace, struct pfl_error *err)
{
    const struct pfl_record *record;
    int result = PFL_MONITOR_RECORD;
    for (uint64_t count = 1;; count++) {
        /* Text is flushed before each wait. */
        int64_t timeout = result == PFL_MONITOR_RECORD ? 0 : WAIT_NS;
        result = pfl_monitor_next(trace->monitor, timeout, &record, err);
        if (result <= PFL_MONITOR_ENDED)
            return result < 0 ? result : flush(trace, err);
        int status = result == PFL_MONITOR_RECORD ? show(trace, record, err) : flush(trace, err);
        if (status < 0)
            return status;
        if ((result != PFL_MONITOR_RECORD || count % RECORDS_BETWEEN_CHECKS == 0) &&
            live_has_ended(&trace->live))
            pfl_monitor_stop(trace->monitor);
    }
}

static void say_totals(const struct trace *trace)
{
    const struct pfl_monitor_totals *totals = pfl_monitor_totals(trace->monitor);
    uint64_t lost = trace->lost + totals->losses.by_pmu;
    say("%" PRIu64 " event%s, %" PRIu64 " lost%s", totals->samples, plural(totals->samples), lost,
        trace->lost ? ": use larger rings (-m) or a --filter" : "");
    if (totals->losses.late)
        say("%" PRIu64 " came too late to be in time order", totals->losses.late);
    if (totals->losses.throttles)
        say("the kernel throttled sampling %" PRIu64 " time%s", totals->losses.throttles,
            plural(totals->losses.throttles));
    if (trace->lost_sideband)
        say("some names may be wrong: %" PRIu64 " records about tasks were lost",
            trace->lost_sideband);
}

static int measure(struct trace *trace)
{
    struct pfl_error err;
    if (open_events(trace, &err) < 0)
        return say_failure(NULL, &err);
    int status = live_release(&trace->live);
    if (status != STATUS_DONE)
        return status;
    if (pfl_monitor_start(trace->monitor, &err) < 0 || follow(trace, &err) < 0)
        return say_failure(NULL, &err);
    if (trace->script)
        say_script_problems(trace->script);
    say_totals(trace);
    return STATUS_DONE;
}

static int run(int argc, char **argv)
{
    struct trace trace = {0};
    parse_arguments(argc, argv, ARGP_IN_ORDER,
                    (const struct option_group[]){{&options, &trace},
                                                  {&live_options, &trace.live},
                                                  {&output_options, &trace.output},
                                                  {&notation_options, &trace.notation},
                                                  {0}});
    int status = output_open(&trace.output, NULL);
    if (status != STATUS_DONE)
        return live_finish(&trace.live, status);
    if ((status = live_parse_events(&trace.live, NULL)) == STATUS_DONE &&
        (status = live_start(&trace.live)) == STATUS_DONE)
        status = measure(&trace);

    pfl_dump_close(trace.dump, NULL);
    pfl_script_close(trace.script, NULL);
    pfl_resolver_close(trace.resolver);
    pfl_monitor_close(trace.monitor);
    pfl_event_list_close(trace.sideband);
    free(trace.events);
    return live_finish(&trace.live, output_close(&trace.output, status));
}

const struct command trace_command = {"Show live events in time order", run};
