#include "select/selector.h"

#include "base/buffer.h"

#include <stdlib.h>

static bool lets_everything_pass(const struct pfl_filter *filter)
{
    return !(filter->pids.count || filter->tids.count || filter->cpus.count ||
             filter->times.count || filter->shares.count || filter->events.count ||
             filter->comms.count);
}

bool pfl_selector_wants_event(const struct pfl_selector *selector, const struct pfl_event *event)
{
    const struct pfl_filter *filter = selector->filter;
    if (!filter || !filter->events.count)
        return true;
    if (event->index < selector->wanted_events.count)
        return selector->wanted_events.items[event->index];
    for (size_t i = 0; i < filter->events.count; i++) {
        /* An event that bears the very name outranks those that bear it with a modifier. */
        const char *wanted = filter->events.items[i];
        if (strcmp(event->name, wanted) == 0 ||
            (!selector->has_very_name.items[i] && pfl_event_is_called(event, wanted)))
            return true;
    }
    return false;
}

static int fail_no_such_event(const struct pfl_reader *reader, const char *wanted,
                              struct pfl_error *err)
{
    struct pfl_buffer names = {0};
    for (size_t i = 0; i < pfl_reader_event_count(reader); i++)
        pfl_buffer_format(&names, "%s%s", i ? ", " : "", pfl_reader_event(reader, i)->name);
    const char *text = pfl_buffer_text(&names);
    int status = text
                     ? pfl_fail(err, PFL_INVALID, "there is no event \"%s\"; the recording has: %s",
                                wanted, *text ? text : "none")
                     : pfl_fail_memory(err);
    pfl_buffer_close(&names, NULL);
    return status;
}

static int choose_events(struct pfl_selector *selector, struct pfl_error *err)
{
    const struct pfl_reader *reader = selector->reader;
    const pfl_names *names = &selector->filter->events;
    size_t event_count = pfl_reader_event_count(reader);
    for (size_t i = 0; i < names->count; i++) {
        bool is_known = false, has_very_name = false;
        for (size_t index = 0; index < event_count; index++) {
            const struct pfl_event *event = pfl_reader_event(reader, index);
            is_known |= pfl_event_is_called(event, names->items[i]);
            has_very_name |= strcmp(event->name, names->items[i]) == 0;
        }
        if (!is_known)
            return fail_no_such_event(reader, names->items[i], err);
        if (!PFL_VECTOR_PUSH(&selector->has_very_name, has_very_name))
            return pfl_fail_memory(err);
    }
    for (size_t i = 0; i < event_count; i++) {
        bool is_wanted = pfl_selector_wants_event(selector, pfl_reader_event(reader, i));
        if (!PFL_VECTOR_PUSH(&selector->wanted_events, is_wanted))
            return pfl_fail_memory(err);
    }
    return 0;
}

static uint64_t time_at(const struct pfl_time_span *span, uint64_t share)
{
    long double part = (long double)share / (100.0L * PERCENT_UNIT);
    return span->first + (uint64_t)(part * (long double)(span->last - span->first));
}

static int choose_times(struct pfl_selector *selector, struct pfl_error *err)
{
    const struct pfl_filter *filter = selector->filter;
    const struct pfl_time_span *span = pfl_reader_sample_times(selector->reader);
    if (filter->shares.count && (!span || !span->last || span->last < span->first))
        return pfl_fail(err, PFL_INVALID,
                        "the header does not say when the samples begin and end, so give the time "
                        "in seconds, not in percent");
    if (!PFL_VECTOR_RESERVE(&selector->times, filter->times.count + filter->shares.count))
        return pfl_fail_memory(err);

    for (size_t i = 0; i < filter->times.count; i++)
        selector->times.items[selector->times.count++] = filter->times.items[i];
    for (size_t i = 0; i < filter->shares.count; i++) {
        /* Neighbouring slices must not share a sample. */
        struct pfl_range share = filter->shares.items[i];
        uint64_t last =
            share.last == 100ULL * PERCENT_UNIT ? span->last : time_at(span, share.last) - 1;
        selector->times.items[selector->times.count++] =
            (struct pfl_range){time_at(span, share.first), last};
    }
    return 0;
}

static int bind_filter(struct pfl_selector *selector, struct pfl_error *err)
{
    const struct pfl_filter *filter = selector->filter;
    if (filter->comms.count && !selector->history)
        return pfl_fail(err, PFL_INVALID, "a thread's name is known only in time order");
    int status = choose_events(selector, err);
    if (status == 0)
        status = choose_times(selector, err);

    if (filter->pids.count || filter->tids.count || filter->comms.count)
        selector->needed_fields |= PFL_SAMPLE_TID;
    if (filter->cpus.count)
        selector->needed_fields |= PFL_SAMPLE_CPU;
    if (selector->times.count)
        selector->needed_fields |= PFL_SAMPLE_TIME;
    return status;
}

struct pfl_selector *pfl_selector_open(struct pfl_reader *reader, const struct pfl_filter *filter,
                                       struct pfl_error *err)
{
    struct pfl_selector *selector = calloc(1, sizeof *selector);
    if (!selector) {
        (void)pfl_fail_memory(err);
        return NULL;
    }
    selector->reader = reader;
    selector->filter = filter && !lets_everything_pass(filter) ? filter : NULL;
    bool is_timely = reader->options.order == PFL_ORDER_TIME;
    selector->history = is_timely ? pfl_history_open(err) : NULL;
    if ((is_timely && !selector->history) || (selector->filter && bind_filter(selector, err) < 0)) {
        pfl_selector_close(selector);
        return NULL;
    }
    return selector;
}

