/* Finds the ELF file that was recorded. */
#include "binary/search.h"

#include "base/bytes.h"
#include "base/clock.h"
#include "binary/build_id.h"
#include "binary/inodes.h"

#include <elf.h>
#include <fcntl.h>
#include <inttypes.h>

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

static bool accept_in(struct pfl_search *search, const char *process_root,
                      const struct pfl_elf_file *file, enum pfl_binary_status status)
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

    search->result = (struct pfl_binary){
        .status = status,
        .layout = is_kernel_module ? NULL : file,
        .shift = module->start,
    };
    struct pfl_debug_places places = pfl_search_places(search, module->path, process_root);
    pfl_search_take_debug_info(search, file, &places);
    return true;
}

static bool accept_file(struct pfl_search *search, const struct pfl_elf_file *file,
                        enum pfl_binary_status status)
{
    return accept_in(search, NULL, file, status);
}

static bool try_cache(struct pfl_search *search, const char *suffix)
{
    const struct pfl_module *module = search->module;
    struct pfl_debug_places places = pfl_search_places(search, module->path, NULL);
    const struct pfl_elf_file *file = pfl_find_cached_file(&places, &module->build_id, suffix);
    if (!file)
        file = pfl_find_cached_file(&places, &module->build_id, "");
    return file && accept_file(search, file, PFL_BINARY_VERIFIED);
}

static bool refuse_changed_file(struct pfl_search *search, const char *path, const char *evidence)
{
    return pfl_search_refuse(search, PFL_BINARY_MISMATCH,
                             "%s is not the file that was recorded (%s): supply the recorded one "
                             "below a symfs folder, or record again",
                             path, evidence);
}

/* What tells against a file, other than its inode number; or NULL. */
static const char *sign_of_change(const struct pfl_search *search,
                                  const struct pfl_file_facts *facts)
{
    uint64_t generation = search->module->inode_generation;
    int64_t finished_ns = search->settings->origin.finished_ns;
    if (generation && facts->generation && generation != facts->generation)
        return "its inode has been reused";
    return finished_ns && facts->modified_ns > finished_ns ? "it was modified after the recording"
                                                           : NULL;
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

    if (module->inode && !pfl_has_recorded_inode(path, facts, module->inode))
        return refuse_changed_file(search, path, "it has another inode");
    const char *change = sign_of_change(search, facts);
    if (change)
        return refuse_changed_file(search, path, change);
    return accept_file(search, file,
                       module->inode && origin->finished_ns ? PFL_BINARY_VERIFIED
                                                            : PFL_BINARY_UNVERIFIED);
}

static bool try_recorded_path(struct pfl_search *search)
{
    const struct pfl_module *module = search->module;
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

enum proof {
    BY_INODE,
    BY_BUILD_ID,
};

static bool try_through(struct pfl_search *search, const char *root, const char *path,
                        enum proof proof)
{
    const struct pfl_module *module = search->module;
    struct pfl_file_facts facts;
    const struct pfl_elf_file *file = pfl_store_elf_file(search->store, path, &facts, NULL);
    bool is_recorded =
        file && (proof == BY_INODE ? pfl_has_recorded_inode(path, &facts, module->inode) &&
                                         !sign_of_change(search, &facts)
                                   : pfl_build_id_matches(&module->build_id, file->build_id));
    return is_recorded && accept_in(search, root, file, PFL_BINARY_VERIFIED);
}

/* A living process shows its own view of the path, and the files that it has mapped, even deleted
 * ones. map_files needs privileges; exe does not. The pid may be another process's by now. */
static bool try_processes(struct pfl_search *search, enum proof proof)
{
    const struct pfl_module *module = search->module;
    struct pfl_store *store = search->store;
    for (size_t i = 0; i < PFL_COUNT(module->users) && module->users[i].pid; i++) {
        const struct pfl_module_user *user = &module->users[i];
        const char *process = pfl_store_format(store, "/proc/%" PRIu32, user->pid);
        const char *root = pfl_store_format(store, "%s/root", process);
        const char *paths[] = {
            pfl_store_format(store, "%s%s", root, module->path),
            pfl_store_format(store, "%s/map_files/%" PRIx64 "-%" PRIx64, process, user->start,
                             user->end),
            pfl_store_format(store, "%s/exe", process),
        };
        for (size_t j = 0; j < PFL_COUNT(paths); j++)
            if (try_through(search, root, paths[j], proof))
                return true;
    }
    return false;
}

static bool try_debuginfod(struct pfl_search *search)
{
    struct pfl_bytes id = pfl_build_id_bytes(&search->module->build_id);
    const char *path = pfl_debuginfod_fetch(search->store, id, PFL_FETCH_EXECUTABLE);
    return path && try_through(search, NULL, path, BY_BUILD_ID);
}

/* Inodes and pids mean something only on the recorded machine. */
static bool is_on_recorded_host(const struct pfl_search *search)
{
    const struct pfl_search_settings *settings = search->settings;
    return !settings->options.symfs && pfl_search_host_has_recorded_release(search) &&
           settings->origin.hostname &&
           strcmp(settings->origin.hostname, settings->host.nodename) == 0;
}

/* A module with an inode has its id from the header. perf reads those at the end, by path, and in
 * its own view if the process is gone. So the id may be that of a file which was at the path then,
 * but is not the one that was mapped: it is outside the container, or has replaced the binary. */
static bool id_is_of_another_file(struct pfl_search *search, const struct statx *at_path)
{
    const struct pfl_module *module = search->module;
    struct pfl_file_facts facts;
    const struct pfl_elf_file *file = pfl_store_elf_file(search->store, module->path, &facts, NULL);
    if (!file || pfl_has_recorded_inode(module->path, &facts, module->inode) ||
        !pfl_build_id_matches(&module->build_id, file->build_id))
        return false;
    /* Moving a file to the path changes its status time. So does perf, by linking it into its
     * cache. */
    bool may_be_cached = at_path->stx_nlink > 1 && at_path->stx_mask & STATX_BTIME;
    struct statx_timestamp since = may_be_cached ? at_path->stx_btime : at_path->stx_ctime;
    return pfl_nanoseconds((struct timespec){since.tv_sec, (long)since.tv_nsec}) <
           search->settings->origin.finished_ns;
}

bool pfl_search_file(struct pfl_search *search)
{
    const struct pfl_module *module = search->module;
    if (module->inode && is_on_recorded_host(search)) {
        struct statx at_path;
        bool exists =
            statx(AT_FDCWD, module->path, 0, STATX_BASIC_STATS | STATX_BTIME, &at_path) == 0;
        bool is_elsewhere = !exists || at_path.stx_ino != module->inode;
        if ((is_elsewhere || module->deleted) && try_processes(search, BY_INODE))
            return true;
        if (is_elsewhere && exists && id_is_of_another_file(search, &at_path))
            return refuse_changed_file(search, module->path,
                                       "the process had another inode there, as in a container");
    }
    if (try_cache(search, "/elf") || try_recorded_path(search))
        return true;
    return module->build_id.size && (try_processes(search, BY_BUILD_ID) || try_debuginfod(search));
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
