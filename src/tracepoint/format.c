#include "tracepoint/format.h"

#include "base/bytes.h"
#include "base/error.h"
#include "base/options.h"
#include "base/vector.h"
#include "tracepoint/types.h"

#include <stdlib.h>

enum {
    MOST_FIELDS = 1024,      /* bounds the work for one sample; probes allow 128 */
    LARGEST_PLACE = 1 << 30, /* so that an offset plus a size never wraps */
};

/* "__data_loc char[] name" or "unsigned long args[6]", in its parts. */
struct declaration {
    struct text type, name, brackets;
};

struct parser {
    struct pfl_tracepoint *tracepoint;
    struct pfl_arena *arena;
    PFL_VECTOR(struct pfl_trace_field) fields;
    bool has_id;
};

static struct declaration split_declaration(struct text text)
{
    text = text_trimmed(text);
    const char *end = text.end;
    for (size_t depth = 0; end > text.at && (depth || end[-1] == ']'); end--)
        depth += (size_t)(end[-1] == ']') - (size_t)(end[-1] == '[');
    const char *start = end;
    while (start > text.at && is_word_char(start[-1]))
        start--;
    return (struct declaration){
        text_trimmed((struct text){text.at, start}), {start, end}, {end, text.end}};
}

static bool is_integer_size(uint64_t size)
{
    return size == 1 || size == 2 || size == 4 || size == 8;
}

/* Old kernels leave a macro or a sum between the brackets. */
static uint64_t element_size_by_count(struct text brackets, uint32_t size)
{
    uint64_t count;
    bool is_counted = text_accept(&brackets, "[") && pfl_text_take_number(&brackets, 0, &count) &&
                      text_is(brackets, "]") && count && size % count == 0;
    return is_counted ? size / count : 0;
}

/* The sizes are trusted over the type's name, which only fills in what they leave open. */
static void classify(struct pfl_trace_field *field, struct declaration declaration,
                     uint8_t long_size)
{
    struct text name = declaration.type;
    if (text_accept(&name, "__data_loc "))
        field->place = PFL_TRACE_DATA_LOC;
    else if (text_accept(&name, "__rel_loc "))
        field->place = PFL_TRACE_REL_LOC;
    else if (field->size == 0)
        field->place = PFL_TRACE_REST;
    struct c_type type = pfl_c_type_named(text_take_until(&name, '['), long_size);

    bool is_array = field->place != PFL_TRACE_FIXED || text_size(declaration.brackets);
    uint64_t element_size = is_array ? type.size : field->size;
    if (field->place == PFL_TRACE_FIXED && is_array) {
        uint64_t counted = element_size_by_count(declaration.brackets, field->size);
        element_size = counted ? counted : element_size;
    } else if (field->place != PFL_TRACE_FIXED && field->place != PFL_TRACE_REST &&
               field->size != 4) {
        /* A probe's array of strings is several locations in one field. */
        field->place = PFL_TRACE_FIXED;
        element_size = 0;
    }

    bool is_known = is_integer_size(element_size) && !type.is_aggregate;
    field->element_size = is_known ? (uint8_t)element_size : 1;
    field->is_pointer = type.is_pointer;
    if (!is_known)
        field->kind = PFL_TRACE_BYTES;
    else if (is_array)
        field->kind = type.is_char && element_size == 1 ? PFL_TRACE_STRING : PFL_TRACE_ARRAY;
}

static bool take_property(struct text *line, const char *label, uint32_t *value)
{
    uint64_t number;
    if (!text_accept(line, label))
        return false;
    text_skip_space(line);
    if (!pfl_text_take_number(line, 10, &number) || number >= LARGEST_PLACE)
        return false;
    *value = (uint32_t)number;
    return text_accept(line, ";");
}

static const char *copy(struct parser *parser, struct text text)
{
    return pfl_arena_copy(parser->arena, text.at, text_size(text));
}

static const char *copy_type(struct parser *parser, struct declaration declaration)
{
    size_t size = text_size(declaration.type), extra = text_size(declaration.brackets);
    char *type = pfl_arena_zeroed(parser->arena, size + extra + 1, 1);
    if (type)
        memcpy(mempcpy(type, declaration.type.at, size), declaration.brackets.at, extra);
    return type;
}

/* These return a bare cause: their caller knows which line to name. */
static int parse_field(struct parser *parser, struct text line)
{
    struct declaration declaration = split_declaration(text_take_until(&line, ';'));
    struct pfl_trace_field field = {.foreign = parser->tracepoint->byte_order != PFL_NATIVE_ENDIAN};
    if (!text_size(declaration.name) || !take_property(&line, "offset:", &field.offset) ||
        !take_property(&line, "size:", &field.size))
        return PFL_MALFORMED;
    if (parser->fields.count == MOST_FIELDS)
        return PFL_LIMIT;

    uint32_t is_signed = 0; /* not given before Linux 2.6.33 */
    field.is_signed = take_property(&line, "signed:", &is_signed) && is_signed;
    classify(&field, declaration, parser->tracepoint->long_size);
    field.name = copy(parser, declaration.name);
    field.type = copy_type(parser, declaration);
    if (!field.name || !field.type)
        return PFL_NO_MEMORY;
    field.is_common = pfl_starts_with(field.name, "common_");
    return PFL_VECTOR_PUSH(&parser->fields, field) ? 0 : PFL_NO_MEMORY;
}

