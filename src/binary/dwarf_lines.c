/* A unit's line program, run once into sorted rows. */
#include "binary/address_sort.h"
#include "binary/dwarf_entry.h"

#include <stdlib.h>

enum {
    MOST_COLUMNS = 16, /* of the tables of folders and files */
};

struct row {
    uint64_t address;
    uint32_t file, line;
};

struct sequence {
    size_t first_row, count;
};

/* Of a file or a folder. */
struct path {
    struct pfl_dwarf_value name;
    uint64_t folder;
    const char *joined;
};

typedef PFL_VECTOR(struct path) path_list;

struct pfl_dwarf_lines {
    struct path *folders, *files;
    size_t folder_count, file_count;
    struct row *rows;
    struct sequence *sequences;
    struct pfl_range_index sequences_by_address;
};

struct program {
    struct pfl_dwarf *dwarf;
    struct pfl_cursor cursor;
    struct pfl_dwarf_format format;
    uint8_t instruction_size, line_range, opcode_base;
    int8_t line_base;
    uint8_t operand_counts[256];

    struct row state;
    size_t first_row; /* of the present sequence */
    PFL_VECTOR(struct row) rows;
    PFL_VECTOR(struct sequence) sequences;
    pfl_range_list ranges;
};

static const struct row initial_state = {.file = 1, .line = 1};

static void add_path(struct pfl_dwarf *dwarf, struct pfl_cursor *header, path_list *paths,
                     struct path path)
{
    if (pfl_dwarf_spend(dwarf, header, 1) &&
        !pfl_dwarf_allocated(dwarf, PFL_VECTOR_PUSH(paths, path)))
        pfl_cursor_fail(header);
}

/* Up to DWARF 4, the lists count from 1. */
static void read_old_paths(struct pfl_dwarf *dwarf, struct pfl_cursor *header, path_list *paths,
                           bool are_files)
{
    add_path(dwarf, header, paths, (struct path){0});
    for (const char *name; (name = pfl_cursor_string(header)) && *name;) {
        struct path path = {.name = {.text = name, .form = DW_FORM_string}};
        if (are_files) {
            path.folder = pfl_cursor_uleb(header);
            pfl_cursor_uleb(header); /* time */
            pfl_cursor_uleb(header); /* size */
        }
        add_path(dwarf, header, paths, path);
    }
}

static void read_paths(const struct program *program, struct pfl_cursor *header, path_list *paths,
                       bool are_files)
{
    if (program->format.version < 5) {
        read_old_paths(program->dwarf, header, paths, are_files);
        return;
    }
    uint64_t contents[MOST_COLUMNS], forms[MOST_COLUMNS], columns = pfl_cursor_number(header, 1);
    if (columns > MOST_COLUMNS) {
        pfl_cursor_fail(header);
        return;
    }
    for (size_t i = 0; i < columns; i++) {
        contents[i] = pfl_cursor_uleb(header);
        forms[i] = pfl_cursor_uleb(header);
    }
    uint64_t count = pfl_cursor_uleb(header);
    if (count > header->end - header->at)
        pfl_cursor_fail(header);
    for (; count && !header->has_failed; count--) {
        struct path path = {0};
        for (size_t i = 0; i < columns; i++) {
            struct pfl_dwarf_value value = pfl_dwarf_read_value(header, forms[i], program->format);
            if (contents[i] == DW_LNCT_path)
                path.name = value;
            else if (contents[i] == DW_LNCT_directory_index)
                path.folder = value.number;
        }
        add_path(program->dwarf, header, paths, path);
    }
}

static void read_header(struct program *program, struct pfl_dwarf_lines *lines)
{
    struct pfl_cursor *cursor = &program->cursor;
    uint64_t version = pfl_cursor_number(cursor, 2);
    program->format.version = (uint8_t)version;
    if (version >= 5)
        pfl_cursor_skip(cursor, 2); /* the sizes of addresses and segments */
    struct pfl_cursor header =
        pfl_cursor_split(cursor, pfl_cursor_number(cursor, program->format.offset_size));
    program->instruction_size = (uint8_t)pfl_cursor_number(&header, 1);
    pfl_cursor_skip(&header, version >= 4 ? 2 : 1); /* VLIW operations, and default_is_stmt */
    program->line_base = (int8_t)pfl_cursor_number(&header, 1);
    program->line_range = (uint8_t)pfl_cursor_number(&header, 1);
    program->opcode_base = (uint8_t)pfl_cursor_number(&header, 1);
    for (size_t opcode = 1; opcode < program->opcode_base; opcode++)
        program->operand_counts[opcode] = (uint8_t)pfl_cursor_number(&header, 1);

    path_list folders = {0}, files = {0};
    read_paths(program, &header, &folders, false);
    read_paths(program, &header, &files, true);
    lines->folders = PFL_DWARF_KEEP(program->dwarf, &folders);
    lines->folder_count = lines->folders ? folders.count : 0;
    lines->files = PFL_DWARF_KEEP(program->dwarf, &files);
    lines->file_count = lines->files ? files.count : 0;
    if (header.has_failed || version < 2 || version > 5 || !program->line_range)
        pfl_cursor_fail(cursor);
}

/* Of the rows at one address the last counts, and a row that changes nothing is left out. */
PFL_INLINE void add_row(struct program *program)
{
    struct row row = program->state;
    if (program->rows.count > program->first_row) {
        struct row *last = &program->rows.items[program->rows.count - 1];
        if (last->address == row.address)
            *last = row;
        if (last->line == row.line && last->file == row.file)
            return;
    }
    if (!pfl_dwarf_allocated(program->dwarf, PFL_VECTOR_PUSH(&program->rows, row)))
        pfl_cursor_fail(&program->cursor);
}

