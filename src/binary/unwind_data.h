/* What an unwinder needs of a binary. The handles live as long as the symbolizer, may be shared by
 * several binaries, and are for the thread that uses the symbolizer. */
#ifndef PFL_BINARY_UNWIND_DATA_H
#define PFL_BINARY_UNWIND_DATA_H

#include "binary/elf_file.h"

#include <perflens/binary.h>

#include <elfutils/libdw.h>

/* The file that holds the code and .eh_frame of an executable, a library or a vdso, or NULL. */
const struct pfl_elf_file *pfl_binary_code_file(const struct pfl_binary *binary);

/* A handle for dwarf_getcfi(), opened at the first call. NULL unless the binary or its debug file
 * has a .debug_frame that libdw can read. */
Dwarf *pfl_binary_debug_frame(const struct pfl_binary *binary);

/* The table of .eh_frame, for dwarf_cfi_end(); or NULL. */
Dwarf_CFI *pfl_open_eh_frame(const struct pfl_elf_file *file);

#endif
