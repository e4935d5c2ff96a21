/* One frame's registers, the copy of its stack, and DWARF expressions over them. */
#ifndef PFL_STACK_EXPRESSION_H
#define PFL_STACK_EXPRESSION_H

#include "base/bytes.h"
#include "binary/cfi.h"

struct pfl_frame_state {
    uint64_t registers[CFI_REGISTERS];
    uint64_t known; /* a bit for each */
    uint64_t cfa;
    uint64_t stack_start;
    struct pfl_bytes stack;
    bool swap;
    bool ran_off_stack; /* something that was wanted lies beyond the copy */
};

PFL_INLINE bool pfl_state_register(const struct pfl_frame_state *state, uint64_t number,
                                   uint64_t *value)
{
    if (number >= CFI_REGISTERS || !(state->known >> number & 1))
        return false;
    *value = state->registers[number];
    return true;
}

PFL_INLINE bool pfl_state_read(struct pfl_frame_state *state, uint64_t address, uint64_t *value)
{
    uint64_t offset = address - state->stack_start;
    if (PFL_UNLIKELY(offset >= state->stack.size || state->stack.size - offset < 8)) {
        state->ran_off_stack |= address >= state->stack_start;
        return false;
    }
    *value = pfl_load(state->stack.data + offset, 8, state->swap);
    return true;
}

/* False for what is not known, and for what no compiler puts into CFI, such as a branch. A
 * `location` gives where the value is, unless it ends in DW_OP_stack_value. */
bool pfl_expression_evaluate(struct pfl_frame_state *state, const Dwarf_Op *ops, size_t count,
                             bool is_location, uint64_t *result);

#endif
