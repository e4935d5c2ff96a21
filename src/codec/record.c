/* What all records share: header, body, unknown bytes, trailer and payload. */
#include "codec/record.h"

#include "base/error.h"
#include "codec/bodies.h"

#include <inttypes.h>
#include <stdio.h>
#include <strings.h>

enum {
    /* simpleperf's own records use misc as the upper half of their size. */
    FIRST_SIMPLEPERF_TYPE = 32768,
    /* No writer goes higher, which tells a record from text and from most garbage. */
    LAST_POSSIBLE_TYPE = 65535,
};

static const struct record_body *body_of(uint32_t type)
{
    static const struct record_body unknown = {0};
    if (type < KERNEL_BODY_COUNT)
        return &pfl_kernel_bodies[type];
    if (type - PFL_RECORD_FIRST_USER < USER_BODY_COUNT)
        return &pfl_user_bodies[type - PFL_RECORD_FIRST_USER];
    return &unknown;
}

const char *pfl_record_type_name(uint32_t type)
{
    return body_of(type)->name;
}

uint32_t pfl_record_type_named(const char *name)
{
    for (uint32_t type = 1; type < PFL_RECORD_FIRST_USER + USER_BODY_COUNT; type++) {
        if (body_of(type)->name && strcasecmp(body_of(type)->name, name) == 0)
            return type;
    }
    return 0;
}

static struct pfl_bytes *payload_of(struct pfl_record *record)
{
    if (record->type == PFL_RECORD_AUXTRACE)
        return &record->auxtrace.data;
    return record->type == PFL_RECORD_HEADER_TRACING_DATA ? &record->tracing_data : NULL;
}

static uint32_t size_without_payload(struct record_header header)
{
    return header.type >= FIRST_SIMPLEPERF_TYPE ? (uint32_t)header.misc << 16 | header.size
                                                : header.size;
}

uint64_t pfl_record_extent(const uint8_t *bytes, size_t available, bool swap)
{
    if (available < RECORD_HEADER_SIZE)
        return RECORD_HEADER_SIZE;
    struct record_header header = pfl_header_load(bytes, swap);
    uint32_t size = size_without_payload(header);
    if (header.type == 0 || header.type > LAST_POSSIBLE_TYPE || size < RECORD_HEADER_SIZE)
        return 0;
    if (header.type != PFL_RECORD_AUXTRACE && header.type != PFL_RECORD_HEADER_TRACING_DATA)
        return size;

    size_t width = header.type == PFL_RECORD_AUXTRACE ? 8 : 4;
    if (size < RECORD_HEADER_SIZE + width)
        return 0;
    if (available < size)
        return size;
    uint64_t payload_size = pfl_load(bytes + RECORD_HEADER_SIZE, width, swap);
    return payload_size > INT64_MAX ? 0 : size + payload_size;
}

static uint64_t trailer_fields(const struct pfl_record *record)
{
    bool has_trailer = pfl_is_kernel_type(record->type) && record->type != PFL_RECORD_SAMPLE;
    return has_trailer ? pfl_trailer_fields(record->attr) : 0;
}

/* Kernels with a known fault overstate the size of these when several events ask for them. The
 * trailer follows the body, and the rest is garbage. */
static bool may_be_inflated(uint32_t type)
{
    return type == PFL_RECORD_KSYMBOL || type == PFL_RECORD_BPF_EVENT ||
           type == PFL_RECORD_TEXT_POKE;
}

/* All but the header and the payload. */
static void record_layout(struct wire *wire, struct pfl_record *record)
{
    const struct record_body *body = body_of(record->type);
    uint64_t fields = trailer_fields(record);
    size_t trailer_size = wire->mode == WIRE_DECODE ? pfl_fixed_fields_size(fields) : 0;

    if (trailer_size > wire_left(wire)) {
        wire_fail(wire, WIRE_PAST_END, "sample_id");
        return;
    }
    if (trailer_size)
        wire->end -= trailer_size;
    if (body->layout)
        body->layout(wire, record);
    if (!fields || !may_be_inflated(record->type))
        wire_unknown(wire, "unknown", &record->unknown, record->foreign);
    if (trailer_size && !wire->fault)
        wire->end += trailer_size;
    pfl_trailer_layout(wire, &record->sample, fields);
}

static int fail(const struct wire *wire, uint32_t type, struct pfl_error *err)
{
    char subject[48];
    if (pfl_record_type_name(type))
        snprintf(subject, sizeof subject, "the %s record", pfl_record_type_name(type));
    else
        snprintf(subject, sizeof subject, "the record of type %" PRIu32, type);
    return pfl_wire_error(wire, subject, err);
}

int pfl_record_decode_whole(struct pfl_record *record, const struct pfl_attr *attr, bool swap,
                            const uint8_t *bytes, size_t size, struct pfl_error *err)
{
    struct record_header header = pfl_header_load(bytes, swap);
    *record = (struct pfl_record){
        .type = header.type,
        .misc = header.misc,
        .foreign = swap,
        .attr = pfl_is_kernel_type(header.type) ? attr : NULL,
        .bytes = {bytes, size},
    };
    bool is_sample = header.type == PFL_RECORD_SAMPLE && attr;
    record->sample.fields = is_sample ? attr->sample_type : trailer_fields(record);

    size_t own_size = size_without_payload(header);
    struct wire wire = wire_decoder(bytes, own_size, swap);
    wire_pad(&wire, RECORD_HEADER_SIZE);
    record_layout(&wire, record);
    struct pfl_bytes *payload = payload_of(record);
    if (payload)
        *payload = (struct pfl_bytes){bytes + own_size, size - own_size};
    return wire.fault ? fail(&wire, header.type, err) : 0;
}

