/* MiniDebugInfo: an ELF file with the symbols that .dynsym lacks, packed by xz into .gnu_debugdata.
 */
#ifndef PFL_BINARY_MINI_DEBUG_H
#define PFL_BINARY_MINI_DEBUG_H

#include "binary/elf_file.h"

/* Sets `inner`, which lives as long as `file`, or is NULL if there is no such section.
 * Fails with PFL_MALFORMED, PFL_LIMIT or PFL_NO_MEMORY. */
int pfl_mini_debug_file(const struct pfl_elf_file *file, const struct pfl_elf_file **inner);

#endif
