/* The value of an expression for one sample. What C leaves undefined wraps, or is a failure. */
#include "tracepoint/expression.h"

static uint64_t fail(struct evaluation *evaluation)
{
    evaluation->has_failed = true;
    return 0;
}

static uint64_t divide(const struct node *node, uint64_t a, uint64_t b,
                       struct evaluation *evaluation)
{
    bool wants_quotient = node->kind == NODE_DIVIDE;
    if (b == 0)
        return fail(evaluation);
    if (!node->type.is_signed)
        return wants_quotient ? a / b : a % b;
    if (b == UINT64_MAX) /* the least number divided by -1 traps */
        return wants_quotient ? -a : 0;
    return (uint64_t)(wants_quotient ? (int64_t)a / (int64_t)b : (int64_t)a % (int64_t)b);
}

static uint64_t shift(const struct node *node, uint64_t a, uint64_t count,
                      struct evaluation *evaluation)
{
    if (count >= 64)
        return fail(evaluation);
    if (node->kind == NODE_SHIFT_LEFT)
        return a << count;
    return node->type.is_signed ? (uint64_t)((int64_t)a >> count) : a >> count;
}

static uint64_t combine(const struct node *node, uint64_t a, uint64_t b,
                        struct evaluation *evaluation)
{
    if (node->kind == NODE_SHIFT_LEFT || node->kind == NODE_SHIFT_RIGHT)
        return shift(node, a, b, evaluation);
    a = convert(a, node->operands);
    b = convert(b, node->operands);
    int order = node->operands.is_signed ? PFL_COMPARE((int64_t)a, (int64_t)b) : PFL_COMPARE(a, b);
    switch (node->kind) {
    case NODE_MULTIPLY:
        return a * b;
    case NODE_ADD:
        return a + b;
    case NODE_SUBTRACT:
        return a - b;
    case NODE_AND:
        return a & b;
    case NODE_XOR:
        return a ^ b;
    case NODE_OR:
        return a | b;
    case NODE_LESS:
        return order < 0;
    case NODE_AT_MOST:
        return order <= 0;
    case NODE_GREATER:
        return order > 0;
    case NODE_AT_LEAST:
        return order >= 0;
    case NODE_EQUAL:
        return order == 0;
    case NODE_UNEQUAL:
        return order != 0;
    default:
        return divide(node, a, b, evaluation);
    }
}

/* NOLINTNEXTLINE(misc-no-recursion): the height of a tree is bounded when it is built */
uint64_t pfl_evaluate(const struct node *node, struct evaluation *evaluation)
{
    struct pfl_bytes raw = evaluation->raw, bytes;
    if (node->kind == NODE_CONSTANT)
        return node->value;
    if (node->kind == NODE_LOAD)
        return pfl_trace_load(node->field, raw.data + node->value);
    if (node->kind == NODE_LENGTH)
        return pfl_trace_bytes(node->field, raw, &bytes) ? bytes.size : fail(evaluation);

    uint64_t a = pfl_evaluate(node->a, evaluation);
    switch (node->kind) {
    case NODE_ELEMENT:
        return a < raw.size && pfl_trace_element(node->field, raw, (size_t)a, &a)
                   ? a
                   : fail(evaluation);
    case NODE_CAST:
        return convert(a, node->type);
    case NODE_BOTH:
        return a && pfl_evaluate(node->b, evaluation);
    case NODE_EITHER:
        return a || pfl_evaluate(node->b, evaluation);
    case NODE_CHOICE:
        return convert(pfl_evaluate(a ? node->b : node->c, evaluation), node->type);
    default:
        return convert(combine(node, a, pfl_evaluate(node->b, evaluation), evaluation), node->type);
    }
}
