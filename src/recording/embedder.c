/* The embedder's work for each record. Its work at the end is in embedder_names.c. */
#include "recording/embedder.h"

#include "base/error.h"
#include "file/encode.h"
#include "stack/frames.h"
#include "stack/unwound.h"

#include <perflens/tracepoint.h>

#include <stdlib.h>

enum {
    STACK_FIELDS = PFL_SAMPLE_REGS_USER | PFL_SAMPLE_STACK_USER | PFL_SAMPLE_REGS_INTR,
    /* All that `perf record -g` samples on AArch64, to find the caller of a leaf with. */
    LINK_REGISTER_ALONE = 1 << 30,
    LONGEST_TRACE_TEXT = 4096,
};

struct known_printer {
    uintptr_t key; /* the address of a tracepoint */
    bool is_judged;
    struct pfl_trace_printer *printer; /* NULL if its text names no function */
};

static bool needs_unwinding(const struct pfl_embedder *embedder, const struct pfl_attr *attr)
{
    uint64_t fields = attr->sample_type;
    return embedder->unwinds && fields & PFL_SAMPLE_REGS_USER &&
           (fields & PFL_SAMPLE_STACK_USER ||
            (fields & PFL_SAMPLE_CALLCHAIN && attr->sample_regs_user == LINK_REGISTER_ALONE &&
             !attr->defer_callchain));
}

bool pfl_embedder_change_attr(const struct pfl_embedder *embedder, struct pfl_attr *attr)
{
    if (!needs_unwinding(embedder, attr))
        return false;
    attr->sample_type = (attr->sample_type & ~(uint64_t)STACK_FIELDS) | PFL_SAMPLE_CALLCHAIN;
    attr->sample_regs_user = attr->sample_regs_intr = attr->sample_stack_user = 0;
    attr->exclude_callchain_user = true;
    return true;
}

/* A live process may be gone by the end, and its container or its deleted file with it. */
static PFL_NOINLINE bool note_module(struct pfl_embedder *embedder, const struct pfl_module *module)
{
    size_t index = pfl_module_index(module);
    while (embedder->modules.count <= index) {
        if (!PFL_VECTOR_PUSH(&embedder->modules, NULL))
            return false;
    }
    embedder->modules.items[index] = module;
    if (!embedder->resolver->reader && module->kind == PFL_MODULE_FILE)
        return pfl_resolver_binary(embedder->resolver, module, NULL);
    return pfl_resolver_prefetch(embedder->resolver, module, NULL) == 0;
}

/* The resolver notes generated code itself, and a KSYMBOL record holds its own name. */
PFL_INLINE bool note_frame(struct pfl_embedder *embedder, struct pfl_frame frame)
{
    if (!frame.module || frame.module->kind == PFL_MODULE_ANONYMOUS ||
        frame.module->kind == PFL_MODULE_KERNEL_SYMBOL)
        return true;
    struct pfl_hit_key key = {pfl_module_index(frame.module),
                              frame.offset - frame.is_return_address};
    bool is_known = key.module < embedder->modules.count && embedder->modules.items[key.module];
    return (is_known || note_module(embedder, frame.module)) &&
           PFL_TABLE_GET(&embedder->hits, struct pfl_embedded_hit, &key);
}

static bool note_stack(struct pfl_embedder *embedder, const struct pfl_stack *stack)
{
    bool is_noted = note_frame(embedder, pfl_sampled_frame(embedder->resolver));
    for (size_t i = 0; i < stack->count && is_noted; i++)
        is_noted = note_frame(embedder, stack->frames[i]);
    return is_noted;
}

static const char *note_kernel_function(void *context, uint64_t address, uint64_t *offset)
{
    struct pfl_embedder *embedder = context;
    struct pfl_frame frame = pfl_frame_of(embedder->resolver, PFL_CPUMODE_KERNEL, address, false);
    embedder->resolver->out_of_memory |= !note_frame(embedder, frame);
    *offset = 0;
    return NULL;
}

