/* What attributes point at: strings, addresses, other entries and lists of ranges. */
#include "binary/dwarf_entry.h"

#include <limits.h>

/* A split unit's addresses stay with its skeleton, where the linker could set them. */
static const struct pfl_dwarf_unit *linked_unit(const struct pfl_dwarf_unit *unit)
{
    return unit->skeleton ? unit->skeleton : unit;
}

static bool read_slot(struct pfl_dwarf *dwarf, enum pfl_dwarf_section section, uint64_t base,
                      uint64_t index, size_t size, uint64_t *value)
{
    struct pfl_cursor cursor = pfl_dwarf_cursor(dwarf, section, base + index * size);
    *value = pfl_cursor_number(&cursor, size);
    return !cursor.has_failed || pfl_dwarf_damaged(dwarf, section);
}

static const char *string_at(struct pfl_dwarf *dwarf, enum pfl_dwarf_section section,
                             uint64_t offset)
{
    if (!dwarf)
        return NULL;
    struct pfl_cursor cursor = pfl_dwarf_cursor(dwarf, section, offset);
    const char *text = pfl_cursor_string(&cursor);
    if (!text)
        pfl_dwarf_damaged(dwarf, section);
    return text;
}

const char *pfl_dwarf_string(const struct pfl_dwarf_unit *unit, struct pfl_dwarf_value value)
{
    uint64_t offset;
    switch (value.form) {
    case DW_FORM_string:
        return value.text;
    case DW_FORM_strp:
        return string_at(unit->dwarf, PFL_DEBUG_STR, value.number);
    case DW_FORM_line_strp:
        return string_at(unit->dwarf, PFL_DEBUG_LINE_STR, value.number);
    case DW_FORM_strp_sup:
    case DW_FORM_GNU_strp_alt:
        return string_at(pfl_dwarf_supplement(unit->dwarf), PFL_DEBUG_STR, value.number);
    case DW_FORM_strx:
    case DW_FORM_strx1:
    case DW_FORM_strx2:
    case DW_FORM_strx3:
    case DW_FORM_strx4:
    case DW_FORM_GNU_str_index:
        if (!read_slot(unit->dwarf, PFL_DEBUG_STR_OFFSETS, unit->strings_base, value.number,
                       unit->format.offset_size, &offset))
            return NULL;
        return string_at(unit->dwarf, PFL_DEBUG_STR, offset);
    default:
        return NULL;
    }
}

const char *pfl_dwarf_path(const struct pfl_dwarf_unit *unit, struct pfl_dwarf_value value)
{
    const char *path = pfl_dwarf_string(unit, value);
    return path && strnlen(path, PATH_MAX) < PATH_MAX ? path : NULL;
}

static uint64_t indexed_address(const struct pfl_dwarf_unit *unit, uint64_t index)
{
    uint64_t address;
    unit = linked_unit(unit);
    read_slot(unit->dwarf, PFL_DEBUG_ADDR, unit->addresses_base, index, unit->format.address_size,
              &address);
    return address;
}

static bool is_address(uint16_t form)
{
    return form == DW_FORM_addr || form == DW_FORM_addrx || form == DW_FORM_GNU_addr_index ||
           (form >= DW_FORM_addrx1 && form <= DW_FORM_addrx4);
}

uint64_t pfl_dwarf_address(const struct pfl_dwarf_unit *unit, struct pfl_dwarf_value value)
{
    if (!is_address(value.form))
        return 0;
    return value.form == DW_FORM_addr ? value.number : indexed_address(unit, value.number);
}

struct pfl_dwarf_unit *pfl_dwarf_follow(struct pfl_dwarf_unit *unit, struct pfl_dwarf_value value,
                                        uint64_t *entry_offset)
{
    struct pfl_dwarf *dwarf = unit->dwarf;
    *entry_offset = value.number;
    switch (value.form) {
    case DW_FORM_ref1:
    case DW_FORM_ref2:
    case DW_FORM_ref4:
    case DW_FORM_ref8:
    case DW_FORM_ref_udata:
        *entry_offset += unit->offset;
        return unit;
    case DW_FORM_ref_addr:
        /* In a package it would count from a .dwo whose other units are not known. */
        return dwarf->sections[PFL_DEBUG_CU_INDEX].size
                   ? NULL
                   : pfl_dwarf_unit_at_offset(dwarf, value.number);
    case DW_FORM_ref_sup4:
    case DW_FORM_ref_sup8:
    case DW_FORM_GNU_ref_alt:
        dwarf = pfl_dwarf_supplement(dwarf);
        return dwarf ? pfl_dwarf_unit_at_offset(dwarf, value.number) : NULL;
    default:
        return NULL;
    }
}

