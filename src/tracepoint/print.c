/* Following a plan for one sample. Where the kernel's text and perf's differ, this is perf's. */
#include "tracepoint/literals.h"
#include "tracepoint/plan.h"
#include "tracepoint/strings.h"

struct printing {
    const struct pfl_trace_printer *printer;
    struct evaluation sample;
    struct line line;
};

static uint64_t without_sign(uint64_t value, struct number_type type)
{
    return convert(value, (struct number_type){type.size, false});
}

static struct pfl_bytes data_of(struct printing *printing, const struct node *node)
{
    struct pfl_bytes data = {printing->sample.raw.data, 0};
    printing->sample.has_failed |= !pfl_trace_bytes(node->field, printing->sample.raw, &data);
    return data;
}

static void print_element(struct line *line, const struct pfl_trace_field *field, const uint8_t *at)
{
    uint64_t value = pfl_trace_load(field, at);
    if (field->is_pointer || field->kind == PFL_TRACE_BYTES)
        pfl_line_hex(line, "0x", value, 1);
    else
        pfl_line_number(
            line, &(struct conversion){.letter = field->is_signed ? 'd' : 'u', .precision = -1},
            value);
}

static void print_field(struct line *line, const struct pfl_trace_field *field,
                        struct pfl_bytes raw)
{
    struct pfl_bytes data;
    line_string(line, field->name);
    line_char(line, '=');
    if (!pfl_trace_bytes(field, raw, &data)) {
        line_char(line, '?');
    } else if (field->kind == PFL_TRACE_INTEGER) {
        print_element(line, field, data.data);
    } else if (field->kind == PFL_TRACE_STRING) {
        pfl_trace_string(field, raw, &data);
        line_text(line, text_of_bytes(data));
    } else {
        line_char(line, '{');
        size_t size = field->element_size;
        for (size_t at = 0; data.size - at >= size && line_room(line); at += size) {
            line_string(line, at ? "," : "");
            print_element(line, field, data.data + at);
        }
        line_char(line, '}');
    }
}

static void print_by_field(struct line *line, const struct pfl_tracepoint *tracepoint,
                           struct pfl_bytes raw)
{
    const char *separator = "";
    for (size_t i = 0; i < tracepoint->field_count && line_room(line); i++) {
        if (tracepoint->fields[i].is_common)
            continue;
        line_string(line, separator);
        print_field(line, &tracepoint->fields[i], raw);
        separator = " ";
    }
}

static void print_used_fields(struct printing *printing, const struct step *step)
{
    line_string(&printing->line, "?(");
    for (size_t i = 0; i < step->field_count; i++) {
        line_string(&printing->line, i ? " " : "");
        print_field(&printing->line, &printing->printer->tracepoint->fields[step->fields[i]],
                    printing->sample.raw);
    }
    line_char(&printing->line, ')');
}

static void print_flags(struct line *line, const struct node *node, uint64_t value)
{
    struct text separator = text_of("");
    value = without_sign(value, node->a->type);
    for (size_t i = 0; i < node->symbol_count && value; i++) {
        uint64_t bits = node->symbols[i].value;
        /* 1 << 31 is a negative int. */
        if ((int64_t)bits < 0)
            bits = without_sign(bits, node->a->type);
        if (!bits || (value & bits) != bits)
            continue;
        line_text(line, separator);
        line_text(line, node->symbols[i].name);
        separator = node->text;
        value &= ~bits;
    }
    if (value) {
        line_text(line, separator);
        pfl_line_hex(line, "0x", value, 1);
    }
}

static bool print_symbol(struct line *line, const struct node *node, uint64_t value)
{
    uint64_t bits = without_sign(value, node->a->type);
    for (size_t i = 0; i < node->symbol_count; i++) {
        if (node->symbols[i].value == value || node->symbols[i].value == bits) {
            line_text(line, node->symbols[i].name);
            return true;
        }
    }
    pfl_line_hex(line, "0x", bits, 1);
    return false;
}

