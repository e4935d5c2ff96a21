/* From a recording to its samples, from a sample to its frames, and from a frame to its name. */
#ifndef PERFLENS_STACK_H
#define PERFLENS_STACK_H

#include "select.h"

PFL_BEGIN_API

struct pfl_frame {
    uint64_t address;
    uint64_t offset;                 /* in the module; without one, the address again */
    const struct pfl_module *module; /* NULL if nothing was mapped; lives as long as the resolver */
    enum pfl_cpumode mode;
    bool is_return_address; /* then the call is at offset - 1, which may be another function */
    uint64_t room_to_grow[1];
};

/* Why a stack ends. One that is cut has only frames that are certain. */
enum pfl_stack_end {
    PFL_STACK_WHOLE,          /* or, for a chain of frame pointers, as far as the kernel got */
    PFL_STACK_TOO_DEEP,       /* cut at the kernel's limit on frames */
    PFL_STACK_NOT_UNWOUND,    /* its stack copy is neither of x86-64 nor of AArch64 */
    PFL_STACK_USER_PART_LOST, /* its user part was deferred, and never came */
    PFL_STACK_COPY_TOO_SHORT, /* the caller lies beyond the copy of the stack */
    PFL_STACK_NO_UNWIND_DATA, /* its outermost frame has neither CFI nor a frame pointer */
    PFL_STACK_BINARY_MISSING, /* that frame's binary is missing, or is another build */
    PFL_STACK_BRANCHES_FULL,  /* the CPU had no more branch records (LBR) */
    PFL_STACK_COPY_FAILED,    /* the kernel could not read the stack that far */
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
    uint64_t room_to_grow[8];
};

/* Gives samples their stacks, and frames their names. A sampler has one for its recording; open one
 * for the live records of this machine. */
struct pfl_resolver;

/* Fails as pfl_symbolizer_open() does. */
struct pfl_resolver *pfl_resolver_open(const struct pfl_symbolizer_options *names,
                                       struct pfl_error *err);
/* Not for a sampler's. */
void pfl_resolver_close(struct pfl_resolver *resolver);

/* Show one that you opened every record, in time order: it follows their processes and mappings. */
int pfl_resolver_apply(struct pfl_resolver *resolver, const struct pfl_record *record,
                       struct pfl_error *err);
/* A sample's stack, from its call chain, its stack copy or its branches; with none of them, its one
 * frame. A precise sample's chain may begin a few instructions after its ip. The stack is lent
 * until the next one. NULL for another record, or if memory runs out. */
const struct pfl_stack *pfl_resolver_stack(struct pfl_resolver *resolver,
                                           const struct pfl_record *sample, struct pfl_error *err);

/* The demangled name of a frame's function, lent until the next call. Returns 1, or 0 if the frame
 * has no name. */
int pfl_resolver_name(struct pfl_resolver *resolver, const struct pfl_frame *frame,
                      const char **name, struct pfl_error *err);
/* A frame's inlined calls and source lines: see pfl_symbolizer_frames(). */
int pfl_resolver_describe(struct pfl_resolver *resolver, const struct pfl_frame *frame,
                          enum pfl_detail detail, const struct pfl_source_frame **frames,
                          struct pfl_error *err);
/* A module's binary, loaded on first use. NULL if memory runs out. */
const struct pfl_binary *pfl_resolver_binary(struct pfl_resolver *resolver,
                                             const struct pfl_module *module,
                                             struct pfl_error *err);
/* Its parts, which live as long as it does. */
struct pfl_history *pfl_resolver_history(struct pfl_resolver *resolver);
struct pfl_symbolizer *pfl_resolver_symbolizer(struct pfl_resolver *resolver);

struct pfl_sampler_options {
    size_t size;
    const struct pfl_filter *filter; /* must outlive the sampler */
    const struct pfl_symbolizer_options *names;
    bool gives_other_records; /* also the wanted records that are no samples, in their places */
};

/* Gives the wanted samples of a reader, each in the address space of its own moment. */
struct pfl_sampler;

/* The reader must be in time order, and outlive the sampler. Fails as pfl_selector_open() and
 * pfl_symbolizer_open() do. */
struct pfl_sampler *pfl_sampler_open(struct pfl_reader *reader,
                                     const struct pfl_sampler_options *options,
                                     struct pfl_error *err);
void pfl_sampler_close(struct pfl_sampler *sampler);

/* As pfl_selector_next(), but only for samples that have a weight. One whose user stack is deferred
 * comes when that does, and so after later samples of other threads. After another record, there is
 * no "last sample" to ask about. */
int pfl_sampler_next(struct pfl_sampler *sampler, const struct pfl_selected **sample,
                     struct pfl_error *err);

/* Where the last sample was taken. */
struct pfl_frame pfl_sampler_frame(struct pfl_sampler *sampler);

/* The last sample's stack, as pfl_resolver_stack() gives it, and with its deferred part. */
const struct pfl_stack *pfl_sampler_stack(struct pfl_sampler *sampler, struct pfl_error *err);
/* For the names of those frames. It lives as long as the sampler. */
struct pfl_resolver *pfl_sampler_resolver(struct pfl_sampler *sampler);

PFL_END_API

#endif
