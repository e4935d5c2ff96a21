/* The page: its template, with the profile's tables as JSON in place of a marker. The long tables
 * are strings of packed numbers. page/profile.js reads all this, and describes each table. */
#include "base/text.h"
#include "export/fields.h"
#include "export/flame.h"
#include "export/labels.h"

#include <math.h>
#include <stdlib.h>

#define DATA_MARKER "<!-- profile -->"

enum {
    TIME_BUCKETS = 240,
};

/* The samples of one row that fall into one bucket of time. */
struct cell {
    uint64_t period;
    uint32_t samples, bucket;
    uint32_t earlier; /* the row's cell before this one, + 1; or 0 */
};

struct page {
    const struct pfl_profile *profile;
    const struct pfl_comparison *comparison;
    struct pfl_buffer text, name;
    struct pfl_fields json;
    struct pfl_table files; /* of interned strings, as keys */
    uint64_t usual_period;  /* of one sample */
    bool out_of_memory;
};

struct file {
    const char *key;
};

/* Five bits to a character, the lowest first. The second half of the alphabet says: more follow. */
static void pack(struct page *page, uint64_t number)
{
    static const char alphabet[] =
        "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    for (; number >= 32; number >>= 5)
        pfl_buffer_char(&page->text, alphabet[32 | (number & 31)]);
    pfl_buffer_char(&page->text, alphabet[number]);
}

/* A period is left out if it is the usual one, as every period of a clock is. */
static void pack_amount(struct page *page, uint64_t samples, uint64_t period)
{
    bool is_usual = samples <= UINT32_MAX && period == samples * page->usual_period;
    pack(page, 2 * PFL_MIN(samples, UINT64_MAX / 2) + !is_usual);
    if (is_usual)
        return;
    pack(page, period);
    if (samples && period < UINT32_MAX && period % samples == 0)
        page->usual_period = period / samples;
}

static void begin_packed(struct page *page, const char *name, size_t count)
{
    pfl_buffer_format(&page->text, ",\"%s\":\"", name);
    pack(page, count);
    page->usual_period = 0;
}

static void add_name(struct page *page, const char *key, const char *name)
{
    if (!name)
        return;
    struct pfl_buffer printable = {0};
    pfl_buffer_name(&printable, name);
    pfl_fields_text(&page->json, key, pfl_buffer_text(&printable));
    page->out_of_memory |= pfl_buffer_close(&printable, NULL) < 0;
}

static void add_summary(struct page *page, const char *title)
{
    const struct pfl_quality *quality = &page->profile->quality;
    struct pfl_fields *json = &page->json;
    add_name(page, "title", title);
    pfl_fields_count(json, "chosenEvent", page->profile->chosen_event);
    pfl_fields_object(json, "quality");
    pfl_fields_flag(json, "isComplete", quality->is_complete);
    pfl_fields_count(json, "lost", quality->lost);
    pfl_fields_count(json, "throttles", quality->throttles);
    pfl_fields_real(json, "unnamedShare", pfl_unnamed_share(quality));
    pfl_fields_real(json, "cutShare", pfl_cut_share(quality));
    pfl_fields_count(json, "unverified", quality->frames[PFL_NAMED_UNVERIFIED]);
    pfl_fields_end(json);
    if (page->comparison) {
        pfl_fields_object(json, "comparison");
        add_name(page, "event", page->comparison->event_name);
        pfl_fields_real(json, "noiseLimit", page->comparison->noise_limit);
        pfl_fields_flag(json, "byWeight", page->comparison->options.criterion == PFL_WEIGHT_ALONE);
        pfl_fields_end(json);
    }
}

static void add_events(struct page *page)
{
    pfl_fields_list(&page->json, "events");
    for (size_t i = 0; i < page->profile->events.count; i++) {
        const struct pfl_profile_event *event = pfl_event_at(page->profile, i);
        pfl_fields_object(&page->json, NULL);
        add_name(page, "name", event->name);
        pfl_fields_text(&page->json, "unit", event->period ? event->unit : "samples");
        pfl_fields_end(&page->json);
    }
    pfl_fields_end(&page->json);
}

static void add_modules(struct page *page)
{
    pfl_fields_list(&page->json, "modules");
    for (size_t i = 0; i < page->profile->modules.count; i++) {
        const struct pfl_profile_module *module = pfl_module_at(page->profile, i);
        pfl_fields_object(&page->json, NULL);
        add_name(page, "name", module->name);
        add_name(page, "problem", module->status == PFL_BINARY_NO_FILE ? NULL : module->problem);
        pfl_fields_end(&page->json);
    }
    pfl_fields_end(&page->json);
}

