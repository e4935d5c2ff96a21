/* The distinct modules of a recording, and the build ids that its header gives them.
 * A zeroed catalogue is empty. Functions that give NULL or false have run out of memory. */
#ifndef PFL_PROCESS_MODULES_H
#define PFL_PROCESS_MODULES_H

#include "base/pool.h"

#include <perflens/process.h>

/* Every struct pfl_module of a history is the start of one of these. */
struct pfl_known_module {
    struct pfl_module module;
    uint32_t index; /* counts up from 0 */
};

static inline uint32_t pfl_module_index(const struct pfl_module *module)
{
    return ((const struct pfl_known_module *)module)->index;
}

struct pfl_modules {
    struct pfl_table by_identity;
    struct pfl_table by_path;
    struct pfl_pool strings;
    struct pfl_arena arena;
};

const struct pfl_module *pfl_modules_add_user(struct pfl_modules *modules,
                                              const struct pfl_mmap *mmap);
/* `mmap` names the kernel or one of its modules: see pfl_is_kernel_code(). */
const struct pfl_module *pfl_modules_add_kernel(struct pfl_modules *modules,
                                                const struct pfl_mmap *mmap);
const struct pfl_module *pfl_modules_add_symbol(struct pfl_modules *modules,
                                                const struct pfl_ksymbol *symbol);

/* Without a function, it stands for all the code of a JIT whose names cannot be had. */
const struct pfl_module *pfl_modules_add_generated(struct pfl_modules *modules, const char *path,
                                                   const char *function, uint64_t start,
                                                   uint64_t size);

/* Whether a mapping in kernel mode is of the kernel or a module, and no alias of its entry code. */
static inline bool pfl_is_kernel_code(const char *filename)
{
    return filename[0] == '/' || filename[0] == '[';
}

bool pfl_modules_add_build_id(struct pfl_modules *modules, const struct pfl_build_id_item *item);

/* Of size 0 if the header gives none that is sure to be this module's. */
struct pfl_build_id pfl_modules_build_id(const struct pfl_modules *modules,
                                         const struct pfl_module *module);

void pfl_modules_free(struct pfl_modules *modules);

#endif
