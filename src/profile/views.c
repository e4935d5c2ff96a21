/* A wait begins when its thread is switched out, and ends when it is switched in. Switch records
 * say both; so do the samples of sched:sched_switch, if they are of the whole machine. Its stack is
 * that of the sample which the switch itself caused, just before the record. */
#include "profile/views.h"

#include "base/clock.h"

#include <perflens/tracepoint.h>

#include <stdlib.h>

enum {
    /* In prev_state. Its lower bits are the ways to sleep; with none, the task could still run. */
    SLEEPING_STATES = 0xff,
};

struct task {
    uint32_t key; /* its tid */
    bool is_waiting, is_wanted, is_preempted, has_stack;
    uint64_t since;     /* the last switch, or the last CPU sample after it; 0 if none was seen */
    uint64_t unsampled; /* the time that it ran from its last CPU sample up to `since` */
    struct tally_entry wait;
};

struct viewing {
    struct pfl_tally *tally;
    struct pfl_sampler *sampler;
    enum pfl_view view;
    const struct pfl_event *cpu_event;
    /* The filter's spans, taken from the selector: a wait that reaches into one counts in part. */
    pfl_ranges spans;
    struct pfl_table tasks;
    uint64_t last_time;
    bool is_of_whole_cpus;
};

static bool is_software(const struct pfl_event *event, enum pfl_software_event which)
{
    return event->attr.type == PFL_TYPE_SOFTWARE && event->attr.config == which;
}

static bool is_sched_switch(const struct pfl_event *event)
{
    return event->tracepoint && strcmp(event->tracepoint->name, "sched_switch") == 0;
}

static bool is_clock(const struct pfl_event *event)
{
    return is_software(event, PFL_SW_CPU_CLOCK) || is_software(event, PFL_SW_TASK_CLOCK);
}

static const struct pfl_event *find_cpu_event(const struct pfl_selector *selector)
{
    const struct pfl_event *event;
    for (size_t i = 0; (event = pfl_reader_event(selector->reader, i)); i++) {
        if (pfl_selector_wants_event(selector, event) &&
            (is_clock(event) || strcmp(pfl_attr_unit(&event->attr), "cycles") == 0))
            return event;
    }
    return NULL;
}

static int compare_spans(const void *left, const void *right)
{
    const struct pfl_range *a = left, *b = right;
    return PFL_COMPARE(a->first, b->first);
}

/* The spans are sorted, and may overlap. */
static uint64_t time_within(const pfl_ranges *spans, uint64_t from, uint64_t to)
{
    uint64_t total = spans->count || to < from ? 0 : to - from;
    for (size_t i = 0; i < spans->count; i++) {
        uint64_t first = PFL_MAX(from, spans->items[i].first);
        uint64_t last = PFL_MIN(to, spans->items[i].last);
        if (first < last) {
            total += last - first;
            from = last;
        }
    }
    return total;
}

static bool end_wait(struct viewing *viewing, struct task *task, uint64_t time)
{
    struct tally_entry wait = task->wait;
    wait.time = task->since;
    wait.period = time_within(&viewing->spans, task->since, time);
    bool counts =
        task->is_waiting && task->is_wanted && wait.period && viewing->view != PFL_VIEW_CPU;
    bool has_stack = task->has_stack;
    if (task->is_waiting || !task->since)
        task->since = time;
    task->is_waiting = task->has_stack = false;
    if (!counts)
        return true;
    if (!has_stack)
        pfl_tally_set_label(&wait, TALLY_NO_STACK);
    return (!task->is_preempted ||
            pfl_tally_call_label(viewing->tally, viewing->sampler, &wait, TALLY_PREEMPTED)) &&
           pfl_tally_add(viewing->tally, viewing->sampler, &wait);
}

/* After a lost record a task may be switched out twice. The first wait then has no known end. */
static bool begin_wait(struct viewing *viewing, struct task *task, const struct pfl_sample *sample,
                       bool is_preempted)
{
    struct pfl_selector *selector = viewing->sampler->selector;
    struct thread *thread = pfl_history_get_thread(selector->history, sample->pid, sample->tid);
    if (!thread)
        return false;
    if (task->since && !task->is_waiting && sample->time > task->since)
        task->unsampled += sample->time - task->since;
    task->since = sample->time;
    /* The idle task waits for nothing, and one that has exited never comes back. */
    task->is_waiting = sample->tid != 0 && thread->is_live;
    task->is_wanted = pfl_selector_passes(selector, sample, thread->visible.comm);
    task->is_preempted = is_preempted;
    return pfl_tally_set_context(viewing->tally, &task->wait, &thread->visible, sample);
}

