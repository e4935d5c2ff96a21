#include "binary/cfi_machine.h"

#include <elf.h>
#include <string.h>

#define NONE NO_REGISTER

static const struct pfl_machine x86_64 = {
    .elf_machine = EM_X86_64,
    .pc = 16,
    .sp = 7,
    .fp = 6,
    .link = NONE,
    .count = 16,
    .callee_saved = 1 << 3 | 1 << 6 | 0xf << 12,
    .address_mask = UINT64_MAX,
    /* ax, bx, cx, dx, si, di, bp, sp, ip; the flags and six segments; r8 to r15. */
    .by_perf_number = {0,    3,    2,    1,    4,    5,    6,    7,    16,   NONE, NONE,
                       NONE, NONE, NONE, NONE, NONE, 8,    9,    10,   11,   12,   13,
                       14,   15,   NONE, NONE, NONE, NONE, NONE, NONE, NONE, NONE, NONE},
};

static const struct pfl_machine aarch64 = {
    .elf_machine = EM_AARCH64,
    .pc = 32,
    .sp = 31,
    .fp = 29,
    .link = 30,
    .count = 32,
    .callee_saved = 0x7ff << 19,
    /* Linux maps nothing above 48 bits unless a program asks for it. */
    .address_mask = (UINT64_C(1) << 48) - 1,
    .by_perf_number = {0,  1,  2,  3,  4,  5,  6,  7,  8,  9,  10, 11, 12, 13, 14, 15, 16,
                       17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31, 32},
};

const struct pfl_machine *pfl_machine_of(const char *arch, uint64_t register_mask)
{
    if (arch)
        return !strcmp(arch, "x86_64")                              ? &x86_64
               : !strcmp(arch, "aarch64") || !strcmp(arch, "arm64") ? &aarch64
                                                                    : NULL;
    const uint64_t low_bits = (UINT64_C(1) << 34) - 1, x86_64_mask = 0xff0fff;
    register_mask &= low_bits;
    return register_mask == low_bits >> 1           ? &aarch64
           : (uint32_t)register_mask == x86_64_mask ? &x86_64
                                                    : NULL;
}
