/* From the text of a print format to its steps. */
#include "tracepoint/plan.h"

#include "base/error.h"
#include "base/options.h"
#include "tracepoint/fields.h"
#include "tracepoint/literals.h"

#include <stdlib.h>

enum {
    LONGEST_PRINT_FORMAT = 256 << 10, /* these two bound the work for one sample */
    MOST_STEPS = 512,
    WIDEST = 1 << 16,
    MOST_FIELDS_OF_ARGUMENT = 16,
};

struct planner {
    struct pfl_trace_printer *printer;
    struct builder builder;
    struct text format, arguments;
    bool is_unusable;
};

static void note_problem(struct planner *planner, const char *problem, struct text place)
{
    struct pfl_trace_printer *printer = planner->printer;
    if (printer->problem)
        return;
    printer->problem = pfl_arena_format(&printer->arena, "%s, at \"%.*s\"", problem,
                                        text_excerpt(place), place.at);
    planner->builder.lacks_memory |= !printer->problem;
}

static void give_up(struct planner *planner, const char *problem, struct text place)
{
    if (!planner->is_unusable)
        planner->printer->problem = NULL;
    planner->is_unusable = true;
    note_problem(planner, problem, place);
}

static struct text take_argument(struct planner *planner)
{
    if (!text_accept(&planner->arguments, ","))
        give_up(planner, "an argument is missing", planner->format);
    return pfl_take_argument(&planner->arguments);
}

/* A width or precision: digits, or a star that takes an argument. */
static int take_amount(struct planner *planner, const struct node **star)
{
    struct builder *builder = &planner->builder;
    if (text_peek(planner->format) == '*') {
        planner->format.at++;
        struct node amount = pfl_expression_parse(builder, take_argument(planner));
        *star = pfl_node_keep(builder, pfl_node_cast(builder, text_of("int"), amount));
        return 0;
    }
    uint64_t amount;
    pfl_text_take_number(&planner->format, 10, &amount);
    return (int)PFL_MIN(amount, WIDEST);
}

static bool take_any(struct text *text, const char *choices, char *taken)
{
    *taken = text_peek(*text);
    if (!*taken || !strchr(choices, *taken))
        return false;
    text->at++;
    return true;
}

static void take_conversion(struct planner *planner, struct step *step)
{
    struct text *format = &planner->format;
    struct conversion *conversion = &step->conversion;
    char c;
    while (take_any(format, "-0#+ ", &c)) {
        conversion->left |= c == '-';
        conversion->zeros |= c == '0';
        conversion->alternate |= c == '#';
        if (c == '+' || (c == ' ' && !conversion->sign))
            conversion->sign = c;
    }
    conversion->width = take_amount(planner, &step->width);
    conversion->precision = take_any(format, ".", &c) ? take_amount(planner, &step->precision) : -1;

    uint8_t long_size = planner->builder.tracepoint->long_size, size = 4;
    if (take_any(format, "h", &c))
        size = take_any(format, "h", &c) ? 1 : 2;
    else if (take_any(format, "lzZt", &c))
        size = take_any(format, "l", &c) ? 8 : long_size;
    else if (take_any(format, "Lqj", &c))
        size = 8;
    if (!take_any(format, "diuoxXcsp", &c))
        give_up(planner, "a conversion is not known", *format);
    conversion->letter = (char)(c == 'i' ? 'd' : c);
    step->type = (struct number_type){c == 'p' ? long_size : size, conversion->letter == 'd'};

    step->extension.at = format->at;
    while (c == 'p' && is_word_char(text_peek(*format)) && *format->at != '_')
        format->at++;
    step->extension.end = format->at;
}

static enum step_kind number_step(struct step *step)
{
    const struct conversion *conversion = &step->conversion;
    bool is_padded_simply = !conversion->width || (conversion->zeros && conversion->width <= 16 &&
                                                   conversion->letter != 'd');
    if (conversion->left || conversion->alternate || conversion->sign || step->width ||
        conversion->precision >= 0 || !is_padded_simply || strchr("oX", conversion->letter))
        return STEP_NUMBER;
    step->least_digits = PFL_MAX(conversion->width, 1);
    return conversion->letter == 'x' ? STEP_HEX : STEP_DECIMAL;
}

/* STEP_FIELDS if the conversion cannot print such a value. */
static enum step_kind kind_of(struct step *step, const struct node *value)
{
    char letter = step->conversion.letter, extension = text_peek(step->extension);
    if (letter == 's')
        return STEP_TEXT;
    if (pfl_pointee_printer(step->extension))
        return value->kind == NODE_DATA ? STEP_POINTEE : STEP_FIELDS;
    if (!is_number(value))
        return STEP_FIELDS;
    if (letter == 'p')
        return extension && strchr("sSfFB", extension) ? STEP_FUNCTION : STEP_POINTER;
    return letter == 'c' ? STEP_CHARACTER : number_step(step);
}

