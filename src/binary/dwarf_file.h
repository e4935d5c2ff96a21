/* The DWARF of one ELF file (versions 2 to 5), read only as far as look-ups need it.
 *
 * libdw is not used for this. It inflates every debug section when it opens a file, opens .dwo and
 * dwz paths by itself, cannot survive lack of memory, and in 0.188 reads neither .dwp nor zstd.
 *
 * Nothing here fails loudly. What cannot be read looks absent, and leaves a warning or the store's
 * `out_of_memory`. Whatever has no other owner lives in the store's arena. */
#ifndef PFL_BINARY_DWARF_FILE_H
#define PFL_BINARY_DWARF_FILE_H

#include "binary/debug_files.h"
#include "binary/ranges.h"
#include "binary/section.h"

enum pfl_dwarf_section {
    PFL_DEBUG_INFO,
    PFL_DEBUG_ABBREV,
    PFL_DEBUG_STR,
    PFL_DEBUG_STR_OFFSETS,
    PFL_DEBUG_ADDR,
    PFL_DEBUG_ARANGES,
    PFL_DEBUG_RANGES,
    PFL_DEBUG_RNGLISTS,
    PFL_DEBUG_LINE,
    PFL_DEBUG_LINE_STR,
    PFL_DEBUG_CU_INDEX,
    PFL_DEBUG_SECTION_COUNT,
};

struct pfl_dwarf {
    struct pfl_debug_places places;
    const struct pfl_elf_file *file;
    bool is_split; /* a .dwo, a .dwp, or an object that serves as its own .dwo */
    const char *warning;

    struct pfl_section sections[PFL_DEBUG_SECTION_COUNT];
    bool is_open[PFL_DEBUG_SECTION_COUNT];
    /* Many entries can point at the same bytes. This keeps the work linear in the sections' size.
     */
    uint64_t allowance;

    bool has_listed_units, has_read_aranges, has_read_roots, has_sought_supplement,
        has_sought_package;
    PFL_VECTOR(struct pfl_dwarf_unit) units; /* in the section's order; they stay once listed */
    struct pfl_range_index units_by_offset, units_by_aranges, units_by_roots;
    struct pfl_table abbreviations, names;
    struct pfl_dwarf *supplement; /* what dwz moved out */
    struct pfl_dwarf *package;    /* the .dwp */
};

/* What the sizes of forms depend on. */
struct pfl_dwarf_format {
    uint8_t version, offset_size, address_size;
};

struct pfl_dwarf_unit {
    struct pfl_dwarf *dwarf;
    uint64_t offset, first_entry, end; /* in .debug_info */
    uint64_t abbreviations_offset, split_id;
    struct pfl_dwarf_format format;
    bool is_in_aranges, has_read_root, has_sought_split, is_indexed, has_read_lines;

    /* From the root entry. A split unit has some of them from its skeleton. */
    struct pfl_dwarf_abbreviations *abbreviations;
    uint64_t base_address, addresses_base, strings_base, rnglists_base, ranges_base;
    uint64_t lines_offset; /* UINT64_MAX if there are no lines */
    const char *folder, *split_name;
    bool is_c;

    struct pfl_dwarf_unit *split, *skeleton;

    struct pfl_dwarf_function *functions; /* in the order of their entries */
    struct pfl_range_index functions_by_address;
    struct pfl_range_index containers; /* namespaces, types and functions, by entry offset */
    struct pfl_dwarf_lines *lines;
};

/* A function's code, or a call that was inlined. */
struct pfl_dwarf_scope {
    const char *name; /* once it has been asked for */
    uint32_t entry;   /* from the unit's offset */
    uint32_t caller;  /* 1 + the index of the scope that it is inlined into, or 0 */
    uint32_t call_file, call_line;
};

/* One that has code. */
struct pfl_dwarf_function {
    uint32_t entry, end; /* from the unit's offset; `end` is behind its children */
    uint32_t next;       /* the index of the first function that is not within it */
    bool is_indexed;
    struct pfl_dwarf_scope *scopes; /* its own, and then its inlined calls */
    struct pfl_range_index calls_by_address;
};

/* The file's one struct pfl_dwarf, which is freed with it. NULL when memory runs out. */
struct pfl_dwarf *pfl_dwarf_of(const struct pfl_elf_file *file,
                               const struct pfl_debug_places *places);
void pfl_dwarf_free(struct pfl_dwarf *dwarf);

struct pfl_cursor pfl_dwarf_cursor(struct pfl_dwarf *dwarf, enum pfl_dwarf_section section,
                                   uint64_t offset);
