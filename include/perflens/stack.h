/* From a recording to its samples, from a sample to its frames, and from a frame to its name. */
#ifndef PERFLENS_STACK_H
#define PERFLENS_STACK_H

#include "select.h"

PFL_BEGIN_API

struct pfl_frame {
    uint64_t address;
    uint64_t offset;                 /* in the module; without one, the address again */
    const struct pfl_module *module; /* NULL if nothing was mapped; lives as long as the sampler */
    enum pfl_cpumode mode;
    bool is_return_address; /* then the call is at offset - 1, which may be another function */
};

enum pfl_stack_end {
    PFL_STACK_WHOLE,          /* as far as the kernel could follow it */
    PFL_STACK_TOO_DEEP,       /* cut at the kernel's limit on frames */
    PFL_STACK_NOT_UNWOUND,    /* its user part was recorded as a stack dump or as branches */
    PFL_STACK_USER_PART_LOST, /* its user part was deferred, and never came */
    PFL_STACK_END_COUNT,
};

struct pfl_stack {
    const struct pfl_frame *frames; /* the innermost first */
    size_t count;                   /* at least 1 */
    enum pfl_stack_end end;
};

/* What became of the attempt to name a frame. */
enum pfl_naming {
    PFL_NAMED,
    PFL_NAMED_UNVERIFIED, /* from a binary that could not be compared with the recorded one */
    PFL_UNNAMED_NO_MAPPING,
    PFL_UNNAMED_NO_SYMBOL,
    PFL_UNNAMED_MISSING, /* these four as in enum pfl_binary_status */
    PFL_UNNAMED_MISMATCH,
    PFL_UNNAMED_HIDDEN,
    PFL_UNNAMED_NO_FILE,
    PFL_NAMING_COUNT,
};

/* How far an answer can be trusted. The arrays have room to grow. */
struct pfl_quality {
    bool is_complete; /* no recording was damaged */
    uint64_t lost;    /* as in struct pfl_losses */
    uint64_t throttles;
    uint64_t stacks[16]; /* the samples, by enum pfl_stack_end */
    uint64_t frames[16]; /* their frames, inlined ones apart, by enum pfl_naming */
};

struct pfl_sampler_options {
    size_t size;
    const struct pfl_filter *filter; /* must outlive the sampler */
    const struct pfl_symbolizer_options *names;
};

/* Gives the wanted samples of a reader, each in the address space of its own moment. */
struct pfl_sampler;

/* The reader must be in time order, and outlive the sampler. Fails as pfl_selector_open() and
 * pfl_symbolizer_open() do. */
struct pfl_sampler *pfl_sampler_open(struct pfl_reader *reader,
                                     const struct pfl_sampler_options *options,
                                     struct pfl_error *err);
/* Takes NULL. */
void pfl_sampler_close(struct pfl_sampler *sampler);

/* As pfl_selector_next(), but only for samples that have a weight. One whose user stack is deferred
 * comes when that does, and so after later samples of other threads. */
int pfl_sampler_next(struct pfl_sampler *sampler, const struct pfl_selected **sample,
                     struct pfl_error *err);

/* Where the last sample was taken. */
struct pfl_frame pfl_sampler_frame(struct pfl_sampler *sampler);

/* The last sample's stack, lent until the next sample; without a call chain, its one frame. A
 * precise sample's chain may begin a few instructions after that frame. NULL if memory runs out. */
const struct pfl_stack *pfl_sampler_stack(struct pfl_sampler *sampler, struct pfl_error *err);

/* A module's binary, loaded on first use. NULL if memory runs out. */
const struct pfl_binary *pfl_sampler_binary(struct pfl_sampler *sampler,
                                            const struct pfl_module *module, struct pfl_error *err);

/* The demangled name of a frame's function, lent until the next call. Returns 1, or 0 if the frame
 * has no name. */
int pfl_sampler_name(struct pfl_sampler *sampler, const struct pfl_frame *frame, const char **name,
                     struct pfl_error *err);

PFL_END_API

#endif