static void add_threads(struct page *page)
{
    pfl_fields_list(&page->json, "threads");
    for (size_t i = 0; i < page->profile->threads.count; i++) {
        const struct pfl_profile_thread *thread = pfl_thread_at(page->profile, i);
        pfl_fields_object(&page->json, NULL);
        add_name(page, "host", thread->host);
        add_name(page, "comm", thread->comm);
        pfl_fields_number(&page->json, "pid", PFL_FIELD_SIGNED, (uint64_t)(int32_t)thread->pid);
        pfl_fields_number(&page->json, "tid", PFL_FIELD_SIGNED, (uint64_t)(int32_t)thread->tid);
        pfl_fields_end(&page->json);
    }
    pfl_fields_end(&page->json);
}

static void add_functions(struct page *page)
{
    pfl_fields_list(&page->json, "functions");
    for (size_t i = 0; i < page->profile->functions.count; i++) {
        const struct pfl_function *function = pfl_function_at(page->profile, i);
        page->name.size = 0;
        if (function->name)
            pfl_add_abbreviation(&page->name, function->name);
        else
            pfl_add_module_label(&page->name, function->module_name);
        const char *label = pfl_buffer_text(&page->name);
        pfl_fields_list(&page->json, NULL);
        add_name(page, NULL, label);
        if (label && function->name && strcmp(label, function->name) != 0)
            add_name(page, NULL, function->name);
        pfl_fields_end(&page->json);
    }
    pfl_fields_end(&page->json);
}

static void add_frames(struct page *page)
{
    begin_packed(page, "frames", page->profile->frames.count);
    for (size_t i = 0; i < page->profile->frames.count; i++) {
        const struct pfl_profile_frame *frame = pfl_frame_at(page->profile, i);
        const struct file *file =
            frame->file ? PFL_TABLE_GET(&page->files, struct file, &frame->file) : NULL;
        page->out_of_memory |= frame->file && !file;
        pack(page, frame->function);
        pack(page, (uint32_t)(frame->module + 1));
        pack(page, 2 * pfl_code_kind(page->profile, frame) + frame->is_inlined);
        pack(page, file ? PFL_TABLE_INDEX(&page->files, struct file, file) + 1 : 0);
        pack(page, frame->line);
    }
    pfl_buffer_char(&page->text, '"');
    pfl_fields_list(&page->json, "files");
    for (size_t i = 0; i < page->files.count; i++)
        add_name(page, NULL, PFL_TABLE_AT(&page->files, struct file, i)->key);
    pfl_fields_end(&page->json);
}

static void add_stacks(struct page *page)
{
    begin_packed(page, "stacks", page->profile->stacks.count);
    for (size_t i = 0; i < page->profile->stacks.count; i++) {
        const struct pfl_profile_stack *stack = pfl_stack_at(page->profile, i);
        pack(page, stack->caller == PFL_NO_INDEX ? 0 : i - stack->caller);
        pack(page, stack->frame);
    }
    pfl_buffer_char(&page->text, '"');
}

/* A recording whose periods are all 0 still has its samples. */
static uint64_t weight_of(const struct page *page, size_t row, uint64_t samples, uint64_t period)
{
    return pfl_event_at(page->profile, pfl_row_at(page->profile, row)->event)->period ? period
                                                                                      : samples;
}

static void add_rows(struct page *page)
{
    begin_packed(page, "rows", page->profile->rows.count);
    for (size_t i = 0; i < page->profile->rows.count; i++) {
        const struct pfl_profile_row *row = pfl_row_at(page->profile, i);
        pack(page, row->event);
        pack(page, row->thread);
        pack(page, row->stack);
        pack_amount(page, row->samples, weight_of(page, i, row->samples, row->period));
        if (page->comparison)
            pack(page,
                 (uint64_t)fmin(round(sqrt(page->comparison->squares.items[i]) * 256), 0x1p63));
    }
    pfl_buffer_char(&page->text, '"');
}

