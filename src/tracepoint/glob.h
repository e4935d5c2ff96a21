/* Shell patterns as the kernel's filters take them: *, ?, [a-z], [!a-z] and backslash. */
#ifndef PFL_TRACEPOINT_GLOB_H
#define PFL_TRACEPOINT_GLOB_H

#include "tracepoint/text.h"

/* Unlike fnmatch(), this needs no NUL, never allocates, and ignores the locale. */
bool pfl_glob_matches(struct text pattern, struct text text);

#endif
