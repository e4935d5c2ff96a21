#include "binary/symbols.h"

#include "base/bytes.h"
#include "binary/address_sort.h"
#include "binary/demangle.h"

#include <stdlib.h>

enum {
    MOST_SYMBOLS = (1 << 29) - 1, /* what `enclosing` can hold */
    MOST_ALIASES = 1024,          /* bounds the work of one look-up */
};

static bool covers(const struct pfl_symbol_entry *entry, uint64_t address)
{
    return address - entry->start < entry->size;
}

/* An unsized symbol covers up to `room`, unless it has a sized alias or, as in perf, a later one.
 * Returns the longest of the aliases. */
static size_t settle_sizes(struct pfl_symbol_entry *aliases, size_t count, uint64_t room)
{
    size_t longest = 0;
    for (size_t i = 1; i < count; i++) {
        const struct pfl_symbol_entry *best = &aliases[longest];
        bool has_own_size = best->is_sized && best->size;
        if (aliases[i].size &&
            (!has_own_size || (aliases[i].is_sized && aliases[i].size > best->size)))
            longest = i;
    }
    for (size_t i = 0; i < count; i++)
        if (!aliases[i].is_sized)
            aliases[i].size = i == longest ? (uint32_t)PFL_MIN(aliases[i].size, room) : 0;
    return longest;
}

static int compare_places(const void *a, const void *b)
{
    return PFL_COMPARE((uintptr_t) * (const char *const *)a, (uintptr_t) * (const char *const *)b);
}

const char *pfl_symbols_version(const struct pfl_symbols *symbols, const char *name)
{
    if (!symbols->versions.count)
        return NULL;
    const char *version = name + strlen(name) + 1;
    return bsearch(&version, symbols->versions.items, symbols->versions.count, sizeof version,
                   compare_places)
               ? version
               : NULL;
}

bool pfl_symbols_finish(struct pfl_symbols *symbols)
{
    pfl_sort(symbols->versions.items, symbols->versions.count, sizeof(const char *),
             compare_places);
    size_t count = symbols->entries.count;
    struct pfl_symbol_entry *entries = symbols->entries.items;
    if (count > MOST_SYMBOLS || !pfl_sort_by_address(entries, count, sizeof *entries))
        return false;

    size_t enclosing = 0;
    for (size_t first = 0, next; first < count; first = next) {
        uint64_t start = entries[first].start;
        while (enclosing && !covers(&entries[enclosing - 1], start))
            enclosing = entries[enclosing - 1].enclosing;
        for (next = first; next < count && entries[next].start == start; next++)
            entries[next].enclosing = enclosing & MOST_SYMBOLS;

        uint64_t room = (next < count ? entries[next].start : UINT64_MAX) - start;
        if (enclosing) {
            const struct pfl_symbol_entry *outer = &entries[enclosing - 1];
            room = PFL_MIN(room, outer->size - (start - outer->start));
        }
        enclosing = 1 + first + settle_sizes(entries + first, next - first, room);
    }
    return true;
}

void pfl_symbols_free(struct pfl_symbols *symbols)
{
    free(symbols->entries.items);
    free(symbols->versions.items);
    *symbols = (struct pfl_symbols){0};
}

struct name_shape {
    size_t length, leading_underscores;
};

static void measure_piece(const char *piece, size_t size, void *context)
{
    struct name_shape *shape = context;
    if (shape->leading_underscores == shape->length)
        for (size_t i = 0; i < size && piece[i] == '_'; i++)
            shape->leading_underscores++;
    shape->length += size;
}

/* perf compares names as it shows them. */
static struct name_shape measure_name(const struct pfl_symbols *symbols, const char *name)
{
    struct name_shape shape = {0};
    if (pfl_demangle(name, PFL_NAME_SHORT, measure_piece, &shape))
        return shape;
    const char *version = pfl_symbols_version(symbols, name);
    return (struct name_shape){strlen(name) + (version ? 1 + strlen(version) : 0),
                               strspn(name, "_")};
}

/* perf's preferences, so that both tools call a function the same. */
static bool later_alias_wins(const struct pfl_symbols *symbols,
                             const struct pfl_symbol_entry *earlier,
                             const struct pfl_symbol_entry *later)
{
    if (earlier->binding != later->binding)
        return later->binding > earlier->binding;
    struct name_shape a = measure_name(symbols, earlier->name),
                      b = measure_name(symbols, later->name);
    if (a.leading_underscores != b.leading_underscores)
        return b.leading_underscores < a.leading_underscores;
    if (a.length != b.length)
        return b.length > a.length;
    return pfl_starts_with(earlier->name, "SyS") || pfl_starts_with(earlier->name, "compat_SyS");
}

/* The best that covers the address, among the symbol at `index` and its aliases. */
static const struct pfl_symbol_entry *best_alias(const struct pfl_symbols *symbols, size_t index,
                                                 uint64_t address)
{
    const struct pfl_symbol_entry *entries = symbols->entries.items, *best = NULL;
    size_t first = index;
    while (first > 0 && index - first < MOST_ALIASES - 1 &&
           entries[first - 1].start == entries[index].start)
        first--;
    size_t end = PFL_MIN(symbols->entries.count, first + MOST_ALIASES);
    for (size_t i = first; i < end && entries[i].start == entries[index].start; i++)
        if (covers(&entries[i], address) && (!best || later_alias_wins(symbols, best, &entries[i])))
            best = &entries[i];
    return best;
}

const struct pfl_symbol_entry *pfl_symbols_find(const struct pfl_symbols *symbols, uint64_t address)
{
    const struct pfl_symbol_entry *entries = symbols->entries.items;
    for (size_t position =
             pfl_count_up_to(entries, symbols->entries.count, sizeof *entries, address);
         position; position = entries[position - 1].enclosing) {
        const struct pfl_symbol_entry *best = best_alias(symbols, position - 1, address);
        if (best)
            return best;
    }
    return NULL;
}

uint64_t pfl_symbols_address(const struct pfl_symbols *symbols, const char *name)
{
    for (size_t i = 0; i < symbols->entries.count; i++)
        if (strcmp(symbols->entries.items[i].name, name) == 0)
            return symbols->entries.items[i].start;
    return 0;
}
