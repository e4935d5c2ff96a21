#include <perflens/summary.h>

#include "select/selector.h"

#include <stdlib.h>

struct type_entry {
    uint32_t key;
    uint64_t count;
};

/* STAT records hold running totals, so only a counter's last one counts. */
struct counter_entry {
    struct counter {
        uint64_t id;
        uint32_t cpu, thread;
    } key;
    struct pfl_stat last;
};

struct pfl_summary {
    PFL_VECTOR(struct pfl_event_summary) events;
    PFL_VECTOR(struct pfl_record_count) records;
    struct pfl_time_span span;
    struct pfl_table types, counters;
};

static PFL_NOINLINE bool cover_events(struct pfl_summary *summary, const struct pfl_reader *reader)
{
    while (summary->events.count < pfl_reader_event_count(reader)) {
        if (!PFL_VECTOR_PUSH(&summary->events, (struct pfl_event_summary){0}))
            return false;
    }
    return true;
}

static bool add_type(struct pfl_summary *summary, uint32_t type, uint64_t count)
{
    struct type_entry *entry = PFL_TABLE_GET(&summary->types, struct type_entry, &type);
    if (entry)
        entry->count += count;
    return entry;
}

static PFL_NOINLINE bool count_other(struct pfl_summary *summary, const struct pfl_reader *reader,
                                     const struct pfl_record *record)
{
    if (!add_type(summary, record->type, 1))
        return false;
    if (record->type != PFL_RECORD_STAT)
        return cover_events(summary, reader);
    struct counter key = {record->stat.id, record->stat.cpu, record->stat.thread};
    struct counter_entry *counter = PFL_TABLE_GET(&summary->counters, struct counter_entry, &key);
    if (counter)
        counter->last = record->stat;
    return counter;
}

static void add_counters(struct pfl_summary *summary, const struct pfl_selector *selector)
{
    for (size_t i = 0; i < summary->counters.count; i++) {
        struct pfl_stat stat = PFL_TABLE_AT(&summary->counters, struct counter_entry, i)->last;
        const struct pfl_event *event = pfl_reader_event_with_id(selector->reader, stat.id);
        if (!event || !pfl_selector_wants_event(selector, event))
            continue;
        struct pfl_event_summary *totals = &summary->events.items[event->index];
        totals->has_count = true;
        totals->count += stat.value;
        totals->time_enabled += stat.time_enabled;
        totals->time_running += stat.time_running;
    }
}

static int compare_types(const void *left, const void *right)
{
    const struct pfl_record_count *a = left, *b = right;
    return PFL_COMPARE(a->type, b->type);
}

static bool list_types(struct pfl_summary *summary)
{
    for (size_t i = 0; i < summary->types.count; i++) {
        const struct type_entry *type = PFL_TABLE_AT(&summary->types, struct type_entry, i);
        if (type->count &&
            !PFL_VECTOR_PUSH(&summary->records, (struct pfl_record_count){type->key, type->count}))
            return false;
    }
    pfl_sort(summary->records.items, summary->records.count, sizeof *summary->records.items,
             compare_types);
    return true;
}

static int scan(struct pfl_summary *summary, struct pfl_selector *selector, struct pfl_error *err)
{
    const struct pfl_selected *selected = &selector->selected;
    uint64_t sample_count = 0, round_count = 0, before_first = UINT64_MAX, last = 0;
    if (!cover_events(summary, selector->reader))
        return pfl_fail_memory(err);

    int status;
    while ((status = pfl_selector_step(selector, err)) > 0) {
        const struct pfl_record *record = selected->record;
        if (PFL_UNLIKELY(!selector->is_wanted))
            continue;
        if (PFL_UNLIKELY(record->type != PFL_RECORD_SAMPLE)) {
            round_count += record->type == PFL_RECORD_FINISHED_ROUND;
            if (record->type != PFL_RECORD_FINISHED_ROUND &&
                !count_other(summary, selector->reader, record))
                return pfl_fail_memory(err);
            continue;
        }
        sample_count++;
        /* Time 0 is no time: it wraps, and so is never the least. */
        before_first = PFL_MIN(before_first, record->sample.time - 1);
        last = PFL_MAX(last, record->sample.time);
        for (size_t i = 0; i < selected->weight_count; i++) {
            struct pfl_weight weight = selected->weights[i];
            struct pfl_event_summary *totals = &summary->events.items[weight.event->index];
            /* NOLINTNEXTLINE(clang-analyzer-core.NullDereference): its event has been covered. */
            totals->samples++;
            if (PFL_UNLIKELY(
                    __builtin_add_overflow(totals->period, weight.weight, &totals->period)))
                return pfl_fail_heavy_weights(err);
        }
    }
    if (status < 0 && !pfl_is_damage(status))
        return status;
    summary->span = (struct pfl_time_span){before_first + 1, last};
    add_counters(summary, selector);
    return add_type(summary, PFL_RECORD_SAMPLE, sample_count) &&
                   add_type(summary, PFL_RECORD_FINISHED_ROUND, round_count) && list_types(summary)
               ? 0
               : pfl_fail_memory(err);
}

struct pfl_summary *pfl_summary_read(struct pfl_reader *reader, const struct pfl_filter *filter,
                                     struct pfl_error *err)
{
    struct pfl_selector *selector = pfl_selector_open(reader, filter, err);
    if (!selector)
        return NULL;
    struct pfl_summary *summary = calloc(1, sizeof *summary);
    int status = summary ? scan(summary, selector, err) : pfl_fail_memory(err);
    pfl_selector_close(selector);
    if (status == 0)
        return summary;
    pfl_summary_close(summary);
    return NULL;
}

void pfl_summary_close(struct pfl_summary *summary)
{
    if (!summary)
        return;
    free(summary->events.items);
    free(summary->records.items);
    pfl_table_free(&summary->types);
    pfl_table_free(&summary->counters);
    free(summary);
}

const struct pfl_event_summary *pfl_summary_event(const struct pfl_summary *summary, size_t index)
{
    return index < summary->events.count ? &summary->events.items[index] : NULL;
}

const struct pfl_record_count *pfl_summary_records(const struct pfl_summary *summary, size_t index)
{
    return index < summary->records.count ? &summary->records.items[index] : NULL;
}

const struct pfl_time_span *pfl_summary_span(const struct pfl_summary *summary)
{
    return summary->span.last ? &summary->span : NULL;
}
