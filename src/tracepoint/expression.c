/* Parsing C expressions, with the helpers of include/trace/stages/stage3_trace_output.h. */
#include "tracepoint/expression.h"

#include "base/vector.h"
#include "tracepoint/fields.h"
#include "tracepoint/literals.h"
#include "tracepoint/types.h"

#include <stdlib.h>

enum {
    DEEPEST_NESTING = 64,
};

struct parser {
    struct builder *builder;
    struct text rest;
    unsigned depth;
};

/* An operator that is the start of another comes after it. */
static const struct binary_operator {
    char spelling[3];
    uint8_t precedence;
    enum node_kind kind;
} binary_operators[] = {
    {"||", 1, NODE_EITHER},   {"&&", 2, NODE_BOTH},       {"|", 3, NODE_OR},
    {"^", 4, NODE_XOR},       {"&", 5, NODE_AND},         {"==", 6, NODE_EQUAL},
    {"!=", 6, NODE_UNEQUAL},  {"<<", 8, NODE_SHIFT_LEFT}, {">>", 8, NODE_SHIFT_RIGHT},
    {"<=", 7, NODE_AT_MOST},  {">=", 7, NODE_AT_LEAST},   {"<", 7, NODE_LESS},
    {">", 7, NODE_GREATER},   {"+", 9, NODE_ADD},         {"-", 9, NODE_SUBTRACT},
    {"*", 10, NODE_MULTIPLY}, {"/", 10, NODE_DIVIDE},     {"%", 10, NODE_REMAINDER},
};

/* Those that take the name of a field. Each has a twin with "rel_" after "get_". */
static const struct {
    char name[20];
    enum node_kind kind;
} getters[] = {
    {"str", NODE_DATA},        {"dynamic_array", NODE_DATA},       {"sockaddr", NODE_DATA},
    {"bitmask", NODE_BITMASK}, {"dynamic_array_len", NODE_LENGTH}, {"cpumask", NODE_CPU_LIST},
};

static struct node small(int value)
{
    return pfl_node_constant((uint64_t)value, (struct number_type){4, true});
}

static struct node refuse(struct parser *parser, const char *problem)
{
    if (!parser->builder->problem)
        parser->builder->culprit = parser->rest;
    return pfl_node_problem(parser->builder, problem);
}

static struct node refuse_memory(struct parser *parser)
{
    parser->builder->lacks_memory = true;
    return refuse(parser, "out of memory");
}

static bool accept(struct parser *parser, const char *token)
{
    return !parser->builder->problem && text_accept(&parser->rest, token);
}

static void expect(struct parser *parser, const char *token)
{
    if (!accept(parser, token))
        refuse(parser, "its syntax is not understood");
}

/* The type is the first that holds the value, among those that C allows for its spelling. */
static struct node parse_number(struct parser *parser)
{
    bool is_decimal = text_peek(parser->rest) != '0', is_unsigned = false;
    uint64_t value;
    if (!pfl_text_take_number(&parser->rest, 0, &value))
        return refuse(parser, "a number is not understood");
    uint8_t size = 4;
    for (unsigned longs = 0;; parser->rest.at++) {
        int suffix = text_peek(parser->rest) | 0x20;
        if (suffix == 'u')
            is_unsigned = true;
        else if (suffix == 'l')
            size = longs++ ? 8 : parser->builder->tracepoint->long_size;
        else
            break;
    }
    if (value > (is_decimal && !is_unsigned ? INT32_MAX : UINT32_MAX))
        size = 8;
    is_unsigned |= value > (size == 4 ? INT32_MAX : INT64_MAX);
    return pfl_node_constant(value, (struct number_type){size, !is_unsigned});
}

static struct node parse_string(struct parser *parser)
{
    struct node node = {.kind = NODE_STRING};
    int status = pfl_take_strings(&parser->rest, parser->builder->arena, &node.text);
    if (status == PFL_NO_MEMORY)
        return refuse_memory(parser);
    return status < 0 ? refuse(parser, "a string is missing or not closed") : node;
}

static struct node parse_field(struct parser *parser)
{
    struct text after = parser->rest;
    struct text name =
        text_accept(&after, "ent.pid") ? text_of("common_pid") : text_take_word(&after);
    const struct pfl_trace_field *field = pfl_field_named(parser->builder->tracepoint, name);
    if (!field)
        return refuse(parser, "there is no such field");
    parser->rest = after;
    return pfl_node_field(field);
}

/* Takes "TYPE)" if that is what follows. A lone unknown word is a type if an operand comes next. */
static bool take_type(struct parser *parser, struct text *name)
{
    struct text after = parser->rest, word = text_take_word(&after);
    if (!text_size(word) || is_digit(*word.at))
        return false;
    bool is_lone = true;
    while (text_size(text_take_word(&after)) || text_accept(&after, "*"))
        is_lone = false;
    *name = text_trimmed((struct text){word.at, after.at});
    if (!text_accept(&after, ")"))
        return false;
    text_skip_space(&after);
    char next = text_peek(after);
    if (is_lone && !pfl_c_type_named(word, 8).size && !is_word_char(next) && next != '(' &&
        next != '~')
        return false;
    parser->rest = after;
    return true;
}

