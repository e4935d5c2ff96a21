/* How folded stacks, which know of no events or threads, appear in a profile. */
#ifndef PFL_PROFILE_FOLDED_H
#define PFL_PROFILE_FOLDED_H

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
