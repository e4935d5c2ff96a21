/* Finds a kallsyms that belongs to the recorded kernel, for the kernel and for its modules. */
#include "binary/search.h"

#include "binary/build_id.h"

#include <errno.h>
#include <unistd.h>

enum {
    LARGEST_KERNEL = 1 << 30,
};

enum source {
    GIVEN,   /* by the caller, on the user's word */
    SAVED,   /* with the recording, so it is of the recorded boot */
    CACHED,  /* by perf: the recorded build, but perhaps another boot */
    RUNNING, /* /proc/kallsyms */
};

/* A kallsyms that fits the recorded kernel. */
struct match {
    const struct pfl_kallsyms *kallsyms;
    uint64_t shift; /* from its addresses to the recorded ones */
    enum pfl_binary_status status;
};

enum extent {
    EXTENT_UNKNOWN,
    EXTENT_SAME,
    EXTENT_DIFFERENT,
};

#define SUPPLY_KALLSYMS "supply a copy of the recorded kernel's /proc/kallsyms"

/* perf ends the kernel's mapping at _etext or, in later versions, at _edata. If it is older, or
 * finds neither, it goes on to the first module or the end of memory, or one byte short of it. */
static enum extent compare_extent(const struct pfl_kallsyms *kallsyms,
                                  const struct pfl_module *kernel, uint64_t shift)
{
    if (!kernel->size || kernel->size > LARGEST_KERNEL || !kallsyms->etext)
        return EXTENT_UNKNOWN;
    uint64_t end = kernel->start + kernel->size - shift;
    if (end == kallsyms->etext || end == kallsyms->edata)
        return EXTENT_SAME;
    const struct pfl_symbols *symbols = &kallsyms->kernel;
    bool is_past_the_image = end > symbols->entries.items[symbols->entries.count - 1].start;
    bool is_at_a_page = end % PFL_SMALLEST_PAGE == 0 || (end + 1) % PFL_SMALLEST_PAGE == 0;
    return is_past_the_image && is_at_a_page ? EXTENT_UNKNOWN : EXTENT_DIFFERENT;
}

static bool refuse_other_kernel(struct pfl_search *search, const char *path, const char *evidence)
{
    return pfl_search_refuse(search, PFL_BINARY_MISMATCH,
                             "%s is not of the recorded kernel (%s): " SUPPLY_KALLSYMS, path,
                             evidence);
}

static const char *cached_path(struct pfl_search *search, const struct pfl_build_id *id)
{
    const char *cache = search->settings->options.build_id_cache;
    if (!cache || !id->size)
        return NULL;
    const char *entry = pfl_store_format(search->store, "%s/[kernel.kallsyms]/%s", cache,
                                         pfl_store_hex(search->store, pfl_build_id_bytes(id)));
    const char *path = pfl_store_format(search->store, "%s/kallsyms", entry);
    if (access(path, F_OK) == 0)
        return path;
    /* In the cache's old layout, the entry is the file. */
    return errno == ENOTDIR ? entry : NULL;
}

/* What can be told without reading /proc/kallsyms, which is slow. */
static bool may_be_running(struct pfl_search *search, const struct pfl_module *kernel)
{
    if (kernel->build_id.size) {
        struct pfl_bytes id = pfl_store_noted_build_id(search->store, "/sys/kernel/notes");
        if (!id.size)
            return pfl_search_refuse(search, PFL_BINARY_MISSING,
                                     "/sys/kernel/notes gives no build id to check the running "
                                     "kernel by: " SUPPLY_KALLSYMS);
        return pfl_build_id_matches(&kernel->build_id, id) ||
               refuse_other_kernel(search, "/proc/kallsyms", "the build id differs");
    }
    return !search->settings->origin.kernel_release ||
           pfl_search_host_has_recorded_release(search) ||
           refuse_other_kernel(search, "/proc/kallsyms", "the release differs");
}

/* NULL if there is no such source. */
static const char *source_path(struct pfl_search *search, const struct pfl_module *kernel,
                               enum source source)
{
    switch (source) {
    case GIVEN:
        return search->settings->options.kallsyms;
    case SAVED:
        return search->settings->origin.kallsyms;
    case CACHED:
        return kernel ? cached_path(search, &kernel->build_id) : NULL;
    default:
        if (kernel ? may_be_running(search, kernel) : search->module->build_id.size != 0)
            return "/proc/kallsyms";
        return NULL;
    }
}

static bool read_source(struct pfl_search *search, const char *path, struct match *match)
{
    struct pfl_error why;
    match->kallsyms = pfl_store_kallsyms(search->store, path, &why);
    if (!match->kallsyms)
        return pfl_search_refuse(search, PFL_BINARY_MISSING, "%s; " SUPPLY_KALLSYMS, why.detail);
    if (match->kallsyms->kernel.entries.count)
        return true;
    if (!match->kallsyms->lists_zeros)
        return refuse_other_kernel(search, path, "it lists no kernel symbols");
    return pfl_search_refuse(search, PFL_BINARY_HIDDEN,
                             "%s hides the kernel's addresses: read it as root, with the sysctl "
                             "kernel.kptr_restrict below 2",
                             path);
}

static bool fit_to_kernel(struct pfl_search *search, const struct pfl_module *kernel,
                          enum source source, const char *path, struct match *match)
{
    uint64_t listed_address = pfl_symbols_address(&match->kallsyms->kernel, kernel->symbol);
    if (!listed_address)
        return refuse_other_kernel(search, path,
                                   pfl_store_format(search->store, "it lacks %s", kernel->symbol));
    match->shift = kernel->symbol_address - listed_address;
    if (kernel->build_id.size && (source == CACHED || source == RUNNING)) {
        match->status = PFL_BINARY_VERIFIED;
        return true;
    }

