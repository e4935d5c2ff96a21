/* The symbol table: add symbols in any order, finish it once, then look up addresses.
 * A zeroed table is empty. Names are borrowed.
 *
 * Aliases all stay in the table. Choosing among them means reading and perhaps demangling their
 * names, so it is left to the few look-ups that hit them. */
#ifndef PFL_BINARY_SYMBOLS_H
#define PFL_BINARY_SYMBOLS_H

#include "base/compiler.h"
#include "base/vector.h"

#include <stdint.h>

/* In rising order of preference. */
enum pfl_binding {
    PFL_BINDING_WEAK,
    PFL_BINDING_LOCAL,
    PFL_BINDING_GLOBAL,
};

struct pfl_symbol_entry {
    uint64_t start;
    const char *name;
    /* For a symbol that is not sized, the most that it may cover: finishing cuts it off at the
     * next symbol. With 0, it names nothing and only ends the symbol before it. */
    uint32_t size;
    unsigned is_sized : 1;
    unsigned binding : 2;
    unsigned enclosing : 29; /* 1 + the index of the last symbol that reaches over `start`, or 0 */
};

struct pfl_symbols {
    PFL_VECTOR(struct pfl_symbol_entry) entries;
    PFL_VECTOR(const char *) versions; /* the texts that follow the NUL of a name, if it has one */
};

/* Both are false when memory runs out. */
PFL_INLINE bool pfl_symbols_add(struct pfl_symbols *symbols, struct pfl_symbol_entry entry)
{
    return PFL_VECTOR_PUSH(&symbols->entries, entry);
}
bool pfl_symbols_finish(struct pfl_symbols *symbols);

void pfl_symbols_free(struct pfl_symbols *symbols);

/* The innermost symbol that covers the address, or NULL. */
const struct pfl_symbol_entry *pfl_symbols_find(const struct pfl_symbols *symbols,
                                                uint64_t address);

/* The lowest address that bears the name, or 0. */
uint64_t pfl_symbols_address(const struct pfl_symbols *symbols, const char *name);

/* The version of one of the table's names, or NULL. */
const char *pfl_symbols_version(const struct pfl_symbols *symbols, const char *name);

#endif
