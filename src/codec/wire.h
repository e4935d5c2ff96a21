/* The checked cursor that every layout is written against.
 *
 * A layout is one function that names its fields in the order of their encoding:
 *
 *     WIRE_ID(wire, comm, pid);
 *     WIRE_ID(wire, comm, tid);
 *     WIRE_STRING(wire, comm, comm);
 *
 * The wire's mode decides whether that decodes the struct, encodes it, or shows it to a visitor.
 * Only decoding writes to the struct. The first fault sticks, and what is decoded after it is
 * zero, so a layout needs no error handling. Decoding is inline: where the mode and byte order are
 * constants, the compiler reduces a layout to its loads and bounds checks. */
#ifndef PFL_CODEC_WIRE_H
#define PFL_CODEC_WIRE_H

#include "base/bytes.h"

#include <perflens/codec.h>

enum wire_mode {
    WIRE_DECODE,
    WIRE_ENCODE,
    WIRE_VISIT,
};

enum wire_fault {
    WIRE_OK,
    WIRE_PAST_END,
    WIRE_BAD_VALUE,
    WIRE_UNTERMINATED,
    WIRE_CANNOT_SWAP,
    WIRE_NO_MEMORY,
};

struct wire {
    enum wire_mode mode;
    bool swap;
    uint8_t *start, *at, *end; /* alignment counts from the start */
    enum wire_fault fault;
    const char *faulty_field;
    pfl_visitor *visitor;
    void *context;
    struct pfl_arena *arena; /* for layouts that must allocate; records never do */
};

/* The layout of the elements of a struct pfl_array. */
struct wire_element {
    size_t struct_size;
    void (*layout)(struct wire *wire, void *element, unsigned format);
};

PFL_INLINE struct wire wire_decoder(const void *bytes, size_t size, bool swap)
{
    uint8_t *start = (uint8_t *)bytes;
    return (struct wire){
        .mode = WIRE_DECODE, .swap = swap, .start = start, .at = start, .end = start + size};
}

PFL_INLINE struct wire wire_encoder(void *bytes, size_t size, bool swap)
{
    struct wire wire = wire_decoder(bytes, size, swap);
    wire.mode = WIRE_ENCODE;
    return wire;
}

PFL_INLINE struct wire wire_visitor(pfl_visitor *visitor, void *context)
{
    return (struct wire){.mode = WIRE_VISIT, .visitor = visitor, .context = context};
}

PFL_INLINE size_t wire_used(const struct wire *wire)
{
    return (size_t)(wire->at - wire->start);
}

PFL_INLINE size_t wire_left(const struct wire *wire)
{
    return (size_t)(wire->end - wire->at);
}

PFL_INLINE void wire_fail(struct wire *wire, enum wire_fault fault, const char *name)
{
    if (!wire->fault) {
        wire->fault = fault;
        wire->faulty_field = name;
    }
    wire->end = wire->at;
}

PFL_INLINE void wire_require(struct wire *wire, const char *name, bool valid)
{
    if (PFL_UNLIKELY(!valid))
        wire_fail(wire, WIRE_BAD_VALUE, name);
}

/* Steps over `size` bytes, and says whether they are there. */
PFL_INLINE bool wire_take(struct wire *wire, const char *name, uint64_t size)
{
    if (PFL_UNLIKELY(size > wire_left(wire))) {
        wire_fail(wire, WIRE_PAST_END, name);
        return false;
    }
    wire->at += size;
    return true;
}

/* Turns the fault into an error about `subject`, such as "the MMAP record". */
int pfl_wire_error(const struct wire *wire, const char *subject, struct pfl_error *err);

/* The halves of the functions below that encode and visit. */
void pfl_wire_put_number(struct wire *wire, const char *name, enum pfl_field_kind kind, size_t size,
                         uint64_t value);
void pfl_wire_put_bytes(struct wire *wire, const char *name, enum pfl_field_kind kind,
                        struct pfl_bytes bytes, uint64_t size);
void pfl_wire_put_array(struct wire *wire, const char *name, const struct pfl_array *array,
                        size_t stride, enum pfl_field_kind kind, const struct wire_element *element,
                        unsigned format);