    enum extent extent = compare_extent(match->kallsyms, kernel, match->shift);
    if (extent == EXTENT_DIFFERENT || match->shift % PFL_SMALLEST_PAGE)
        return refuse_other_kernel(search, path, "its code has another extent");
    if (source == RUNNING &&
        (match->shift || (extent != EXTENT_SAME && !search->settings->origin.kernel_release)))
        return pfl_search_refuse(search, PFL_BINARY_MISMATCH,
                                 "the recording has no build id for the kernel, and its addresses "
                                 "do not point to the running one: " SUPPLY_KALLSYMS);
    return true;
}

/* Without a `kernel` there is nothing to fit the source to. */
static bool match_source(struct pfl_search *search, const struct pfl_module *kernel,
                         enum source source, struct match *match)
{
    bool is_anchored = kernel && kernel->symbol && kernel->symbol_address;
    if (kernel && !is_anchored && source != SAVED)
        return pfl_search_refuse(search, PFL_BINARY_HIDDEN, PFL_HIDDEN_FROM_RECORDING);
    const char *path = source_path(search, kernel, source);
    *match =
        (struct match){.status = source == SAVED ? PFL_BINARY_VERIFIED : PFL_BINARY_UNVERIFIED};
    return path && read_source(search, path, match) &&
           (!is_anchored || fit_to_kernel(search, kernel, source, path, match));
}

static bool try_for_kernel(struct pfl_search *search, enum source source)
{
    struct match match;
    if (!match_source(search, search->module, source, &match))
        return false;
    /* Generated code does not move with the kernel, so another boot's is of no use. */
    search->result = (struct pfl_binary){
        .status = match.status,
        .shift = match.shift,
        .tables = {&match.kallsyms->kernel, match.shift ? NULL : &match.kallsyms->generated},
    };
    return true;
}

bool pfl_search_kernel(struct pfl_search *search)
{
    if (search->settings->options.vmlinux)
        return pfl_search_vmlinux(search);
    if (search->settings->options.kallsyms)
        return try_for_kernel(search, GIVEN);
    return try_for_kernel(search, SAVED) || try_for_kernel(search, CACHED) ||
           try_for_kernel(search, RUNNING);
}

/* The recorded range holds the module's data too, so code that has moved by a few pages could
 * still lie within it. It must also begin in the first page. */
static bool lies_where_recorded(const struct pfl_symbols *symbols, const struct pfl_module *module)
{
    bool has_code = false;
    for (size_t i = 0; i < symbols->entries.count; i++) {
        const struct pfl_symbol_entry *entry = &symbols->entries.items[i];
        if (!entry->size)
            continue;
        uint64_t offset = entry->start - module->start;
        if (offset >= module->size || (!has_code && offset >= PFL_SMALLEST_PAGE))
            return false;
        has_code = true;
    }
    return has_code;
}

static bool loaded_module_has_recorded_id(struct pfl_search *search)
{
    const char *tag = search->module->name;
    const char *path = pfl_store_format(search->store, "/sys/module/%.*s/notes/.note.gnu.build-id",
                                        (int)strcspn(tag + 1, "]"), tag + 1);
    return pfl_build_id_matches(&search->module->build_id,
                                pfl_store_noted_build_id(search->store, path));
}

static bool try_for_module(struct pfl_search *search, const struct pfl_module *kernel,
                           enum source source)
{
    const struct pfl_module *module = search->module;
    struct match match;
    if (!match_source(search, kernel, source, &match))
        return false;
    const struct pfl_symbols *symbols = pfl_kallsyms_module(match.kallsyms, module->name);
    if (!symbols)
        return pfl_search_refuse(search, PFL_BINARY_MISSING,
                                 "kallsyms does not list %s: " SUPPLY_KALLSYMS, module->name);
    if (!lies_where_recorded(symbols, module))
        return pfl_search_refuse(search, PFL_BINARY_MISMATCH,
                                 "kallsyms has %s at another address: " SUPPLY_KALLSYMS,
                                 module->name);
    bool checks_id = source == RUNNING && module->build_id.size;
    if (checks_id && !loaded_module_has_recorded_id(search))
        return pfl_search_refuse(search, PFL_BINARY_MISMATCH,
                                 "the loaded %s has another build id: " SUPPLY_KALLSYMS,
                                 module->name);
    /* The kernel's build id says nothing about a module's. */
    search->result = (struct pfl_binary){
        .status = checks_id || source == SAVED ? PFL_BINARY_VERIFIED : PFL_BINARY_UNVERIFIED,
        .end = module->start + module->size,
        .tables = {symbols},
    };
    return true;
}

static bool try_module_file(struct pfl_search *search)
{
    return pfl_search_file(search) && !search->result.problem;
}

bool pfl_search_kernel_module(struct pfl_search *search, const struct pfl_module *kernel)
{
    if (!search->module->start)
        return pfl_search_refuse(search, PFL_BINARY_HIDDEN, PFL_HIDDEN_FROM_RECORDING);
    if (search->settings->options.kallsyms)
        return try_for_module(search, kernel, GIVEN) || try_module_file(search);
    /* The cache comes last: it may list an earlier build of the module at the same address. */
    return try_for_module(search, kernel, SAVED) || try_for_module(search, kernel, RUNNING) ||
           try_module_file(search) || try_for_module(search, kernel, CACHED);
}
