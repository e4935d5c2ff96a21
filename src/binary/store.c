#include "binary/store.h"

#include "base/error.h"
#include "binary/build_id.h"
#include "binary/dwarf_file.h"
#include "binary/files.h"
#include "binary/plt.h"

#include <link.h>
#include <linux/fs.h>
#include <linux/magic.h>
#include <stdlib.h>
#include <sys/auxv.h>
#include <sys/ioctl.h>
#include <sys/vfs.h>
#include <unistd.h>

enum {
    USUAL_KALLSYMS_SIZE = 16 << 20,
};

struct stored_elf_file {
    struct file_key {
        uint64_t device, inode, generation;
        int64_t size, modified_ns;
    } key;
    struct pfl_elf_file *file; /* NULL until it has been tried; without `elf` if it is bad */
};

struct pfl_stored_kallsyms {
    const char *path;
    struct pfl_buffer text;
    struct pfl_kallsyms tables;
};

static void *fail_for_memory(struct pfl_store *store, struct pfl_error *why)
{
    store->out_of_memory = true;
    (void)pfl_fail_memory(why);
    return NULL;
}

void *pfl_store_allocate(struct pfl_store *store, size_t size)
{
    void *memory = pfl_arena_zeroed(&store->arena, 1, size);
    return memory ? memory : fail_for_memory(store, NULL);
}

const char *pfl_store_checked_text(struct pfl_store *store, const char *text)
{
    store->out_of_memory |= !text;
    return text ? text : "";
}

const char *pfl_store_hex(struct pfl_store *store, struct pfl_bytes bytes)
{
    struct pfl_buffer digits = {0};
    pfl_buffer_hex_bytes(&digits, bytes.data, bytes.size);
    const char *text = pfl_buffer_text(&digits);
    text = pfl_store_checked_text(store, text ? pfl_arena_string(&store->arena, text) : NULL);
    pfl_buffer_close(&digits, NULL);
    return text;
}

const char *pfl_store_join(struct pfl_store *store, const char *folder, const char *path)
{
    if (!folder || !*folder || path[0] == '/')
        return path;
    return pfl_store_format(store, "%s%s%s", folder, folder[strlen(folder) - 1] == '/' ? "" : "/",
                            path);
}

const char *pfl_store_folder(struct pfl_store *store, const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? pfl_store_format(store, "%.*s", (int)(slash - path) + (slash == path), path)
                 : ".";
}

static int64_t nanoseconds(struct timespec time)
{
    const int64_t billion = 1000000000, most_seconds = INT64_MAX / billion - 1;
    return PFL_MAX(-most_seconds, PFL_MIN(time.tv_sec, most_seconds)) * billion + time.tv_nsec;
}

static struct pfl_file_facts gather_facts(int fd, const struct stat *status)
{
    /* The request is declared to fill a long, but file systems write an int. */
    uint32_t generation[2] = {0};
    struct statfs file_system;
    return (struct pfl_file_facts){
        .inode = status->st_ino,
        .generation = ioctl(fd, FS_IOC_GETVERSION, generation) == 0 ? generation[0] : 0,
        .is_on_overlay =
            fstatfs(fd, &file_system) == 0 && file_system.f_type == OVERLAYFS_SUPER_MAGIC,
        .modified_ns = nanoseconds(status->st_mtim),
    };
}

static void *note_trouble(struct pfl_store *store, const struct pfl_error *why)
{
    if (!store->trouble)
        store->trouble = pfl_store_format(store, "%s", why->detail);
    return NULL;
}

static const struct pfl_elf_file *read_once(struct pfl_store *store, int fd, const char *path,
                                            const struct file_key *key, struct pfl_error *why)
{
    struct stored_elf_file *stored = PFL_TABLE_GET(&store->elf_files, struct stored_elf_file, key);
    if (!stored || stored->file)
        return stored ? stored->file : fail_for_memory(store, why);
    struct pfl_elf_file *file = pfl_store_allocate(store, sizeof *file);
    if (!file || !(path = pfl_arena_string(&store->arena, path)))
        return fail_for_memory(store, why);
    /* The files of /proc claim to be empty, and reading some of them has an effect. */
    int status = key->size ? pfl_elf_file_read(file, fd, path, why) : 0;
    if (status == PFL_SYSTEM)
        return note_trouble(store, why);
    if (status == PFL_NO_MEMORY || !pfl_name_plt_stubs(file, &store->arena)) {
        pfl_elf_file_free(file);
        return fail_for_memory(store, why);
    }
    return stored->file = file;
}

