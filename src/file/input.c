#include "file/input.h"

#include "base/error.h"

#include <string.h>

enum {
    LEAST_ROOM = 4 << 10,
};

uint8_t *pfl_input_make_room(struct pfl_input *input, uint64_t size)
{
    struct pfl_window *window = &input->window;
    if (input->room_end && input->room_end - window->end >= LEAST_ROOM)
        return (uint8_t *)window->end;

    /* A large size may be false, so the buffer only doubles until the bytes have really come. */
    size_t held = pfl_window_size(window);
    size_t capacity = PFL_BUFFER_SIZE;
    if (held > PFL_BUFFER_SIZE / 2)
        capacity += (size_t)PFL_MIN(2 * (uint64_t)held, PFL_MAX(size, held + held / 2));
    struct pfl_buffer_block *buffer = pfl_supply_buffer(input->supply, capacity);
    if (!buffer)
        return NULL;
    if (held)
        memcpy(buffer->bytes, window->at, held);
    pfl_window_move(window, &buffer->block, buffer->bytes, held);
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
    ssize_t count = pfl_medium_read_some(&input->medium, offset, room, wanted, err);
    if (count == 0)
        input->end_offset = offset;
    if (count > 0)
        input->window.end += count;
    return count < 0 ? (int)count : 0;
}

static int map_more(struct pfl_input *input, uint64_t size, struct pfl_error *err)
{
    uint64_t offset = input->window.offset;
    size_t length = (size_t)PFL_MIN(size + PFL_MAPPING_SIZE, input->end_offset - offset);
    struct pfl_window mapped;
    int status = pfl_map_window(&input->medium, offset, length, &mapped, err);
    if (status < 0)
        return status;
    pfl_window_move(&input->window, mapped.block, mapped.at, length);
    input->room_end = NULL;
    return 0;
}

static int get_more(struct pfl_input *input, uint64_t size, struct pfl_error *err)
{
    if (input->lookahead && pfl_lookahead_extend(input->lookahead, &input->window)) {
        input->room_end = NULL;
        return 0;
    }
    pfl_lookahead_stop(input->lookahead);
    input->lookahead = NULL;
    return input->is_mapped ? map_more(input, size, err) : read_more(input, size, err);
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
        int status = get_more(input, size, err);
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

void pfl_input_look_ahead(struct pfl_input *input)
{
    uint64_t offset = input->window.offset + pfl_window_size(&input->window);
    input->lookahead = pfl_lookahead_start(input->supply, &input->medium, offset, input->end_offset,
                                           input->is_mapped);
}

void pfl_input_close(struct pfl_input *input)
{
    pfl_lookahead_stop(input->lookahead);
    input->lookahead = NULL;
    pfl_block_release(input->window.block);
    input->window = (struct pfl_window){0};
}
