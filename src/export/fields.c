#include "export/fields.h"

#include "base/text.h"

#include <math.h>

static void add_real(struct pfl_buffer *out, double real)
{
    if (!isfinite(real)) {
        pfl_buffer_string(out, "null");
        return;
    }
    /* The program's locale may have another decimal mark. */
    char text[32];
    snprintf(text, sizeof text, "%.15g", real);
    size_t whole = strspn(text, "-0123456789"), mark = strcspn(text + whole, "0123456789e");
    pfl_buffer_add(out, text, whole);
    pfl_buffer_repeat(out, '.', mark > 0);
    pfl_buffer_string(out, text + whole + mark);
}

static void add_bytes(const struct pfl_fields *fields, struct pfl_bytes bytes)
{
    if (fields->longest_bytes && bytes.size > fields->longest_bytes)
        pfl_buffer_format(fields->out, "(%zu bytes)", bytes.size);
    else
        pfl_buffer_hex_bytes(fields->out, bytes.data, bytes.size);
}

PFL_INLINE void add_quote(struct pfl_buffer *out, bool is_json)
{
    if (is_json)
        pfl_buffer_char(out, '"');
}

static void add_value(struct pfl_fields *fields, const struct pfl_field *field, bool is_json)
{
    struct pfl_buffer *out = fields->out;
    switch (field->kind) {
    case PFL_FIELD_SIGNED:
        pfl_buffer_signed(out, (int64_t)field->number);
        break;
    case PFL_FIELD_ID:
        pfl_buffer_signed(out, is_json ? (int64_t)field->number : (int32_t)field->number);
        break;
    case PFL_FIELD_HEX:
        add_quote(out, is_json);
        pfl_buffer_hex(out, field->number);
        add_quote(out, is_json);
        break;
    case PFL_FIELD_FLAG:
        pfl_buffer_string(out, field->number ? "true" : "false");
        break;
    case PFL_FIELD_REAL:
        add_real(out, field->real);
        break;
    case PFL_FIELD_TEXT:
        pfl_buffer_json_string(out, field->bytes.data, field->bytes.size);
        break;
    case PFL_FIELD_BYTES:
        add_quote(out, is_json);
        add_bytes(fields, field->bytes);
        add_quote(out, is_json);
        break;
    case PFL_FIELD_OBJECT:
    case PFL_FIELD_LIST:
        pfl_buffer_char(out, field->kind == PFL_FIELD_LIST ? '[' : '{');
        fields->in_list = fields->in_list << 1 | (field->kind == PFL_FIELD_LIST);
        fields->needs_separator = false;
        break;
    default:
        pfl_buffer_decimal(out, field->number);
    }
}

void pfl_fields_add(void *context, const struct pfl_field *field)
{
    struct pfl_fields *fields = context;
    struct pfl_buffer *out = fields->out;
    bool is_json = fields->notation == PFL_JSON;
    if (field->kind == PFL_FIELD_END) {
        pfl_buffer_char(out, fields->in_list & 1 ? ']' : '}');
        fields->in_list >>= 1;
        fields->needs_separator = true;
        return;
    }
    /* An attr has dozens of flags, and a reader looks for those that are set. */
    if (!is_json && field->kind == PFL_FIELD_FLAG && !field->number)
        return;

    if (fields->needs_separator)
        pfl_buffer_char(out, is_json ? ',' : ' ');
    fields->needs_separator = true;
    if (field->name && is_json) {
        pfl_buffer_json_string(out, field->name, strlen(field->name));
        pfl_buffer_char(out, ':');
    } else if (field->name) {
        pfl_buffer_name(out, field->name);
        if (field->kind == PFL_FIELD_FLAG)
            return;
        pfl_buffer_char(out, '=');
    }
    add_value(fields, field, is_json);
}

/* In pieces that cannot outgrow the stack's room, so that only the file can fail. */
static void write_text(FILE *file, const char *name, bool in_json)
{
    enum {
        PIECE_SIZE = 128,
        LONGEST_ESCAPE = 6,
    };
    char room[(LONGEST_ESCAPE + 1) * PIECE_SIZE];
    for (size_t size; (size = strnlen(name, PIECE_SIZE)); name += size) {
        /* The rest of a UTF-8 character. */
        while (size < PIECE_SIZE + 3 && (name[size] & 0xc0) == 0x80)
            size++;
        struct pfl_buffer out = {.bytes = room, .capacity = sizeof room};
        (in_json ? pfl_buffer_json_string : pfl_buffer_printable)(&out, name, size);
        size_t quote = in_json;
        fwrite(room + quote, 1, out.size - 2 * quote, file);
    }
}

void pfl_write_name(FILE *file, const char *name)
{
    write_text(file, name, false);
}

void pfl_write_json_name(FILE *file, const char *name)
{
    fputc('"', file);
    write_text(file, name, true);
    fputc('"', file);
}
