/* Copying records out of a ring.
 *
 * The kernel reserves the whole of a stack copy, but fills it only up to the top of the stack. The
 * rest is most of such a sample, and is left behind unread. */
#include "codec/usual_sample.h"
#include "live/monitor.h"

/* Bytes that are no record count as whole, for the consumer to report. */
static size_t whole_records_size(const uint8_t *bytes, size_t size)
{
    size_t whole = 0;
    while (whole + RECORD_HEADER_SIZE <= size) {
        size_t next = (size_t)pfl_load(bytes + whole + 6, 2, false);
        if (next < RECORD_HEADER_SIZE)
            return size;
        if (next > size - whole)
            break;
        whole += next;
    }
    return whole;
}

static size_t fill_as_is(struct parcel *parcel, size_t unread)
{
    const struct pfl_ring_map *mapping = &parcel->ring->mapping;
    uint8_t *memory = pfl_parcel_memory(parcel);
    size_t size = PFL_MIN(unread, parcel->capacity);
    pfl_ring_map_copy(mapping, mapping->position, memory, size);
    return parcel->records.size = size < unread ? whole_records_size(memory, size) : size;
}

/* Empty unless the record is a sample of a known event, and has one. */
static struct pfl_user_stack stack_copy_of(struct pfl_monitor *monitor, const uint8_t *bytes,
                                           size_t size)
{
    const struct descriptor *owner =
        pfl_is_live_sample(bytes, size)
            ? pfl_descriptor_find(monitor, pfl_load(bytes + SAMPLE_ID_AT, 8, false))
            : NULL;
    const struct pfl_attr *attr = owner ? &owner->event->shown.event.attr : NULL;
    struct pfl_sample sample;
    return attr && attr->sample_type & PFL_SAMPLE_STACK_USER &&
                   pfl_sample_decode_any_fields(&sample, attr, bytes + RECORD_HEADER_SIZE,
                                                size - RECORD_HEADER_SIZE)
               ? sample.stack_user
               : (struct pfl_user_stack){0};
}

/* Gives the record's new size. `to` may be `from`. */
static size_t copy_trimmed(struct pfl_monitor *monitor, uint8_t *to, const uint8_t *from,
                           size_t size)
{
    /* Some of the unfilled part stays, to tell this copy from one that was too short. */
    struct pfl_user_stack stack = stack_copy_of(monitor, from, size);
    uint64_t kept = pfl_round_up(stack.valid_size + 1, 8);
    if (kept >= stack.bytes.size) {
        memmove(to, from, size);
        return size;
    }
    size_t start = (size_t)(stack.bytes.data - from), end = start + stack.bytes.size;
    memmove(to, from, start + (size_t)kept);
    memmove(to + start + kept, from + end, size - end);
    memcpy(to + start - sizeof kept, &kept, sizeof kept);
    uint16_t trimmed = (uint16_t)(size - stack.bytes.size + kept);
    memcpy(to + offsetof(struct perf_event_header, size), &trimmed, sizeof trimmed);
    return trimmed;
}

static size_t fill_trimmed(struct parcel *parcel, size_t unread)
{
    const struct pfl_ring_map *mapping = &parcel->ring->mapping;
    size_t taken = 0, *filled = &parcel->records.size;
    while (taken < unread) {
        uint64_t position = mapping->position + taken;
        size_t size = pfl_ring_map_record_size(mapping, position);
        if (size < RECORD_HEADER_SIZE || size > PFL_MIN(unread - taken, parcel->capacity - *filled))
            break;
        uint8_t *to = pfl_parcel_memory(parcel) + *filled;
        *filled +=
            copy_trimmed(parcel->monitor, to, pfl_ring_map_view(mapping, position, size, to), size);
        taken += size;
    }
    return taken;
}

size_t pfl_parcel_fill(struct parcel *parcel, size_t unread)
{
    parcel->records = (struct pfl_bytes){pfl_parcel_memory(parcel), 0};
    size_t taken = parcel->ring->has_stack_copies ? fill_trimmed(parcel, unread) : 0;
    return taken ? taken : fill_as_is(parcel, unread);
}
