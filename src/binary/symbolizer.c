/* The public face of the layer.
 *
 * Prefetching is a whole search whose result is thrown away: what it read stays in a store, and the
 * search that counts judges it afresh. A store is its background thread's until
 * pfl_prefetcher_wait(), but symbol tables never change, so binaries stay usable meanwhile. DWARF
 * is read on demand, and so belongs to whoever has the store. */
#include <perflens/binary.h>

#include "base/buffer.h"
#include "base/error.h"
#include "base/options.h"
#include "binary/demangle.h"
#include "binary/jit_log.h"
#include "binary/overlay.h"
#include "binary/prefetch.h"
#include "binary/search.h"
#include "binary/source_frames.h"

#include <stdlib.h>
#include <sys/stat.h>

/* Loaders share nothing that changes, so several binaries can be read at once. */
struct loader {
    struct pfl_store store; /* first, so that a store leads to its loader */
    const struct pfl_search_settings *settings;
    struct pfl_prefetcher prefetcher;
    bool has_lost_dwarf; /* to lack of memory. It is read once, so what is missing stays so. */
};

enum {
    FILE_LOADERS = 3,
};

struct pfl_symbolizer {
    struct pfl_search_settings settings;
    struct loader loaders[1 + FILE_LOADERS];
    struct pfl_table paths; /* of struct known_path */
    struct pfl_buffer demangled;
    pfl_frame_list frames;
};

struct known_path {
    uint32_t key; /* its hash */
};

/* Files take turns, and one path keeps its loader. All else goes to the first, since the kernel's
 * parts share its kallsyms. */
static struct loader *loader_of(struct pfl_symbolizer *symbolizer, const struct pfl_module *module)
{
    const struct known_path *path = NULL;
    if (symbolizer->settings.options.use_threads && module->kind == PFL_MODULE_FILE) {
        uint32_t hash = pfl_hash(module->path, strlen(module->path));
        path = PFL_TABLE_GET(&symbolizer->paths, struct known_path, &hash);
    }
    if (!path)
        return &symbolizer->loaders[0];
    uint32_t turn = PFL_TABLE_INDEX(&symbolizer->paths, const struct known_path, path);
    return &symbolizer->loaders[1 + turn % FILE_LOADERS];
}

static void name_one_function(struct pfl_search *search)
{
    const struct pfl_module *module = search->module;
    struct pfl_symbols *table = pfl_store_allocate(search->store, sizeof *table);
    struct pfl_symbol_entry *entry = pfl_store_allocate(search->store, sizeof *entry);
    if (!table || !entry)
        return;
    *entry = (struct pfl_symbol_entry){
        .start = module->start,
        .name =
            pfl_store_format(search->store, "%s", module->symbol ? module->symbol : module->name),
        .size = (uint32_t)PFL_MIN(module->size, UINT32_MAX),
    };
    table->entries.items = entry;
    table->entries.count = 1;
    search->result = (struct pfl_binary){.status = PFL_BINARY_VERIFIED, .tables = {table}};
}

/* The result means nothing if the store has run out of memory. */
static struct pfl_binary search_for(struct loader *loader, const struct pfl_module *module,
                                    const struct pfl_module *kernel)
{
    struct pfl_search search = {loader->settings, &loader->store, module, .result = {0}};
    loader->store.out_of_memory = false;
    loader->store.trouble = NULL;
    switch (module->kind) {
    case PFL_MODULE_FILE:
        pfl_search_file(&search);
        break;
    case PFL_MODULE_VDSO:
        pfl_search_vdso(&search);
        break;
    case PFL_MODULE_KERNEL:
        pfl_search_kernel(&search);
        break;
    case PFL_MODULE_KERNEL_MODULE:
        pfl_search_kernel_module(&search, kernel);
        break;
    case PFL_MODULE_KERNEL_SYMBOL:
    case PFL_MODULE_JIT:
        name_one_function(&search);
        break;
    default:
        pfl_search_note_problem(&search, PFL_BINARY_NO_FILE, "no file backs this code");
    }
    search.result.trouble = loader->store.trouble;
    return search.result;
}

static void search_ahead(void *context, const struct pfl_module *module,
                         const struct pfl_module *kernel)
{
    struct loader *loader = context;
    struct pfl_dwarf *dwarf = search_for(loader, module, kernel).dwarf;
    enum pfl_detail detail = loader->settings->options.prefetch_detail;
    if (dwarf && detail >= PFL_DETAIL_INLINES && !loader->store.out_of_memory) {
        pfl_prepare_source_frames(dwarf, detail);
        loader->has_lost_dwarf |= loader->store.out_of_memory;
    }
}

