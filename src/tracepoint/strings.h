/* The kernel's constant strings, from the lines of printk_formats: 0xffffffff8277cb54 : "text" */
#ifndef PFL_TRACEPOINT_STRINGS_H
#define PFL_TRACEPOINT_STRINGS_H

#include "base/arena.h"
#include "tracepoint/text.h"

#include <perflens/tracepoint.h>

/* The result lives in `arena`, and borrows `text`. NULL if memory runs out. */
const struct pfl_trace_strings *pfl_strings_index(struct pfl_arena *arena, struct text text);

/* The string as the file has it, with its escapes; or NULL. `strings` may be NULL. */
const struct text *pfl_strings_find(const struct pfl_trace_strings *strings, uint64_t address);

#endif
