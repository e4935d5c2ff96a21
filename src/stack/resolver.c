#include "stack/resolver.h"

#include "base/error.h"
#include "binary/overlay.h"
#include "file/reader.h"
#include "stack/jit.h"

#include <stdlib.h>

/* A time by which the recording had surely ended, or 0. */
static int64_t finish_time(const struct pfl_reader *reader)
{
    const struct pfl_clock *clock = pfl_reader_clock(reader);
    const struct pfl_time_span *span = pfl_reader_sample_times(reader);
    /* This is true even of a copy, whose own time is that of the copying. */
    if (clock && span && span->last > clock->clock_ns)
        return (int64_t)pfl_wall_time(clock, span->last);
    return pfl_reader_container(reader)->modified_ns;
}

int pfl_resolver_init(struct pfl_resolver *resolver, const struct pfl_reader *reader,
                      struct pfl_history *history, const struct pfl_symbolizer_options *names,
                      struct pfl_error *err)
{
    struct pfl_origin origin;
    if (reader) {
        resolver->embedded =
            pfl_reader_embedded_symbols(reader) ? &reader->metadata.embedded : NULL;
        origin = (struct pfl_origin){
            .arch = pfl_reader_arch(reader),
            .kernel_release = pfl_reader_kernel_release(reader),
            .hostname = pfl_reader_hostname(reader),
            .kallsyms = pfl_reader_container(reader)->kallsyms,
            .finished_ns = finish_time(reader),
            .owner = pfl_reader_container(reader)->owner,
        };
    } else {
        uname(&resolver->host);
        origin = (struct pfl_origin){.arch = resolver->host.machine,
                                     .kernel_release = resolver->host.release,
                                     .hostname = resolver->host.nodename};
    }
    struct pfl_error failure;
    resolver->reader = reader;
    resolver->history = history;
    resolver->arch = origin.arch;
    resolver->symbolizer = pfl_symbolizer_open(names, &origin, &failure);
    return resolver->symbolizer ? 0 : pfl_error_copy(err, &failure);
}

void pfl_resolver_free(struct pfl_resolver *resolver)
{
    pfl_jits_free(&resolver->jits);
    pfl_cfi_free(&resolver->cfi);
    pfl_table_free(&resolver->rules);
    pfl_symbolizer_close(resolver->symbolizer);
    free(resolver->frames.items);
    free(resolver->binaries.items);
}

struct pfl_resolver *pfl_resolver_open(const struct pfl_symbolizer_options *names,
                                       struct pfl_error *err)
{
    struct pfl_resolver *resolver = calloc(1, sizeof *resolver);
    if (!resolver) {
        (void)pfl_fail_memory(err);
        return NULL;
    }
    struct pfl_history *history = pfl_history_open(err);
    if (history && pfl_resolver_init(resolver, NULL, history, names, err) == 0)
        return resolver;
    pfl_resolver_close(resolver);
    return NULL;
}

void pfl_resolver_close(struct pfl_resolver *resolver)
{
    if (!resolver)
        return;
    pfl_resolver_free(resolver);
    pfl_history_close(resolver->history);
    free(resolver);
}

int pfl_resolver_apply(struct pfl_resolver *resolver, const struct pfl_record *record,
                       struct pfl_error *err)
{
    return pfl_history_apply(resolver->history, record, err);
}

struct pfl_history *pfl_resolver_history(struct pfl_resolver *resolver)
{
    return resolver->history;
}

struct pfl_symbolizer *pfl_resolver_symbolizer(struct pfl_resolver *resolver)
{
    return resolver->symbolizer;
}

/* A pipe may bring build ids at any time. */
static int take_new_build_ids(struct pfl_resolver *resolver, struct pfl_error *err)
{
    const struct pfl_build_ids *ids =
        resolver->reader ? pfl_reader_build_ids(resolver->reader) : NULL;
    int status = 0;
    while (status == 0 && ids && resolver->build_ids_seen < ids->count)
        status = pfl_history_add_build_id(resolver->history,
                                          &ids->items[resolver->build_ids_seen++], err);
    return status;
}

