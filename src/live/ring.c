#include "base/options.h"
#include "codec/record.h"
#include "codec/usual_sample.h"
#include "live/ring_map.h"

#include <perflens/event.h>
#include <perflens/ring.h>

#include <stdlib.h>

enum {
    DEFAULT_SIZE = 512 << 10,
};

struct member {
    int fd;
    uint64_t id;
    char name[64];
};

struct pfl_ring {
    const struct pfl_kernel *kernel;
    struct pfl_event *events;
    struct member *members;
    size_t count; /* of those that are open */

    struct pfl_ring_map mapping;
    struct pfl_record record;
    uint8_t *copy; /* of a record that wraps, or of a whole backward ring */
    struct pfl_bytes snapshot;

    uint8_t *aux;
    size_t aux_size;
    uint64_t aux_position;
};

static bool is_backward(const struct pfl_ring *ring)
{
    return ring->events[0].attr.write_backward;
}

static int control(const struct pfl_ring *ring, size_t index, enum pfl_control request,
                   uintptr_t argument, const char *action, struct pfl_error *err)
{
    const struct member *member = &ring->members[index];
    int result = ring->kernel->control(ring->kernel->context, member->fd, request, argument);
    return result < 0 ? pfl_fail_kernel(err, result, "cannot %s %s", action, member->name) : 0;
}

static int open_member(struct pfl_ring *ring, const struct pfl_attr *attr, int pid, int cpu,
                       unsigned flags, struct pfl_error *err)
{
    size_t index = ring->count;
    struct member *member = &ring->members[index];
    pfl_attr_name(attr, member->name);
    member->fd = ring->kernel->open(ring->kernel->context, attr, pid, cpu,
                                    index ? ring->members[0].fd : -1, flags);
    if (member->fd < 0)
        return pfl_explain_open(member->name, attr, flags & PFL_OPEN_CGROUP ? -1 : pid, cpu,
                                -member->fd, err);
    ring->events[ring->count++] = (struct pfl_event){
        .attr = *attr,
        .ids = &member->id,
        .id_count = 1,
        .index = (uint32_t)index,
        .name = member->name,
        .scale = 1,
    };
    return control(ring, index, PFL_CONTROL_ID, (uintptr_t)&member->id, "identify", err);
}

static int map_aux(struct pfl_ring *ring, size_t size, struct pfl_error *err)
{
    if (is_backward(ring))
        return pfl_fail(err, PFL_INVALID, "an AUX ring cannot go with write_backward");
    struct perf_event_mmap_page *page = ring->mapping.page;
    page->aux_offset = pfl_page_size() + ring->mapping.size;
    page->aux_size = size;
    void *address;
    int result = ring->kernel->map(ring->kernel->context, ring->members[0].fd, size,
                                   page->aux_offset, true, &address);
    if (result == -EOPNOTSUPP)
        return pfl_fail_kernel(err, result, "%s is not a tracer with an AUX ring",
                               ring->members[0].name);
    if (result < 0)
        return pfl_explain_mmap(ring->members[0].name, (size_t)page->aux_offset + size, -result,
                                err);
    ring->aux = address;
    ring->aux_size = size;
    return 0;
}

static int map_rings(struct pfl_ring *ring, const struct pfl_ring_options *options,
                     struct pfl_error *err)
{
    size_t size = pfl_ring_map_size_for(options->ring_size ? options->ring_size : DEFAULT_SIZE);
    ring->copy = malloc(is_backward(ring) ? size : UINT16_MAX);
    if (!ring->copy)
        return pfl_fail_memory(err);
    int leader = ring->members[0].fd;
    int result = pfl_ring_map_open(&ring->mapping, ring->kernel, leader, size, is_backward(ring));
    if (result < 0)
        return pfl_explain_mmap(ring->members[0].name, pfl_page_size() + size, -result, err);

    int status = 0;
    for (size_t i = 1; i < ring->count && status == 0; i++)
        status =
            control(ring, i, PFL_CONTROL_SET_OUTPUT, (uintptr_t)leader, "share a ring with", err);
    if (status == 0 && options->aux_size)
        status = map_aux(ring, pfl_ring_map_size_for(options->aux_size), err);
    return status;
}

