/* From an address to the calls that were inlined there, and their lines. */
#ifndef PFL_BINARY_SOURCE_FRAMES_H
#define PFL_BINARY_SOURCE_FRAMES_H

#include "binary/dwarf_file.h"

#include <perflens/binary.h>

typedef PFL_VECTOR(struct pfl_source_frame) pfl_frame_list;

/* Fills an empty list as pfl_symbolizer_frames() does. `symbol` is the function's name in the
 * symbol table, or NULL. The list stays empty if the DWARF knows nothing of the address. */
void pfl_find_source_frames(struct pfl_dwarf *dwarf, uint64_t address, const char *symbol,
                            enum pfl_detail detail, pfl_frame_list *frames);

/* Does the slow work that the first look-up would. */
void pfl_prepare_source_frames(struct pfl_dwarf *dwarf, enum pfl_detail detail);

#endif
