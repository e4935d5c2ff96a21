/* The changes of a comparison: adding them up, ranking them, and telling regressions. */
#include "profile/comparison.h"

#include "base/error.h"
#include "base/options.h"

#include <math.h>
#include <stdlib.h>

struct function_change {
    struct pfl_change change;
    size_t last_row; /* + 1; so that recursion counts once */
    bool is_noise;
    double size;
};

void pfl_change_add_row(struct pfl_change *change, const struct pfl_comparison *comparison,
                        size_t row)
{
    const struct pfl_profile_row *entry = pfl_row_at(comparison->joint, row);
    struct pfl_amount amount = {entry->samples, entry->period, comparison->squares.items[row]};
    pfl_amount_add(entry->event == SIDE_AFTER ? &change->after : &change->before, &amount);
}

/* The rows after come last, so a renamed binary is shown by its new name. */
static void count_for(struct function_change *function, const struct pfl_comparison *comparison,
                      const struct pfl_profile_frame *frame, size_t row)
{
    if (function->last_row == row + 1)
        return;
    function->last_row = row + 1;
    pfl_change_add_row(&function->change, comparison, row);
    if (frame->module != PFL_NO_INDEX)
        function->change.module_name = pfl_module_at(comparison->joint, frame->module)->name;
}

static void add_up(struct pfl_comparison *comparison, struct function_change *functions)
{
    const struct pfl_profile *joint = comparison->joint;
    for (size_t i = 0; i < joint->rows.count; i++) {
        const struct pfl_profile_row *row = pfl_row_at(joint, i);
        const struct pfl_profile_frame *frame = pfl_frame_at(joint, row->frame);
        pfl_change_add_row(&comparison->total, comparison, i);
        count_for(&functions[frame->symbol], comparison, frame, i);
        uint32_t at = comparison->options.children ? row->stack : PFL_NO_INDEX;
        for (; at != PFL_NO_INDEX; at = pfl_stack_at(joint, at)->caller) {
            frame = pfl_frame_at(joint, pfl_stack_at(joint, at)->frame);
            count_for(&functions[frame->function], comparison, frame, i);
        }
    }
}

/* In the terms of pfl_is_regression(). */
static double growth_of(const struct pfl_comparison *comparison, const struct pfl_change *change)
{
    if (comparison->options.criterion == PFL_SHARE_ALONE)
        return change->share_after - change->share_before;
    return ((double)change->after.weight - (double)change->before.weight) /
           (double)comparison->total.before.weight;
}

static bool is_noise(const struct pfl_change *change, enum pfl_criterion criterion)
{
    return (criterion != PFL_WEIGHT_ALONE && change->share_is_noise) ||
           (criterion != PFL_SHARE_ALONE && change->weight_is_noise);
}

bool pfl_is_regression(const struct pfl_comparison *comparison, const struct pfl_change *change,
                       double limit)
{
    enum pfl_criterion criterion = comparison->options.criterion;
    return !is_noise(change, criterion) && growth_of(comparison, change) > limit &&
           (criterion == PFL_WEIGHT_ALONE || change->share_after > change->share_before);
}

static int compare_changes(const void *left, const void *right)
{
    const struct function_change *a = left, *b = right;
    if (a->is_noise != b->is_noise)
        return PFL_COMPARE(a->is_noise, b->is_noise);
    if (a->size != b->size)
        return PFL_COMPARE(b->size, a->size);
    int order = strcmp(a->change.name, b->change.name);
    return order ? order : PFL_COMPARE(a->last_row, b->last_row);
}

static bool list_changes(struct pfl_comparison *comparison, struct function_change *functions)
{
    size_t count = 0;
    for (size_t i = 0; i < comparison->joint->functions.count; i++) {
        const char *name = pfl_function_at(comparison->joint, i)->name;
        functions[i].change.name = name ? name : "[unknown]";
        if (functions[i].last_row)
            functions[count++] = functions[i];
    }
    comparison->noise_limit = pfl_noise_limit(count);
    pfl_change_judge(&comparison->total, &comparison->total, comparison->noise_limit);
    for (struct function_change *function = functions; function < functions + count; function++) {
        const struct pfl_change *change = &function->change;
        pfl_change_judge(&function->change, &comparison->total, comparison->noise_limit);
        function->is_noise = change->share_is_noise && change->weight_is_noise;
        function->size = fabs(growth_of(comparison, change));
    }
    pfl_sort(functions, count, sizeof *functions, compare_changes);
    for (size_t i = 0; i < count; i++) {
        if (!PFL_VECTOR_PUSH(&comparison->changes, functions[i].change))
            return false;
    }
    return true;
}

static int compare(struct pfl_comparison *comparison, const struct pfl_profile *const sides[],
                   const struct pfl_comparison_options *options, struct pfl_error *err)
{
    int status = pfl_options_copy(&comparison->options, sizeof comparison->options, options, err);
    if (status < 0)
        return status;
    comparison->joint = pfl_profile_open(NULL, err);
    status = comparison->joint ? pfl_join_sides(comparison, sides, err) : PFL_NO_MEMORY;
    if (status < 0)
        return status;

    struct function_change *functions =
        calloc(comparison->joint->functions.count + 1, sizeof *functions);
    if (functions)
        add_up(comparison, functions);
    status = functions && list_changes(comparison, functions) ? 0 : pfl_fail_memory(err);
    free(functions);
    return status;
}

struct pfl_comparison *pfl_comparison_open(const struct pfl_profile *before,
                                           const struct pfl_profile *after,
                                           const struct pfl_comparison_options *options,
                                           struct pfl_error *err)
{
    const struct pfl_profile *const sides[SIDE_COUNT] = {before, after};
    struct pfl_comparison *comparison = calloc(1, sizeof *comparison);
    if ((comparison ? compare(comparison, sides, options, err) : pfl_fail_memory(err)) == 0)
        return comparison;
    pfl_comparison_close(comparison);
    return NULL;
}

void pfl_comparison_close(struct pfl_comparison *comparison)
{
    if (!comparison)
        return;
    pfl_profile_close(comparison->joint);
    free(comparison->squares.items);
    free(comparison->changes.items);
    free(comparison);
}

const struct pfl_change *pfl_comparison_total(const struct pfl_comparison *comparison)
{
    return &comparison->total;
}

const struct pfl_change *pfl_comparison_change(const struct pfl_comparison *comparison,
                                               size_t index)
{
    return index < comparison->changes.count ? &comparison->changes.items[index] : NULL;
}
