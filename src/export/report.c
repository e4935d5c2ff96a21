#include "base/error.h"
#include "base/options.h"
#include "base/text.h"
#include "export/fields.h"
#include "profile/labels.h"
#include "profile/totals.h"

#include <inttypes.h>
#include <stdlib.h>

enum {
    WIDEST_PADDED_COLUMN = 60,
};

static const struct {
    const char *name, *heading;
} columns[] = {
    [PFL_SORT_HOST] = {"host", "Host"},       [PFL_SORT_COMM] = {"comm", "Command"},
    [PFL_SORT_PID] = {"pid", "Pid"},          [PFL_SORT_TID] = {"tid", "Tid"},
    [PFL_SORT_CPU] = {"cpu", "CPU"},          [PFL_SORT_DSO] = {"dso", "Shared object"},
    [PFL_SORT_SYMBOL] = {"symbol", "Symbol"}, [PFL_SORT_SRCLINE] = {"srcline", "Source line"},
};

struct report {
    const struct pfl_profile *profile;
    struct pfl_report_options options;
    struct pfl_buffer out, cell;
    struct pfl_fields json;
};

/* The rows of one event. */
struct rows {
    const struct pfl_profile_event *event;
    const struct pfl_total *first, *end;
};

const char *pfl_sort_key_name(enum pfl_sort_key key)
{
    return key < PFL_COUNT(columns) ? columns[key].name : NULL;
}

static int compare_names(const char *a, const char *b)
{
    return a == b ? 0 : a && b ? strcmp(a, b) : PFL_COMPARE(!a, !b);
}

/* Equal weights are ordered by all else, so that a report does not depend on the samples' order. */
static int compare_totals(const void *left, const void *right)
{
    const struct pfl_total *a = left, *b = right;
    const uint64_t ahead[][2] = {{a->key.event, b->key.event},
                                 {b->total_period, a->total_period},
                                 {b->total_samples, a->total_samples},
                                 {b->period, a->period},
                                 {b->samples, a->samples},
                                 {a->key.pid, b->key.pid},
                                 {a->key.tid, b->key.tid},
                                 {a->key.cpu, b->key.cpu}};
    for (size_t i = 0; i < PFL_COUNT(ahead); i++) {
        if (ahead[i][0] != ahead[i][1])
            return PFL_COMPARE(ahead[i][0], ahead[i][1]);
    }
    const char *const names[][2] = {{a->key.host, b->key.host},
                                    {a->key.comm, b->key.comm},
                                    {a->key.module_name, b->key.module_name},
                                    {a->key.symbol, b->key.symbol},
                                    {a->key.file, b->key.file}};
    for (size_t i = 0; i < PFL_COUNT(names); i++) {
        if (names[i][0] != names[i][1])
            return compare_names(names[i][0], names[i][1]);
    }
    return a->key.line != b->key.line ? PFL_COMPARE(a->key.line, b->key.line)
                                      : PFL_COMPARE(a->key.offset, b->key.offset);
}

/* A recording whose periods are all 0 still has its samples. */
static double share_of(const struct pfl_profile_event *event, uint64_t samples, uint64_t period)
{
    return event->period ? (double)period / (double)event->period
                         : (double)samples / (double)event->samples;
}

static double own_share(const struct rows *rows, const struct pfl_total *total)
{
    return share_of(rows->event, total->samples, total->period);
}

static double total_share(const struct rows *rows, const struct pfl_total *total)
{
    return share_of(rows->event, total->total_samples, total->total_period);
}

static bool is_id(enum pfl_sort_key column)
{
    return column == PFL_SORT_PID || column == PFL_SORT_TID || column == PFL_SORT_CPU;
}

static uint32_t id_in(const struct total_key *key, enum pfl_sort_key column)
{
    return column == PFL_SORT_PID ? key->pid : column == PFL_SORT_TID ? key->tid : key->cpu;
}

