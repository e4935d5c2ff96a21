/* The calls that were inlined into one function. Few functions of a unit get sampled, so each is
 * read only when an address falls in it. */
#include "binary/dwarf_entry.h"

#include <stdlib.h>

struct scan {
    struct pfl_dwarf_unit *unit;
    struct pfl_cursor cursor;
    PFL_VECTOR(uint32_t) path; /* for each open entry, 1 + the scope around its children, or 0 */
    PFL_VECTOR(struct pfl_dwarf_scope) scopes;
    pfl_range_list code;
};

static void check(struct scan *scan, bool is_allocated)
{
    if (!pfl_dwarf_allocated(scan->unit->dwarf, is_allocated))
        pfl_cursor_fail(&scan->cursor);
}

/* Gives 1 + the index of the new scope. A callee's index is above its caller's, so that the
 * innermost scope has the highest. One without code stays, since gcc gives some calls none though
 * the calls within them have some. */
static uint32_t add_scope(struct scan *scan, const struct pfl_dwarf_abbreviation *abbreviation,
                          uint32_t offset, uint32_t caller)
{
    struct pfl_dwarf_entry entry;
    pfl_dwarf_read_attributes(scan->unit, &scan->cursor, abbreviation, &entry);
    if (caller)
        pfl_dwarf_add_entry_ranges(scan->unit, &entry, &scan->code, (uint32_t)scan->scopes.count);
    struct pfl_dwarf_scope scope = {
        .entry = offset,
        .caller = caller,
        .call_file = (uint32_t)entry.fields[PFL_AT_CALL_FILE].number,
        .call_line = (uint32_t)entry.fields[PFL_AT_CALL_LINE].number,
    };
    check(scan, PFL_VECTOR_PUSH(&scan->scopes, scope));
    return (uint32_t)scan->scopes.count;
}

static void enter(struct scan *scan, const struct pfl_dwarf_abbreviation *abbreviation,
                  uint32_t offset)
{
    uint32_t scope = scan->path.count ? scan->path.items[scan->path.count - 1] : 0;
    if (abbreviation->tag == DW_TAG_subprogram)
        scope = 0;
    if (!scan->scopes.count || (abbreviation->tag == DW_TAG_inlined_subroutine && scope))
        scope = add_scope(scan, abbreviation, offset, scope);
    else
        pfl_dwarf_skip_attributes(scan->unit, &scan->cursor, abbreviation);
    if (abbreviation->has_children)
        check(scan, PFL_VECTOR_PUSH(&scan->path, scope));
}

/* Functions within it are passed over, so that no entry is read for more than one. */
static void read_calls(struct scan *scan, const struct pfl_dwarf_function *function)
{
    struct pfl_dwarf_unit *unit = scan->unit;
    const struct pfl_dwarf_function *inner = function + 1, *end = unit->functions + function->next;
    do {
        uint32_t offset = (uint32_t)(scan->cursor.at - unit->offset);
        if (inner < end && inner->entry == offset) {
            pfl_cursor_skip(&scan->cursor, inner->end - offset);
            inner = unit->functions + inner->next;
            continue;
        }
        const struct pfl_dwarf_abbreviation *abbreviation =
            pfl_dwarf_next_entry(unit, &scan->cursor);
        if (abbreviation)
            enter(scan, abbreviation, offset);
        else if (scan->path.count)
            scan->path.count--;
    } while (scan->path.count && scan->cursor.at < scan->cursor.end);
}

static void index_function(struct pfl_dwarf_unit *unit, struct pfl_dwarf_function *function)
{
    function->is_indexed = true;
    struct scan scan = {unit,
                        .cursor = pfl_dwarf_entry_cursor(unit, unit->offset + function->entry)};
    read_calls(&scan, function);
    free(scan.path.items);
    if (scan.cursor.has_failed) {
        pfl_dwarf_damaged(unit->dwarf, PFL_DEBUG_INFO);
        scan.scopes.count = 0;
    }
    function->scopes = PFL_DWARF_KEEP(unit->dwarf, &scan.scopes);
    pfl_dwarf_index_ranges(unit->dwarf, &function->calls_by_address, &scan.code);
}

struct pfl_dwarf_scope *pfl_dwarf_scope_at(struct pfl_dwarf_unit *unit, uint64_t address,
                                           struct pfl_dwarf_scope **scopes)
{
    pfl_dwarf_index_unit(unit);
    const struct pfl_range *range = pfl_range_index_find(&unit->functions_by_address, address);
    if (!range)
        return NULL;
    struct pfl_dwarf_function *function = &unit->functions[range->value];
    if (!function->is_indexed)
        index_function(unit, function);
    *scopes = function->scopes;
    range = pfl_range_index_find(&function->calls_by_address, address);
    return range && function->scopes ? &function->scopes[range->value] : function->scopes;
}
