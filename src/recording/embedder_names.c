/* The embedder's work at the end: from the places that were hit to the section that names them. */
#include "base/error.h"
#include "binary/overlay.h"
#include "recording/embedder.h"
#include "stack/jit.h"

#include <stdlib.h>

struct known_frame {
    struct embedded_frame key;
};

struct naming {
    struct pfl_resolver *resolver;
    struct pfl_embedded section;
    struct pfl_table frames; /* of struct known_frame, as the section's are */
};

/* The functions that follow are false if memory runs out. */

/* Changes `*reference` from a frame's caller to that frame. */
static bool add_frame(struct naming *naming, const struct pfl_source_frame *source,
                      uint64_t *reference)
{
    struct pfl_embedded *section = &naming->section;
    struct embedded_frame row = {.line = source->line, .caller = *reference};
    const struct known_frame *known =
        pfl_embedded_add_string(section, source->name, &row.name) &&
                pfl_embedded_add_string(section, source->file, &row.file)
            ? PFL_TABLE_GET(&naming->frames, struct known_frame, &row)
            : NULL;
    if (!known)
        return false;
    *reference = 1 + PFL_TABLE_INDEX(&naming->frames, const struct known_frame, known);
    return *reference <= section->frames.count || PFL_VECTOR_PUSH(&section->frames, row);
}

static bool add_place(struct naming *naming, const struct pfl_binary *binary, uint64_t offset)
{
    struct pfl_embedded *section = &naming->section;
    struct pfl_symbol symbol = {.start = offset};
    pfl_binary_find(binary, offset, &symbol);
    const struct pfl_source_frame *sources;
    int count = pfl_symbolizer_frames(naming->resolver->symbolizer, binary, offset,
                                      PFL_DETAIL_LINES, &sources, NULL);
    if (count <= 0)
        return count == 0;

    struct embedded_place place = {.offset = offset, .start = symbol.start};
    bool symbol_says_all = count == 1 && sources->name == symbol.name && !sources->file;
    for (int i = symbol_says_all ? 0 : count; i-- > 0;) {
        if (!add_frame(naming, &sources[i], &place.frame))
            return false;
    }
    return pfl_embedded_add_string(section, symbol.name, &place.symbol) &&
           pfl_embedded_add_string(section, symbol.version, &place.version) &&
           PFL_VECTOR_PUSH(&section->places, place);
}

static bool add_module(struct naming *naming, const struct pfl_module *module,
                       const struct pfl_embedded_hit *hits, size_t count)
{
    struct pfl_embedded *section = &naming->section;
    const struct pfl_binary *binary = pfl_resolver_binary(naming->resolver, module, NULL);
    if (!binary)
        return false;
    size_t first = section->places.count;
    for (size_t i = 0; i < count; i++) {
        if (!add_place(naming, binary, hits[i].key.offset))
            return false;
    }
    struct pfl_module_identity identity = pfl_module_identity_of(module);
    struct embedded_module row = {identity.key, pfl_binary_status(binary),
                                  .place_count = section->places.count - first};
    return pfl_embedded_add_string(section, identity.path, &row.key.path) &&
           pfl_embedded_add_string(section, identity.build_id, &row.key.build_id) &&
           pfl_embedded_add_string(section, pfl_binary_problem(binary), &row.problem) &&
           pfl_embedded_add_string(section, pfl_binary_warning(binary), &row.warning) &&
           PFL_VECTOR_PUSH(&section->modules, row);
}

static int compare_hits(const void *a, const void *b)
{
    const struct pfl_hit_key *x = a, *y = b;
    return x->module != y->module ? PFL_COMPARE(x->module, y->module)
                                  : PFL_COMPARE(x->offset, y->offset);
}

/* It sorts the hits in place, which is the end of their table. */
static bool add_modules(struct naming *naming, struct pfl_embedder *embedder)
{
    struct pfl_embedded_hit *hits = embedder->hits.entries;
    size_t count = embedder->hits.count;
    pfl_sort(hits, count, sizeof *hits, compare_hits);
    bool is_added = true;
    for (size_t first = 0, end = 0; first < count && is_added; first = end) {
        while (end < count && hits[end].key.module == hits[first].key.module)
            end++;
        is_added = add_module(naming, embedder->modules.items[hits[first].key.module], hits + first,
                              end - first);
    }
    pfl_table_free(&embedder->hits);
    return is_added;
}

int pfl_embedder_finish(struct pfl_embedder *embedder, struct pfl_writer *writer,
                        struct pfl_error *err)
{
    if (!embedder->notes_places)
        return 0;
    struct naming naming = {.resolver = embedder->resolver};
    struct pfl_buffer bytes = {0};
    int status =
        add_modules(&naming, embedder) && pfl_jits_embed(embedder->resolver, &naming.section)
            ? pfl_embedded_encode(&naming.section, &bytes, err)
            : pfl_fail_memory(err);
    struct pfl_feature feature = {PFL_FEATURE_EMBEDDED_SYMBOLS, .is_opaque = true,
                                  .unknown = pfl_buffer_bytes(&bytes)};
    if (status == 0)
        status = pfl_writer_set_feature(writer, &feature, err);
    pfl_buffer_close(&bytes, NULL);
    pfl_table_free(&naming.frames);
    pfl_embedded_free(&naming.section);
    return status;
}

void pfl_embedder_tell_problems(const struct pfl_embedder *embedder, bool tells_all,
                                void (*notice)(void *context, const char *sentence), void *context)
{
    enum {
        MOST_TOLD = 8
    };
    char sentence[1024];
    size_t count = 0;
    for (size_t i = 0; notice && i < embedder->resolver->binaries.count; i++) {
        const struct pfl_binary *binary = embedder->resolver->binaries.items[i];
        if (!binary)
            continue;
        enum pfl_binary_status status = pfl_binary_status(binary);
        bool is_lost = status == PFL_BINARY_MISSING || status == PFL_BINARY_MISMATCH;
        const char *problem = tells_all || is_lost ? pfl_binary_problem(binary) : NULL;
        problem = problem ? problem : pfl_binary_warning(binary);
        if (problem && count++ < MOST_TOLD) {
            snprintf(sentence, sizeof sentence, "some names are not embedded: %s", problem);
            notice(context, sentence);
        }
    }
    if (count > MOST_TOLD) {
        snprintf(sentence, sizeof sentence, "and %zu more binaries have such problems",
                 count - MOST_TOLD);
        notice(context, sentence);
    }
}