static bool prints_functions(const struct pfl_tracepoint *format)
{
    for (const char *at = format->print_format; (at = strstr(at, "%p")); at += 2) {
        if (at[2] && strchr("sSfF", at[2]))
            return true;
    }
    return false;
}

/* Only printing a tracepoint tells which functions its text names. */
static bool note_printed_functions(struct pfl_embedder *embedder, const struct pfl_record *record)
{
    const struct pfl_tracepoint *format = record->event ? record->event->tracepoint : NULL;
    if (!format)
        return true;
    struct known_printer *known =
        PFL_TABLE_GET(&embedder->printers, struct known_printer, &(uintptr_t){(uintptr_t)format});
    if (!known)
        return false;
    if (!known->is_judged && prints_functions(format)) {
        struct pfl_trace_printer_options options = {
            .size = sizeof options, .namer = note_kernel_function, .context = embedder};
        known->printer = pfl_trace_printer_open(format, &options, NULL);
        if (!known->printer)
            return false;
    }
    known->is_judged = true;
    char text[LONGEST_TRACE_TEXT];
    if (known->printer)
        pfl_trace_print(known->printer, record->sample.raw, text, sizeof text);
    return !embedder->resolver->out_of_memory;
}

/* `script` also names the address of a page fault, and the functions in a tracepoint's fields. */
static bool note_sample(struct pfl_embedder *embedder, const struct pfl_record *record,
                        const struct pfl_stack *stack)
{
    uint64_t address = record->attr->type == PFL_TYPE_SOFTWARE ? record->sample.addr : 0;
    if (address &&
        !note_frame(embedder, pfl_frame_of(embedder->resolver, PFL_CPUMODE_USER, address, false)))
        return false;
    return note_stack(embedder, stack) && note_printed_functions(embedder, record);
}

static int note_deferred(struct pfl_embedder *embedder, const struct pfl_record *record,
                         struct pfl_error *err)
{
    struct pfl_record sample = {.type = PFL_RECORD_SAMPLE,
                                .misc = PFL_CPUMODE_KERNEL,
                                .attr = record->attr,
                                .sample = record->sample};
    if (!pfl_resolver_focus(embedder->resolver, &sample, err))
        return PFL_NO_MEMORY;
    embedder->resolver->user_chain = &record->deferred.callchain;
    const struct pfl_stack *stack = pfl_resolver_walk(embedder->resolver, err);
    return stack && note_stack(embedder, stack) ? 0 : pfl_fail_memory(err);
}

static uint64_t marker_of(enum pfl_cpumode mode)
{
    static const uint64_t markers[PFL_MISC_CPUMODE_MASK + 1] = {
        [PFL_CPUMODE_KERNEL] = PFL_CONTEXT_KERNEL,
        [PFL_CPUMODE_USER] = PFL_CONTEXT_USER,
        [PFL_CPUMODE_HYPERVISOR] = PFL_CONTEXT_HYPERVISOR,
        [PFL_CPUMODE_GUEST_KERNEL] = PFL_CONTEXT_GUEST_KERNEL,
        [PFL_CPUMODE_GUEST_USER] = PFL_CONTEXT_GUEST_USER,
    };
    return markers[mode] ? markers[mode] : PFL_CONTEXT_GUEST;
}

/* How many numbers a sample's chain may have, once its stack copy is gone. */
static size_t room_for_chain(const struct pfl_record *record)
{
    const struct pfl_sample *sample = &record->sample;
    size_t unused = UINT16_MAX - PFL_MIN(record->bytes.size, UINT16_MAX);
    return sample->callchain.count + (unused + sample->stack_user.bytes.size) / sizeof(uint64_t);
}