static int check_options(const struct pfl_symbolizer_options *options, struct pfl_error *err)
{
    struct stat status;
    if (options->kallsyms && stat(options->kallsyms, &status) != 0)
        return pfl_fail_system(err, "cannot use %s as kallsyms", options->kallsyms);
    if (options->vmlinux && stat(options->vmlinux, &status) != 0)
        return pfl_fail_system(err, "cannot use %s as vmlinux", options->vmlinux);
    if (options->symfs && stat(options->symfs, &status) != 0)
        return pfl_fail_system(err, "cannot use %s as symfs", options->symfs);
    if (options->symfs && !S_ISDIR(status.st_mode))
        return pfl_fail(err, PFL_INVALID, "the symfs %s is not a folder", options->symfs);
    return 0;
}

static const char *default_build_id_cache(struct pfl_store *store)
{
    const char *folder = secure_getenv("PERF_BUILDID_DIR");
    if (folder && *folder)
        return folder;
    const char *home = secure_getenv("HOME");
    return home ? pfl_store_format(store, "%s/.debug", home) : NULL;
}

/* An empty string says as little as none. */
static void keep_strings(struct pfl_search_settings *settings, struct pfl_store *store)
{
    const char **strings[] = {
        &settings->options.symfs,          &settings->options.kallsyms,
        &settings->options.build_id_cache, &settings->origin.arch,
        &settings->origin.kernel_release,  &settings->origin.kallsyms,
        &settings->options.vmlinux,        &settings->origin.hostname,
    };
    for (size_t i = 0; i < PFL_COUNT(strings); i++) {
        const char *text = *strings[i];
        *strings[i] = text && *text ? pfl_store_format(store, "%s", text) : NULL;
    }
}

struct pfl_symbolizer *pfl_symbolizer_open(const struct pfl_symbolizer_options *options,
                                           const struct pfl_origin *origin, struct pfl_error *err)
{
    struct pfl_search_settings settings = {.origin = origin ? *origin : (struct pfl_origin){0}};
    if (pfl_options_copy(&settings.options, sizeof settings.options, options, err) < 0 ||
        check_options(&settings.options, err) < 0)
        return NULL;
    uname(&settings.host);
    elf_version(EV_CURRENT);

    struct pfl_symbolizer *symbolizer = calloc(1, sizeof *symbolizer);
    if (symbolizer) {
        struct pfl_store *store = &symbolizer->loaders[0].store;
        if (!settings.options.build_id_cache)
            settings.options.build_id_cache = default_build_id_cache(store);
        keep_strings(&settings, store);
        symbolizer->settings = settings;
        store->users_kallsyms = settings.options.kallsyms;
        for (size_t i = 0; i < PFL_COUNT(symbolizer->loaders); i++) {
            struct loader *loader = &symbolizer->loaders[i];
            loader->settings = &symbolizer->settings;
            pfl_prefetcher_init(&loader->prefetcher, search_ahead, loader);
        }
        if (!store->out_of_memory)
            return symbolizer;
    }
    pfl_symbolizer_close(symbolizer);
    (void)pfl_fail_memory(err);
    return NULL;
}

void pfl_symbolizer_close(struct pfl_symbolizer *symbolizer)
{
    if (!symbolizer)
        return;
    /* The first store goes last, since it holds the settings' strings. */
    for (size_t i = PFL_COUNT(symbolizer->loaders); i-- > 0;) {
        pfl_prefetcher_free(&symbolizer->loaders[i].prefetcher);
        pfl_store_free(&symbolizer->loaders[i].store);
    }
    pfl_table_free(&symbolizer->paths);
    pfl_buffer_close(&symbolizer->demangled, NULL);
    free(symbolizer->frames.items);
    free(symbolizer);
}

const struct pfl_search_settings *pfl_symbolizer_settings(const struct pfl_symbolizer *symbolizer)
{
    return &symbolizer->settings;
}

void pfl_symbolizer_prefetch(struct pfl_symbolizer *symbolizer, const struct pfl_module *module)
{
    if (symbolizer->settings.options.use_threads && module->kind != PFL_MODULE_ANONYMOUS &&
        module->kind != PFL_MODULE_KERNEL_SYMBOL && module->kind != PFL_MODULE_JIT)
        pfl_prefetcher_add(&loader_of(symbolizer, module)->prefetcher, module);
}

const struct pfl_binary *pfl_symbolizer_load(struct pfl_symbolizer *symbolizer,
                                             const struct pfl_module *module,
                                             const struct pfl_module *kernel, struct pfl_error *err)
{
    struct loader *loader = loader_of(symbolizer, module);
    pfl_prefetcher_wait(&loader->prefetcher);
    struct pfl_binary result = search_for(loader, module, kernel);
    struct pfl_binary *binary = pfl_store_allocate(&loader->store, sizeof *binary);
    if (!binary || loader->store.out_of_memory) {
        (void)pfl_fail_memory(err);
        return NULL;
    }
    *binary = result;
    return binary;
}