/* Shows the visitor something that has no bytes of its own. */
PFL_INLINE void wire_show(struct wire *wire, const char *name, enum pfl_field_kind kind,
                          uint64_t value)
{
    if (wire->mode == WIRE_VISIT)
        pfl_wire_put_number(wire, name, kind, 8, value);
}

PFL_INLINE void wire_begin(struct wire *wire, const char *name)
{
    wire_show(wire, name, PFL_FIELD_OBJECT, 0);
}

PFL_INLINE void wire_end(struct wire *wire)
{
    wire_show(wire, NULL, PFL_FIELD_END, 0);
}

/* A number that only shapes the encoding, such as a count. Returns what was decoded, or `value`. */
PFL_INLINE uint64_t wire_count(struct wire *wire, const char *name, size_t size, uint64_t value)
{
    if (wire->mode == WIRE_DECODE)
        return wire_take(wire, name, size) ? pfl_load(wire->at - size, size, wire->swap) : 0;
    if (wire->mode == WIRE_ENCODE)
        pfl_wire_put_number(wire, name, PFL_FIELD_UNSIGNED, size, value);
    return value;
}

/* A member of the same size as its encoding. */
PFL_INLINE void wire_number(struct wire *wire, const char *name, enum pfl_field_kind kind,
                            void *member, size_t size)
{
    if (wire->mode != WIRE_DECODE) {
        pfl_wire_put_number(wire, name, kind, size, pfl_load(member, size, false));
        return;
    }
    uint64_t value = wire_count(wire, name, size, 0);
    pfl_store(member, size, false, kind == PFL_FIELD_FLAG ? value != 0 : value);
}

