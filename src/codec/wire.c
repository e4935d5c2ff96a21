#include "codec/wire.h"

#include "base/error.h"

int pfl_wire_error(const struct wire *wire, const char *subject, struct pfl_error *err)
{
    bool decoding = wire->mode == WIRE_DECODE;
    enum pfl_cause cause = decoding ? PFL_MALFORMED : PFL_INVALID;
    const char *fault = "has a value that is not allowed";

    switch (wire->fault) {
    case WIRE_OK:
        return 0;
    case WIRE_NO_MEMORY:
        return pfl_fail_memory(err);
    case WIRE_PAST_END:
        cause = decoding ? PFL_MALFORMED : PFL_TRUNCATED;
        fault = decoding ? "runs past the end" : "does not fit in the buffer";
        break;
    case WIRE_UNTERMINATED:
        fault = "has no closing NUL";
        break;
    case WIRE_CANNOT_SWAP:
        cause = PFL_UNSUPPORTED;
        fault = "cannot change byte order, because its layout is not known";
        break;
    case WIRE_BAD_VALUE:
        break;
    }
    return pfl_fail_at(err, cause, wire_used(wire), "in %s, \"%s\" %s", subject, wire->faulty_field,
                       fault);
}

void pfl_wire_put_number(struct wire *wire, const char *name, enum pfl_field_kind kind, size_t size,
                         uint64_t value)
{
    if (wire->mode == WIRE_VISIT) {
        if (kind == PFL_FIELD_SIGNED)
            value = (uint64_t)pfl_sign_extend(value, size);
        wire->visitor(wire->context, &(struct pfl_field){kind, name, .number = value});
        return;
    }
    wire_require(wire, name, size == 8 || value >> (8 * size) == 0);
    if (wire_take(wire, name, size))
        pfl_store(wire->at - size, size, wire->swap, value);
}

void pfl_wire_put_bytes(struct wire *wire, const char *name, enum pfl_field_kind kind,
                        struct pfl_bytes bytes, uint64_t size)
{
    if (wire->mode == WIRE_VISIT) {
        wire->visitor(wire->context, &(struct pfl_field){kind, name, .bytes = bytes});
        return;
    }
    wire_require(wire, name, bytes.size <= size);
    uint8_t *to = wire->at;
    if (wire->fault || !size || !wire_take(wire, name, size))
        return;
    if (bytes.size)
        memcpy(to, bytes.data, bytes.size);
    memset(to + bytes.size, 0, (size_t)size - bytes.size);
}

void pfl_wire_put_array(struct wire *wire, const char *name, const struct pfl_array *array,
                        size_t stride, enum pfl_field_kind kind, const struct wire_element *element,
                        unsigned format)
{
    wire_show(wire, name, PFL_FIELD_LIST, 0);
    for (size_t i = 0; i < array->count && (wire->mode == WIRE_VISIT || !wire->fault); i++) {
        if (!element) {
            pfl_wire_put_number(wire, wire->mode == WIRE_VISIT ? NULL : name, kind, stride,
                                pfl_number_at(array, i));
            continue;
        }
        _Alignas(8) uint8_t decoded[WIRE_LARGEST_ELEMENT];
        wire_element_at(element, array, i, decoded);
        wire_begin(wire, NULL);
        element->layout(wire, decoded, format);
        wire_end(wire);
    }
    wire_end(wire);
}

void pfl_wire_copy(struct wire *wire, const char *name, uint8_t *member, size_t size, size_t shown)
{
    struct pfl_bytes bytes = {member, PFL_MIN(shown, size)};
    wire_bytes(wire, name, &bytes, size);
    if (wire->mode == WIRE_DECODE && bytes.size)
        memcpy(member, bytes.data, size);
}

void pfl_wire_string(struct wire *wire, const char *name, const char **string, size_t size)
{
    if (wire->mode == WIRE_DECODE) {
        size_t room = size ? PFL_MIN(size, wire_left(wire)) : wire_left(wire);
        const char *text = (const char *)wire->at;
        size_t length = strnlen(text, room);
        if (length == room)
            wire_fail(wire, WIRE_UNTERMINATED, name);
        *string = wire_take(wire, name, size ? size : length + 1) ? text : "";
    } else {
        const char *text = *string ? *string : "";
        struct pfl_bytes bytes = {(const uint8_t *)text, strlen(text)};
        wire_require(wire, name, !size || bytes.size < size);
        pfl_wire_put_bytes(wire, name, PFL_FIELD_TEXT, bytes, size ? size : bytes.size + 1);
    }
}
