/* One perf map or jitdump, as jit.c and jit_embedded.c see it. */
#ifndef PFL_STACK_JIT_STATE_H
#define PFL_STACK_JIT_STATE_H

#include "binary/jit_search.h"
#include "stack/resolver.h"

struct jit {
    struct jit_key {
        uint32_t pid;
        uint32_t is_embedded; /* it comes from the recording, and not from a file */
        uint64_t dump;        /* the address of its jitdump's module, or 0 */
    } key;
    bool is_met, is_searched;

    /* As they were when a frame first needed it. */
    const struct pfl_module *dump;
    uint64_t dump_time;
    bool is_recorded_on_monotonic;

    const char *path;
    const struct pfl_module *refusal; /* for all its code, if its log was refused */
    bool is_listed;                   /* by the embedded symbols, if only to say that it is empty */
    struct pfl_jit_log log;
    size_t applied;                    /* how many of the codes are in the space */
    struct pfl_space *space;           /* the upper half of an offset is an index into the codes */
    const struct pfl_module **modules; /* for each code; NULL until it is needed */
    bool *is_overlapped;               /* for each code: by a later one that has been applied */
    struct pfl_table answers; /* by address: searching a large space takes many cache misses */

    /* While code is only noted. */
    struct pfl_table hits;
    struct pfl_jit_hold hold;
};

struct jit_hit {
    uint64_t key; /* an address */
};

/* These are false if memory runs out. */

/* Reads the log, or learns that it is refused or absent. */
bool pfl_jit_read(struct pfl_resolver *resolver, struct jit *jit);
/* Its half for the embedded symbols. Sets `*refusal` if they tell of one. */
bool pfl_jit_read_embedded(struct pfl_resolver *resolver, struct jit *jit,
                           const struct pfl_binary **refusal);

void pfl_jit_free(struct jit *jit);

#endif
