/* DWARF that lies in other files: a .dwo for each unit, a .dwp that packs them, or the supplement
 * into which dwz moves what several programs share. */
#include "binary/dwarf_entry.h"

enum {
    INDEX_HEADER_SIZE = 16,
    MOST_INDEX_COLUMNS = 16,
};

struct pfl_dwarf *pfl_dwarf_supplement(struct pfl_dwarf *dwarf)
{
    if (!dwarf->has_sought_supplement) {
        dwarf->has_sought_supplement = true;
        const char *name = "which it does not name";
        const struct pfl_elf_file *file = pfl_find_supplement(&dwarf->places, dwarf->file, &name);
        if (file)
            dwarf->supplement = pfl_dwarf_of(file, &dwarf->places);
        else
            pfl_dwarf_warn(dwarf,
                           "the dwz file of %s (%s) is missing or of another build, so inlined "
                           "frames are missing: install it",
                           dwarf->file->path, name);
    }
    return dwarf->supplement;
}

static struct pfl_dwarf *split_file(struct pfl_dwarf *dwarf, const char *path)
{
    const struct pfl_elf_file *file = pfl_debug_file_at(&dwarf->places, path);
    struct pfl_dwarf *split = file ? pfl_dwarf_of(file, &dwarf->places) : NULL;
    return split && split->is_split ? split : NULL;
}

static uint64_t index_word(struct pfl_dwarf *package, uint64_t offset, size_t size)
{
    struct pfl_cursor cursor = pfl_dwarf_cursor(package, PFL_DEBUG_CU_INDEX, offset);
    return pfl_cursor_number(&cursor, size);
}

/* The index is a hash table of ids, the row of each slot (from 1), a row that says which section
 * each column is about, and the rows of offsets. Gives 0 if the id is not there. */
static uint64_t find_row(struct pfl_dwarf *package, uint64_t slots, uint64_t id)
{
    uint64_t slot = id, step = id >> 32 | 1;
    for (uint64_t tries = 0; tries < slots && package->allowance; tries++, slot += step) {
        package->allowance--;
        slot &= slots - 1;
        uint64_t row = index_word(package, INDEX_HEADER_SIZE + slots * 8 + slot * 4, 4);
        if (!row || index_word(package, INDEX_HEADER_SIZE + slot * 8, 8) == id)
            return row;
    }
    return 0;
}

static struct pfl_dwarf_unit *unit_in_package(struct pfl_dwarf *package, uint64_t id)
{
    uint64_t columns = index_word(package, 4, 4), slots = index_word(package, 12, 4);
    uint64_t row = find_row(package, slots, id), rows_at = INDEX_HEADER_SIZE + slots * 12;
    if (!row || columns > MOST_INDEX_COLUMNS)
        return NULL;
    uint64_t offsets[DW_SECT_RNGLISTS + 1] = {0};
    for (uint64_t column = 0; column < columns; column++) {
        uint64_t section = index_word(package, rows_at + column * 4, 4);
        if (section < PFL_COUNT(offsets))
            offsets[section] = index_word(package, rows_at + (row * columns + column) * 4, 4);
    }

    struct pfl_dwarf_unit *unit = pfl_store_allocate(package->places.store, sizeof *unit);
    struct pfl_cursor cursor = pfl_dwarf_cursor(package, PFL_DEBUG_INFO, offsets[DW_SECT_INFO]);
    if (!unit || !pfl_dwarf_read_header(package, &cursor, unit))
        return NULL;
    unit->abbreviations_offset += offsets[DW_SECT_ABBREV];
    unit->strings_base = offsets[DW_SECT_STR_OFFSETS];
    unit->rnglists_base = offsets[DW_SECT_RNGLISTS];
    return pfl_dwarf_read_root(unit) && unit->split_id == id ? unit : NULL;
}

/* Gives a copy, since several programs may have been linked from the same object. */
static struct pfl_dwarf_unit *unit_in_object(struct pfl_dwarf *object, uint64_t id)
{
    if (!object)
        return NULL;
    pfl_dwarf_list_units(object);
    for (size_t i = 0; i < object->units.count && object->allowance; i++) {
        object->allowance--;
        struct pfl_dwarf_unit *unit = &object->units.items[i];
        if (pfl_dwarf_read_root(unit) && unit->split_id == id) {
            struct pfl_dwarf_unit *copy = pfl_store_allocate(object->places.store, sizeof *copy);
            return copy ? memcpy(copy, unit, sizeof *copy) : NULL;
        }
    }
    return NULL;
}

static struct pfl_dwarf_unit *find_split_unit(const struct pfl_dwarf_unit *skeleton)
{
    struct pfl_dwarf *dwarf = skeleton->dwarf;
    struct pfl_store *store = dwarf->places.store;
    const char *binary = dwarf->places.binary_path;
    if (!dwarf->has_sought_package)
        dwarf->package = split_file(dwarf, pfl_store_format(store, "%s.dwp", binary));
    dwarf->has_sought_package = true;
    struct pfl_dwarf_unit *unit =
        dwarf->package ? unit_in_package(dwarf->package, skeleton->split_id) : NULL;
    if (unit)
        return unit;

    const char *name = skeleton->split_name, *beside = pfl_store_folder(store, binary);
    const char *as_built = pfl_store_join(store, skeleton->folder, name);
    const char *paths[] = {pfl_store_join(store, beside, as_built),
                           pfl_store_join(store, beside, name),
                           pfl_store_join(store, beside, basename(name))};
    const char *trouble = dwarf->package ? pfl_elf_file_trouble(dwarf->package->file) : NULL;
    for (size_t i = 0; !unit && i < PFL_COUNT(paths); i++) {
        struct pfl_dwarf *object = split_file(dwarf, paths[i]);
        unit = unit_in_object(object, skeleton->split_id);
        trouble = trouble || !object ? trouble : pfl_elf_file_trouble(object->file);
    }
    if (!unit && trouble)
        pfl_dwarf_warn(dwarf, "%s", trouble);
    if (!unit)
        pfl_dwarf_warn(dwarf,
                       "%s is missing or of another build, so inlined frames of %s are missing: "
                       "put the .dwo files, or a .dwp, beside it",
                       as_built, binary);
    return unit;
}

struct pfl_dwarf_unit *pfl_dwarf_full_unit(struct pfl_dwarf_unit *unit)
{
    if (unit->split_name && !unit->has_sought_split) {
        unit->has_sought_split = true;
        unit->split = find_split_unit(unit);
        if (unit->split)
            unit->split->skeleton = unit;
    }
    return unit->split ? unit->split : unit;
}
