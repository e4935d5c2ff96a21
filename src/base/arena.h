/* Memory for many small things that are all freed together. A zeroed arena is empty. */
#ifndef PFL_BASE_ARENA_H
#define PFL_BASE_ARENA_H

#include "base/compiler.h"

#include <stddef.h>

struct pfl_arena {
    struct pfl_arena_chunk *chunks;
    char *free;
    size_t free_size;
    size_t total_size;
};

/* These return NULL when memory runs out. Results are aligned to 8 and never move. */
void *pfl_arena_zeroed(struct pfl_arena *arena, size_t count, size_t size);
/* The copy is followed by a NUL. */
void *pfl_arena_copy(struct pfl_arena *arena, const void *bytes, size_t size);
char *pfl_arena_string(struct pfl_arena *arena, const char *text);
PFL_PRINTF(2, 3) char *pfl_arena_format(struct pfl_arena *arena, const char *format, ...);

void pfl_arena_free(struct pfl_arena *arena);

#endif