static int parse_line(struct parser *parser, struct text line)
{
    struct pfl_tracepoint *tracepoint = parser->tracepoint;
    if (text_accept(&line, "field:") || text_accept(&line, "field special:"))
        return parse_field(parser, line);
    if (text_accept(&line, "name:")) {
        tracepoint->name = copy(parser, text_trimmed(line));
        return tracepoint->name ? 0 : PFL_NO_MEMORY;
    }
    if (text_accept(&line, "ID:")) {
        line = text_trimmed(line);
        parser->has_id = pfl_text_take_number(&line, 10, &tracepoint->id) && !text_size(line);
        return parser->has_id ? 0 : PFL_MALFORMED;
    }
    return 0;
}

static int parse_lines(struct parser *parser, struct pfl_error *err)
{
    struct pfl_tracepoint *tracepoint = parser->tracepoint;
    struct text text = text_of_bytes(tracepoint->text);
    /* The print format comes last, and may span lines. */
    while (!text_accept(&text, "print fmt:") && text_size(text)) {
        struct text line = text_trimmed(text_take_until(&text, '\n'));
        int status = parse_line(parser, line);
        if (status == PFL_NO_MEMORY)
            return pfl_fail_memory(err);
        if (status < 0)
            return pfl_fail(err, PFL_MALFORMED, "the format of %.80s:%.80s has %s: \"%.*s\"",
                            tracepoint->system, tracepoint->name ? tracepoint->name : "?",
                            status == PFL_LIMIT ? "too many fields" : "a line that cannot be read",
                            text_excerpt(line), line.at);
    }
    if (!tracepoint->name || !*tracepoint->name || !parser->has_id)
        return pfl_fail(err, PFL_MALFORMED, "a tracepoint format of \"%.80s\" lacks its name or ID",
                        tracepoint->system);

    tracepoint->print_format = copy(parser, text_trimmed(text));
    tracepoint->field_count = parser->fields.count;
    tracepoint->fields = pfl_arena_copy(parser->arena, parser->fields.items,
                                        parser->fields.count * sizeof *parser->fields.items);
    return tracepoint->print_format && tracepoint->fields ? 0 : pfl_fail_memory(err);
}

int pfl_format_parse(struct pfl_tracepoint *tracepoint, struct pfl_arena *arena,
                     struct pfl_error *err)
{
    struct parser parser = {.tracepoint = tracepoint, .arena = arena};
    int status = parse_lines(&parser, err);
    free(parser.fields.items);
    return status;
}

struct lone_tracepoint {
    struct pfl_tracepoint tracepoint;
    struct pfl_arena arena;
};

struct pfl_tracepoint *pfl_tracepoint_parse(const char *system, const char *text, size_t size,
                                            const struct pfl_tracepoint_options *options,
                                            struct pfl_error *err)
{
    struct pfl_tracepoint_options ours;
    if (pfl_options_copy(&ours, sizeof ours, options, err) < 0)
        return NULL;
    if (ours.long_size != 0 && ours.long_size != 4 && ours.long_size != 8) {
        (void)pfl_fail(err, PFL_INVALID, "a long has 4 or 8 bytes, not %u", ours.long_size);
        return NULL;
    }
    struct lone_tracepoint *lone = calloc(1, sizeof *lone);
    if (!lone) {
        (void)pfl_fail_memory(err);
        return NULL;
    }

    struct pfl_tracepoint *tracepoint = &lone->tracepoint;
    tracepoint->system = pfl_arena_string(&lone->arena, system);
    tracepoint->text = (struct pfl_bytes){pfl_arena_copy(&lone->arena, text, size), size};
    tracepoint->byte_order = pfl_order_of(ours.foreign);
    tracepoint->long_size = ours.long_size ? ours.long_size : sizeof(long);
    int status = tracepoint->system && tracepoint->text.data
                     ? pfl_format_parse(tracepoint, &lone->arena, err)
                     : pfl_fail_memory(err);
    if (status == 0)
        return tracepoint;
    pfl_tracepoint_free(tracepoint);
    return NULL;
}

void pfl_tracepoint_free(struct pfl_tracepoint *tracepoint)
{
    if (!tracepoint)
        return;
    pfl_arena_free(&((struct lone_tracepoint *)tracepoint)->arena);
    free(tracepoint);
}
