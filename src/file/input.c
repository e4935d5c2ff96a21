#include "file/input.h"

#include "base/descriptor.h"
#include "base/error.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

enum {
    /* Small enough to be still in the core's cache when its records are decoded. */
    BUFFER_SIZE = 256 << 10,
    LEAST_ROOM = 4 << 10,
    /* Mappings begin at a multiple of this, so that the kernel can use its huge pages. */
    MAPPING_UNIT = 2 << 20,
    MAPPING_SIZE = 4 * MAPPING_UNIT,
};

struct buffer_block {
    struct pfl_block block;
    struct pfl_supply *supply;
    struct buffer_block *next_spare;
    size_t capacity;
    uint8_t bytes[];
};

struct mapped_block {
    struct pfl_block block;
    void *address; /* NULL for the caller's memory */
    size_t size;
};

static ssize_t read_some(const struct pfl_medium *medium, uint64_t offset, void *bytes, size_t size,
                         struct pfl_error *err)
{
    if (offset < medium->already_read.size) {
        size = PFL_MIN(size, medium->already_read.size - (size_t)offset);
        memcpy(bytes, medium->already_read.data + offset, size);
        return (ssize_t)size;
    }
    off_t position = medium->is_seekable ? (off_t)(medium->start + offset) : PFL_IN_SEQUENCE;
    ssize_t count = pfl_read_some(medium->fd, position, bytes, size);
    return count < 0 ? pfl_fail_system(err, "cannot read at byte %" PRIu64, offset) : count;
}

int pfl_medium_read(const struct pfl_medium *medium, uint64_t offset, void *bytes, size_t size,
                    struct pfl_error *err)
{
    bool is_inside = offset <= medium->size && size <= medium->size - offset;
    size_t done = 0;
    if (is_inside && medium->fd < 0 && size) {
        memcpy(bytes, medium->memory + offset, size);
        done = size;
    }
    while (is_inside && done < size) {
        ssize_t count = read_some(medium, offset + done, (char *)bytes + done, size - done, err);
        if (count < 0)
            return (int)count;
        is_inside = count > 0;
        done += (size_t)count;
    }
    return is_inside
               ? 0
               : pfl_fail_at(err, PFL_TRUNCATED, medium->size,
                             "the file is cut short: it ends within the %zu bytes at %" PRIu64,
                             size, offset);
}

static void recycle_buffer(struct pfl_block *block)
{
    struct buffer_block *buffer = (struct buffer_block *)block;
    if (buffer->capacity != BUFFER_SIZE) {
        buffer->supply->buffered -= buffer->capacity;
        free(buffer);
        return;
    }
    buffer->next_spare = buffer->supply->spare;
    buffer->supply->spare = buffer;
}

void pfl_supply_free(struct pfl_supply *supply)
{
    while (supply->spare) {
        struct buffer_block *next = supply->spare->next_spare;
        free(supply->spare);
        supply->spare = next;
    }
}

static struct buffer_block *new_buffer(struct pfl_supply *supply, size_t capacity)
{
    struct buffer_block *buffer = supply->spare;
    if (buffer && capacity == BUFFER_SIZE)
        supply->spare = buffer->next_spare;
    else if ((buffer = malloc(sizeof *buffer + capacity)))
        supply->buffered += capacity;
    if (buffer)
        *buffer = (struct buffer_block){{1, recycle_buffer}, supply, NULL, capacity};
    return buffer;
}

static void move_window(struct pfl_input *input, struct pfl_block *block, const uint8_t *at,
                        size_t size)
{
    pfl_block_release(input->window.block);
    input->window.block = block;
    input->window.at = at;
    input->window.end = at + size;
}