static void end_sequence(struct program *program)
{
    struct sequence sequence = {program->first_row, program->rows.count - program->first_row};
    size_t index = program->ranges.count;
    if (sequence.count &&
        pfl_dwarf_allocated(program->dwarf, PFL_VECTOR_PUSH(&program->sequences, sequence)))
        pfl_dwarf_add_range(program->dwarf, &program->ranges,
                            (struct pfl_range){program->rows.items[sequence.first_row].address,
                                               program->state.address, .value = (uint32_t)index});
    if (program->ranges.count == index) {
        program->sequences.count = index;
        program->rows.count = program->first_row;
    }
    program->first_row = program->rows.count;
    program->state = initial_state;
}

static void run_extended(struct program *program)
{
    struct pfl_cursor operands =
        pfl_cursor_split(&program->cursor, pfl_cursor_uleb(&program->cursor));
    uint64_t opcode = pfl_cursor_number(&operands, 1);
    if (opcode == DW_LNE_end_sequence)
        end_sequence(program);
    else if (opcode == DW_LNE_set_address)
        program->state.address = pfl_cursor_number(&operands, program->format.address_size);
}

static void run_standard(struct program *program, unsigned opcode)
{
    struct pfl_cursor *cursor = &program->cursor;
    struct row *state = &program->state;
    switch (opcode) {
    case DW_LNS_copy:
        add_row(program);
        break;
    case DW_LNS_advance_pc:
        state->address += pfl_cursor_uleb(cursor) * program->instruction_size;
        break;
    case DW_LNS_advance_line:
        state->line += (uint32_t)pfl_cursor_sleb(cursor);
        break;
    case DW_LNS_set_file:
        state->file = (uint32_t)pfl_cursor_uleb(cursor);
        break;
    case DW_LNS_const_add_pc:
        state->address += (uint64_t)(255U - program->opcode_base) / program->line_range *
                          program->instruction_size;
        break;
    case DW_LNS_fixed_advance_pc:
        state->address += pfl_cursor_number(cursor, 2);
        break;
    default:
        for (size_t i = 0; i < program->operand_counts[opcode]; i++)
            pfl_cursor_uleb(cursor);
    }
}

static void run(struct program *program)
{
    while (program->cursor.at < program->cursor.end) {
        unsigned opcode = (unsigned)pfl_cursor_number(&program->cursor, 1);
        if (opcode >= program->opcode_base) {
            unsigned step = opcode - program->opcode_base;
            program->state.address +=
                (uint64_t)(step / program->line_range) * program->instruction_size;
            program->state.line += (uint32_t)program->line_base + step % program->line_range;
            add_row(program);
        } else if (opcode) {
            run_standard(program, opcode);
        } else {
            run_extended(program);
        }
    }
}

struct pfl_dwarf_lines *pfl_dwarf_read_lines(struct pfl_dwarf_unit *unit)
{
    struct pfl_dwarf *dwarf = unit->dwarf;
    if (unit->has_read_lines || unit->lines_offset == UINT64_MAX)
        return unit->lines;
    unit->has_read_lines = true;
    struct pfl_dwarf_lines *lines = pfl_store_allocate(dwarf->places.store, sizeof *lines);
    if (!lines)
        return NULL;

    struct program program = {dwarf, .format = unit->format, .state = initial_state};
    struct pfl_cursor section = pfl_dwarf_cursor(dwarf, PFL_DEBUG_LINE, unit->lines_offset);
    program.cursor = pfl_dwarf_take_block(&section, &program.format.offset_size);
    uint64_t size = program.cursor.end - program.cursor.at;
    if (pfl_dwarf_spend(dwarf, &program.cursor, size) && pfl_cursor_load(&program.cursor, size)) {
        read_header(&program, lines);
        run(&program);
    }
    if (program.cursor.has_failed)
        pfl_dwarf_damaged(dwarf, PFL_DEBUG_LINE);

    lines->rows = PFL_DWARF_KEEP(dwarf, &program.rows);
    lines->sequences = PFL_DWARF_KEEP(dwarf, &program.sequences);
    if (!lines->rows || !lines->sequences)
        program.ranges.count = 0;
    pfl_dwarf_index_ranges(dwarf, &lines->sequences_by_address, &program.ranges);
    return unit->lines = lines;
}

bool pfl_dwarf_find_line(struct pfl_dwarf_unit *unit, uint64_t address, uint32_t *file,
                         uint32_t *line)
{
    const struct pfl_dwarf_lines *lines = pfl_dwarf_read_lines(unit);
    const struct pfl_range *range =
        lines ? pfl_range_index_find(&lines->sequences_by_address, address) : NULL;
    if (!range)
        return false;
    struct sequence sequence = lines->sequences[range->value];
    const struct row *row = lines->rows + sequence.first_row;
    row += pfl_count_up_to(row + 1, sequence.count - 1, sizeof *row, address);
    *file = row->file;
    *line = row->line;
    return true;
}

const char *pfl_dwarf_file_path(struct pfl_dwarf_unit *unit, uint32_t file)
{
    struct pfl_dwarf_lines *lines = pfl_dwarf_read_lines(unit);
    if (!lines || file >= lines->file_count)
        return NULL;
    struct path *path = &lines->files[file];
    const char *name = path->joined ? NULL : pfl_dwarf_path(unit, path->name);
    if (name) {
        struct pfl_store *store = unit->dwarf->places.store;
        const char *folder = path->folder < lines->folder_count
                                 ? pfl_dwarf_path(unit, lines->folders[path->folder].name)
                                 : NULL;
        /* Folder 0 is the unit's own, and the others are relative to it. */
        path->joined = pfl_store_join(store, folder, name);
        if (path->folder || !folder)
            path->joined = pfl_store_join(store, unit->folder, path->joined);
    }
    return path->joined;
}