static void print_elements(struct printing *printing, const struct node *node)
{
    struct line *line = &printing->line;
    struct pfl_bytes data = data_of(printing, node);
    size_t size = node->field->element_size;
    int64_t count = (int32_t)pfl_evaluate(node->a, &printing->sample);
    line_string(line, node->kind == NODE_WHOLE_ARRAY ? "{" : "");
    for (size_t at = 0; count-- > 0 && data.size - at >= size && line_room(line); at += size) {
        uint64_t value = pfl_trace_load(node->field, data.data + at);
        if (at)
            line_text(line, node->text);
        if (node->kind == NODE_ARRAY)
            pfl_line_decimal(line, value);
        else if (node->kind == NODE_HEX)
            pfl_line_hex(line, "", value, 2);
        else
            pfl_line_hex(line, "0x", value, 1);
    }
    line_string(line, node->kind == NODE_WHOLE_ARRAY ? "}" : "");
}

static void print_pointee(struct printing *printing, const struct node *node, struct text extension,
                          size_t width)
{
    struct pointee pointee = {printing->printer->tracepoint, extension, data_of(printing, node),
                              width};
    printing->sample.has_failed |= !pfl_pointee_printer(extension)(&printing->line, &pointee);
}

static bool print_constant_string(struct printing *printing, uint64_t address)
{
    const struct text *found = pfl_strings_find(printing->printer->options.strings, address);
    if (!found) {
        pfl_line_hex(&printing->line, "", address, 1);
        return false;
    }
    struct text text = *found;
    if (text_size(text) >= 2 && memcmp(text.end - 2, "\\n", 2) == 0)
        text.end -= 2;
    line_text(&printing->line, text);
    return true;
}

/* False if a number stands in for a name. perf does not pad those. */
static bool print_text(struct printing *printing, const struct node *node)
{
    struct evaluation *sample = &printing->sample;
    while (node->kind == NODE_TEXT_CHOICE)
        node = pfl_evaluate(node->a, sample) ? node->b : node->c;

    switch (node->kind) {
    case NODE_DATA: {
        struct pfl_bytes data = data_of(printing, node);
        line_add(&printing->line, data.data, strnlen((const char *)data.data, data.size));
        break;
    }
    case NODE_STRING:
        line_text(&printing->line, node->text);
        break;
    case NODE_FLAGS:
        print_flags(&printing->line, node, pfl_evaluate(node->a, sample));
        break;
    case NODE_SYMBOL:
        return print_symbol(&printing->line, node, pfl_evaluate(node->a, sample));
    case NODE_HEX:
    case NODE_ARRAY:
    case NODE_WHOLE_ARRAY:
        print_elements(printing, node);
        break;
    case NODE_BITMASK:
    case NODE_CPU_LIST:
        print_pointee(printing, node, text_of(node->kind == NODE_BITMASK ? "b" : "bl"), SIZE_MAX);
        break;
    default:
        return print_constant_string(printing, pfl_evaluate(node, sample));
    }
    return true;
}

static void print_function(struct printing *printing, uint64_t address, bool with_offset)
{
    const struct pfl_trace_printer_options *options = &printing->printer->options;
    uint64_t offset = 0;
    const char *name = options->namer ? options->namer(options->context, address, &offset) : NULL;
    if (name)
        line_string(&printing->line, name);
    if (!name || with_offset)
        pfl_line_hex(&printing->line, name ? "+0x" : "0x", name ? offset : address, 1);
}

PFL_INLINE uint64_t number_of(const struct step *step, struct evaluation *sample)
{
    const struct node *node = step->value;
    return convert(node->kind == NODE_LOAD
                       ? pfl_trace_load(node->field, sample->raw.data + node->value)
                       : pfl_evaluate(node, sample),
                   step->type);
}

