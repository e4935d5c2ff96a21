/* A comparison as a table, or as JSON. */
#include "base/options.h"
#include "base/text.h"
#include "export/fields.h"
#include "export/figures.h"
#include "profile/comparison.h"

#include <perflens/flame.h>

#include <inttypes.h>

enum {
    WIDEST_PADDED_MODULE = 30,
};

struct listing {
    const struct pfl_comparison *comparison;
    struct pfl_changes_options options;
    struct pfl_buffer out;
    struct pfl_fields json;
};

static bool has_regressed(const struct listing *listing, const struct pfl_change *change)
{
    return listing->options.marks_regressions &&
           pfl_is_regression(listing->comparison, change, listing->options.regression_limit);
}

/* Moves `index` past the next change that is to be shown. NULL at the end. */
static const struct pfl_change *next_change(const struct listing *listing, size_t *index)
{
    const struct pfl_change *change;
    do
        change = pfl_comparison_change(listing->comparison, (*index)++);
    while (change && !has_regressed(listing, change) &&
           PFL_MAX(change->share_before, change->share_after) < listing->options.least_share);
    return change;
}

static const char *module_of(const struct pfl_change *change)
{
    return change->module_name ? change->module_name : "[unknown]";
}

static double weight_change(const struct pfl_change *change)
{
    return (double)change->after.weight - (double)change->before.weight;
}

static void add_json_side(struct pfl_fields *json, const char *name,
                          const struct pfl_amount *amount, double share)
{
    pfl_fields_object(json, name);
    pfl_fields_count(json, "samples", amount->samples);
    pfl_fields_count(json, "period", amount->weight);
    pfl_fields_real(json, "share", share);
    pfl_fields_end(json);
}

static void add_json_change(struct listing *listing, const struct pfl_change *change)
{
    struct pfl_fields *json = &listing->json;
    add_json_side(json, "before", &change->before, change->share_before);
    add_json_side(json, "after", &change->after, change->share_after);
    pfl_fields_real(json, "share_change", change->share_after - change->share_before);
    pfl_fields_number(json, "period_change", PFL_FIELD_SIGNED,
                      change->after.weight - change->before.weight);
    pfl_fields_flag(json, "share_is_noise", change->share_is_noise);
    pfl_fields_flag(json, "period_is_noise", change->weight_is_noise);
    if (listing->options.marks_regressions)
        pfl_fields_flag(json, "regression", has_regressed(listing, change));
}

static void add_json(struct listing *listing)
{
    const struct pfl_comparison *comparison = listing->comparison;
    struct pfl_fields *json = &listing->json;
    pfl_fields_object(json, NULL);
    pfl_fields_text(json, "event", comparison->event_name);
    pfl_fields_text(json, "unit", comparison->unit);
    pfl_fields_count(json, "lost", comparison->joint->quality.lost);
    pfl_fields_flag(json, "complete", comparison->joint->quality.is_complete);
    pfl_fields_real(json, "noise_limit", comparison->noise_limit);
    pfl_fields_object(json, "total");
    add_json_change(listing, &comparison->total);
    pfl_fields_end(json);
    pfl_fields_list(json, "rows");
    const struct pfl_change *change;
    for (size_t i = 0; (change = next_change(listing, &i));) {
        pfl_fields_object(json, NULL);
        pfl_fields_text(json, "dso", module_of(change));
        pfl_fields_text(json, "symbol", change->name);
        add_json_change(listing, change);
        pfl_fields_end(json);
    }
    pfl_buffer_string(&listing->out, "]}\n");
}

static void add_difference(struct listing *listing, struct pfl_figure figure, int width,
                           bool is_noise)
{
    const char *colour = is_noise ? "\033[2m" : figure.text[0] == '+' ? "\033[31m" : "\033[32m";
    pfl_buffer_format(&listing->out, "%s%*s %c%s", listing->options.colour ? colour : "", width,
                      figure.text, is_noise ? '~' : ' ', listing->options.colour ? "\033[m" : "");
}

static void add_row(struct listing *listing, const struct pfl_change *change, size_t module_width)
{
    struct pfl_buffer *out = &listing->out;
    const char *unit = listing->comparison->unit;
    pfl_buffer_format(out, "%8s%9s", pfl_share_figure(change->share_before, false).text,
                      pfl_share_figure(change->share_after, false).text);
    add_difference(listing, pfl_share_figure(change->share_after - change->share_before, true), 10,
                   change->share_is_noise);
    pfl_buffer_format(out, " %10s %10s",
                      pfl_weight_figure((double)change->before.weight, unit, false).text,
                      pfl_weight_figure((double)change->after.weight, unit, false).text);
    add_difference(listing, pfl_weight_figure(weight_change(change), unit, true), 11,
                   change->weight_is_noise);
    pfl_buffer_string(out, "  ");
    pfl_buffer_name(out, module_of(change));
    size_t used = pfl_name_width(module_of(change));
    pfl_buffer_repeat(out, ' ', PFL_MAX(module_width, used) - used + 2);
    pfl_buffer_name(out, change->name);
    pfl_buffer_string(out, has_regressed(listing, change) ? "  (regression)\n" : "\n");
}

static void add_table(struct listing *listing)
{
    const struct pfl_comparison *comparison = listing->comparison;
    const struct pfl_change *total = &comparison->total, *change;
    struct pfl_buffer *out = &listing->out;
    size_t module_width = strlen("Shared object");
    for (size_t i = 0; (change = next_change(listing, &i));) {
        size_t width = pfl_name_width(module_of(change));
        module_width = PFL_MAX(module_width, PFL_MIN(width, WIDEST_PADDED_MODULE));
    }

    pfl_buffer_string(out, "# ");
    pfl_buffer_name(out, comparison->event_name);
    pfl_buffer_format(
        out,
        ": %s before, %s after, %s%s; %" PRIu64 " and %" PRIu64 " samples\n"
        "# ~ marks a change that sampling noise could explain\n"
        "# Before    After    Change       Before      After     Change    %-*s  Symbol\n",
        pfl_weight_figure((double)total->before.weight, comparison->unit, false).text,
        pfl_weight_figure((double)total->after.weight, comparison->unit, false).text,
        pfl_share_figure(weight_change(total) / (double)total->before.weight, true).text,
        total->weight_is_noise ? " ~" : "", total->before.samples, total->after.samples,
        (int)module_width, "Shared object");
    for (size_t i = 0; (change = next_change(listing, &i));)
        add_row(listing, change, module_width);
}

int pfl_write_changes(FILE *file, const struct pfl_comparison *comparison,
                      const struct pfl_changes_options *options, struct pfl_error *err)
{
    struct listing listing = {.comparison = comparison,
                              .out.file = file,
                              .json = {.out = &listing.out, .notation = PFL_JSON}};
    int status = pfl_options_copy(&listing.options, sizeof listing.options, options, err);
    if (status < 0)
        return status;
    if (listing.options.notation == PFL_JSON)
        add_json(&listing);
    else
        add_table(&listing);
    return pfl_buffer_close(&listing.out, err);
}
