/* What the exports call code that has no name. */
#ifndef PFL_EXPORT_LABELS_H
#define PFL_EXPORT_LABELS_H

#include "base/buffer.h"

/* "[libfoo.so]", or "[unknown]" for NULL. The name is added as it is. */
static inline void pfl_add_module_label(struct pfl_buffer *out, const char *module_name)
{
    const char *name = module_name ? module_name : "unknown";
    bool needs_brackets = name[0] != '[';
    pfl_buffer_repeat(out, '[', needs_brackets);
    pfl_buffer_string(out, name);
    pfl_buffer_repeat(out, ']', needs_brackets);
}

#endif