#define WIRE_NUMBER(wire, kind, owner, member) \
    wire_number(wire, #member, kind, &(owner)->member, sizeof((owner)->member))
#define WIRE_UNSIGNED(wire, owner, member) WIRE_NUMBER(wire, PFL_FIELD_UNSIGNED, owner, member)
#define WIRE_SIGNED(wire, owner, member) WIRE_NUMBER(wire, PFL_FIELD_SIGNED, owner, member)
#define WIRE_HEX(wire, owner, member) WIRE_NUMBER(wire, PFL_FIELD_HEX, owner, member)
#define WIRE_ID(wire, owner, member) WIRE_NUMBER(wire, PFL_FIELD_ID, owner, member)
#define WIRE_FLAG(wire, owner, member) WIRE_NUMBER(wire, PFL_FIELD_FLAG, owner, member)
#define WIRE_REAL(wire, owner, member) WIRE_NUMBER(wire, PFL_FIELD_REAL, owner, member)

/* Bytes that mean nothing, and are encoded as zeros. */
PFL_INLINE void wire_pad(struct wire *wire, size_t size)
{
    if (wire->mode != WIRE_VISIT && wire_take(wire, "padding", size) && wire->mode == WIRE_ENCODE)
        memset(wire->at - size, 0, size);
}

/* Pads to a multiple of 8. At the end of the input the padding may be missing. */
PFL_INLINE void wire_align(struct wire *wire)
{
    size_t size = -wire_used(wire) & 7;
    wire_pad(wire, wire->mode == WIRE_DECODE ? PFL_MIN(size, wire_left(wire)) : size);
}

/* `size` bytes that are never swapped. Encoding pads shorter ones with zeros. */
PFL_INLINE void wire_bytes(struct wire *wire, const char *name, struct pfl_bytes *bytes,
                           uint64_t size)
{
    if (wire->mode != WIRE_DECODE)
        pfl_wire_put_bytes(wire, name, PFL_FIELD_BYTES, *bytes, size);
    else if (wire_take(wire, name, size))
        *bytes = (struct pfl_bytes){wire->at - size, (size_t)size};
    else
        *bytes = (struct pfl_bytes){0};
}

/* The size of a field that reaches to the end: what is left to decode, or else `size`. */
PFL_INLINE size_t wire_rest(const struct wire *wire, size_t size)
{
    return wire->mode == WIRE_DECODE ? wire_left(wire) : size;
}

/* Whether a final part that old writers lack is there. Decoding sets `present`. */
PFL_INLINE bool wire_optional(const struct wire *wire, bool *present)
{
    if (wire->mode == WIRE_DECODE)
        *present = wire_left(wire) > 0;
    return *present;
}

/* All that is left, of unknown layout: unless it is zeros, it cannot change its byte order. */
PFL_INLINE void wire_unknown(struct wire *wire, const char *name, struct pfl_bytes *bytes,
                             bool foreign)
{
    if (wire->mode != WIRE_DECODE && pfl_all_zero(bytes->data, bytes->size)) {
        wire_pad(wire, bytes->size);
        return;
    }
    if (wire->mode == WIRE_ENCODE && wire->swap != foreign)
        wire_fail(wire, WIRE_CANNOT_SWAP, name);
    wire_bytes(wire, name, bytes, wire_rest(wire, bytes->size));
}

/* A member that is an array of `size` bytes, of which the first `shown` matter. */
void pfl_wire_copy(struct wire *wire, const char *name, uint8_t *member, size_t size, size_t shown);

/* A string with its NUL, in a field of `size` bytes; or, if that is 0, of just its own length. */
void pfl_wire_string(struct wire *wire, const char *name, const char **string, size_t size);

/* A string that is padded to a multiple of 8. */
#define WIRE_STRING(wire, owner, member) \
    (pfl_wire_string(wire, #member, &(owner)->member, 0), wire_align(wire))

/* Decoding leaves an array where it is, so it is done once this returns true. */
PFL_INLINE bool wire_lend_array(struct wire *wire, const char *name, struct pfl_array *array,
                                uint64_t count, size_t stride, unsigned format)
{
    if (wire->mode != WIRE_DECODE) {
        wire_require(wire, name, array->count == count);
        return false;
    }
    const uint8_t *data = wire->at;
    if (!wire_take(wire, name, count > UINT32_MAX ? UINT64_MAX : count * stride))
        count = 0;
    *array =
        (struct pfl_array){data, (uint32_t)count, (uint16_t)stride, (uint8_t)format, wire->swap};
    return true;
}

/* `count` numbers of `size` bytes each. */
PFL_INLINE void wire_numbers(struct wire *wire, const char *name, enum pfl_field_kind kind,
                             struct pfl_array *array, uint64_t count, size_t size)
{
    if (!wire_lend_array(wire, name, array, count, size, 0))
        pfl_wire_put_array(wire, name, array, size, kind, NULL, 0);
}

/* `count` structs of `stride` bytes each. The element's layout is given `format`. */
PFL_INLINE void wire_structs(struct wire *wire, const char *name, struct pfl_array *array,
                             uint64_t count, size_t stride, const struct wire_element *element,
                             unsigned format)
{
    if (!wire_lend_array(wire, name, array, count, stride, format))
        pfl_wire_put_array(wire, name, array, stride, PFL_FIELD_OBJECT, element, format);
}

/* The same, behind a 64-bit count. */
PFL_INLINE void wire_counted_structs(struct wire *wire, const char *name, struct pfl_array *array,
                                     size_t stride, const struct wire_element *element)
{
    wire_structs(wire, name, array, wire_count(wire, name, 8, array->count), stride, element, 0);
}

/* Fills `result` with one element of an array of structs. */
PFL_INLINE void wire_element_at(const struct wire_element *element, const struct pfl_array *array,
                                size_t index, void *result)
{
    const uint8_t *data = array->data;
    if (!array->stride) {
        memcpy(result, data + index * element->struct_size, element->struct_size);
        return;
    }
    struct wire wire = wire_decoder(data + index * array->stride, array->stride, array->foreign);
    memset(result, 0, element->struct_size);
    element->layout(&wire, result, array->format);
}

/* Defines NAME_element and the public pfl_NAME_at() from the function NAME_layout. */
#define WIRE_DEFINE_ELEMENT(name)                                                                 \
    static const struct wire_element name##_element = {sizeof(struct pfl_##name), name##_layout}; \
    struct pfl_##name pfl_##name##_at(const struct pfl_array *array, size_t index)                \
    {                                                                                             \
        struct pfl_##name result;                                                                 \
        wire_element_at(&name##_element, array, index, &result);                                  \
        return result;                                                                            \
    }                                                                                             \
    _Static_assert(sizeof(struct pfl_##name) <= WIRE_LARGEST_ELEMENT, "the element is too large")

enum {
    WIRE_LARGEST_ELEMENT = 64,
};

#endif
