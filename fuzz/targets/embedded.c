/* A recording without features, and the unpacked body of its embedded symbols. The body is also
 * tried as a whole section. */
#include "file/embedded.h"

#include "base/bytes.h"
#include "jobs.h"

#include <zstd.h>

enum {
    FEATURE_BITS_AT = 72,
    FILE_HEADER_SIZE = 104,
    FEATURE_ID = 200,
};

static void put_number(struct pfl_buffer *bytes, uint64_t number)
{
    for (; number >= 0x80; number >>= 7)
        pfl_buffer_char(bytes, (char)(number | 0x80));
    pfl_buffer_char(bytes, (char)number);
}

static struct pfl_buffer section_of(struct pfl_bytes body)
{
    size_t room = ZSTD_compressBound(body.size);
    void *packed = malloc(room);
    REQUIRE(packed);
    size_t size = ZSTD_compress(packed, room, body.data, body.size, 1);
    struct pfl_buffer section = {0};
    pfl_buffer_string(&section, "PFLNAMES\1");
    put_number(&section, body.size);
    put_number(&section, size);
    pfl_buffer_add(&section, packed, size);
    free(packed);
    return section;
}

static void write_names_with(struct pfl_bytes recording, const struct pfl_buffer *section)
{
    struct pfl_buffer file = {0};
    uint64_t place[2] = {recording.size + sizeof place, section->size};
    pfl_buffer_add(&file, recording.data, recording.size);
    pfl_buffer_add(&file, place, sizeof place);
    pfl_buffer_add(&file, section->bytes, section->size);
    REQUIRE(pfl_buffer_text(&file));
    file.bytes[FEATURE_BITS_AT + FEATURE_ID / 8] |= 1 << FEATURE_ID % 8;
    struct pfl_bytes whole = {(const uint8_t *)file.bytes, file.size};
    struct pfl_symbolizer_options names = confined_names();
    write_names(whole, &names);
    if (section->size % 8 == 0)
        check_rewrite(whole, (struct pfl_rewrite_options){.embeds_symbols = true});
    pfl_buffer_close(&file, NULL);
}

static bool decodes(struct pfl_bytes bytes)
{
    struct pfl_error err = {0};
    struct pfl_embedded section = {0};
    bool is_valid = pfl_is_embedded_section(FEATURE_ID, bytes) &&
                    succeeded(pfl_embedded_decode(&section, bytes, &err), &err);
    pfl_embedded_free(&section);
    return is_valid;
}

void fuzz(struct pfl_bytes input)
{
    struct pfl_bytes recording = take_part(&input);
    decodes(input);
    struct pfl_buffer section = section_of(input);
    if (decodes((struct pfl_bytes){(const uint8_t *)section.bytes, section.size}) &&
        recording.size >= FILE_HEADER_SIZE)
        write_names_with(recording, &section);
    pfl_buffer_close(&section, NULL);
}
