/* Copies two profiles into one, so that a function is the same in both whatever a rebuild did to
 * its address, its parameters, its compiler's suffixes or the name of its binary. */
#include "base/error.h"
#include "profile/comparison.h"
#include "profile/folded.h"
#include "profile/lasting_name.h"

#include <stdlib.h>

/* How one side gets into the joint profile. */
struct copy {
    const struct pfl_profile *from;
    uint32_t event;
    bool by_samples;
    uint64_t scale;
    bool keeps_threads;
    uint32_t *functions, *frames, *stacks; /* from its indexes to the joint ones */
    double *squares;                       /* for each of its rows */
};

struct module_use {
    const char *key; /* the name, in the joint profile */
    unsigned sides;
};

struct matching {
    struct pfl_comparison *comparison;
    struct pfl_profile *joint;
    struct copy copies[SIDE_COUNT];
    struct pfl_table module_uses;
    struct pfl_buffer name;
};

static uint32_t event_like(const struct pfl_profile *profile, const struct pfl_profile_event *like)
{
    for (uint32_t i = 0; i < profile->events.count; i++) {
        const struct pfl_profile_event *event = pfl_event_at(profile, i);
        if (event->samples && strcmp(event->name, like->name) == 0)
            return profile->options.one_event ? profile->chosen_event : i;
    }
    return profile->chosen_event;
}

/* Names differ in modifiers, as "cycles" and "cycles:P" do; but "events" can be anything. */
static bool are_comparable(const struct pfl_profile_event *a, const struct pfl_profile_event *b)
{
    return pfl_is_folded_event(a) || pfl_is_folded_event(b) || strcmp(a->name, b->name) == 0 ||
           (strcmp(a->unit, b->unit) == 0 && strcmp(a->unit, "events") != 0);
}

/* Folded counts are samples or, if they are too large for that, in the other side's unit. */
static int choose_measures(struct matching *matching, const struct pfl_profile_event *events[],
                           struct pfl_error *err)
{
    bool by_samples = false, in_millionths = false;
    for (size_t side = 0; side < SIDE_COUNT; side++) {
        const struct pfl_profile_event *event = events[side];
        by_samples |=
            !event->period || (pfl_is_folded_event(event) && event->samples == event->period &&
                               !pfl_is_folded_event(events[!side]));
        in_millionths |= pfl_is_in_millionths(event);
    }
    for (size_t side = 0; side < SIDE_COUNT; side++) {
        struct copy *copy = &matching->copies[side];
        bool needs_scale = in_millionths && !by_samples && !pfl_is_in_millionths(events[side]);
        copy->by_samples = by_samples;
        copy->scale = needs_scale ? FOLDED_MILLION : 1;
        /* Folded stacks of a recording begin with the thread's name. */
        copy->keeps_threads = pfl_is_folded_event(events[!side]);
        if (events[side]->period > UINT64_MAX / copy->scale)
            return pfl_fail(err, PFL_LIMIT, "the millionths add up to more than 64 bits hold");
    }
    const struct pfl_profile_event *named = events[!pfl_is_folded_event(events[SIDE_AFTER])];
    matching->comparison->event_name = pfl_profile_intern(matching->joint, named->name);
    matching->comparison->unit =
        pfl_profile_intern(matching->joint, by_samples      ? "samples"
                                            : in_millionths ? PFL_FOLDED_MILLIONTHS
                                                            : named->unit);
    return 0;
}

static int choose_events(struct matching *matching, struct pfl_error *err)
{
    const struct pfl_profile_event *events[SIDE_COUNT];
    for (size_t side = 0; side < SIDE_COUNT; side++) {
        struct copy *copy = &matching->copies[side];
        if (copy->from->chosen_event == PFL_NO_INDEX)
            return pfl_fail(err, PFL_UNSUPPORTED, "the profile %s has no samples to compare",
                            side == SIDE_BEFORE ? "before" : "after");
        copy->event = side == SIDE_BEFORE ? copy->from->chosen_event
                                          : event_like(copy->from, events[SIDE_BEFORE]);
        events[side] = pfl_event_at(copy->from, copy->event);
    }
    if (!are_comparable(events[SIDE_BEFORE], events[SIDE_AFTER]))
        return pfl_fail(err, PFL_UNSUPPORTED, "the events %s and %s cannot be compared",
                        events[SIDE_BEFORE]->name, events[SIDE_AFTER]->name);
    return choose_measures(matching, events, err);
}

static void note_modules(struct matching *matching, enum side side)
{
    const struct pfl_profile *from = matching->copies[side].from;
    for (size_t i = 0; i < from->modules.count; i++) {
        const char *name = pfl_profile_intern(matching->joint, pfl_module_at(from, i)->name);
        struct module_use *use = PFL_TABLE_GET(&matching->module_uses, struct module_use, &name);
        matching->joint->out_of_memory |= !use;
        if (use)
            use->sides |= 1U << side;
    }
}

/* A module that only one side has may have been renamed, so it does not tell functions apart. */
static const char *shared_module(struct matching *matching, const char *name)
{
    name = pfl_profile_intern(matching->joint, name);
    const struct module_use *use = PFL_TABLE_FIND(&matching->module_uses, struct module_use, &name);
    return use && use->sides == (1U << SIDE_COUNT) - 1 ? name : NULL;
}

