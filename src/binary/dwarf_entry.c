#include "binary/dwarf_entry.h"

#include <stdlib.h>

enum {
    MOST_ATTRIBUTES = 128,
    SIZE_VARIES = -1,
};

/* One table of .debug_abbrev, parsed as far as codes have been asked for. */
struct pfl_dwarf_abbreviations {
    struct pfl_cursor rest;
    PFL_VECTOR(const struct pfl_dwarf_abbreviation *) by_code;
};

struct known_abbreviations {
    struct abbreviations_key {
        uint64_t offset;
        struct pfl_dwarf_format format;
        uint8_t unused[5];
    } key;
    struct pfl_dwarf_abbreviations *table;
};

static enum pfl_dwarf_field field_of(uint64_t attribute)
{
    static const uint8_t standard[] = {
        [DW_AT_name] = PFL_AT_NAME,
        [DW_AT_linkage_name] = PFL_AT_LINKAGE_NAME,
        [DW_AT_abstract_origin] = PFL_AT_ORIGIN,
        [DW_AT_specification] = PFL_AT_ORIGIN,
        [DW_AT_low_pc] = PFL_AT_LOW_PC,
        [DW_AT_high_pc] = PFL_AT_HIGH_PC,
        [DW_AT_ranges] = PFL_AT_RANGES,
        [DW_AT_call_file] = PFL_AT_CALL_FILE,
        [DW_AT_call_line] = PFL_AT_CALL_LINE,
        [DW_AT_decl_line] = PFL_AT_DECL_LINE,
        [DW_AT_decl_column] = PFL_AT_DECL_COLUMN,
        [DW_AT_language] = PFL_AT_LANGUAGE,
        [DW_AT_stmt_list] = PFL_AT_STMT_LIST,
        [DW_AT_comp_dir] = PFL_AT_COMP_DIR,
        [DW_AT_addr_base] = PFL_AT_ADDR_BASE,
        [DW_AT_str_offsets_base] = PFL_AT_STR_OFFSETS_BASE,
        [DW_AT_rnglists_base] = PFL_AT_RNGLISTS_BASE,
        [DW_AT_dwo_name] = PFL_AT_DWO_NAME,
    };
    switch (attribute) {
    case DW_AT_MIPS_linkage_name:
        return PFL_AT_LINKAGE_NAME;
    case DW_AT_GNU_addr_base:
        return PFL_AT_ADDR_BASE;
    case DW_AT_GNU_ranges_base:
        return PFL_AT_RANGES_BASE;
    case DW_AT_GNU_dwo_name:
        return PFL_AT_DWO_NAME;
    case DW_AT_GNU_dwo_id:
        return PFL_AT_DWO_ID;
    default:
        return attribute < PFL_COUNT(standard) ? standard[attribute] : PFL_AT_OTHER;
    }
}

static int size_of_form(uint64_t form, struct pfl_dwarf_format format)
{
    static const uint8_t fixed[] = {
        [DW_FORM_data1] = 1,    [DW_FORM_data2] = 2,    [DW_FORM_data4] = 4,
        [DW_FORM_data8] = 8,    [DW_FORM_data16] = 16,  [DW_FORM_flag] = 1,
        [DW_FORM_ref1] = 1,     [DW_FORM_ref2] = 2,     [DW_FORM_ref4] = 4,
        [DW_FORM_ref8] = 8,     [DW_FORM_ref_sig8] = 8, [DW_FORM_ref_sup4] = 4,
        [DW_FORM_ref_sup8] = 8, [DW_FORM_strx1] = 1,    [DW_FORM_strx2] = 2,
        [DW_FORM_strx3] = 3,    [DW_FORM_strx4] = 4,    [DW_FORM_addrx1] = 1,
        [DW_FORM_addrx2] = 2,   [DW_FORM_addrx3] = 3,   [DW_FORM_addrx4] = 4,
    };
    switch (form) {
    case DW_FORM_flag_present:
    case DW_FORM_implicit_const:
        return 0;
    case DW_FORM_addr:
        return format.address_size;
    case DW_FORM_ref_addr:
        return format.version == 2 ? format.address_size : format.offset_size;
    case DW_FORM_strp:
    case DW_FORM_line_strp:
    case DW_FORM_strp_sup:
    case DW_FORM_sec_offset:
    case DW_FORM_GNU_ref_alt:
    case DW_FORM_GNU_strp_alt:
        return format.offset_size;
    default:
        return form < PFL_COUNT(fixed) && fixed[form] ? fixed[form] : SIZE_VARIES;
    }
}

PFL_INLINE uint64_t read_fixed(struct pfl_cursor *cursor, size_t size)
{
    if (size == 0 || size > 8) {
        pfl_cursor_skip(cursor, size);
        return 0;
    }
    if (size != 3)
        return pfl_cursor_number(cursor, size);
    uint64_t first = pfl_cursor_number(cursor, 1), rest = pfl_cursor_number(cursor, 2);
    return pfl_order_of(cursor->swap) == PFL_BIG_ENDIAN ? first << 16 | rest : rest << 8 | first;
}

