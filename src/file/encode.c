#include "file/encode.h"

#include "base/error.h"
#include "file/feature_layout.h"

/* Gives the size of the encoding, or a cause: PFL_TRUNCATED if it needs more room. */
typedef ptrdiff_t encoder(const void *subject, void *room, size_t size, struct pfl_error *err);

static int append(struct pfl_buffer *buffer, encoder *encode, const void *subject,
                  struct pfl_error *err)
{
    for (size_t wanted = 256; pfl_buffer_reserve(buffer, wanted);) {
        size_t room = buffer->capacity - buffer->size;
        ptrdiff_t size = encode(subject, buffer->bytes + buffer->size, room, err);
        if (size >= 0)
            buffer->size += (size_t)size;
        if (size != PFL_TRUNCATED)
            return (int)PFL_MIN(size, 0);
        wanted = 2 * room;
    }
    return pfl_fail_memory(err);
}

static ptrdiff_t encode_record(const void *record, void *room, size_t size, struct pfl_error *err)
{
    return pfl_record_encode(record, PFL_NATIVE_ENDIAN, room, size, err);
}

int pfl_encode_record(struct pfl_buffer *buffer, const struct pfl_record *record,
                      struct pfl_error *err)
{
    return append(buffer, encode_record, record, err);
}

struct laid_out {
    pfl_layout *layout;
    void *value;
    const char *title;
};

static ptrdiff_t encode_layout(const void *subject, void *room, size_t size, struct pfl_error *err)
{
    const struct laid_out *it = subject;
    struct wire wire = wire_encoder(room, size, false);
    it->layout(&wire, it->value);
    return wire.fault ? pfl_wire_error(&wire, it->title, err) : (ptrdiff_t)wire_used(&wire);
}

int pfl_encode_layout(struct pfl_buffer *buffer, pfl_layout *layout, void *value, const char *title,
                      struct pfl_error *err)
{
    return append(buffer, encode_layout, &(struct laid_out){layout, value, title}, err);
}

static void feature_layout(struct wire *wire, void *feature)
{
    pfl_feature_layout(wire, feature);
}

int pfl_encode_feature(struct pfl_buffer *buffer, const struct pfl_feature *feature,
                       struct pfl_error *err)
{
    struct pfl_feature copy = *feature;
    return pfl_encode_layout(buffer, feature_layout, &copy, pfl_feature_title(copy.id).text, err);
}