enum pfl_binary_status pfl_binary_status(const struct pfl_binary *binary)
{
    return binary->status;
}

static const char *trouble_or(const struct pfl_binary *binary, const char *otherwise)
{
    const char *causes[] = {binary->trouble, pfl_elf_file_trouble(binary->layout),
                            pfl_elf_file_trouble(binary->debug)};
    for (size_t i = 0; i < PFL_COUNT(causes); i++)
        if (causes[i])
            return causes[i];
    return otherwise;
}

const char *pfl_binary_problem(const struct pfl_binary *binary)
{
    return binary->problem ? trouble_or(binary, binary->problem) : NULL;
}

const char *pfl_binary_warning(const struct pfl_binary *binary)
{
    return trouble_or(binary, binary->warning);
}

static bool address_of(const struct pfl_binary *binary, uint64_t offset, uint64_t *address)
{
    if (binary->end && offset >= binary->end)
        return false;
    *address = offset - binary->shift;
    return !binary->layout || pfl_elf_file_address(binary->layout, offset, address);
}

bool pfl_binary_find(const struct pfl_binary *binary, uint64_t offset, struct pfl_symbol *symbol)
{
    if (binary->overlay)
        return pfl_overlay_find(binary->overlay, offset, symbol);
    uint64_t address;
    if (!address_of(binary, offset, &address))
        return false;
    for (size_t i = 0; i < PFL_COUNT(binary->tables); i++) {
        const struct pfl_symbols *table = binary->tables[i];
        const struct pfl_symbol_entry *entry = table ? pfl_symbols_find(table, address) : NULL;
        if (entry) {
            *symbol = (struct pfl_symbol){.name = entry->name,
                                          .start = offset - (address - entry->start),
                                          .version = pfl_symbols_version(table, entry->name)};
            return true;
        }
    }
    return false;
}

static struct pfl_source_frame frame_without_dwarf(const struct pfl_binary *binary,
                                                   const struct pfl_symbol *symbol, uint64_t offset,
                                                   enum pfl_detail detail)
{
    const struct pfl_jit_line *line =
        binary->jit_lines && detail >= PFL_DETAIL_LINES
            ? pfl_jit_line_at(binary->jit_lines, offset - symbol->start)
            : NULL;
    if (!line || !line->file || !*line->file)
        return (struct pfl_source_frame){.name = symbol->name};
    return (struct pfl_source_frame){
        .name = symbol->name, .file = line->file, .line = line->number};
}

int pfl_symbolizer_frames(struct pfl_symbolizer *symbolizer, const struct pfl_binary *binary,
                          uint64_t offset, enum pfl_detail detail,
                          const struct pfl_source_frame **frames, struct pfl_error *err)
{
    pfl_frame_list *list = &symbolizer->frames;
    if (binary->overlay) {
        int count = pfl_overlay_frames(binary->overlay, offset, detail, list);
        *frames = list->items;
        return count < 0 ? pfl_fail_memory(err) : count;
    }
    struct pfl_symbol symbol = {0};
    pfl_binary_find(binary, offset, &symbol);
    list->count = 0;

    uint64_t address;
    if (binary->dwarf && detail >= PFL_DETAIL_INLINES && address_of(binary, offset, &address)) {
        struct loader *loader = (struct loader *)binary->dwarf->places.store;
        pfl_prefetcher_wait(&loader->prefetcher);
        loader->store.out_of_memory = false;
        loader->store.trouble = binary->trouble;
        if (!loader->has_lost_dwarf)
            pfl_find_source_frames(binary->dwarf, address, symbol.name, detail, list);
        loader->has_lost_dwarf |= loader->store.out_of_memory;
        if (loader->has_lost_dwarf)
            return pfl_fail_memory(err);
        /* The binary is the symbolizer's own. */
        ((struct pfl_binary *)binary)->trouble = loader->store.trouble;
        if (!binary->warning)
            ((struct pfl_binary *)binary)->warning = binary->dwarf->warning;
    }
    if (!list->count && symbol.name &&
        !PFL_VECTOR_PUSH(list, frame_without_dwarf(binary, &symbol, offset, detail)))
        return pfl_fail_memory(err);
    *frames = list->items;
    return (int)list->count;
}

const char *pfl_symbolizer_demangle(struct pfl_symbolizer *symbolizer, const char *name,
                                    enum pfl_name_style style)
{
    struct pfl_buffer *text = &symbolizer->demangled;
    text->size = 0;
    text->os_errno = 0;
    return pfl_demangle(name, style, pfl_name_to_buffer, text) ? pfl_buffer_text(text) : name;
}
