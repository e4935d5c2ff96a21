#include "binary/overlay.h"

#include "binary/search.h"

#include <stdlib.h>

_Static_assert(PFL_MODULE_KERNEL_MODULE == 4 && PFL_BINARY_NO_FILE == EMBEDDED_STATUS_COUNT - 1,
               "these numbers are stored");

struct pfl_overlay {
    struct pfl_binary binary;
    struct pfl_embedded_names names;

    struct pfl_symbolizer *symbolizer;
    struct pfl_module module, kernel;
    const struct pfl_binary *local; /* NULL until it is needed */
};

struct pfl_module_identity pfl_module_identity_of(const struct pfl_module *module)
{
    struct pfl_module_identity identity = {
        .key = {.kind = module->kind,
                .inode = module->inode,
                .inode_generation = module->inode_generation,
                .deleted = module->deleted,
                .start = module->start,
                .size = module->size},
        .path = module->path,
    };
    const struct pfl_build_id *id = &module->build_id;
    for (size_t i = 0; i < PFL_MIN(id->size, sizeof id->bytes); i++)
        snprintf(identity.build_id + 2 * i, 3, "%02x", id->bytes[i]);
    return identity;
}

struct pfl_embedded_names pfl_embedded_names_of(const struct pfl_embedded *section,
                                                const struct pfl_module *module)
{
    struct pfl_embedded_names names = {.section = section};
    if (!section)
        return names;
    struct pfl_module_identity identity = pfl_module_identity_of(module);
    identity.key.path = pfl_embedded_reference(section, identity.path);
    identity.key.build_id = pfl_embedded_reference(section, identity.build_id);
    names.row = pfl_embedded_module(section, &identity.key, &names.first_place);
    return names;
}

static const struct pfl_binary *local_of(struct pfl_overlay *overlay)
{
    if (!overlay->local)
        overlay->local =
            pfl_symbolizer_load(overlay->symbolizer, &overlay->module, &overlay->kernel, NULL);
    return overlay->local;
}

const struct pfl_binary *pfl_local_binary(const struct pfl_binary *binary)
{
    return binary->overlay ? local_of(binary->overlay) : binary;
}

const struct pfl_binary *pfl_overlay_new(struct pfl_arena *arena, struct pfl_embedded_names names,
                                         struct pfl_symbolizer *symbolizer,
                                         const struct pfl_module *module,
                                         const struct pfl_module *kernel)
{
    struct pfl_overlay *overlay = pfl_arena_zeroed(arena, 1, sizeof *overlay);
    if (!overlay)
        return NULL;
    struct pfl_binary binary = {
        .status = (enum pfl_binary_status)names.row->status,
        .problem = pfl_embedded_string(names.section, names.row->problem),
        .warning = pfl_embedded_string(names.section, names.row->warning),
        .overlay = overlay,
    };
    *overlay = (struct pfl_overlay){binary, names, symbolizer, *module, *kernel, NULL};

    /* What was wrong then is still the verdict, unless it has been put right. */
    if (binary.problem && !local_of(overlay))
        return NULL;
    if (binary.problem && !overlay->local->problem) {
        overlay->binary.status = overlay->local->status;
        overlay->binary.problem = NULL;
    }
    return &overlay->binary;
}

static int compare_offset(const void *offset, const void *place)
{
    return PFL_COMPARE(*(const uint64_t *)offset, ((const struct embedded_place *)place)->offset);
}

static const struct embedded_place *place_at(const struct pfl_overlay *overlay, uint64_t offset)
{
    static const struct embedded_place unnamed;
    const struct pfl_embedded_names *names = &overlay->names;
    const struct embedded_place *place =
        names->row->place_count
            ? bsearch(&offset, names->section->places.items + names->first_place,
                      (size_t)names->row->place_count, sizeof *place, compare_offset)
            : NULL;
    return place ? place : &unnamed;
}

/* A binary is trusted no further than the least certain source of its names. */
static void note_local_name(struct pfl_overlay *overlay)
{
    if (overlay->binary.status == PFL_BINARY_VERIFIED)
        overlay->binary.status = overlay->local->status;
}

bool pfl_overlay_find(struct pfl_overlay *overlay, uint64_t offset, struct pfl_symbol *symbol)
{
    const struct pfl_embedded *section = overlay->names.section;
    const struct embedded_place *place = place_at(overlay, offset);
    if (place->symbol) {
        *symbol = (struct pfl_symbol){.name = pfl_embedded_string(section, place->symbol),
                                      .start = place->start,
                                      .version = pfl_embedded_string(section, place->version)};
        return true;
    }
    if (!local_of(overlay) || !pfl_binary_find(overlay->local, offset, symbol))
        return false;
    note_local_name(overlay);
    return true;
}

/* False if memory runs out. */
static bool list_frames(const struct pfl_embedded *section, const struct embedded_place *place,
                        enum pfl_detail detail, pfl_frame_list *frames)
{
    bool has_lines = detail >= PFL_DETAIL_LINES;
    frames->count = 0;
    for (uint64_t at = detail >= PFL_DETAIL_INLINES ? place->frame : 0; at;) {
        const struct embedded_frame *row = &section->frames.items[at - 1];
        struct pfl_source_frame frame = {
            .name = pfl_embedded_string(section, row->name),
            .file = pfl_embedded_string(section, has_lines ? row->file : 0),
            .line = has_lines ? (uint32_t)row->line : 0,
            .is_inlined = row->caller != 0,
        };
        if ((frame.name || frame.file || frames->count) && !PFL_VECTOR_PUSH(frames, frame))
            return false;
        at = row->caller;
    }
    struct pfl_source_frame function = {.name = pfl_embedded_string(section, place->symbol)};
    return frames->count || !function.name || PFL_VECTOR_PUSH(frames, function);
}

static bool has_name(const pfl_frame_list *frames)
{
    return frames->count && frames->items[frames->count - 1].name;
}

int pfl_overlay_frames(struct pfl_overlay *overlay, uint64_t offset, enum pfl_detail detail,
                       pfl_frame_list *frames)
{
    const struct embedded_place *place = place_at(overlay, offset);
    if (!list_frames(overlay->names.section, place, detail, frames))
        return PFL_NO_MEMORY;
    if (has_name(frames))
        return (int)frames->count;

    const struct pfl_source_frame *in_same_list;
    if (!local_of(overlay) || pfl_symbolizer_frames(overlay->symbolizer, overlay->local, offset,
                                                    detail, &in_same_list, NULL) < 0)
        return PFL_NO_MEMORY;
    if (has_name(frames))
        note_local_name(overlay);
    else if (place->frame && !list_frames(overlay->names.section, place, detail, frames))
        return PFL_NO_MEMORY;
    return (int)frames->count;
}
