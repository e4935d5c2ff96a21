/* From a recording to a profile: tally its samples by address, then name each address once. */
#include "profile/lives.h"
#include "profile/namer.h"
#include "profile/views.h"

#include <stdlib.h>

enum {
    /* On average; one address may have thousands. */
    MOST_FRAMES_AT_ADDRESS = 256,
    FREE_FRAMES = 1 << 20,
    /* The tables outgrow the CPU's caches, so calls are added in batches, whose misses overlap. */
    BATCH_SIZE = 64,
    /* Enough to take as long as reading a library's debug information. */
    EARLY_CALLS = 8192,
};

/* One stack of the tally. */
struct named_stack {
    uint64_t samples; /* of the rows that rest on it */
    bool is_used;
    uint32_t stack; /* in the profile */
};

/* Calls on their way into the profile. Their callers are there already, or earlier in the batch. */
struct batch {
    size_t count;
    struct batched_call {
        const struct tally_call *call;
        uint64_t samples; /* they count towards the quality */
        uint32_t *stack;  /* gets the result */
        struct pfl_place place;
    } calls[BATCH_SIZE];
};

struct naming {
    struct pfl_profile *profile;
    struct pfl_sampler *sampler;
    struct pfl_tally tally;
    struct pfl_namer namer;
    struct pfl_lives lives;
    int64_t frame_allowance; /* below 0 once inlining has expanded the stacks too much */
    /* From the tally's indexes to the profile's. */
    uint32_t view_event;
    uint32_t *rows;
    uint32_t *threads; /* each + 1, or 0 until it is needed */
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
    if (naming->profile->options.view)
        return naming->view_event;
    return naming->namer.events.items[context_at(naming, row->key.context)->event];
}

static const struct tally_call *call_at(const struct naming *naming, size_t index)
{
    return &PFL_TABLE_AT(&naming->tally.stacks, struct tally_stack, index)->key;
}

static bool add_events(struct naming *naming)
{
    struct pfl_profile *profile = naming->profile;
    if (!profile->options.view)
        return pfl_namer_add_events(&naming->namer);
    naming->view_event = pfl_profile_add_event(
        profile, pfl_profile_intern(profile, pfl_view_name(profile->options.view)),
        pfl_profile_intern(profile, "ns"));
    return !profile->out_of_memory;
}

