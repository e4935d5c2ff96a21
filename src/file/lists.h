/* The parts of layouts that features have and records do not: counted strings, and lists whose
 * items differ in size. Decoding them allocates from wire->arena. */
#ifndef PFL_FILE_LISTS_H
#define PFL_FILE_LISTS_H

#include "codec/wire.h"

#include <perflens/feature.h>

enum {
    TEXT_UNIT = 64, /* perf pads strings to a multiple of this */
};

struct list_type {
    size_t item_size;
    /* `shape` is what an item cannot tell by itself, such as the version of its feature. */
    void (*layout)(struct wire *wire, void *item, uint64_t shape);
    bool is_plain; /* an item is one value, not an object */
};

void pfl_wire_text(struct wire *wire, const char *name, const char **text);
void pfl_wire_texts(struct wire *wire, const char *name, struct pfl_strings *texts);

/* `list` is any PFL_LIST. Only decoding looks at `count`. */
void pfl_wire_items(struct wire *wire, const char *name, void *list, uint64_t count,
                    const struct list_type *type, uint64_t shape);
/* The same for items that go on to the end of the input. */
void pfl_wire_final_items(struct wire *wire, const char *name, void *list,
                          const struct list_type *type, uint64_t shape);

#define TEXT(wire, owner, member) pfl_wire_text(wire, #member, &(owner)->member)

#define OBJECTS(list, layout) (&(struct list_type){sizeof *(list)->items, layout, false})

/* Objects behind their count, which is `width` bytes wide. */
#define LIST(wire, name, list, width, layout, shape)                               \
    pfl_wire_items(wire, name, list, wire_count(wire, name, width, (list)->count), \
                   OBJECTS(list, layout), shape)

#define FINAL_LIST(wire, name, list, layout, shape) \
    pfl_wire_final_items(wire, name, list, OBJECTS(list, layout), shape)

/* Begins NAME_item, the layout of a struct pfl_NAME that needs no shape. The item is `it`. */
#define ITEM(name)                                                         \
    static void name##_fields(struct wire *wire, struct pfl_##name *it);   \
    static void name##_item(struct wire *wire, void *item, uint64_t shape) \
    {                                                                      \
        (void)shape;                                                       \
        name##_fields(wire, item);                                         \
    }                                                                      \
    static void name##_fields(struct wire *wire, struct pfl_##name *it)

#endif
