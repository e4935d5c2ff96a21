#include "base/text.h"

#include <utf8proc.h>

enum {
    REPLACEMENT_CHARACTER = 0xfffd,
};

/* Steps over one character, or over one byte that belongs to none. */
static int32_t take_character(const uint8_t **at, const uint8_t *end)
{
    utf8proc_int32_t character;
    utf8proc_ssize_t size = utf8proc_iterate(*at, end - *at, &character);
    *at += size > 0 ? size : 1;
    return size > 0 ? character : REPLACEMENT_CHARACTER;
}

static bool is_control(int32_t character)
{
    utf8proc_category_t category = utf8proc_category(character);
    return category == UTF8PROC_CATEGORY_CC || category == UTF8PROC_CATEGORY_ZL ||
           category == UTF8PROC_CATEGORY_ZP;
}

PFL_INLINE bool is_plain(uint8_t byte, bool in_json)
{
    return byte >= ' ' && byte <= '~' && !(in_json && (byte == '"' || byte == '\\'));
}

static void add_character(struct pfl_buffer *buffer, int32_t character, bool in_json)
{
    uint8_t encoded[4];
    if (in_json && (character == '"' || character == '\\'))
        pfl_buffer_add(buffer, (char[]){'\\', (char)character}, 2);
    else if (in_json && is_control(character))
        pfl_buffer_format(buffer, "\\u%04x", (unsigned)character);
    else if (is_control(character))
        pfl_buffer_char(buffer, '?');
    else
        pfl_buffer_add(buffer, encoded, (size_t)utf8proc_encode_char(character, encoded));
}

PFL_INLINE void add_text(struct pfl_buffer *buffer, const uint8_t *at, size_t size, bool in_json)
{
    if (size == 0)
        return;
    for (const uint8_t *end = at + size; at < end;) {
        const uint8_t *start = at;
        while (at < end && is_plain(*at, in_json))
            at++;
        pfl_buffer_add(buffer, start, (size_t)(at - start));
        if (at < end)
            add_character(buffer, take_character(&at, end), in_json);
    }
}

void pfl_buffer_printable(struct pfl_buffer *buffer, const void *bytes, size_t size)
{
    add_text(buffer, bytes, size, false);
}

void pfl_buffer_json_string(struct pfl_buffer *buffer, const void *bytes, size_t size)
{
    pfl_buffer_char(buffer, '"');
    add_text(buffer, bytes, size, true);
    pfl_buffer_char(buffer, '"');
}

size_t pfl_name_width(const char *name)
{
    size_t width = 0;
    for (const uint8_t *at = (const uint8_t *)name, *end = at + strlen(name); at < end;) {
        int32_t character = take_character(&at, end);
        width += is_control(character) ? 1 : (size_t)utf8proc_charwidth(character);
    }
    return width;
}
