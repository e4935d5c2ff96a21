/* From the kernel's filter syntax (Documentation/trace/events.rst) to steps. */
#include "base/buffer.h"
#include "base/bytes.h"
#include "base/error.h"
#include "tracepoint/fields.h"
#include "tracepoint/filter.h"

#include <stdlib.h>

enum {
    DEEPEST_PARENTHESES = 100,
    LONGEST_STRING = 255, /* as in the kernel */
};

struct parser {
    struct pfl_trace_filter *filter;
    const char *start;
    struct text rest;
    struct pfl_error *err;
};

#define FAIL(parser, cause, ...) \
    pfl_fail_at((parser)->err, cause, (uint64_t)((parser)->rest.at - (parser)->start), __VA_ARGS__)

static int fail_expecting(struct parser *parser, const char *wanted)
{
    if (!text_size(parser->rest))
        return FAIL(parser, PFL_INVALID, "the filter ends where it needs %s", wanted);
    return FAIL(parser, PFL_INVALID, "the filter needs %s at \"%.*s\"", wanted,
                text_excerpt(parser->rest), parser->rest.at);
}

static int fail_field(struct parser *parser, enum pfl_cause cause, const struct filter_step *step,
                      const char *reason)
{
    return FAIL(parser, cause, "in the filter, the field \"%.80s\" (%.80s) %s", step->field.name,
                step->field.type, reason);
}

static int fail_unknown_field(struct parser *parser, struct text name)
{
    const struct pfl_tracepoint *tracepoint = parser->filter->tracepoint;
    struct pfl_buffer names = {0};
    for (int common = 0; common <= 1; common++) {
        for (size_t i = 0; i < tracepoint->field_count; i++) {
            if (tracepoint->fields[i].is_common == common)
                pfl_buffer_format(&names, "%s, ", tracepoint->fields[i].name);
        }
    }
    const char *list = pfl_buffer_text(&names);
    parser->rest.at = name.at;
    int status = list
                     ? FAIL(parser, PFL_INVALID, "%s:%s has no field \"%.*s\"; it has %sCPU, COMM",
                            tracepoint->system, tracepoint->name, text_excerpt(name), name.at, list)
                     : pfl_fail_memory(parser->err);
    pfl_buffer_close(&names, NULL);
    return status;
}

/* A tracepoint's own fields hide those that the kernel gives to all. */
static int parse_field(struct parser *parser, struct filter_step *step)
{
    struct text name = text_take_word(&parser->rest);
    if (!text_size(name))
        return fail_expecting(parser, "a field");
    const struct pfl_trace_field *field = pfl_field_named(parser->filter->tracepoint, name);
    if (field) {
        step->field = *field;
    } else if (text_is(name, "CPU") || text_is(name, "cpu") || text_is(name, "common_cpu")) {
        step->source = FILTER_CPU;
        step->field =
            (struct pfl_trace_field){.name = "CPU", .type = "int", .size = 4, .is_signed = true};
        parser->filter->needs_cpu = true;
    } else if (text_is(name, "COMM") || text_is(name, "comm")) {
        step->source = FILTER_COMM;
        step->field =
            (struct pfl_trace_field){.name = "COMM", .type = "char[16]", .kind = PFL_TRACE_STRING};
        parser->filter->needs_comm = true;
    } else {
        return fail_unknown_field(parser, name);
    }
    if (text_accept(&parser->rest, ".ustring") || text_accept(&parser->rest, ".function"))
        return fail_field(parser, PFL_UNSUPPORTED, step, "is followed where only the kernel can");
    return 0;
}

static int parse_operator(struct parser *parser, struct filter_step *step)
{
    static const char spellings[][3] = {
        [FILTER_EQUAL] = "==", [FILTER_UNEQUAL] = "!=",  [FILTER_AT_MOST] = "<=",
        [FILTER_LESS] = "<",   [FILTER_AT_LEAST] = ">=", [FILTER_GREATER] = ">",
        [FILTER_AND] = "&",    [FILTER_GLOB] = "~",
    };
    for (step->op = 0; step->op < PFL_COUNT(spellings); step->op++) {
        if (text_accept(&parser->rest, spellings[step->op]))
            return 0;
    }
    return fail_field(parser, PFL_INVALID, step, "needs one of == != < <= > >= & ~ after it");
}

