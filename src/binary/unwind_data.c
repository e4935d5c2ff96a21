#include "binary/unwind_data.h"

#include "binary/search.h"

#include <errno.h>

const struct pfl_elf_file *pfl_binary_code_file(const struct pfl_binary *binary)
{
    return binary->layout;
}

Dwarf_CFI *pfl_open_eh_frame(const struct pfl_elf_file *file)
{
    /* Without that section, libdw has libelf read the whole file, and libelf then never frees the
     * sections that it had read before. */
    size_t section_count;
    if (!pfl_elf_file_section(file, ".eh_frame") &&
        (elf_getshdrnum(file->elf, &section_count) != 0 || section_count))
        return NULL;
    errno = 0;
    Dwarf_CFI *table = dwarf_getcfi_elf(file->elf);
    if (pfl_elf_file_was_read(file, errno))
        return table;
    dwarf_cfi_end(table);
    return NULL;
}

/* libdw reads and inflates every debug section of a file that it opens, so look first. */
static Dwarf *debug_frame_of(const struct pfl_elf_file *file)
{
    if (!file || !pfl_elf_file_debug_section(file, "frame"))
        return NULL;
    if (!file->lazy->has_tried_libdw) {
        errno = 0;
        Dwarf *opened = dwarf_begin_elf(file->elf, DWARF_C_READ, NULL);
        if (pfl_elf_file_was_read(file, errno))
            file->lazy->libdw = opened;
        else
            dwarf_end(opened);
    }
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