/* Linkers move discarded code to address 0, or so near the top that its end wraps. */
void pfl_dwarf_add_range(struct pfl_dwarf *dwarf, pfl_range_list *list, struct pfl_range range)
{
    if (range.start && range.start >= dwarf->file->code_start && range.start < range.end)
        pfl_dwarf_allocated(dwarf, PFL_VECTOR_PUSH(list, range));
}

/* Up to DWARF 4. */
static void add_old_list(const struct pfl_dwarf_unit *unit, uint64_t offset, pfl_range_list *list,
                         uint32_t value)
{
    struct pfl_dwarf *dwarf = linked_unit(unit)->dwarf;
    offset += unit->skeleton ? unit->skeleton->ranges_base : 0;
    struct pfl_cursor cursor = pfl_dwarf_cursor(dwarf, PFL_DEBUG_RANGES, offset);
    size_t size = unit->format.address_size;
    uint64_t base = linked_unit(unit)->base_address;
    while (pfl_dwarf_spend(unit->dwarf, &cursor, 1)) {
        uint64_t start = pfl_cursor_number(&cursor, size), end = pfl_cursor_number(&cursor, size);
        if (!start && !end)
            break;
        if (pfl_sign_extend(start, size) == -1)
            base = end;
        else
            pfl_dwarf_add_range(dwarf, list,
                                (struct pfl_range){base + start, base + end, .value = value});
    }
    if (cursor.has_failed)
        pfl_dwarf_damaged(dwarf, PFL_DEBUG_RANGES);
}

static uint64_t read_list_address(const struct pfl_dwarf_unit *unit, struct pfl_cursor *cursor,
                                  uint64_t kind)
{
    return kind < DW_RLE_offset_pair ? indexed_address(unit, pfl_cursor_uleb(cursor))
                                     : pfl_cursor_number(cursor, unit->format.address_size);
}

static void add_list(const struct pfl_dwarf_unit *unit, uint64_t offset, pfl_range_list *list,
                     uint32_t value)
{
    struct pfl_cursor cursor = pfl_dwarf_cursor(unit->dwarf, PFL_DEBUG_RNGLISTS, offset);
    uint64_t base = linked_unit(unit)->base_address, kind;
    bool is_base_discarded = false;
    while (pfl_dwarf_spend(unit->dwarf, &cursor, 1) && (kind = pfl_cursor_number(&cursor, 1))) {
        struct pfl_range range = {.value = value};
        switch (kind) {
        case DW_RLE_base_addressx:
        case DW_RLE_base_address:
            base = read_list_address(unit, &cursor, kind);
            is_base_discarded = !base || pfl_sign_extend(base, unit->format.address_size) == -1;
            continue;
        case DW_RLE_offset_pair:
            range.start = base + pfl_cursor_uleb(&cursor);
            range.end = base + pfl_cursor_uleb(&cursor);
            if (is_base_discarded)
                continue;
            break;
        case DW_RLE_startx_endx:
        case DW_RLE_start_end:
            range.start = read_list_address(unit, &cursor, kind);
            range.end = read_list_address(unit, &cursor, kind);
            break;
        case DW_RLE_startx_length:
        case DW_RLE_start_length:
            range.start = read_list_address(unit, &cursor, kind);
            range.end = range.start + pfl_cursor_uleb(&cursor);
            break;
        default:
            pfl_cursor_fail(&cursor);
        }
        pfl_dwarf_add_range(linked_unit(unit)->dwarf, list, range);
    }
    if (cursor.has_failed)
        pfl_dwarf_damaged(unit->dwarf, PFL_DEBUG_RNGLISTS);
}

void pfl_dwarf_add_entry_ranges(const struct pfl_dwarf_unit *unit,
                                const struct pfl_dwarf_entry *entry, pfl_range_list *list,
                                uint32_t value)
{
    struct pfl_dwarf_value ranges = entry->fields[PFL_AT_RANGES],
                           high = entry->fields[PFL_AT_HIGH_PC];
    uint64_t offset;
    if (!ranges.form) {
        uint64_t start = pfl_dwarf_address(unit, entry->fields[PFL_AT_LOW_PC]);
        uint64_t end = is_address(high.form) ? pfl_dwarf_address(unit, high) : start + high.number;
        pfl_dwarf_add_range(linked_unit(unit)->dwarf, list,
                            (struct pfl_range){start, end, .value = value});
    } else if (unit->format.version < 5) {
        add_old_list(unit, ranges.number, list, value);
    } else if (ranges.form != DW_FORM_rnglistx) {
        add_list(unit, ranges.number, list, value);
    } else if (read_slot(unit->dwarf, PFL_DEBUG_RNGLISTS, unit->rnglists_base, ranges.number,
                         unit->format.offset_size, &offset)) {
        add_list(unit, unit->rnglists_base + offset, list, value);
    }
}