static struct conversion conversion_of(const struct step *step, struct evaluation *sample)
{
    struct conversion conversion = step->conversion;
    if (step->width) {
        int64_t width = (int32_t)pfl_evaluate(step->width, sample);
        conversion.left |= width < 0;
        conversion.width = (int)PFL_MIN(width < 0 ? -width : width, INT32_MAX);
    }
    if (step->precision)
        conversion.precision = (int32_t)pfl_evaluate(step->precision, sample);
    return conversion;
}

static PFL_NOINLINE void print_step(struct printing *printing, const struct step *step)
{
    struct evaluation *sample = &printing->sample;
    struct line *line = &printing->line;
    struct conversion conversion = conversion_of(step, sample);
    char *start = line->at, *end = line->end;
    uint64_t number = is_number(step->value) ? number_of(step, sample) : 0;
    switch (step->kind) {
    case STEP_NOTHING:
    case STEP_FIELDS:
        return;
    case STEP_HEX:
    case STEP_DECIMAL:
    case STEP_NUMBER:
        pfl_line_number(line, &conversion, number);
        return;
    case STEP_POINTEE:
        print_pointee(printing, step->value, step->extension,
                      conversion.width || step->width ? (size_t)conversion.width : 1);
        if (strchr("hb", *step->extension.at))
            return;
        break;
    case STEP_CHARACTER:
        if ((char)number)
            line_char(line, (char)number);
        break;
    case STEP_TEXT:
        if (conversion.precision >= 0)
            line->end = start + PFL_MIN((size_t)conversion.precision, line_room(line));
        if (!print_text(printing, step->value))
            conversion.width = 0;
        line->end = end;
        break;
    case STEP_POINTER:
        if (number)
            pfl_line_hex(line, "0x", number, 1);
        else
            line_string(line, "(nil)");
        break;
    case STEP_FUNCTION:
        print_function(printing, number, *step->extension.at < 'a');
        break;
    }
    pfl_line_pad(line, start, &conversion);
}

/* The usual step: a short text and a plain number, with room to write them without checks. */
PFL_INLINE char *put_plain_step(char *to, const struct step *step, uint64_t number)
{
    memcpy(to, step->before.at, LITERAL_SLACK);
    to += text_size(step->before);
    if (step->kind == STEP_HEX)
        return put_hex(to, number, step->least_digits);
    if (step->type.is_signed && (int64_t)number < 0) {
        *to++ = '-';
        number = -number;
    }
    return put_decimal(to, number, step->least_digits);
}

static void follow_plan(struct printing *printing)
{
    const struct step *step = printing->printer->steps.items;
    const struct step *end = step + printing->printer->steps.count;
    struct line *line = &printing->line;
    for (; step < end && line_room(line); step++) {
        if ((step->kind == STEP_HEX || step->kind == STEP_DECIMAL) &&
            text_size(step->before) <= LITERAL_SLACK &&
            line_room(line) >= LITERAL_SLACK + NUMBER_ROOM) {
            line->at = put_plain_step(line->at, step, number_of(step, &printing->sample));
            continue;
        }
        line_text(line, step->before);
        if (step->kind == STEP_FIELDS)
            print_used_fields(printing, step);
        else if (step->kind != STEP_NOTHING)
            print_step(printing, step);
    }
}

size_t pfl_trace_print(const struct pfl_trace_printer *printer, struct pfl_bytes raw, char *text,
                       size_t size)
{
    if (!size)
        return 0;
    struct printing printing = {printer, {raw, false}, {text, text + size - 1}};
    bool has_plan = printer->steps.count && raw.size && raw.size >= printer->least_size;
    if (has_plan)
        follow_plan(&printing);
    if (!has_plan || printing.sample.has_failed) {
        printing.line.at = text;
        print_by_field(&printing.line, printer->tracepoint, raw);
    }
    *printing.line.at = '\0';
    return (size_t)(printing.line.at - text);
}