/* The kernel wants quotes, but its own manual leaves them out. */
static int parse_string(struct parser *parser, struct filter_step *step)
{
    struct text *rest = &parser->rest;
    if (step->op != FILTER_EQUAL && step->op != FILTER_UNEQUAL && step->op != FILTER_GLOB)
        return fail_field(parser, PFL_INVALID, step, "is a string, and takes only == != ~");
    char quote = text_peek(*rest);
    if (quote == '"' || quote == '\'') {
        if (!strchr(rest->at + 1, quote))
            return fail_expecting(parser, "a closing quote");
        rest->at++;
        step->pattern = text_take_until(rest, quote);
    } else {
        step->pattern = (struct text){rest->at, rest->at + strcspn(rest->at, " \t\r\n()&|=\"'")};
        rest->at = step->pattern.end;
        if (!text_size(step->pattern))
            return fail_field(parser, PFL_INVALID, step, "needs a string to compare with");
    }
    if (text_size(step->pattern) > LONGEST_STRING)
        return fail_field(parser, PFL_INVALID, step, "is compared with more than 255 bytes");

    step->action = FILTER_STRING;
    step->is_inverted = step->op == FILTER_UNEQUAL;
    if (step->op == FILTER_GLOB && text_peek(step->pattern) == '!') {
        step->is_inverted = true;
        step->pattern.at++;
    }
    /* The kernel takes a pattern that begins with a digit literally. */
    if (is_digit(text_peek(step->pattern)))
        step->op = FILTER_EQUAL;
    return 0;
}

/* To the kernel, whatever has the size of an integer is one, such as the 4 bytes of an address. */
static int read_as_integer(struct parser *parser, struct filter_step *step)
{
    struct pfl_trace_field *field = &step->field;
    if (field->place != PFL_TRACE_FIXED || field->size > 8 || __builtin_popcount(field->size) != 1)
        return fail_field(parser, PFL_INVALID, step, "is neither a number nor a string");
    field->kind = PFL_TRACE_INTEGER;
    field->element_size = (uint8_t)field->size;
    return 0;
}

static int parse_number(struct parser *parser, struct filter_step *step)
{
    if (step->op == FILTER_GLOB)
        return fail_field(parser, PFL_INVALID, step, "is a number, but ~ is for strings");
    if (step->op == FILTER_AND && step->source == FILTER_CPU)
        return fail_field(parser, PFL_INVALID, step, "takes & only with CPUS{...}");
    bool is_negative = text_accept(&parser->rest, "-");
    if (is_negative && !step->field.is_signed)
        return fail_field(parser, PFL_INVALID, step, "is unsigned, and so never negative");
    uint64_t value;
    if (!pfl_text_take_number(&parser->rest, 0, &value) || is_word_char(text_peek(parser->rest)))
        return fail_field(parser, PFL_INVALID, step, "needs a number of at most 64 bits");
    int status = read_as_integer(parser, step);
    if (status < 0)
        return status;

    /* The kernel casts the number to the field's type. */
    uint8_t bytes[8];
    pfl_store(bytes, step->field.size, step->field.foreign, is_negative ? -value : value);
    step->number = pfl_trace_load(&step->field, bytes);
    return 0;
}

static int parse_cpus(struct parser *parser, struct filter_step *step)
{
    if (step->op != FILTER_EQUAL && step->op != FILTER_UNEQUAL && step->op != FILTER_AND)
        return fail_field(parser, PFL_INVALID, step, "takes only == != & with CPUS{...}");
    uint8_t *cpus = pfl_arena_zeroed(&parser->filter->arena, FILTER_CPUS / 8, 1);
    if (!cpus)
        return pfl_fail_memory(parser->err);
    uint64_t lowest = UINT64_MAX, highest = 0;
    do {
        uint64_t first, last;
        text_skip_space(&parser->rest);
        bool is_valid = pfl_text_take_number(&parser->rest, 10, &first);
        last = first;
        if (!is_valid ||
            (text_accept(&parser->rest, "-") && !pfl_text_take_number(&parser->rest, 10, &last)) ||
            last < first || last >= FILTER_CPUS)
            return fail_field(parser, PFL_INVALID, step, "needs a list such as CPUS{0-3,8}");
        for (uint64_t cpu = first; cpu <= last; cpu++)
            cpus[cpu / 8] |= (uint8_t)(1U << cpu % 8);
        lowest = PFL_MIN(lowest, first);
        highest = PFL_MAX(highest, last);
    } while (text_accept(&parser->rest, ","));
    if (!text_accept(&parser->rest, "}"))
        return fail_expecting(parser, "\"}\"");

    step->cpus = cpus;
    step->number = lowest == highest ? lowest : UINT64_MAX;
    step->action = strstr(step->field.type, "cpumask_t") ? FILTER_CPU_MASK : FILTER_CPU_LIST;
    return step->action == FILTER_CPU_MASK ? 0 : read_as_integer(parser, step);
}

