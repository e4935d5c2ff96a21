/* Finds the ELF file that was recorded, and the file that has its symbols. */
#include "binary/search.h"

#include "base/bytes.h"
#include "binary/build_id.h"

#include <elf.h>

/* The first row whose prefix fits counts. */
static const struct {
    const char *arch_prefix;
    uint16_t machines[3];
} runnable_machines[] = {
    {"x86_64", {EM_X86_64, EM_386}},
    {"i386", {EM_386}},
    {"i486", {EM_386}},
    {"i586", {EM_386}},
    {"i686", {EM_386}},
    {"aarch64", {EM_AARCH64, EM_ARM}},
    {"arm64", {EM_AARCH64, EM_ARM}},
    {"armv8", {EM_AARCH64, EM_ARM}},
    {"arm", {EM_ARM}},
    {"ppc64", {EM_PPC64, EM_PPC}},
    {"ppc", {EM_PPC}},
    {"s390", {EM_S390}},
    {"riscv", {EM_RISCV}},
    {"mips", {EM_MIPS}},
    {"sparc", {EM_SPARCV9, EM_SPARC32PLUS, EM_SPARC}},
};

/* An architecture that we do not know may run anything. */
static bool can_run(const char *arch, uint16_t machine)
{
    for (size_t i = 0; arch && i < PFL_COUNT(runnable_machines); i++) {
        const uint16_t *machines = runnable_machines[i].machines;
        if (pfl_starts_with(arch, runnable_machines[i].arch_prefix))
            return machine != EM_NONE &&
                   (machine == machines[0] || machine == machines[1] || machine == machines[2]);
    }
    return true;
}

static const char *below_symfs(struct pfl_search *search, const char *path)
{
    const char *symfs = search->settings->options.symfs;
    return symfs ? pfl_store_format(search->store, "%s%s", symfs, path) : path;
}

/* "FOLDER/.build-id/xx/restSUFFIX" */
static const char *path_by_id(struct pfl_search *search, const char *folder, struct pfl_bytes id,
                              const char *suffix)
{
    const char *hex = pfl_store_hex(search->store, id);
    return pfl_store_format(search->store, "%s/.build-id/%.2s/%s%s", folder, hex,
                            hex + strnlen(hex, 2), suffix);
}

/* A name made from an id proves nothing: perf links files into its cache, so writing over the
 * original changes them. */
static const struct pfl_elf_file *file_with_id(struct pfl_search *search, const char *path,
                                               const struct pfl_build_id *id)
{
    struct pfl_file_facts facts;
    const struct pfl_elf_file *file = pfl_store_elf_file(search->store, path, &facts, NULL);
    return file && pfl_build_id_matches(id, file->build_id) ? file : NULL;
}

static const struct pfl_elf_file *cached_file(struct pfl_search *search,
                                              const struct pfl_build_id *id, const char *suffix)
{
    const char *cache = search->settings->options.build_id_cache;
    if (!cache || !id->size)
        return NULL;
    return file_with_id(search, path_by_id(search, cache, pfl_build_id_bytes(id), suffix), id);
}

static bool has_symtab(const struct pfl_elf_file *file)
{
    return file && file->has_symtab;
}

/* Another file of the same build that has the symbols which `stripped` lacks, or NULL. */
static const struct pfl_elf_file *find_debug_file(struct pfl_search *search,
                                                  const struct pfl_elf_file *stripped)
{
    const struct pfl_module *module = search->module;
    if (!stripped->build_id.size)
        return NULL;
    struct pfl_build_id id =
        module->build_id.size ? module->build_id : pfl_build_id_cut(stripped->build_id);

    const struct pfl_elf_file *file = cached_file(search, &id, "/debug");
    if (!has_symtab(file))
        file = cached_file(search, &id, "/elf");
    if (!has_symtab(file) && module->path[0] == '/')
        file = file_with_id(search, below_symfs(search, module->path), &id);
    if (!has_symtab(file)) {
        const char *folder = below_symfs(search, "/usr/lib/debug");
        file = file_with_id(search, path_by_id(search, folder, stripped->build_id, ".debug"), &id);
    }
    return has_symtab(file) ? file : NULL;
}

static bool accept_file(struct pfl_search *search, const struct pfl_elf_file *file,
                        enum pfl_binary_status status)
{
    const struct pfl_module *module = search->module;
    bool is_kernel_module = module->kind == PFL_MODULE_KERNEL_MODULE;
    if (file->is_relocatable != is_kernel_module)
        return pfl_search_refuse(search, PFL_BINARY_MISMATCH, "%s is another kind of ELF file",
                                 module->path);
    if (file->is_debug_only && !is_kernel_module)
        return pfl_search_refuse(search, PFL_BINARY_MISSING,
                                 "only the debug file of %s was found: the binary is needed too",
                                 module->path);

