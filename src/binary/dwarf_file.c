#include "binary/dwarf_file.h"

#include "base/thread.h"
#include "binary/dwarf_entry.h"

#include <stdlib.h>

enum {
    WORK_PER_BYTE = 4,
    WORK_PER_FILE = 1 << 20,
};

static const struct {
    const char *plain, *split;
} section_names[PFL_DEBUG_SECTION_COUNT] = {
    [PFL_DEBUG_INFO] = {"info", "info.dwo"},
    [PFL_DEBUG_ABBREV] = {"abbrev", "abbrev.dwo"},
    [PFL_DEBUG_STR] = {"str", "str.dwo"},
    [PFL_DEBUG_STR_OFFSETS] = {"str_offsets", "str_offsets.dwo"},
    [PFL_DEBUG_ADDR] = {"addr", NULL},
    [PFL_DEBUG_ARANGES] = {"aranges", NULL},
    [PFL_DEBUG_RANGES] = {"ranges", NULL},
    [PFL_DEBUG_RNGLISTS] = {"rnglists", "rnglists.dwo"},
    [PFL_DEBUG_LINE] = {"line", NULL},
    [PFL_DEBUG_LINE_STR] = {"line_str", NULL},
    [PFL_DEBUG_CU_INDEX] = {"cu_index", NULL},
};

static const char *section_name(const struct pfl_dwarf *dwarf, enum pfl_dwarf_section section)
{
    const char *split = section_names[section].split;
    return dwarf->is_split && split ? split : section_names[section].plain;
}

struct pfl_dwarf *pfl_dwarf_of(const struct pfl_elf_file *file,
                               const struct pfl_debug_places *places)
{
    struct pfl_dwarf *dwarf = file->lazy->dwarf;
    if (dwarf || !(dwarf = pfl_store_allocate(places->store, sizeof *dwarf)))
        return dwarf;
    dwarf->places = *places;
    dwarf->file = file;
    dwarf->is_split = !file->has_dwarf && pfl_elf_file_debug_section(file, "info.dwo");
    dwarf->allowance = WORK_PER_FILE;
    return file->lazy->dwarf = dwarf;
}

void pfl_dwarf_free(struct pfl_dwarf *dwarf)
{
    if (!dwarf)
        return;
    for (size_t i = 0; i < PFL_DEBUG_SECTION_COUNT; i++)
        pfl_section_close(&dwarf->sections[i]);
    pfl_dwarf_free_abbreviations(dwarf);
    pfl_table_free(&dwarf->names);
    free(dwarf->units.items);
}

bool pfl_dwarf_damaged(struct pfl_dwarf *dwarf, enum pfl_dwarf_section section)
{
    pfl_dwarf_warn(dwarf,
                   ".debug_%s of %s is damaged, or has changed since the file was opened: some "
                   "inlined frames and lines are missing",
                   section_name(dwarf, section), dwarf->file->path);
    return false;
}

static const struct pfl_elf_section *place_of(const struct pfl_dwarf *dwarf,
                                              enum pfl_dwarf_section section)
{
    return pfl_elf_file_debug_section(dwarf->file, section_name(dwarf, section));
}

/* Touches nothing but the section, so that two can be opened at once. */
static int open_section(struct pfl_dwarf *dwarf, enum pfl_dwarf_section section)
{
    return pfl_section_open(&dwarf->sections[section], dwarf->file, place_of(dwarf, section));
}

static void note_opening(struct pfl_dwarf *dwarf, enum pfl_dwarf_section section, int status)
{
    const char *name = section_name(dwarf, section);
    dwarf->is_open[section] = true;
    dwarf->allowance += WORK_PER_BYTE * dwarf->sections[section].size;
    if (status == PFL_UNSUPPORTED)
        pfl_dwarf_warn(dwarf, ".debug_%s of %s is compressed by neither zlib nor zstd", name,
                       dwarf->file->path);
    else if (status == PFL_LIMIT)
        pfl_dwarf_warn(dwarf,
                       ".debug_%s of %s expands over the limit of %d times: some inlined "
                       "frames and lines are missing",
                       name, dwarf->file->path, SECTION_MOST_EXPANSION);
    else if (pfl_dwarf_allocated(dwarf, status != PFL_NO_MEMORY) && status < 0)
        pfl_dwarf_damaged(dwarf, section);
}

struct pfl_cursor pfl_dwarf_cursor(struct pfl_dwarf *dwarf, enum pfl_dwarf_section section,
                                   uint64_t offset)
{
    if (!dwarf->is_open[section])
        note_opening(dwarf, section, open_section(dwarf, section));
    return pfl_cursor_at(&dwarf->sections[section], offset);
}

struct opening {
    struct pfl_dwarf *dwarf;
    enum pfl_dwarf_section last;
    int statuses[PFL_DEBUG_SECTION_COUNT];
};

static void *open_all_but_info(void *argument)
{
    struct opening *opening = argument;
    for (enum pfl_dwarf_section section = PFL_DEBUG_INFO + 1; section <= opening->last; section++)
        if (!opening->dwarf->is_open[section])
            opening->statuses[section] = open_section(opening->dwarf, section);
    return NULL;
}

void pfl_dwarf_inflate_sections(struct pfl_dwarf *dwarf, enum pfl_dwarf_section last)
{
    const struct pfl_elf_section *info = place_of(dwarf, PFL_DEBUG_INFO);
    struct opening opening = {dwarf, last, {0}};
    pthread_t thread;
    if (dwarf->is_open[PFL_DEBUG_INFO] || !info || !pfl_section_is_compressed(info) ||
        pfl_thread_start(&thread, open_all_but_info, &opening) != 0)
        return;
    opening.statuses[PFL_DEBUG_INFO] = open_section(dwarf, PFL_DEBUG_INFO);
    pthread_join(thread, NULL);
    for (enum pfl_dwarf_section section = PFL_DEBUG_INFO; section <= last; section++)
        if (!dwarf->is_open[section])
            note_opening(dwarf, section, opening.statuses[section]);
}

struct pfl_cursor pfl_dwarf_take_block(struct pfl_cursor *cursor, uint8_t *offset_size)
{
    uint64_t length = pfl_cursor_number(cursor, 4);
    *offset_size = length == UINT32_MAX ? 8 : 4;
    return pfl_cursor_split(cursor, length == UINT32_MAX ? pfl_cursor_number(cursor, 8) : length);
}

void *pfl_dwarf_keep(struct pfl_dwarf *dwarf, void *items, size_t size)
{
    void *copy = size ? pfl_arena_copy(&dwarf->places.store->arena, items, size) : NULL;
    pfl_dwarf_allocated(dwarf, copy || !size);
    free(items);
    return copy;
}

void pfl_dwarf_index_ranges(struct pfl_dwarf *dwarf, struct pfl_range_index *index,
                            pfl_range_list *list)
{
    pfl_dwarf_allocated(dwarf, pfl_range_index_build(index, list, &dwarf->places.store->arena));
}
