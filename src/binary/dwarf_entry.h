/* The entries of .debug_info: their abbreviations, and the few attributes that matter here. */
#ifndef PFL_BINARY_DWARF_ENTRY_H
#define PFL_BINARY_DWARF_ENTRY_H

#include "binary/dwarf_file.h"

#include <dwarf.h>

enum pfl_dwarf_field {
    PFL_AT_OTHER,
    PFL_AT_NAME,
    PFL_AT_LINKAGE_NAME,
    PFL_AT_ORIGIN, /* the abstract origin or the specification */
    PFL_AT_LOW_PC,
    PFL_AT_HIGH_PC,
    PFL_AT_RANGES,
    PFL_AT_CALL_FILE,
    PFL_AT_CALL_LINE,
    PFL_AT_DECL_LINE,
    PFL_AT_DECL_COLUMN,
    PFL_AT_LANGUAGE,
    PFL_AT_STMT_LIST,
    PFL_AT_COMP_DIR,
    PFL_AT_ADDR_BASE,
    PFL_AT_STR_OFFSETS_BASE,
    PFL_AT_RNGLISTS_BASE,
    PFL_AT_RANGES_BASE,
    PFL_AT_DWO_NAME,
    PFL_AT_DWO_ID,
    PFL_AT_COUNT,
};

/* Zeroed if the attribute is absent. */
struct pfl_dwarf_value {
    union {
        uint64_t number;
        const char *text; /* of DW_FORM_string */
    };
    uint16_t form;
};

struct pfl_dwarf_attribute {
    uint64_t constant; /* of DW_FORM_implicit_const */
    uint16_t form;
    uint8_t field;
    int8_t size; /* -1 if it varies */
};

struct pfl_dwarf_abbreviation {
    uint16_t tag, count;
    int16_t size; /* of all attributes, or -1 if it varies */
    bool has_children, has_code;
    struct pfl_dwarf_attribute attributes[];
};

struct pfl_dwarf_entry {
    uint16_t tag;
    struct pfl_dwarf_value fields[PFL_AT_COUNT];
};

/* A cursor from an offset in .debug_info to the unit's end. */
struct pfl_cursor pfl_dwarf_entry_cursor(const struct pfl_dwarf_unit *unit, uint64_t offset);

/* Begins an entry. NULL at the end of a list of children, and after a failure. */
const struct pfl_dwarf_abbreviation *pfl_dwarf_next_entry(struct pfl_dwarf_unit *unit,
                                                          struct pfl_cursor *cursor);
/* Either of these finishes it. */
void pfl_dwarf_read_attributes(const struct pfl_dwarf_unit *unit, struct pfl_cursor *cursor,
                               const struct pfl_dwarf_abbreviation *abbreviation,
                               struct pfl_dwarf_entry *entry);
void pfl_dwarf_skip_attributes(const struct pfl_dwarf_unit *unit, struct pfl_cursor *cursor,
                               const struct pfl_dwarf_abbreviation *abbreviation);

bool pfl_dwarf_read_entry(struct pfl_dwarf_unit *unit, uint64_t offset,
                          struct pfl_dwarf_entry *entry);
struct pfl_dwarf_value pfl_dwarf_read_value(struct pfl_cursor *cursor, uint64_t form,
                                            struct pfl_dwarf_format format);
void pfl_dwarf_free_abbreviations(struct pfl_dwarf *dwarf);

/* dwarf_values.c: what values point at. Each gives NULL or 0 for one that is absent or bad. */
const char *pfl_dwarf_string(const struct pfl_dwarf_unit *unit, struct pfl_dwarf_value value);
const char *pfl_dwarf_path(const struct pfl_dwarf_unit *unit, struct pfl_dwarf_value value);
uint64_t pfl_dwarf_address(const struct pfl_dwarf_unit *unit, struct pfl_dwarf_value value);
/* The unit of the entry that is referred to. */
struct pfl_dwarf_unit *pfl_dwarf_follow(struct pfl_dwarf_unit *unit, struct pfl_dwarf_value value,
                                        uint64_t *entry_offset);

/* These leave out code that the linker has discarded. */
void pfl_dwarf_add_range(struct pfl_dwarf *dwarf, pfl_range_list *list, struct pfl_range range);
void pfl_dwarf_add_entry_ranges(const struct pfl_dwarf_unit *unit,
                                const struct pfl_dwarf_entry *entry, pfl_range_list *list,
                                uint32_t value);

#endif
