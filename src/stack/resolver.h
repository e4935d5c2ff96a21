/* The resolver, as its own parts and the layers above see it. Its life and its names are in
 * resolver.c, and its stacks in frames.c. */
#ifndef PFL_STACK_RESOLVER_H
#define PFL_STACK_RESOLVER_H

#include "base/vector.h"
#include "binary/cfi.h"
#include "process/history.h"

#include <perflens/stack.h>

#include <sys/utsname.h>

enum {
    TRAILS = 16,
    TRAIL_LENGTH = 48,
};

/* Where a thread's last unwinding read its stack. The next one mostly reads there too, and a stack
 * copy is never in the CPU's cache yet. */
struct pfl_trail {
    uint64_t addresses[TRAIL_LENGTH];
    size_t count;
};

struct pfl_resolver {
    struct pfl_history *history;
    const struct pfl_reader *reader;     /* NULL for live records: then the history is its own */
    const char *arch;                    /* may be NULL */
    const struct pfl_embedded *embedded; /* the recording's symbols, or NULL */

    /* The sample at hand. */
    const struct pfl_record *record;
    const struct process *process;
    const struct pfl_array *user_chain; /* its deferred part, if that came */
    PFL_VECTOR(struct pfl_frame) frames;
    struct pfl_stack stack;
    bool is_stack_prefetched;

    struct pfl_symbolizer *symbolizer;
    PFL_VECTOR(const struct pfl_binary *) binaries; /* by module index; NULL until loaded */
    size_t build_ids_seen;
    struct pfl_cfi cfi;
    struct pfl_table rules;          /* see unwinder.c */
    struct pfl_trail trails[TRAILS]; /* by the low bits of the tid */
    struct pfl_table jits;           /* see jit.c */
    size_t held_logs;
    const struct pfl_jit_line *embedded_lines; /* NULL until they are needed */
    bool notes_generated_code;                 /* in place of naming it: see jit.h */
    bool out_of_memory; /* while a frame was made, which cannot fail; it sticks */
    struct utsname host;
};

/* For a zeroed resolver. It borrows the reader and the history. */
int pfl_resolver_init(struct pfl_resolver *resolver, const struct pfl_reader *reader,
                      struct pfl_history *history, const struct pfl_symbolizer_options *names,
                      struct pfl_error *err);
void pfl_resolver_free(struct pfl_resolver *resolver);

/* Makes a live sample the one at hand, and lends its thread. Fails as pfl_resolver_stack() does. */
const struct pfl_thread *pfl_resolver_focus(struct pfl_resolver *resolver,
                                            const struct pfl_record *sample, struct pfl_error *err);

/* The stack of the sample at hand. */
const struct pfl_stack *pfl_resolver_walk(struct pfl_resolver *resolver, struct pfl_error *err);

/* Lets the loading of a module's binary begin, ahead of pfl_resolver_binary(). */
int pfl_resolver_prefetch(struct pfl_resolver *resolver, const struct pfl_module *module,
                          struct pfl_error *err);

/* The same for all modules of the last stack, unless `module` is loaded already. For those who name
 * frames as they come, and would otherwise wait for one binary after another. */
int pfl_resolver_prefetch_stack(struct pfl_resolver *resolver, const struct pfl_module *module,
                                struct pfl_error *err);

/* In place of loading one. False if `binary` is NULL, or if memory runs out. */
bool pfl_resolver_set_binary(struct pfl_resolver *resolver, const struct pfl_module *module,
                             const struct pfl_binary *binary);

/* The verdict on a frame in a binary of this status. */
enum pfl_naming pfl_naming_of(enum pfl_binary_status status, bool has_name);

#endif
