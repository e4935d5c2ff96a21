/* Once the recorded file is found: the tables and the DWARF that its names come from. */
#include "binary/search.h"

#include "binary/build_id.h"
#include "binary/dwarf_file.h"
#include "binary/mini_debug.h"

struct pfl_debug_places pfl_search_places(struct pfl_search *search, const char *path,
                                          const char *process_root)
{
    const struct pfl_symbolizer_options *options = &search->settings->options;
    return (struct pfl_debug_places){
        .store = search->store,
        .cache = options->build_id_cache,
        .root = options->symfs ? options->symfs : "",
        .process_root = process_root,
        .binary_path = pfl_store_format(search->store, "%s", path),
    };
}

static const struct pfl_elf_file *mini_debug_file(struct pfl_search *search,
                                                  const struct pfl_elf_file *file)
{
    const struct pfl_elf_file *inner;
    int status = pfl_mini_debug_file(file, &inner);
    search->store->out_of_memory |= status == PFL_NO_MEMORY;
    if (status < 0)
        search->result.warning = pfl_store_format(
            search->store, ".gnu_debugdata of %s %s, so its static functions have no names",
            search->module->path,
            status == PFL_LIMIT ? "expands over the limit of 256 times" : "is damaged");
    return inner;
}

void pfl_search_take_debug_info(struct pfl_search *search, const struct pfl_elf_file *file,
                                const struct pfl_debug_places *places)
{
    struct pfl_binary *result = &search->result;
    /* The cache knows a file by its id as it was recorded, which may be padded. */
    struct pfl_build_id id = search->module->build_id;
    if (!pfl_build_id_matches(&id, file->build_id))
        id = pfl_build_id_cut(file->build_id);

    const struct pfl_elf_file *debug = NULL;
    if (!file->has_symtab || (!file->has_dwarf && !file->is_relocatable))
        debug = pfl_find_debug_file(places, file, &id, &result->warning);
    if (!debug && !file->has_dwarf && !result->warning)
        result->warning = search->store->debuginfod.problem;
    result->debug = debug && !file->has_dwarf ? debug : file;
    if (result->debug->has_dwarf)
        result->dwarf = pfl_dwarf_of(result->debug, places);

    const struct pfl_elf_file *named = debug;
    if (!file->has_symtab && !(debug && debug->has_symtab))
        named = mini_debug_file(search, file);
    result->tables[0] = &file->stubs;
    result->tables[1] = named ? &named->symbols : NULL;
    result->tables[2] = &file->symbols;
    if (!named && !result->dwarf && !file->symbols.entries.count)
        result->problem = pfl_store_format(
            search->store, "%s has no symbols: %s", search->module->path,
            result->warning ? result->warning : "install its debug symbols, or do not strip it");
}
