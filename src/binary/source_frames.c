#include "binary/source_frames.h"

enum {
    /* Of so few units most get hit, and indexing one in vain costs little. */
    MOST_UNITS_AHEAD = 16,
    MOST_BYTES_AHEAD = 16 << 20,
};

static const char *name_of(struct pfl_dwarf_unit *unit, struct pfl_dwarf_scope *scope)
{
    if (!scope->name)
        scope->name = pfl_dwarf_function_name(unit, unit->offset + scope->entry);
    return scope->name;
}

static void adopt_warning(struct pfl_dwarf *dwarf, const struct pfl_dwarf *part)
{
    if (part && !dwarf->warning)
        dwarf->warning = part->warning;
}

void pfl_find_source_frames(struct pfl_dwarf *dwarf, uint64_t address, const char *symbol,
                            enum pfl_detail detail, pfl_frame_list *frames)
{
    struct pfl_dwarf_unit *linked = pfl_dwarf_unit_at_address(dwarf, address);
    if (!linked)
        return;
    struct pfl_dwarf_unit *unit = pfl_dwarf_full_unit(linked);
    struct pfl_dwarf_scope *scopes = NULL, *scope = pfl_dwarf_scope_at(unit, address, &scopes);

    struct pfl_source_frame frame = {0};
    uint32_t file;
    if (detail >= PFL_DETAIL_LINES && pfl_dwarf_find_line(linked, address, &file, &frame.line))
        frame.file = pfl_dwarf_file_path(linked, file);

    bool is_whole = true;
    for (; scope && scope->caller; scope = &scopes[scope->caller - 1]) {
        frame.name = is_whole ? name_of(unit, scope) : NULL;
        frame.is_inlined = true;
        is_whole = frame.name && pfl_dwarf_allocated(dwarf, PFL_VECTOR_PUSH(frames, frame));
        frame = (struct pfl_source_frame){0};
        if (detail >= PFL_DETAIL_LINES) {
            frame.file = pfl_dwarf_file_path(linked, scope->call_file);
            frame.line = scope->call_line;
        }
    }
    /* With a frame left out, the chain would show a call that the source does not have. */
    if (!is_whole)
        frames->count = 0;

    frame.name = symbol || !scope ? symbol : name_of(unit, scope);
    if (frame.name || frame.file || frames->count)
        pfl_dwarf_allocated(dwarf, PFL_VECTOR_PUSH(frames, frame));
    adopt_warning(dwarf, unit->dwarf);
    adopt_warning(dwarf, dwarf->supplement);
}

void pfl_prepare_source_frames(struct pfl_dwarf *dwarf, enum pfl_detail detail)
{
    bool has_lines = detail >= PFL_DETAIL_LINES;
    pfl_dwarf_inflate_sections(dwarf, has_lines ? PFL_DEBUG_LINE_STR : PFL_DEBUG_RNGLISTS);
    pfl_dwarf_read_aranges(dwarf);
    if (dwarf->units.count > MOST_UNITS_AHEAD ||
        dwarf->sections[PFL_DEBUG_INFO].size > MOST_BYTES_AHEAD)
        return;
    struct pfl_cursor strings = pfl_dwarf_cursor(dwarf, PFL_DEBUG_STR, 0);
    pfl_cursor_load(&strings, PFL_MIN(strings.end, MOST_BYTES_AHEAD));
    for (size_t i = 0; i < dwarf->units.count; i++) {
        struct pfl_dwarf_unit *unit = &dwarf->units.items[i];
        if (!pfl_dwarf_read_root(unit))
            continue;
        pfl_dwarf_index_unit(unit);
        if (has_lines)
            pfl_dwarf_read_lines(unit);
    }
}
