/* The samples of one recording, added up by address. Nothing has a name yet, so that the loop over
 * the samples stays short, and each address is named once. A zeroed tally is empty. */
#ifndef PFL_PROFILE_TALLY_H
#define PFL_PROFILE_TALLY_H

#include "profile/traces.h"
#include "stack/sampler.h"

#include <perflens/profile.h>

/* In place of a module's index. */
#define TALLY_NO_MODULE PFL_NO_INDEX
#define TALLY_CUT (PFL_NO_INDEX - 1)   /* the offset is an enum pfl_stack_end */
#define TALLY_LABEL (PFL_NO_INDEX - 2) /* the offset is an enum tally_label */

enum tally_label {
    TALLY_NO_STACK,
    TALLY_PREEMPTED,
};

/* Of callers only: a row has its own innermost frame. */
struct tally_stack {
    struct tally_call {
        uint64_t offset; /* for a caller, of the call's last byte */
        uint32_t module;
        uint32_t caller; /* a lower index, or PFL_NO_INDEX */
    } key;
};

/* Its key is whole words, since a load that spans two fresh stores stalls. */
struct tally_context {
    struct context_key {
        uint64_t comm, pid_and_tid, cpu_and_event;
    } key;
    struct pfl_thread thread;
    uint32_t cpu, event;
};

struct tally_row {
    struct row_key {
        struct tally_call innermost;
        uint32_t context;
        uint32_t sampled; /* a stack of just the sample's ip; PFL_NO_INDEX if that is `innermost` */
    } key;
    uint64_t samples, period;
};

/* A sample on its way into the rows. They outgrow the CPU's caches, so samples are added in
 * batches, whose misses overlap. */
struct tally_entry {
    struct row_key key;
    uint64_t time, period;
    const struct pfl_module *module;
};

enum {
    TALLY_BATCH = 128,
    CONTEXT_HINTS = 256,
};

struct pfl_tally {
    unsigned detail;
    struct pfl_table stacks, contexts, rows;
    struct tally_entry batch[TALLY_BATCH];
    size_t batch_size;
    uint32_t context_hints[CONTEXT_HINTS];
    struct known_chain *known_chains;              /* a cache */
    PFL_VECTOR(const struct pfl_module *) modules; /* by index; NULL unless a frame is in it */
    bool has_overflowed;                           /* a sum of periods has */
    uint64_t first_time, last_time;                /* 0 if no sample has a time */
    PFL_VECTOR(struct pfl_profile_sample) samples;
    struct pfl_traces *traces; /* to add to, or NULL */
};

/* Reads to the end, which may be a damaged one. */
int pfl_tally_scan(struct pfl_tally *tally, struct pfl_sampler *sampler, struct pfl_error *err);
void pfl_tally_free(struct pfl_tally *tally);

/* The steps of that scan, for one that weighs samples its own way. They fill in an entry, of event
 * 0, from the sampler's last sample, and are false if memory runs out. */
bool pfl_tally_set_context(struct pfl_tally *tally, struct tally_entry *entry,
                           const struct pfl_thread *thread, const struct pfl_sample *sample);
bool pfl_tally_set_stack(struct pfl_tally *tally, struct pfl_sampler *sampler,
                         struct tally_entry *entry);
/* Every wait ends in the scheduler, so this one counts as taken where user code entered the kernel.
 */
bool pfl_tally_set_waiting_stack(struct pfl_tally *tally, struct pfl_sampler *sampler,
                                 struct tally_entry *entry);
/* A label as the whole stack, or on top of the stack so far. */
void pfl_tally_set_label(struct tally_entry *entry, enum tally_label label);
bool pfl_tally_call_label(struct pfl_tally *tally, struct pfl_sampler *sampler,
                          struct tally_entry *entry, enum tally_label label);
bool pfl_tally_add(struct pfl_tally *tally, struct pfl_sampler *sampler,
                   const struct tally_entry *entry);
int pfl_tally_finish(struct pfl_tally *tally, struct pfl_sampler *sampler, struct pfl_error *err);

#endif
