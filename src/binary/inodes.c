/* On overlayfs most kernels record the inode of the layer that holds the file. stat() adds that
 * layer's number in the top bits (xino), and for a file that was copied up it gives the inode of
 * the original. Until Linux 6.8, /proc/self/maps gives the recorded number. */
#include "binary/inodes.h"

#include "binary/files.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
    LAYER_BITS = 16,
    FIELDS_BEFORE_INODE = 4,
};

/* 0 if there is no such mapping. */
static uint64_t inode_of_mapping(const void *start)
{
    FILE *maps = fopen("/proc/self/maps", "re");
    if (!maps)
        return 0;
    char *line = NULL;
    size_t capacity = 0;
    uint64_t inode = 0;
    while (!inode && getline(&line, &capacity, maps) > 0) {
        const char *field = strtoull(line, NULL, 16) == (uintptr_t)start ? line : NULL;
        for (int i = 0; field && i < FIELDS_BEFORE_INODE; i++)
            field = strchr(field + 1, ' ');
        inode = field ? strtoull(field, NULL, 10) : 0;
    }
    free(line);
    fclose(maps);
    return inode;
}

static uint64_t inode_when_mapped(const char *path)
{
    struct stat status;
    int fd = pfl_open_regular_file(path, &status, NULL);
    if (fd < 0)
        return 0;
    void *start = mmap(NULL, 1, PROT_NONE, MAP_PRIVATE, fd, 0);
    close(fd);
    if (start == MAP_FAILED)
        return 0;
    uint64_t inode = inode_of_mapping(start);
    munmap(start, 1);
    return inode;
}

bool pfl_has_recorded_inode(const char *path, const struct pfl_file_facts *facts, uint64_t recorded)
{
    if (!facts->is_on_overlay)
        return facts->inode == recorded;
    return (facts->inode ^ recorded) << LAYER_BITS == 0 || inode_when_mapped(path) == recorded;
}
