#include "stack/unwinder.h"

#include "binary/overlay.h"
#include "stack/expression.h"
#include "stack/frames.h"

#include <elf.h>

enum {
    /* What a step gives, besides an enum pfl_stack_end. */
    GO_ON = PFL_STACK_END_COUNT,
    /* As many return addresses as the largest copy holds. Only signal frames can form a loop. */
    MOST_FRAMES = 8192,
    /* A frame pointer that lies further up than this is taken for garbage. */
    LARGEST_FRAME = 1 << 20,
    PREFETCHED_STACK = 512,
    CACHE_LINE = 64,
    /* Of x0 in the AArch64 kernel's struct rt_sigframe. */
    SIGNAL_REGISTERS_OFFSET = 312,
};

struct known_rule {
    struct place {
        uint64_t offset, module_and_is_call;
    } key;
    const struct pfl_cfi_rule *rule;
};

struct unwinding {
    const struct pfl_machine *machine;
    struct pfl_frame_state state;
    enum pfl_stack_end beyond_copy;
    bool is_return_address; /* of the pc */
    bool is_guess;          /* the pc came by a frame pointer */
};

PFL_INLINE void set_register(struct pfl_frame_state *state, unsigned number, uint64_t value)
{
    state->registers[number] = value;
    state->known |= UINT64_C(1) << number;
}

/* False if they are not those of an architecture that we know. */
static bool take_registers(struct unwinding *unwinding, const struct pfl_resolver *resolver)
{
    const struct pfl_record *record = resolver->record;
    const struct pfl_registers *sampled = &record->sample.regs_user;
    uint64_t mask = record->attr->sample_regs_user;
    unwinding->machine = pfl_machine_of(resolver->arch, mask);
    if (!unwinding->machine || !(sampled->abi & PFL_ABI_64))
        return false;
    unwinding->state.known = 0;
    for (size_t i = 0; mask && i < sampled->values.count; i++, mask &= mask - 1) {
        int bit = __builtin_ctzll(mask);
        if (bit < CFI_REGISTERS && unwinding->machine->by_perf_number[bit] != NO_REGISTER)
            set_register(&unwinding->state, unwinding->machine->by_perf_number[bit],
                         pfl_number_at(&sampled->values, i));
    }
    return true;
}

static PFL_NOINLINE const struct pfl_cfi_rule *learn_rule(struct pfl_resolver *resolver,
                                                          const struct pfl_machine *machine,
                                                          const struct pfl_frame *frame)
{
    static const struct pfl_cfi_rule generated = {.method = CFI_BY_FRAME_POINTER};
    if (frame->module->kind == PFL_MODULE_ANONYMOUS || frame->module->kind == PFL_MODULE_JIT)
        return &generated;
    const struct pfl_binary *binary = pfl_resolver_binary(resolver, frame->module, NULL);
    binary = binary ? pfl_local_binary(binary) : NULL;
    return binary ? pfl_cfi_rule(&resolver->cfi, machine, binary,
                                 frame->offset - frame->is_return_address, frame->is_return_address)
                  : NULL;
}

PFL_INLINE const struct pfl_cfi_rule *rule_for(struct pfl_resolver *resolver,
                                               const struct pfl_machine *machine,
                                               const struct pfl_frame *frame)
{
    struct place place = {frame->offset, (uint64_t)pfl_module_index(frame->module) << 1 |
                                             frame->is_return_address};
    struct known_rule *known = PFL_TABLE_GET(&resolver->rules, struct known_rule, &place);
    if (PFL_UNLIKELY(known && !known->rule))
        known->rule = learn_rule(resolver, machine, frame);
    return known ? known->rule : NULL;
}

static int failure(const struct unwinding *unwinding)
{
    return (int)(unwinding->state.ran_off_stack ? unwinding->beyond_copy
                                                : PFL_STACK_NO_UNWIND_DATA);
}

PFL_INLINE bool evaluate(struct pfl_frame_state *state, const struct cfi_value *value,
                         bool is_location, uint64_t *result)
{
    if (value->how == CFI_AT_CFA)
        return pfl_state_read(state, state->cfa + (uint64_t)value->offset, result);
    if (PFL_UNLIKELY(value->how == CFI_BY_EXPRESSION))
        return pfl_expression_evaluate(state, value->ops, value->op_count, is_location, result);
    if (!pfl_state_register(state, value->base, result))
        return false;
    *result += (uint64_t)value->offset;
    return true;
}

/* An AArch64 frame record can be anywhere in its frame, so following one loses the stack pointer.
 * The caller's own record is where its rule saves the frame pointer, which gives its CFA. */
static bool find_cfa_by_frame_record(struct unwinding *unwinding, const struct pfl_cfi_rule *rule)
{
    struct pfl_frame_state *state = &unwinding->state;
    for (size_t i = 0; i < rule->count && unwinding->is_guess; i++) {
        if (rule->saved[i].target == unwinding->machine->fp && rule->saved[i].how == CFI_AT_CFA) {
            state->cfa = state->registers[unwinding->machine->fp] - (uint64_t)rule->saved[i].offset;
            return true;
        }
    }
    return false;
}

