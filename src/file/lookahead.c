#include "file/lookahead.h"

#include "base/compiler.h"
#include "base/helper.h"

#include <stdlib.h>
#include <string.h>

enum {
    LEAST_SIZE = 16 << 20,
    /* Before each piece, for the start of a record that the last one cut. Only AUX data and the
     * like can be longer. */
    MARGIN = 64 << 10,
    MOST_PIECES = 8,
};

struct piece {
    struct pfl_chore chore;
    const struct pfl_medium *medium;
    struct pfl_window window; /* is empty if it could not be read */
};

/* Reading or mapping. */
struct method {
    size_t piece_size, pieces_ahead;
    /* Gives a piece its block, with the margin. */
    bool (*prepare)(struct pfl_supply *supply, struct piece *piece, uint64_t offset, size_t size);
    void (*bring_in)(struct pfl_chore *piece);
};

struct pfl_lookahead {
    struct pfl_helper helper;
    const struct method *method;
    struct pfl_supply *supply;
    struct pfl_medium medium;
    uint64_t offset, end_offset;      /* of what has not been posted */
    struct piece pieces[MOST_PIECES]; /* a ring */
    size_t taken, posted;
};

static bool prepare_buffer(struct pfl_supply *supply, struct piece *piece, uint64_t offset,
                           size_t size)
{
    struct pfl_buffer_block *buffer = pfl_supply_buffer(supply, PFL_BUFFER_SIZE);
    if (!buffer)
        return false;
    const uint8_t *at = buffer->bytes + MARGIN;
    piece->window = (struct pfl_window){at, at + size, &buffer->block, .offset = offset};
    return true;
}

static void read_piece(struct pfl_chore *chore)
{
    struct piece *piece = (struct piece *)chore;
    struct pfl_window *window = &piece->window;
    if (pfl_medium_read(piece->medium, window->offset, (uint8_t *)window->at,
                        pfl_window_size(window), NULL) < 0)
        window->end = window->at;
}

static bool prepare_mapping(struct pfl_supply *supply, struct piece *piece, uint64_t offset,
                            size_t size)
{
    (void)supply;
    size_t margin = (size_t)PFL_MIN(MARGIN, offset);
    if (pfl_map_window(piece->medium, offset - margin, margin + size, &piece->window, NULL) < 0)
        return false;
    pfl_window_skip(&piece->window, margin);
    return true;
}

/* MADV_POPULATE_READ would take twice as long, as it visits each page again. */
static void touch_piece(struct pfl_chore *chore)
{
    const struct pfl_window *window = &((struct piece *)chore)->window;
    for (size_t i = 0; i < pfl_window_size(window); i += PFL_FAULT_AROUND)
        (void)((const volatile uint8_t *)window->at)[i];
}

static const struct method reading = {PFL_BUFFER_SIZE - MARGIN, MOST_PIECES, prepare_buffer,
                                      read_piece};
static const struct method mapping = {PFL_MAPPING_SIZE / 2, 4, prepare_mapping, touch_piece};

static void post_pieces(struct pfl_lookahead *lookahead)
{
    const struct method *method = lookahead->method;
    while (lookahead->posted - lookahead->taken < method->pieces_ahead &&
           lookahead->offset < lookahead->end_offset) {
        uint64_t offset = lookahead->offset;
        size_t size = (size_t)PFL_MIN(method->piece_size - offset % method->piece_size,
                                      lookahead->end_offset - offset);
        struct piece *piece = &lookahead->pieces[lookahead->posted % MOST_PIECES];
        *piece = (struct piece){.chore.run = method->bring_in, .medium = &lookahead->medium};
        if (!method->prepare(lookahead->supply, piece, offset, size))
            return;
        lookahead->offset += size;
        lookahead->posted++;
        pfl_helper_post(&lookahead->helper, &piece->chore);
    }
}

struct pfl_lookahead *pfl_lookahead_start(struct pfl_supply *supply,
                                          const struct pfl_medium *medium, uint64_t offset,
                                          uint64_t end_offset, bool is_mapped)
{
    if (!medium->is_seekable || medium->fd < 0 || end_offset < offset + LEAST_SIZE)
        return NULL;
    struct pfl_lookahead *lookahead = malloc(sizeof *lookahead);
    if (!lookahead)
        return NULL;
    *lookahead = (struct pfl_lookahead){
        .method = is_mapped ? &mapping : &reading,
        .supply = supply,
        .medium = *medium,
        .offset = offset,
        .end_offset = end_offset,
    };
    if (pfl_helper_start(&lookahead->helper))
        return lookahead;
    free(lookahead);
    return NULL;
}

bool pfl_lookahead_extend(struct pfl_lookahead *lookahead, struct pfl_window *window)
{
    /* In batches, as waking the thread costs as much as reading a piece. */
    if (lookahead->posted - lookahead->taken <= lookahead->method->pieces_ahead / 2)
        post_pieces(lookahead);
    size_t held = pfl_window_size(window);
    if (lookahead->taken == lookahead->posted || held > MARGIN)
        return false;
    struct piece *piece = &lookahead->pieces[lookahead->taken % MOST_PIECES];
    pfl_helper_finish(&lookahead->helper, &piece->chore);
    if (!pfl_window_size(&piece->window))
        return false;

    lookahead->taken++;
    const uint8_t *at = piece->window.at - held;
    if (held && lookahead->method == &reading)
        memcpy((uint8_t *)at, window->at, held);
    pfl_window_move(window, piece->window.block, at, held + pfl_window_size(&piece->window));
    return true;
}

void pfl_lookahead_stop(struct pfl_lookahead *lookahead)
{
    if (!lookahead)
        return;
    pfl_helper_stop(&lookahead->helper);
    for (size_t i = lookahead->taken; i != lookahead->posted; i++)
        pfl_block_release(lookahead->pieces[i % MOST_PIECES].window.block);
    free(lookahead);
}