int pfl_resolver_prefetch(struct pfl_resolver *resolver, const struct pfl_module *module,
                          struct pfl_error *err)
{
    int status = take_new_build_ids(resolver, err);
    if (status == 0 && !pfl_embedded_names_of(resolver->embedded, module).row) {
        struct pfl_module identified = pfl_history_identify(resolver->history, module);
        pfl_symbolizer_prefetch(resolver->symbolizer, &identified);
    }
    return status;
}

static const struct pfl_binary *loaded_binary(const struct pfl_resolver *resolver,
                                              const struct pfl_module *module)
{
    size_t index = pfl_module_index(module);
    return index < resolver->binaries.count ? resolver->binaries.items[index] : NULL;
}

int pfl_resolver_prefetch_stack(struct pfl_resolver *resolver, const struct pfl_module *module,
                                struct pfl_error *err)
{
    if (resolver->is_stack_prefetched || loaded_binary(resolver, module))
        return 0;
    resolver->is_stack_prefetched = true;
    int status = 0;
    for (size_t i = 0; i < resolver->stack.count && status == 0; i++) {
        const struct pfl_module *other = resolver->stack.frames[i].module;
        if (other && !loaded_binary(resolver, other))
            status = pfl_resolver_prefetch(resolver, other, err);
    }
    return status;
}

bool pfl_resolver_set_binary(struct pfl_resolver *resolver, const struct pfl_module *module,
                             const struct pfl_binary *binary)
{
    while (resolver->binaries.count <= pfl_module_index(module)) {
        if (!PFL_VECTOR_PUSH(&resolver->binaries, NULL))
            return false;
    }
    resolver->binaries.items[pfl_module_index(module)] = binary;
    return binary;
}

const struct pfl_binary *pfl_resolver_binary(struct pfl_resolver *resolver,
                                             const struct pfl_module *module, struct pfl_error *err)
{
    if (loaded_binary(resolver, module))
        return loaded_binary(resolver, module);
    if (take_new_build_ids(resolver, err) < 0)
        return NULL;
    struct pfl_history *history = resolver->history;
    struct pfl_module identified = pfl_history_identify(history, module);
    struct pfl_module kernel = pfl_history_identify(history, pfl_history_kernel(history));
    struct pfl_embedded_names names = pfl_embedded_names_of(resolver->embedded, module);
    const struct pfl_binary *binary =
        names.row ? pfl_overlay_new(&history->modules.arena, names, resolver->symbolizer,
                                    &identified, &kernel)
                  : pfl_symbolizer_load(resolver->symbolizer, &identified, &kernel, err);
    if (pfl_resolver_set_binary(resolver, module, binary))
        return binary;
    (void)pfl_fail_memory(err);
    return NULL;
}

int pfl_resolver_name(struct pfl_resolver *resolver, const struct pfl_frame *frame,
                      const char **name, struct pfl_error *err)
{
    if (!frame->module)
        return 0;
    const struct pfl_binary *binary = pfl_resolver_binary(resolver, frame->module, err);
    if (!binary)
        return PFL_NO_MEMORY;
    struct pfl_symbol symbol;
    if (!pfl_binary_find(binary, frame->offset - frame->is_return_address, &symbol))
        return 0;
    *name = pfl_symbolizer_demangle(resolver->symbolizer, symbol.name, PFL_NAME_SHORT);
    return *name ? 1 : pfl_fail_memory(err);
}

int pfl_resolver_describe(struct pfl_resolver *resolver, const struct pfl_frame *frame,
                          enum pfl_detail detail, const struct pfl_source_frame **frames,
                          struct pfl_error *err)
{
    if (!frame->module)
        return 0;
    const struct pfl_binary *binary = pfl_resolver_binary(resolver, frame->module, err);
    if (!binary)
        return PFL_NO_MEMORY;
    return pfl_symbolizer_frames(resolver->symbolizer, binary,
                                 frame->offset - frame->is_return_address, detail, frames, err);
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
