#include "process/modules.h"

#include "base/bytes.h"

#include <limits.h>
#include <stdio.h>

static const char kernel_name[] = "[kernel.kallsyms]";
static const char deleted_mark[] = " (deleted)";

/* Strings are interned, so their addresses will do for keys. */
struct module_entry {
    struct identity {
        uint64_t path, symbol;
        uint64_t inode, inode_generation;
        uint64_t start, size;
        struct pfl_build_id build_id;
        uint8_t kind, deleted, unused;
    } key;
    struct pfl_known_module *module;
};

/* The header gives build ids by path, and a path may stand for several files: in containers, or
 * when one is rebuilt during the recording. Then nobody knows which the id belongs to. */
struct path_entry {
    const char *key;
    struct pfl_build_id build_id;
    uint64_t inode, inode_generation;
    bool is_ambiguous;
};

static bool contradicts(uint64_t *known, uint64_t seen)
{
    if (!*known)
        *known = seen;
    return seen && seen != *known;
}

/* What the header's entry for this module is filed under. */
static const char *header_name(const struct pfl_module *module)
{
    return module->kind == PFL_MODULE_FILE ? module->path : module->name;
}

static bool note_file(struct pfl_modules *modules, const struct pfl_module *module)
{
    struct path_entry *entry = PFL_TABLE_GET(&modules->by_path, struct path_entry, &module->path);
    if (!entry)
        return false;
    entry->is_ambiguous |= contradicts(&entry->inode, module->inode);
    entry->is_ambiguous |= contradicts(&entry->inode_generation, module->inode_generation);
    return true;
}

/* The strings of `module` are interned already, or NULL if that failed. */
static const struct pfl_module *add(struct pfl_modules *modules, const struct pfl_module *module)
{
    if (!module->path || !module->name)
        return NULL;
    struct identity identity = {
        .path = (uintptr_t)module->path,
        .symbol = (uintptr_t)module->symbol,
        /* Anonymous memory has no identity but its process. */
        .inode = module->kind == PFL_MODULE_ANONYMOUS ? module->users[0].pid : module->inode,
        .inode_generation = module->inode_generation,
        .start = module->start,
        .size = module->size,
        .build_id = module->build_id,
        .kind = (uint8_t)module->kind,
        .deleted = module->deleted,
    };
    struct module_entry *entry =
        PFL_TABLE_GET(&modules->by_identity, struct module_entry, &identity);
    if (entry && !entry->module) {
        struct pfl_known_module known = {
            *module, PFL_TABLE_INDEX(&modules->by_identity, struct module_entry, entry)};
        entry->module = pfl_arena_copy(&modules->arena, &known, sizeof known);
        if (module->kind == PFL_MODULE_FILE && !note_file(modules, module))
            return NULL;
    } else if (entry && module->users[0].pid != entry->module->module.users[0].pid) {
        entry->module->module.users[1] = module->users[0];
    }
    return entry && entry->module ? &entry->module->module : NULL;
}

static const char *intern(struct pfl_modules *modules, const char *text, size_t length)
{
    int32_t id = pfl_pool_intern(&modules->strings, text, length);
    return id < 0 ? NULL : (const char *)pfl_pool_at(&modules->strings, (size_t)id).data;
}