/* An address that is exact, as below a signal handler, follows a marker of its own. */
static bool make_chain(struct pfl_embedder *embedder, const struct pfl_stack *stack, size_t room)
{
    const size_t frame_and_end = 4; /* each with a marker */
    if (!PFL_VECTOR_RESERVE(&embedder->chain, 2 * stack->count + 2))
        return false;
    uint64_t *chain = embedder->chain.items;
    size_t count = 0;
    enum pfl_stack_end end = stack->end;
    const struct pfl_frame *frame = stack->frames, *after = frame + stack->count, *last = NULL;
    /* A sampled frame that the kernel left out of its chain stays out. */
    frame += frame == embedder->resolver->frames.items && frame->mode != PFL_CPUMODE_USER;
    for (; frame < after && count + frame_and_end <= room; last = frame++) {
        if (!last || !frame->is_return_address)
            chain[count++] = marker_of(frame->mode);
        chain[count++] = PFL_MIN(frame->address, PFL_CONTEXT_FIRST - 1);
    }
    if (frame < after)
        end = PFL_STACK_TOO_DEEP;

    bool is_in_user_part = last && last->mode == PFL_CPUMODE_USER;
    if (end != PFL_STACK_WHOLE || (is_in_user_part && pfl_is_sentinel(last->address))) {
        if (!is_in_user_part)
            chain[count++] = PFL_CONTEXT_USER;
        chain[count++] = FIRST_SENTINEL + end;
    }
    embedder->chain.count = count;
    embedder->stacks[end]++;
    return true;
}

/* Returns 1 if the record is a sample that now has embedder->chain. */
static int examine(struct pfl_embedder *embedder, const struct pfl_record *record,
                   struct pfl_error *err)
{
    embedder->resolver->notes_generated_code = true;
    if (record->type == PFL_RECORD_CALLCHAIN_DEFERRED && record->attr && embedder->notes_places)
        return note_deferred(embedder, record, err);
    if (record->type != PFL_RECORD_SAMPLE || !record->attr)
        return 0;
    bool unwinds = needs_unwinding(embedder, record->attr);
    if (!unwinds && !embedder->notes_places)
        return 0;
    const struct pfl_stack *stack = pfl_resolver_stack(embedder->resolver, record, err);
    if (!stack || (embedder->notes_places && !note_sample(embedder, record, stack)) ||
        (unwinds && !make_chain(embedder, stack, room_for_chain(record))))
        return pfl_fail_memory(err);
    return unwinds;
}

static void change_sample(struct pfl_embedder *embedder, struct pfl_record *record)
{
    embedder->attr = *record->attr;
    pfl_embedder_change_attr(embedder, &embedder->attr);
    record->attr = &embedder->attr;
    record->sample.callchain =
        (struct pfl_array){.data = embedder->chain.items, .count = (uint32_t)embedder->chain.count};
}

int pfl_embedder_change(struct pfl_embedder *embedder, struct pfl_record *record,
                        struct pfl_error *err)
{
    int status = examine(embedder, record, err);
    if (status > 0)
        change_sample(embedder, record);
    return status;
}

int pfl_embedder_add(struct pfl_embedder *embedder, const struct pfl_record *record,
                     struct pfl_bytes *bytes, struct pfl_error *err)
{
    *bytes = record->bytes;
    int status = examine(embedder, record, err);
    if (status <= 0)
        return status;
    struct pfl_record changed = *record;
    change_sample(embedder, &changed);
    embedder->encoded.size = 0;
    status = pfl_encode_record(&embedder->encoded, &changed, err);
    *bytes = pfl_buffer_bytes(&embedder->encoded);
    return status;
}

void pfl_embedder_free(struct pfl_embedder *embedder)
{
    for (size_t i = 0; i < embedder->printers.count; i++)
        pfl_trace_printer_close(
            PFL_TABLE_AT(&embedder->printers, struct known_printer, i)->printer);
    pfl_table_free(&embedder->printers);
    pfl_table_free(&embedder->hits);
    pfl_buffer_close(&embedder->encoded, NULL);
    free(embedder->modules.items);
    free(embedder->chain.items);
}
