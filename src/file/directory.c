#include "file/directory.h"

#include "base/error.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    MOST_PARTS = 8192, /* one for each CPU that Linux can have */
};

static const char part_prefix[] = "data.";

static int is_part(const struct dirent *entry)
{
    if (!pfl_starts_with(entry->d_name, part_prefix))
        return false;
    const char *number = entry->d_name + strlen(part_prefix);
    return *number && number[strspn(number, "0123456789")] == '\0';
}

static int add_part(struct pfl_reader *reader, const char *directory, const char *name,
                    struct pfl_error *err)
{
    struct pfl_arena *arena = &reader->metadata.arena;
    const char *path = pfl_arena_format(arena, "%s/%s", directory, name);
    if (!path)
        return pfl_fail_memory(err);
    /* Merely opening a device can have an effect. */
    struct stat file;
    if (stat(path, &file) == 0 && !S_ISREG(file.st_mode))
        return pfl_fail(err, PFL_WRONG_FORMAT, "%s is not a regular file", name);
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
    if (fd < 0)
        return pfl_fail_system(err, "cannot open %s", name);

    struct pfl_medium medium = {0};
    int status = pfl_reader_own_fd(reader, fd, err);
    if (status == 0)
        status = pfl_reader_add_medium(reader, fd, &medium, err);
    if (status < 0)
        return status;
    if (!medium.is_seekable)
        return pfl_fail(err, PFL_WRONG_FORMAT, "%s is not a regular file", name);
    struct pfl_input input = pfl_input_of(&reader->supply, &medium, 0, medium.size);
    return pfl_reader_add_lane(reader, &input, strrchr(path, '/') + 1, 0, err);
}

static void note_missing_part(struct pfl_reader *reader, unsigned long number)
{
    (void)pfl_fail(pfl_damage_add(&reader->stream.damage), PFL_TRUNCATED,
                   "the part %s%lu is missing from the directory, with all its records",
                   part_prefix, number);
}

static int add_parts(struct pfl_reader *reader, const char *directory, struct pfl_error *err)
{
    const uint64_t *version = pfl_reader_directory_version(reader);
    if (version && *version != 1)
        return pfl_fail(err, PFL_UNSUPPORTED, "the directory's format is newer than version 1");

    struct dirent **entries;
    int count = scandir(directory, &entries, is_part, versionsort);
    if (count < 0)
        return pfl_fail_system(err, "cannot list the directory");
    if (count == 0)
        note_missing_part(reader, 0);

    int status = count <= MOST_PARTS
                     ? 0
                     : pfl_fail(err, PFL_LIMIT, "the directory's parts are over the limit of %d",
                                MOST_PARTS);
    unsigned long expected = 0;
    for (int i = 0; i < count; i++) {
        unsigned long number = strtoul(entries[i]->d_name + strlen(part_prefix), NULL, 10);
        if (number > expected)
            note_missing_part(reader, expected);
        expected = number + 1;
        if (status == 0)
            status = add_part(reader, directory, entries[i]->d_name, err);
        free(entries[i]);
    }
    free(entries);
    return status;
}

int pfl_directory_add_parts(struct pfl_reader *reader, const char *directory, bool has_parts,
                            struct pfl_error *err)
{
    const char *kallsyms =
        pfl_arena_format(&reader->metadata.arena, "%s/kcore_dir/kallsyms", directory);
    if (!kallsyms)
        return pfl_fail_memory(err);
    if (access(kallsyms, F_OK) == 0)
        reader->container.kallsyms = kallsyms;
    else if (pfl_is_machine_fault(errno))
        return pfl_fail_system(err, "cannot look for kcore_dir/kallsyms");
    return has_parts ? add_parts(reader, directory, err) : 0;
}