/* Compilers do not say that an epilogue has popped a register. Its slot is then below the stack
 * pointer, and the register has its old value again. */
PFL_INLINE bool is_popped(const struct pfl_frame_state *state, const struct cfi_value *value)
{
    return value->how == CFI_AT_CFA && state->cfa + (uint64_t)value->offset < state->stack_start;
}

PFL_INLINE int step_by_rule(struct unwinding *unwinding, const struct pfl_cfi_rule *rule)
{
    const struct pfl_machine *machine = unwinding->machine;
    struct pfl_frame_state *state = &unwinding->state;
    uint64_t pc, values[CFI_REGISTERS], found = 0, lost = 0;
    if (!evaluate(state, &rule->cfa, false, &state->cfa) &&
        !find_cfa_by_frame_record(unwinding, rule))
        return failure(unwinding);
    if (!evaluate(state, &rule->return_address, true, &pc))
        return failure(unwinding);
    /* Only a function that was interrupted can be without a frame of its own. */
    if (state->cfa < state->registers[machine->sp] + unwinding->is_return_address &&
        !rule->is_signal_frame)
        return PFL_STACK_NO_UNWIND_DATA;

    for (size_t i = 0; i < rule->count; i++) {
        const struct cfi_value *saved = &rule->saved[i];
        if (evaluate(state, saved, true, &values[saved->target]))
            found |= UINT64_C(1) << saved->target;
        else if (!is_popped(state, saved))
            lost |= UINT64_C(1) << saved->target;
    }
    state->known &= machine->callee_saved & ~lost;
    set_register(state, machine->sp, state->cfa);
    for (; found; found &= found - 1)
        set_register(state, (unsigned)__builtin_ctzll(found), values[__builtin_ctzll(found)]);
    set_register(state, machine->pc, pc & machine->address_mask);
    unwinding->is_return_address = !rule->is_signal_frame;
    unwinding->is_guess = false;
    /* A signal at 0 comes from a call through a null pointer, which has callers. */
    return pc || rule->is_signal_frame ? GO_ON : PFL_STACK_WHOLE;
}

static int step_by_frame_pointer(struct unwinding *unwinding, const struct pfl_frame *frame)
{
    const struct pfl_machine *machine = unwinding->machine;
    struct pfl_frame_state *state = &unwinding->state;
    uint64_t record, caller_record, pc;
    if (!pfl_state_register(state, machine->fp, &record))
        return failure(unwinding);
    /* A JIT may use the register for anything, so only there is 0 no sign of the end. */
    if (record == 0 && frame->module->kind == PFL_MODULE_FILE)
        return PFL_STACK_WHOLE;
    if (record % 8 || record - state->registers[machine->sp] > LARGEST_FRAME)
        return PFL_STACK_NO_UNWIND_DATA;
    if (!pfl_state_read(state, record, &caller_record) || !pfl_state_read(state, record + 8, &pc))
        return failure(unwinding);

    state->known = 0;
    set_register(state, machine->fp, caller_record);
    set_register(state, machine->pc, pc & machine->address_mask);
    /* If it is not known, it is at least a lower bound. */
    state->registers[machine->sp] = record + 16;
    state->known |= (uint64_t)(machine->link == NO_REGISTER) << machine->sp;
    unwinding->is_return_address = unwinding->is_guess = true;
    return GO_ON;
}

/* AArch64's trampoline, in the vdso, has no CFI. The kernel leaves a frame record that repeats two
 * of the registers that it saved, and so shows that this is a signal frame. */
static bool step_out_of_signal(struct unwinding *unwinding)
{
    const struct pfl_machine *machine = unwinding->machine;
    struct pfl_frame_state *state = &unwinding->state;
    uint64_t saved[CFI_REGISTERS], sp, record, fp, link;
    if (!pfl_state_register(state, machine->sp, &sp) ||
        !pfl_state_register(state, machine->fp, &record) || !pfl_state_read(state, record, &fp) ||
        !pfl_state_read(state, record + 8, &link))
        return false;
    for (size_t i = 0; i < CFI_REGISTERS; i++) {
        if (!pfl_state_read(state, sp + SIGNAL_REGISTERS_OFFSET + 8 * i, &saved[i]))
            return false;
    }
    if (saved[machine->fp] != fp || saved[machine->link] != link)
        return false;
    for (unsigned i = 0; i < CFI_REGISTERS; i++)
        set_register(state, i, saved[i]);
    unwinding->is_return_address = unwinding->is_guess = false;
    return true;
}

