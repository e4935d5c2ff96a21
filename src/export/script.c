/* The script's life, the layout of each event, and the line of a sample. */
#include "export/script.h"

#include "base/error.h"
#include "base/options.h"
#include "base/text.h"
#include "select/weights.h"

#include <perflens/tracepoint.h>

#include <stdlib.h>

enum {
    PERIOD_WIDTH = 10,
    /* Enough for the largest record as a hex dump. */
    LONGEST_TRACE_TEXT = 256 << 10,
};

/* NULL past the last. */
static const struct pfl_event *event_at(const struct pfl_script *script, size_t index)
{
    if (script->resolver->reader)
        return pfl_reader_event(script->resolver->reader, index);
    return index < script->options.event_count ? script->options.events[index] : NULL;
}

static bool shows_stacks(const struct pfl_script *script, const struct pfl_attr *attr)
{
    return attr->sample_type & PFL_SAMPLE_CALLCHAIN && !script->options.hides_stacks;
}

/* As in perf, the first event of a class decides the columns of all, so that they line up. */
static int fit_to_event(struct pfl_script *script, const struct pfl_event *event,
                        struct pfl_error *err)
{
    const struct pfl_attr *attr = &event->attr;
    size_t class = pfl_script_class(attr);
    struct field_choice *choice = &script->choices[class];
    script->name_width = PFL_MAX(script->name_width, strlen(event->name));
    if (class == PFL_TYPE_TRACEPOINT && choice->is_default && shows_stacks(script, attr))
        choice->shown |= FIELDS_OF_PLACE;

    bool is_dummy = attr->type == PFL_TYPE_SOFTWARE && attr->config == PFL_SW_DUMMY;
    if (is_dummy || script->is_fitted[class])
        return 0;
    script->is_fitted[class] = true;
    return pfl_fields_fit(choice, event->name, attr->sample_type, err);
}

/* A pipe may bring events at any time. */
static int fit_to_new_events(struct pfl_script *script, struct pfl_error *err)
{
    int status = 0;
    for (const struct pfl_event *event;
         status == 0 && (event = event_at(script, script->events_fitted)); script->events_fitted++)
        status = fit_to_event(script, event, err);
    return status;
}

static int prepare(struct pfl_script *script, const struct pfl_script_options *options,
                   struct pfl_error *err)
{
    int status = pfl_options_copy(&script->options, sizeof script->options, options, err);
    pfl_fields_choose_defaults(script->choices);
    for (size_t i = 0; status == 0 && i < script->options.fields.count; i++)
        status = pfl_fields_choose(script->choices, script->options.fields.items[i], err);
    return status < 0 ? status : fit_to_new_events(script, err);
}

struct pfl_script *pfl_script_open(FILE *file, struct pfl_resolver *resolver,
                                   const struct pfl_script_options *options, struct pfl_error *err)
{
    struct pfl_script *script = calloc(1, sizeof *script);
    if (!script) {
        (void)pfl_fail_memory(err);
        return NULL;
    }
    script->out.file = file;
    script->resolver = resolver;
    if (prepare(script, options, err) == 0)
        return script;
    pfl_script_close(script, NULL);
    return NULL;
}

int pfl_script_close(struct pfl_script *script, struct pfl_error *err)
{
    if (!script)
        return 0;
    int status = pfl_buffer_close(&script->out, err);
    for (size_t i = 0; i < script->events.count; i++)
        pfl_trace_printer_close(script->events.items[i].printer);
    free(script->events.items);
    pfl_arena_free(&script->labels);
    pfl_table_free(&script->texts);
    pfl_arena_free(&script->text_bytes);
    pfl_buffer_close(&script->scratch, NULL);
    pfl_table_free(&script->modules);
    free(script);
    return status;
}

static unsigned style_of(const struct pfl_script *script, const struct pfl_attr *attr)
{
    unsigned fields = script->choices[pfl_script_class(attr)].shown;
    return fields | (fields & FIELD_IP && shows_stacks(script, attr) ? STYLE_IN_STACK : 0U);
}

/* For an event's first sample: by now, a pipe has brought its name and its format. */
static PFL_NOINLINE int lay_out(struct pfl_script *script, const struct pfl_event *event,
                                struct pfl_error *err)
{
    int status = fit_to_new_events(script, err);
    if (status < 0)
        return status;
    while (script->events.count <= event->index) {
        if (!PFL_VECTOR_PUSH(&script->events, (struct script_event){0}))
            return pfl_fail_memory(err);
    }
    struct script_event *layout = &script->events.items[event->index];
    layout->style = style_of(script, &event->attr);
    if (layout->style & FIELD_TRACE && event->tracepoint && !layout->printer) {
        struct pfl_trace_printer_options options = {
            .size = sizeof options, .namer = pfl_script_name_kernel_function, .context = script};
        layout->printer = pfl_trace_printer_open(event->tracepoint, &options, NULL);
        if (!layout->printer)
            return pfl_fail_memory(err);
    }

    struct pfl_buffer *text = &script->scratch;
    pfl_script_name(text, event->name, script->name_width);
    pfl_buffer_string(text, ": ");
    layout->label_size = text->size;
    layout->label = pfl_buffer_text(text) ? pfl_arena_string(&script->labels, text->bytes) : NULL;
    text->size = 0;
    return layout->label ? 0 : pfl_fail_memory(err);
}

