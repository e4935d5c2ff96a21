#include "base/arena.h"

#include "base/bytes.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    SMALLEST_CHUNK = 4 << 10,
    LARGEST_CHUNK = 1 << 20,
};

struct pfl_arena_chunk {
    struct pfl_arena_chunk *next;
    _Alignas(8) char bytes[];
};

static void *allocate(struct pfl_arena *arena, size_t size)
{
    if (size > SIZE_MAX / 2)
        return NULL;
    size = (size_t)pfl_round_up(size ? size : 1, 8);
    if (size > arena->free_size) {
        size_t usual = PFL_MIN(arena->total_size + SMALLEST_CHUNK, LARGEST_CHUNK);
        size_t capacity = PFL_MAX(size, usual);
        struct pfl_arena_chunk *chunk = malloc(sizeof *chunk + capacity);
        if (!chunk)
            return NULL;
        chunk->next = arena->chunks;
        *arena = (struct pfl_arena){chunk, chunk->bytes, capacity, arena->total_size + capacity};
    }
    void *result = arena->free;
    arena->free += size;
    arena->free_size -= size;
    return result;
}

void *pfl_arena_zeroed(struct pfl_arena *arena, size_t count, size_t size)
{
    size_t total;
    if (__builtin_mul_overflow(count, size, &total))
        return NULL;
    void *result = allocate(arena, total);
    return result ? memset(result, 0, total) : NULL;
}

void *pfl_arena_copy(struct pfl_arena *arena, const void *bytes, size_t size)
{
    char *copy = allocate(arena, size + 1);
    if (!copy)
        return NULL;
    if (size)
        memcpy(copy, bytes, size);
    copy[size] = '\0';
    return copy;
}

char *pfl_arena_string(struct pfl_arena *arena, const char *text)
{
    return pfl_arena_copy(arena, text, strlen(text));
}

char *pfl_arena_format(struct pfl_arena *arena, const char *format, ...)
{
    char *text;
    va_list arguments;
    va_start(arguments, format);
    int length = vasprintf(&text, format, arguments);
    va_end(arguments);
    if (length < 0)
        return NULL;
    char *copy = pfl_arena_copy(arena, text, (size_t)length);
    free(text);
    return copy;
}

void pfl_arena_free(struct pfl_arena *arena)
{
    while (arena->chunks) {
        struct pfl_arena_chunk *next = arena->chunks->next;
        free(arena->chunks);
        arena->chunks = next;
    }
    *arena = (struct pfl_arena){0};
}
