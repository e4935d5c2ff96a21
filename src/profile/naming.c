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
    uint64_t samples; /* of the rows that have it, or a stack on top of it */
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
    uint32_t *events, *modules, *rows;
    struct named_stack *stacks;
};

static const struct tally_row *row_at(const struct naming *naming, size_t index)
{
    return PFL_TABLE_AT(&naming->tally.rows, struct tally_row, index);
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
        uint32_t event = naming->events[row->key.event];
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
           naming->events[row->key.event] == naming->profile->chosen_event;
}

static void find_used_stacks(struct naming *naming)
{
    for (size_t i = 0; i < naming->tally.rows.count; i++) {
        const struct tally_row *row = row_at(naming, i);
        if (!is_kept(naming, row))
            continue;
        naming->stacks[row->key.stack].samples += row->samples;
        naming->stacks[row->key.stack].is_used = naming->stacks[row->key.sampled].is_used = true;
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

static bool push_frame(struct naming *naming, uint32_t frame)
{
    return !naming->profile->out_of_memory && PFL_VECTOR_PUSH(&naming->frames, frame);
}

static bool name_in_module(struct naming *naming, struct place *place)
{
    struct pfl_profile *profile = naming->profile;
    const struct pfl_module *module = naming->tally.modules.items[place->key.module];
    const struct pfl_binary *binary = pfl_sampler_binary(naming->sampler, module, NULL);
    if (!binary)
        return false;
    struct pfl_profile_frame frame = {.offset = place->key.offset,
                                      .module = add_module(naming, module, binary)};
    if (profile->out_of_memory)
        return false;
    const char *module_name = pfl_module_at(profile, frame.module)->name;

    struct pfl_symbol symbol = {0};
    bool has_name = pfl_binary_find(binary, frame.offset, &symbol);
    place->naming = pfl_naming_of(pfl_binary_status(binary), has_name);
    frame.function = frame.symbol = pfl_profile_add_function(profile, module_name, symbol.name);
    return push_frame(naming, pfl_profile_add_frame(profile, &frame));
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

static bool add_stacks(struct naming *naming)
{
    struct pfl_profile *profile = naming->profile;
    for (size_t i = 0; i < naming->tally.stacks.count; i++) {
        struct named_stack *named = &naming->stacks[i];
        if (!named->is_used)
            continue;
        const struct tally_call *call = call_at(naming, i);
        const struct place *place = place_of(naming, call);
        if (!place)
            return false;
        bool is_root = call->caller == PFL_NO_INDEX;
        named->stack = is_root ? PFL_NO_INDEX : naming->stacks[call->caller].stack;
        for (size_t at = place->first; at < place->first + place->count; at++)
            named->stack = pfl_profile_add_stack(profile, named->stack, naming->frames.items[at]);

        bool is_cut = call->module == TALLY_CUT;
        if (is_root)
            profile->quality.stacks[is_cut ? call->offset : PFL_STACK_WHOLE] += named->samples;
        if (!is_cut)
            profile->quality.frames[place->naming] += named->samples;
    }
    return !profile->out_of_memory;
}

static bool add_rows(struct naming *naming)
{
    struct pfl_profile *profile = naming->profile;
    const char *host =
        pfl_profile_intern(profile, pfl_reader_hostname(naming->sampler->selector->reader));
    struct tally_context last = {0};
    uint32_t thread = 0;
    for (size_t i = 0; i < naming->tally.rows.count; i++) {
        const struct tally_row *row = row_at(naming, i);
        const struct tally_context *key = &row->key;
        naming->rows[i] = PFL_NO_INDEX;
        if (!is_kept(naming, row))
            continue;
        if (key->comm != last.comm || key->pid != last.pid || key->tid != last.tid) {
            struct pfl_profile_thread entry = {host, pfl_profile_intern(profile, row->comm),
                                               key->pid, key->tid};
            thread = pfl_profile_add_thread(profile, &entry);
            last = *key;
        }
        struct pfl_profile_row entry = {
            .event = naming->events[key->event],
            .thread = thread,
            .cpu = key->cpu,
            .stack = naming->stacks[key->stack].stack,
            .frame = pfl_stack_at(profile, naming->stacks[key->sampled].stack)->frame,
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

static bool add_tally(struct naming *naming)
{
    const struct pfl_tally *tally = &naming->tally;
    size_t event_count = pfl_reader_event_count(naming->sampler->selector->reader);
    naming->events = calloc(event_count + 1, sizeof *naming->events);
    naming->modules = calloc(tally->modules.count + 1, sizeof *naming->modules);
    naming->rows = calloc(tally->rows.count + 1, sizeof *naming->rows);
    naming->stacks = calloc(tally->stacks.count + 1, sizeof *naming->stacks);
    if (!naming->events || !naming->modules || !naming->rows || !naming->stacks ||
        !add_events(naming))
        return false;
    add_event_totals(naming);
    find_used_stacks(naming);
    return add_stacks(naming) && add_rows(naming) && add_samples(naming);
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
    free(naming.rows);
    free(naming.stacks);
    free(naming.frames.items);
    pfl_table_free(&naming.places);
    pfl_tally_free(&naming.tally);
    pfl_sampler_close(naming.sampler);
    return status;
}
