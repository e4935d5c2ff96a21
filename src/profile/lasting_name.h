/* The part of a function's name that a rebuild leaves alone. */
#ifndef PFL_PROFILE_LASTING_NAME_H
#define PFL_PROFILE_LASTING_NAME_H

#include "profile/profile.h"

/* The name without parameters, Rust's hash or a compiler's suffix, as the text of `room`. The
 * function has a name, and may be of any profile; lack of memory is noted in this one. */
const char *pfl_lasting_name(struct pfl_profile *profile, struct pfl_buffer *room,
                             const struct pfl_function *function);

#endif