void pfl_selector_close(struct pfl_selector *selector)
{
    if (!selector)
        return;
    pfl_history_close(selector->history);
    pfl_weights_free(&selector->weights);
    free(selector->times.items);
    free(selector->has_very_name.items);
    free(selector->wanted_events.items);
    free(selector);
}

bool pfl_selector_passes(const struct pfl_selector *selector, const struct pfl_sample *sample,
                         const char *comm)
{
    const struct pfl_filter *filter = selector->filter;
    if (!filter)
        return true;
    if (sample->fields & PFL_SAMPLE_TID && !(pfl_ranges_hold(&filter->pids, sample->pid) &&
                                             pfl_ranges_hold(&filter->tids, sample->tid)))
        return false;
    if (sample->fields & PFL_SAMPLE_CPU && !pfl_ranges_hold(&filter->cpus, sample->cpu))
        return false;
    if (sample->fields & PFL_SAMPLE_TIME && !pfl_ranges_hold(&selector->times, sample->time))
        return false;
    return !comm || pfl_filter_wants_comm(filter, comm);
}

static int fail_missing_field(const struct pfl_record *record, uint64_t missing,
                              struct pfl_error *err)
{
    const char *field = missing & PFL_SAMPLE_CPU    ? "CPU; record with --sample-cpu"
                        : missing & PFL_SAMPLE_TIME ? "time; record with -T"
                                                    : "thread";
    return pfl_fail(err, PFL_INVALID, "cannot filter: the samples of %s do not give their %s",
                    record->event->name, field);
}

int pfl_selector_judge_sample(struct pfl_selector *selector, struct pfl_error *err)
{
    struct pfl_selected *selected = &selector->selected;
    const struct pfl_record *record = selected->record;
    struct pfl_weight *weights = &selector->own_weight;
    if (record->sample.fields & PFL_SAMPLE_READ) {
        if (pfl_weights_read(&selector->weights, &selector->reader->stream.events, record, err) < 0)
            return PFL_NO_MEMORY;
        selected->weights = weights = selector->weights.changes.items;
        selected->weight_count = selector->weights.changes.count;
    }
    if (!selector->filter)
        return 1;

    size_t kept = 0;
    for (size_t i = 0; i < selected->weight_count; i++) {
        if (pfl_selector_wants_event(selector, weights[i].event))
            weights[kept++] = weights[i];
    }
    selected->weight_count = kept;
    selector->is_wanted = kept || pfl_selector_wants_event(selector, record->event);

    uint64_t missing = selector->needed_fields & ~record->sample.fields;
    if (selector->is_wanted && missing)
        return fail_missing_field(record, missing, err);
    selector->is_wanted &= pfl_selector_passes(selector, &record->sample,
                                               selected->thread ? selected->thread->comm : NULL);
    return 1;
}

/* The task that a record is about, which its trailer need not name, and its time and CPU. */
static struct pfl_sample subject_of(const struct pfl_record *record)
{
    struct pfl_sample subject = record->sample;
    /* The trailers of what perf makes up are all zeros. */
    if (subject.time == 0 && subject.pid == 0)
        subject.fields = 0;

    switch (record->type) {
    case PFL_RECORD_MMAP:
    case PFL_RECORD_MMAP2:
    case PFL_RECORD_COMM:
    case PFL_RECORD_READ:
    case PFL_RECORD_NAMESPACES:
    case PFL_RECORD_ITRACE_START:
        /* These all begin alike. */
        subject.pid = record->comm.pid;
        subject.tid = record->comm.tid;
        break;
    case PFL_RECORD_FORK:
    case PFL_RECORD_EXIT:
        subject.pid = record->task.pid;
        subject.tid = record->task.tid;
        break;
    default:
        return subject;
    }
    subject.fields |= PFL_SAMPLE_TID;
    return subject;
}

int pfl_selector_judge_other(struct pfl_selector *selector, struct pfl_error *err)
{
    const struct pfl_record *record = selector->selected.record;
    selector->selected = (struct pfl_selected){.record = record};
    selector->is_wanted = true;
    if (selector->history && pfl_history_apply(selector->history, record, err) < 0)
        return PFL_NO_MEMORY;
    if (!selector->filter)
        return 1;

    struct pfl_sample subject = subject_of(record);
    const struct pfl_thread *thread = NULL;
    if (selector->filter->comms.count && subject.fields & PFL_SAMPLE_TID) {
        thread = pfl_history_thread(selector->history, subject.pid, subject.tid);
        if (!thread)
            return pfl_fail_memory(err);
    }
    selector->is_wanted = pfl_selector_passes(selector, &subject, thread ? thread->comm : NULL);
    return 1;
}

int pfl_selector_next(struct pfl_selector *selector, const struct pfl_selected **selected,
                      struct pfl_error *err)
{
    int status;
    do
        status = pfl_selector_step(selector, err);
    while (status > 0 && !selector->is_wanted);
    *selected = &selector->selected;
    return status;
}
