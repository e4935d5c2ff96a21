/* The simulated mmap(2), and the kernel's side of a ring. */
#include "live/simulator.h"

#include <stdlib.h>
#include <time.h>
#include <unistd.h>

static bool is_ring_size(size_t size)
{
    return size % pfl_page_size() == 0 && (size & (size - 1)) == 0;
}

static int lock_memory(struct pfl_simulator *simulator, size_t size, void **memory)
{
    size_t limit = simulator->options.locked_memory;
    if (limit && simulator->locked_size + size > limit)
        return -EPERM;
    *memory = calloc(1, size);
    simulator->locked_size += *memory ? size : 0;
    return *memory ? 0 : -ENOMEM;
}

static int map_records(struct pfl_simulator *simulator, struct simulated_event *event, size_t size,
                       bool writable, void **address)
{
    size_t data_size = size - pfl_page_size();
    if (size < pfl_page_size() || !is_ring_size(data_size) ||
        (event->ring && event->ring->size != data_size))
        return -EINVAL;
    if (!event->ring) {
        if (!PFL_VECTOR_RESERVE(&simulator->rings, simulator->rings.count + 1))
            return -ENOMEM;
        struct simulated_ring *ring = pfl_arena_zeroed(&simulator->arena, 1, sizeof *ring);
        int result = ring ? lock_memory(simulator, size, address) : -ENOMEM;
        if (result < 0)
            return result;
        uint64_t watermark = event->attr.watermark ? event->attr.wakeup_watermark : 0;
        *ring = (struct simulated_ring){
            .page = *address,
            .size = data_size,
            .watermark = watermark ? PFL_MIN(watermark, data_size) : data_size / 2,
            .overwrites = !writable,
        };
        ring->page->data_offset = pfl_page_size();
        ring->page->data_size = data_size;
        event->ring = simulator->rings.items[simulator->rings.count++] = ring;
    }
    event->has_mapped = true;
    *address = event->ring->page;
    return 0;
}

static int map_aux(struct pfl_simulator *simulator, const struct simulated_event *event,
                   size_t size, uint64_t offset, void **address)
{
    struct simulated_ring *ring = event->ring;
    if (!ring || ring->aux || !size || !is_ring_size(size) || size != ring->page->aux_size ||
        offset != ring->page->aux_offset || offset < pfl_page_size() + ring->size)
        return -EINVAL;
    if (event->attr.type != PFL_SIMULATED_TRACER)
        return -EOPNOTSUPP;
    int result = lock_memory(simulator, size, address);
    if (result == 0) {
        ring->aux = *address;
        ring->aux_size = size;
    }
    return result;
}

static int simulated_map(void *context, int fd, size_t size, uint64_t offset, bool writable,
                         void **address)
{
    struct pfl_simulator *simulator = pfl_simulator_lock(context);
    struct simulated_event *event = pfl_simulator_event(simulator, fd);
    int result = event ? pfl_simulator_verdict(simulator, PFL_CALL_MAP) : -EBADF;
    if (result == 0 && event->cpu == -1 && event->attr.inherit)
        result = -EINVAL;
    if (result == 0)
        result = offset ? map_aux(simulator, event, size, offset, address)
                        : map_records(simulator, event, size, writable, address);
    if (result == 0)
        event->ring->map_count++;
    pfl_simulator_log(simulator, PFL_CALL_MAP, event, NULL, result);
    return pfl_simulator_unlock(simulator, result);
}

static void free_aux(struct pfl_simulator *simulator, struct simulated_ring *ring)
{
    simulator->locked_size -= ring->aux_size;
    free(ring->aux);
    ring->aux = NULL;
    ring->aux_size = 0;
}

static void free_ring(struct pfl_simulator *simulator, struct simulated_ring *ring)
{
    struct simulated_event *event;
    LIST_FOREACH (event, &simulator->events, link) {
        if (event->ring == ring) {
            event->ring = NULL;
            event->has_mapped = false;
        }
    }
    simulator->locked_size -= pfl_page_size() + ring->size;
    free(ring->page);
}

static void simulated_unmap(void *context, void *address, size_t size)
{
    (void)size;
    struct pfl_simulator *simulator = pfl_simulator_lock(context);
    struct simulated_ring **rings = simulator->rings.items;
    size_t count = simulator->rings.count, i = 0;
    while (i < count && address != rings[i]->page && address != rings[i]->aux)
        i++;
    if (i < count && address == rings[i]->aux)
        free_aux(simulator, rings[i]);
    if (i < count && --rings[i]->map_count == 0) {
        free_ring(simulator, rings[i]);
        rings[i] = rings[--simulator->rings.count];
    }
    pfl_simulator_log(simulator, PFL_CALL_UNMAP, NULL, NULL, i < count ? 0 : -EINVAL);
    pfl_simulator_unlock(simulator, 0);
}