/* The time from the first sample to the last; 0 if a sample has none. */
static uint64_t find_duration(const struct pfl_profile *profile, uint64_t *start)
{
    uint64_t first = UINT64_MAX, last = 0;
    for (size_t i = 0; i < profile->samples.count; i++) {
        first = PFL_MIN(first, profile->samples.items[i].time);
        last = PFL_MAX(last, profile->samples.items[i].time);
    }
    *start = first;
    return first && first < last && last < UINT64_MAX ? last - first : 0;
}

static void add_cells(struct page *page, const struct cell *cells, size_t count,
                      const uint32_t *latest)
{
    begin_packed(page, "cells", count);
    for (size_t row = 0; row < page->profile->rows.count; row++) {
        for (uint32_t at = latest[row], bucket = 0; at; at = cells[at - 1].earlier) {
            const struct cell *cell = &cells[at - 1];
            pack(page, 1 + (TIME_BUCKETS + bucket - cell->bucket) % TIME_BUCKETS);
            bucket = cell->bucket;
            pack_amount(page, cell->samples, weight_of(page, row, cell->samples, cell->period));
        }
        pack(page, 0);
    }
    pfl_buffer_char(&page->text, '"');
}

/* Samples are nearly in time order, so most of them join their row's latest cell. */
static void add_timeline(struct page *page)
{
    const struct pfl_profile *profile = page->profile;
    uint64_t start, duration = find_duration(profile, &start);
    if (!duration)
        return;
    double buckets_per_ns = TIME_BUCKETS / (double)duration;
    PFL_VECTOR(struct cell) cells = {0};
    uint32_t *latest = calloc(profile->rows.count, sizeof *latest);
    page->out_of_memory |= !latest;
    for (size_t i = 0; i < profile->samples.count && !page->out_of_memory; i++) {
        const struct pfl_profile_sample *sample = &profile->samples.items[i];
        uint32_t bucket = (uint32_t)((double)(sample->time - start) * buckets_per_ns);
        struct cell fresh = {sample->period, 1, PFL_MIN(bucket, TIME_BUCKETS - 1),
                             latest[sample->row]};
        struct cell *cell = fresh.earlier ? &cells.items[fresh.earlier - 1] : NULL;
        if (cell && cell->bucket == fresh.bucket) {
            cell->samples++;
            cell->period += sample->period;
        } else {
            page->out_of_memory |= !PFL_VECTOR_PUSH(&cells, fresh);
            latest[sample->row] = (uint32_t)cells.count;
        }
    }
    pfl_fields_count(&page->json, "duration", duration);
    pfl_fields_count(&page->json, "buckets", TIME_BUCKETS);
    if (!page->out_of_memory)
        add_cells(page, cells.items, cells.count, latest);
    free(cells.items);
    free(latest);
}

/* Only "</" and "<!" can end a script element, or change how its text is read. */
static void add_script_text(struct pfl_buffer *out, const char *json)
{
    const char *rest = json;
    for (const char *at = json; (at = strchr(at, '<')); at++) {
        if (at[1] == '/' || at[1] == '!') {
            pfl_buffer_add(out, rest, (size_t)(at - rest));
            pfl_buffer_string(out, "\\u003c");
            rest = at + 1;
        }
    }
    pfl_buffer_string(out, rest);
}

bool pfl_flame_add_page(struct pfl_flame *flame)
{
    struct page page = {.profile = flame->profile,
                        .comparison = flame->comparison,
                        .json = {.out = &page.text, .notation = PFL_JSON}};
    pfl_fields_object(&page.json, NULL);
    add_summary(&page, flame->title);
    add_events(&page);
    add_modules(&page);
    add_threads(&page);
    add_functions(&page);
    add_frames(&page);
    add_stacks(&page);
    add_rows(&page);
    add_timeline(&page);
    pfl_fields_end(&page.json);

    const char *json = pfl_buffer_text(&page.text);
    const char *template = (const char *)pfl_page_template, *marker = strstr(template, DATA_MARKER);
    if (json) {
        pfl_buffer_add(&flame->out, template, (size_t)(marker - template));
        pfl_buffer_string(&flame->out, "<script id=\"profile\" type=\"application/json\">");
        add_script_text(&flame->out, json);
        pfl_buffer_string(&flame->out, "</script>");
        pfl_buffer_string(&flame->out, marker + strlen(DATA_MARKER));
    }
    pfl_table_free(&page.files);
    pfl_buffer_close(&page.text, NULL);
    return pfl_buffer_close(&page.name, NULL) == 0 && json && !page.out_of_memory;
}
