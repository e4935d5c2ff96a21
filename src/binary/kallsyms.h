/* The text of /proc/kallsyms as symbol tables. They do not change once they are parsed. */
#ifndef PFL_BINARY_KALLSYMS_H
#define PFL_BINARY_KALLSYMS_H

#include "base/pool.h"
#include "binary/symbols.h"

enum {
    PFL_SMALLEST_PAGE = 4096, /* KASLR and the module loader move code by whole pages */
};

struct pfl_kallsyms {
    struct pfl_symbols kernel;
    struct pfl_symbols generated;           /* ftrace trampolines and kprobe pages */
    struct pfl_pool module_tags;            /* "[ext4]" */
    PFL_VECTOR(struct pfl_symbols) modules; /* by the id of the tag */
    uint64_t etext, edata, einittext;       /* 0 if they are not listed */
    bool lists_zeros;                       /* symbols at address 0, which are left out */
};

/* `kallsyms` starts zeroed. The text, which a NUL must follow, is cut into the names, so it has to
 * stay. Lines that make no sense are skipped. False when memory runs out. */
bool pfl_kallsyms_parse(struct pfl_kallsyms *kallsyms, char *text, size_t size);
void pfl_kallsyms_free(struct pfl_kallsyms *kallsyms);

/* The symbols with a tag such as "[ext4]", or NULL. */
const struct pfl_symbols *pfl_kallsyms_module(const struct pfl_kallsyms *kallsyms, const char *tag);

#endif
