/* A profile's life and its tables. */
#include "profile/profile.h"

#include "base/error.h"
#include "base/options.h"

#include <stdlib.h>

/* The key is the members up to and including `last`. */
#define KEY_SIZE(entry, last) (offsetof(__typeof__(*(entry)), last) + sizeof((entry)->last))
#define ADD(profile, table, entry, last) \
    pfl_profile_add_entry(profile, &(profile)->table, entry, sizeof *(entry), KEY_SIZE(entry, last))

struct pfl_profile *pfl_profile_open(const struct pfl_profile_options *options,
                                     struct pfl_error *err)
{
    struct pfl_profile_options ours;
    if (pfl_options_copy(&ours, sizeof ours, options, err) < 0)
        return NULL;
    if (!pfl_view_name(ours.view)) {
        (void)pfl_fail(err, PFL_INVALID, "options.view is no enum pfl_view");
        return NULL;
    }
    struct pfl_profile *profile = calloc(1, sizeof *profile);
    if (!profile) {
        (void)pfl_fail_memory(err);
        return NULL;
    }
    profile->options = ours;
    profile->chosen_event = PFL_NO_INDEX;
    profile->quality.is_complete = true;
    return profile;
}

void pfl_profile_close(struct pfl_profile *profile)
{
    if (!profile)
        return;
#define FREE_TABLE(name, table, type) pfl_table_free(&profile->table);
    PFL_PROFILE_TABLES(FREE_TABLE)
    pfl_table_free(&profile->namesakes);
    pfl_pool_free(&profile->strings);
    pfl_buffer_close(&profile->scratch, NULL);
    free(profile->samples.items);
    free(profile->recordings.items);
    pfl_traces_free(&profile->traces);
    free(profile);
}

#define DEFINE_ACCESSOR(name, table, type)                                            \
    type const *pfl_profile_##name(const struct pfl_profile *profile, size_t index)   \
    {                                                                                 \
        return index < profile->table.count ? pfl_##name##_at(profile, index) : NULL; \
    }
PFL_PROFILE_TABLES(DEFINE_ACCESSOR)

const struct pfl_profile_sample *pfl_profile_sample(const struct pfl_profile *profile, size_t index)
{
    return index < profile->samples.count ? &profile->samples.items[index] : NULL;
}

const struct pfl_profile_trace *pfl_profile_trace(const struct pfl_profile *profile, size_t index)
{
    return index < profile->traces.table.count ? pfl_trace_at(&profile->traces, index) : NULL;
}

const struct pfl_profile_recording *pfl_profile_recording(const struct pfl_profile *profile,
                                                          size_t index)
{
    return index < profile->recordings.count ? &profile->recordings.items[index] : NULL;
}

uint32_t pfl_profile_chosen_event(const struct pfl_profile *profile)
{
    return profile->chosen_event;
}

const struct pfl_quality *pfl_profile_quality(const struct pfl_profile *profile)
{
    return &profile->quality;
}

const char *pfl_profile_intern(struct pfl_profile *profile, const char *text)
{
    if (!text)
        return NULL;
    const char *interned = pfl_pool_string(&profile->strings, text);
    profile->out_of_memory |= !interned;
    return interned ? interned : "";
}

uint32_t pfl_profile_add_event(struct pfl_profile *profile, const char *name, const char *unit)
{
    struct pfl_profile_event event = {.name = name, .unit = unit};
    return ADD(profile, events, &event, unit);
}

uint32_t pfl_profile_add_module(struct pfl_profile *profile,
                                const struct pfl_profile_module *module)
{
    return ADD(profile, modules, module, build_id);
}

uint32_t pfl_profile_add_frame(struct pfl_profile *profile, const struct pfl_profile_frame *frame)
{
    return ADD(profile, frames, frame, cut);
}

uint32_t pfl_profile_add_stack(struct pfl_profile *profile, uint32_t caller, uint32_t frame)
{
    struct pfl_profile_stack stack = {caller, frame};
    const struct pfl_profile_stack *entry =
        pfl_table_child(&profile->stacks, sizeof stack, &stack, sizeof stack, caller);
    profile->out_of_memory |= !entry;
    return entry ? PFL_TABLE_INDEX(&profile->stacks, const struct pfl_profile_stack, entry) : 0;
}

uint32_t pfl_profile_add_thread(struct pfl_profile *profile,
                                const struct pfl_profile_thread *thread)
{
    return ADD(profile, threads, thread, tid);
}

uint32_t pfl_profile_add_row(struct pfl_profile *profile, const struct pfl_profile_row *row)
{
    size_t known = profile->rows.count;
    uint32_t index = ADD(profile, rows, row, frame);
    if (index < known) {
        pfl_row_at(profile, index)->samples += row->samples;
        pfl_row_at(profile, index)->period += row->period;
    }
    return index;
}

void pfl_profile_expect_stack(const struct pfl_profile *profile, uint32_t caller, uint32_t frame)
{
    struct pfl_profile_stack stack = {caller, frame};
    pfl_table_prefetch_key(&profile->stacks, &stack, sizeof stack);
}

void pfl_profile_expect_row(const struct pfl_profile *profile, const struct pfl_profile_row *row)
{
    pfl_table_prefetch_key(&profile->rows, row, KEY_SIZE(row, frame));
}

uint32_t pfl_profile_add_cut(struct pfl_profile *profile, enum pfl_stack_end end)
{
    uint32_t function = pfl_profile_add_function(profile, NULL, "[truncated]");
    struct pfl_profile_frame frame = {
        .module = PFL_NO_INDEX, .function = function, .symbol = function, .cut = (uint8_t)end};
    return pfl_profile_add_frame(profile, &frame);
}
