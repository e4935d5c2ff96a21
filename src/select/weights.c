#include "select/weights.h"

#include "base/error.h"

#include <stdlib.h>

struct total {
    struct counter {
        uint64_t id;
        uint32_t event;
        uint32_t tid; /* an inherited event has one id, and a total in each thread */
    } key;
    uint64_t value;
};

/* Without ids, the members of a group are the events that follow its leader. */
static const struct pfl_event *member_of(const struct pfl_events *events,
                                         const struct pfl_record *record, size_t place, uint64_t id)
{
    const struct pfl_event *event = pfl_events_find(events, id);
    if (event)
        return event;
    if (!(record->attr->read_format & PFL_FORMAT_GROUP))
        return record->event;
    size_t index = record->event->leader + place;
    return index < events->list.count ? events->list.items[index] : NULL;
}

static size_t reading_count(const struct pfl_record *record)
{
    return record->attr->read_format & PFL_FORMAT_GROUP ? record->sample.read.group.count : 1;
}

static struct pfl_read_value reading_at(const struct pfl_record *record, size_t place)
{
    const struct pfl_read *read = &record->sample.read;
    return record->attr->read_format & PFL_FORMAT_GROUP ? pfl_read_value_at(&read->group, place)
                                                        : read->single;
}

/* NULL if memory runs out. */
static struct total *total_of(struct pfl_weights *weights, const struct pfl_record *record,
                              const struct pfl_event *event, uint64_t id)
{
    struct counter counter = {record->attr->read_format & PFL_FORMAT_ID ? id : record->sample.id,
                              event->index, record->attr->inherit ? record->sample.tid : 0};
    return PFL_TABLE_GET(&weights->totals, struct total, &counter);
}

int pfl_weights_read(struct pfl_weights *weights, const struct pfl_events *events,
                     const struct pfl_record *record, struct pfl_error *err)
{
    weights->changes.count = 0;
    for (size_t i = 0; i < reading_count(record); i++) {
        struct pfl_read_value read = reading_at(record, i);
        const struct pfl_event *event = member_of(events, record, i, read.id);
        if (!event)
            continue;
        struct total *total = total_of(weights, record, event, read.id);
        if (!total)
            return pfl_fail_memory(err);

        /* A total that falls has begun anew: it was reset, or its tid was reused. */
        uint64_t change = read.value >= total->value ? read.value - total->value : read.value;
        total->value = read.value;
        if (change && !PFL_VECTOR_PUSH(&weights->changes, (struct pfl_weight){event, change}))
            return pfl_fail_memory(err);
    }
    return 0;
}

int pfl_weights_write(struct pfl_weights *weights, const struct pfl_events *events,
                      const struct pfl_selected *sample, struct pfl_read_value *values,
                      struct pfl_error *err)
{
    const struct pfl_record *record = sample->record;
    size_t used = 0;
    for (size_t i = 0; i < reading_count(record); i++) {
        values[i] = reading_at(record, i);
        const struct pfl_event *event = member_of(events, record, i, values[i].id);
        if (!event)
            continue;
        struct total *total = total_of(weights, record, event, values[i].id);
        if (!total)
            return pfl_fail_memory(err);
        if (used < sample->weight_count && sample->weights[used].event == event)
            total->value += sample->weights[used++].weight;
        values[i].value = total->value;
    }
    return 0;
}

void pfl_weights_free(struct pfl_weights *weights)
{
    pfl_table_free(&weights->totals);
    free(weights->changes.items);
}
