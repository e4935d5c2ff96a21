/* Finding and reading the parts of an ELF file, once it is open. */
#include "binary/elf_file.h"

#include "base/error.h"
#include "binary/files.h"

#include <unistd.h>

static bool is_unchanged(const struct stat *before, const struct stat *now)
{
    return now->st_dev == before->st_dev && now->st_ino == before->st_ino &&
           now->st_size == before->st_size && now->st_mtim.tv_sec == before->st_mtim.tv_sec &&
           now->st_mtim.tv_nsec == before->st_mtim.tv_nsec;
}

int pfl_elf_file_check(const struct pfl_elf_file *file, int fd, int failure, struct pfl_error *err)
{
    struct stat now;
    errno = failure;
    if (pfl_is_machine_fault(failure) || (fd >= 0 && fstat(fd, &now) != 0))
        return pfl_fail_system(err, "cannot read %s", file->path);
    if (fd >= 0 && !is_unchanged(&file->status, &now))
        return pfl_fail(err, PFL_SYSTEM, "%s has changed since it was opened", file->path);
    return 0;
}

/* Always false. */
static bool note_trouble(const struct pfl_elf_file *file, const struct pfl_error *why)
{
    if (!atomic_exchange(&file->lazy->is_trouble_claimed, true)) {
        (void)pfl_fail(&file->lazy->trouble, why->cause, "%s; some names and frames are missing",
                       why->detail);
        file->lazy->has_trouble = true;
    }
    return false;
}

const char *pfl_elf_file_trouble(const struct pfl_elf_file *file)
{
    return file && file->lazy && file->lazy->has_trouble ? file->lazy->trouble.detail : NULL;
}

bool pfl_elf_file_was_read(const struct pfl_elf_file *file, int failure)
{
    struct pfl_error why;
    return pfl_elf_file_check(file, file->fd, failure, &why) == 0 || note_trouble(file, &why);
}

bool pfl_elf_file_copy(const struct pfl_elf_file *file, void *to, uint64_t offset, size_t size)
{
    if (offset > file->size || size > file->size - offset)
        return false;
    if (file->image) {
        memcpy(to, file->image + offset, size);
        return true;
    }
    struct stat status;
    struct pfl_error why;
    int fd = file->fd >= 0 ? file->fd : pfl_open_regular_file(file->path, &status, &why);
    if (fd < 0)
        return note_trouble(file, &why);
    size_t done = 0;
    ssize_t got = 1;
    for (; got > 0 && done < size; done += (size_t)PFL_MAX(got, 0))
        got = TEMP_FAILURE_RETRY(pread(fd, (char *)to + done, size - done, (off_t)(offset + done)));
    int result = got < 0 ? pfl_fail_system(&why, "cannot read %s", file->path)
                         : pfl_elf_file_check(file, fd, 0, &why);
    if (fd != file->fd)
        close(fd);
    return result < 0 ? note_trouble(file, &why) : done == size;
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
