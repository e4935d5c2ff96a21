/* Everything that has been read, so that no file is read twice. What the store lends never moves,
 * and lives until the store is freed. Only the lazy parts of ELF files change. A zeroed store is
 * empty.
 *
 * Lack of memory sticks in `out_of_memory`, and otherwise looks like a file that is not there, so
 * that a search through many places checks once, at its end. So does `trouble`. */
#ifndef PFL_BINARY_STORE_H
#define PFL_BINARY_STORE_H

#include "binary/debuginfod.h"
#include "binary/elf_file.h"
#include "binary/kallsyms.h"

struct pfl_store {
    struct pfl_arena arena;
    struct pfl_table elf_files;
    PFL_VECTOR(struct pfl_stored_kallsyms *) kallsyms;
    struct pfl_elf_file own_vdso;
    struct pfl_debuginfod debuginfod;
    const char *users_kallsyms; /* the one path that may be a pipe, or NULL */
    bool out_of_memory;
    const char *trouble; /* why a file that may well be there could not be read, or NULL */
};

/* What the file system says of a file, to compare with a recording. */
struct pfl_file_facts {
    uint64_t inode;
    uint32_t generation; /* 0 if the file system does not tell */
    bool is_on_overlay;
    int64_t modified_ns;
};

/* These return NULL after a failure, and say why in `why`. */
const struct pfl_elf_file *pfl_store_elf_file(struct pfl_store *store, const char *path,
                                              struct pfl_file_facts *facts, struct pfl_error *why);
const struct pfl_kallsyms *pfl_store_kallsyms(struct pfl_store *store, const char *path,
                                              struct pfl_error *why);

/* The vdso of this process, or NULL. */
const struct pfl_elf_file *pfl_store_own_vdso(struct pfl_store *store);

/* The build id in a file of bare ELF notes, such as /sys/kernel/notes. Empty if there is none. */
struct pfl_bytes pfl_store_noted_build_id(struct pfl_store *store, const char *path);

void pfl_store_free(struct pfl_store *store);

/* Zeroed memory, or NULL. */
void *pfl_store_allocate(struct pfl_store *store, size_t size);

/* Text in the store's arena. When memory runs out it is "", which names no file. */
#define pfl_store_format(store, ...) \
    pfl_store_checked_text(store, pfl_arena_format(&(store)->arena, __VA_ARGS__))
const char *pfl_store_checked_text(struct pfl_store *store, const char *text);
const char *pfl_store_hex(struct pfl_store *store, struct pfl_bytes bytes);
/* The path as seen from a folder, which may be NULL. */
const char *pfl_store_join(struct pfl_store *store, const char *folder, const char *path);
/* What comes before the last slash. */
const char *pfl_store_folder(struct pfl_store *store, const char *path);

#endif
