#include "profile/tally.h"

#include <stdlib.h>

/* The functions that give a stack's index give this when memory runs out. */
#define FAILED (PFL_NO_INDEX - 1)

static bool note_module(struct pfl_tally *tally, struct pfl_sampler *sampler,
                        const struct pfl_module *module)
{
    size_t index = pfl_module_index(module);
    while (tally->modules.count <= index) {
        if (!PFL_VECTOR_PUSH(&tally->modules, NULL))
            return false;
    }
    if (tally->modules.items[index])
        return true;
    tally->modules.items[index] = module;
    return pfl_sampler_prefetch(sampler, module, NULL) == 0;
}

PFL_INLINE uint32_t add_call(struct pfl_tally *tally, struct tally_call call)
{
    const struct tally_stack *stack = PFL_TABLE_GET(&tally->stacks, struct tally_stack, &call);
    return stack ? PFL_TABLE_INDEX(&tally->stacks, const struct tally_stack, stack) : FAILED;
}

PFL_INLINE uint32_t add_frame(struct pfl_tally *tally, struct pfl_sampler *sampler,
                              const struct pfl_frame *frame, uint32_t caller)
{
    size_t known = tally->stacks.count;
    uint32_t module = frame->module ? pfl_module_index(frame->module) : TALLY_NO_MODULE;
    uint32_t stack = add_call(
        tally, (struct tally_call){frame->offset - frame->is_return_address, module, caller});
    if (PFL_UNLIKELY(stack == known) && frame->module &&
        !note_module(tally, sampler, frame->module))
        return FAILED;
    return stack;
}

static uint32_t add_stack(struct pfl_tally *tally, struct pfl_sampler *sampler)
{
    const struct pfl_stack *stack = pfl_sampler_stack(sampler, NULL);
    if (!stack)
        return FAILED;
    uint32_t index = PFL_NO_INDEX;
    if (stack->end != PFL_STACK_WHOLE)
        index = add_call(tally, (struct tally_call){stack->end, TALLY_CUT, index});
    for (size_t i = stack->count; i-- > 0 && index != FAILED;)
        index = add_frame(tally, sampler, &stack->frames[i], index);
    return index;
}

PFL_INLINE uint32_t add_sampled_address(struct pfl_tally *tally, struct pfl_sampler *sampler)
{
    struct pfl_frame frame = pfl_sampler_frame(sampler);
    return add_frame(tally, sampler, &frame, PFL_NO_INDEX);
}

PFL_INLINE bool chain_begins_at_ip(const struct pfl_sample *sample)
{
    return sample->callchain.count > 1 && pfl_number_at(&sample->callchain, 1) == sample->ip;
}

PFL_INLINE bool add_sample(struct pfl_tally *tally, struct pfl_sampler *sampler,
                           const struct pfl_selected *selected)
{
    const struct pfl_sample *sample = &selected->record->sample;
    bool has_cpu = tally->detail & PFL_WITH_CPUS && sample->fields & PFL_SAMPLE_CPU;
    struct tally_context context = {
        .comm = (uintptr_t)selected->thread->comm,
        .pid = selected->thread->pid,
        .tid = selected->thread->tid,
        .cpu = has_cpu ? sample->cpu : PFL_NO_ID,
    };
    if (tally->detail & PFL_WITH_STACKS) {
        context.stack = add_stack(tally, sampler);
        bool is_same = chain_begins_at_ip(sample) || !(sample->fields & PFL_SAMPLE_IP);
        context.sampled = is_same ? context.stack : add_sampled_address(tally, sampler);
    } else {
        context.stack = context.sampled = add_sampled_address(tally, sampler);
    }
    if (PFL_UNLIKELY(context.stack == FAILED || context.sampled == FAILED))
        return false;

    for (size_t i = 0; i < selected->weight_count; i++) {
        struct pfl_weight weight = selected->weights[i];
        context.event = weight.event->index;
        struct tally_row *row = PFL_TABLE_GET(&tally->rows, struct tally_row, &context);
        if (PFL_UNLIKELY(!row))
            return false;
        row->comm = selected->thread->comm;
        row->samples++;
        row->period += weight.weight;
        if (tally->detail & PFL_WITH_SAMPLES &&
            !PFL_VECTOR_PUSH(
                &tally->samples,
                (struct pfl_profile_sample){sample->time, weight.weight,
                                            PFL_TABLE_INDEX(&tally->rows, struct tally_row, row)}))
            return false;
    }
    return true;
}

int pfl_tally_scan(struct pfl_tally *tally, struct pfl_sampler *sampler, struct pfl_error *err)
{
    const struct pfl_selected *selected;
    int status;
    while ((status = pfl_sampler_next(sampler, &selected, err)) > 0) {
        if (PFL_UNLIKELY(!add_sample(tally, sampler, selected)))
            return pfl_fail_memory(err);
    }
    return pfl_is_damage(status) ? 0 : status;
}

void pfl_tally_free(struct pfl_tally *tally)
{
    pfl_table_free(&tally->stacks);
    pfl_table_free(&tally->rows);
    free(tally->modules.items);
    free(tally->samples.items);
}
