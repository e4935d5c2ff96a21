/* What unwinding needs to know of an architecture. Registers have their DWARF numbers. */
#ifndef PFL_BINARY_CFI_MACHINE_H
#define PFL_BINARY_CFI_MACHINE_H

#include <stdint.h>

enum {
    CFI_REGISTERS = 33,
    NO_REGISTER = 0xff,
};

struct pfl_machine {
    uint16_t elf_machine;
    uint8_t pc, sp, fp;
    uint8_t link;  /* holds the return address after a call; NO_REGISTER if the stack does */
    uint8_t count; /* of its general registers */
    uint64_t callee_saved; /* a bit for each */
    uint64_t address_mask; /* strips a signature from a return address */
    uint8_t by_perf_number[CFI_REGISTERS];
};

/* By `uname -m`; or, if that is NULL, by the registers that perf asks for on each. NULL if we
 * cannot unwind it. */
const struct pfl_machine *pfl_machine_of(const char *arch, uint64_t register_mask);

#endif