ptrdiff_t pfl_record_decode(struct pfl_record *record, const struct pfl_attr *attr,
                            enum pfl_byte_order order, const void *bytes, size_t size,
                            struct pfl_error *err)
{
    bool swap = order != PFL_NATIVE_ENDIAN;
    uint64_t extent = pfl_record_extent(bytes, size, swap);
    if (extent == 0)
        return pfl_fail_at(err, PFL_MALFORMED, 0, "the record's type or size is impossible");
    if (extent > size)
        return pfl_fail_at(err, PFL_TRUNCATED, size,
                           "the record needs %" PRIu64 " bytes, and %zu are there", extent, size);
    int status = pfl_record_decode_whole(record, attr, swap, bytes, (size_t)extent, err);
    return status < 0 ? status : (ptrdiff_t)extent;
}

/* The number `offset` bytes into a sample, or `distance` bytes before the end of another record.
 * Either is 0 if the field is absent. */
static uint64_t peek(const uint8_t *bytes, bool swap, size_t offset, size_t distance,
                     uint64_t otherwise)
{
    struct record_header header = pfl_header_load(bytes, swap);
    if (header.type != PFL_RECORD_SAMPLE)
        offset = header.size - distance;
    if (offset < RECORD_HEADER_SIZE || offset > header.size || header.size - offset < 8)
        return otherwise;
    return pfl_load(bytes + offset, 8, swap);
}

uint64_t pfl_record_peek_id(const struct pfl_attr *attr, enum pfl_byte_order order,
                            const void *bytes, size_t size)
{
    bool swap = order != PFL_NATIVE_ENDIAN;
    if (size < RECORD_HEADER_SIZE)
        return 0;
    struct record_header header = pfl_header_load(bytes, swap);
    if (!pfl_is_kernel_type(header.type) || header.size > size)
        return 0;
    return peek(bytes, swap, pfl_sample_id_offset(attr), pfl_trailer_id_distance(attr), 0);
}

uint64_t pfl_record_peek_time(const struct pfl_attr *attr, bool swap, const uint8_t *bytes,
                              size_t size, uint64_t otherwise)
{
    if (!may_be_inflated(pfl_header_load(bytes, swap).type))
        return peek(bytes, swap, pfl_sample_time_offset(attr), pfl_trailer_time_distance(attr),
                    otherwise);

    struct pfl_record record;
    bool decoded = pfl_record_decode_whole(&record, attr, swap, bytes, size, NULL) == 0;
    return decoded && record.sample.fields & PFL_SAMPLE_TIME ? record.sample.time : otherwise;
}

int pfl_fail_unknown_id(struct pfl_error *err, uint64_t id)
{
    return pfl_fail_at(err, PFL_MALFORMED, 0, "a sample has the id %" PRIu64 ", which no event has",
                       id);
}

static const struct pfl_event *owner_of(uint64_t id, const struct pfl_event *events, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        for (size_t j = 0; j < events[i].id_count; j++) {
            if (events[i].ids[j] == id)
                return &events[i];
        }
    }
    return NULL;
}

ptrdiff_t pfl_record_decode_among(struct pfl_record *record, const struct pfl_event *events,
                                  size_t event_count, enum pfl_byte_order order, const void *bytes,
                                  size_t size, struct pfl_error *err)
{
    if (event_count == 0)
        return pfl_fail(err, PFL_INVALID, "there are no events to decode among");

    uint64_t id = event_count > 1 ? pfl_record_peek_id(&events->attr, order, bytes, size) : 0;
    const struct pfl_event *event = id ? owner_of(id, events, event_count) : events;
    if (!event && pfl_header_load(bytes, order != PFL_NATIVE_ENDIAN).type == PFL_RECORD_SAMPLE)
        return pfl_fail_unknown_id(err, id);
    if (!event)
        event = events;

    ptrdiff_t used = pfl_record_decode(record, &event->attr, order, bytes, size, err);
    if (used > 0 && record->attr)
        record->event = event;
    return used;
}

static void payload_layout(struct wire *wire, struct pfl_record *record)
{
    struct pfl_bytes *payload = payload_of(record);
    if (payload)
        wire_bytes(wire, "data", payload, pfl_round_up(payload->size, 8));
}

ptrdiff_t pfl_record_encode(const struct pfl_record *record, enum pfl_byte_order order, void *bytes,
                            size_t size, struct pfl_error *err)
{
    struct wire wire = wire_encoder(bytes, size, order != PFL_NATIVE_ENDIAN);
    struct wire header = wire;
    bool is_wide = record->type >= FIRST_SIMPLEPERF_TYPE;

    wire_require(&wire, "type", record->type > 0 && record->type <= LAST_POSSIBLE_TYPE);
    wire_pad(&wire, RECORD_HEADER_SIZE);
    record_layout(&wire, (struct pfl_record *)record);
    uint64_t own_size = wire_used(&wire);
    wire_require(&wire, "size", own_size <= (is_wide ? UINT32_MAX : UINT16_MAX));
    payload_layout(&wire, (struct pfl_record *)record);
    if (wire.fault)
        return fail(&wire, record->type, err);

    wire_count(&header, "type", 4, record->type);
    wire_count(&header, "misc", 2, is_wide ? own_size >> 16 : record->misc);
    wire_count(&header, "size", 2, own_size & UINT16_MAX);
    return (ptrdiff_t)wire_used(&wire);
}

void pfl_record_visit(const struct pfl_record *record, pfl_visitor *visitor, void *context)
{
    struct wire wire = wire_visitor(visitor, context);
    record_layout(&wire, (struct pfl_record *)record);
    payload_layout(&wire, (struct pfl_record *)record);
}
