/* A sample's stack: its call chain, and the user part from wherever the sample has it best. */
#include "stack/frames.h"

#include "base/error.h"
#include "stack/deferred.h"
#include "stack/unwinder.h"
#include "stack/unwound.h"

#include <stdlib.h>

enum {
    DEFAULT_MAX_STACK = 127, /* kernel.perf_event_max_stack */
    /* Intel's CPUs have this many branch records, or twice as many. */
    LEAST_BRANCH_RECORDS = 16,
};

/* Room for the frames has been made. The first address of each mode is where that mode was
 * interrupted; the others are returns. */
static void add_chain(struct pfl_resolver *resolver, struct pfl_array chain, enum pfl_cpumode mode)
{
    struct pfl_frame *frame = resolver->frames.items + resolver->frames.count;
    bool is_return_address = false;
    chain.stride = 8;
    for (size_t i = 0; i < chain.count; i++) {
        uint64_t address = pfl_number_at(&chain, i);
        if (address >= PFL_CONTEXT_FIRST) {
            mode = mode_after(address);
            is_return_address = false;
        } else {
            pfl_frame_set(frame++, resolver, mode, address, is_return_address);
            is_return_address = true;
        }
    }
    resolver->frames.count = (size_t)(frame - resolver->frames.items);
}

/* The count of frames if there is none. The vector's first place is kept free. */
static size_t first_user_frame(const struct pfl_resolver *resolver)
{
    size_t index = 1;
    while (index < resolver->frames.count && resolver->frames.items[index].mode != PFL_CPUMODE_USER)
        index++;
    return index;
}

static bool are_branch_records_full(const struct pfl_resolver *resolver, size_t count)
{
    const struct pfl_capabilities *capabilities =
        resolver->reader ? pfl_reader_cpu_capabilities(resolver->reader) : NULL;
    for (size_t i = 0; capabilities && i < capabilities->count; i++) {
        if (strcmp(capabilities->items[i].name, "branches") == 0)
            return count >= strtoul(capabilities->items[i].value, NULL, 10);
    }
    return count % LEAST_BRANCH_RECORDS == 0;
}

/* In call-stack mode the CPU drops a call's record at its return, so each is a call that is open.
 */
static int add_branches(struct pfl_resolver *resolver)
{
    const struct pfl_array *calls = &resolver->record->sample.branches.entries;
    size_t first = first_user_frame(resolver);
    struct pfl_frame *frames = resolver->frames.items;
    if (first == resolver->frames.count)
        frames[first] =
            mode_of(resolver->record) == PFL_CPUMODE_USER
                ? pfl_sampled_frame(resolver)
                : pfl_frame_of(resolver, PFL_CPUMODE_USER, pfl_branch_at(calls, 0).to, false);
    resolver->frames.count = first + 1;
    for (size_t i = 0; i < calls->count; i++)
        frames[resolver->frames.count++] =
            pfl_frame_of(resolver, PFL_CPUMODE_USER, pfl_branch_at(calls, i).from, false);
    return are_branch_records_full(resolver, calls->count) ? PFL_STACK_BRANCHES_FULL
                                                           : PFL_STACK_WHOLE;
}

static int add_missing_caller(struct pfl_resolver *resolver)
{
    size_t index = first_user_frame(resolver), count = resolver->frames.count;
    struct pfl_frame *frame = &resolver->frames.items[index];
    uint64_t address;
    int status = index < count ? pfl_unwind_link(resolver, frame, &address) : 0;
    if (status <= 0 || (index + 1 < count && frame[1].address == address))
        return status;
    memmove(frame + 2, frame + 1, (resolver->frames.count++ - index - 1) * sizeof *frame);
    frame[1] = pfl_frame_of(resolver, PFL_CPUMODE_USER, address, true);
    return 0;
}