static void add_trace(struct pfl_script *script, const struct pfl_trace_printer *printer,
                      struct pfl_bytes raw)
{
    struct pfl_buffer *text = &script->scratch;
    if (pfl_buffer_reserve(text, LONGEST_TRACE_TEXT))
        pfl_buffer_printable(&script->out, text->bytes,
                             pfl_trace_print(printer, raw, text->bytes, LONGEST_TRACE_TEXT));
    else
        pfl_script_run_out_of_memory(script);
}

static void add_line(struct pfl_script *script, const struct script_event *layout, const char *comm,
                     const struct pfl_weight *weight)
{
    struct pfl_buffer *out = &script->out;
    const struct pfl_sample *sample = &script->resolver->record->sample;
    unsigned style = layout->style;
    pfl_script_add_start(script, style, comm, sample);
    if (style & FIELD_PERIOD) {
        pfl_script_decimal(out, weight->weight, PERIOD_WIDTH, ' ');
        pfl_buffer_char(out, ' ');
    }
    if (style & FIELD_EVENT)
        pfl_buffer_add(out, layout->label, layout->label_size);
    if (layout->printer && sample->fields & PFL_SAMPLE_RAW)
        add_trace(script, layout->printer, sample->raw);
    if (style & FIELD_ADDR)
        pfl_script_add_data_address(script, style, &weight->event->attr);
    if (style & (FIELD_DATA_SRC | FIELD_WEIGHT | FIELD_INS_LAT))
        pfl_script_add_access(script, style, sample);

    /* The member of a group has the call chain of its leader, which may have none. */
    if (style & FIELD_IP && shows_stacks(script, script->resolver->record->attr)) {
        pfl_script_add_stack(script, style | STYLE_IN_STACK);
    } else {
        script->quality.stacks[PFL_STACK_WHOLE]++;
        if (style & FIELD_IP)
            pfl_script_add_ip(script, style & ~(unsigned)STYLE_IN_STACK);
    }
    if (style & FIELD_BRSTACK)
        pfl_script_add_branches(script, style);
    if (style & (FIELD_PHYS_ADDR | FIELD_DATA_PAGE_SIZE | FIELD_CODE_PAGE_SIZE))
        pfl_script_add_pages(out, style, sample);
    pfl_buffer_char(out, '\n');
}

static int add_other(struct pfl_script *script, const struct pfl_record *record,
                     struct pfl_error *err)
{
    if (!(script->options.records & pfl_script_flag_of(record->type)))
        return 0;
    int status = fit_to_new_events(script, err);
    if (status < 0)
        return status;
    const struct pfl_event *event = record->event ? record->event : event_at(script, 0);
    pfl_script_add_record(script, event ? style_of(script, &event->attr) : 0, record);
    return pfl_buffer_check(&script->out, err);
}

int pfl_script_add(struct pfl_script *script, const struct pfl_selected *selected,
                   struct pfl_error *err)
{
    if (PFL_UNLIKELY(selected->record->type != PFL_RECORD_SAMPLE))
        return add_other(script, selected->record, err);
    for (size_t i = 0; i < selected->weight_count; i++) {
        const struct pfl_weight *weight = &selected->weights[i];
        size_t index = weight->event->index;
        if (PFL_UNLIKELY(index >= script->events.count || !script->events.items[index].label)) {
            int status = lay_out(script, weight->event, err);
            if (status < 0)
                return status;
        }
        if (script->events.items[index].style)
            add_line(script, &script->events.items[index], selected->thread->comm, weight);
    }
    if (PFL_UNLIKELY(script->resolver->out_of_memory))
        pfl_script_run_out_of_memory(script);
    return PFL_UNLIKELY(script->out.os_errno) ? pfl_buffer_check(&script->out, err) : 0;
}

int pfl_script_add_live(struct pfl_script *script, const struct pfl_record *record,
                        struct pfl_error *err)
{
    if (record->type != PFL_RECORD_SAMPLE)
        return add_other(script, record, err);
    if (!record->event || !record->attr)
        return pfl_fail(err, PFL_INVALID, "the sample has no event");
    struct pfl_weight weight = {record->event, pfl_sample_period(record)};
    const struct pfl_thread *thread = pfl_resolver_focus(script->resolver, record, err);
    return thread ? pfl_script_add(script, &(struct pfl_selected){record, thread, &weight, 1}, err)
                  : PFL_NO_MEMORY;
}

int pfl_script_flush(struct pfl_script *script, struct pfl_error *err)
{
    return pfl_buffer_flush(&script->out, err);
}

struct pfl_quality pfl_script_quality(const struct pfl_script *script)
{
    const struct pfl_reader *reader = script->resolver->reader;
    struct pfl_quality quality = script->quality;
    quality.is_complete = !reader || !pfl_reader_damage(reader, 0);
    if (reader) {
        quality.lost = pfl_reader_losses(reader)->lost;
        quality.throttles = pfl_reader_losses(reader)->throttles;
    }
    return quality;
}

bool pfl_script_module(const struct pfl_script *script, size_t index,
                       struct pfl_profile_module *module)
{
    if (index >= script->modules.count)
        return false;
    const struct shown_module *shown = PFL_TABLE_AT(&script->modules, struct shown_module, index);
    const char *problem = pfl_binary_problem(shown->binary);
    *module = (struct pfl_profile_module){
        .path = shown->module->path,
        .name = shown->module->name,
        .problem = problem ? problem : pfl_binary_warning(shown->binary),
        .build_id = pfl_history_identify(script->resolver->history, shown->module).build_id,
        .kind = shown->module->kind,
        .status = pfl_binary_status(shown->binary),
    };
    return true;
}
