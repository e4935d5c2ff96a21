#include "profile/tally.h"

#include "base/memory.h"
#include "stack/frames.h"

#include <stdlib.h>

/* The functions that give a stack's index give this when memory runs out. */
#define FAILED (PFL_NO_INDEX - 1)

enum {
    CHAIN_SETS = 1 << 15,
    CHAINS_PER_SET = 4,
    CACHED_ROWS = 4096,
};

/* A chain is known by a hash of 111 bits, some of which choose its set in the cache. Comparing its
 * bytes would cost two more cache misses for each sample. It has the seed of the table of stacks,
 * so that no file can be made to hold two chains that pass for one. */
struct known_chain {
    uint64_t high;
    uint32_t low, callers;
};

static bool note_module(struct pfl_tally *tally, struct pfl_sampler *sampler,
                        const struct pfl_module *module)
{
    if (!module)
        return true;
    size_t index = pfl_module_index(module);
    while (tally->modules.count <= index) {
        if (!PFL_VECTOR_PUSH(&tally->modules, NULL))
            return false;
    }
    if (tally->modules.items[index])
        return true;
    tally->modules.items[index] = module;
    return pfl_resolver_prefetch(&sampler->resolver, module, NULL) == 0;
}

static uint32_t add_call(struct pfl_tally *tally, struct tally_call call)
{
    const struct tally_stack *stack =
        PFL_TABLE_CHILD(&tally->stacks, struct tally_stack, &call, call.caller);
    return stack ? PFL_TABLE_INDEX(&tally->stacks, const struct tally_stack, stack) : FAILED;
}

PFL_INLINE uint64_t pack(uint32_t high, uint32_t low)
{
    return (uint64_t)high << 32 | low;
}

PFL_INLINE struct tally_call call_of(const struct pfl_frame *frame, uint32_t caller)
{
    uint32_t module = frame->module ? pfl_module_index(frame->module) : TALLY_NO_MODULE;
    return (struct tally_call){frame->offset - frame->is_return_address, module, caller};
}

static uint32_t add_frame(struct pfl_tally *tally, struct pfl_sampler *sampler,
                          const struct pfl_frame *frame, uint32_t caller)
{
    struct tally_call call = call_of(frame, caller);
    if (!frame->module && tally->detail & PFL_MERGING_UNNAMED)
        call.offset = 0;
    return note_module(tally, sampler, frame->module) ? add_call(tally, call) : FAILED;
}

/* All of the stack but its innermost frame. */
static uint32_t add_callers(struct pfl_tally *tally, struct pfl_sampler *sampler,
                            const struct pfl_stack *stack)
{
    uint32_t index = PFL_NO_INDEX;
    if (stack->end != PFL_STACK_WHOLE)
        index = add_call(tally, (struct tally_call){stack->end, TALLY_CUT, index});
    for (size_t i = stack->count; i-- > 1 && index != FAILED;)
        index = add_frame(tally, sampler, &stack->frames[i], index);
    return index;
}

static PFL_NOINLINE bool start_cache(struct pfl_tally *tally)
{
    if (pfl_table_be_started(&tally->stacks))
        tally->known_chains =
            pfl_allocate_zeroed_dense(CHAIN_SETS, CHAINS_PER_SET * sizeof *tally->known_chains);
    return tally->known_chains;
}

/* The set's oldest chain makes way. */
static PFL_NOINLINE uint32_t learn_chain(struct pfl_tally *tally, struct pfl_sampler *sampler,
                                         struct known_chain *set, struct known_chain chain)
{
    const struct pfl_stack *stack = pfl_sampler_stack(sampler, NULL);
    chain.callers = stack ? add_callers(tally, sampler, stack) : FAILED;
    memmove(set + 1, set, (CHAINS_PER_SET - 1) * sizeof *set);
    set[0] = chain;
    return chain.callers;
}

PFL_INLINE uint32_t callers_of_chain(struct pfl_tally *tally, struct pfl_sampler *sampler,
                                     const struct pfl_plain_chain *plain)
{
    if (PFL_UNLIKELY(!tally->known_chains) && !start_cache(tally))
        return FAILED;
    uint64_t seed =
        XXH3_64bits_withSeed(plain, offsetof(struct pfl_plain_chain, callers), tally->stacks.seed);
    XXH128_hash_t hash = XXH3_128bits_withSeed(plain->callers.data, plain->callers.size, seed);
    struct known_chain chain = {.high = hash.high64, .low = (uint32_t)(hash.low64 >> 32)};
    struct known_chain *set = tally->known_chains + hash.low64 % CHAIN_SETS * CHAINS_PER_SET;
    for (size_t i = 0; i < CHAINS_PER_SET; i++) {
        if (set[i].high == chain.high && set[i].low == chain.low)
            return set[i].callers;
    }
    return learn_chain(tally, sampler, set, chain);
}