struct pfl_dwarf_value pfl_dwarf_read_value(struct pfl_cursor *cursor, uint64_t form,
                                            struct pfl_dwarf_format format)
{
    if (form == DW_FORM_indirect)
        form = pfl_cursor_uleb(cursor);
    struct pfl_dwarf_value value = {.form = (uint16_t)form};
    switch (form) {
    case DW_FORM_string:
        value.text = pfl_cursor_string(cursor);
        break;
    case DW_FORM_sdata:
        value.number = pfl_cursor_sleb(cursor);
        break;
    case DW_FORM_udata:
    case DW_FORM_ref_udata:
    case DW_FORM_strx:
    case DW_FORM_addrx:
    case DW_FORM_loclistx:
    case DW_FORM_rnglistx:
    case DW_FORM_GNU_addr_index:
    case DW_FORM_GNU_str_index:
        value.number = pfl_cursor_uleb(cursor);
        break;
    case DW_FORM_block:
    case DW_FORM_exprloc:
        pfl_cursor_skip(cursor, pfl_cursor_uleb(cursor));
        break;
    case DW_FORM_block1:
        pfl_cursor_skip(cursor, pfl_cursor_number(cursor, 1));
        break;
    case DW_FORM_block2:
        pfl_cursor_skip(cursor, pfl_cursor_number(cursor, 2));
        break;
    case DW_FORM_block4:
        pfl_cursor_skip(cursor, pfl_cursor_number(cursor, 4));
        break;
    default: {
        int size = size_of_form(form, format);
        if (size == SIZE_VARIES)
            pfl_cursor_fail(cursor);
        else
            value.number = read_fixed(cursor, (size_t)size);
    }
    }
    return cursor->has_failed ? (struct pfl_dwarf_value){0} : value;
}

/* Parses what follows an abbreviation's code. NULL after a failure. */
static const struct pfl_dwarf_abbreviation *parse_abbreviation(const struct pfl_dwarf_unit *unit,
                                                               struct pfl_cursor *cursor)
{
    struct pfl_dwarf_abbreviation head = {.tag = (uint16_t)pfl_cursor_uleb(cursor)};
    head.has_children = pfl_cursor_number(cursor, 1) == DW_CHILDREN_yes;
    struct pfl_dwarf_attribute attributes[MOST_ATTRIBUTES];
    while (pfl_dwarf_spend(unit->dwarf, cursor, 1)) {
        uint64_t name = pfl_cursor_uleb(cursor), form = pfl_cursor_uleb(cursor);
        if (!name && !form)
            break;
        if (head.count == MOST_ATTRIBUTES || form > UINT16_MAX)
            return NULL;
        enum pfl_dwarf_field field = field_of(name);
        int size = size_of_form(form, unit->format);
        uint64_t constant = form == DW_FORM_implicit_const ? pfl_cursor_sleb(cursor) : 0;
        attributes[head.count++] =
            (struct pfl_dwarf_attribute){constant, (uint16_t)form, (uint8_t)field, (int8_t)size};
        head.size = (int16_t)(size < 0 || head.size < 0 ? SIZE_VARIES : head.size + size);
        head.has_code |= field == PFL_AT_LOW_PC || field == PFL_AT_RANGES;
    }

    size_t size = head.count * sizeof *attributes;
    struct pfl_dwarf_abbreviation *abbreviation =
        cursor->has_failed ? NULL
                           : pfl_store_allocate(unit->dwarf->places.store, sizeof head + size);
    if (abbreviation) {
        *abbreviation = head;
        memcpy(abbreviation->attributes, attributes, size);
    }
    return abbreviation;
}

static struct pfl_dwarf_abbreviations *table_of(const struct pfl_dwarf_unit *unit)
{
    struct pfl_dwarf *dwarf = unit->dwarf;
    struct abbreviations_key key = {unit->abbreviations_offset, unit->format, {0}};
    struct known_abbreviations *known =
        PFL_TABLE_GET(&dwarf->abbreviations, struct known_abbreviations, &key);
    if (!pfl_dwarf_allocated(dwarf, known))
        return NULL;
    if (!known->table &&
        (known->table = pfl_store_allocate(dwarf->places.store, sizeof *known->table)))
        known->table->rest = pfl_dwarf_cursor(dwarf, PFL_DEBUG_ABBREV, key.offset);
    return known->table;
}

