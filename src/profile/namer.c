#include "profile/namer.h"

#include <stdlib.h>

struct named_module {
    uint64_t key; /* its index in the recording */
    const struct pfl_binary *binary;
    uint32_t module;
};

struct used_event {
    uint32_t key;
};

/* Two events of one recording may bear one name, and must not be added together. */
static uint32_t add_event(struct pfl_namer *namer, const struct pfl_event *event)
{
    struct pfl_profile *profile = namer->profile;
    const char *unit = pfl_profile_intern(profile, pfl_attr_unit(&event->attr));
    struct pfl_buffer *name = &profile->scratch;
    name->size = 0;
    pfl_buffer_string(name, event->name);
    for (;;) {
        const char *text = pfl_profile_intern(profile, pfl_buffer_text(name));
        size_t known = namer->used_events.count;
        uint32_t index = text ? pfl_profile_add_event(profile, text, unit) : 0;
        profile->out_of_memory |=
            !text || !PFL_TABLE_GET(&namer->used_events, struct used_event, &index);
        if (profile->out_of_memory || namer->used_events.count > known)
            return index;
        pfl_buffer_format(name, "#%zu", (size_t)event->index + 1);
    }
}

bool pfl_namer_add_events(struct pfl_namer *namer)
{
    const struct pfl_selector *selector = namer->sampler->selector;
    const struct pfl_event *event;
    while ((event = pfl_reader_event(selector->reader, namer->events.count))) {
        uint32_t index =
            pfl_selector_wants_event(selector, event) ? add_event(namer, event) : PFL_NO_INDEX;
        if (!PFL_VECTOR_PUSH(&namer->events, index))
            return false;
    }
    return !namer->profile->out_of_memory;
}

static uint32_t add_module(struct pfl_namer *namer, const struct pfl_module *module,
                           const struct pfl_binary *binary)
{
    struct pfl_profile *profile = namer->profile;
    struct named_module *known =
        PFL_TABLE_GET(&namer->modules, struct named_module, &(uint64_t){pfl_module_index(module)});
    profile->out_of_memory |= !known;
    if (!known)
        return 0;
    if (!known->binary) {
        struct pfl_profile_module entry = {
            .path = pfl_profile_intern(profile, module->path),
            .name = pfl_profile_intern(profile, module->name),
            .build_id = pfl_history_identify(namer->sampler->selector->history, module).build_id,
            .kind = module->kind,
            .status = pfl_binary_status(binary),
        };
        known->binary = binary;
        known->module = pfl_profile_add_module(profile, &entry);
    }
    return known->module;
}

static enum pfl_detail detail_of(const struct pfl_profile *profile)
{
    unsigned detail = profile->options.detail;
    return detail & PFL_WITH_LINES     ? PFL_DETAIL_LINES
           : detail & PFL_WITH_INLINES ? PFL_DETAIL_INLINES
                                       : PFL_DETAIL_FUNCTION;
}

static bool push_frame(struct pfl_namer *namer, uint32_t frame)
{
    return !namer->profile->out_of_memory && PFL_VECTOR_PUSH(&namer->frames, frame);
}

static bool name_in_module(struct pfl_namer *namer, const struct pfl_module *module,
                           struct pfl_place *place)
{
    struct pfl_profile *profile = namer->profile;
    struct pfl_resolver *resolver = &namer->sampler->resolver;
    if (pfl_resolver_prefetch_stack(resolver, module, NULL) < 0)
        return false;
    const struct pfl_binary *binary = pfl_resolver_binary(resolver, module, NULL);
    if (!binary)
        return false;
    struct pfl_profile_frame frame = {.offset = place->key.offset,
                                      .module = add_module(namer, module, binary)};
    if (profile->out_of_memory)
        return false;
    const char *module_name = pfl_module_at(profile, frame.module)->name;