/* Where a sample goes, but for its context. */
struct whereabouts {
    struct pfl_frame innermost;
    uint32_t callers;
    uint32_t sampled; /* PFL_NO_INDEX if that is the innermost frame */
};

static PFL_NOINLINE struct whereabouts find_by_stack(struct pfl_tally *tally,
                                                     struct pfl_sampler *sampler)
{
    struct pfl_frame sampled = pfl_sampler_frame(sampler);
    const struct pfl_stack *stack = pfl_sampler_stack(sampler, NULL);
    if (!stack)
        return (struct whereabouts){.callers = FAILED};
    bool is_same = stack->frames[0].address == sampled.address ||
                   !(sampler->sample->record->sample.fields & PFL_SAMPLE_IP);
    return (struct whereabouts){stack->frames[0], add_callers(tally, sampler, stack),
                                is_same ? PFL_NO_INDEX
                                        : add_frame(tally, sampler, &sampled, PFL_NO_INDEX)};
}

PFL_INLINE struct whereabouts find(struct pfl_tally *tally, struct pfl_sampler *sampler)
{
    struct pfl_plain_chain chain;
    uint32_t callers = PFL_NO_INDEX;
    if (tally->detail & PFL_WITH_STACKS) {
        if (!pfl_plain_chain_of(&sampler->resolver, &chain))
            return find_by_stack(tally, sampler);
        callers = callers_of_chain(tally, sampler, &chain);
    }
    return (struct whereabouts){pfl_sampled_frame(&sampler->resolver), callers, PFL_NO_INDEX};
}

static PFL_NOINLINE uint32_t add_context(struct pfl_tally *tally, struct tally_context context)
{
    struct tally_context *entry =
        PFL_TABLE_GET(&tally->contexts, struct tally_context, &context.key);
    if (!entry)
        return FAILED;
    *entry = context;
    return PFL_TABLE_INDEX(&tally->contexts, struct tally_context, entry);
}

PFL_INLINE uint32_t context_of(struct pfl_tally *tally, const struct pfl_thread *thread,
                               const struct pfl_sample *sample, uint32_t event)
{
    bool has_cpu = tally->detail & PFL_WITH_CPUS && sample->fields & PFL_SAMPLE_CPU;
    uint32_t cpu = has_cpu ? sample->cpu : PFL_NO_ID;
    struct context_key key = {(uintptr_t)thread->comm, pack(thread->pid, thread->tid),
                              pack(cpu, event)};
    uint32_t *hint = &tally->context_hints[(thread->tid + 37 * event + 11 * cpu) % CONTEXT_HINTS];
    struct tally_context *context =
        PFL_TABLE_RECALL(&tally->contexts, struct tally_context, &key, hint);
    if (PFL_UNLIKELY(!context))
        return add_context(tally, (struct tally_context){key, *thread, cpu, event});
    return PFL_TABLE_INDEX(&tally->contexts, struct tally_context, context);
}

bool pfl_tally_add(struct pfl_tally *tally, struct pfl_sampler *sampler,
                   const struct tally_entry *entry)
{
    struct tally_row *row = PFL_TABLE_GET(&tally->rows, struct tally_row, &entry->key);
    if (PFL_UNLIKELY(!row || (!row->samples && !note_module(tally, sampler, entry->module))))
        return false;
    row->samples++;
    if (PFL_UNLIKELY(__builtin_add_overflow(row->period, entry->period, &row->period)))
        tally->has_overflowed = true;
    /* One less, so that 0 is the latest. */
    tally->first_time = PFL_MIN(tally->first_time - 1, entry->time - 1) + 1;
    tally->last_time = PFL_MAX(tally->last_time, entry->time);
    struct pfl_profile_sample sample = {entry->time, entry->period,
                                        PFL_TABLE_INDEX(&tally->rows, struct tally_row, row),
                                        PFL_NO_INDEX};
    return !(tally->detail & PFL_WITH_SAMPLES) || PFL_VECTOR_PUSH(&tally->samples, sample);
}

static PFL_NOINLINE bool add_batch(struct pfl_tally *tally, struct pfl_sampler *sampler)
{
    uint32_t hashes[TALLY_BATCH];
    size_t count = tally->batch_size, cold_count = tally->rows.count > CACHED_ROWS ? count : 0;
    for (size_t i = 0; i < cold_count; i++) {
        hashes[i] = pfl_table_hash(&tally->rows, &tally->batch[i].key, sizeof(struct row_key));
        pfl_table_prefetch_slot(&tally->rows, hashes[i]);
    }
    for (size_t i = 0; i < cold_count; i++)
        pfl_table_prefetch_entry(&tally->rows, sizeof(struct tally_row), hashes[i]);
    tally->batch_size = 0;
    for (size_t i = 0; i < count; i++) {
        if (!pfl_tally_add(tally, sampler, &tally->batch[i]))
            return false;
    }
    return true;
}