PFL_INLINE int step(struct unwinding *unwinding, const struct pfl_cfi_rule *rule,
                    struct pfl_frame *frame)
{
    if (PFL_UNLIKELY(frame->module->kind == PFL_MODULE_VDSO) && frame->is_return_address &&
        unwinding->machine->elf_machine == EM_AARCH64 && step_out_of_signal(unwinding)) {
        frame->is_return_address = false;
        return GO_ON;
    }
    switch (rule->method) {
    case CFI_BY_RULE:
        /* A handler returns to the trampoline's first instruction. */
        frame->is_return_address &= !rule->is_signal_frame;
        return step_by_rule(unwinding, rule);
    case CFI_BY_FRAME_POINTER:
        return step_by_frame_pointer(unwinding, frame);
    case CFI_OUTERMOST:
        return PFL_STACK_WHOLE;
    case CFI_NO_BINARY:
        return PFL_STACK_BINARY_MISSING;
    default:
        return PFL_STACK_NO_UNWIND_DATA;
    }
}

static bool begin(struct unwinding *unwinding, const struct pfl_resolver *resolver)
{
    const struct pfl_user_stack *copy = &resolver->record->sample.stack_user;
    struct pfl_frame_state *state = &unwinding->state;
    state->stack = (struct pfl_bytes){copy->bytes.data, (size_t)copy->valid_size};
    unwinding->beyond_copy = copy->valid_size && copy->valid_size == copy->bytes.size
                                 ? PFL_STACK_COPY_TOO_SHORT
                                 : PFL_STACK_COPY_FAILED;
    state->swap = resolver->record->foreign;
    state->ran_off_stack = unwinding->is_return_address = unwinding->is_guess = false;
    return take_registers(unwinding, resolver) && state->known >> unwinding->machine->pc & 1 &&
           pfl_state_register(state, unwinding->machine->sp, &state->stack_start);
}

static void prefetch_stack(const struct pfl_frame_state *state, const struct pfl_trail *trail)
{
    for (size_t at = 0; at < PFL_MIN(state->stack.size, PREFETCHED_STACK); at += CACHE_LINE)
        __builtin_prefetch(state->stack.data + at);
    for (size_t i = 0; i < trail->count; i++) {
        if (trail->addresses[i] - state->stack_start < state->stack.size)
            __builtin_prefetch(state->stack.data + (trail->addresses[i] - state->stack_start));
    }
}

static void extend_trail(struct pfl_trail *trail, uint64_t cfa)
{
    for (uint64_t below = 8; below <= CACHE_LINE && trail->count < TRAIL_LENGTH;
         below += CACHE_LINE - 8)
        trail->addresses[trail->count++] = cfa - below;
}

int pfl_unwind(struct pfl_resolver *resolver)
{
    struct unwinding unwinding;
    if (!begin(&unwinding, resolver))
        return PFL_STACK_NOT_UNWOUND;
    struct pfl_trail *trail = &resolver->trails[resolver->record->sample.tid % TRAILS];
    prefetch_stack(&unwinding.state, trail);
    trail->count = 0;

    int status = GO_ON;
    for (size_t count = 0; status == GO_ON; count++) {
        struct pfl_frame frame = pfl_frame_of(resolver, PFL_CPUMODE_USER,
                                              unwinding.state.registers[unwinding.machine->pc],
                                              unwinding.is_return_address);
        /* A return address outside any mapping is garbage, as while an exception lands. */
        if (count == MOST_FRAMES || (!frame.module && unwinding.is_return_address))
            return PFL_STACK_NO_UNWIND_DATA;
        if (PFL_UNLIKELY(!frame.module)) {
            status = PFL_STACK_NO_UNWIND_DATA;
        } else if (PFL_UNLIKELY(count == 0 &&
                                !pfl_space_find(resolver->process->space, frame.address))) {
            /* During an exec the registers are the old program's, and the stack is the new one's.
             */
            status = PFL_STACK_COPY_FAILED;
        } else {
            const struct pfl_cfi_rule *rule = rule_for(resolver, unwinding.machine, &frame);
            status = rule ? step(&unwinding, rule, &frame) : PFL_NO_MEMORY;
            extend_trail(trail, unwinding.state.registers[unwinding.machine->sp]);
        }
        if (!PFL_VECTOR_PUSH(&resolver->frames, frame))
            return PFL_NO_MEMORY;
    }
    return status;
}

int pfl_unwind_link(struct pfl_resolver *resolver, const struct pfl_frame *innermost,
                    uint64_t *return_address)
{
    struct unwinding unwinding;
    if (!innermost->module || !take_registers(&unwinding, resolver) ||
        !pfl_state_register(&unwinding.state, unwinding.machine->link, return_address))
        return 0;
    const struct pfl_cfi_rule *rule = rule_for(resolver, unwinding.machine, innermost);
    if (!rule)
        return PFL_NO_MEMORY;
    *return_address &= unwinding.machine->address_mask;
    return rule->method == CFI_BY_RULE && rule->return_address.how == CFI_IN_REGISTER &&
           rule->return_address.base == unwinding.machine->link;
}