static struct task *task_of(struct viewing *viewing, uint32_t tid)
{
    return PFL_TABLE_GET(&viewing->tasks, struct task, &tid);
}

static bool switch_in(struct viewing *viewing, uint32_t tid, uint64_t time)
{
    struct task *task = task_of(viewing, tid);
    return task && end_wait(viewing, task, time);
}

static bool take_switch_sample(struct viewing *viewing, const struct pfl_record *record)
{
    const struct pfl_sample *sample = &record->sample;
    struct task *task = task_of(viewing, sample->tid);
    if (!task)
        return false;
    viewing->is_of_whole_cpus |= sample->tid == 0;
    /* One whose user stack was deferred comes too late. */
    if (sample->time < task->since)
        return true;
    task->has_stack = viewing->view != PFL_VIEW_CPU && sample->fields & PFL_SAMPLE_CALLCHAIN;
    if (task->has_stack &&
        !pfl_tally_set_waiting_stack(viewing->tally, viewing->sampler, &task->wait))
        return false;

    const struct pfl_tracepoint *format = record->event->tracepoint;
    uint64_t state, next;
    if (!pfl_trace_integer(pfl_tracepoint_field(format, "prev_state"), sample->raw, &state) ||
        !pfl_trace_integer(pfl_tracepoint_field(format, "next_pid"), sample->raw, &next))
        return true;
    return begin_wait(viewing, task, sample, !(state & SLEEPING_STATES)) &&
           switch_in(viewing, (uint32_t)next, sample->time);
}

/* A clock's period is time. For cycles, the switches tell how long the task ran for this sample;
 * without them, the frequency does. */
static bool take_cpu_sample(struct viewing *viewing, const struct pfl_selected *selected,
                            uint64_t period)
{
    const struct pfl_sample *sample = &selected->record->sample;
    const struct pfl_attr *attr = &viewing->cpu_event->attr;
    struct task *task = task_of(viewing, sample->tid);
    if (!task)
        return false;
    struct tally_entry entry = {.time = sample->time, .period = period};
    if (!is_clock(viewing->cpu_event) && task->since) {
        bool is_running = !task->is_waiting && sample->time > task->since;
        entry.period = task->unsampled + (is_running ? sample->time - task->since : 0);
        task->unsampled = 0;
        task->since = is_running ? sample->time : task->since;
    } else if (!is_clock(viewing->cpu_event)) {
        entry.period = PFL_NS_PER_SECOND / attr->sample_freq;
    }
    /* In the wall view, the idle task's time is already in the others' waits. */
    if (!pfl_ranges_hold(&viewing->spans, sample->time) ||
        (viewing->view == PFL_VIEW_WALL && sample->tid == 0))
        return true;
    return pfl_tally_set_context(viewing->tally, &entry, selected->thread, sample) &&
           pfl_tally_set_stack(viewing->tally, viewing->sampler, &entry) &&
           pfl_tally_add(viewing->tally, viewing->sampler, &entry);
}

static bool take_sample(struct viewing *viewing, const struct pfl_selected *selected)
{
    const struct pfl_record *record = selected->record;
    if (is_software(record->event, PFL_SW_CONTEXT_SWITCHES) || is_sched_switch(record->event))
        return take_switch_sample(viewing, record);
    for (size_t i = 0; i < selected->weight_count; i++) {
        if (selected->weights[i].event == viewing->cpu_event &&
            pfl_selector_passes(viewing->sampler->selector, &record->sample,
                                selected->thread->comm))
            return take_cpu_sample(viewing, selected, selected->weights[i].weight);
    }
    return true;
}

