/* What code that has no name is called. */
#ifndef PFL_PROFILE_LABELS_H
#define PFL_PROFILE_LABELS_H

#include "profile/profile.h"

/* "[libfoo.so]", or "[unknown]" for NULL. The name is added as it is. */
static inline void pfl_add_module_label(struct pfl_buffer *out, const char *module_name)
{
    const char *name = module_name ? module_name : "unknown";
    bool needs_brackets = name[0] != '[';
    pfl_buffer_repeat(out, '[', needs_brackets);
    pfl_buffer_string(out, name);
    pfl_buffer_repeat(out, ']', needs_brackets);
}

/* "[libfoo.so]+0x1a2b", or a plain address in the kernel and outside any module. */
static inline void pfl_add_address_label(struct pfl_buffer *out, const char *module_name,
                                         bool is_kernel, uint64_t offset)
{
    if (module_name && !is_kernel) {
        pfl_add_module_label(out, module_name);
        pfl_buffer_char(out, '+');
    }
    pfl_buffer_hex(out, offset);
}

/* The name of `function`, which is the frame's function or its symbol; or else that address. */
static inline void pfl_add_frame_label(struct pfl_buffer *out, const struct pfl_profile *profile,
                                       const struct pfl_profile_frame *frame, uint32_t function)
{
    const struct pfl_function *entry = pfl_function_at(profile, function);
    if (entry->name)
        pfl_buffer_string(out, entry->name);
    else
        pfl_add_address_label(out, entry->module_name, pfl_is_kernel_code_at(profile, frame),
                              frame->offset);
}

#endif
