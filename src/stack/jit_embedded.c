/* JIT logs in the embedded symbols. What is stored of a log is each code that covers an address
 * that was hit, with its time on the recording's clock, so it is looked up just as the whole log
 * is. */
#include "binary/search.h"
#include "file/reader.h"
#include "stack/jit.h"
#include "stack/jit_state.h"

static struct embedded_jit_key key_of(const struct jit *jit)
{
    return (struct embedded_jit_key){jit->key.pid, .dump_inode = jit->dump ? jit->dump->inode : 0};
}

/* NULL if memory runs out. */
static const struct pfl_jit_line *all_lines(struct pfl_resolver *resolver)
{
    const struct pfl_embedded *section = resolver->embedded;
    if (resolver->embedded_lines)
        return resolver->embedded_lines;
    struct pfl_jit_line *lines =
        pfl_arena_zeroed(&resolver->history->modules.arena, section->lines.count, sizeof *lines);
    for (size_t i = 0; lines && i < section->lines.count; i++) {
        const struct embedded_line *line = &section->lines.items[i];
        lines[i] = (struct pfl_jit_line){(uint32_t)line->offset, (uint32_t)line->number,
                                         pfl_embedded_string(section, line->file)};
    }
    return resolver->embedded_lines = lines;
}

static bool read_code(struct pfl_resolver *resolver, struct pfl_jit_log *log,
                      const struct embedded_code *stored)
{
    struct pfl_jit_code code = {stored->time, stored->start, (uint32_t)stored->size,
                                pfl_embedded_string(resolver->embedded, stored->name), NULL};
    if (stored->line_count) {
        const struct pfl_jit_line *all = all_lines(resolver);
        if (!all)
            return false;
        struct pfl_jit_lines lines = {(size_t)stored->line_count, all + stored->first_line};
        if (!(code.lines = pfl_arena_copy(&log->arena, &lines, sizeof lines)))
            return false;
    }
    return PFL_VECTOR_PUSH(&log->codes, code);
}

bool pfl_jit_read_embedded(struct pfl_resolver *resolver, struct jit *jit,
                           const struct pfl_binary **refusal)
{
    const struct pfl_embedded *section = resolver->embedded;
    struct embedded_jit_key key = key_of(jit);
    key.dump_path = pfl_embedded_reference(section, jit->dump ? jit->dump->path : NULL);
    size_t first;
    const struct embedded_jit *row = pfl_embedded_jit(section, &key, &first);
    jit->is_listed = row;
    if (row && row->problem) {
        struct pfl_binary binary = {.status = (enum pfl_binary_status)row->status,
                                    .problem = pfl_embedded_string(section, row->problem)};
        return (*refusal =
                    pfl_arena_copy(&resolver->history->modules.arena, &binary, sizeof binary));
    }
    for (size_t i = 0; row && i < row->code_count; i++) {
        if (!read_code(resolver, &jit->log, &section->codes.items[first + i]))
            return false;
    }
    return true;
}

static int compare_hits(const void *a, const void *b)
{
    return PFL_COMPARE(*(const uint64_t *)a, *(const uint64_t *)b);
}

/* The hits are sorted. */
static bool is_hit(const struct pfl_table *hits, const struct pfl_jit_code *code)
{
    const struct jit_hit *items = hits->entries;
    size_t low = 0;
    for (size_t high = hits->count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (items[middle].key < code->start)
            low = middle + 1;
        else
            high = middle;
    }
    return low < hits->count && items[low].key - code->start < code->size;
}

struct stored_lines {
    uintptr_t key;         /* the address of the first */
    uint64_t index, count; /* in the section */
};

/* Code that was moved shares its lines with its earlier place, and so it does in the section. */
static bool add_lines(struct pfl_embedded *section, struct pfl_table *known,
                      const struct pfl_jit_lines *lines, struct embedded_code *code)
{
    struct stored_lines *stored =
        PFL_TABLE_GET(known, struct stored_lines, &(uintptr_t){(uintptr_t)lines->items});
    if (!stored)
        return false;
    if (stored->count < lines->count) {
        stored->index = section->lines.count;
        stored->count = lines->count;
        for (size_t i = 0; i < lines->count; i++) {
            struct embedded_line row = {lines->items[i].offset, lines->items[i].number, 0};
            if (!pfl_embedded_add_string(section, lines->items[i].file, &row.file) ||
                !PFL_VECTOR_PUSH(&section->lines, row))
                return false;
        }
    }
    code->first_line = stored->index;
    code->line_count = lines->count;
    return true;
}

static bool add_log(struct pfl_resolver *resolver, struct pfl_embedded *section,
                    struct pfl_table *known_lines, const struct jit *jit,
                    const struct pfl_table *hits)
{
    struct embedded_jit row = {.key = key_of(jit)};
    /* A code takes effect only after all those before it. */
    uint64_t time = 0;
    for (size_t i = 0; !jit->refusal && i < jit->log.codes.count; i++) {
        const struct pfl_jit_code *code = &jit->log.codes.items[i];
        time = PFL_MAX(time, code->time);
        if (!is_hit(hits, code))
            continue;
        struct embedded_code stored = {.time = time, .start = code->start, .size = code->size};
        if (!pfl_embedded_add_string(section, code->name, &stored.name) ||
            (code->lines && !add_lines(section, known_lines, code->lines, &stored)) ||
            !PFL_VECTOR_PUSH(&section->codes, stored))
            return false;
        row.code_count++;
    }
    const struct pfl_binary *refusal =
        jit->refusal ? pfl_resolver_binary(resolver, jit->refusal, NULL) : NULL;
    row.status = refusal ? refusal->status : 0;
    return pfl_embedded_add_string(section, refusal ? refusal->problem : NULL, &row.problem) &&
           pfl_embedded_add_string(section, jit->dump ? jit->dump->path : NULL,
                                   &row.key.dump_path) &&
           PFL_VECTOR_PUSH(&section->jits, row);
}

static bool embed(struct pfl_resolver *resolver, struct pfl_embedded *section,
                  struct pfl_table *known_lines, struct jit *local)
{
    struct jit earlier = {local->key, .dump = local->dump};
    earlier.key.is_embedded = true;
    pfl_sort(local->hits.entries, local->hits.count, sizeof(struct jit_hit), compare_hits);
    bool is_done = (!resolver->embedded || pfl_jit_read(resolver, &earlier)) &&
                   (earlier.log.codes.count || local->is_searched || pfl_jit_read(resolver, local));
    bool keeps_earlier = earlier.log.codes.count || (earlier.is_listed && !local->log.codes.count);
    is_done = is_done && add_log(resolver, section, known_lines, keeps_earlier ? &earlier : local,
                                 &local->hits);
    pfl_jit_free(&earlier);
    pfl_table_free(&local->hits);
    return is_done;
}

bool pfl_jits_embed(struct pfl_resolver *resolver, struct pfl_embedded *section)
{
    struct pfl_table known_lines = {0};
    bool is_done = true;
    for (size_t i = 0; is_done && i < resolver->jits.count; i++) {
        struct jit *jit = PFL_TABLE_AT(&resolver->jits, struct jit, i);
        is_done = !jit->hits.count || embed(resolver, section, &known_lines, jit);
    }
    pfl_table_free(&known_lines);
    return is_done;
}
