/* Names for the stubs through which x86-64 and AArch64 code calls other modules.
 *
 * Linkers differ in the size and order of stubs, so each is decoded to find the GOT slot that it
 * jumps through, and the slot's relocation names the function. */
#ifndef PFL_BINARY_PLT_H
#define PFL_BINARY_PLT_H

#include "base/arena.h"
#include "binary/elf_file.h"

/* Fills `file->stubs` with names such as "puts@plt". What is damaged is left out. False when memory
 * runs out. */
bool pfl_name_plt_stubs(struct pfl_elf_file *file, struct pfl_arena *arena);

#endif
