/* Finding and reading the parts of an ELF file, once it is open. */
#include "binary/elf_file.h"

#include "binary/files.h"

#include <errno.h>
#include <unistd.h>

static bool is_unchanged(const struct stat *before, const struct stat *now)
{
    return now->st_dev == before->st_dev && now->st_ino == before->st_ino &&
           now->st_size == before->st_size && now->st_mtim.tv_sec == before->st_mtim.tv_sec &&
           now->st_mtim.tv_nsec == before->st_mtim.tv_nsec;
}

bool pfl_elf_file_copy(const struct pfl_elf_file *file, void *to, uint64_t offset, size_t size)
{
    if (offset > file->size || size > file->size - offset)
        return false;
    if (file->image) {
        memcpy(to, file->image + offset, size);
        return true;
    }
    struct stat now;
    int fd = file->fd >= 0 ? file->fd : pfl_open_regular_file(file->path, &now, NULL);
    if (fd < 0)
        return false;
    size_t done = 0;
    for (ssize_t got = 1; got > 0 && done < size; done += (size_t)PFL_MAX(got, 0))
        got = TEMP_FAILURE_RETRY(pread(fd, (char *)to + done, size - done, (off_t)(offset + done)));
    bool is_right = done == size && fstat(fd, &now) == 0 && is_unchanged(&file->status, &now);
    if (fd != file->fd)
        close(fd);
    return is_right;
}

const struct pfl_elf_section *pfl_elf_file_section(const struct pfl_elf_file *file,
                                                   const char *name)
{
    for (size_t i = 0; i < file->sections.count; i++)
        if (strcmp(file->sections.items[i].name, name) == 0)
            return &file->sections.items[i];
    return NULL;
}

const struct pfl_elf_section *pfl_elf_file_debug_section(const struct pfl_elf_file *file,
                                                         const char *kind)
{
    char name[32];
    snprintf(name, sizeof name, ".debug_%s", kind);
    const struct pfl_elf_section *section = pfl_elf_file_section(file, name);
    snprintf(name, sizeof name, ".zdebug_%s", kind);
    return section ? section : pfl_elf_file_section(file, name);
}

bool pfl_elf_file_address(const struct pfl_elf_file *file, uint64_t offset, uint64_t *address)
{
    for (size_t i = 0; i < file->segments.count; i++) {
        const struct pfl_segment *segment = &file->segments.items[i];
        if (offset - segment->offset < segment->size) {
            *address = segment->address + (offset - segment->offset);
            return true;
        }
    }
    return false;
}
