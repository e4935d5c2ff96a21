/* The memory that an event shares with the kernel: a control page, then the ring of records. */
#ifndef PFL_LIVE_RING_MAP_H
#define PFL_LIVE_RING_MAP_H

#include "live/kernel.h"

#include <linux/perf_event.h>

struct pfl_ring_map {
    struct perf_event_mmap_page *page; /* NULL while nothing is mapped */
    uint8_t *data;
    size_t size; /* of `data`: a power of two */
    /* Reading forward: where the unread records begin. Backward: where the last snapshot did. */
    uint64_t position;
};

size_t pfl_page_size(void);
/* Rounds up to a power of two pages, and down to 1 GiB. */
size_t pfl_ring_map_size_for(size_t wanted);

/* Fails with a negative errno. */
int pfl_ring_map_open(struct pfl_ring_map *mapping, const struct pfl_kernel *kernel, int fd,
                      size_t size, bool overwrite);
void pfl_ring_map_close(struct pfl_ring_map *mapping, const struct pfl_kernel *kernel);

/* The load pairs with the barrier between the kernel's writes of a record and of data_head. */
static inline uint64_t pfl_ring_map_head(const struct pfl_ring_map *mapping)
{
    return __atomic_load_n(&mapping->page->data_head, __ATOMIC_ACQUIRE);
}

static inline size_t pfl_ring_map_unread(const struct pfl_ring_map *mapping)
{
    return (size_t)PFL_MIN(pfl_ring_map_head(mapping) - mapping->position, mapping->size);
}

/* Hands the bytes before `position` back. The store keeps our reads of them before it. */
static inline void pfl_ring_map_release(const struct pfl_ring_map *mapping)
{
    __atomic_store_n(&mapping->page->data_tail, mapping->position, __ATOMIC_RELEASE);
}

/* Records begin at multiples of 8, so a header never wraps. */
static inline size_t pfl_ring_map_record_size(const struct pfl_ring_map *mapping, uint64_t position)
{
    return ((const struct perf_event_header *)(mapping->data + (position & (mapping->size - 8))))
        ->size;
}

void pfl_ring_map_copy(const struct pfl_ring_map *mapping, uint64_t position, void *to,
                       size_t size);

/* The bytes in place, unless they wrap: then they are copied to `spare`. */
static inline const uint8_t *pfl_ring_map_view(const struct pfl_ring_map *mapping,
                                               uint64_t position, size_t size, uint8_t *spare)
{
    size_t start = (size_t)position & (mapping->size - 1);
    if (start + size <= mapping->size)
        return mapping->data + start;
    pfl_ring_map_copy(mapping, position, spare, size);
    return spare;
}

/* For a backward ring, whose output should be paused: copies the records that are newer than the
 * last snapshot to the end of `to`, which is as large as the ring, from the oldest on. */
struct pfl_bytes pfl_ring_map_snapshot(struct pfl_ring_map *mapping, uint8_t *to);

/* How many of this event's records found their ring full. Its attr has PFL_FORMAT_LOST, and
 * `member` is its place in its group. Fails with a negative errno. */
int64_t pfl_read_lost(const struct pfl_kernel *kernel, int fd, uint64_t read_format, size_t member);

#endif