    const struct pfl_elf_file *debug = file->has_symtab ? NULL : find_debug_file(search, file);
    search->result = (struct pfl_binary){
        .status = status,
        .layout = is_kernel_module ? NULL : file,
        .shift = module->start,
        .tables = {debug ? &debug->symbols : NULL, &file->symbols},
        .debug = debug,
    };
    if (!debug && !file->symbols.entries.count)
        search->result.problem = pfl_store_format(
            search->store, "%s has no symbols: install its debug symbols, or do not strip it",
            module->path);
    return true;
}

static bool try_cache(struct pfl_search *search, const char *suffix)
{
    const struct pfl_elf_file *file = cached_file(search, &search->module->build_id, suffix);
    if (!file) /* In the cache's old layout, the link is the file. */
        file = cached_file(search, &search->module->build_id, "");
    return file && accept_file(search, file, PFL_BINARY_VERIFIED);
}

static bool refuse_changed_file(struct pfl_search *search, const char *path, const char *evidence)
{
    return pfl_search_refuse(search, PFL_BINARY_MISMATCH,
                             "%s is not the file that was recorded (%s): supply the recorded one "
                             "below a symfs folder, or record again",
                             path, evidence);
}

static bool try_without_id(struct pfl_search *search, const char *path,
                           const struct pfl_elf_file *file, const struct pfl_file_facts *facts)
{
    const struct pfl_module *module = search->module;
    const struct pfl_origin *origin = &search->settings->origin;
    if (!can_run(origin->arch, file->machine))
        return refuse_changed_file(search, path, "it is for another architecture");
    if (search->settings->options.symfs)
        return accept_file(search, file, PFL_BINARY_UNVERIFIED);

    /* On overlayfs many kernels record the inode of the layer below, which stat() does not give
     * for a file that was copied up, or with xino. A difference proves nothing there. */
    bool same_inode = module->inode && module->inode == facts->inode;
    if (module->inode && !same_inode && !facts->is_on_overlay)
        return refuse_changed_file(search, path, "it has another inode");
    if (module->inode_generation && facts->generation &&
        module->inode_generation != facts->generation)
        return refuse_changed_file(search, path, "its inode has been reused");
    if (origin->finished_ns && facts->modified_ns > origin->finished_ns)
        return refuse_changed_file(search, path, "it was modified after the recording");
    return accept_file(search, file,
                       same_inode && origin->finished_ns ? PFL_BINARY_VERIFIED
                                                         : PFL_BINARY_UNVERIFIED);
}

bool pfl_search_file(struct pfl_search *search)
{
    const struct pfl_module *module = search->module;
    if (try_cache(search, "/elf"))
        return true;
    if (module->path[0] != '/')
        return pfl_search_refuse(search, PFL_BINARY_MISSING, "%s is not a file", module->path);
    if (module->deleted && !module->build_id.size)
        return pfl_search_refuse(search, PFL_BINARY_MISSING,
                                 "%s had been deleted, and has no recorded build id to find it by",
                                 module->path);

    const char *path = below_symfs(search, module->path);
    struct pfl_file_facts facts;
    struct pfl_error why;
    const struct pfl_elf_file *file = pfl_store_elf_file(search->store, path, &facts, &why);
    if (!file)
        return pfl_search_refuse(search, PFL_BINARY_MISSING,
                                 "%s; supply the recorded file below a symfs folder", why.detail);
    if (!module->build_id.size)
        return try_without_id(search, path, file, &facts);
    if (!pfl_build_id_matches(&module->build_id, file->build_id))
        return refuse_changed_file(search, path, "its build id differs");
    return accept_file(search, file, PFL_BINARY_VERIFIED);
}

/* One kernel has a vdso for each word size, and a 32-bit process has its own below 4 GiB. */
static bool may_share_our_vdso(const struct pfl_search *search)
{
    const char *arch = search->settings->origin.arch;
    uint64_t start = search->module->start;
    return pfl_search_host_has_recorded_release(search) && arch &&
           strcmp(arch, search->settings->host.machine) == 0 &&
           (!start || (start <= UINT32_MAX) == (sizeof(void *) == 4));
}

bool pfl_search_vdso(struct pfl_search *search)
{
    if (try_cache(search, "/vdso"))
        return true;
    const struct pfl_build_id *id = &search->module->build_id;
    const struct pfl_elf_file *own = pfl_store_own_vdso(search->store);
    if (own && pfl_build_id_matches(id, own->build_id))
        return accept_file(search, own, PFL_BINARY_VERIFIED);
    if (own && !id->size && may_share_our_vdso(search))
        return accept_file(search, own, PFL_BINARY_UNVERIFIED);
    return pfl_search_refuse(search, own && id->size ? PFL_BINARY_MISMATCH : PFL_BINARY_MISSING,
                             "the recorded vdso is not known to be this machine's, and is not in "
                             "the build-id cache: `perf archive` can bring it from its machine");
}
