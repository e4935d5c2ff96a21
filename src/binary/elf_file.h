/* What one ELF file says about its code. Only `lazy` changes once it is read. */
#ifndef PFL_BINARY_ELF_FILE_H
#define PFL_BINARY_ELF_FILE_H

#include "binary/symbols.h"

#include <perflens/base.h>

#include <libelf.h>
#include <sys/stat.h>

struct pfl_segment {
    uint64_t offset, size, address;
};

/* A section that has bytes in the file. */
struct pfl_elf_section {
    const char *name;
    uint64_t offset, size, address;
    bool is_compressed; /* SHF_COMPRESSED */
};

struct pfl_elf_file {
    Elf *elf; /* owns the names and the build id */
    uint16_t machine;
    uint8_t word_size;
    bool swap; /* its byte order is not ours */
    struct pfl_bytes build_id;
    bool is_relocatable; /* a kernel module: addresses count from where its code was put */
    bool is_debug_only;  /* the code was taken out, so its file offsets mean nothing */
    bool has_symtab, has_dwarf;
    uint64_t code_start; /* the lowest address of code */
    PFL_VECTOR(struct pfl_segment) segments;
    PFL_VECTOR(struct pfl_elf_section) sections;
    struct pfl_symbols symbols, stubs;
    struct pfl_elf_lazy *lazy;

    /* Where its bytes are: in `image`, behind `fd`, or else at `path`. */
    const char *image, *path;
    int fd;
    uint64_t size;
    struct stat status;
};

/* What other parts work out on demand, and keep with the file. */
struct pfl_elf_lazy {
    struct pfl_dwarf *dwarf;
    struct Dwarf *libdw;
    struct pfl_elf_file mini_debug;
    char *mini_debug_image;
    uint32_t crc;
    bool has_tried_libdw, has_crc;
};

/* These fail with PFL_MALFORMED or PFL_NO_MEMORY, and leave nothing to free then. The descriptor is
 * not needed afterwards. The path and the image have to stay, and the image is written to. */
int pfl_elf_file_read(struct pfl_elf_file *file, int fd, const char *path);
int pfl_elf_file_read_image(struct pfl_elf_file *file, char *image, size_t size);
void pfl_elf_file_free(struct pfl_elf_file *file);

/* False if the range cannot be read, or the file is no longer what it was. */
bool pfl_elf_file_copy(const struct pfl_elf_file *file, void *to, uint64_t offset, size_t size);

/* These give NULL if there is none. A debug section is asked for as "info" or "info.dwo". */
const struct pfl_elf_section *pfl_elf_file_section(const struct pfl_elf_file *file,
                                                   const char *name);
const struct pfl_elf_section *pfl_elf_file_debug_section(const struct pfl_elf_file *file,
                                                         const char *kind);

/* The address that the file's symbols would give to the byte at a file offset. */
bool pfl_elf_file_address(const struct pfl_elf_file *file, uint64_t offset, uint64_t *address);

#endif
