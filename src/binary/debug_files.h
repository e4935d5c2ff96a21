/* Finds the files that hold what was stripped from a binary. */
#ifndef PFL_BINARY_DEBUG_FILES_H
#define PFL_BINARY_DEBUG_FILES_H

#include "binary/store.h"

/* Where to look. The strings live as long as the store. */
struct pfl_debug_places {
    struct pfl_store *store;
    const char *cache;        /* perf's build-id cache, or NULL */
    const char *root;         /* the symfs folder, or "" */
    const char *process_root; /* "/proc/PID/root" if the binary was found through it, or NULL */
    const char *binary_path;  /* as recorded */
};

/* All of these give NULL if they find no such file. */

/* The ELF file at an absolute path of the recorded machine. */
const struct pfl_elf_file *pfl_debug_file_at(const struct pfl_debug_places *places,
                                             const char *path);

/* `suffix` is "/elf", "/debug", "/vdso", or "" for the cache's old layout. */
const struct pfl_elf_file *pfl_find_cached_file(const struct pfl_debug_places *places,
                                                const struct pfl_build_id *id, const char *suffix);

/* Another file of the same build that has DWARF, or else the symbols that `stripped` lacks.
 * `id` is the one that the cache knows it by. Sets `warning` if it finds only a wrong file. */
const struct pfl_elf_file *pfl_find_debug_file(const struct pfl_debug_places *places,
                                               const struct pfl_elf_file *stripped,
                                               const struct pfl_build_id *id, const char **warning);

/* The file that .gnu_debugaltlink or .debug_sup asks for. Sets `name` to the path given there. */
const struct pfl_elf_file *pfl_find_supplement(const struct pfl_debug_places *places,
                                               const struct pfl_elf_file *file, const char **name);

#endif
