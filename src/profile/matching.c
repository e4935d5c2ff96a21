/* Copies two profiles into one, so that a function is the same in both whatever a rebuild did to
 * its address, its parameters, its compiler's suffixes or the name of its binary.
 *
 * Beside folded stacks, a recording is made to look as `fold` would write it. Not every tool writes
 * threads' names and inlined calls, so those count only if the folded stacks have them. */
#include "base/error.h"
#include "profile/comparison.h"
#include "profile/folded.h"
#include "profile/labels.h"
#include "profile/lasting_name.h"

#include <stdlib.h>

/* How one side gets into the joint profile. */
struct copy {
    const struct pfl_profile *from;
    uint32_t event;
    bool by_samples;
    uint64_t scale;
    bool is_beside_folded;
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
    bool is_mixed;           /* one side is folded stacks, and the other is not */
    size_t folded_functions; /* then the first so many joint functions are those of that side */
    struct pfl_buffer name, spelling;
    PFL_VECTOR(uint32_t) path;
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
        copy->is_beside_folded =
            pfl_is_folded_event(events[!side]) && !pfl_is_folded_event(events[side]);
        matching->is_mixed |= copy->is_beside_folded;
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

/* Folded stacks tell functions apart by their text alone. */
static uint32_t folded_function(struct matching *matching, const char *name)
{
    struct pfl_profile *joint = matching->joint;
    pfl_spell_folded(&matching->spelling,
                     name ? pfl_lasting_name(joint, &matching->name, name) : NULL);
    const char *text = pfl_buffer_text(&matching->spelling);
    joint->out_of_memory |= !name || !text;
    return pfl_profile_add_function(joint, NULL, text);
}

static uint32_t copy_function(struct matching *matching, const struct pfl_function *function)
{
    struct pfl_profile *joint = matching->joint;
    if (matching->is_mixed && function->name)
        return folded_function(matching, function->name);
    if (matching->is_mixed) {
        matching->spelling.size = 0;
        pfl_add_module_label(&matching->spelling, function->module_name);
        return folded_function(matching, pfl_buffer_text(&matching->spelling));
    }
    if (!function->name)
        return pfl_profile_add_function(joint, pfl_profile_intern(joint, function->module_name),
                                        NULL);
    /* Whether `function->name` has parameters depends on the rest of its profile. */
    const char *module_name = shared_module(matching, function->module_name);
    return pfl_profile_add_function(
        joint, module_name, pfl_lasting_name(joint, &matching->name, function->linker_name));
}

static void note_folded_functions(struct matching *matching)
{
    const struct pfl_profile *folded =
        matching->copies[matching->copies[SIDE_BEFORE].is_beside_folded].from;
    for (size_t i = 0; i < folded->functions.count; i++)
        copy_function(matching, pfl_function_at(folded, i));
    matching->folded_functions = matching->joint->functions.count;
}

static void copy_frames(struct matching *matching, struct copy *copy)
{
    struct pfl_profile *joint = matching->joint;
    for (size_t i = 0; i < copy->from->functions.count; i++)
        copy->functions[i] = copy_function(matching, pfl_function_at(copy->from, i));
    for (size_t i = 0; i < copy->from->frames.count; i++) {
        struct pfl_profile_frame frame = *pfl_frame_at(copy->from, i);
        frame.offset = 0;
        frame.file = pfl_profile_intern(joint, frame.file);
        frame.function = copy->functions[frame.function];
        frame.symbol = matching->is_mixed ? frame.function : copy->functions[frame.symbol];
        if (frame.module != PFL_NO_INDEX) {
            struct pfl_profile_module module = *pfl_module_at(copy->from, frame.module);
            module.path = pfl_profile_intern(joint, module.path);
            module.name = pfl_profile_intern(joint, module.name);
            module.problem = pfl_profile_intern(joint, module.problem);
            frame.module = pfl_profile_add_module(joint, &module);
        }
        copy->frames[i] = pfl_profile_add_frame(joint, &frame);
    }
}

static void copy_stacks(struct pfl_profile *joint, struct copy *copy)
{
    for (size_t i = 0; i < copy->from->stacks.count; i++) {
        const struct pfl_profile_stack *stack = pfl_stack_at(copy->from, i);
        uint32_t caller =
            stack->caller == PFL_NO_INDEX ? PFL_NO_INDEX : copy->stacks[stack->caller];
        copy->stacks[i] = pfl_profile_add_stack(joint, caller, copy->frames[stack->frame]);
    }
}

/* The joint stack of a recording's row, below the name of its thread. */
static uint32_t fold_stack(struct matching *matching, const struct copy *copy,
                           const struct pfl_profile_row *row)
{
    struct pfl_profile *joint = matching->joint;
    const struct pfl_profile *from = copy->from;
    matching->path.count = 0;
    for (uint32_t at = row->stack; at != PFL_NO_INDEX; at = pfl_stack_at(from, at)->caller) {
        uint32_t index = copy->frames[pfl_stack_at(from, at)->frame];
        const struct pfl_profile_frame *frame = pfl_frame_at(joint, index);
        if (!frame->is_inlined || frame->function < matching->folded_functions)
            joint->out_of_memory |= !PFL_VECTOR_PUSH(&matching->path, index);
    }
    uint32_t stack = PFL_NO_INDEX;
    uint32_t comm = folded_function(matching, pfl_thread_at(from, row->thread)->comm);
    if (comm < matching->folded_functions) {
        struct pfl_profile_frame frame = {.module = PFL_NO_INDEX, .function = comm, .symbol = comm};
        stack = pfl_profile_add_stack(joint, stack, pfl_profile_add_frame(joint, &frame));
    }
    for (size_t i = matching->path.count; i-- > 0;)
        stack = pfl_profile_add_stack(joint, stack, matching->path.items[i]);
    return stack;
}

static void copy_rows(struct matching *matching, const struct copy *copy, enum side side)
{
    struct pfl_comparison *comparison = matching->comparison;
    struct pfl_profile *joint = matching->joint;
    uint32_t no_thread = pfl_profile_add_no_thread(joint);
    for (size_t i = 0; i < copy->from->samples.count && !copy->by_samples; i++) {
        const struct pfl_profile_sample *sample = &copy->from->samples.items[i];
        double weight = (double)(sample->period * copy->scale);
        copy->squares[sample->row] += weight * weight;
    }
    for (size_t i = 0; i < copy->from->rows.count && !joint->out_of_memory; i++) {
        struct pfl_profile_row row = *pfl_row_at(copy->from, i);
        if (row.event != copy->event || !row.samples)
            continue;
        row.stack =
            copy->is_beside_folded ? fold_stack(matching, copy, &row) : copy->stacks[row.stack];
        if (joint->out_of_memory)
            return;
        row.frame = copy->is_beside_folded ? pfl_stack_at(joint, row.stack)->frame
                                           : copy->frames[row.frame];
        row.event = side;
        row.thread = no_thread;
        row.cpu = PFL_NO_ID;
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
        if (!copy->is_beside_folded)
            copy_stacks(joint, copy);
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
    if (matching.is_mixed)
        note_folded_functions(&matching);
    copy_side(&matching, SIDE_BEFORE);
    copy_side(&matching, SIDE_AFTER);
    comparison->joint->chosen_event = SIDE_AFTER;
    pfl_table_free(&matching.module_uses);
    pfl_buffer_close(&matching.name, NULL);
    pfl_buffer_close(&matching.spelling, NULL);
    free(matching.path.items);
    return comparison->joint->out_of_memory ? pfl_fail_memory(err) : 0;
}