uint8_t *pfl_input_make_room(struct pfl_input *input, uint64_t size)
{
    struct pfl_window *window = &input->window;
    if (input->room_end && input->room_end - window->end >= LEAST_ROOM)
        return (uint8_t *)window->end;

    /* A large size may be false, so the buffer only doubles until the bytes have really come. */
    size_t held = pfl_window_size(window);
    size_t capacity = BUFFER_SIZE;
    if (held > BUFFER_SIZE / 2)
        capacity += (size_t)PFL_MIN(2 * (uint64_t)held, PFL_MAX(size, held + held / 2));
    struct buffer_block *buffer = new_buffer(input->supply, capacity);
    if (!buffer)
        return NULL;
    if (held)
        memcpy(buffer->bytes, window->at, held);
    move_window(input, &buffer->block, buffer->bytes, held);
    input->room_end = buffer->bytes + capacity;
    return buffer->bytes + held;
}

static int read_more(struct pfl_input *input, uint64_t size, struct pfl_error *err)
{
    uint8_t *room = pfl_input_make_room(input, size);
    if (!room)
        return pfl_fail_memory(err);
    uint64_t offset = input->window.offset + pfl_window_size(&input->window);
    size_t wanted = (size_t)PFL_MIN((uint64_t)(input->room_end - room), input->end_offset - offset);
    ssize_t count = read_some(&input->medium, offset, room, wanted, err);
    if (count == 0)
        input->end_offset = offset;
    if (count > 0)
        input->window.end += count;
    return count < 0 ? (int)count : 0;
}

static void recycle_mapping(struct pfl_block *block)
{
    struct mapped_block *mapping = (struct mapped_block *)block;
    if (mapping->address)
        munmap(mapping->address, mapping->size);
    free(mapping);
}

static int map_more(struct pfl_input *input, uint64_t size, struct pfl_error *err)
{
    const struct pfl_medium *medium = &input->medium;
    uint64_t offset = input->window.offset;
    size_t length = (size_t)PFL_MIN(size + MAPPING_SIZE, input->end_offset - offset);
    struct mapped_block *mapping = malloc(sizeof *mapping);
    if (!mapping)
        return pfl_fail_memory(err);
    *mapping = (struct mapped_block){.block = {1, recycle_mapping}};

    if (medium->fd < 0) {
        move_window(input, &mapping->block, medium->memory + offset, length);
        return 0;
    }
    size_t lead = (medium->start + offset) % MAPPING_UNIT;
    mapping->size = lead + length;
    mapping->address = mmap(NULL, mapping->size, PROT_READ, MAP_SHARED, medium->fd,
                            (off_t)(medium->start + offset - lead));
    if (mapping->address == MAP_FAILED) {
        free(mapping);
        return pfl_fail_system(err, "cannot map the file at byte %" PRIu64, offset);
    }
    move_window(input, &mapping->block, (const uint8_t *)mapping->address + lead, length);
    input->room_end = NULL;
    return 0;
}

static void report_progress(const struct pfl_input *input, size_t size)
{
    struct pfl_supply *supply = input->supply;
    if (input->is_silent || !supply->progress)
        return;
    supply->done += size;
    supply->progress(supply->context, supply->done, supply->total);
}

int pfl_input_need(struct pfl_input *input, uint64_t size, struct pfl_error *err)
{
    for (size_t held; (held = pfl_window_size(&input->window)) < size;) {
        if (input->window.offset + held >= input->end_offset)
            return 0;
        int status = input->is_mapped ? map_more(input, size, err) : read_more(input, size, err);
        if (status < 0)
            return status;
        report_progress(input, pfl_window_size(&input->window) - held);
    }
    return 1;
}

struct pfl_input pfl_input_of(struct pfl_supply *supply, const struct pfl_medium *medium,
                              uint64_t offset, uint64_t end_offset)
{
    return (struct pfl_input){
        .window.offset = offset,
        .supply = supply,
        .medium = *medium,
        .end_offset = PFL_MIN(end_offset, medium->size),
        .is_mapped = medium->fd < 0,
    };
}

void pfl_input_close(struct pfl_input *input)
{
    pfl_block_release(input->window.block);
    input->window = (struct pfl_window){0};
}