static void copy_frames(struct matching *matching, struct copy *copy)
{
    struct pfl_profile *joint = matching->joint;
    for (size_t i = 0; i < copy->from->functions.count; i++) {
        const struct pfl_function *function = pfl_function_at(copy->from, i);
        const char *module_name = function->name ? shared_module(matching, function->module_name)
                                                 : pfl_profile_intern(joint, function->module_name);
        copy->functions[i] = pfl_profile_add_function(
            joint, module_name,
            function->name ? pfl_lasting_name(joint, &matching->name, function) : NULL);
    }
    for (size_t i = 0; i < copy->from->frames.count; i++) {
        struct pfl_profile_frame frame = *pfl_frame_at(copy->from, i);
        frame.offset = 0;
        frame.file = pfl_profile_intern(joint, frame.file);
        frame.function = copy->functions[frame.function];
        frame.symbol = copy->functions[frame.symbol];
        if (frame.module != PFL_NO_INDEX) {
            struct pfl_profile_module module = *pfl_module_at(copy->from, frame.module);
            module.path = pfl_profile_intern(joint, module.path);
            module.name = pfl_profile_intern(joint, module.name);
            module.problem = pfl_profile_intern(joint, module.problem);
            frame.module = pfl_profile_add_module(joint, &module);
        }
        copy->frames[i] = pfl_profile_add_frame(joint, &frame);
    }
    for (size_t i = 0; i < copy->from->stacks.count; i++) {
        const struct pfl_profile_stack *stack = pfl_stack_at(copy->from, i);
        uint32_t caller =
            stack->caller == PFL_NO_INDEX ? PFL_NO_INDEX : copy->stacks[stack->caller];
        copy->stacks[i] = pfl_profile_add_stack(joint, caller, copy->frames[stack->frame]);
    }
}

static uint32_t copy_thread(struct pfl_profile *joint, const struct copy *copy, uint32_t index)
{
    struct pfl_profile_thread thread = *pfl_thread_at(copy->from, index);
    if (!copy->keeps_threads)
        return pfl_profile_add_no_thread(joint);
    thread.host = NULL;
    thread.comm = pfl_profile_intern(joint, thread.comm);
    return pfl_profile_add_thread(joint, &thread);
}

static void copy_rows(struct matching *matching, const struct copy *copy, enum side side)
{
    struct pfl_comparison *comparison = matching->comparison;
    struct pfl_profile *joint = matching->joint;
    for (size_t i = 0; i < copy->from->samples.count && !copy->by_samples; i++) {
        const struct pfl_profile_sample *sample = &copy->from->samples.items[i];
        double weight = (double)(sample->period * copy->scale);
        copy->squares[sample->row] += weight * weight;
    }
    for (size_t i = 0; i < copy->from->rows.count && !joint->out_of_memory; i++) {
        struct pfl_profile_row row = *pfl_row_at(copy->from, i);
        if (row.event != copy->event || !row.samples)
            continue;
        row.event = side;
        row.thread = copy_thread(joint, copy, row.thread);
        row.cpu = PFL_NO_ID;
        row.stack = copy->stacks[row.stack];
        row.frame = copy->frames[row.frame];
        row.period = copy->by_samples ? row.samples : row.period * copy->scale;
        uint32_t index = pfl_profile_add_row(joint, &row);
        if (index == comparison->squares.count)
            joint->out_of_memory |= !PFL_VECTOR_PUSH(&comparison->squares, 0);
        if (joint->out_of_memory)
            return;
        double if_equal = (double)row.period * (double)row.period / (double)row.samples;
        comparison->squares.items[index] += PFL_MAX(copy->squares[i], if_equal);
        pfl_event_at(joint, side)->samples += row.samples;
        pfl_event_at(joint, side)->period += row.period;
    }
}

static void add_quality(struct pfl_quality *sum, const struct pfl_quality *part)
{
    sum->is_complete &= part->is_complete;
    sum->lost += part->lost;
    sum->throttles += part->throttles;
    for (size_t i = 0; i < PFL_COUNT(sum->stacks); i++)
        sum->stacks[i] += part->stacks[i];
    for (size_t i = 0; i < PFL_COUNT(sum->frames); i++)
        sum->frames[i] += part->frames[i];
}

static void copy_side(struct matching *matching, enum side side)
{
    struct pfl_profile *joint = matching->joint;
    struct copy *copy = &matching->copies[side];
    pfl_profile_add_event(joint, pfl_profile_intern(joint, side == SIDE_AFTER ? "after" : "before"),
                          matching->comparison->unit);
    copy->functions = calloc(copy->from->functions.count + 1, sizeof *copy->functions);
    copy->frames = calloc(copy->from->frames.count + 1, sizeof *copy->frames);
    copy->stacks = calloc(copy->from->stacks.count + 1, sizeof *copy->stacks);
    copy->squares = calloc(copy->from->rows.count + 1, sizeof *copy->squares);
    if (copy->functions && copy->frames && copy->stacks && copy->squares) {
        copy_frames(matching, copy);
        copy_rows(matching, copy, side);
    } else {
        joint->out_of_memory = true;
    }
    add_quality(&joint->quality, &copy->from->quality);
    free(copy->functions);
    free(copy->frames);
    free(copy->stacks);
    free(copy->squares);
}

int pfl_join_sides(struct pfl_comparison *comparison, const struct pfl_profile *const sides[],
                   struct pfl_error *err)
{
    struct matching matching = {
        .comparison = comparison,
        .joint = comparison->joint,
        .copies = {{.from = sides[SIDE_BEFORE]}, {.from = sides[SIDE_AFTER]}}};
    int status = choose_events(&matching, err);
    if (status < 0)
        return status;
    note_modules(&matching, SIDE_BEFORE);
    note_modules(&matching, SIDE_AFTER);
    copy_side(&matching, SIDE_BEFORE);
    copy_side(&matching, SIDE_AFTER);
    comparison->joint->chosen_event = SIDE_AFTER;
    pfl_table_free(&matching.module_uses);
    pfl_buffer_close(&matching.name, NULL);
    return comparison->joint->out_of_memory ? pfl_fail_memory(err) : 0;
}
