#include "recording/file_ids.h"

#include "base/error.h"
#include "binary/build_id.h"
#include "binary/files.h"

#include <elfutils/libdwelf.h>
#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>
#include <unistd.h>

struct noted_path {
    const char *key; /* interned */
    struct pfl_build_id id;
    uint16_t mode;
    bool is_ambiguous;
};

struct read_file {
    struct inode_key {
        uint64_t major, minor, inode, generation;
    } key;
    struct pfl_build_id id;
    bool was_found;
};

/* Only the inode is compared: on overlayfs and btrfs, stat(2) gives another device. */
static bool read_id(const char *path, uint64_t inode, struct pfl_build_id *id)
{
    struct stat status;
    int fd = pfl_open_regular_file(path, &status, NULL);
    if (fd < 0)
        return false;
    elf_version(EV_CURRENT);
    Elf *elf = status.st_ino == inode ? elf_begin(fd, ELF_C_READ, NULL) : NULL;
    const void *bytes;
    ssize_t size = elf ? dwelf_elf_gnu_build_id(elf, &bytes) : 0;
    if (size > 0)
        *id = pfl_build_id_cut((struct pfl_bytes){bytes, (size_t)size});
    elf_end(elf);
    close(fd);
    return status.st_ino == inode;
}

bool pfl_file_ids_identify(struct pfl_file_ids *ids, const struct pfl_mmap *mmap,
                           struct pfl_build_id *id)
{
    *id = (struct pfl_build_id){0};
    if (!mmap->ino || mmap->filename[0] != '/')
        return true;
    struct inode_key key = {mmap->maj, mmap->min, mmap->ino, mmap->ino_generation};
    struct read_file *file = PFL_TABLE_GET(&ids->by_inode, struct read_file, &key);
    if (!file)
        return false;
    if (!file->was_found) {
        /* The process may be in a container, or have ended. */
        char path[PATH_MAX + 32];
        snprintf(path, sizeof path, "/proc/%" PRIu32 "/root%s", mmap->pid, mmap->filename);
        file->was_found =
            read_id(path, mmap->ino, &file->id) || read_id(mmap->filename, mmap->ino, &file->id);
    }
    *id = file->id;
    return true;
}

bool pfl_file_ids_note(struct pfl_file_ids *ids, enum pfl_cpumode mode, const char *path,
                       const struct pfl_build_id *id)
{
    const char *key = pfl_pool_string(&ids->paths, path);
    struct noted_path *noted = key ? PFL_TABLE_GET(&ids->by_path, struct noted_path, &key) : NULL;
    if (!noted)
        return false;
    noted->is_ambiguous |= noted->mode && (noted->id.size != id->size ||
                                           memcmp(noted->id.bytes, id->bytes, id->size) != 0);
    noted->mode = (uint16_t)mode;
    noted->id = *id;
    return true;
}

int pfl_file_ids_write(const struct pfl_file_ids *ids, struct pfl_writer *writer,
                       struct pfl_error *err)
{
    struct pfl_build_id_item *items = calloc(ids->by_path.count + 1, sizeof *items);
    if (!items)
        return pfl_fail_memory(err);
    size_t count = 0;
    for (size_t i = 0; i < ids->by_path.count; i++) {
        const struct noted_path *noted = PFL_TABLE_AT(&ids->by_path, struct noted_path, i);
        if (noted->id.size && !noted->is_ambiguous)
            items[count++] = (struct pfl_build_id_item){noted->mode | PFL_MISC_BUILD_ID_SIZE,
                                                        {PFL_NO_ID, noted->id, noted->key}};
    }
    struct pfl_feature feature = {PFL_FEATURE_BUILD_ID, .build_ids = {items, count}};
    int status = pfl_writer_set_feature(writer, &feature, err);
    free(items);
    return status;
}

void pfl_file_ids_free(struct pfl_file_ids *ids)
{
    pfl_pool_free(&ids->paths);
    pfl_table_free(&ids->by_path);
    pfl_table_free(&ids->by_inode);
}
