#include "file/lists.h"

#include "base/arena.h"

enum {
    SMALLEST_ITEM = 4, /* in its encoding, which bounds what a false count can allocate */
};

/* The common shape of every PFL_LIST. */
struct list {
    void *items;
    size_t count;
};

static void *allocate(struct wire *wire, const char *name, size_t count, size_t size)
{
    void *memory = pfl_arena_zeroed(wire->arena, count, size);
    if (!memory)
        wire_fail(wire, WIRE_NO_MEMORY, name);
    return memory;
}

void pfl_wire_items(struct wire *wire, const char *name, void *list, uint64_t count,
                    const struct list_type *type, uint64_t shape)
{
    struct list plain = {0};
    if (wire->mode == WIRE_DECODE) {
        if (count > wire_left(wire) / SMALLEST_ITEM)
            wire_fail(wire, WIRE_PAST_END, name);
        plain.items = wire->fault ? NULL : allocate(wire, name, (size_t)count, type->item_size);
        plain.count = plain.items ? (size_t)count : 0;
        memcpy(list, &plain, sizeof plain);
    } else {
        memcpy(&plain, list, sizeof plain);
    }

    wire_show(wire, name, PFL_FIELD_LIST, 0);
    for (size_t i = 0; i < plain.count && !wire->fault; i++) {
        if (!type->is_plain)
            wire_begin(wire, NULL);
        type->layout(wire, (char *)plain.items + i * type->item_size, shape);
        if (!type->is_plain)
            wire_end(wire);
    }
    wire_end(wire);
}

void pfl_wire_final_items(struct wire *wire, const char *name, void *list,
                          const struct list_type *type, uint64_t shape)
{
    uint64_t count = 0;
    if (wire->mode == WIRE_DECODE) {
        void *scratch = allocate(wire, name, 1, type->item_size);
        /* Fewer than 8 bytes are the padding that a pipe may add. */
        for (struct wire ahead = *wire; !ahead.fault && wire_left(&ahead) >= 8; count++)
            type->layout(&ahead, scratch, shape);
    }
    pfl_wire_items(wire, name, list, count, type, shape);
}

void pfl_wire_text(struct wire *wire, const char *name, const char **text)
{
    struct pfl_bytes bytes = {0};
    if (wire->mode != WIRE_DECODE && *text)
        bytes = (struct pfl_bytes){(const uint8_t *)*text, strlen(*text)};
    uint64_t size = wire_count(wire, name, 4, pfl_round_up(bytes.size + 1, TEXT_UNIT));
    if (wire->mode != WIRE_DECODE) {
        pfl_wire_put_bytes(wire, name, PFL_FIELD_TEXT, bytes, size);
        return;
    }
    wire_bytes(wire, name, &bytes, size);
    *text = pfl_arena_copy(wire->arena, bytes.data, bytes.size);
    if (!*text)
        wire_fail(wire, WIRE_NO_MEMORY, name);
}

static void text_item(struct wire *wire, void *item, uint64_t shape)
{
    (void)shape;
    pfl_wire_text(wire, wire->mode == WIRE_VISIT ? NULL : "string", item);
}

void pfl_wire_texts(struct wire *wire, const char *name, struct pfl_strings *texts)
{
    static const struct list_type type = {sizeof(const char *), text_item, true};
    pfl_wire_items(wire, name, texts, wire_count(wire, name, 4, texts->count), &type, 0);
}
