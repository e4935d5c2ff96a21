/* From a recording to a profile: tally its samples by address, then name each address once. */
#include "profile/profile.h"
#include "profile/tally.h"

#include <stdlib.h>

/* What one address stands for. */
struct place {
    struct place_key {
        uint64_t offset, module;
    } key;
    uint32_t first, count; /* of its frames in `frames`, the outermost first */
    enum pfl_naming naming;
};

/* One stack of the tally. */
struct named_stack {
    uint64_t samples; /* of the rows that rest on it */
    bool is_used;
    uint32_t stack; /* in the profile */
};

struct naming {
    struct pfl_profile *profile;
    struct pfl_sampler *sampler;
    struct pfl_tally tally;
    struct pfl_table places;
    PFL_VECTOR(uint32_t) frames;
    /* From the tally's indexes to the profile's. */
    uint32_t *events, *rows;
    uint32_t *modules, *threads; /* each + 1, or 0 until it is needed */
    struct named_stack *stacks;
};

static const struct tally_row *row_at(const struct naming *naming, size_t index)
{
    return PFL_TABLE_AT(&naming->tally.rows, struct tally_row, index);
}

static const struct tally_context *context_at(const struct naming *naming, size_t index)
{
    return PFL_TABLE_AT(&naming->tally.contexts, struct tally_context, index);
}

static uint32_t event_of(const struct naming *naming, const struct tally_row *row)
{
    return naming->events[context_at(naming, row->key.context)->event];
}

static const struct tally_call *call_at(const struct naming *naming, size_t index)
{
    return &PFL_TABLE_AT(&naming->tally.stacks, struct tally_stack, index)->key;
}

static bool add_events(struct naming *naming)
{
    struct pfl_profile *profile = naming->profile;
    const struct pfl_selector *selector = naming->sampler->selector;
    const struct pfl_event *event;
    size_t known = profile->events.count;
    for (size_t i = 0; (event = pfl_reader_event(selector->reader, i)); i++) {
        if (!pfl_selector_wants_event(selector, event))
            continue;
        /* Two events of one recording may bear one name, and must not be added together. */
        const char *name = pfl_profile_intern(profile, event->name);
        const char *unit = pfl_profile_intern(profile, pfl_attr_unit(&event->attr));
        size_t count = profile->events.count;
        naming->events[i] = pfl_profile_add_event(profile, name, unit);
        if (naming->events[i] >= known && naming->events[i] < count) {
            profile->scratch.size = 0;
            pfl_buffer_format(&profile->scratch, "%s#%zu", name, i + 1);
            name = pfl_profile_intern(profile, pfl_buffer_text(&profile->scratch));
            profile->out_of_memory |= !name;
            naming->events[i] = pfl_profile_add_event(profile, name, unit);
        }
    }
    return !profile->out_of_memory;
}

static void add_event_totals(struct naming *naming)
{
    struct pfl_profile *profile = naming->profile;
    uint32_t first = PFL_NO_INDEX;
    for (size_t i = 0; i < naming->tally.rows.count; i++) {
        const struct tally_row *row = row_at(naming, i);
        uint32_t event = event_of(naming, row);
        pfl_event_at(profile, event)->samples += row->samples;
        pfl_event_at(profile, event)->period += row->period;
        first = PFL_MIN(first, event);
    }
    if (profile->chosen_event == PFL_NO_INDEX)
        profile->chosen_event = first;
}

static bool is_kept(const struct naming *naming, const struct tally_row *row)
{
    return !naming->profile->options.one_event ||
           event_of(naming, row) == naming->profile->chosen_event;
}

static void find_used_stacks(struct naming *naming)
{
    for (size_t i = 0; i < naming->tally.rows.count; i++) {
        const struct tally_row *row = row_at(naming, i);
        if (!is_kept(naming, row))
            continue;
        if (row->key.innermost.caller != PFL_NO_INDEX) {
            naming->stacks[row->key.innermost.caller].samples += row->samples;
            naming->stacks[row->key.innermost.caller].is_used = true;
        }
        if (row->key.sampled != PFL_NO_INDEX)
            naming->stacks[row->key.sampled].is_used = true;
    }
    for (size_t i = naming->tally.stacks.count; i-- > 0;) {
        uint32_t caller = call_at(naming, i)->caller;
        if (caller != PFL_NO_INDEX) {
            naming->stacks[caller].samples += naming->stacks[i].samples;
            naming->stacks[caller].is_used |= naming->stacks[i].is_used;
        }
    }
}

