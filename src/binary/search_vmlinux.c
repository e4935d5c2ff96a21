/* Checks the vmlinux that the user gave against the recorded kernel. */
#include "binary/search.h"

#include "binary/build_id.h"

static bool refuse_other_kernel(struct pfl_search *search, const char *evidence)
{
    return pfl_search_refuse(search, PFL_BINARY_MISMATCH,
                             "%s is not the recorded kernel (%s): supply that one's vmlinux",
                             search->settings->options.vmlinux, evidence);
}

bool pfl_search_vmlinux(struct pfl_search *search)
{
    const struct pfl_module *kernel = search->module;
    const char *path = search->settings->options.vmlinux;
    if (!kernel->symbol || !kernel->symbol_address)
        return pfl_search_refuse(search, PFL_BINARY_HIDDEN, PFL_HIDDEN_FROM_RECORDING);
    struct pfl_file_facts facts;
    struct pfl_error why;
    const struct pfl_elf_file *file = pfl_store_elf_file(search->store, path, &facts, &why);
    if (!file)
        return pfl_search_refuse(search, PFL_BINARY_MISSING, "%s; supply the uncompressed vmlinux",
                                 why.detail);
    if (kernel->build_id.size && !pfl_build_id_matches(&kernel->build_id, file->build_id))
        return refuse_other_kernel(search, "its build id differs");

    uint64_t linked_address = pfl_symbols_address(&file->symbols, kernel->symbol);
    if (!linked_address)
        return pfl_search_refuse(search, PFL_BINARY_MISSING,
                                 "%s lacks the symbol %s: supply a vmlinux that is not stripped",
                                 path, kernel->symbol);
    uint64_t shift = kernel->symbol_address - linked_address;
    if (shift % PFL_SMALLEST_PAGE)
        return refuse_other_kernel(search, "its code starts elsewhere");
    search->result = (struct pfl_binary){
        .status = kernel->build_id.size ? PFL_BINARY_VERIFIED : PFL_BINARY_UNVERIFIED,
        .shift = shift,
    };
    struct pfl_debug_places places = pfl_search_places(search, path, NULL);
    pfl_search_take_debug_info(search, file, &places);
    return true;
}
