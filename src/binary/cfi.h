/* How to get from a place in a binary to its caller. libdw is asked once for each place, and its
 * answer is reduced to a rule of a few bytes. A zeroed store of rules is empty. */
#ifndef PFL_BINARY_CFI_H
#define PFL_BINARY_CFI_H

#include "base/pool.h"
#include "binary/cfi_machine.h"
#include "binary/unwind_data.h"

enum cfi_method {
    CFI_BY_RULE,
    CFI_BY_FRAME_POINTER,
    CFI_OUTERMOST,
    CFI_NO_DATA,
    CFI_NO_BINARY,
};

enum cfi_how {
    CFI_IN_REGISTER,   /* the value is register `base` plus `offset` */
    CFI_AT_CFA,        /* it is saved at the CFA plus `offset` */
    CFI_BY_EXPRESSION, /* `ops` give it, or where it is saved */
};

struct cfi_value {
    uint8_t target; /* the caller's register that it is for */
    uint8_t how, base;
    uint8_t op_count;
    int32_t offset;
    const Dwarf_Op *ops;
};

struct pfl_cfi_rule {
    uint8_t method;
    bool is_signal_frame; /* its caller was interrupted, and made no call */
    uint8_t count;
    /* The CFA, the return address, and the registers that the function has saved. */
    struct cfi_value cfa, return_address, saved[CFI_REGISTERS];
};

struct pfl_cfi {
    struct pfl_table files;
    struct pfl_pool rules; /* most places share one of a few */
    struct pfl_arena expressions;
};

/* With `is_call`, the offset is that of a call's last byte, and else of an instruction's first.
 * The rule lives as long as the store, and has only `count` of `saved`. NULL if memory runs out. */
const struct pfl_cfi_rule *pfl_cfi_rule(struct pfl_cfi *cfi, const struct pfl_machine *machine,
                                        const struct pfl_binary *binary, uint64_t offset,
                                        bool is_call);
/* Before the binaries' symbolizer is closed. */
void pfl_cfi_free(struct pfl_cfi *cfi);

/* These are in cfi_code.c. Go's runtime changes stacks in a few functions whose CFI does not say
 * so. In those, this gives the rule and is true. */
bool pfl_cfi_is_overruled(struct pfl_cfi_rule *rule, const struct pfl_binary *binary,
                          uint64_t offset);
/* For a place that has no CFI: what its code shows for certain. */
void pfl_cfi_from_code(struct pfl_cfi_rule *rule, const struct pfl_machine *machine,
                       const struct pfl_binary *binary, uint64_t offset, bool is_call);

#endif