    static const struct pfl_source_frame unknown = {0};
    const struct pfl_source_frame *sources = &unknown;
    int count = pfl_symbolizer_frames(resolver->symbolizer, binary, frame.offset,
                                      detail_of(profile), &sources, NULL);
    if (count < 0)
        return false;
    if (count == 0)
        sources = &unknown;
    const struct pfl_source_frame *source = &sources[PFL_MAX(count, 1) - 1];
    place->naming = pfl_naming_of(pfl_binary_status(binary), source->name);
    frame.symbol = pfl_profile_add_function(profile, module_name, source->name);
    unsigned detail = profile->options.detail;
    if (source->name ? !(detail & PFL_WITH_ADDRESSES) : detail & PFL_MERGING_UNNAMED)
        frame.offset = 0;

    /* Without its inlined calls, a function has the line of the innermost. */
    for (;; source--) {
        bool is_last = source == sources || !(detail & PFL_WITH_INLINES);
        frame.is_inlined = source->is_inlined;
        frame.function = source->is_inlined
                             ? pfl_profile_add_function(profile, module_name, source->name)
                             : frame.symbol;
        frame.file = pfl_profile_intern(profile, is_last ? sources->file : source->file);
        frame.line = is_last ? sources->line : source->line;
        if (!push_frame(namer, pfl_profile_add_frame(profile, &frame)))
            return false;
        if (is_last)
            return true;
    }
}

static bool name_outside_modules(struct pfl_namer *namer, struct pfl_place *place)
{
    uint32_t function = pfl_profile_add_function(namer->profile, NULL, NULL);
    bool is_merged = namer->profile->options.detail & PFL_MERGING_UNNAMED;
    struct pfl_profile_frame frame = {.offset = is_merged ? 0 : place->key.offset,
                                      .module = PFL_NO_INDEX,
                                      .function = function,
                                      .symbol = function};
    place->naming = PFL_UNNAMED_NO_MAPPING;
    return push_frame(namer, pfl_profile_add_frame(namer->profile, &frame));
}

static struct pfl_place_key key_of(const struct pfl_module *module, uint64_t offset)
{
    return (struct pfl_place_key){offset, module ? pfl_module_index(module) : PFL_NO_INDEX};
}

void pfl_namer_expect(const struct pfl_namer *namer, const struct pfl_module *module,
                      uint64_t offset)
{
    struct pfl_place_key key = key_of(module, offset);
    pfl_table_prefetch_key(&namer->places, &key, sizeof key);
}

const struct pfl_place *pfl_namer_place(struct pfl_namer *namer, const struct pfl_module *module,
                                        uint64_t offset)
{
    struct pfl_place_key key = key_of(module, offset);
    struct pfl_place *place = PFL_TABLE_GET(&namer->places, struct pfl_place, &key);
    if (place && place->count)
        return place;
    size_t first = namer->frames.count;
    if (!place ||
        !(module ? name_in_module(namer, module, place) : name_outside_modules(namer, place)) ||
        namer->profile->out_of_memory) {
        namer->profile->out_of_memory = true;
        return NULL;
    }
    place->first = (uint32_t)first;
    place->count = (uint32_t)(namer->frames.count - first);
    return place;
}

bool pfl_namer_finish(struct pfl_namer *namer)
{
    struct pfl_profile *profile = namer->profile;
    /* Debug information is read on demand, so what is wrong with it is known last. */
    for (size_t i = 0; i < namer->modules.count; i++) {
        const struct named_module *named = PFL_TABLE_AT(&namer->modules, struct named_module, i);
        struct pfl_profile_module *module = pfl_module_at(profile, named->module);
        const char *problem = pfl_binary_problem(named->binary);
        problem = problem ? problem : pfl_binary_warning(named->binary);
        if (problem && !module->problem) {
            module->problem = pfl_profile_intern(profile, problem);
            module->status = pfl_binary_status(named->binary);
        }
    }
    const struct pfl_reader *reader = namer->sampler->selector->reader;
    profile->quality.is_complete &= !pfl_reader_damage(reader, 0);
    profile->quality.lost += pfl_reader_losses(reader)->lost;
    profile->quality.throttles += pfl_reader_losses(reader)->throttles;
    return !profile->out_of_memory;
}

void pfl_namer_free(struct pfl_namer *namer)
{
    free(namer->events.items);
    free(namer->frames.items);
    pfl_table_free(&namer->places);
    pfl_table_free(&namer->modules);
    pfl_table_free(&namer->used_events);
}
