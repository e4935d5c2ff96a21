/* A binary whose names come from a recording's embedded symbols. For a place that those lack or
 * leave unnamed, the module's own file is sought, once. */
#ifndef PFL_BINARY_OVERLAY_H
#define PFL_BINARY_OVERLAY_H

#include "binary/source_frames.h"
#include "file/embedded.h"

#include <perflens/binary.h>

struct pfl_overlay;

/* What a module is filed under, with the strings that the key is to refer to. */
struct pfl_module_identity {
    struct embedded_module_key key;
    const char *path;
    char build_id[2 * sizeof((struct pfl_build_id){0}).bytes + 1];
};

/* Of a module as its records describe it, without a build id from the header. The key's references
 * are left for the caller to set. */
struct pfl_module_identity pfl_module_identity_of(const struct pfl_module *module);

/* A module's row, and its places. */
struct pfl_embedded_names {
    const struct pfl_embedded *section;
    const struct embedded_module *row; /* NULL if the section does not have the module */
    size_t first_place;
};

/* `section` may be NULL. */
struct pfl_embedded_names pfl_embedded_names_of(const struct pfl_embedded *section,
                                                const struct pfl_module *module);

/* The last three are as for pfl_symbolizer_load(). NULL if memory runs out. */
const struct pfl_binary *pfl_overlay_new(struct pfl_arena *arena, struct pfl_embedded_names names,
                                         struct pfl_symbolizer *symbolizer,
                                         const struct pfl_module *module,
                                         const struct pfl_module *kernel);

/* The binary that has the code: itself, unless it is an overlay. NULL if memory runs out. */
const struct pfl_binary *pfl_local_binary(const struct pfl_binary *binary);

/* For pfl_binary_find() and pfl_symbolizer_frames(); `frames` is the symbolizer's list. */
bool pfl_overlay_find(struct pfl_overlay *overlay, uint64_t offset, struct pfl_symbol *symbol);
int pfl_overlay_frames(struct pfl_overlay *overlay, uint64_t offset, enum pfl_detail detail,
                       pfl_frame_list *frames);

#endif
