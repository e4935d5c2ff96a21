#include "stream/events.h"

#include "base/error.h"

#include <stdlib.h>

/* The first event to claim a key keeps it. */
static bool claim(struct pfl_table *table, uint64_t key, struct pfl_event *event)
{
    struct event_by_id *entry = PFL_TABLE_GET(table, struct event_by_id, &key);
    if (entry && !entry->event)
        entry->event = event;
    return entry;
}

static struct pfl_event *find(const struct pfl_table *table, uint64_t key)
{
    const struct event_by_id *entry = PFL_TABLE_FIND(table, struct event_by_id, &key);
    return entry ? entry->event : NULL;
}

static bool index_ids(struct pfl_events *events, struct pfl_event *event,
                      const struct pfl_array *ids)
{
    uint64_t *copy = pfl_arena_zeroed(&events->arena, ids->count, sizeof *copy);
    if (!copy)
        return false;
    event->ids = copy;
    event->id_count = ids->count;
    for (size_t i = 0; i < ids->count; i++) {
        copy[i] = pfl_number_at(ids, i);
        if (!claim(&events->by_id, copy[i], event))
            return false;
    }
    return event->attr.type != PFL_TYPE_TRACEPOINT ||
           claim(&events->by_tracepoint, event->attr.config, event);
}

int pfl_events_add(struct pfl_events *events, const struct pfl_attr *attr,
                   const struct pfl_array *ids, struct pfl_error *err)
{
    if (events->list.count == MOST_EVENTS)
        return pfl_fail(err, PFL_LIMIT, "the events are over the limit of %d", MOST_EVENTS);
    if (ids->count > MOST_IDS - events->id_count)
        return pfl_fail(err, PFL_LIMIT, "the events' ids are over the limit of %d", MOST_IDS);
    events->id_count += ids->count;
    struct pfl_event *event = pfl_arena_zeroed(&events->arena, 1, sizeof *event);
    if (!event)
        return pfl_fail_memory(err);

    char name[64];
    pfl_attr_name(attr, name);
    uint32_t index = (uint32_t)events->list.count;
    *event = (struct pfl_event){.attr = *attr, .index = index, .leader = index, .scale = 1};
    event->name = pfl_arena_string(&events->arena, name);
    event->attr.tail.data = pfl_arena_copy(&events->arena, attr->tail.data, attr->tail.size);
    if (!event->name || !event->attr.tail.data || !PFL_VECTOR_PUSH(&events->list, event) ||
        !index_ids(events, event, ids))
        return pfl_fail_memory(err);

    size_t id_offset = pfl_sample_id_offset(attr), time_offset = pfl_sample_time_offset(attr);
    events->only = index == 0 ? event : NULL;
    events->id_offset = index == 0 || events->id_offset == id_offset ? id_offset : 0;
    events->time_offset = index == 0 || events->time_offset == time_offset ? time_offset : 0;
    return (int)index;
}

void pfl_events_free(struct pfl_events *events)
{
    free(events->list.items);
    pfl_table_free(&events->by_id);
    pfl_table_free(&events->by_tracepoint);
    pfl_arena_free(&events->arena);
}

struct pfl_event *pfl_events_find(const struct pfl_events *events, uint64_t id)
{
    return find(&events->by_id, id);
}

struct pfl_event *pfl_events_find_tracepoint(const struct pfl_events *events, uint64_t config)
{
    return find(&events->by_tracepoint, config);
}

const struct pfl_event *pfl_events_search_owner(struct pfl_events *events, const uint8_t *record,
                                                size_t size, bool swap, struct pfl_error *err)
{
    bool is_sample = pfl_header_load(record, swap).type == PFL_RECORD_SAMPLE;
    if (is_sample && !events->id_offset) {
        pfl_error_set(err, PFL_MALFORMED, 0, 0, "%s",
                      events->list.count
                          ? "the events have no id in a common place to tell their samples apart"
                          : "a sample comes before any event is described");
        return NULL;
    }
    if (!events->list.count)
        return NULL;

    struct pfl_event *first = events->list.items[0];
    uint64_t id = pfl_record_peek_id(&first->attr, pfl_order_of(swap), record, size);
    struct pfl_event *event = id ? pfl_events_find(events, id) : first;
    if (event) {
        events->recent[id % RECENT_IDS] = (struct event_by_id){id, event};
        return event;
    }
    /* perf leaves the event that watches for BPF programs out of the header. */
    if (!is_sample)
        return first;
    pfl_fail_unknown_id(err, id);
    return NULL;
}

uint64_t pfl_events_search_time(struct pfl_events *events, const uint8_t *record, size_t size,
                                bool swap, uint64_t otherwise)
{
    const struct pfl_event *event = pfl_events_owner(events, record, size, swap, NULL);
    return event ? pfl_record_peek_time(&event->attr, swap, record, size, otherwise) : otherwise;
}
