/* Finds the unit that holds an entry or an address. */
#include "binary/dwarf_entry.h"

static bool is_address_size(uint64_t size)
{
    return size == 4 || size == 8;
}

bool pfl_dwarf_read_header(struct pfl_dwarf *dwarf, struct pfl_cursor *cursor,
                           struct pfl_dwarf_unit *unit)
{
    *unit = (struct pfl_dwarf_unit){.dwarf = dwarf, .offset = cursor->at};
    struct pfl_dwarf_format *format = &unit->format;
    struct pfl_cursor header = pfl_dwarf_take_block(cursor, &format->offset_size);
    uint64_t version = pfl_cursor_number(&header, 2), type = DW_UT_compile;
    format->version = (uint8_t)version;
    if (version >= 5) {
        type = pfl_cursor_number(&header, 1);
        format->address_size = (uint8_t)pfl_cursor_number(&header, 1);
    }
    unit->abbreviations_offset = pfl_cursor_number(&header, format->offset_size);
    if (version < 5)
        format->address_size = (uint8_t)pfl_cursor_number(&header, 1);
    if (type == DW_UT_skeleton || type == DW_UT_split_compile)
        unit->split_id = pfl_cursor_number(&header, 8);
    unit->first_entry = header.at;
    unit->end = header.end;

    if (header.has_failed || version < 2 || version > 5 || !is_address_size(format->address_size) ||
        unit->end - unit->offset > UINT32_MAX) {
        pfl_cursor_fail(cursor);
        return pfl_dwarf_damaged(dwarf, PFL_DEBUG_INFO);
    }
    return type != DW_UT_type && type != DW_UT_split_type;
}

static bool is_c(uint64_t language)
{
    return language == DW_LANG_C || language == DW_LANG_C89 || language == DW_LANG_C99 ||
           language == DW_LANG_C11;
}

bool pfl_dwarf_read_root(struct pfl_dwarf_unit *unit)
{
    struct pfl_dwarf_entry root;
    if (unit->has_read_root)
        return true;
    if (!pfl_dwarf_read_entry(unit, unit->first_entry, &root))
        return false;
    unit->has_read_root = true;

    const struct pfl_dwarf_value *fields = root.fields;
    unit->is_c = is_c(fields[PFL_AT_LANGUAGE].number);
    if (fields[PFL_AT_DWO_ID].form)
        unit->split_id = fields[PFL_AT_DWO_ID].number;
    if (unit->dwarf->is_split) {
        /* Its tables have no attribute that points past their headers. */
        size_t length_size = unit->format.offset_size == 8 ? 12 : 4;
        unit->strings_base += unit->format.version >= 5 ? length_size + 4 : 0;
        unit->rnglists_base += length_size + 8;
        return true;
    }
    unit->addresses_base = fields[PFL_AT_ADDR_BASE].number;
    unit->strings_base = fields[PFL_AT_STR_OFFSETS_BASE].number;
    unit->rnglists_base = fields[PFL_AT_RNGLISTS_BASE].number;
    unit->ranges_base = fields[PFL_AT_RANGES_BASE].number;
    unit->lines_offset =
        fields[PFL_AT_STMT_LIST].form ? fields[PFL_AT_STMT_LIST].number : UINT64_MAX;
    unit->base_address = pfl_dwarf_address(unit, fields[PFL_AT_LOW_PC]);
    unit->folder = pfl_dwarf_path(unit, fields[PFL_AT_COMP_DIR]);
    unit->split_name = pfl_dwarf_path(unit, fields[PFL_AT_DWO_NAME]);
    return true;
}

void pfl_dwarf_list_units(struct pfl_dwarf *dwarf)
{
    if (dwarf->has_listed_units)
        return;
    dwarf->has_listed_units = true;
    pfl_range_list offsets = {0};
    struct pfl_cursor cursor = pfl_dwarf_cursor(dwarf, PFL_DEBUG_INFO, 0);
    while (cursor.at < cursor.end) {
        struct pfl_dwarf_unit unit;
        if (!pfl_dwarf_read_header(dwarf, &cursor, &unit))
            continue;
        struct pfl_range range = {unit.offset, unit.end, .value = (uint32_t)dwarf->units.count};
        if (!pfl_dwarf_allocated(dwarf, PFL_VECTOR_PUSH(&dwarf->units, unit) &&
                                            PFL_VECTOR_PUSH(&offsets, range)))
            break;
    }
    pfl_dwarf_index_ranges(dwarf, &dwarf->units_by_offset, &offsets);
}

