#include "tracepoint/strings.h"

#include "base/error.h"
#include "base/vector.h"

#include <stdlib.h>

struct constant {
    uint64_t address;
    struct text text;
};

struct pfl_trace_strings {
    struct constant *constants; /* by address */
    size_t count;
    struct pfl_arena arena; /* empty if they live in someone else's */
};

static bool take_constant(struct text *text, struct constant *constant)
{
    while (text_size(*text)) {
        struct text line = text_trimmed(text_take_until(text, '\n'));
        if (pfl_text_take_number(&line, 0, &constant->address) && text_accept(&line, ":") &&
            text_accept(&line, "\"") && text_size(line) && line.end[-1] == '"') {
            constant->text = (struct text){line.at, line.end - 1};
            return true;
        }
    }
    return false;
}

static int by_address(const void *a, const void *b)
{
    return PFL_COMPARE(((const struct constant *)a)->address,
                       ((const struct constant *)b)->address);
}

static bool fill(struct pfl_trace_strings *strings, struct pfl_arena *arena, struct text text)
{
    struct constant constant;
    for (struct text rest = text; take_constant(&rest, &constant);)
        strings->count++;
    strings->constants = pfl_arena_zeroed(arena, strings->count, sizeof constant);
    if (!strings->constants)
        return false;
    for (size_t i = 0; i < strings->count; i++)
        take_constant(&text, &strings->constants[i]);
    pfl_sort(strings->constants, strings->count, sizeof constant, by_address);
    return true;
}

const struct pfl_trace_strings *pfl_strings_index(struct pfl_arena *arena, struct text text)
{
    struct pfl_trace_strings *strings = pfl_arena_zeroed(arena, 1, sizeof *strings);
    return strings && fill(strings, arena, text) ? strings : NULL;
}

const struct text *pfl_strings_find(const struct pfl_trace_strings *strings, uint64_t address)
{
    struct constant key = {.address = address};
    const struct constant *found =
        strings ? bsearch(&key, strings->constants, strings->count, sizeof key, by_address) : NULL;
    return found ? &found->text : NULL;
}

struct pfl_trace_strings *pfl_trace_strings_parse(const char *text, size_t size,
                                                  struct pfl_error *err)
{
    struct pfl_trace_strings *strings = calloc(1, sizeof *strings);
    const char *copy = strings ? pfl_arena_copy(&strings->arena, text, size) : NULL;
    if (copy && fill(strings, &strings->arena, (struct text){copy, copy + size}))
        return strings;
    pfl_trace_strings_free(strings);
    (void)pfl_fail_memory(err);
    return NULL;
}

void pfl_trace_strings_free(struct pfl_trace_strings *strings)
{
    if (!strings)
        return;
    pfl_arena_free(&strings->arena);
    free(strings);
}
