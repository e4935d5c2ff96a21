#include "spelling.h"

#include <stdlib.h>

void respell(struct spelled *spelled, size_t offset, size_t size, uint64_t value)
{
    assert_true(offset + size <= spelled->out.size);
    for (size_t i = 0; i < size; i++, value >>= 8)
        spelled->out.bytes[offset + (spelled->is_big_endian ? size - 1 - i : i)] = (char)value;
}

static void add_number(struct spelled *spelled, size_t size, uint64_t value)
{
    pfl_buffer_repeat(&spelled->out, 0, size);
    respell(spelled, spelled->out.size - size, size, value);
}

static void add_word(struct spelled *spelled, const char *word)
{
    static const char widths[] = "bhwq";
    char *end;
    uint64_t number = strtoull(word + 1, &end, 0);
    if (strchr(widths, *word)) {
        add_number(spelled, (size_t)1 << (strchr(widths, *word) - widths),
                   *end == '?' ? random_u64(&spelled->random) : number);
    } else if (*word == 'x') {
        for (word++; *word; word += 2)
            add_number(spelled, 1, strtoul((char[]){word[0], word[1], 0}, NULL, 16));
    } else if (*word == 'z') {
        pfl_buffer_repeat(&spelled->out, 0, (size_t)number);
    } else {
        assert_int_equal(*end++, ':');
        size_t unit = *word == 't' ? 64 : (size_t)number, padding = unit - strlen(end) % unit;
        if (*word == 't')
            add_number(spelled, 4, strlen(end) + padding);
        pfl_buffer_string(&spelled->out, end);
        pfl_buffer_repeat(&spelled->out, 0, padding);
    }
}

PFL_PRINTF(2, 0) static void add_words(struct spelled *spelled, const char *format, va_list values)
{
    char *text, *rest;
    assert_true(vasprintf(&text, format, values) >= 0);
    for (char *word = strtok_r(text, " ", &rest); word; word = strtok_r(NULL, " ", &rest))
        add_word(spelled, word);
    free(text);
}

void spell(struct spelled *spelled, const char *format, ...)
{
    va_list values;
    va_start(values, format);
    add_words(spelled, format, values);
    va_end(values);
}

void spell_record(struct spelled *spelled, uint32_t type, unsigned misc, const char *format, ...)
{
    size_t start = spelled->out.size;
    spell(spelled, "w%u h%u h0", (unsigned)type, misc);
    va_list values;
    va_start(values, format);
    add_words(spelled, format, values);
    va_end(values);
    respell(spelled, start + 6, 2, spelled->out.size - start);
}

void *copy_exactly(const void *bytes, size_t size)
{
    void *copy = malloc(size ? size : 1);
    assert_non_null(copy);
    return copy ? memcpy(copy, bytes, size) : NULL;
}

void describe_field(void *buffer, const struct pfl_field *field)
{
    if (field->kind == PFL_FIELD_FLAG && !field->number)
        return;
    bool nests = field->kind >= PFL_FIELD_OBJECT;
    if (field->name)
        pfl_buffer_format(buffer, nests ? "%s" : "%s=", field->name);
    if (nests)
        pfl_buffer_char(buffer, field->kind == PFL_FIELD_END ? ')' : '(');
    else if (field->kind == PFL_FIELD_TEXT)
        pfl_buffer_add(buffer, field->bytes.data, field->bytes.size);
    else if (field->kind == PFL_FIELD_BYTES)
        pfl_buffer_hex_bytes(buffer, field->bytes.data, field->bytes.size);
    else if (field->kind == PFL_FIELD_REAL)
        pfl_buffer_format(buffer, "%g", field->real);
    else
        pfl_buffer_signed(buffer, (int64_t)field->number);
    pfl_buffer_char(buffer, ' ');
}
