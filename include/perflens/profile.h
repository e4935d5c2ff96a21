/* Where the time went: the samples of one or more recordings, named and added up.
 *
 * A profile is a few tables whose entries refer to one another by index. Its strings are interned:
 * equal ones have one address. They are arbitrary bytes, and live as long as the profile. */
#ifndef PERFLENS_PROFILE_H
#define PERFLENS_PROFILE_H

#include "stack.h"
#include "tracepoint.h"

PFL_BEGIN_API

#define PFL_NO_INDEX UINT32_MAX

/* What a recording does not tell is NULL or 0. */
struct pfl_profile_recording {
    const char *host, *arch, *kernel_release;
    uint64_t first_time, last_time; /* of its wanted samples */
    uint64_t first_wall_time;       /* in nanoseconds since 1970 */
};

/* The events of several recordings are one if their names are. */
struct pfl_profile_event {
    const char *name;
    const char *unit; /* of its period: see pfl_attr_unit() */
    uint64_t samples, period;
};

/* The modules of several recordings are one if their paths and build ids are. */
struct pfl_profile_module {
    const char *path, *name;
    struct pfl_build_id build_id;
    const char *problem; /* see pfl_binary_problem() and pfl_binary_warning() */
    enum pfl_module_kind kind;
    enum pfl_binary_status status;
    uint64_t room_to_grow[4];
};

/* A function is the same in every build of its module. */
struct pfl_function {
    const char *module_name; /* NULL for code outside any mapping */
    const char *linker_name; /* NULL for the module's unnamed code */
    /* Demangled, and without parameters unless they alone tell it from another of the profile. */
    const char *name;
};

/* One function's part in one address. Inlining gives an address several frames. */
struct pfl_profile_frame {
    uint64_t offset;  /* in the module; for a caller, that of the call's last byte */
    const char *file; /* NULL if it is not known, or was not asked for */
    uint32_t line;
    uint32_t module;   /* may be PFL_NO_INDEX */
    uint32_t function; /* whose source code this is */
    uint32_t symbol;   /* the function that holds the machine code: another one, if inlined */
    bool is_inlined;
    /* An enum pfl_stack_end. If not 0, this is the outermost frame of a cut stack, "[truncated]".
     */
    uint8_t cut;
};

/* A stack is its innermost frame on top of a shorter stack, which has a lower index. */
struct pfl_profile_stack {
    uint32_t caller; /* may be PFL_NO_INDEX */
    uint32_t frame;
};

/* A thread, for as long as it bears one name. */
struct pfl_profile_thread {
    const char *host; /* NULL if it is not known */
    const char *comm;
    uint32_t pid, tid;
    /* With PFL_WITH_LIFETIMES, in the first recording that has it: when it was made or got the
     * name, and when it exited or lost it. 0 if that was not recorded. */
    uint64_t start_time, end_time;
};

/* The samples that agree in everything but time and weight. */
struct pfl_profile_row {
    uint32_t event, thread;
    uint32_t cpu; /* PFL_NO_ID if it is not known, or was not asked for */
    uint32_t stack;
    uint32_t frame; /* where they were taken; only for precise events not the stack's innermost */
    uint64_t samples, period;
};

struct pfl_profile_sample {
    uint64_t time, period;
    uint32_t row;
    uint32_t trace; /* may be PFL_NO_INDEX */
};

/* The data of a tracepoint, which equal samples share. What it points to lives as long as the
 * profile. */
struct pfl_profile_trace {
    const struct pfl_tracepoint *tracepoint;
    struct pfl_bytes raw;
};

/* What a profile keeps beyond the function and thread of each sample. Each costs time. */
enum pfl_profile_detail {
    PFL_WITH_STACKS = 1 << 0, /* without it, a stack is only the sampled address */
    PFL_WITH_INLINES = 1 << 1,
    PFL_WITH_LINES = 1 << 2,
    PFL_WITH_CPUS = 1 << 3,
    PFL_WITH_ADDRESSES = 1 << 4, /* without it, a frame that has a name may have offset 0 */
    PFL_WITH_SAMPLES = 1 << 5,   /* each sample, so that memory grows with the recording */
    PFL_WITH_TRACES = 1 << 6,    /* needs PFL_WITH_SAMPLES */
    PFL_WITH_LIFETIMES = 1 << 7,
    /* This one saves time and memory: a frame without a name has offset 0. Broken frame pointers
     * give a new address in nearly every sample. */
    PFL_MERGING_UNNAMED = 1 << 8,
};