static bool take_record(struct viewing *viewing, const struct pfl_selected *selected)
{
    const struct pfl_record *record = selected->record;
    const struct pfl_sample *sample = &record->sample;
    if (sample->time != UINT64_MAX)
        viewing->last_time = PFL_MAX(viewing->last_time, sample->time);
    if (record->type == PFL_RECORD_SAMPLE)
        return take_sample(viewing, selected);
    /* The thread -1 stands for any. */
    if (record->type == PFL_RECORD_THREAD_MAP && record->threads.count)
        viewing->is_of_whole_cpus =
            (uint32_t)pfl_thread_entry_at(&record->threads, 0).pid == PFL_NO_ID;
    if (record->type == PFL_RECORD_ID_INDEX && record->id_index.entries.count)
        viewing->is_of_whole_cpus =
            (uint32_t)pfl_id_entry_at(&record->id_index.entries, 0).tid == PFL_NO_ID;
    if (record->type == PFL_RECORD_EXIT) {
        struct task *task = task_of(viewing, record->task.tid);
        if (task)
            *task = (struct task){.key = task->key};
        return task;
    }
    if (record->type != PFL_RECORD_SWITCH && record->type != PFL_RECORD_SWITCH_CPU_WIDE)
        return true;
    if (!(record->misc & PFL_MISC_SWITCH_OUT))
        return switch_in(viewing, sample->tid, sample->time);
    struct task *task = task_of(viewing, sample->tid);
    return task && begin_wait(viewing, task, sample, record->misc & PFL_MISC_SWITCH_PREEMPTED);
}

static int check_recording(struct viewing *viewing, bool *has_switch_records, struct pfl_error *err)
{
    const struct pfl_selector *selector = viewing->sampler->selector;
    const struct pfl_event *event;
    bool has_switches = false;
    for (size_t i = 0; (event = pfl_reader_event(selector->reader, i)); i++) {
        *has_switch_records |= event->attr.context_switch;
        has_switches |= event->attr.context_switch || is_sched_switch(event);
    }
    if (viewing->view != PFL_VIEW_CPU && !has_switches)
        return pfl_fail(err, PFL_INVALID,
                        "the recording does not say when threads wait: record with --off-cpu");
    if (viewing->view == PFL_VIEW_OFF_CPU)
        return 0;
    event = viewing->cpu_event = find_cpu_event(selector);
    if (!event || !(is_clock(event) || (event->attr.freq && event->attr.sample_freq)))
        return pfl_fail(err, PFL_INVALID,
                        "the view needs samples of cpu-clock or task-clock, or of cycles at a "
                        "frequency, and the recording has none");
    return 0;
}

static int scan(struct viewing *viewing, struct pfl_error *err)
{
    bool has_switch_records = false;
    int status = check_recording(viewing, &has_switch_records, err);
    const struct pfl_selected *selected;
    while (status >= 0 && (status = pfl_sampler_next(viewing->sampler, &selected, err)) > 0) {
        if (!take_record(viewing, selected))
            return pfl_fail_memory(err);
    }
    if (status < 0 && !pfl_is_damage(status))
        return status;
    if (viewing->view != PFL_VIEW_CPU && !has_switch_records && !viewing->is_of_whole_cpus)
        return pfl_fail(err, PFL_INVALID,
                        "the recording does not say when threads run again: record "
                        "sched:sched_switch with --switch-events, or with -a");
    for (size_t i = 0; i < viewing->tasks.count; i++) {
        if (!end_wait(viewing, PFL_TABLE_AT(&viewing->tasks, struct task, i), viewing->last_time))
            return pfl_fail_memory(err);
    }
    return pfl_tally_finish(viewing->tally, viewing->sampler, err);
}

int pfl_view_scan(struct pfl_tally *tally, struct pfl_sampler *sampler, enum pfl_view view,
                  struct pfl_error *err)
{
    struct viewing viewing = {tally, sampler, view, .spans = sampler->selector->times};
    sampler->selector->times = (pfl_ranges){0};
    sampler->gives_every_record = true;
    pfl_sort(viewing.spans.items, viewing.spans.count, sizeof *viewing.spans.items, compare_spans);
    int status = scan(&viewing, err);
    free(viewing.spans.items);
    pfl_table_free(&viewing.tasks);
    return status;
}

const char *pfl_view_name(enum pfl_view view)
{
    static const char *const names[] = {[PFL_VIEW_EVENTS] = "events",
                                        [PFL_VIEW_CPU] = "cpu",
                                        [PFL_VIEW_OFF_CPU] = "off-cpu",
                                        [PFL_VIEW_WALL] = "wall"};
    return view < PFL_COUNT(names) ? names[view] : NULL;
}