/* For the newest sample, which must first leave the batch. */
static PFL_NOINLINE bool add_trace(struct pfl_tally *tally, struct pfl_sampler *sampler,
                                   const struct pfl_record *record)
{
    if (!(record->sample.fields & PFL_SAMPLE_RAW))
        return true;
    int32_t trace = pfl_traces_add(tally->traces, record);
    if (trace < 0 || !add_batch(tally, sampler))
        return false;
    tally->samples.items[tally->samples.count - 1].trace = (uint32_t)trace;
    return true;
}

PFL_INLINE bool add_sample(struct pfl_tally *tally, struct pfl_sampler *sampler,
                           const struct pfl_selected *selected)
{
    struct whereabouts place = find(tally, sampler);
    if (PFL_UNLIKELY(place.callers == FAILED || place.sampled == FAILED))
        return false;
    for (size_t i = 0; i < selected->weight_count; i++) {
        struct pfl_weight weight = selected->weights[i];
        uint32_t context =
            context_of(tally, selected->thread, &selected->record->sample, weight.event->index);
        if (PFL_UNLIKELY(context == FAILED))
            return false;
        tally->batch[tally->batch_size++] =
            (struct tally_entry){{call_of(&place.innermost, place.callers), context, place.sampled},
                                 selected->record->sample.time,
                                 weight.weight,
                                 place.innermost.module};
        if (PFL_UNLIKELY(tally->batch_size == TALLY_BATCH) && !add_batch(tally, sampler))
            return false;
        if (PFL_UNLIKELY(tally->traces) && weight.event == selected->record->event &&
            weight.event->tracepoint && !add_trace(tally, sampler, selected->record))
            return false;
    }
    return true;
}

int pfl_tally_finish(struct pfl_tally *tally, struct pfl_sampler *sampler, struct pfl_error *err)
{
    return add_batch(tally, sampler) && !sampler->resolver.out_of_memory ? 0 : pfl_fail_memory(err);
}

int pfl_tally_scan(struct pfl_tally *tally, struct pfl_sampler *sampler, struct pfl_error *err)
{
    const struct pfl_selected *selected;
    int status;
    while ((status = pfl_sampler_next(sampler, &selected, err)) > 0) {
        if (PFL_UNLIKELY(!add_sample(tally, sampler, selected)))
            return pfl_fail_memory(err);
    }
    if (status < 0 && !pfl_is_damage(status))
        return status;
    return pfl_tally_finish(tally, sampler, err);
}

bool pfl_tally_set_context(struct pfl_tally *tally, struct tally_entry *entry,
                           const struct pfl_thread *thread, const struct pfl_sample *sample)
{
    entry->key.context = context_of(tally, thread, sample, 0);
    return entry->key.context != FAILED;
}

bool pfl_tally_set_stack(struct pfl_tally *tally, struct pfl_sampler *sampler,
                         struct tally_entry *entry)
{
    struct whereabouts place = find(tally, sampler);
    entry->key.innermost = call_of(&place.innermost, place.callers);
    entry->key.sampled = place.sampled;
    entry->module = place.innermost.module;
    return place.callers != FAILED && place.sampled != FAILED;
}

bool pfl_tally_set_waiting_stack(struct pfl_tally *tally, struct pfl_sampler *sampler,
                                 struct tally_entry *entry)
{
    const struct pfl_stack *stack = pfl_sampler_stack(sampler, NULL);
    if (!stack)
        return false;
    size_t user = 0;
    while (user + 1 < stack->count && stack->frames[user].mode != PFL_CPUMODE_USER)
        user++;
    bool has_stacks = tally->detail & PFL_WITH_STACKS;
    const struct pfl_frame *innermost = &stack->frames[has_stacks ? 0 : user];
    entry->key.innermost =
        call_of(innermost, has_stacks ? add_callers(tally, sampler, stack) : PFL_NO_INDEX);
    entry->key.sampled = add_frame(tally, sampler, &stack->frames[user], PFL_NO_INDEX);
    entry->module = innermost->module;
    return entry->key.innermost.caller != FAILED && entry->key.sampled != FAILED;
}

void pfl_tally_set_label(struct tally_entry *entry, enum tally_label label)
{
    entry->key.innermost = (struct tally_call){label, TALLY_LABEL, PFL_NO_INDEX};
    entry->key.sampled = PFL_NO_INDEX;
    entry->module = NULL;
}

bool pfl_tally_call_label(struct pfl_tally *tally, struct pfl_sampler *sampler,
                          struct tally_entry *entry, enum tally_label label)
{
    uint32_t caller =
        note_module(tally, sampler, entry->module) ? add_call(tally, entry->key.innermost) : FAILED;
    pfl_tally_set_label(entry, label);
    entry->key.innermost.caller = caller;
    return caller != FAILED;
}

void pfl_tally_free(struct pfl_tally *tally)
{
    pfl_table_free(&tally->stacks);
    pfl_table_free(&tally->contexts);
    pfl_table_free(&tally->rows);
    free(tally->known_chains);
    free(tally->modules.items);
    free(tally->samples.items);
}