static uint32_t add_module(struct naming *naming, const struct pfl_module *module,
                           const struct pfl_binary *binary)
{
    struct pfl_profile *profile = naming->profile;
    uint32_t *known = &naming->modules[pfl_module_index(module)];
    if (!*known) {
        struct pfl_profile_module entry = {
            .path = pfl_profile_intern(profile, module->path),
            .name = pfl_profile_intern(profile, module->name),
            .problem = pfl_profile_intern(profile, pfl_binary_problem(binary)),
            .build_id = pfl_history_identify(naming->sampler->selector->history, module).build_id,
            .kind = module->kind,
            .status = pfl_binary_status(binary),
        };
        *known = 1 + pfl_profile_add_module(profile, &entry);
    }
    return *known - 1;
}

static enum pfl_detail detail_of(const struct pfl_profile *profile)
{
    unsigned detail = profile->options.detail;
    return detail & PFL_WITH_LINES     ? PFL_DETAIL_LINES
           : detail & PFL_WITH_INLINES ? PFL_DETAIL_INLINES
                                       : PFL_DETAIL_FUNCTION;
}

static bool push_frame(struct naming *naming, uint32_t frame)
{
    return !naming->profile->out_of_memory && PFL_VECTOR_PUSH(&naming->frames, frame);
}

static bool name_in_module(struct naming *naming, struct place *place)
{
    struct pfl_profile *profile = naming->profile;
    const struct pfl_module *module = naming->tally.modules.items[place->key.module];
    const struct pfl_binary *binary = pfl_resolver_binary(&naming->sampler->resolver, module, NULL);
    if (!binary)
        return false;
    struct pfl_profile_frame frame = {.offset = place->key.offset,
                                      .module = add_module(naming, module, binary)};
    if (profile->out_of_memory)
        return false;
    const char *module_name = pfl_module_at(profile, frame.module)->name;

    static const struct pfl_source_frame unknown = {0};
    const struct pfl_source_frame *sources = &unknown;
    int count = pfl_symbolizer_frames(naming->sampler->resolver.symbolizer, binary, frame.offset,
                                      detail_of(profile), &sources, NULL);
    if (count < 0)
        return false;
    if (count == 0)
        sources = &unknown;
    const struct pfl_source_frame *source = &sources[PFL_MAX(count, 1) - 1];
    place->naming = pfl_naming_of(pfl_binary_status(binary), source->name);
    frame.symbol = pfl_profile_add_function(profile, module_name, source->name);
    unsigned detail = profile->options.detail;
    if (source->name && (source->file || !(detail & PFL_WITH_LINES)) &&
        !(detail & PFL_WITH_ADDRESSES))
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
        if (!push_frame(naming, pfl_profile_add_frame(profile, &frame)))
            return false;
        if (is_last)
            return true;
    }
}

static bool name_place(struct naming *naming, struct place *place)
{
    struct pfl_profile *profile = naming->profile;
    if (place->key.module == TALLY_CUT)
        return push_frame(naming,
                          pfl_profile_add_cut(profile, (enum pfl_stack_end)place->key.offset));
    if (place->key.module != TALLY_NO_MODULE)
        return name_in_module(naming, place);
    uint32_t function = pfl_profile_add_function(profile, NULL, NULL);
    struct pfl_profile_frame frame = {.offset = place->key.offset,
                                      .module = PFL_NO_INDEX,
                                      .function = function,
                                      .symbol = function};
    place->naming = PFL_UNNAMED_NO_MAPPING;
    return push_frame(naming, pfl_profile_add_frame(profile, &frame));
}

static const struct place *place_of(struct naming *naming, const struct tally_call *call)
{
    struct place_key key = {call->offset, call->module};
    struct place *place = PFL_TABLE_GET(&naming->places, struct place, &key);
    if (!place || place->count)
        return place;
    place->first = (uint32_t)naming->frames.count;
    if (!name_place(naming, place))
        return NULL;
    place->count = (uint32_t)naming->frames.count - place->first;
    return place;
}

/* The profile's stack for a call whose caller has one. `samples` count towards the quality. */
static uint32_t add_call(struct naming *naming, const struct tally_call *call, uint64_t samples)
{
    struct pfl_profile *profile = naming->profile;
    const struct place *place = place_of(naming, call);
    profile->out_of_memory |= !place;
    if (!place)
        return 0;
    bool is_root = call->caller == PFL_NO_INDEX, is_cut = call->module == TALLY_CUT;
    if (is_root)
        profile->quality.stacks[is_cut ? call->offset : PFL_STACK_WHOLE] += samples;
    if (!is_cut)
        profile->quality.frames[place->naming] += samples;

    uint32_t stack = is_root ? PFL_NO_INDEX : naming->stacks[call->caller].stack;
    for (size_t i = 0; i < place->count; i++)
        stack = pfl_profile_add_stack(profile, stack, naming->frames.items[place->first + i]);
    return stack;
}

static bool add_stacks(struct naming *naming)
{
    for (size_t i = 0; i < naming->tally.stacks.count && !naming->profile->out_of_memory; i++) {
        struct named_stack *named = &naming->stacks[i];
        if (named->is_used)
            named->stack = add_call(naming, call_at(naming, i), named->samples);
    }
    return !naming->profile->out_of_memory;
}