/* Returns an enum pfl_stack_end, or PFL_NO_MEMORY. */
static int add_frames(struct pfl_resolver *resolver)
{
    const struct pfl_attr *attr = resolver->record->attr;
    const struct pfl_sample *sample = &resolver->record->sample;
    struct pfl_array chain = sample->callchain;
    bool is_deferred = pfl_chain_is_deferred(&chain);
    chain.count -= is_deferred ? 2 : 0;
    add_chain(resolver, chain, mode_of(resolver->record));
    if (resolver->user_chain)
        add_chain(resolver, *resolver->user_chain, PFL_CPUMODE_USER);

    const struct pfl_frame *last = &resolver->frames.items[resolver->frames.count - 1];
    if (pfl_has_unwound_chains(attr) && resolver->frames.count > 1 &&
        last->mode == PFL_CPUMODE_USER) {
        if (!pfl_is_sentinel(last->address))
            return PFL_STACK_WHOLE;
        resolver->frames.count--;
        return (int)pfl_end_of_sentinel(last->address);
    }
    if (sample->fields & PFL_SAMPLE_STACK_USER && sample->regs_user.abi) {
        size_t chain_count = resolver->frames.count;
        resolver->frames.count = first_user_frame(resolver);
        bool has_user_part = resolver->frames.count < chain_count;
        int end = pfl_unwind(resolver);
        if (end != PFL_STACK_NOT_UNWOUND || !has_user_part)
            return end;
        resolver->frames.count = chain_count;
    }
    if (attr->branch_sample_type & PFL_BRANCH_CALL_STACK && sample->branches.entries.count)
        return add_branches(resolver);
    if (is_deferred && !resolver->user_chain)
        return PFL_STACK_USER_PART_LOST;

    /* A longer chain shows that the limit had been raised. */
    size_t limit = attr->sample_max_stack ? attr->sample_max_stack : DEFAULT_MAX_STACK;
    int end = resolver->frames.count - 1 == limit ? PFL_STACK_TOO_DEEP : PFL_STACK_WHOLE;
    return sample->regs_user.abi && add_missing_caller(resolver) < 0 ? PFL_NO_MEMORY : end;
}

const struct pfl_stack *pfl_resolver_walk(struct pfl_resolver *resolver, struct pfl_error *err)
{
    const struct pfl_record *record = resolver->record;
    size_t most = 3 + (size_t)record->sample.callchain.count +
                  record->sample.branches.entries.count +
                  (resolver->user_chain ? resolver->user_chain->count : 0);
    resolver->frames.count = 1;
    int end = PFL_VECTOR_RESERVE(&resolver->frames, most) ? add_frames(resolver) : PFL_NO_MEMORY;
    if (end < 0 || resolver->out_of_memory) {
        (void)pfl_fail_memory(err);
        return NULL;
    }

    /* The chain may leave out the mode that was sampled. */
    struct pfl_frame *first = resolver->frames.items + 1;
    size_t count = resolver->frames.count - 1;
    if (!count || (first->mode != mode_of(record) && record->sample.fields & PFL_SAMPLE_IP)) {
        *--first = pfl_sampled_frame(resolver);
        count++;
    }
    resolver->stack = (struct pfl_stack){first, count, (enum pfl_stack_end)end};
    resolver->is_stack_prefetched = false;
    return &resolver->stack;
}

const struct pfl_thread *pfl_resolver_focus(struct pfl_resolver *resolver,
                                            const struct pfl_record *sample, struct pfl_error *err)
{
    if (sample->type != PFL_RECORD_SAMPLE || !sample->attr) {
        (void)pfl_fail(err, PFL_INVALID, "only a sample has a stack");
        return NULL;
    }
    bool has_tid = sample->sample.fields & PFL_SAMPLE_TID;
    const struct pfl_thread *thread =
        pfl_history_thread(resolver->history, has_tid ? sample->sample.pid : PFL_NO_ID,
                           has_tid ? sample->sample.tid : PFL_NO_ID);
    if (!thread) {
        (void)pfl_fail_memory(err);
        return NULL;
    }
    resolver->record = sample;
    resolver->process = pfl_history_process(resolver->history, thread);
    resolver->user_chain = NULL;
    return thread;
}

const struct pfl_stack *pfl_resolver_stack(struct pfl_resolver *resolver,
                                           const struct pfl_record *sample, struct pfl_error *err)
{
    return pfl_resolver_focus(resolver, sample, err) ? pfl_resolver_walk(resolver, err) : NULL;
}
