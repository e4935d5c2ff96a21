/* The part of a function's name that a rebuild leaves alone. */
#ifndef PFL_PROFILE_LASTING_NAME_H
#define PFL_PROFILE_LASTING_NAME_H

#include "profile/profile.h"

/* The name without parameters, Rust's hash or a compiler's suffix, as the text of `room`. Lack of
 * memory is noted in the profile. */
const char *pfl_lasting_name(struct pfl_profile *profile, struct pfl_buffer *room,
                             const char *linker_name);

#endif