const struct pfl_elf_file *pfl_store_elf_file(struct pfl_store *store, const char *path,
                                              struct pfl_file_facts *facts, struct pfl_error *why)
{
    struct stat status;
    struct pfl_error unheard;
    why = why ? why : &unheard;
    int fd = pfl_open_regular_file(path, &status, why);
    if (fd < 0)
        return pfl_is_machine_fault(why->os_errno) ? note_trouble(store, why) : NULL;
    *facts = gather_facts(fd, &status);
    struct file_key key = {status.st_dev, facts->inode, facts->generation, status.st_size,
                           facts->modified_ns};
    const struct pfl_elf_file *file = read_once(store, fd, path, &key, why);
    close(fd);
    if (file && !file->elf) {
        (void)pfl_fail(why, PFL_MALFORMED, "%s is not a valid ELF file", path);
        return NULL;
    }
    return file;
}

static void free_kallsyms(struct pfl_stored_kallsyms *stored)
{
    pfl_kallsyms_free(&stored->tables);
    pfl_buffer_close(&stored->text, NULL);
}

const struct pfl_kallsyms *pfl_store_kallsyms(struct pfl_store *store, const char *path,
                                              struct pfl_error *why)
{
    for (size_t i = 0; i < store->kallsyms.count; i++)
        if (strcmp(store->kallsyms.items[i]->path, path) == 0)
            return &store->kallsyms.items[i]->tables;

    struct pfl_stored_kallsyms *stored = pfl_store_allocate(store, sizeof *stored);
    if (!stored || !(stored->path = pfl_arena_string(&store->arena, path)))
        return fail_for_memory(store, why);
    /* /proc/kallsyms does not tell its size. A failure shows when the buffer is used. */
    pfl_buffer_reserve(&stored->text, USUAL_KALLSYMS_SIZE);
    bool is_users = store->users_kallsyms && strcmp(path, store->users_kallsyms) == 0;
    int status = is_users ? pfl_read_file_or_pipe(path, &stored->text, why)
                          : pfl_read_regular_file(path, &stored->text, why);
    if (status == 0) {
        if (pfl_kallsyms_parse(&stored->tables, stored->text.bytes, stored->text.size) &&
            PFL_VECTOR_PUSH(&store->kallsyms, stored))
            return &stored->tables;
        status = PFL_NO_MEMORY;
    }
    free_kallsyms(stored);
    return status == PFL_NO_MEMORY ? fail_for_memory(store, why) : NULL;
}

const struct pfl_elf_file *pfl_store_own_vdso(struct pfl_store *store)
{
    /* NOLINTNEXTLINE(performance-no-int-to-ptr): getauxval() gives addresses as integers. */
    const ElfW(Ehdr) *header = (const ElfW(Ehdr) *)getauxval(AT_SYSINFO_EHDR);
    if (header && !store->own_vdso.elf) {
        /* The kernel maps the whole file, which ends with its section headers. */
        size_t size = header->e_shoff + (size_t)header->e_shnum * header->e_shentsize;
        char *image = pfl_arena_copy(&store->arena, header, size);
        if (!image || pfl_elf_file_read_image(&store->own_vdso, image, size) == PFL_NO_MEMORY)
            return fail_for_memory(store, NULL);
    }
    return store->own_vdso.elf ? &store->own_vdso : NULL;
}

struct pfl_bytes pfl_store_noted_build_id(struct pfl_store *store, const char *path)
{
    struct pfl_buffer contents = {0};
    struct pfl_bytes notes = {0};
    struct pfl_error why;
    int status = pfl_read_regular_file(path, &contents, &why);
    if (status == 0 && (notes.data = pfl_arena_copy(&store->arena, contents.bytes, contents.size)))
        notes.size = contents.size;
    else if (status == 0 || status == PFL_NO_MEMORY)
        store->out_of_memory = true;
    else if (pfl_is_machine_fault(why.os_errno))
        note_trouble(store, &why);
    pfl_buffer_close(&contents, NULL);
    return pfl_build_id_in_notes(notes, 4);
}

void pfl_store_free(struct pfl_store *store)
{
    for (size_t i = 0; i < store->elf_files.count; i++) {
        struct pfl_elf_file *file =
            PFL_TABLE_AT(&store->elf_files, struct stored_elf_file, i)->file;
        if (file && file->elf) {
            pfl_dwarf_free(file->lazy->dwarf);
            pfl_elf_file_free(file);
        }
    }
    for (size_t i = 0; i < store->kallsyms.count; i++)
        free_kallsyms(store->kallsyms.items[i]);
    free(store->kallsyms.items);
    pfl_table_free(&store->elf_files);
    if (store->own_vdso.elf)
        pfl_dwarf_free(store->own_vdso.lazy->dwarf);
    pfl_elf_file_free(&store->own_vdso);
    pfl_debuginfod_free(&store->debuginfod);
    pfl_arena_free(&store->arena);
    *store = (struct pfl_store){0};
}
