/* One search for a module's names. It tries one place after another until a place is accepted, and
 * remembers the most telling reason for which one was refused. */
#ifndef PFL_BINARY_SEARCH_H
#define PFL_BINARY_SEARCH_H

#include "binary/debug_files.h"

#include <perflens/binary.h>

#include <sys/utsname.h>

struct pfl_binary {
    enum pfl_binary_status status;
    const char *problem, *warning;
    const char *trouble; /* as the store's; it may be the real cause of those two */
    /* A module offset becomes an address through the segments of `layout`, if there is one, and
     * else by taking off `shift`. */
    const struct pfl_elf_file *layout;
    uint64_t shift;
    uint64_t end;                          /* if not 0, the offset from which there are no names */
    const struct pfl_symbols *tables[3];   /* asked in this order; any may be NULL */
    const struct pfl_elf_file *debug;      /* has the debug sections, or is NULL */
    struct pfl_dwarf *dwarf;               /* of `debug` */
    const struct pfl_jit_lines *jit_lines; /* of its one function, or NULL */
    struct pfl_overlay *overlay;           /* if set, it gives the names: see overlay.h */
};

#define PFL_HIDDEN_FROM_RECORDING                                                       \
    "the kernel hid its addresses from the recording: record as root, with the sysctl " \
    "kernel.kptr_restrict below 2"

/* What holds for every search of one symbolizer. */
struct pfl_search_settings {
    struct pfl_symbolizer_options options;
    struct pfl_origin origin;
    struct utsname host;
};

const struct pfl_search_settings *pfl_symbolizer_settings(const struct pfl_symbolizer *symbolizer);

struct pfl_search {
    const struct pfl_search_settings *settings;
    struct pfl_store *store;
    const struct pfl_module *module;
    struct pfl_binary result;
};

/* Keeps a sentence as the problem, unless an earlier one tells as much. Always false. */
#define pfl_search_refuse(search, status, ...) \
    (pfl_search_note_problem(search, status, pfl_store_format((search)->store, __VA_ARGS__)), false)

static inline void pfl_search_note_problem(struct pfl_search *search, enum pfl_binary_status status,
                                           const char *problem)
{
    const struct pfl_binary *earlier = &search->result;
    if (!earlier->problem || (earlier->status == PFL_BINARY_MISSING && status != earlier->status))
        search->result = (struct pfl_binary){.status = status, .problem = problem};
}

static inline bool pfl_search_host_has_recorded_release(const struct pfl_search *search)
{
    const char *release = search->settings->origin.kernel_release;
    return release && strcmp(release, search->settings->host.release) == 0;
}

/* Where the debug files of a binary may be. `process_root` may be NULL. */
struct pfl_debug_places pfl_search_places(struct pfl_search *search, const char *path,
                                          const char *process_root);
/* Adds to an accepted result the symbols and DWARF of the file, or of its debug file. */
void pfl_search_take_debug_info(struct pfl_search *search, const struct pfl_elf_file *file,
                                const struct pfl_debug_places *places);

/* Each is true if it accepted a place, and leaves a result either way. */
bool pfl_search_file(struct pfl_search *search);
bool pfl_search_vdso(struct pfl_search *search);
bool pfl_search_kernel(struct pfl_search *search);
bool pfl_search_vmlinux(struct pfl_search *search);
bool pfl_search_kernel_module(struct pfl_search *search, const struct pfl_module *kernel);

#endif
