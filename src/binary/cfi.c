#include "binary/cfi.h"

#include <dwarf.h>
#include <errno.h>
#include <stdlib.h>

struct cfi_file {
    uintptr_t key; /* the address of its struct pfl_elf_file */
    Dwarf_CFI *eh_frame;
    bool is_opened;
};

struct reduction {
    struct pfl_cfi *cfi;
    Dwarf_Frame *frame;
    bool is_usable, out_of_memory;
};

static bool fits_offset(Dwarf_Word number)
{
    return (int64_t)number == (int32_t)number;
}

static struct cfi_value value_of(struct reduction *reduction, const Dwarf_Op *ops, size_t count)
{
    if (count == 1 && ops->atom == DW_OP_bregx && ops->number < CFI_REGISTERS &&
        fits_offset(ops->number2))
        return (struct cfi_value){.base = (uint8_t)ops->number, .offset = (int32_t)ops->number2};
    if (count == 1 && ops->atom == DW_OP_regx && ops->number < CFI_REGISTERS)
        return (struct cfi_value){.base = (uint8_t)ops->number};
    if (count == 1 && ops->atom == DW_OP_call_frame_cfa)
        return (struct cfi_value){.how = CFI_AT_CFA};
    if (count == 2 && ops->atom == DW_OP_call_frame_cfa && ops[1].atom == DW_OP_plus_uconst &&
        fits_offset(ops[1].number))
        return (struct cfi_value){.how = CFI_AT_CFA, .offset = (int32_t)ops[1].number};

    reduction->is_usable &= count > 0 && count <= UINT8_MAX;
    if (!reduction->is_usable)
        return (struct cfi_value){0};
    ops = pfl_arena_copy(&reduction->cfi->expressions, ops, count * sizeof *ops);
    reduction->out_of_memory |= !ops;
    return (struct cfi_value){.how = CFI_BY_EXPRESSION, .op_count = (uint8_t)count, .ops = ops};
}

enum register_state {
    REGISTER_UNDEFINED,
    REGISTER_UNCHANGED,
    REGISTER_SAVED,
};

static enum register_state find_register(struct reduction *reduction, int number,
                                         struct cfi_value *value)
{
    Dwarf_Op room[3], *ops = NULL;
    size_t count = 0;
    reduction->is_usable &= dwarf_frame_register(reduction->frame, number, room, &ops, &count) == 0;
    if (count == 0)
        return ops ? REGISTER_UNDEFINED : REGISTER_UNCHANGED;
    *value = value_of(reduction, ops, count);
    return REGISTER_SAVED;
}

/* The stack pointer's own rule says, in nearly all code, that it is the CFA. */
static bool is_the_cfa(const struct cfi_value *value)
{
    return value->how == CFI_BY_EXPRESSION && value->op_count == 2 && value->ops &&
           value->ops[0].atom == DW_OP_call_frame_cfa && value->ops[1].atom == DW_OP_stack_value;
}

static void reduce(struct reduction *reduction, const struct pfl_machine *machine,
                   struct pfl_cfi_rule *rule)
{
    int return_column = dwarf_frame_info(reduction->frame, NULL, NULL, &rule->is_signal_frame);
    Dwarf_Op *ops;
    size_t count;
    if (return_column < 0 || return_column >= CFI_REGISTERS ||
        dwarf_frame_cfa(reduction->frame, &ops, &count) != 0) {
        reduction->is_usable = false;
        return;
    }
    rule->cfa = value_of(reduction, ops, count);
    rule->return_address.base = (uint8_t)return_column;
    if (find_register(reduction, return_column, &rule->return_address) == REGISTER_UNDEFINED)
        rule->method = CFI_OUTERMOST;

    /* A register that is undefined counts as unchanged: libdw 0.188 says so of an untouched rbx. */
    for (uint8_t number = 0; number < machine->count; number++) {
        struct cfi_value value;
        if ((rule->is_signal_frame || machine->callee_saved >> number & 1) &&
            find_register(reduction, number, &value) == REGISTER_SAVED && !is_the_cfa(&value)) {
            value.target = number;
            rule->saved[rule->count++] = value;
        }
    }
}

static Dwarf_Frame *frame_at(Dwarf_CFI *table, uint64_t address)
{
    Dwarf_Frame *frame;
    return table && dwarf_cfi_addrframe(table, address, &frame) == 0 ? frame : NULL;
}

/* False if memory runs out. */
static bool find_rule(struct pfl_cfi *cfi, const struct pfl_machine *machine,
                      const struct pfl_binary *binary, uint64_t offset, bool is_call,
                      struct pfl_cfi_rule *rule)
{
    const struct pfl_elf_file *file = pfl_binary_code_file(binary);
    uint64_t address;
    if (!file || file->is_debug_only) {
        rule->method = CFI_NO_BINARY;
        return true;
    }
    if (file->machine != machine->elf_machine || !pfl_elf_file_address(file, offset, &address)) {
        rule->method = CFI_NO_DATA;
        return true;
    }
    if (pfl_cfi_is_overruled(rule, binary, offset))
        return true;

    struct cfi_file *entry =
        PFL_TABLE_GET(&cfi->files, struct cfi_file, &(uintptr_t){(uintptr_t)file});
    if (!entry)
        return false;
    if (!entry->is_opened)
        *entry = (struct cfi_file){entry->key, pfl_open_eh_frame(file), true};
    errno = 0;
    struct reduction reduction = {cfi, frame_at(entry->eh_frame, address), .is_usable = true};
    if (!reduction.frame)
        reduction.frame = frame_at(dwarf_getcfi(pfl_binary_debug_frame(binary)), address);
    if (!reduction.frame && errno == ENOMEM)
        return false;
    if (!reduction.frame) {
        pfl_cfi_from_code(rule, machine, binary, offset, is_call);
        return true;
    }
    reduce(&reduction, machine, rule);
    free(reduction.frame);
    if (!reduction.is_usable)
        *rule = (struct pfl_cfi_rule){.method = CFI_NO_DATA};
    return !reduction.out_of_memory;
}

const struct pfl_cfi_rule *pfl_cfi_rule(struct pfl_cfi *cfi, const struct pfl_machine *machine,
                                        const struct pfl_binary *binary, uint64_t offset,
                                        bool is_call)
{
    struct pfl_cfi_rule rule;
    memset(&rule, 0, sizeof rule);
    if (!find_rule(cfi, machine, binary, offset, is_call, &rule))
        return NULL;
    size_t size = offsetof(struct pfl_cfi_rule, saved) + rule.count * sizeof *rule.saved;
    int32_t id = pfl_pool_intern(&cfi->rules, &rule, size);
    return id < 0 ? NULL : (const struct pfl_cfi_rule *)pfl_pool_at(&cfi->rules, (size_t)id).data;
}

void pfl_cfi_free(struct pfl_cfi *cfi)
{
    for (size_t i = 0; i < cfi->files.count; i++)
        dwarf_cfi_end(PFL_TABLE_AT(&cfi->files, struct cfi_file, i)->eh_frame);
    pfl_table_free(&cfi->files);
    pfl_pool_free(&cfi->rules);
    pfl_arena_free(&cfi->expressions);
}