/* Opens compressed sections up to `last` ahead of their cursors. .debug_info takes the longest, so
 * a second thread does the others meanwhile. */
void pfl_dwarf_inflate_sections(struct pfl_dwarf *dwarf, enum pfl_dwarf_section last);
/* Passes over an initial length and what it spans, and gives a cursor over the latter. */
struct pfl_cursor pfl_dwarf_take_block(struct pfl_cursor *cursor, uint8_t *offset_size);

/* The first warning is kept. */
#define pfl_dwarf_warn(dwarf, ...)                                \
    ((dwarf)->warning = (dwarf)->warning ? (dwarf)->warning       \
                        : pfl_elf_file_trouble((dwarf)->file)     \
                            ? pfl_elf_file_trouble((dwarf)->file) \
                            : pfl_store_format((dwarf)->places.store, __VA_ARGS__))
/* Always false. */
bool pfl_dwarf_damaged(struct pfl_dwarf *dwarf, enum pfl_dwarf_section section);

/* Passes on the result of an allocation, and notes its failure. */
PFL_INLINE bool pfl_dwarf_allocated(struct pfl_dwarf *dwarf, bool has_worked)
{
    if (PFL_UNLIKELY(!has_worked))
        dwarf->places.store->out_of_memory = true;
    return has_worked;
}

/* Fails the cursor when the allowance is used up. */
PFL_INLINE bool pfl_dwarf_spend(struct pfl_dwarf *dwarf, struct pfl_cursor *cursor, uint64_t work)
{
    if (work > dwarf->allowance)
        pfl_cursor_fail(cursor);
    else
        dwarf->allowance -= work;
    return !cursor->has_failed;
}

/* A copy in the store's arena, of a vector that is then freed. NULL if it is empty. */
#define PFL_DWARF_KEEP(dwarf, vector) \
    pfl_dwarf_keep(dwarf, (vector)->items, (vector)->count * sizeof *(vector)->items)
void *pfl_dwarf_keep(struct pfl_dwarf *dwarf, void *items, size_t size);
void pfl_dwarf_index_ranges(struct pfl_dwarf *dwarf, struct pfl_range_index *index,
                            pfl_range_list *list);

/* dwarf_units.c. Units come with their root read, or are NULL. */
struct pfl_dwarf_unit *pfl_dwarf_unit_at_offset(struct pfl_dwarf *dwarf, uint64_t offset);
struct pfl_dwarf_unit *pfl_dwarf_unit_at_address(struct pfl_dwarf *dwarf, uint64_t address);
/* These do their work once. */
void pfl_dwarf_list_units(struct pfl_dwarf *dwarf);
void pfl_dwarf_read_aranges(struct pfl_dwarf *dwarf);
/* Reads the header at the cursor, and passes over the unit. False for units without code or
 * functions, such as those of types. */
bool pfl_dwarf_read_header(struct pfl_dwarf *dwarf, struct pfl_cursor *cursor,
                           struct pfl_dwarf_unit *unit);
bool pfl_dwarf_read_root(struct pfl_dwarf_unit *unit);

/* dwarf_split.c. The unit that has the entries of a skeleton; else the unit itself. */
struct pfl_dwarf_unit *pfl_dwarf_full_unit(struct pfl_dwarf_unit *unit);
/* NULL if it is not found. */
struct pfl_dwarf *pfl_dwarf_supplement(struct pfl_dwarf *dwarf);

/* dwarf_functions.c. Fills in the unit's functions and containers, once. */
void pfl_dwarf_index_unit(struct pfl_dwarf_unit *unit);

/* dwarf_calls.c. The innermost scope, or NULL. `*scopes` gets those that its `caller` counts in. */
struct pfl_dwarf_scope *pfl_dwarf_scope_at(struct pfl_dwarf_unit *unit, uint64_t address,
                                           struct pfl_dwarf_scope **scopes);

/* dwarf_names.c. The linkage name or else the qualified name of a function, or NULL. */
const char *pfl_dwarf_function_name(struct pfl_dwarf_unit *unit, uint64_t entry_offset);

/* dwarf_lines.c. Reads them once. NULL if the unit has none. */
struct pfl_dwarf_lines *pfl_dwarf_read_lines(struct pfl_dwarf_unit *unit);
/* `file` is a number for pfl_dwarf_file_path(), which gives NULL for a bad one. */
bool pfl_dwarf_find_line(struct pfl_dwarf_unit *unit, uint64_t address, uint32_t *file,
                         uint32_t *line);
const char *pfl_dwarf_file_path(struct pfl_dwarf_unit *unit, uint32_t file);

#endif