static int check_attrs(const struct pfl_attr *attrs, size_t count, struct pfl_error *err)
{
    if (count == 0)
        return pfl_fail(err, PFL_INVALID, "a ring needs an event");
    for (size_t i = 0; i < count; i++) {
        if (pfl_attr_check(&attrs[i], err) < 0)
            return PFL_INVALID;
        if (count > 1 && (!(attrs[i].sample_type & PFL_SAMPLE_IDENTIFIER) ||
                          attrs[i].sample_id_all != attrs[0].sample_id_all))
            return pfl_fail(err, PFL_INVALID,
                            "events that share a ring need PFL_SAMPLE_IDENTIFIER and the same "
                            "sample_id_all, to tell their records apart");
    }
    return 0;
}

struct pfl_ring *pfl_ring_open(const struct pfl_attr *attrs, size_t count, int pid, int cpu,
                               const struct pfl_ring_options *options, struct pfl_error *err)
{
    struct pfl_ring_options ours;
    if (pfl_options_copy(&ours, sizeof ours, options, err) < 0 ||
        check_attrs(attrs, count, err) < 0)
        return NULL;

    struct pfl_ring *ring = calloc(1, sizeof *ring);
    if (ring) {
        ring->kernel = pfl_kernel_or_linux(ours.kernel);
        ring->events = calloc(count, sizeof *ring->events);
        ring->members = calloc(count, sizeof *ring->members);
    }
    int status = ring && ring->events && ring->members ? 0 : pfl_fail_memory(err);
    for (size_t i = 0; i < count && status == 0; i++)
        status = open_member(ring, &attrs[i], pid, cpu, ours.flags, err);
    if (status == 0 && ours.filter)
        status = control(ring, 0, PFL_CONTROL_SET_FILTER, (uintptr_t)ours.filter,
                         "set the filter of", err);
    if (status == 0 && map_rings(ring, &ours, err) == 0)
        return ring;
    pfl_ring_close(ring);
    return NULL;
}

void pfl_ring_close(struct pfl_ring *ring)
{
    if (!ring)
        return;
    if (ring->aux)
        ring->kernel->unmap(ring->kernel->context, ring->aux, ring->aux_size);
    pfl_ring_map_close(&ring->mapping, ring->kernel);
    while (ring->count)
        ring->kernel->close(ring->kernel->context, ring->members[--ring->count].fd);
    free(ring->events);
    free(ring->members);
    free(ring->copy);
    free(ring);
}

int pfl_ring_fd(const struct pfl_ring *ring, size_t index)
{
    return index < ring->count ? ring->members[index].fd : -1;
}

int pfl_ring_enable(struct pfl_ring *ring, struct pfl_error *err)
{
    return control(ring, 0, PFL_CONTROL_ENABLE, PFL_CONTROL_WHOLE_GROUP, "enable", err);
}

int pfl_ring_disable(struct pfl_ring *ring, struct pfl_error *err)
{
    return control(ring, 0, PFL_CONTROL_DISABLE, PFL_CONTROL_WHOLE_GROUP, "disable", err);
}

static struct pfl_bytes take_from_snapshot(struct pfl_ring *ring)
{
    struct pfl_bytes *left = &ring->snapshot, taken = {left->data, 0};
    if (left->size) {
        taken.size = pfl_header_load(left->data, false).size;
        *left = (struct pfl_bytes){left->data + taken.size, left->size - taken.size};
    }
    return taken;
}

static struct pfl_bytes take_in_place(struct pfl_ring *ring)
{
    struct pfl_ring_map *mapping = &ring->mapping;
    pfl_ring_map_release(mapping);
    size_t unread = pfl_ring_map_unread(mapping);
    if (!unread)
        return (struct pfl_bytes){0};

    /* After an impossible size there is no boundary to go on from, short of the head. */
    size_t size = pfl_ring_map_record_size(mapping, mapping->position);
    bool is_whole = size >= RECORD_HEADER_SIZE && size <= unread;
    struct pfl_bytes taken = {.size = is_whole ? size : 1};
    taken.data = pfl_ring_map_view(mapping, mapping->position, taken.size, ring->copy);
    mapping->position += is_whole ? size : unread;
    return taken;
}

