/* The page: its template, with the profile's tables as JSON in place of a marker. The long tables
 * are strings of packed numbers. page/profile.js reads all this, and describes each table. */
#include "base/text.h"
#include "export/flame.h"
#include "export/flame_numbers.h"
#include "profile/labels.h"

#include <math.h>

#define DATA_MARKER "<!-- profile -->"

struct page {
    const struct pfl_profile *profile;
    const struct pfl_comparison *comparison;
    struct pfl_buffer text, name, printable;
    struct pfl_fields json;
    struct pfl_table files; /* of interned strings, as keys */
    bool out_of_memory;
};

struct file {
    const char *key;
};

/* A table begins with its length. */
static struct pfl_packer begin_table(struct page *page, const char *name, size_t count)
{
    struct pfl_packer packer = pfl_pack_begin(&page->json, name);
    pfl_pack(&packer, count);
    return packer;
}

static void add_name(struct page *page, const char *key, const char *name)
{
    if (!name)
        return;
    page->printable.size = 0;
    pfl_buffer_name(&page->printable, name);
    pfl_fields_text(&page->json, key, pfl_buffer_text(&page->printable));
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
        pfl_fields_text(&page->json, "unit",
                        event->period || !event->samples ? event->unit : "samples");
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
    struct pfl_packer packer = begin_table(page, "frames", page->profile->frames.count);
    for (size_t i = 0; i < page->profile->frames.count; i++) {
        const struct pfl_profile_frame *frame = pfl_frame_at(page->profile, i);
        const struct file *file =
            frame->file ? PFL_TABLE_GET(&page->files, struct file, &frame->file) : NULL;
        page->out_of_memory |= frame->file && !file;
        pfl_pack(&packer, frame->function);
        pfl_pack(&packer, (uint32_t)(frame->module + 1));
        pfl_pack(&packer, 2 * pfl_code_kind(page->profile, frame) + frame->is_inlined);
        pfl_pack(&packer, file ? PFL_TABLE_INDEX(&page->files, struct file, file) + 1 : 0);
        pfl_pack(&packer, frame->line);
    }
    pfl_pack_end(&packer);
    pfl_fields_list(&page->json, "files");
    for (size_t i = 0; i < page->files.count; i++)
        add_name(page, NULL, PFL_TABLE_AT(&page->files, struct file, i)->key);
    pfl_fields_end(&page->json);
}

static void add_stacks(struct page *page)
{
    struct pfl_packer packer = begin_table(page, "stacks", page->profile->stacks.count);
    for (size_t i = 0; i < page->profile->stacks.count; i++) {
        const struct pfl_profile_stack *stack = pfl_stack_at(page->profile, i);
        pfl_pack(&packer, stack->caller == PFL_NO_INDEX ? 0 : i - stack->caller);
        pfl_pack(&packer, stack->frame);
    }
    pfl_pack_end(&packer);
}

static void add_rows(struct page *page)
{
    struct pfl_packer packer = begin_table(page, "rows", page->profile->rows.count);
    for (size_t i = 0; i < page->profile->rows.count; i++) {
        const struct pfl_profile_row *row = pfl_row_at(page->profile, i);
        pfl_pack(&packer, row->event);
        pfl_pack(&packer, row->thread);
        pfl_pack(&packer, row->stack);
        pfl_pack_amount(&packer, row->samples, row->period);
        if (page->comparison)
            pfl_pack(&packer,
                     (uint64_t)fmin(round(sqrt(page->comparison->squares.items[i]) * 256), 0x1p63));
    }
    pfl_pack_end(&packer);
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
    page.out_of_memory |= !pfl_pack_timeline(&page.json, page.profile);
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
    page.out_of_memory |= pfl_buffer_close(&page.printable, NULL) < 0;
    return pfl_buffer_close(&page.name, NULL) == 0 && json && !page.out_of_memory;
}