static int parse_operand(struct parser *parser, struct filter_step *step)
{
    const struct pfl_trace_field *field = &step->field;
    bool is_of_char = strstr(field->type, "char");
    text_skip_space(&parser->rest);
    if (field->kind != PFL_TRACE_INTEGER && is_of_char && !field->is_pointer)
        return parse_string(parser, step);
    if (text_accept(&parser->rest, "CPUS{"))
        return parse_cpus(parser, step);
    if (text_peek(parser->rest) != '"' && text_peek(parser->rest) != '\'')
        return parse_number(parser, step);
    return field->is_pointer && is_of_char
               ? fail_field(parser, PFL_UNSUPPORTED, step,
                            "points to text that only the kernel sees")
               : fail_field(parser, PFL_INVALID, step, "is not a string");
}

static int add_step(struct parser *parser, struct filter_step step)
{
    return PFL_VECTOR_PUSH(&parser->filter->steps, step) ? 0 : pfl_fail_memory(parser->err);
}

static int parse_comparison(struct parser *parser)
{
    struct filter_step step = {0};
    int status = parse_field(parser, &step);
    if (status == 0)
        status = parse_operator(parser, &step);
    if (status == 0)
        status = parse_operand(parser, &step);
    return status < 0 ? status : add_step(parser, step);
}

/* NOLINTBEGIN(misc-no-recursion): bounded by DEEPEST_PARENTHESES */
static int parse_chain(struct parser *parser, enum filter_action jump, unsigned depth);

static int parse_term(struct parser *parser, unsigned depth)
{
    bool is_inverted = false;
    while (text_accept(&parser->rest, "!"))
        is_inverted = !is_inverted;
    int status;
    if (!text_accept(&parser->rest, "(")) {
        status = parse_comparison(parser);
    } else if (depth == DEEPEST_PARENTHESES) {
        status = FAIL(parser, PFL_INVALID, "the filter's parentheses nest too deeply");
    } else {
        status = parse_chain(parser, FILTER_JUMP_IF_TRUE, depth + 1);
        if (status == 0 && !text_accept(&parser->rest, ")"))
            status = fail_expecting(parser, "\")\"");
    }
    return status == 0 && is_inverted ? add_step(parser, (struct filter_step){.action = FILTER_NOT})
                                      : status;
}

/* Terms joined by &&, or such chains joined by ||. A jump leads to the next jump, or to the end. */
static int parse_chain(struct parser *parser, enum filter_action jump, unsigned depth)
{
    bool is_or = jump == FILTER_JUMP_IF_TRUE;
    for (size_t open_jump = 0;;) {
        int status =
            is_or ? parse_chain(parser, FILTER_JUMP_IF_FALSE, depth) : parse_term(parser, depth);
        size_t count = parser->filter->steps.count;
        if (open_jump)
            parser->filter->steps.items[open_jump].target = count;
        if (status < 0 || !text_accept(&parser->rest, is_or ? "||" : "&&"))
            return status;
        open_jump = count;
        status = add_step(parser, (struct filter_step){.action = jump});
        if (status < 0)
            return status;
    }
}
/* NOLINTEND(misc-no-recursion) */

struct pfl_trace_filter *pfl_trace_filter_open(const struct pfl_tracepoint *tracepoint,
                                               const char *expression, struct pfl_error *err)
{
    struct pfl_trace_filter *filter = calloc(1, sizeof *filter);
    const char *copy = filter ? pfl_arena_string(&filter->arena, expression) : NULL;
    int status = copy ? 0 : pfl_fail_memory(err);
    if (status == 0) {
        filter->tracepoint = tracepoint;
        struct parser parser = {filter, copy, text_of(copy), err};
        status = parse_chain(&parser, FILTER_JUMP_IF_TRUE, 0);
        if (status == 0 && text_size(parser.rest))
            status = fail_expecting(&parser, "&& or ||");
    }
    if (status == 0)
        return filter;
    pfl_trace_filter_close(filter);
    return NULL;
}

void pfl_trace_filter_close(struct pfl_trace_filter *filter)
{
    if (!filter)
        return;
    free(filter->steps.items);
    pfl_arena_free(&filter->arena);
    free(filter);
}