static uint32_t thread_of(struct naming *naming, const struct tally_row *row)
{
    struct pfl_profile *profile = naming->profile;
    if (!naming->threads[row->key.context]) {
        const struct pfl_thread *thread = &context_at(naming, row->key.context)->thread;
        struct pfl_profile_thread entry = {
            pfl_profile_intern(profile, pfl_reader_hostname(naming->sampler->selector->reader)),
            pfl_profile_intern(profile, thread->comm), thread->pid, thread->tid};
        naming->threads[row->key.context] = 1 + pfl_profile_add_thread(profile, &entry);
    }
    return naming->threads[row->key.context] - 1;
}

static bool add_rows(struct naming *naming)
{
    struct pfl_profile *profile = naming->profile;
    for (size_t i = 0; i < naming->tally.rows.count; i++) {
        const struct tally_row *row = row_at(naming, i);
        naming->rows[i] = PFL_NO_INDEX;
        if (!is_kept(naming, row))
            continue;
        uint32_t stack = add_call(naming, &row->key.innermost, row->samples);
        uint32_t sampled =
            row->key.sampled == PFL_NO_INDEX ? stack : naming->stacks[row->key.sampled].stack;
        if (profile->out_of_memory)
            return false;
        struct pfl_profile_row entry = {
            .event = event_of(naming, row),
            .thread = thread_of(naming, row),
            .cpu = context_at(naming, row->key.context)->cpu,
            .stack = stack,
            .frame = pfl_stack_at(profile, sampled)->frame,
            .samples = row->samples,
            .period = row->period,
        };
        naming->rows[i] = pfl_profile_add_row(profile, &entry);
    }
    return !profile->out_of_memory;
}

static bool add_samples(struct naming *naming)
{
    struct pfl_profile *profile = naming->profile;
    for (size_t i = 0; i < naming->tally.samples.count; i++) {
        struct pfl_profile_sample sample = naming->tally.samples.items[i];
        sample.row = naming->rows[sample.row];
        if (sample.row != PFL_NO_INDEX && !PFL_VECTOR_PUSH(&profile->samples, sample))
            return false;
    }
    return true;
}

/* Debug information is read on demand, so what is wrong with it is known last. */
static bool add_warnings(struct naming *naming)
{
    const struct pfl_resolver *resolver = &naming->sampler->resolver;
    for (size_t i = 0; i < naming->tally.modules.count; i++) {
        if (!naming->modules[i])
            continue;
        struct pfl_profile_module *module = pfl_module_at(naming->profile, naming->modules[i] - 1);
        if (!module->problem)
            module->problem = pfl_profile_intern(naming->profile,
                                                 pfl_binary_warning(resolver->binaries.items[i]));
    }
    return !naming->profile->out_of_memory;
}

static bool add_tally(struct naming *naming)
{
    const struct pfl_tally *tally = &naming->tally;
    size_t event_count = pfl_reader_event_count(naming->sampler->selector->reader);
    naming->events = calloc(event_count + 1, sizeof *naming->events);
    naming->modules = calloc(tally->modules.count + 1, sizeof *naming->modules);
    naming->threads = calloc(tally->contexts.count + 1, sizeof *naming->threads);
    naming->rows = calloc(tally->rows.count + 1, sizeof *naming->rows);
    naming->stacks = calloc(tally->stacks.count + 1, sizeof *naming->stacks);
    if (!naming->events || !naming->modules || !naming->threads || !naming->rows ||
        !naming->stacks || !add_events(naming))
        return false;
    add_event_totals(naming);
    find_used_stacks(naming);
    return add_stacks(naming) && add_rows(naming) && add_samples(naming) && add_warnings(naming);
}

int pfl_profile_add(struct pfl_profile *profile, struct pfl_reader *reader,
                    const struct pfl_sampler_options *options, struct pfl_error *err)
{
    struct pfl_error failure;
    struct naming naming = {.profile = profile, .tally.detail = profile->options.detail};
    naming.sampler = pfl_sampler_open(reader, options, &failure);
    if (!naming.sampler)
        return pfl_error_copy(err, &failure);
    int status = pfl_tally_scan(&naming.tally, naming.sampler, err);
    if (status == 0 && !add_tally(&naming))
        status = pfl_fail_memory(err);

    profile->quality.is_complete &= !pfl_reader_damage(reader, 0);
    profile->quality.lost += pfl_reader_losses(reader)->lost;
    profile->quality.throttles += pfl_reader_losses(reader)->throttles;

    free(naming.events);
    free(naming.modules);
    free(naming.threads);
    free(naming.rows);
    free(naming.stacks);
    free(naming.frames.items);
    pfl_table_free(&naming.places);
    pfl_tally_free(&naming.tally);
    pfl_sampler_close(naming.sampler);
    return status;
}