static const char *base_name(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

static bool is_anonymous(const char *path)
{
    static const char *const prefixes[] = {"//anon", "/dev/zero", "/anon_hugepage", "/SYSV"};
    for (size_t i = 0; i < PFL_COUNT(prefixes); i++) {
        if (pfl_starts_with(path, prefixes[i]))
            return true;
    }
    return path[0] != '/';
}

static size_t length_without_deleted_mark(const char *path)
{
    size_t length = strlen(path), mark_length = strlen(deleted_mark);
    bool is_marked = length > mark_length && strcmp(path + length - mark_length, deleted_mark) == 0;
    return is_marked ? length - mark_length : length;
}

const struct pfl_module *pfl_modules_add_user(struct pfl_modules *modules,
                                              const struct pfl_mmap *mmap)
{
    size_t length = length_without_deleted_mark(mmap->filename);
    const char *path = intern(modules, mmap->filename, length);
    if (!path)
        return NULL;

    struct pfl_module module = {.path = path, .name = path, .build_id = mmap->build_id};
    if (strcmp(path, "[vdso]") == 0) {
        module.kind = PFL_MODULE_VDSO;
        /* All that matters of its place is whether a 32-bit process could have it. */
        module.start = mmap->addr <= UINT32_MAX ? UINT32_MAX : 0;
    } else if (is_anonymous(path)) {
        module.kind = PFL_MODULE_ANONYMOUS;
        module.users[0].pid = mmap->pid;
        module.name = path[0] == '[' ? path : pfl_pool_string(&modules->strings, "[anon]");
    } else {
        module.kind = PFL_MODULE_FILE;
        module.name = pfl_pool_string(&modules->strings, base_name(path));
        module.inode = mmap->ino;
        module.inode_generation = mmap->ino_generation;
        module.deleted = mmap->filename[length] != '\0';
        module.users[0] = (struct pfl_module_user){mmap->pid, mmap->addr, mmap->addr + mmap->len};
    }
    return add(modules, &module);
}

/* "[snd_hda]" for "/lib/modules/6.1/snd-hda.ko.xz", as kallsyms tags its symbols. Any other file
 * of the kernel's is the kernel itself. */
static const char *kernel_part_name(struct pfl_modules *modules, const char *path)
{
    const char *file = base_name(path);
    const char *suffix = strstr(file, ".ko");
    if (pfl_starts_with(path, "[kernel.kallsyms") || (path[0] != '[' && !suffix))
        return pfl_pool_string(&modules->strings, kernel_name);

    char name[NAME_MAX + 3];
    if (path[0] == '[')
        snprintf(name, sizeof name, "%s", path);
    else
        snprintf(name, sizeof name, "[%.*s]", (int)(suffix - file), file);
    for (char *dash = name; (dash = strchr(dash, '-'));)
        *dash = '_';
    return pfl_pool_string(&modules->strings, name);
}

const struct pfl_module *pfl_modules_add_kernel(struct pfl_modules *modules,
                                                const struct pfl_mmap *mmap)
{
    struct pfl_module module = {
        .kind = PFL_MODULE_KERNEL_MODULE,
        .path = pfl_pool_string(&modules->strings, mmap->filename),
        .name = kernel_part_name(modules, mmap->filename),
        .build_id = mmap->build_id,
        .start = mmap->addr,
        .size = mmap->len,
    };
    if (module.name && strcmp(module.name, kernel_name) == 0) {
        const char *bracket = strchr(mmap->filename, ']');
        module.kind = PFL_MODULE_KERNEL;
        module.path = module.name;
        module.symbol =
            pfl_pool_string(&modules->strings, bracket && bracket[1] ? bracket + 1 : "_text");
        module.symbol_address = mmap->pgoff;
        if (!module.symbol)
            return NULL;
    }
    return add(modules, &module);
}

const struct pfl_module *pfl_modules_add_symbol(struct pfl_modules *modules,
                                                const struct pfl_ksymbol *symbol)
{
    const uint16_t bpf_type = 1;
    const char *name = pfl_pool_string(&modules->strings, symbol->name);
    struct pfl_module module = {
        .kind = PFL_MODULE_KERNEL_SYMBOL,
        .path = name,
        .name = pfl_pool_string(&modules->strings,
                                symbol->ksym_type == bpf_type ? "[bpf]" : kernel_name),
        .start = symbol->addr,
        .size = symbol->len,
        .symbol = name,
        .symbol_address = symbol->addr,
    };
    return add(modules, &module);
}

const struct pfl_module *pfl_modules_add_generated(struct pfl_modules *modules, const char *path,
                                                   const char *function, uint64_t start,
                                                   uint64_t size)
{
    struct pfl_module module = {
        .kind = PFL_MODULE_JIT,
        .path = pfl_pool_string(&modules->strings, path),
        .name = pfl_pool_string(&modules->strings, "[JIT]"),
        .start = start,
        .size = size,
        .symbol = function ? pfl_pool_string(&modules->strings, function) : NULL,
    };
    return function && !module.symbol ? NULL : add(modules, &module);
}

bool pfl_modules_add_build_id(struct pfl_modules *modules, const struct pfl_build_id_item *item)
{
    unsigned mode = item->misc & PFL_MISC_CPUMODE_MASK;
    const char *filename = item->entry.filename;
    const struct pfl_build_id *id = &item->entry.build_id;
    if (mode == PFL_CPUMODE_GUEST_KERNEL || mode == PFL_CPUMODE_GUEST_USER ||
        (mode == PFL_CPUMODE_KERNEL && !pfl_is_kernel_code(filename)) ||
        pfl_all_zero(id->bytes, id->size))
        return true;

    const char *name = mode == PFL_CPUMODE_KERNEL
                           ? kernel_part_name(modules, filename)
                           : intern(modules, filename, length_without_deleted_mark(filename));
    struct path_entry *entry =
        name ? PFL_TABLE_GET(&modules->by_path, struct path_entry, &name) : NULL;
    if (!entry)
        return false;
    if (entry->build_id.size)
        entry->is_ambiguous |=
            memcmp(entry->build_id.bytes, id->bytes, PFL_MIN(id->size, entry->build_id.size)) != 0;
    entry->build_id = *id;
    return true;
}

struct pfl_build_id pfl_modules_build_id(const struct pfl_modules *modules,
                                         const struct pfl_module *module)
{
    const char *name = header_name(module);
    const struct path_entry *entry = PFL_TABLE_FIND(&modules->by_path, struct path_entry, &name);
    /* The entry for "[vdso]" is that of perf's own, which a 32-bit process may not share. */
    bool may_differ = module->kind == PFL_MODULE_VDSO && module->start;
    if (!entry || entry->is_ambiguous || may_differ || module->kind == PFL_MODULE_KERNEL_SYMBOL)
        return (struct pfl_build_id){0};
    return entry->build_id;
}

void pfl_modules_free(struct pfl_modules *modules)
{
    pfl_table_free(&modules->by_identity);
    pfl_table_free(&modules->by_path);
    pfl_pool_free(&modules->strings);
    pfl_arena_free(&modules->arena);
}