/* NOLINTBEGIN(misc-no-recursion): bounded by DEEPEST_NESTING */
static struct node parse_conditional(struct parser *parser);
static struct node parse_unary(struct parser *parser);

static struct node parse_next_argument(struct parser *parser)
{
    expect(parser, ",");
    return parse_conditional(parser);
}

/* One "{ value, name }". Kernels leave some enums as bare names: such an entry is left out, and
 * its value is then printed as a number. */
static bool parse_symbol(struct parser *parser, struct symbol *symbol)
{
    struct builder trial = *parser->builder;
    struct parser inner = {&trial, pfl_take_argument(&parser->rest), parser->depth};
    expect(&inner, "{");
    struct node value = parse_conditional(&inner), name = parse_next_argument(&inner);
    expect(&inner, "}");
    if (trial.lacks_memory)
        refuse_memory(parser);
    *symbol = (struct symbol){value.value, name.text};
    return !trial.problem && value.kind == NODE_CONSTANT && name.kind == NODE_STRING;
}

static struct node parse_table(struct parser *parser, enum node_kind kind)
{
    struct node node = {.kind = kind}, value = parse_conditional(parser);
    if (kind == NODE_FLAGS) {
        expect(parser, ",");
        node.text = parse_string(parser).text;
    }
    PFL_VECTOR(struct symbol) symbols = {0};
    for (struct symbol symbol; accept(parser, ",");) {
        if (parse_symbol(parser, &symbol) && !PFL_VECTOR_PUSH(&symbols, symbol))
            refuse_memory(parser);
    }
    node.symbol_count = symbols.count;
    node.symbols = pfl_arena_copy(parser->builder->arena, symbols.items,
                                  symbols.count * sizeof *symbols.items);
    free(symbols.items);
    return node.symbols ? pfl_node_over(parser->builder, node, value) : refuse_memory(parser);
}

/* "data, count" for hex, "data, count, size" for an array, and "field, size" for a whole one. */
static struct node parse_elements(struct parser *parser, enum node_kind kind, const char *separator)
{
    bool is_whole = kind == NODE_WHOLE_ARRAY;
    struct node data = is_whole ? parse_field(parser) : parse_conditional(parser);
    struct node count = is_whole ? small(INT32_MAX) : parse_next_argument(parser);
    struct node size = kind == NODE_HEX ? small(1) : parse_next_argument(parser);
    if (data.kind != NODE_DATA || size.kind != NODE_CONSTANT || size.value > 8 ||
        __builtin_popcountll(size.value) != 1)
        return refuse(parser, "it prints an array that the sample does not hold");
    data.kind = kind;
    data.text = text_of(separator);
    data =
        pfl_node_reinterpret(parser->builder, data, (struct number_type){(uint8_t)size.value, 0});
    return pfl_node_over(parser->builder, data, count);
}

static struct node parse_sizeof(struct parser *parser)
{
    uint8_t long_size = parser->builder->tracepoint->long_size;
    struct text name = pfl_take_argument(&parser->rest);
    bool is_expression =
        memchr(name.at, '(', text_size(name)) || memchr(name.at, '>', text_size(name));
    uint64_t size = is_expression ? 0 : pfl_c_type_named(name, long_size).size;
    if (text_accept(&name, "REC->")) {
        const struct pfl_trace_field *field = pfl_field_named(parser->builder->tracepoint, name);
        size = field ? field->size : 0;
    }
    return size ? pfl_node_constant(size, (struct number_type){long_size, false})
                : refuse(parser, "the size of a type is not known");
}

static struct node parse_call(struct parser *parser, struct text name)
{
    if (text_is(name, "__print_flags") || text_is(name, "__print_flags_u64"))
        return parse_table(parser, NODE_FLAGS);
    if (text_is(name, "__print_symbolic") || text_is(name, "__print_symbolic_u64"))
        return parse_table(parser, NODE_SYMBOL);
    if (text_is(name, "__print_hex") || text_is(name, "__print_hex_str"))
        return parse_elements(parser, NODE_HEX, text_is(name, "__print_hex") ? " " : "");
    if (text_is(name, "__print_array"))
        return parse_elements(parser, NODE_ARRAY, " ");
    if (text_is(name, "__print_dynamic_array"))
        return parse_elements(parser, NODE_WHOLE_ARRAY, ",");
    if (text_is(name, "sizeof"))
        return parse_sizeof(parser);
    if (text_is(name, "__builtin_expect")) {
        struct node value = parse_conditional(parser);
        parse_next_argument(parser);
        return value;
    }