static struct pfl_dwarf_unit *opened_unit(struct pfl_dwarf *dwarf, uint32_t index)
{
    struct pfl_dwarf_unit *unit = &dwarf->units.items[index];
    return pfl_dwarf_read_root(unit) ? unit : NULL;
}

struct pfl_dwarf_unit *pfl_dwarf_unit_at_offset(struct pfl_dwarf *dwarf, uint64_t offset)
{
    pfl_dwarf_list_units(dwarf);
    const struct pfl_range *range = pfl_range_index_find(&dwarf->units_by_offset, offset);
    if (!range)
        pfl_dwarf_damaged(dwarf, PFL_DEBUG_INFO);
    return range ? opened_unit(dwarf, range->value) : NULL;
}

/* Every unit with a copy of a template may claim the one that the linker kept, which is the
 * first. So earlier units get higher values. This is its own inverse. */
static uint32_t rank(uint32_t index)
{
    return UINT32_MAX - index;
}

static void read_arange_set(struct pfl_dwarf *dwarf, struct pfl_cursor *cursor,
                            pfl_range_list *list)
{
    uint64_t start = cursor->at;
    uint8_t offset_size;
    struct pfl_cursor set = pfl_dwarf_take_block(cursor, &offset_size);
    uint64_t version = pfl_cursor_number(&set, 2);
    const struct pfl_range *place =
        pfl_range_index_find(&dwarf->units_by_offset, pfl_cursor_number(&set, offset_size));
    size_t size = (size_t)pfl_cursor_number(&set, 1);
    uint64_t segment_size = pfl_cursor_number(&set, 1);
    if (version != 2 || !place || !is_address_size(size) || segment_size)
        return;
    pfl_cursor_skip(&set, (start - set.at) % (2 * size));

    size_t count_before = list->count;
    while (set.end - set.at >= 2 * size) {
        struct pfl_range range = {pfl_cursor_number(&set, size), .value = rank(place->value)};
        range.end = range.start + pfl_cursor_number(&set, size);
        pfl_dwarf_add_range(dwarf, list, range);
    }
    dwarf->units.items[place->value].is_in_aranges |= list->count > count_before;
}

void pfl_dwarf_read_aranges(struct pfl_dwarf *dwarf)
{
    if (dwarf->has_read_aranges)
        return;
    dwarf->has_read_aranges = true;
    pfl_dwarf_list_units(dwarf);
    pfl_range_list list = {0};
    struct pfl_cursor cursor = pfl_dwarf_cursor(dwarf, PFL_DEBUG_ARANGES, 0);
    pfl_cursor_load(&cursor, cursor.end);
    while (cursor.at < cursor.end)
        read_arange_set(dwarf, &cursor, &list);
    pfl_dwarf_index_ranges(dwarf, &dwarf->units_by_aranges, &list);
}

/* clang writes no .debug_aranges, so in one program some units may be listed and others not. */
static void read_roots(struct pfl_dwarf *dwarf)
{
    dwarf->has_read_roots = true;
    pfl_range_list list = {0};
    for (uint32_t i = 0; i < dwarf->units.count; i++) {
        struct pfl_dwarf_unit *unit = &dwarf->units.items[i];
        struct pfl_dwarf_entry root;
        if (!unit->is_in_aranges && pfl_dwarf_read_entry(unit, unit->first_entry, &root) &&
            root.tag != DW_TAG_partial_unit && pfl_dwarf_read_root(unit))
            pfl_dwarf_add_entry_ranges(unit, &root, &list, rank(i));
    }
    pfl_dwarf_index_ranges(dwarf, &dwarf->units_by_roots, &list);
}

struct pfl_dwarf_unit *pfl_dwarf_unit_at_address(struct pfl_dwarf *dwarf, uint64_t address)
{
    pfl_dwarf_read_aranges(dwarf);
    const struct pfl_range *range = pfl_range_index_find(&dwarf->units_by_aranges, address);
    if (!range && !dwarf->has_read_roots)
        read_roots(dwarf);
    if (!range)
        range = pfl_range_index_find(&dwarf->units_by_roots, address);
    return range ? opened_unit(dwarf, rank(range->value)) : NULL;
}
