#include "stack/expression.h"

#include <dwarf.h>

enum {
    DEEPEST = 16,
};

/* The operations that take nothing from the stack. */
static bool operand(const struct pfl_frame_state *state, const Dwarf_Op *op, uint64_t *value)
{
    bool is_short_register = op->atom >= DW_OP_breg0 && op->atom <= DW_OP_breg31;
    if (is_short_register || op->atom == DW_OP_bregx) {
        uint64_t number = is_short_register ? (uint64_t)(op->atom - DW_OP_breg0) : op->number;
        if (!pfl_state_register(state, number, value))
            return false;
        *value += is_short_register ? op->number : op->number2;
        return true;
    }
    if (op->atom >= DW_OP_lit0 && op->atom <= DW_OP_lit31)
        *value = (uint64_t)(op->atom - DW_OP_lit0);
    else if (op->atom >= DW_OP_const1u && op->atom <= DW_OP_consts)
        *value = op->number;
    else if (op->atom == DW_OP_call_frame_cfa)
        *value = state->cfa;
    else
        return false;
    return true;
}

static bool combine(uint8_t atom, uint64_t *left, uint64_t right)
{
    int64_t a = (int64_t)*left, b = (int64_t)right;
    switch (atom) {
    case DW_OP_plus:
        *left += right;
        return true;
    case DW_OP_minus:
        *left -= right;
        return true;
    case DW_OP_mul:
        *left *= right;
        return true;
    case DW_OP_and:
        *left &= right;
        return true;
    case DW_OP_or:
        *left |= right;
        return true;
    case DW_OP_shl:
        *left = right < 64 ? *left << right : 0;
        return true;
    case DW_OP_shr:
        *left = right < 64 ? *left >> right : 0;
        return true;
    case DW_OP_ge:
    case DW_OP_gt:
        *left = a > b || (a == b && atom == DW_OP_ge);
        return true;
    case DW_OP_le:
    case DW_OP_lt:
        *left = a < b || (a == b && atom == DW_OP_le);
        return true;
    case DW_OP_eq:
    case DW_OP_ne:
        *left = (a == b) == (atom == DW_OP_eq);
        return true;
    default:
        return false;
    }
}

bool pfl_expression_evaluate(struct pfl_frame_state *state, const Dwarf_Op *ops, size_t count,
                             bool is_location, uint64_t *result)
{
    uint64_t stack[DEEPEST];
    size_t depth = 0;
    for (const Dwarf_Op *op = ops; op < ops + count; op++) {
        if (depth < DEEPEST && operand(state, op, &stack[depth])) {
            depth++;
            continue;
        }
        if (depth == 0)
            return false;
        uint64_t *top = &stack[depth - 1];
        if (op->atom == DW_OP_stack_value)
            is_location = false;
        else if (op->atom == DW_OP_plus_uconst)
            *top += op->number;
        else if (op->atom == DW_OP_drop || (depth > 1 && combine(op->atom, top - 1, *top)))
            depth--;
        else if (op->atom != DW_OP_deref || !pfl_state_read(state, *top, top))
            return false;
    }
    if (depth == 0)
        return false;
    *result = stack[depth - 1];
    return !is_location || pfl_state_read(state, *result, result);
}