    struct text getter = name;
    bool gets = text_accept(&getter, "__get_rel_") || text_accept(&getter, "__get_");
    for (size_t i = 0; gets && i < PFL_COUNT(getters); i++) {
        if (!text_is(getter, getters[i].name))
            continue;
        struct node data = parse_field(parser);
        if (data.kind != NODE_DATA)
            return refuse(parser, "a number is used as an array");
        return (struct node){.kind = getters[i].kind, .type = {4, false}, .field = data.field};
    }
    parser->rest.at = name.at;
    return refuse(parser, "only the kernel has this function");
}

static struct node parse_primary(struct parser *parser)
{
    if (accept(parser, "REC->") || accept(parser, "(REC)->"))
        return parse_field(parser);
    if (accept(parser, "'") && text_size(parser->rest)) {
        struct node node = small((unsigned char)pfl_take_character(&parser->rest));
        expect(parser, "'");
        return node;
    }
    if (text_peek(parser->rest) == '"')
        return parse_string(parser);
    if (is_digit(text_peek(parser->rest)))
        return parse_number(parser);

    struct text name = text_take_word(&parser->rest);
    if (text_is(name, "true") || text_is(name, "false"))
        return small(text_is(name, "true"));
    if (!accept(parser, "(")) {
        parser->rest.at = name.at;
        return refuse(parser, text_size(name) ? "only the kernel knows this name"
                                              : "its syntax is not understood");
    }
    struct node node = text_size(name) ? parse_call(parser, name) : parse_conditional(parser);
    expect(parser, ")");
    return node;
}

static struct node parse_prefixed(struct parser *parser)
{
    struct builder *builder = parser->builder;
    if (accept(parser, "!"))
        return pfl_node_choice(builder, parse_unary(parser), small(0), small(1));
    if (accept(parser, "~"))
        return pfl_node_binary(builder, NODE_XOR, small(-1), parse_unary(parser));
    if (accept(parser, "-"))
        return pfl_node_binary(builder, NODE_SUBTRACT, small(0), parse_unary(parser));
    if (accept(parser, "+"))
        return parse_unary(parser);
    if (accept(parser, "*"))
        return pfl_node_element(builder, parse_unary(parser), small(0));
    if (accept(parser, "&")) {
        struct node node = parse_unary(parser);
        bool is_start =
            node.kind == NODE_DATA || (node.kind == NODE_LOAD && node.value == node.field->offset);
        return is_start ? (struct node){.kind = NODE_DATA, .field = node.field}
                        : refuse(parser, "it takes an address");
    }

    struct text before = parser->rest, type;
    if (accept(parser, "(") && take_type(parser, &type))
        return pfl_node_cast(builder, type, parse_unary(parser));
    parser->rest = before;
    struct node node = parse_primary(parser);
    while (accept(parser, "[")) {
        node = pfl_node_element(builder, node, parse_conditional(parser));
        expect(parser, "]");
    }
    return node;
}

static struct node parse_deeper(struct parser *parser, struct node (*parse)(struct parser *))
{
    if (parser->depth == DEEPEST_NESTING || parser->builder->problem)
        return refuse(parser, "it nests too deeply");
    parser->depth++;
    struct node node = parse(parser);
    parser->depth--;
    return node;
}

static struct node parse_unary(struct parser *parser)
{
    return parse_deeper(parser, parse_prefixed);
}

static const struct binary_operator *take_operator(struct parser *parser, unsigned precedence)
{
    struct text before = parser->rest;
    for (size_t i = 0; i < PFL_COUNT(binary_operators); i++) {
        if (!accept(parser, binary_operators[i].spelling))
            continue;
        if (binary_operators[i].precedence > precedence)
            return &binary_operators[i];
        break;
    }
    parser->rest = before;
    return NULL;
}

/* Takes the operators that bind more tightly than `precedence`. */
static struct node parse_binary(struct parser *parser, unsigned precedence)
{
    struct node node = parse_unary(parser);
    for (const struct binary_operator *op; (op = take_operator(parser, precedence));)
        node =
            pfl_node_binary(parser->builder, op->kind, node, parse_binary(parser, op->precedence));
    return node;
}

static struct node parse_conditional(struct parser *parser)
{
    struct node condition = parse_binary(parser, 0), chosen = condition;
    if (!accept(parser, "?"))
        return condition;
    if (!accept(parser, ":")) {
        chosen = parse_deeper(parser, parse_conditional);
        expect(parser, ":");
    }
    return pfl_node_choice(parser->builder, condition, chosen,
                           parse_deeper(parser, parse_conditional));
}
/* NOLINTEND(misc-no-recursion) */

struct node pfl_expression_parse(struct builder *builder, struct text text)
{
    struct parser parser = {builder, text, 0};
    builder->culprit = text;
    struct node node = parse_conditional(&parser);
    text_skip_space(&parser.rest);
    return text_size(parser.rest) ? refuse(&parser, "its syntax is not understood") : node;
}
