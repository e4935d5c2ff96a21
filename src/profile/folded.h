/* How folded stacks, which know of no events or threads, appear in a profile. */
#ifndef PFL_PROFILE_FOLDED_H
#define PFL_PROFILE_FOLDED_H

#include "base/text.h"
#include "profile/profile.h"

#include <perflens/folded.h>

enum {
    FOLDED_MILLION = 1000000,
};

static inline bool pfl_is_in_millionths(const struct pfl_profile_event *event)
{
    return strcmp(event->unit, PFL_FOLDED_MILLIONTHS) == 0;
}

static inline bool pfl_is_folded_event(const struct pfl_profile_event *event)
{
    return pfl_is_in_millionths(event) || strcmp(event->unit, PFL_FOLDED_COUNTS) == 0;
}

/* Makes `text` a name as folded stacks have it: harmless, not empty, and without a `;`. */
static inline void pfl_spell_folded(struct pfl_buffer *text, const char *name)
{
    text->size = 0;
    pfl_buffer_name(text, name && *name ? name : "[unnamed]");
    for (size_t i = 0; i < text->size; i++) {
        if (text->bytes[i] == ';')
            text->bytes[i] = ':';
    }
}

static inline uint32_t pfl_profile_add_no_thread(struct pfl_profile *profile)
{
    struct pfl_profile_thread thread = {
        .comm = pfl_profile_intern(profile, ""), .pid = PFL_NO_ID, .tid = PFL_NO_ID};
    return pfl_profile_add_thread(profile, &thread);
}

static inline bool pfl_is_no_thread(const struct pfl_profile_thread *thread)
{
    return thread->tid == PFL_NO_ID && !*thread->comm;
}

#endif
