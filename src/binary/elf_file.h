/* What one ELF file says about its code. Only `lazy` changes once it is read. */
#ifndef PFL_BINARY_ELF_FILE_H
#define PFL_BINARY_ELF_FILE_H

#include "binary/symbols.h"

#include <perflens/base.h>

#include <libelf.h>
#include <stdatomic.h>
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
    /* Two threads may read the file. The first to fail writes `trouble`. */
    atomic_bool is_trouble_claimed, has_trouble;
    struct pfl_error trouble;
};

/* These fail with PFL_MALFORMED or PFL_NO_MEMORY, and leave nothing to free then. The descriptor is
 * not needed afterwards. The path and the image have to stay, and the image is written to.
 * A file that cannot be read, or changes meanwhile, is PFL_SYSTEM; only that fills in `err`. */
int pfl_elf_file_read(struct pfl_elf_file *file, int fd, const char *path, struct pfl_error *err);
int pfl_elf_file_read_image(struct pfl_elf_file *file, char *image, size_t size);
void pfl_elf_file_free(struct pfl_elf_file *file);

/* False if the range is not in the file, or if there is trouble. */
bool pfl_elf_file_copy(const struct pfl_elf_file *file, void *to, uint64_t offset, size_t size);
/* To follow a call of libelf or libdw that reads; `failure` is its errno if it failed, else 0.
 * False if there is trouble. */
bool pfl_elf_file_was_read(const struct pfl_elf_file *file, int failure);
/* The first time that the file could not be read, or was no longer what it had been, as a sentence;
 * or NULL. The file may be NULL. */
const char *pfl_elf_file_trouble(const struct pfl_elf_file *file);
/* Fails with PFL_SYSTEM after a `failure` of the machine, or if `fd` is not the file as it was. */
int pfl_elf_file_check(const struct pfl_elf_file *file, int fd, int failure, struct pfl_error *err);

/* These give NULL if there is none. A debug section is asked for as "info" or "info.dwo". */
const struct pfl_elf_section *pfl_elf_file_section(const struct pfl_elf_file *file,
                                                   const char *name);
const struct pfl_elf_section *pfl_elf_file_debug_section(const struct pfl_elf_file *file,
                                                         const char *kind);

/* The address that the file's symbols would give to the byte at a file offset. */
bool pfl_elf_file_address(const struct pfl_elf_file *file, uint64_t offset, uint64_t *address);

#endif
