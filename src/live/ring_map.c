#include "live/ring_map.h"

#include "codec/sample.h"

#include <unistd.h>

enum {
    LARGEST_RING = 1 << 30,
    LARGEST_READ = 16 << 10, /* the kernel refuses a group whose values would take more */
};

size_t pfl_page_size(void)
{
    return (size_t)sysconf(_SC_PAGESIZE);
}

size_t pfl_ring_map_size_for(size_t wanted)
{
    size_t size = pfl_page_size();
    while (size < wanted && size < LARGEST_RING)
        size *= 2;
    return size;
}

int pfl_ring_map_open(struct pfl_ring_map *mapping, const struct pfl_kernel *kernel, int fd,
                      size_t size, bool overwrite)
{
    /* The kernel overwrites a ring whose reader has no way to write data_tail. */
    void *address;
    int result = kernel->map(kernel->context, fd, pfl_page_size() + size, 0, !overwrite, &address);
    if (result >= 0)
        *mapping = (struct pfl_ring_map){address, (uint8_t *)address + pfl_page_size(), size, 0};
    return result;
}

void pfl_ring_map_close(struct pfl_ring_map *mapping, const struct pfl_kernel *kernel)
{
    if (mapping->page)
        kernel->unmap(kernel->context, mapping->page, pfl_page_size() + mapping->size);
    mapping->page = NULL;
}

void pfl_ring_map_copy(const struct pfl_ring_map *mapping, uint64_t position, void *to, size_t size)
{
    size_t start = (size_t)position & (mapping->size - 1);
    size_t before_end = PFL_MIN(size, mapping->size - start);
    memcpy(to, mapping->data + start, before_end);
    memcpy((uint8_t *)to + before_end, mapping->data, size - before_end);
}

struct pfl_bytes pfl_ring_map_snapshot(struct pfl_ring_map *mapping, uint8_t *to)
{
    uint64_t head = pfl_ring_map_head(mapping);
    size_t fresh = (size_t)PFL_MIN(mapping->position - head, mapping->size);
    mapping->position = head;

    uint8_t *end = to + mapping->size;
    size_t taken = 0;
    while (taken + RECORD_HEADER_SIZE <= fresh) {
        size_t size = pfl_ring_map_record_size(mapping, head + taken);
        if (size < RECORD_HEADER_SIZE || size > fresh - taken)
            break;
        pfl_ring_map_copy(mapping, head + taken, end - taken - size, size);
        /* A write that began before the pause lands on the oldest bytes. */
        if (head - pfl_ring_map_head(mapping) > mapping->size - taken - size)
            break;
        taken += size;
    }
    return (struct pfl_bytes){end - taken, taken};
}

int64_t pfl_read_lost(const struct pfl_kernel *kernel, int fd, uint64_t read_format, size_t member)
{
    uint64_t words[LARGEST_READ / 8];
    ptrdiff_t size = kernel->read(kernel->context, fd, words, sizeof words);
    if (size < 0)
        return size;

    struct pfl_read read = {0};
    struct wire wire = wire_decoder(words, (size_t)size, false);
    pfl_read_layout(&wire, &read, read_format);
    bool is_group = read_format & PFL_FORMAT_GROUP;
    if (wire.fault || (is_group && member >= read.group.count))
        return -EIO;
    return (int64_t)(is_group ? pfl_read_value_at(&read.group, member) : read.single).lost;
}
