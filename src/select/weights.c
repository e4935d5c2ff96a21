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

int pfl_weights_read(struct pfl_weights *weights, const struct pfl_events *events,
                     const struct pfl_record *record, struct pfl_error *err)
{
    const struct pfl_sample *sample = &record->sample;
    uint64_t format = record->attr->read_format;
    size_t count = format & PFL_FORMAT_GROUP ? sample->read.group.count : 1;

    weights->changes.count = 0;
    for (size_t i = 0; i < count; i++) {
        struct pfl_read_value read = format & PFL_FORMAT_GROUP
                                         ? pfl_read_value_at(&sample->read.group, i)
                                         : sample->read.single;
        const struct pfl_event *event = member_of(events, record, i, read.id);
        if (!event)
            continue;
        struct counter counter = {format & PFL_FORMAT_ID ? read.id : sample->id, event->index,
                                  record->attr->inherit ? sample->tid : 0};
        struct total *total = PFL_TABLE_GET(&weights->totals, struct total, &counter);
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

void pfl_weights_free(struct pfl_weights *weights)
{
    pfl_table_free(&weights->totals);
    free(weights->changes.items);
}
