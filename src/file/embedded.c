/* The section of embedded symbols: what must hold of its rows, and how they are found. */
#include "file/embedded.h"

#include "base/error.h"

#include <stdlib.h>

struct indexed_module {
    struct embedded_module_key key;
    const struct embedded_module *row;
    size_t first_place;
};

struct indexed_jit {
    struct embedded_jit_key key;
    const struct embedded_jit *row;
    size_t first_code;
};

static int refuse(const char *table, size_t row, struct pfl_error *err)
{
    return pfl_fail(err, PFL_MALFORMED,
                    "in the embedded symbols, row %zu of \"%s\" has a value that is not allowed",
                    row, table);
}

static bool is_string(const struct pfl_embedded *section, uint64_t reference)
{
    return reference <= pfl_pool_count(&section->strings);
}

static int check_frames(const struct pfl_embedded *section, struct pfl_error *err)
{
    uint16_t *depths = calloc(section->frames.count + 1, sizeof *depths); /* by reference */
    int status = depths ? 0 : pfl_fail_memory(err);
    for (size_t i = 0; i < section->frames.count && status == 0; i++) {
        const struct embedded_frame *frame = &section->frames.items[i];
        if (is_string(section, frame->name) && is_string(section, frame->file) &&
            frame->line <= UINT32_MAX && frame->caller <= i && (frame->name || !frame->caller) &&
            depths[frame->caller] < EMBEDDED_DEEPEST_INLINING)
            depths[i + 1] = (uint16_t)(depths[frame->caller] + 1);
        else
            status = refuse("frames", i, err);
    }
    free(depths);
    return status;
}

static int check_places(const struct pfl_embedded *section, size_t first, size_t end,
                        struct pfl_error *err)
{
    for (size_t i = first; i < end; i++) {
        const struct embedded_place *place = &section->places.items[i];
        if (!is_string(section, place->symbol) || !is_string(section, place->version) ||
            place->frame > section->frames.count ||
            (i > first && place->offset <= place[-1].offset))
            return refuse("places", i, err);
    }
    return 0;
}

/* Ranges that overlapped in other ways would each be copied whole when they are embedded again. */
static int check_sharing_of_lines(const struct pfl_embedded *section, struct pfl_error *err)
{
    uint64_t *counts = calloc(section->lines.count + 1, sizeof *counts); /* by first line */
    int status = counts ? 0 : pfl_fail_memory(err);
    uint64_t end = 0;
    for (size_t i = 0; i < section->codes.count && status == 0; i++) {
        const struct embedded_code *code = &section->codes.items[i];
        if (!code->line_count || code->line_count == counts[code->first_line])
            continue;
        if (code->first_line < end)
            status = refuse("codes", i, err);
        counts[code->first_line] = code->line_count;
        end = code->first_line + code->line_count;
    }
    free(counts);
    return status;
}

static int check_codes(const struct pfl_embedded *section, struct pfl_error *err)
{
    for (size_t i = 0; i < section->codes.count; i++) {
        const struct embedded_code *code = &section->codes.items[i];
        if (!is_string(section, code->name) || code->size > UINT32_MAX ||
            code->start + code->size <= code->start || code->first_line > section->lines.count ||
            code->line_count > section->lines.count - code->first_line)
            return refuse("codes", i, err);
    }
    for (size_t i = 0; i < section->lines.count; i++) {
        const struct embedded_line *line = &section->lines.items[i];
        if (line->offset > UINT32_MAX || line->number > UINT32_MAX ||
            !is_string(section, line->file))
            return refuse("lines", i, err);
    }
    return check_sharing_of_lines(section, err);
}

static int index_modules(struct pfl_embedded *section, struct pfl_error *err)
{
    size_t first = 0;
    for (size_t i = 0; i < section->modules.count; i++) {
        const struct embedded_module *row = &section->modules.items[i];
        if (row->status >= EMBEDDED_STATUS_COUNT || !is_string(section, row->key.path) ||
            !is_string(section, row->key.build_id) || !is_string(section, row->problem) ||
            !is_string(section, row->warning) || row->place_count > section->places.count - first)
            return refuse("modules", i, err);
        size_t end = first + (size_t)row->place_count;
        if (check_places(section, first, end, err) < 0)
            return PFL_MALFORMED;
        struct indexed_module *entry =
            PFL_TABLE_GET(&section->module_index, struct indexed_module, &row->key);
        if (!entry)
            return pfl_fail_memory(err);
        *entry = (struct indexed_module){row->key, row, first};
        first = end;
    }
    return 0;
}

static int index_jits(struct pfl_embedded *section, struct pfl_error *err)
{
    size_t first = 0;
    for (size_t i = 0; i < section->jits.count; i++) {
        const struct embedded_jit *row = &section->jits.items[i];
        if (row->status >= EMBEDDED_STATUS_COUNT || !is_string(section, row->key.dump_path) ||
            !is_string(section, row->problem) || row->code_count > section->codes.count - first)
            return refuse("jits", i, err);
        struct indexed_jit *entry =
            PFL_TABLE_GET(&section->jit_index, struct indexed_jit, &row->key);
        if (!entry)
            return pfl_fail_memory(err);
        *entry = (struct indexed_jit){row->key, row, first};
        first += (size_t)row->code_count;
    }
    return 0;
}

int pfl_embedded_index(struct pfl_embedded *section, struct pfl_error *err)
{
    int status = check_frames(section, err);
    if (status == 0)
        status = check_codes(section, err);
    if (status == 0)
        status = index_modules(section, err);
    return status == 0 ? index_jits(section, err) : status;
}

const struct embedded_module *pfl_embedded_module(const struct pfl_embedded *section,
                                                  const struct embedded_module_key *key,
                                                  size_t *first_place)
{
    const struct indexed_module *entry =
        PFL_TABLE_FIND(&section->module_index, struct indexed_module, key);
    *first_place = entry ? entry->first_place : 0;
    return entry ? entry->row : NULL;
}

const struct embedded_jit *pfl_embedded_jit(const struct pfl_embedded *section,
                                            const struct embedded_jit_key *key, size_t *first_code)
{
    const struct indexed_jit *entry = PFL_TABLE_FIND(&section->jit_index, struct indexed_jit, key);
    *first_code = entry ? entry->first_code : 0;
    return entry ? entry->row : NULL;
}

uint64_t pfl_embedded_reference(const struct pfl_embedded *section, const char *text)
{
    int32_t id = text ? pfl_pool_find(&section->strings, text, strlen(text)) : -1;
    return text && id < 0 ? UINT64_MAX : (uint64_t)id + 1;
}

bool pfl_embedded_add_string(struct pfl_embedded *section, const char *text, uint64_t *reference)
{
    int32_t id = text ? pfl_pool_intern(&section->strings, text, strlen(text)) : -1;
    *reference = (uint64_t)id + 1;
    return !text || id >= 0;
}

void pfl_embedded_free(struct pfl_embedded *section)
{
#define FREE_TABLE(name, type, least) free(section->name.items);
    EMBEDDED_TABLES(FREE_TABLE)
    pfl_table_free(&section->module_index);
    pfl_table_free(&section->jit_index);
    pfl_pool_free(&section->strings);
    *section = (struct pfl_embedded){0};
}
