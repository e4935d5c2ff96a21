#include "file/header.h"

#include "base/error.h"

#include <inttypes.h>

void pfl_section_layout(struct wire *wire, struct file_section *section)
{
    WIRE_UNSIGNED(wire, section, offset);
    WIRE_UNSIGNED(wire, section, size);
}

void pfl_file_header_layout(struct wire *wire, struct file_header *header)
{
    WIRE_HEX(wire, header, magic);
    WIRE_UNSIGNED(wire, header, size);
    if (header->size == PIPE_HEADER_SIZE)
        return;
    WIRE_UNSIGNED(wire, header, attr_entry_size);
    pfl_section_layout(wire, &header->attrs);
    pfl_section_layout(wire, &header->data);
    pfl_section_layout(wire, &header->event_types);
    for (size_t i = 0; i < PFL_COUNT(header->features) && header->size >= FILE_HEADER_SIZE; i++)
        wire_number(wire, "features", PFL_FIELD_HEX, &header->features[i], 8);
}

/* How much 32 bits look like features 0 to 31: writers set many of those, and two above all. */
static int likeness_to_first_features(uint32_t bits)
{
    const uint32_t usual = 1 << PFL_FEATURE_HOSTNAME | 1 << PFL_FEATURE_EVENT_DESC;
    return 32 * __builtin_popcount(bits & usual) + __builtin_popcount(bits);
}

/* The bitmap is made of the writer's longs, so a 32-bit big-endian writer has the halves of each
 * 64-bit word the other way round. */
static void mend_feature_words(struct file_header *header)
{
    uint64_t first = header->features[0];
    if (likeness_to_first_features((uint32_t)first) >=
        likeness_to_first_features((uint32_t)(first >> 32)))
        return;
    for (size_t i = 0; i < PFL_COUNT(header->features); i++)
        header->features[i] = header->features[i] << 32 | header->features[i] >> 32;
}

int pfl_file_header_decode(struct file_header *header, bool *swap, struct pfl_bytes bytes,
                           struct pfl_error *err)
{
    /* The old magic number is the same in either byte order, so the size decides. */
    *swap = bytes.size >= PIPE_HEADER_SIZE && pfl_load(bytes.data + 8, 8, false) > UINT32_MAX;
    *header = (struct file_header){0};
    struct wire wire = wire_decoder(bytes.data, bytes.size, *swap);
    pfl_file_header_layout(&wire, header);

    bool is_possible = header->size == PIPE_HEADER_SIZE || header->size == OLD_FILE_HEADER_SIZE ||
                       (header->size >= FILE_HEADER_SIZE && header->size <= UINT16_MAX);
    if (bytes.size >= PIPE_HEADER_SIZE && !is_possible)
        return pfl_fail_at(err, PFL_MALFORMED, 8, "the header claims a size of %" PRIu64 " bytes",
                           header->size);
    if (wire.fault)
        return pfl_fail_at(err, PFL_TRUNCATED, bytes.size,
                           "the file is cut short: it ends within its header, after %zu bytes",
                           bytes.size);
    if (pfl_order_of(*swap) == PFL_BIG_ENDIAN)
        mend_feature_words(header);
    return 0;
}
