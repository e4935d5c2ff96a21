/* What happens on the simulated machine, and which events it concerns. */
#include "base/bytes.h"
#include "live/simulator.h"

enum {
    LARGEST_RAW = 8192, /* PERF_MAX_TRACE_SIZE */
};

static bool covers(const struct simulated_event *event, uint32_t cpu, uint32_t tid)
{
    return event->is_enabled && event->leader->is_enabled &&
           (event->cpu == -1 || event->cpu == (int)cpu) &&
           (event->pid == -1 || pfl_simulated_thread(event, (int)tid));
}

static bool is_kind(const struct simulated_event *event, uint32_t type, uint64_t config)
{
    return event->attr.type == type && event->attr.config == config;
}

static int count_hit(struct pfl_simulator *simulator, struct simulated_event *event,
                     struct pfl_record record, struct pfl_error *err)
{
    event->count.value++;
    uint64_t period = event->attr.freq ? 1 : event->attr.sample_period;
    if (!period || ++event->since_sample < period)
        return 0;
    event->since_sample = 0;
    struct pfl_read_value values[SIMULATED_GROUP_LIMIT];
    record.sample.period = period;
    if (event->attr.sample_type & PFL_SAMPLE_READ)
        record.sample.read = pfl_simulated_values(simulator, event, values);
    return pfl_simulated_write(simulator, event, record, err);
}

int pfl_simulator_hit(struct pfl_simulator *simulator, uint32_t type, uint64_t config,
                      const struct pfl_sample *sample, struct pfl_error *err)
{
    /* RAW is padded so that it ends, with its size, at a multiple of 8. */
    uint8_t raw[LARGEST_RAW];
    struct pfl_record record = {
        .type = PFL_RECORD_SAMPLE, .misc = PFL_CPUMODE_USER, .sample = *sample};
    record.sample.raw = (struct pfl_bytes){raw, (size_t)pfl_round_up(sample->raw.size + 4, 8) - 4};
    if (record.sample.raw.size > sizeof raw)
        return pfl_fail(err, PFL_INVALID, "Linux takes no more than %zu raw bytes", sizeof raw);
    memset(raw, 0, record.sample.raw.size);
    if (sample->raw.size)
        memcpy(raw, sample->raw.data, sample->raw.size);

    pfl_simulator_lock(simulator);
    int count = 0;
    struct simulated_event *event;
    LIST_FOREACH (event, &simulator->events, link) {
        if (!is_kind(event, type, config) || !covers(event, sample->cpu, sample->tid) ||
            (event->filter && !pfl_trace_filter_matches(event->filter, &record.sample, NULL)))
            continue;
        int status = count_hit(simulator, event, record, err);
        if (status < 0)
            return pfl_simulator_unlock(simulator, status);
        count++;
    }
    return pfl_simulator_unlock(simulator, count);
}

static bool asks_for(const struct pfl_attr *attr, uint32_t type)
{
    switch (type) {
    case PFL_RECORD_COMM:
        return attr->comm;
    case PFL_RECORD_MMAP:
        return attr->mmap && !attr->mmap2;
    case PFL_RECORD_MMAP2:
        return attr->mmap2;
    case PFL_RECORD_FORK:
    case PFL_RECORD_EXIT:
        return attr->task || attr->comm || attr->mmap || attr->mmap2 || attr->mmap_data;
    case PFL_RECORD_SWITCH:
    case PFL_RECORD_SWITCH_CPU_WIDE:
        return attr->context_switch;
    default:
        return true;
    }
}

static void enable_on_exec(const struct pfl_simulator *simulator, int tid)
{
    struct simulated_event *event;
    LIST_FOREACH (event, &simulator->events, link) {
        if (event->attr.enable_on_exec && pfl_simulated_thread(event, tid)) {
            event->attr.enable_on_exec = false;
            event->is_enabled = true;
        }
    }
}

int pfl_simulator_announce(struct pfl_simulator *simulator, const struct pfl_record *record,
                           struct pfl_error *err)
{
    pfl_simulator_lock(simulator);
    if (record->type == PFL_RECORD_COMM && record->misc & PFL_MISC_COMM_EXEC)
        enable_on_exec(simulator, (int)record->sample.tid);
    int count = 0;
    struct simulated_event *event;
    LIST_FOREACH (event, &simulator->events, link) {
        if (!asks_for(&event->attr, record->type) ||
            !covers(event, record->sample.cpu, record->sample.tid))
            continue;
        int status = pfl_simulated_write(simulator, event, *record, err);
        if (status < 0)
            return pfl_simulator_unlock(simulator, status);
        count++;
    }
    return pfl_simulator_unlock(simulator, count);
}

int pfl_simulator_count(struct pfl_simulator *simulator, uint32_t type, uint64_t config, int cpu,
                        int tid, struct pfl_simulated_count count)
{
    pfl_simulator_lock(simulator);
    int concerned = 0;
    struct simulated_event *event;
    LIST_FOREACH (event, &simulator->events, link) {
        if (is_kind(event, type, config) && covers(event, (uint32_t)cpu, (uint32_t)tid)) {
            event->count.value += count.value;
            event->count.time_enabled += count.time_enabled;
            event->count.time_running += count.time_running;
            concerned++;
        }
    }
    return pfl_simulator_unlock(simulator, concerned);
}

int pfl_simulator_trace(struct pfl_simulator *simulator, int cpu, int tid, struct pfl_bytes trace,
                        struct pfl_error *err)
{
    pfl_simulator_lock(simulator);
    struct pfl_record record = {.type = PFL_RECORD_AUX};
    const struct simulated_task *task = pfl_simulator_task(simulator, tid);
    record.sample = (struct pfl_sample){
        .pid = (uint32_t)(task ? task->pid : tid), .tid = (uint32_t)tid, .cpu = (uint32_t)cpu};
    int count = 0;
    struct simulated_event *event;
    LIST_FOREACH (event, &simulator->events, link) {
        if (event->attr.type != PFL_SIMULATED_TRACER || !event->ring || !event->ring->aux ||
            !trace.size || !covers(event, record.sample.cpu, record.sample.tid))
            continue;
        record.aux = pfl_simulated_write_aux(simulator, event->ring, trace);
        int status = pfl_simulated_write(simulator, event, record, err);
        if (status < 0)
            return pfl_simulator_unlock(simulator, status);
        /* Linux stops a tracer whose ring has filled. */
        event->is_enabled = !(record.aux.flags & PFL_AUX_TRUNCATED);
        count++;
    }
    return pfl_simulator_unlock(simulator, count);
}
