/* The arguments of a print format: C expressions over a sample's fields, as trees. */
#ifndef PFL_TRACEPOINT_EXPRESSION_H
#define PFL_TRACEPOINT_EXPRESSION_H

#include "base/arena.h"
#include "tracepoint/text.h"

#include <perflens/tracepoint.h>

enum node_kind {
    /* Numbers, with C's types and conversions. */
    NODE_CONSTANT,
    NODE_LOAD,    /* an element of `field` at the offset `value` */
    NODE_ELEMENT, /* field[a] */
    NODE_LENGTH,  /* of `field`, in bytes */
    NODE_CAST,
    NODE_MULTIPLY,
    NODE_DIVIDE,
    NODE_REMAINDER,
    NODE_ADD,
    NODE_SUBTRACT,
    NODE_AND,
    NODE_XOR,
    NODE_OR,
    NODE_SHIFT_LEFT,
    NODE_SHIFT_RIGHT,
    NODE_LESS,
    NODE_AT_MOST,
    NODE_GREATER,
    NODE_AT_LEAST,
    NODE_EQUAL,
    NODE_UNEQUAL,
    NODE_BOTH,
    NODE_EITHER,
    NODE_CHOICE, /* a ? b : c */

    /* What only %s, or an extension of %p, can print. */
    NODE_DATA, /* the bytes of `field` */
    NODE_STRING,
    NODE_TEXT_CHOICE,
    NODE_FLAGS,  /* the `symbols` whose bits `a` has, with `text` between them */
    NODE_SYMBOL, /* the one of `symbols` that equals `a` */
    NODE_HEX,    /* `a` bytes of `field`, with `text` between them */
    NODE_ARRAY,  /* `a` elements of `field` */
    NODE_WHOLE_ARRAY,
    NODE_BITMASK,
    NODE_CPU_LIST,
};

struct number_type {
    uint8_t size;
    bool is_signed;
};

struct symbol {
    uint64_t value;
    struct text name;
};

struct node {
    enum node_kind kind;
    struct number_type type;     /* of the result, which is extended to 64 bits accordingly */
    struct number_type operands; /* what a comparison converts both sides to */
    bool is_pointer;
    uint8_t height;
    const struct node *a, *b, *c;
    uint64_t value;
    const struct pfl_trace_field *field;
    struct text text;
    const struct symbol *symbols;
    size_t symbol_count;
};

static inline bool is_number(const struct node *node)
{
    return node->kind <= NODE_CHOICE;
}

static inline uint64_t convert(uint64_t value, struct number_type type)
{
    unsigned unused = 64 - 8U * type.size;
    return type.is_signed ? (uint64_t)((int64_t)(value << unused) >> unused)
                          : value << unused >> unused;
}

/* A sample under evaluation. It holds every field's fixed part, so that loads need no check. */
struct evaluation {
    struct pfl_bytes raw;
    bool has_failed; /* by dividing by zero, say, or reading outside the sample */
};

uint64_t pfl_evaluate(const struct node *node, struct evaluation *evaluation);

/* Whoever makes trees. After a problem, calls return harmless nodes until it is cleared. */
struct builder {
    const struct pfl_tracepoint *tracepoint;
    struct pfl_arena *arena;
    const char *problem;
    struct text culprit; /* where the problem was noticed */
    bool lacks_memory;
};

/* Parses one whole expression. */
struct node pfl_expression_parse(struct builder *builder, struct text text);

/* These check types, and fold what is constant. */
struct node pfl_node_problem(struct builder *builder, const char *problem);
struct node pfl_node_constant(uint64_t value, struct number_type type);
struct node pfl_node_field(const struct pfl_trace_field *field);
struct node pfl_node_element(struct builder *builder, struct node array, struct node index);
struct node pfl_node_cast(struct builder *builder, struct text name, struct node operand);
struct node pfl_node_binary(struct builder *builder, enum node_kind kind, struct node a,
                            struct node b);
struct node pfl_node_choice(struct builder *builder, struct node a, struct node b, struct node c);
/* Data whose elements have another size. */
struct node pfl_node_reinterpret(struct builder *builder, struct node data,
                                 struct number_type type);
/* Gives `parent` a number as its operand `a`. */
struct node pfl_node_over(struct builder *builder, struct node parent, struct node a);
/* A lasting copy. */
const struct node *pfl_node_keep(struct builder *builder, struct node node);

#endif