/* A view has one event, which bears its name and is in nanoseconds. A wait is one sample, under the
 * stack that it began in or else "[no stack]". If the thread could have run on, "[preempted]" is on
 * top. The `frame` of its row is that label, or the innermost frame of user code. */
enum pfl_view {
    PFL_VIEW_EVENTS,  /* none: the events as they were recorded */
    PFL_VIEW_CPU,     /* the first wanted event that is a clock or counts cycles */
    PFL_VIEW_OFF_CPU, /* the time from each switch out to the switch in, or to the end */
    PFL_VIEW_WALL,    /* both */
};

/* "events", "cpu", "off-cpu" or "wall". NULL past the last. */
const char *pfl_view_name(enum pfl_view view);

struct pfl_profile_options {
    size_t size;
    unsigned detail; /* bits of enum pfl_profile_detail */
    bool one_event;  /* only the first event that has samples gets rows; the others, only totals */
    enum pfl_view view; /* pfl_profile_add() fails with PFL_INVALID if a recording cannot give it */
};

struct pfl_profile;

struct pfl_profile *pfl_profile_open(const struct pfl_profile_options *options,
                                     struct pfl_error *err);
void pfl_profile_close(struct pfl_profile *profile);

/* Adds all the wanted samples of a reader, which is not needed afterwards. A damaged recording is
 * no failure: see pfl_reader_damage(). Fails as pfl_sampler_open() and pfl_sampler_next() do, and
 * then the profile can only be closed. */
int pfl_profile_add(struct pfl_profile *profile, struct pfl_reader *reader,
                    const struct pfl_sampler_options *options, struct pfl_error *err);

/* These lend an entry until the profile changes. They give NULL past the last. */
const struct pfl_profile_recording *pfl_profile_recording(const struct pfl_profile *profile,
                                                          size_t index);
const struct pfl_profile_event *pfl_profile_event(const struct pfl_profile *profile, size_t index);
const struct pfl_profile_module *pfl_profile_module(const struct pfl_profile *profile,
                                                    size_t index);
const struct pfl_function *pfl_profile_function(const struct pfl_profile *profile, size_t index);
const struct pfl_profile_frame *pfl_profile_frame(const struct pfl_profile *profile, size_t index);
const struct pfl_profile_stack *pfl_profile_stack(const struct pfl_profile *profile, size_t index);
const struct pfl_profile_thread *pfl_profile_thread(const struct pfl_profile *profile,
                                                    size_t index);
const struct pfl_profile_row *pfl_profile_row(const struct pfl_profile *profile, size_t index);
/* One recording after another, each nearly in time order: see pfl_sampler_next(). */
const struct pfl_profile_sample *pfl_profile_sample(const struct pfl_profile *profile,
                                                    size_t index);
const struct pfl_profile_trace *pfl_profile_trace(const struct pfl_profile *profile, size_t index);

/* With options.one_event, the event that has the rows. PFL_NO_INDEX if none has samples. */
uint32_t pfl_profile_chosen_event(const struct pfl_profile *profile);

/* How far a profile can be trusted. */
const struct pfl_quality *pfl_profile_quality(const struct pfl_profile *profile);

/* What rows can be told apart by, besides their event. */
enum pfl_sort_key {
    PFL_SORT_HOST,
    PFL_SORT_COMM,
    PFL_SORT_PID,
    PFL_SORT_TID,
    PFL_SORT_CPU, /* needs PFL_WITH_CPUS */
    PFL_SORT_DSO,
    PFL_SORT_SYMBOL,
    PFL_SORT_SRCLINE, /* needs PFL_WITH_LINES */
    PFL_SORT_KEY_COUNT,
};

PFL_END_API

#endif
