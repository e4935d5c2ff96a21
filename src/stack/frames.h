/* From an address to its frame: inline, for the layers that ask at each sample. */
#ifndef PFL_STACK_FRAMES_H
#define PFL_STACK_FRAMES_H

#include "stack/jit.h"
#include "stack/resolver.h"

PFL_INLINE enum pfl_cpumode mode_of(const struct pfl_record *record)
{
    return (enum pfl_cpumode)(record->misc & PFL_MISC_CPUMODE_MASK);
}

PFL_INLINE enum pfl_cpumode mode_after(uint64_t marker)
{
    switch (marker) {
    case PFL_CONTEXT_USER:
    case PFL_CONTEXT_USER_DEFERRED:
        return PFL_CPUMODE_USER;
    case PFL_CONTEXT_KERNEL:
        return PFL_CPUMODE_KERNEL;
    case PFL_CONTEXT_HYPERVISOR:
        return PFL_CPUMODE_HYPERVISOR;
    case PFL_CONTEXT_GUEST_KERNEL:
        return PFL_CPUMODE_GUEST_KERNEL;
    case PFL_CONTEXT_GUEST_USER:
        return PFL_CPUMODE_GUEST_USER;
    default:
        return PFL_CPUMODE_UNKNOWN;
    }
}

/* Field by field: a frame that is built elsewhere and then copied stalls the loads of the copy. */
PFL_INLINE void pfl_frame_set(struct pfl_frame *frame, struct pfl_resolver *resolver,
                              enum pfl_cpumode mode, uint64_t address, bool is_return_address)
{
    const struct pfl_mapping *mapping =
        pfl_history_find(resolver->history, resolver->process, mode, address - is_return_address);
    /* For the rest of an execve call, the user registers are still those of the old program. */
    if (PFL_UNLIKELY(!mapping) && mode == PFL_CPUMODE_USER && !is_return_address &&
        mode_of(resolver->record) == PFL_CPUMODE_KERNEL)
        mapping = pfl_space_find(resolver->process->space_before_exec, address);
    const struct pfl_module *module = mapping ? mapping->module : NULL;
    frame->offset = mapping ? address - mapping->start + mapping->offset : address;
    if (PFL_UNLIKELY(module && module->kind == PFL_MODULE_ANONYMOUS))
        module = pfl_jit_module(resolver, module, address - is_return_address);
    frame->address = address;
    frame->module = module;
    frame->mode = mode;
    frame->is_return_address = is_return_address;
    frame->room_to_grow[0] = 0;
}

PFL_INLINE struct pfl_frame pfl_frame_of(struct pfl_resolver *resolver, enum pfl_cpumode mode,
                                         uint64_t address, bool is_return_address)
{
    struct pfl_frame frame;
    pfl_frame_set(&frame, resolver, mode, address, is_return_address);
    return frame;
}

PFL_INLINE struct pfl_frame pfl_sampled_frame(struct pfl_resolver *resolver)
{
    const struct pfl_record *record = resolver->record;
    bool has_ip = record->sample.fields & PFL_SAMPLE_IP;
    return pfl_frame_of(resolver, has_ip ? mode_of(record) : PFL_CPUMODE_UNKNOWN, record->sample.ip,
                        false);
}

/* All that decides the callers in a stack that begins with the sampled frame. It is a key to cache
 * them by. */
struct pfl_plain_chain {
    uint64_t user_epoch, kernel_epoch;
    uint64_t kind; /* the process, the event and the sampled mode */
    struct pfl_bytes callers;
};

/* False if the stack of the sample at hand depends on more than that. */
PFL_INLINE bool pfl_plain_chain_of(const struct pfl_resolver *resolver,
                                   struct pfl_plain_chain *plain)
{
    const uint64_t other_sources = PFL_SAMPLE_REGS_USER | PFL_SAMPLE_BRANCH_STACK;
    const struct pfl_record *record = resolver->record;
    const struct pfl_array *chain = &record->sample.callchain;
    const struct pfl_space *space = resolver->process->space;
    if (chain->count < 2 || record->sample.fields & other_sources || resolver->user_chain ||
        resolver->process->jitdump || (!space && resolver->process->space_before_exec) ||
        mode_after(pfl_number_at(chain, 0)) != mode_of(record) ||
        pfl_number_at(chain, 1) != record->sample.ip || !mode_of(record))
        return false;
    *plain = (struct pfl_plain_chain){
        .user_epoch = space ? space->epoch : 0,
        .kernel_epoch = resolver->history->kernel_epoch,
        .kind =
            (uint64_t)resolver->process->key << 32 | record->event->index << 3 | mode_of(record),
        .callers = {(const uint8_t *)chain->data + 16, 8 * ((size_t)chain->count - 2)},
    };
    return true;
}

#endif
