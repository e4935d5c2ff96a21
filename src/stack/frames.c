/* From a sample's call chain to frames. */
#include "stack/frames.h"

enum {
    DEFAULT_MAX_STACK = 127, /* kernel.perf_event_max_stack */
};

struct pfl_frame pfl_sampler_frame(struct pfl_sampler *sampler)
{
    return pfl_sampled_frame(sampler);
}

/* The first address of each mode is where that mode was interrupted; the others are returns. */
static struct pfl_frame *add_chain(struct pfl_sampler *sampler, struct pfl_frame *frame,
                                   struct pfl_array chain, enum pfl_cpumode mode)
{
    bool is_return_address = false;
    chain.stride = 8;
    for (size_t i = 0; i < chain.count; i++) {
        uint64_t address = pfl_number_at(&chain, i);
        if (address >= PFL_CONTEXT_FIRST) {
            mode = mode_after(address);
            is_return_address = false;
        } else {
            *frame++ = frame_at(sampler, mode, address, is_return_address);
            is_return_address = true;
        }
    }
    return frame;
}

static bool needs_unwinding(const struct pfl_record *record)
{
    const struct pfl_sample *sample = &record->sample;
    bool has_call_branches =
        record->attr->branch_sample_type & PFL_BRANCH_CALL_STACK && sample->branches.entries.count;
    return record->attr->exclude_callchain_user && (sample->regs_user.abi || has_call_branches);
}

static enum pfl_stack_end end_of(const struct pfl_sampler *sampler, size_t chain_frames,
                                 bool is_deferred)
{
    const struct pfl_record *record = sampler->sample->record;
    size_t limit =
        record->attr->sample_max_stack ? record->attr->sample_max_stack : DEFAULT_MAX_STACK;
    if (is_deferred && !sampler->user_chain)
        return PFL_STACK_USER_PART_LOST;
    if (needs_unwinding(record))
        return PFL_STACK_NOT_UNWOUND;
    /* A longer chain shows that the limit had been raised. */
    return chain_frames == limit ? PFL_STACK_TOO_DEEP : PFL_STACK_WHOLE;
}

const struct pfl_stack *pfl_sampler_stack(struct pfl_sampler *sampler, struct pfl_error *err)
{
    const struct pfl_record *record = sampler->sample->record;
    struct pfl_array chain = record->sample.callchain;
    size_t most = 1 + chain.count + (sampler->user_chain ? sampler->user_chain->count : 0);
    if (!PFL_VECTOR_RESERVE(&sampler->frames, most)) {
        (void)pfl_fail_memory(err);
        return NULL;
    }

    bool is_deferred = pfl_chain_is_deferred(&chain);
    chain.count -= is_deferred ? 2 : 0;
    struct pfl_frame *first = sampler->frames.items + 1;
    struct pfl_frame *end = add_chain(sampler, first, chain, mode_of(record));
    if (sampler->user_chain)
        end = add_chain(sampler, end, *sampler->user_chain, PFL_CPUMODE_USER);
    sampler->stack.end = end_of(sampler, (size_t)(end - first), is_deferred);

    /* The chain may leave out the mode that was sampled. */
    if (first == end || (first->mode != mode_of(record) && record->sample.fields & PFL_SAMPLE_IP))
        *--first = pfl_sampler_frame(sampler);
    sampler->stack.frames = first;
    sampler->stack.count = (size_t)(end - first);
    return &sampler->stack;
}
