#include "binary/unwind_data.h"

#include "binary/search.h"

const struct pfl_elf_file *pfl_binary_code_file(const struct pfl_binary *binary)
{
    return binary->layout;
}

/* libdw reads and inflates every debug section of a file that it opens, so look first. */
static Dwarf *debug_frame_of(const struct pfl_elf_file *file)
{
    if (!file || !pfl_elf_file_debug_section(file, "frame"))
        return NULL;
    if (!file->lazy->has_tried_libdw)
        file->lazy->libdw = dwarf_begin_elf(file->elf, DWARF_C_READ, NULL);
    file->lazy->has_tried_libdw = true;
    return file->lazy->libdw;
}

Dwarf *pfl_binary_debug_frame(const struct pfl_binary *binary)
{
    if (!binary->layout)
        return NULL;
    Dwarf *own = debug_frame_of(binary->layout);
    return own ? own : debug_frame_of(binary->debug);
}
