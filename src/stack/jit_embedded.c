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
        const struct embedded_code *code = &section->codes.items[first + i];
        if (!PFL_VECTOR_PUSH(&jit->log.codes,
                             (struct pfl_jit_code){code->time, code->start, (uint32_t)code->size,
                                                   pfl_embedded_string(section, code->name), NULL}))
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

static bool add_log(struct pfl_resolver *resolver, struct pfl_embedded *section,
                    const struct jit *jit, const struct pfl_table *hits)
{
    struct embedded_jit row = {.key = key_of(jit)};
    /* A code takes effect only after all those before it. */
    uint64_t time = 0;
    for (size_t i = 0; !jit->refusal && i < jit->log.codes.count; i++) {
        const struct pfl_jit_code *code = &jit->log.codes.items[i];
        time = PFL_MAX(time, code->time);
        if (!is_hit(hits, code))
            continue;
        struct embedded_code stored = {time, code->start, code->size, 0};
        if (!pfl_embedded_add_string(section, code->name, &stored.name) ||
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

static bool embed(struct pfl_resolver *resolver, struct pfl_embedded *section, struct jit *local)
{
    struct jit earlier = {local->key, .dump = local->dump};
    earlier.key.is_embedded = true;
    pfl_sort(local->hits.entries, local->hits.count, sizeof(struct jit_hit), compare_hits);
    bool is_done = (!resolver->embedded || pfl_jit_read(resolver, &earlier)) &&
                   (earlier.log.codes.count || local->is_searched || pfl_jit_read(resolver, local));
    bool keeps_earlier = earlier.log.codes.count || (earlier.is_listed && !local->log.codes.count);
    is_done = is_done && add_log(resolver, section, keeps_earlier ? &earlier : local, &local->hits);
    pfl_jit_free(&earlier);
    pfl_table_free(&local->hits);
    return is_done;
}

bool pfl_jits_embed(struct pfl_resolver *resolver, struct pfl_embedded *section)
{
    for (size_t i = 0; i < resolver->jits.count; i++) {
        struct jit *jit = PFL_TABLE_AT(&resolver->jits, struct jit, i);
        if (jit->hits.count && !embed(resolver, section, jit))
            return false;
    }
    return true;
}