void pfl_simulate_rings(struct pfl_kernel *kernel)
{
    kernel->map = simulated_map;
    kernel->unmap = simulated_unmap;
}

static void copy_wrapped(uint8_t *ring, size_t ring_size, uint64_t position, struct pfl_bytes bytes)
{
    size_t start = (size_t)position & (ring_size - 1);
    size_t before_end = PFL_MIN(bytes.size, ring_size - start);
    memcpy(ring + start, bytes.data, before_end);
    memcpy(ring, bytes.data + before_end, bytes.size - before_end);
}

static void wake_readers(const struct pfl_simulator *simulator, const struct simulated_ring *ring)
{
    const struct simulated_event *event;
    LIST_FOREACH (event, &simulator->events, link)
        if (event->ring == ring && event->writer_fd >= 0 && write(event->writer_fd, "", 1) < 0)
            continue; /* a full pipe is readable already */
}

static bool has_room(const struct simulated_ring *ring, size_t size, bool is_backward)
{
    uint64_t tail = __atomic_load_n(&ring->page->data_tail, __ATOMIC_ACQUIRE);
    uint64_t used = ring->overwrites ? 0 : is_backward ? tail - ring->head : ring->head - tail;
    return !ring->is_paused && used + size < ring->size;
}

static void put(const struct pfl_simulator *simulator, struct simulated_event *event,
                struct pfl_bytes bytes, bool is_sample)
{
    struct simulated_ring *ring = event->ring;
    bool is_backward = event->attr.write_backward;
    if (!has_room(ring, bytes.size, is_backward)) {
        ring->lost++;
        event->lost++;
        return;
    }
    ring->lost = 0;
    uint64_t start = is_backward ? ring->head - bytes.size : ring->head;
    copy_wrapped((uint8_t *)ring->page + pfl_page_size(), ring->size, start, bytes);
    ring->head = is_backward ? start : start + bytes.size;
    __atomic_store_n(&ring->page->data_head, ring->head, __ATOMIC_RELEASE);

    bool wakes = (is_backward ? -ring->head : ring->head) - ring->woken_at > ring->watermark;
    ring->woken_at += wakes ? ring->watermark : 0;
    if (is_sample && !event->attr.watermark && event->attr.wakeup_events)
        wakes |= ++event->samples_since_wakeup % event->attr.wakeup_events == 0;
    if (wakes)
        wake_readers(simulator, ring);
}

int pfl_simulated_write(struct pfl_simulator *simulator, struct simulated_event *event,
                        struct pfl_record record, struct pfl_error *err)
{
    if (!event->ring)
        return 0;
    record.attr = &event->attr;
    record.sample.id = record.sample.stream_id = event->id;
    if (!record.sample.time)
        record.sample.time = pfl_simulator_time(
            simulator, event->attr.use_clockid ? event->attr.clockid : CLOCK_MONOTONIC);

    /* News of a loss goes in with the next record, or not at all. */
    uint8_t bytes[UINT16_MAX + 128];
    struct pfl_record lost = {
        .type = PFL_RECORD_LOST, .attr = record.attr, .sample = record.sample};
    lost.lost = (struct pfl_lost){event->id, event->ring->lost};
    ptrdiff_t lost_size =
        lost.lost.lost ? pfl_record_encode(&lost, PFL_NATIVE_ENDIAN, bytes, sizeof bytes, err) : 0;
    ptrdiff_t size = lost_size < 0 ? lost_size
                                   : pfl_record_encode(&record, PFL_NATIVE_ENDIAN,
                                                       bytes + lost_size, UINT16_MAX, err);
    if (size < 0)
        return (int)size;
    put(simulator, event, (struct pfl_bytes){bytes, (size_t)(lost_size + size)},
        record.type == PFL_RECORD_SAMPLE);
    return 0;
}

struct pfl_aux pfl_simulated_write_aux(const struct pfl_simulator *simulator,
                                       const struct simulated_ring *ring, struct pfl_bytes trace)
{
    uint64_t head = ring->page->aux_head;
    uint64_t used = head - __atomic_load_n(&ring->page->aux_tail, __ATOMIC_ACQUIRE);
    size_t size = PFL_MIN(trace.size, ring->aux_size - 1 - (size_t)used);
    copy_wrapped(ring->aux, ring->aux_size, head, (struct pfl_bytes){trace.data, size});
    __atomic_store_n(&ring->page->aux_head, head + size, __ATOMIC_RELEASE);
    wake_readers(simulator, ring);
    return (struct pfl_aux){head, size, size < trace.size ? PFL_AUX_TRUNCATED : 0};
}
