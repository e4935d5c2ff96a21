/* From a frame to its binary and its name. */
#include "stack/sampler.h"

/* A pipe may bring build ids at any time. */
static int take_new_build_ids(struct pfl_sampler *sampler, struct pfl_error *err)
{
    const struct pfl_build_ids *ids = pfl_reader_build_ids(sampler->selector->reader);
    int status = 0;
    while (status == 0 && ids && sampler->build_ids_seen < ids->count)
        status = pfl_history_add_build_id(sampler->selector->history,
                                          &ids->items[sampler->build_ids_seen++], err);
    return status;
}

int pfl_sampler_prefetch(struct pfl_sampler *sampler, const struct pfl_module *module,
                         struct pfl_error *err)
{
    int status = take_new_build_ids(sampler, err);
    if (status == 0) {
        struct pfl_module identified = pfl_history_identify(sampler->selector->history, module);
        pfl_symbolizer_prefetch(sampler->symbolizer, &identified);
    }
    return status;
}

const struct pfl_binary *pfl_sampler_binary(struct pfl_sampler *sampler,
                                            const struct pfl_module *module, struct pfl_error *err)
{
    size_t index = pfl_module_index(module);
    while (sampler->binaries.count <= index) {
        if (!PFL_VECTOR_PUSH(&sampler->binaries, NULL)) {
            (void)pfl_fail_memory(err);
            return NULL;
        }
    }
    if (!sampler->binaries.items[index] && take_new_build_ids(sampler, err) == 0) {
        const struct pfl_history *history = sampler->selector->history;
        struct pfl_module identified = pfl_history_identify(history, module);
        struct pfl_module kernel = pfl_history_identify(history, pfl_history_kernel(history));
        sampler->binaries.items[index] =
            pfl_symbolizer_load(sampler->symbolizer, &identified, &kernel, err);
    }
    return sampler->binaries.items[index];
}

int pfl_sampler_name(struct pfl_sampler *sampler, const struct pfl_frame *frame, const char **name,
                     struct pfl_error *err)
{
    if (!frame->module)
        return 0;
    const struct pfl_binary *binary = pfl_sampler_binary(sampler, frame->module, err);
    if (!binary)
        return PFL_NO_MEMORY;
    struct pfl_symbol symbol;
    if (!pfl_binary_find(binary, frame->offset - frame->is_return_address, &symbol))
        return 0;
    *name = pfl_symbolizer_demangle(sampler->symbolizer, symbol.name, PFL_NAME_SHORT);
    return *name ? 1 : pfl_fail_memory(err);
}

enum pfl_naming pfl_naming_of(enum pfl_binary_status status, bool has_name)
{
    if (has_name)
        return status == PFL_BINARY_UNVERIFIED ? PFL_NAMED_UNVERIFIED : PFL_NAMED;
    switch (status) {
    case PFL_BINARY_MISSING:
        return PFL_UNNAMED_MISSING;
    case PFL_BINARY_MISMATCH:
        return PFL_UNNAMED_MISMATCH;
    case PFL_BINARY_HIDDEN:
        return PFL_UNNAMED_HIDDEN;
    case PFL_BINARY_NO_FILE:
        return PFL_UNNAMED_NO_FILE;
    default:
        return PFL_UNNAMED_NO_SYMBOL;
    }
}
