/* What one ELF file says about its code. Only `lazy` changes once it is read. */
#ifndef PFL_BINARY_ELF_FILE_H
#define PFL_BINARY_ELF_FILE_H

#include "binary/symbols.h"

#include <perflens/base.h>

#include <libelf.h>

struct pfl_segment {
    uint64_t offset, size, address;
};

/* A section that has bytes in the file. */
struct pfl_elf_section {
    const char *name;
    uint64_t offset, size, address;
    bool is_compressed; /* SHF_COMPRESSED */
};

/* What is read only on demand. */
struct pfl_elf_lazy {
    struct Dwarf *libdw;
    bool has_tried_libdw;
};

struct pfl_elf_file {
    Elf *elf; /* owns the names and the build id */
    uint16_t machine;
    struct pfl_bytes build_id;
    bool is_relocatable; /* a kernel module: addresses count from where its code was put */
    bool is_debug_only;  /* the code was taken out, so its file offsets mean nothing */
    bool has_symtab;
    PFL_VECTOR(struct pfl_segment) segments;
    PFL_VECTOR(struct pfl_elf_section) sections;
    struct pfl_symbols symbols;
    int fd; /* or -1 */
    struct pfl_elf_lazy *lazy;
};

/* These fail with PFL_MALFORMED or PFL_NO_MEMORY, and leave nothing to free then. The descriptor is
 * the file's from then on. The image has to stay, and it is written to. */
int pfl_elf_file_read(struct pfl_elf_file *file, int fd);
int pfl_elf_file_read_image(struct pfl_elf_file *file, char *image, size_t size);
void pfl_elf_file_free(struct pfl_elf_file *file);

/* These give NULL if there is none. A debug section is asked for as "info" or "info.dwo". */
const struct pfl_elf_section *pfl_elf_file_section(const struct pfl_elf_file *file,
                                                   const char *name);
const struct pfl_elf_section *pfl_elf_file_debug_section(const struct pfl_elf_file *file,
                                                         const char *kind);

/* The address that the file's symbols would give to the byte at a file offset. */
bool pfl_elf_file_address(const struct pfl_elf_file *file, uint64_t offset, uint64_t *address);

#endif