int pfl_ring_next(struct pfl_ring *ring, const struct pfl_record **record, struct pfl_error *err)
{
    *record = &ring->record;
    struct pfl_bytes bytes = is_backward(ring) ? take_from_snapshot(ring) : take_in_place(ring);
    if (bytes.size == 0)
        return 0;
    if (bytes.size < RECORD_HEADER_SIZE)
        return pfl_fail(err, PFL_MALFORMED, "a record in the ring has an impossible size");

    ring->record.event = ring->events;
    if (ring->count == 1 && pfl_header_load(bytes.data, false).type == PFL_RECORD_SAMPLE &&
        pfl_sample_decode_native(&ring->record, &ring->events->attr, bytes.data, bytes.size))
        return 1;
    ptrdiff_t size = pfl_record_decode_among(&ring->record, ring->events, ring->count,
                                             PFL_NATIVE_ENDIAN, bytes.data, bytes.size, err);
    return size < 0 ? PFL_MALFORMED : 1;
}

static bool has_unread(const struct pfl_ring *ring)
{
    return is_backward(ring) ? ring->snapshot.size : pfl_ring_map_unread(&ring->mapping);
}

int pfl_ring_wait(struct pfl_ring *ring, int64_t timeout, struct pfl_error *err)
{
    if (has_unread(ring))
        return PFL_RING_READY;
    if (!is_backward(ring))
        pfl_ring_map_release(&ring->mapping);
    struct pollfd leader = {.fd = ring->members[0].fd, .events = POLLIN};
    int result = ring->kernel->poll(ring->kernel->context, &leader, 1, timeout);
    if (result < 0 && result != -EINTR)
        return pfl_fail_kernel(err, result, "cannot wait for %s", ring->members[0].name);
    if (has_unread(ring))
        return PFL_RING_READY;
    return leader.revents & POLLHUP ? PFL_RING_ENDED : PFL_RING_EMPTY;
}

int pfl_ring_snapshot(struct pfl_ring *ring, struct pfl_error *err)
{
    if (!is_backward(ring))
        return pfl_fail(err, PFL_INVALID, "a snapshot needs write_backward");
    if (control(ring, 0, PFL_CONTROL_PAUSE_OUTPUT, 1, "pause", err) < 0)
        return PFL_SYSTEM;
    ring->snapshot = pfl_ring_map_snapshot(&ring->mapping, ring->copy);
    return control(ring, 0, PFL_CONTROL_PAUSE_OUTPUT, 0, "resume", err);
}

int pfl_ring_lost(struct pfl_ring *ring, uint64_t *lost, struct pfl_error *err)
{
    *lost = 0;
    for (size_t i = 0; i < ring->count; i++) {
        const struct member *member = &ring->members[i];
        uint64_t format = ring->events[i].attr.read_format;
        if (!(format & PFL_FORMAT_LOST))
            return pfl_fail(err, PFL_INVALID, "%s lacks PFL_FORMAT_LOST", member->name);
        int64_t count = pfl_read_lost(ring->kernel, member->fd, format, i);
        if (count < 0)
            return pfl_fail_kernel(err, count, "cannot read %s", member->name);
        *lost += (uint64_t)count;
    }
    return 0;
}

struct pfl_bytes pfl_ring_next_aux(struct pfl_ring *ring, uint64_t *offset)
{
    *offset = ring->aux_position;
    if (!ring->aux)
        return (struct pfl_bytes){0};
    /* The same protocol as that of data_head and data_tail. */
    struct perf_event_mmap_page *page = ring->mapping.page;
    __atomic_store_n(&page->aux_tail, ring->aux_position, __ATOMIC_RELEASE);
    uint64_t unread = __atomic_load_n(&page->aux_head, __ATOMIC_ACQUIRE) - ring->aux_position;
    size_t start = (size_t)ring->aux_position & (ring->aux_size - 1);
    size_t size = (size_t)PFL_MIN(unread, ring->aux_size - start);
    ring->aux_position += size;
    return (struct pfl_bytes){ring->aux + start, size};
}

bool pfl_ring_time_conv(const struct pfl_ring *ring, struct pfl_time_conv *conv)
{
    const volatile struct perf_event_mmap_page *page = ring->mapping.page;
    uint32_t sequence;
    do {
        sequence = __atomic_load_n(&page->lock, __ATOMIC_ACQUIRE);
        *conv = (struct pfl_time_conv){
            .time_shift = page->time_shift,
            .time_mult = page->time_mult,
            .time_zero = page->time_zero,
            .extended = true,
            .time_cycles = page->time_cycles,
            .time_mask = page->time_mask,
            .cap_user_time_zero = page->cap_user_time_zero,
            .cap_user_time_short = page->cap_user_time_short,
        };
        __atomic_thread_fence(__ATOMIC_ACQUIRE);
    } while (sequence % 2 || page->lock != sequence);
    return conv->cap_user_time_zero;
}
