/* The part of the sample's layout that nearly every recording uses. It is inline, so that a loop
 * over records compiles to the loads themselves; sample.c builds the whole layout on it. */
#ifndef PFL_CODEC_USUAL_SAMPLE_H
#define PFL_CODEC_USUAL_SAMPLE_H

#include "codec/sample.h"

enum {
    /* perf's choice for sampling, and for tracepoints. */
    PROFILE_FIELDS = PFL_SAMPLE_IP | PFL_SAMPLE_TID | PFL_SAMPLE_TIME | PFL_SAMPLE_PERIOD,
    TRACE_FIELDS = PROFILE_FIELDS | PFL_SAMPLE_CPU | PFL_SAMPLE_RAW,
    FIXED_FIELDS = TRAILER_FIELDS | PROFILE_FIELDS | PFL_SAMPLE_ADDR,
    USUAL_FIELDS = FIXED_FIELDS | PFL_SAMPLE_CALLCHAIN | PFL_SAMPLE_RAW,
};

/* Bytes behind their size, which is `size_size` wide and counts the padding to 8. */
PFL_INLINE void sized_bytes_layout(struct wire *wire, const char *name, struct pfl_bytes *bytes,
                                   size_t size_size)
{
    uint64_t padded = pfl_round_up(size_size + bytes->size, 8) - size_size;
    wire_bytes(wire, name, bytes, wire_count(wire, name, size_size, padded));
}

PFL_INLINE void identifier_layout(struct wire *wire, struct pfl_sample *sample, uint64_t fields)
{
    bool shown_as_id = wire->mode == WIRE_VISIT && fields & PFL_SAMPLE_ID;
    if (fields & PFL_SAMPLE_IDENTIFIER && !shown_as_id)
        WIRE_UNSIGNED(wire, sample, id);
}

/* What a sample and a trailer share. Only a sample has an address. */
PFL_INLINE void identity_layout(struct wire *wire, struct pfl_sample *sample, uint64_t fields)
{
    if (fields & PFL_SAMPLE_TID) {
        WIRE_ID(wire, sample, pid);
        WIRE_ID(wire, sample, tid);
    }
    if (fields & PFL_SAMPLE_TIME)
        WIRE_UNSIGNED(wire, sample, time);
    if (fields & PFL_SAMPLE_ADDR)
        WIRE_HEX(wire, sample, addr);
    if (fields & PFL_SAMPLE_ID)
        WIRE_UNSIGNED(wire, sample, id);
    if (fields & PFL_SAMPLE_STREAM_ID)
        WIRE_UNSIGNED(wire, sample, stream_id);
    if (fields & PFL_SAMPLE_CPU) {
        WIRE_ID(wire, sample, cpu);
        wire_pad(wire, 4);
    }
}

PFL_INLINE void fixed_fields_layout(struct wire *wire, struct pfl_sample *sample, uint64_t fields)
{
    identifier_layout(wire, sample, fields);
    if (fields & PFL_SAMPLE_IP)
        WIRE_HEX(wire, sample, ip);
    identity_layout(wire, sample, fields);
    if (fields & PFL_SAMPLE_PERIOD)
        WIRE_UNSIGNED(wire, sample, period);
}

PFL_INLINE void chain_and_raw_layout(struct wire *wire, struct pfl_sample *sample, uint64_t fields)
{
    if (fields & PFL_SAMPLE_CALLCHAIN)
        wire_numbers(wire, "callchain", PFL_FIELD_HEX, &sample->callchain,
                     wire_count(wire, "callchain", 8, sample->callchain.count), 8);
    if (fields & PFL_SAMPLE_RAW)
        sized_bytes_layout(wire, "raw", &sample->raw, 4);
}

PFL_INLINE bool fits_exactly(const struct wire *wire)
{
    return !wire->fault && wire_left(wire) == 0;
}

PFL_INLINE bool decode_usual_fields(struct pfl_sample *sample, uint64_t fields,
                                    const uint8_t *bytes, size_t size)
{
    /* One check of the size then stands for those of all the fixed fields. */
    size_t fixed_size =
        __builtin_constant_p(fields) ? pfl_fixed_fields_size(fields & FIXED_FIELDS) : size;
    if (PFL_UNLIKELY(size < fixed_size))
        return false;
    struct wire wire = wire_decoder(bytes, fixed_size, false);
    fixed_fields_layout(&wire, sample, fields);
    wire.end = wire.start + size;
    chain_and_raw_layout(&wire, sample, fields);
    return fits_exactly(&wire);
}

bool pfl_sample_decode_any_fields(struct pfl_sample *sample, const struct pfl_attr *attr,
                                  const uint8_t *bytes, size_t size);

/* Decodes a whole sample in native byte order into a record that is zeroed or holds an earlier
 * result. False means that the general path must have a look. */
PFL_INLINE bool pfl_sample_decode_native(struct pfl_record *record, const struct pfl_attr *attr,
                                         const uint8_t *bytes, size_t size)
{
    struct pfl_sample *sample = &record->sample;
    uint64_t fields = attr->sample_type;
    if (PFL_UNLIKELY(sample->fields != fields))
        *sample = (struct pfl_sample){.fields = fields};
    record->type = PFL_RECORD_SAMPLE;
    record->misc = (uint16_t)pfl_load(bytes + 4, 2, false);
    record->attr = attr;
    record->bytes = (struct pfl_bytes){bytes, size};
    record->unknown.size = 0;
    bytes += RECORD_HEADER_SIZE;
    size -= RECORD_HEADER_SIZE;

    /* Where the fields are a constant, the compiler drops the tests for them. */
    if (fields == (PROFILE_FIELDS | PFL_SAMPLE_CALLCHAIN))
        return decode_usual_fields(sample, PROFILE_FIELDS | PFL_SAMPLE_CALLCHAIN, bytes, size);
    if (fields == (TRACE_FIELDS | PFL_SAMPLE_ID))
        return decode_usual_fields(sample, TRACE_FIELDS | PFL_SAMPLE_ID, bytes, size);
    if (fields & ~(uint64_t)USUAL_FIELDS)
        return pfl_sample_decode_any_fields(sample, attr, bytes, size);
    return decode_usual_fields(sample, fields, bytes, size);
}

#endif
