/* Where the running kernel and its modules are, and which builds they are. */
#include "binary/build_id.h"
#include "binary/store.h"
#include "recording/census.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/utsname.h>

/* The id goes into the header under `name`. An MMAP record is written without it. */
static bool add_part(struct pfl_census *census, pfl_kernel_parts *parts, struct pfl_mmap part,
                     const char *name, const char *notes_path)
{
    const struct pfl_kernel *kernel = census->list->options.kernel;
    char *notes;
    ptrdiff_t size = notes_path ? kernel->read_file(kernel->context, notes_path, &notes) : -ENOMEM;
    if (size >= 0) {
        part.build_id = pfl_build_id_cut(
            pfl_build_id_in_notes((struct pfl_bytes){(const uint8_t *)notes, (size_t)size}, 4));
        free(notes);
    }
    pfl_event_list_note(census->list, size, notes_path);
    return PFL_VECTOR_PUSH(parts, part) &&
           pfl_file_ids_note(&census->file_ids, PFL_CPUMODE_KERNEL, name, &part.build_id);
}

/* The kernel takes 40 ms to print all of its symbols, and the first of its code come early.
 * The address stays 0 if they are hidden. */
static struct pfl_mmap find_image(struct pfl_event_list *list)
{
    struct pfl_mmap image = {.pid = PFL_NO_ID, .filename = "[kernel.kallsyms]_text"};
    FILE *file = fopen("/proc/kallsyms", "re");
    for (char line[640], *rest; file && fgets(line, sizeof line, file);) {
        uint64_t address = strtoull(line, &rest, 16);
        const char *name = strrchr(rest, ' ');
        if (name && (strcmp(name, " _text\n") == 0 || strcmp(name, " _stext\n") == 0)) {
            image.addr = image.pgoff = address;
            image.filename = name[2] == 's' ? "[kernel.kallsyms]_stext" : image.filename;
            break;
        }
    }
    pfl_event_list_note(list, !file || ferror(file) ? -errno : 0, "/proc/kallsyms");
    if (file)
        (void)fclose(file);
    image.len = UINT64_MAX - image.addr;
    return image;
}

/* The installed modules: by the id of each one's name, its file. */
struct module_files {
    struct pfl_pool names;
    PFL_VECTOR(const char *) paths;
    const char *folder;
};

/* A line of modules.dep: "kernel/sound/snd-hda.ko.xz: kernel/sound/snd.ko.xz". */
static bool add_module_file(struct module_files *files, char *line)
{
    const char *path = strsep(&line, ":"), *slash = strrchr(path, '/');
    const char *file = slash ? slash + 1 : path;
    char name[64];
    size_t length = PFL_MIN(strcspn(file, "."), sizeof name);
    for (size_t i = 0; i < length; i++)
        name[i] = (char)(file[i] == '-' ? '_' : file[i]);
    int32_t id = pfl_pool_intern(&files->names, name, length);
    return id >= 0 && ((size_t)id < files->paths.count || PFL_VECTOR_PUSH(&files->paths, path));
}

static bool find_module_files(struct pfl_event_list *list, struct module_files *files)
{
    struct utsname host;
    uname(&host);
    char *text = NULL;
    files->folder = pfl_arena_format(&list->arena, "/lib/modules/%s", host.release);
    bool has_room = files->folder &&
                    pfl_event_list_read(list, &text, "%s/modules.dep", files->folder) != -ENOMEM;
    while (has_room && text)
        has_room = add_module_file(files, strsep(&text, "\n"));
    return has_room;
}

/* perf takes a module's names from its file. NULL if memory runs out. */
static const char *module_path(struct pfl_arena *arena, struct module_files *files,
                               const char *name)
{
    int32_t id = pfl_pool_intern(&files->names, name, strlen(name));
    if (id < 0)
        return NULL;
    if ((size_t)id >= files->paths.count)
        return pfl_arena_format(arena, "[%s]", name);
    const char *path = files->paths.items[id];
    return *path == '/' ? path : pfl_arena_format(arena, "%s/%s", files->folder, path);
}

/* A line of /proc/modules: "ext4 983040 1 jbd2, Live 0xffffffffc0a12000 (E)". */
static bool add_module(struct pfl_census *census, pfl_kernel_parts *parts,
                       struct module_files *files, char *line)
{
    struct pfl_arena *arena = &census->list->arena;
    const char *name = strsep(&line, " "), *address = line ? strstr(line, " 0x") : NULL;
    if (!address)
        return true;
    struct pfl_mmap module = {
        .pid = PFL_NO_ID,
        .addr = strtoull(address, NULL, 16),
        .len = strtoull(line, NULL, 10),
        .filename = module_path(arena, files, name),
    };
    return module.filename &&
           add_part(census, parts, module, module.filename,
                    pfl_arena_format(arena, "/sys/module/%s/notes/.note.gnu.build-id", name));
}

static bool add_modules(struct pfl_census *census, pfl_kernel_parts *parts)
{
    char *text;
    if (pfl_event_list_read_path(census->list, &text, "/proc/modules") < 0 || !*text)
        return true;
    struct module_files files = {0};
    bool has_room = find_module_files(census->list, &files);
    while (has_room && text)
        has_room = add_module(census, parts, &files, strsep(&text, "\n"));
    pfl_pool_free(&files.names);
    free(files.paths.items);
    return has_room;
}

static int compare_starts(const void *a, const void *b)
{
    const struct pfl_mmap *left = a, *right = b;
    return PFL_COMPARE(left->addr, right->addr);
}

/* The image's end is not known, and a module's size counts data that may lie elsewhere. */
static void cut_overlaps(pfl_kernel_parts *parts)
{
    pfl_sort(parts->items, parts->count, sizeof *parts->items, compare_starts);
    for (size_t i = 0; i + 1 < parts->count; i++) {
        struct pfl_mmap *part = &parts->items[i];
        if (part[1].addr > part->addr)
            part->len = PFL_MIN(part->len, part[1].addr - part->addr);
    }
}

/* False if memory runs out. */
static bool find_vdso_id(struct pfl_build_id *id)
{
    struct pfl_store store = {0};
    const struct pfl_elf_file *vdso = pfl_store_own_vdso(&store);
    *id = pfl_build_id_cut(vdso ? vdso->build_id : (struct pfl_bytes){0});
    bool has_room = !store.out_of_memory;
    pfl_store_free(&store);
    return has_room;
}

int pfl_census_find_kernel(struct pfl_census *census, pfl_kernel_parts *parts,
                           struct pfl_error *err)
{
    if (!find_vdso_id(&census->vdso_id))
        return pfl_fail_memory(err);
    if (!pfl_list_sees_kernel(census->list))
        return 0;
    bool has_room = add_part(census, parts, find_image(census->list), "[kernel.kallsyms]",
                             "/sys/kernel/notes") &&
                    add_modules(census, parts);
    cut_overlaps(parts);
    return has_room ? 0 : pfl_fail_memory(err);
}