/* Any word that is a field's name counts, for the syntax around it may be beyond us. */
static void list_fields(struct planner *planner, struct step *step, struct text arguments)
{
    const struct pfl_tracepoint *tracepoint = planner->builder.tracepoint;
    uint16_t fields[MOST_FIELDS_OF_ARGUMENT];
    size_t count = 0;
    while (text_size(arguments)) {
        struct text word = text_take_word(&arguments);
        arguments.at += !text_size(word) && text_size(arguments);
        const struct pfl_trace_field *field =
            text_size(word) ? pfl_field_named(tracepoint, word) : NULL;
        size_t i = 0;
        while (field && i < count && &tracepoint->fields[fields[i]] != field)
            i++;
        if (field && i == MOST_FIELDS_OF_ARGUMENT)
            give_up(planner, "an argument that cannot be evaluated has too many fields", word);
        else if (field && i == count)
            fields[count++] = (uint16_t)(field - tracepoint->fields);
    }
    *step = (struct step){
        .kind = STEP_FIELDS,
        .before = step->before,
        .fields = pfl_arena_copy(planner->builder.arena, fields, count * sizeof *fields),
        .field_count = count,
    };
    planner->builder.lacks_memory |= !step->fields;
}

static void plan_conversion(struct planner *planner, struct step *step)
{
    struct builder *builder = &planner->builder;
    const char *first_argument = planner->arguments.at;
    builder->problem = NULL;
    take_conversion(planner, step);
    struct text argument = take_argument(planner);
    if (planner->is_unusable)
        return;

    struct node value = pfl_expression_parse(builder, argument);
    step->value = pfl_node_keep(builder, value);
    step->kind = kind_of(step, &value);
    if (step->kind == STEP_FIELDS)
        pfl_node_problem(builder, "an argument does not suit its conversion");
    if (builder->problem) {
        note_problem(planner, builder->problem, builder->culprit);
        list_fields(planner, step, (struct text){first_argument, argument.end});
    }
}

/* False if memory runs out. */
static bool plan(struct pfl_trace_printer *printer)
{
    struct planner planner = {
        .printer = printer,
        .builder = {.tracepoint = printer->tracepoint, .arena = &printer->arena},
        .arguments = text_of(printer->tracepoint->print_format),
    };
    struct text whole = planner.arguments, *format = &planner.format;
    int status = pfl_take_strings(&planner.arguments, &printer->arena, format);
    if (status == PFL_NO_MEMORY)
        return false;
    if (status < 0)
        give_up(&planner, "it does not begin with a string", whole);
    else if (text_size(whole) > LONGEST_PRINT_FORMAT)
        give_up(&planner, "it is too long", whole);

    while (!planner.is_unusable && !planner.builder.lacks_memory &&
           (text_size(*format) || !printer->steps.count)) {
        struct step step = {.before = text_take_until(format, '%')};
        if (text_peek(*format) == '%')
            step.before.end = format->at++;
        else if (step.before.end < format->end)
            plan_conversion(&planner, &step);
        if (!PFL_VECTOR_PUSH(&printer->steps, step))
            return false;
        if (printer->steps.count > MOST_STEPS && step.before.end < format->end)
            give_up(&planner, "it has too many conversions", *format);
    }
    if (planner.is_unusable)
        printer->steps.count = 0;
    return !planner.builder.lacks_memory;
}

struct pfl_trace_printer *pfl_trace_printer_open(const struct pfl_tracepoint *tracepoint,
                                                 const struct pfl_trace_printer_options *options,
                                                 struct pfl_error *err)
{
    struct pfl_trace_printer_options ours;
    if (pfl_options_copy(&ours, sizeof ours, options, err) < 0)
        return NULL;
    if (!ours.strings)
        ours.strings = tracepoint->strings;
    size_t least_size = 0;
    for (size_t i = 0; i < tracepoint->field_count; i++)
        least_size = PFL_MAX(least_size, tracepoint->fields[i].offset + tracepoint->fields[i].size);

    struct pfl_trace_printer *printer = malloc(sizeof *printer);
    if (printer) {
        *printer = (struct pfl_trace_printer){
            .tracepoint = tracepoint, .options = ours, .least_size = least_size};
        if (plan(printer))
            return printer;
    }
    pfl_trace_printer_close(printer);
    (void)pfl_fail_memory(err);
    return NULL;
}

void pfl_trace_printer_close(struct pfl_trace_printer *printer)
{
    if (!printer)
        return;
    free(printer->steps.items);
    pfl_arena_free(&printer->arena);
    free(printer);
}

const char *pfl_trace_printer_problem(const struct pfl_trace_printer *printer)
{
    return printer->problem;
}