/* Lent until the next call. */
static const char *cell_text(struct report *report, const struct total_key *key,
                             enum pfl_sort_key column)
{
    struct pfl_buffer *cell = &report->cell;
    cell->size = 0;
    if (column == PFL_SORT_HOST)
        return key->host ? key->host : "[unknown]";
    if (column == PFL_SORT_COMM)
        return key->comm;
    if (column == PFL_SORT_DSO)
        return key->module_name ? key->module_name : "[unknown]";
    if (column == PFL_SORT_SYMBOL && key->symbol)
        return key->symbol;
    if (is_id(column))
        pfl_buffer_signed(cell, (int32_t)id_in(key, column));
    else if (column == PFL_SORT_SRCLINE && key->file)
        pfl_buffer_format(cell, "%s:%" PRIu32, key->file, key->line);
    else if (key->symbol)
        pfl_buffer_format(cell, "%s:?", key->symbol);
    else
        pfl_add_address_label(cell, key->module_name, key->is_kernel, key->offset);
    const char *text = pfl_buffer_text(cell);
    return text ? text : "";
}

static void add_json_row(struct report *report, const struct rows *rows,
                         const struct pfl_total *total)
{
    struct pfl_fields *json = &report->json;
    pfl_fields_object(json, NULL);
    for (size_t i = 0; i < report->options.key_count; i++) {
        enum pfl_sort_key column = report->options.keys[i];
        if (!is_id(column))
            pfl_fields_text(json, columns[column].name, cell_text(report, &total->key, column));
        else if (id_in(&total->key, column) != PFL_NO_ID)
            pfl_fields_count(json, columns[column].name, id_in(&total->key, column));
    }
    if (total->key.offset)
        pfl_fields_number(json, "offset", PFL_FIELD_HEX, total->key.offset);
    if (total->is_inlined)
        pfl_fields_flag(json, "inlined", true);
    pfl_fields_count(json, "samples", total->samples);
    pfl_fields_count(json, "period", total->period);
    pfl_fields_real(json, "share", own_share(rows, total));
    if (report->options.children) {
        pfl_fields_count(json, "children_samples", total->total_samples);
        pfl_fields_count(json, "children_period", total->total_period);
        pfl_fields_real(json, "children_share", total_share(rows, total));
    }
    pfl_fields_end(json);
}

static void add_json_event(struct report *report, const struct rows *rows)
{
    struct pfl_fields *json = &report->json;
    pfl_fields_object(json, NULL);
    pfl_fields_text(json, "name", rows->event->name);
    pfl_fields_text(json, "unit", rows->event->unit);
    pfl_fields_count(json, "samples", rows->event->samples);
    pfl_fields_count(json, "period", rows->event->period);
    pfl_fields_list(json, "rows");
    for (const struct pfl_total *total = rows->first; total != rows->end; total++)
        add_json_row(report, rows, total);
    pfl_fields_end(json);
    pfl_fields_end(json);
}

static void add_share(struct report *report, double share)
{
    const char *colour = share >= 0.05 ? "\033[31m" : share >= 0.005 ? "\033[32m" : NULL;
    bool is_coloured = colour && report->options.colour;
    unsigned hundredths = (unsigned)(PFL_MIN(share, 1) * 10000 + 0.5);
    pfl_buffer_format(&report->out, "%s%4u.%02u%%%s  ", is_coloured ? colour : "", hundredths / 100,
                      hundredths % 100, is_coloured ? "\033[m" : "");
}

static void add_cell(struct pfl_buffer *out, const char *text, size_t width)
{
    pfl_buffer_string(out, "  ");
    pfl_buffer_name(out, text);
    size_t used = width ? pfl_name_width(text) : 0;
    pfl_buffer_repeat(out, ' ', width > used ? width - used : 0);
}

