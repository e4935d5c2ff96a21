/* Makes a recording self-contained, as its records go by: stack copies become plain call chains,
 * and the places that samples hit are named in a feature section. See docs/embedded-symbols.md. */
#ifndef PFL_RECORDING_EMBEDDER_H
#define PFL_RECORDING_EMBEDDER_H

#include "base/buffer.h"
#include "stack/resolver.h"

#include <perflens/writer.h>

struct pfl_embedded_hit {
    struct pfl_hit_key {
        uint64_t module, offset; /* the module's index */
    } key;
};

/* Set the first three members, and zero the rest. */
struct pfl_embedder {
    struct pfl_resolver *resolver; /* borrowed; it names no generated code afterwards */
    bool unwinds;                  /* otherwise no attr and no sample changes */
    bool notes_places;             /* otherwise there is no section */

    uint64_t stacks[PFL_STACK_END_COUNT]; /* the samples that were unwound, by how they ended */

    struct pfl_table hits, printers;
    PFL_VECTOR(const struct pfl_module *) modules; /* by index; NULL for one that was not hit */

    /* Of the sample that was changed last. */
    struct pfl_attr attr;
    PFL_VECTOR(uint64_t) chain;
    struct pfl_buffer encoded;
};

/* Changes an event's attr to the one that its samples are written with. Says whether it did. */
bool pfl_embedder_change_attr(const struct pfl_embedder *embedder, struct pfl_attr *attr);

/* Show it every record that is to be written, in time order, once the resolver has seen it.
 * Gives the bytes to write: the record's own, or new ones that are lent until the next call. */
int pfl_embedder_add(struct pfl_embedder *embedder, const struct pfl_record *record,
                     struct pfl_bytes *bytes, struct pfl_error *err);

/* The same for a caller that encodes. Returns 1 if it changed the record's attr and fields, which
 * then borrow from the embedder until the next call; or 0. */
int pfl_embedder_change(struct pfl_embedder *embedder, struct pfl_record *record,
                        struct pfl_error *err);

/* Names the places, and gives the writer the section. perf rejects that in the pipe format. */
int pfl_embedder_finish(struct pfl_embedder *embedder, struct pfl_writer *writer,
                        struct pfl_error *err);

/* Afterwards: a sentence for each binary that was not there to be read in full. With `tells_all`,
 * also for code that never had names. `notice` may be NULL. */
void pfl_embedder_tell_problems(const struct pfl_embedder *embedder, bool tells_all,
                                void (*notice)(void *context, const char *sentence), void *context);

void pfl_embedder_free(struct pfl_embedder *embedder);

#endif