static bool add_event_totals(struct naming *naming)
{
    struct pfl_profile *profile = naming->profile;
    uint32_t first = PFL_NO_INDEX;
    for (size_t i = 0; i < naming->tally.rows.count; i++) {
        const struct tally_row *row = row_at(naming, i);
        uint32_t event = event_of(naming, row);
        struct pfl_profile_event *totals = pfl_event_at(profile, event);
        totals->samples += row->samples;
        naming->tally.has_overflowed |=
            __builtin_add_overflow(totals->period, row->period, &totals->period);
        first = PFL_MIN(first, event);
    }
    if (profile->chosen_event == PFL_NO_INDEX)
        profile->chosen_event = first;
    return !naming->tally.has_overflowed;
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

static uint32_t add_label(struct pfl_profile *profile, uint64_t label)
{
    uint32_t function = pfl_profile_add_function(
        profile, NULL, label == TALLY_NO_STACK ? "[no stack]" : "[preempted]");
    struct pfl_profile_frame frame = {
        .module = PFL_NO_INDEX, .function = function, .symbol = function};
    return pfl_profile_add_frame(profile, &frame);
}

static bool may_go_on(const struct naming *naming)
{
    return !naming->profile->out_of_memory && naming->frame_allowance >= 0;
}

static bool is_address(const struct tally_call *call)
{
    return call->module != TALLY_CUT && call->module != TALLY_LABEL;
}

static const struct pfl_module *module_of(const struct naming *naming,
                                          const struct tally_call *call)
{
    return call->module == TALLY_NO_MODULE ? NULL : naming->tally.modules.items[call->module];
}

static uint32_t caller_of(const struct naming *naming, const struct tally_call *call)
{
    return call->caller == PFL_NO_INDEX ? PFL_NO_INDEX : naming->stacks[call->caller].stack;
}

static bool find_places(struct naming *naming, struct batch *batch)
{
    struct pfl_namer *namer = &naming->namer;
    for (size_t i = 0; i < batch->count; i++) {
        const struct tally_call *call = batch->calls[i].call;
        if (is_address(call))
            pfl_namer_expect(namer, module_of(naming, call), call->offset);
    }
    for (size_t i = 0; i < batch->count; i++) {
        const struct tally_call *call = batch->calls[i].call;
        if (!is_address(call))
            continue;
        const struct pfl_place *place =
            pfl_namer_place(namer, module_of(naming, call), call->offset);
        if (!place)
            return false;
        batch->calls[i].place = *place;
    }
    return true;
}

static uint32_t add_call(struct naming *naming, const struct batched_call *batched)
{
    struct pfl_profile *profile = naming->profile;
    const struct tally_call *call = batched->call;
    bool is_cut = call->module == TALLY_CUT;
    uint32_t stack = caller_of(naming, call);
    if (call->caller == PFL_NO_INDEX)
        profile->quality.stacks[is_cut ? call->offset : PFL_STACK_WHOLE] += batched->samples;
    if (is_cut)
        return pfl_profile_add_stack(
            profile, stack, pfl_profile_add_cut(profile, (enum pfl_stack_end)call->offset));

    if (call->module == TALLY_LABEL)
        return pfl_profile_add_stack(profile, stack, add_label(profile, call->offset));

    const struct pfl_place *place = &batched->place;
    profile->quality.frames[place->naming] += batched->samples;
    naming->frame_allowance += MOST_FRAMES_AT_ADDRESS - (int64_t)place->count;
    for (size_t i = 0; i < place->count; i++)
        stack = pfl_profile_add_stack(profile, stack, naming->namer.frames.items[place->first + i]);
    return stack;
}

static bool add_calls(struct naming *naming, struct batch *batch)
{
    if (!find_places(naming, batch))
        return false;
    for (size_t i = 0; i < batch->count; i++) {
        const struct batched_call *batched = &batch->calls[i];
        if (is_address(batched->call))
            pfl_profile_expect_stack(naming->profile, caller_of(naming, batched->call),
                                     naming->namer.frames.items[batched->place.first]);
    }
    for (size_t i = 0; i < batch->count && may_go_on(naming); i++)
        *batch->calls[i].stack = add_call(naming, &batch->calls[i]);
    return may_go_on(naming);
}

/* Of the tally's stacks, followed by its rows; NULL unless it is used, and in a module. */
static const struct tally_call *call_in_module(const struct naming *naming, size_t index)
{
    size_t stack_count = naming->tally.stacks.count;
    const struct tally_row *row = index < stack_count ? NULL : row_at(naming, index - stack_count);
    const struct tally_call *call = row ? &row->key.innermost : call_at(naming, index);
    bool is_used = row ? is_kept(naming, row) : naming->stacks[index].is_used;
    return is_used && call->module < naming->tally.modules.count ? call : NULL;
}

/* After a short scan, other threads are still reading binaries. The one with the most addresses is
 * named first, which gives the rest more time. The order must not depend on which is ready. */
static bool name_busiest_module(struct naming *naming)
{
    const struct pfl_tally *tally = &naming->tally;
    size_t count = PFL_MIN(tally->stacks.count + tally->rows.count, EARLY_CALLS);
    uint32_t *calls_in = calloc(tally->modules.count + 1, sizeof *calls_in), busiest = 0;
    if (!calls_in)
        return false;
    for (size_t i = 0; i < count; i++) {
        const struct tally_call *call = call_in_module(naming, i);
        if (call && ++calls_in[call->module] > calls_in[busiest])
            busiest = call->module;
    }
    free(calls_in);
    /* Only add_call() checks the limit on frames, so stay within those that are free. */
    for (size_t i = 0; i < count && naming->namer.frames.count < FREE_FRAMES; i++) {
        const struct tally_call *call = call_in_module(naming, i);
        if (call && call->module == busiest &&
            !pfl_namer_place(&naming->namer, module_of(naming, call), call->offset))
            return false;
    }
    return true;
}

static bool add_stacks(struct naming *naming)
{
    struct batch batch;
    for (size_t i = 0, count = naming->tally.stacks.count; i < count;) {
        for (batch.count = 0; i < count && batch.count < BATCH_SIZE; i++) {
            struct named_stack *named = &naming->stacks[i];
            if (named->is_used)
                batch.calls[batch.count++] = (struct batched_call){
                    call_at(naming, i), named->samples, .stack = &named->stack};
        }
        if (!add_calls(naming, &batch))
            return false;
    }
    return true;
}

static uint32_t thread_of(struct naming *naming, const struct tally_row *row)
{
    struct pfl_profile *profile = naming->profile;
    if (!naming->threads[row->key.context]) {
        const struct pfl_thread *thread = &context_at(naming, row->key.context)->thread;
        struct pfl_life life = pfl_lives_find(&naming->lives, thread);
        struct pfl_profile_thread entry = {
            .host =
                pfl_profile_intern(profile, pfl_reader_hostname(naming->sampler->selector->reader)),
            .comm = pfl_profile_intern(profile, thread->comm),
            .pid = thread->pid,
            .tid = thread->tid,
            .start_time = life.start_time,
            .end_time = life.end_time,
        };
        naming->threads[row->key.context] = 1 + pfl_profile_add_thread(profile, &entry);
    }
    return naming->threads[row->key.context] - 1;
}

/* The tally's rows from `first` up to `end`, which are at most a batch. */
static bool add_some_rows(struct naming *naming, size_t first, size_t end)
{
    struct pfl_profile *profile = naming->profile;
    struct batch batch;
    struct pfl_profile_row entries[BATCH_SIZE];
    size_t kept[BATCH_SIZE], count = 0;
    for (size_t i = first; i < end; i++) {
        const struct tally_row *row = row_at(naming, i);
        naming->rows[i] = PFL_NO_INDEX;
        if (!is_kept(naming, row))
            continue;
        size_t slot = count++;
        kept[slot] = i;
        entries[slot] = (struct pfl_profile_row){
            .event = event_of(naming, row),
            .thread = thread_of(naming, row),
            .cpu = context_at(naming, row->key.context)->cpu,
            .samples = row->samples,
            .period = row->period,
        };
        batch.calls[slot] =
            (struct batched_call){&row->key.innermost, row->samples, .stack = &entries[slot].stack};
    }
    batch.count = count;
    if (!add_calls(naming, &batch))
        return false;

    for (size_t i = 0; i < count; i++) {
        uint32_t sampled = row_at(naming, kept[i])->key.sampled;
        uint32_t stack = sampled == PFL_NO_INDEX ? entries[i].stack : naming->stacks[sampled].stack;
        entries[i].frame = pfl_stack_at(profile, stack)->frame;
        pfl_profile_expect_row(profile, &entries[i]);
    }
    for (size_t i = 0; i < count; i++)
        naming->rows[kept[i]] = pfl_profile_add_row(profile, &entries[i]);
    return !profile->out_of_memory;
}

static bool add_rows(struct naming *naming)
{
    for (size_t i = 0, count = naming->tally.rows.count; i < count; i += BATCH_SIZE) {
        if (!add_some_rows(naming, i, PFL_MIN(i + BATCH_SIZE, count)))
            return false;
    }
    return true;
}

/* The first recording's samples stay where they are. */
static bool add_samples(struct naming *naming)
{
    struct pfl_profile *profile = naming->profile;
    struct pfl_tally *tally = &naming->tally;
    const struct pfl_profile_sample *samples = tally->samples.items;
    if (!profile->samples.items) {
        profile->samples.items = tally->samples.items;
        profile->samples.capacity = tally->samples.capacity;
        tally->samples.items = NULL;
    }
    if (!PFL_VECTOR_RESERVE(&profile->samples, profile->samples.count + tally->samples.count))
        return false;

    for (size_t i = 0; i < tally->samples.count; i++) {
        struct pfl_profile_sample sample = samples[i];
        sample.row = naming->rows[sample.row];
        if (sample.row != PFL_NO_INDEX)
            profile->samples.items[profile->samples.count++] = sample;
    }
    return true;
}

static bool add_recording(struct naming *naming)
{
    struct pfl_profile *profile = naming->profile;
    const struct pfl_reader *reader = naming->sampler->selector->reader;
    const struct pfl_clock *clock = pfl_reader_clock(reader);
    uint64_t first = naming->tally.first_time;
    struct pfl_profile_recording recording = {
        .host = pfl_profile_intern(profile, pfl_reader_hostname(reader)),
        .arch = pfl_profile_intern(profile, pfl_reader_arch(reader)),
        .kernel_release = pfl_profile_intern(profile, pfl_reader_kernel_release(reader)),
        .first_time = first,
        .last_time = naming->tally.last_time,
        .first_wall_time = clock && first ? pfl_wall_time(clock, first) : 0,
    };
    return PFL_VECTOR_PUSH(&profile->recordings, recording);
}

static bool add_tally(struct naming *naming)
{
    const struct pfl_tally *tally = &naming->tally;
    naming->threads = calloc(tally->contexts.count + 1, sizeof *naming->threads);
    naming->rows = calloc(tally->rows.count + 1, sizeof *naming->rows);
    naming->stacks = calloc(tally->stacks.count + 1, sizeof *naming->stacks);
    if (!naming->threads || !naming->rows || !naming->stacks || naming->lives.out_of_memory ||
        !add_events(naming) || !add_event_totals(naming))
        return false;
    find_used_stacks(naming);
    return name_busiest_module(naming) && add_stacks(naming) && add_rows(naming) &&
           add_samples(naming) && add_recording(naming) && pfl_namer_finish(&naming->namer);
}

static int fail_to_add(const struct naming *naming, struct pfl_error *err)
{
    if (naming->tally.has_overflowed)
        return pfl_fail_heavy_weights(err);
    if (naming->frame_allowance >= 0)
        return pfl_fail_memory(err);
    return pfl_fail(err, PFL_LIMIT,
                    "inlined calls expand the stacks over the limit of %d times: leave them out "
                    "with --no-inline",
                    MOST_FRAMES_AT_ADDRESS);
}

int pfl_profile_add(struct pfl_profile *profile, struct pfl_reader *reader,
                    const struct pfl_sampler_options *options, struct pfl_error *err)
{
    struct pfl_error failure;
    struct pfl_sampler *sampler = pfl_sampler_open(reader, options, &failure);
    if (!sampler)
        return pfl_error_copy(err, &failure);
    unsigned detail = profile->options.detail;
    struct naming naming = {.profile = profile,
                            .sampler = sampler,
                            .frame_allowance = FREE_FRAMES,
                            .tally.detail = detail,
                            .namer = {.profile = profile, .sampler = sampler}};
    if (detail & PFL_WITH_SAMPLES && detail & PFL_WITH_TRACES)
        naming.tally.traces = &profile->traces;
    if (detail & PFL_WITH_LIFETIMES) {
        sampler->observe = pfl_lives_observe;
        sampler->observer = &naming.lives;
    }
    enum pfl_view view = profile->options.view;
    int status = view ? pfl_view_scan(&naming.tally, sampler, view, err)
                      : pfl_tally_scan(&naming.tally, sampler, err);
    if (status == 0 && !add_tally(&naming))
        status = fail_to_add(&naming, err);
    free(naming.threads);
    free(naming.rows);
    free(naming.stacks);
    pfl_traces_end_recording(&profile->traces);
    pfl_lives_free(&naming.lives);
    pfl_namer_free(&naming.namer);
    pfl_tally_free(&naming.tally);
    pfl_sampler_close(sampler);
    return status;
}