static void add_table(struct report *report, const struct rows *rows)
{
    const struct pfl_report_options *options = &report->options;
    struct pfl_buffer *out = &report->out;
    size_t widths[PFL_SORT_KEY_COUNT] = {0};
    for (size_t i = 0; i + 1 < options->key_count; i++) {
        widths[i] = strlen(columns[options->keys[i]].heading);
        for (const struct pfl_total *total = rows->first; total != rows->end; total++) {
            size_t width = pfl_name_width(cell_text(report, &total->key, options->keys[i]));
            widths[i] = PFL_MAX(widths[i], PFL_MIN(width, WIDEST_PADDED_COLUMN));
        }
    }

    pfl_buffer_string(out, "# ");
    pfl_buffer_name(out, rows->event->name);
    pfl_buffer_format(out, ": %" PRIu64 " samples, %" PRIu64 " %s\n%s  Samples",
                      rows->event->samples, rows->event->period, rows->event->unit,
                      options->children ? "#  Total      Self  " : "#  Share  ");
    for (size_t i = 0; i < options->key_count; i++)
        add_cell(out, columns[options->keys[i]].heading, widths[i]);
    pfl_buffer_char(out, '\n');

    for (const struct pfl_total *total = rows->first; total != rows->end; total++) {
        if (options->children)
            add_share(report, total_share(rows, total));
        add_share(report, own_share(rows, total));
        pfl_buffer_format(out, "%9" PRIu64, total->samples);
        for (size_t i = 0; i < options->key_count; i++)
            add_cell(out, cell_text(report, &total->key, options->keys[i]), widths[i]);
        pfl_buffer_string(out, total->is_inlined ? " (inlined)\n" : "\n");
    }
}

static void add_events(struct report *report, const struct pfl_total *totals, size_t count)
{
    const struct pfl_report_options *options = &report->options;
    size_t next = 0, table_count = 0;
    for (uint32_t event = 0; event < report->profile->events.count; event++) {
        struct rows rows = {.event = pfl_event_at(report->profile, event)};
        for (; next < count && totals[next].key.event == event; next++) {
            const struct pfl_total *total = &totals[next];
            double share = options->children ? total_share(&rows, total) : own_share(&rows, total);
            rows.first = rows.first ? rows.first : (rows.end = total);
            rows.end += share >= options->least_share;
        }
        if (options->notation == PFL_JSON) {
            add_json_event(report, &rows);
        } else if (rows.first) {
            pfl_buffer_repeat(&report->out, '\n', table_count++ > 0);
            add_table(report, &rows);
        }
    }
}

/* Sets a bit in `mask` for each key. */
static int check_keys(struct pfl_report_options *options, unsigned *mask, struct pfl_error *err)
{
    static const enum pfl_sort_key usual[] = {PFL_SORT_COMM, PFL_SORT_DSO, PFL_SORT_SYMBOL};
    if (!options->key_count) {
        options->keys = usual;
        options->key_count = PFL_COUNT(usual);
    }
    for (size_t i = 0; i < options->key_count; i++) {
        if (!pfl_sort_key_name(options->keys[i]) || *mask >> options->keys[i] & 1)
            return pfl_fail(err, PFL_INVALID, "a sort key is unknown, or is given twice");
        *mask |= 1U << options->keys[i];
    }
    return 0;
}

int pfl_write_report(FILE *file, const struct pfl_profile *profile,
                     const struct pfl_report_options *options, struct pfl_error *err)
{
    struct report report = {
        .profile = profile, .out.file = file, .json = {.out = &report.out, .notation = PFL_JSON}};
    unsigned keys = 0;
    int status = pfl_options_copy(&report.options, sizeof report.options, options, err);
    if (status == 0)
        status = check_keys(&report.options, &keys, err);
    if (status < 0)
        return status;

    struct pfl_table totals = {0};
    if (!pfl_totals_add_up(&totals, profile, keys, report.options.children)) {
        pfl_table_free(&totals);
        return pfl_fail_memory(err);
    }
    pfl_sort(totals.entries, totals.count, sizeof(struct pfl_total), compare_totals);

    bool is_json = report.options.notation == PFL_JSON;
    if (is_json) {
        pfl_fields_object(&report.json, NULL);
        pfl_fields_count(&report.json, "lost", profile->quality.lost);
        pfl_fields_flag(&report.json, "complete", profile->quality.is_complete);
        pfl_fields_list(&report.json, "events");
    }
    add_events(&report, totals.entries, totals.count);
    if (is_json)
        pfl_buffer_string(&report.out, "]}\n");

    pfl_table_free(&totals);
    status = pfl_buffer_close(&report.cell, err);
    int written = pfl_buffer_close(&report.out, err);
    return written < 0 ? written : status;
}
