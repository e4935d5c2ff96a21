/* A profile's tables, as those who fill them and the exports see them.
 *
 * Lack of memory sticks in `out_of_memory`. The functions that add an entry then give index 0 or an
 * empty string, which must be checked for before anything is looked up. */
#ifndef PFL_PROFILE_PROFILE_H
#define PFL_PROFILE_PROFILE_H

#include "base/buffer.h"
#include "base/pool.h"
#include "base/vector.h"
#include "profile/traces.h"

#include <perflens/profile.h>

struct pfl_profile {
    struct pfl_profile_options options;
    struct pfl_pool strings;
    /* Each of its public struct, whose first members are the key. */
    struct pfl_table events, modules, functions, frames, stacks, threads, rows;
    PFL_VECTOR(struct pfl_profile_sample) samples;
    PFL_VECTOR(struct pfl_profile_recording) recordings;
    struct pfl_traces traces;
    uint32_t chosen_event;
    struct pfl_quality quality;

    struct pfl_table namesakes; /* see functions.c */
    bool omits_parameters;      /* a function's name must not depend on those that come later */
    struct pfl_buffer scratch;
    bool out_of_memory;
};

#define PFL_PROFILE_TABLES(X)                     \
    X(event, events, struct pfl_profile_event)    \
    X(module, modules, struct pfl_profile_module) \
    X(function, functions, struct pfl_function)   \
    X(frame, frames, struct pfl_profile_frame)    \
    X(stack, stacks, struct pfl_profile_stack)    \
    X(thread, threads, struct pfl_profile_thread) \
    X(row, rows, struct pfl_profile_row)

/* pfl_row_at(profile, index) and its like, for an index that is known to be good. */
#define PFL_DEFINE_AT(name, table, type)                                                          \
    PFL_INLINE __typeof__(type) *pfl_##name##_at(const struct pfl_profile *profile, size_t index) \
    {                                                                                             \
        return PFL_TABLE_AT(&profile->table, type, index);                                        \
    }
PFL_PROFILE_TABLES(PFL_DEFINE_AT)

static inline bool pfl_is_kernel_kind(enum pfl_module_kind kind)
{
    return kind == PFL_MODULE_KERNEL || kind == PFL_MODULE_KERNEL_MODULE ||
           kind == PFL_MODULE_KERNEL_SYMBOL;
}

/* Whether it is user code from an ELF file, so that its offsets are those of the file. */
static inline bool pfl_is_file_kind(enum pfl_module_kind kind)
{
    return kind == PFL_MODULE_FILE || kind == PFL_MODULE_VDSO;
}

static inline bool pfl_is_kernel_code_at(const struct pfl_profile *profile,
                                         const struct pfl_profile_frame *frame)
{
    return frame->module != PFL_NO_INDEX &&
           pfl_is_kernel_kind(pfl_module_at(profile, frame->module)->kind);
}

/* Whether its period is a time. */
static inline bool pfl_is_clock(const struct pfl_profile_event *event)
{
    return strcmp(event->unit, "ns") == 0;
}

/* NULL for NULL. */
const char *pfl_profile_intern(struct pfl_profile *profile, const char *text);

/* Each finds the equal entry or adds one, and gives its index. Strings are interned already. */
uint32_t pfl_profile_add_event(struct pfl_profile *profile, const char *name, const char *unit);
uint32_t pfl_profile_add_module(struct pfl_profile *profile,
                                const struct pfl_profile_module *module);
uint32_t pfl_profile_add_frame(struct pfl_profile *profile, const struct pfl_profile_frame *frame);
uint32_t pfl_profile_add_stack(struct pfl_profile *profile, uint32_t caller, uint32_t frame);
uint32_t pfl_profile_add_thread(struct pfl_profile *profile,
                                const struct pfl_profile_thread *thread);
/* Adds the weights to those that the row has. */
uint32_t pfl_profile_add_row(struct pfl_profile *profile, const struct pfl_profile_row *row);
/* `linker_name` need not be interned. */
uint32_t pfl_profile_add_function(struct pfl_profile *profile, const char *module_name,
                                  const char *linker_name);
/* The interned name; or `linker_name` itself, if that is not mangled. */
const char *pfl_profile_demangle(struct pfl_profile *profile, const char *linker_name,
                                 enum pfl_name_style style);
/* The frame "[truncated]". */
uint32_t pfl_profile_add_cut(struct pfl_profile *profile, enum pfl_stack_end end);

/* Hints to the CPU that these are soon to be added. */
void pfl_profile_expect_stack(const struct pfl_profile *profile, uint32_t caller, uint32_t frame);
void pfl_profile_expect_row(const struct pfl_profile *profile, const struct pfl_profile_row *row);

/* For the functions that add: `entry` begins with its key, which has no padding. */
PFL_INLINE uint32_t pfl_profile_add_entry(struct pfl_profile *profile, struct pfl_table *table,
                                          const void *entry, size_t size, size_t key_size)
{
    size_t known = table->count;
    char *found = pfl_table_get(table, size, entry, key_size);
    profile->out_of_memory |= !found;
    if (table->count > known)
        memcpy(found, entry, size);
    return found ? (uint32_t)((size_t)(found - (char *)table->entries) / size) : 0;
}

#endif