/* Producers number abbreviations densely, so the codes can index an array. */
static bool parse_one_more(const struct pfl_dwarf_unit *unit, struct pfl_dwarf_abbreviations *table)
{
    uint64_t code = pfl_cursor_uleb(&table->rest);
    const struct pfl_dwarf_abbreviation *parsed =
        code ? parse_abbreviation(unit, &table->rest) : NULL;
    if (!parsed)
        return false;
    while (table->by_code.count <= code)
        if (!pfl_dwarf_spend(unit->dwarf, &table->rest, 1) ||
            !pfl_dwarf_allocated(unit->dwarf, PFL_VECTOR_PUSH(&table->by_code, NULL)))
            return false;
    table->by_code.items[code] = parsed;
    return true;
}

PFL_INLINE const struct pfl_dwarf_abbreviation *
parsed_abbreviation(const struct pfl_dwarf_abbreviations *table, uint64_t code)
{
    return table && code < table->by_code.count ? table->by_code.items[code] : NULL;
}

static PFL_NOINLINE const struct pfl_dwarf_abbreviation *parse_up_to(struct pfl_dwarf_unit *unit,
                                                                     uint64_t code)
{
    if (!unit->abbreviations && !(unit->abbreviations = table_of(unit)))
        return NULL;
    while (!parsed_abbreviation(unit->abbreviations, code)) {
        if (!parse_one_more(unit, unit->abbreviations)) {
            pfl_cursor_fail(&unit->abbreviations->rest);
            return NULL;
        }
    }
    return parsed_abbreviation(unit->abbreviations, code);
}

void pfl_dwarf_free_abbreviations(struct pfl_dwarf *dwarf)
{
    for (size_t i = 0; i < dwarf->abbreviations.count; i++) {
        struct pfl_dwarf_abbreviations *table =
            PFL_TABLE_AT(&dwarf->abbreviations, struct known_abbreviations, i)->table;
        if (table)
            free(table->by_code.items);
    }
    pfl_table_free(&dwarf->abbreviations);
}

struct pfl_cursor pfl_dwarf_entry_cursor(const struct pfl_dwarf_unit *unit, uint64_t offset)
{
    struct pfl_cursor cursor = pfl_dwarf_cursor(unit->dwarf, PFL_DEBUG_INFO, offset);
    if (offset < unit->first_entry || offset >= unit->end)
        pfl_cursor_fail(&cursor);
    return pfl_cursor_split(&cursor, unit->end - offset);
}

const struct pfl_dwarf_abbreviation *pfl_dwarf_next_entry(struct pfl_dwarf_unit *unit,
                                                          struct pfl_cursor *cursor)
{
    uint64_t code = pfl_cursor_uleb(cursor);
    const struct pfl_dwarf_abbreviation *found = parsed_abbreviation(unit->abbreviations, code);
    if (!found && code && !(found = parse_up_to(unit, code)))
        pfl_cursor_fail(cursor);
    return found;
}

void pfl_dwarf_read_attributes(const struct pfl_dwarf_unit *unit, struct pfl_cursor *cursor,
                               const struct pfl_dwarf_abbreviation *abbreviation,
                               struct pfl_dwarf_entry *entry)
{
    *entry = (struct pfl_dwarf_entry){.tag = abbreviation->tag};
    for (size_t i = 0; i < abbreviation->count; i++) {
        const struct pfl_dwarf_attribute *attribute = &abbreviation->attributes[i];
        struct pfl_dwarf_value value = {{attribute->constant}, attribute->form};
        if (attribute->size == SIZE_VARIES)
            value = pfl_dwarf_read_value(cursor, attribute->form, unit->format);
        else if (attribute->size)
            value.number = read_fixed(cursor, (size_t)attribute->size);
        entry->fields[attribute->field] = value;
    }
}

void pfl_dwarf_skip_attributes(const struct pfl_dwarf_unit *unit, struct pfl_cursor *cursor,
                               const struct pfl_dwarf_abbreviation *abbreviation)
{
    if (abbreviation->size != SIZE_VARIES) {
        pfl_cursor_skip(cursor, (uint64_t)abbreviation->size);
        return;
    }
    for (size_t i = 0; i < abbreviation->count; i++) {
        const struct pfl_dwarf_attribute *attribute = &abbreviation->attributes[i];
        if (attribute->size == SIZE_VARIES)
            pfl_dwarf_read_value(cursor, attribute->form, unit->format);
        else
            pfl_cursor_skip(cursor, (uint64_t)attribute->size);
    }
}

bool pfl_dwarf_read_entry(struct pfl_dwarf_unit *unit, uint64_t offset,
                          struct pfl_dwarf_entry *entry)
{
    struct pfl_cursor cursor = pfl_dwarf_entry_cursor(unit, offset);
    const struct pfl_dwarf_abbreviation *abbreviation = pfl_dwarf_next_entry(unit, &cursor);
    if (abbreviation)
        pfl_dwarf_read_attributes(unit, &cursor, abbreviation, entry);
    if (abbreviation && !cursor.has_failed)
        return true;
    pfl_dwarf_damaged(unit->dwarf, PFL_DEBUG_INFO);
    return false;
}
