/* One pass over a unit's entries finds the code of each function, and the entries that lend their
 * names to those within them. */
#include "binary/dwarf_entry.h"

#include <stdlib.h>

enum {
    DEEPEST_ENTRY = 4096,
};

/* An entry whose children are being read. Both numbers are 1 + an index, or 0. */
struct open_entry {
    uint32_t function, container;
};

struct scan {
    struct pfl_dwarf_unit *unit;
    struct pfl_cursor cursor;
    PFL_VECTOR(struct open_entry) path;
    PFL_VECTOR(struct pfl_dwarf_function) functions;
    pfl_range_list code, containers;
};

static bool is_container(uint16_t tag)
{
    return tag == DW_TAG_namespace || tag == DW_TAG_module || tag == DW_TAG_class_type ||
           tag == DW_TAG_structure_type || tag == DW_TAG_union_type ||
           tag == DW_TAG_enumeration_type || tag == DW_TAG_subprogram;
}

static void check(struct scan *scan, bool is_allocated)
{
    if (!pfl_dwarf_allocated(scan->unit->dwarf, is_allocated))
        pfl_cursor_fail(&scan->cursor);
}

/* Gives 1 + the index of the new function, or 0 if it has no code. */
static uint32_t add_function(struct scan *scan, const struct pfl_dwarf_abbreviation *abbreviation,
                             uint32_t offset)
{
    struct pfl_dwarf_entry entry;
    pfl_dwarf_read_attributes(scan->unit, &scan->cursor, abbreviation, &entry);
    size_t count_before = scan->code.count;
    uint32_t index = (uint32_t)scan->functions.count;
    pfl_dwarf_add_entry_ranges(scan->unit, &entry, &scan->code, index);
    if (scan->code.count == count_before)
        return 0;
    struct pfl_dwarf_function function = {.entry = offset};
    check(scan, PFL_VECTOR_PUSH(&scan->functions, function));
    return scan->functions.count > index ? index + 1 : 0;
}

static void end_function(struct scan *scan, uint32_t number)
{
    if (!number)
        return;
    struct pfl_dwarf_function *function = &scan->functions.items[number - 1];
    function->end = (uint32_t)(scan->cursor.at - scan->unit->offset);
    function->next = (uint32_t)scan->functions.count;
}

static void enter(struct scan *scan, const struct pfl_dwarf_abbreviation *abbreviation,
                  uint32_t offset)
{
    struct open_entry open = {0};
    if (abbreviation->tag == DW_TAG_subprogram && abbreviation->has_code)
        open.function = add_function(scan, abbreviation, offset);
    else
        pfl_dwarf_skip_attributes(scan->unit, &scan->cursor, abbreviation);
    if (!abbreviation->has_children) {
        end_function(scan, open.function);
        return;
    }

    if (!scan->unit->is_c && is_container(abbreviation->tag)) {
        struct pfl_range children = {scan->cursor.at, scan->cursor.end, .value = offset};
        check(scan, PFL_VECTOR_PUSH(&scan->containers, children));
        open.container = (uint32_t)scan->containers.count;
    }
    check(scan, PFL_VECTOR_PUSH(&scan->path, open));
    if (scan->path.count > DEEPEST_ENTRY)
        pfl_cursor_fail(&scan->cursor);
}

/* Most containers are declarations with nothing but parameters in them, and are dropped. */
static void leave(struct scan *scan, uint64_t last_named)
{
    struct open_entry open = scan->path.items[--scan->path.count];
    end_function(scan, open.function);
    if (!open.container)
        return;
    struct pfl_range *children = &scan->containers.items[open.container - 1];
    children->end = scan->cursor.at;
    if (last_named < children->start)
        scan->containers.count = open.container - 1;
}

void pfl_dwarf_index_unit(struct pfl_dwarf_unit *unit)
{
    if (unit->is_indexed)
        return;
    unit->is_indexed = true;
    struct scan scan = {unit, .cursor = pfl_dwarf_entry_cursor(unit, unit->first_entry)};
    pfl_cursor_load(&scan.cursor, scan.cursor.end - scan.cursor.at);
    for (uint64_t last_named = 0; scan.cursor.at < scan.cursor.end;) {
        uint64_t offset = scan.cursor.at;
        const struct pfl_dwarf_abbreviation *abbreviation =
            pfl_dwarf_next_entry(unit, &scan.cursor);
        if (abbreviation) {
            if (is_container(abbreviation->tag))
                last_named = offset;
            enter(&scan, abbreviation, (uint32_t)(offset - unit->offset));
        } else if (scan.path.count) {
            leave(&scan, last_named);
        }
    }
    if (scan.cursor.has_failed)
        pfl_dwarf_damaged(unit->dwarf, PFL_DEBUG_INFO);

    while (scan.path.count)
        end_function(&scan, scan.path.items[--scan.path.count].function);
    free(scan.path.items);
    unit->functions = PFL_DWARF_KEEP(unit->dwarf, &scan.functions);
    if (!unit->functions || scan.cursor.has_failed)
        scan.code.count = 0;
    pfl_dwarf_index_ranges(unit->dwarf, &unit->functions_by_address, &scan.code);
    pfl_dwarf_index_ranges(unit->dwarf, &unit->containers, &scan.containers);
}
