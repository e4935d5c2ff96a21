/* One line of JSON for each sample, written as it is read. What depends only on a frame, an event
 * or a thread is made into text once, and then copied. */
#include "base/clock.h"
#include "base/text.h"
#include "export/fields.h"
#include "export/gzip.h"
#include "export/own_fields.h"
#include "profile/labels.h"
#include "profile/namer.h"

#include <perflens/interchange.h>

#include <stdlib.h>

enum {
    GZIP_MEMBER_SIZE = 1 << 20,
    FRACTION_AT = sizeof "2000-01-01T00:00:00." - 1,
    FRACTION_DIGITS = 9,
};

/* Each has no data until it is needed. */
struct frame_text {
    struct pfl_bytes element; /* of "frames" */
    struct pfl_bytes members; /* of a row that was sampled there */
};

/* The members that a thread's samples of one event share. */
struct context {
    struct context_key {
        uint64_t comm, ids, event;
    } key;
    struct pfl_bytes members;
};

struct jsonl {
    struct pfl_namer namer;
    struct pfl_buffer out;
    struct pfl_pool texts;
    PFL_VECTOR(struct frame_text) frames; /* by the profile's index */
    struct pfl_table contexts;
    struct pfl_buffer draft, label;
    uint64_t second; /* that `wall_time` is in, + 1 */
    char wall_time[PFL_WALL_TIME_SIZE];
    bool out_of_memory;
};

/* A text has no data if memory ran out. */
static void add_bytes(struct pfl_buffer *out, struct pfl_bytes text)
{
    if (text.data)
        pfl_buffer_add(out, text.data, text.size);
}

static struct pfl_bytes keep_draft(struct jsonl *jsonl)
{
    struct pfl_buffer *draft = &jsonl->draft;
    int32_t id = draft->os_errno ? -1 : pfl_pool_intern(&jsonl->texts, draft->bytes, draft->size);
    draft->size = 0;
    jsonl->out_of_memory |= id < 0;
    return id < 0 ? (struct pfl_bytes){NULL, 0} : pfl_pool_at(&jsonl->texts, (size_t)id);
}

static struct pfl_fields members_in(struct pfl_buffer *out)
{
    return (struct pfl_fields){.out = out, .notation = PFL_JSON, .needs_separator = true};
}

static const char *label_of(struct jsonl *jsonl, const struct pfl_profile_frame *frame,
                            uint32_t function)
{
    jsonl->label.size = 0;
    pfl_add_frame_label(&jsonl->label, jsonl->namer.profile, frame, function);
    const char *label = pfl_buffer_text(&jsonl->label);
    jsonl->out_of_memory |= !label;
    return label;
}

static PFL_NOINLINE void make_text(struct jsonl *jsonl, uint32_t index, bool as_sampled)
{
    const struct pfl_profile_frame *frame = pfl_frame_at(jsonl->namer.profile, index);
    struct pfl_fields fields = members_in(&jsonl->draft);
    if (!as_sampled) {
        fields.needs_separator = false;
        pfl_fields_text(&fields, NULL, label_of(jsonl, frame, frame->function));
        pfl_buffer_char(&jsonl->draft, ',');
        jsonl->frames.items[index].element = keep_draft(jsonl);
        return;
    }
    pfl_fields_text(&fields, "symbol", label_of(jsonl, frame, frame->symbol));
    pfl_fields_text(&fields, "dso",
                    pfl_function_at(jsonl->namer.profile, frame->symbol)->module_name);
    pfl_fields_text(&fields, "file", frame->file);
    if (frame->line)
        pfl_fields_count(&fields, "line", frame->line);
    jsonl->frames.items[index].members = keep_draft(jsonl);
}

PFL_INLINE void add_frame(struct jsonl *jsonl, uint32_t index, bool as_sampled)
{
    const struct frame_text *texts = &jsonl->frames.items[index];
    const struct pfl_bytes *text = as_sampled ? &texts->members : &texts->element;
    if (PFL_UNLIKELY(!text->data))
        make_text(jsonl, index, as_sampled);
    add_bytes(&jsonl->out, *text);
}

static const struct pfl_place *place_of(struct jsonl *jsonl, const struct pfl_frame *frame)
{
    const struct pfl_place *place =
        pfl_namer_place(&jsonl->namer, frame->module, frame->offset - frame->is_return_address);
    while (place && jsonl->frames.count < jsonl->namer.profile->frames.count) {
        if (!PFL_VECTOR_PUSH(&jsonl->frames, (struct frame_text){{NULL, 0}, {NULL, 0}}))
            return NULL;
    }
    return place;
}

PFL_INLINE bool add_mapped(struct jsonl *jsonl, const struct pfl_frame *frame)
{
    struct pfl_namer *namer = &jsonl->namer;
    const struct pfl_place *place = place_of(jsonl, frame);
    if (!place)
        return false;
    namer->profile->quality.frames[place->naming]++;
    for (size_t i = place->count; i-- > 0;)
        add_frame(jsonl, namer->frames.items[place->first + i], false);
    return true;
}

/* These are mostly garbage that never comes again, so nothing is kept of them. */
static void add_unmapped(struct jsonl *jsonl, const struct pfl_frame *frame)
{
    jsonl->namer.profile->quality.frames[PFL_UNNAMED_NO_MAPPING]++;
    pfl_buffer_char(&jsonl->out, '"');
    pfl_add_address_label(&jsonl->out, NULL, false, frame->offset - frame->is_return_address);
    pfl_buffer_string(&jsonl->out, "\",");
}

static bool add_stack(struct jsonl *jsonl, const struct pfl_stack *stack)
{
    struct pfl_namer *namer = &jsonl->namer;
    struct pfl_buffer *out = &jsonl->out;
    struct pfl_frame sampled = pfl_sampler_frame(namer->sampler);
    bool has_ip = namer->sampler->sample->record->sample.fields & PFL_SAMPLE_IP;
    const struct pfl_place *place = place_of(jsonl, has_ip ? &sampled : &stack->frames[0]);
    if (!place)
        return false;
    add_frame(jsonl, namer->frames.items[place->first + place->count - 1], true);

    pfl_buffer_string(out, ",\"frames\":[");
    for (size_t i = 0; i < stack->count; i++) {
        if (!stack->frames[i].module)
            add_unmapped(jsonl, &stack->frames[i]);
        else if (!add_mapped(jsonl, &stack->frames[i]))
            return false;
    }
    namer->profile->quality.stacks[stack->end]++;
    /* The buffer drains only to make room, so it still has the last comma. */
    if (stack->end == PFL_STACK_WHOLE)
        out->size -= out->size > 0;
    else
        pfl_buffer_string(out, "\"[truncated]\"");
    pfl_buffer_char(out, ']');
    return true;
}

static bool add_context(struct jsonl *jsonl, const struct pfl_thread *thread, uint32_t event_index)
{
    struct context_key key = {(uintptr_t)thread->comm, (uint64_t)thread->pid << 32 | thread->tid,
                              event_index};
    struct context *context = PFL_TABLE_GET(&jsonl->contexts, struct context, &key);
    if (!context)
        return false;
    if (!context->members.data) {
        const struct pfl_profile_event *event = pfl_event_at(jsonl->namer.profile, event_index);
        struct pfl_fields fields = {.out = &jsonl->draft, .notation = PFL_JSON};
        pfl_fields_object(&fields, NULL);
        pfl_fields_text(&fields, "host",
                        pfl_reader_hostname(jsonl->namer.sampler->selector->reader));
        pfl_fields_text(&fields, "event", event->name);
        pfl_fields_text(&fields, "unit", event->unit);
        pfl_fields_text(&fields, "comm", thread->comm);
        if (thread->pid != PFL_NO_ID)
            pfl_fields_count(&fields, "pid", thread->pid);
        if (thread->tid != PFL_NO_ID)
            pfl_fields_count(&fields, "tid", thread->tid);
        context->members = keep_draft(jsonl);
    }
    add_bytes(&jsonl->out, context->members);
    return true;
}

static void add_time(struct jsonl *jsonl, uint64_t time)
{
    pfl_buffer_string(&jsonl->out, ",\"time\":");
    pfl_buffer_decimal(&jsonl->out, time);
    const struct pfl_clock *clock = pfl_reader_clock(jsonl->namer.sampler->selector->reader);
    if (!clock)
        return;
    uint64_t wall = pfl_wall_time(clock, time), second = wall / PFL_NS_PER_SECOND + 1;
    if (second != jsonl->second)
        pfl_wall_time_text(wall, jsonl->wall_time);
    jsonl->second = second;
    for (size_t i = FRACTION_DIGITS; i-- > 0; wall /= 10)
        jsonl->wall_time[FRACTION_AT + i] = (char)('0' + wall % 10);
    pfl_buffer_string(&jsonl->out, ",\"wall_time\":\"");
    pfl_buffer_string(&jsonl->out, jsonl->wall_time);
    pfl_buffer_char(&jsonl->out, '"');
}

static void add_fields(struct pfl_buffer *out, const struct pfl_record *record)
{
    struct pfl_tracepoint own = pfl_own_fields(record->event->tracepoint);
    struct pfl_fields fields = members_in(out);
    pfl_fields_object(&fields, "fields");
    pfl_tracepoint_visit(&own, record->sample.raw, pfl_fields_add, &fields);
    pfl_fields_end(&fields);
}

static bool add_row(struct jsonl *jsonl, const struct pfl_selected *selected,
                    struct pfl_weight weight, const struct pfl_stack *stack)
{
    struct pfl_namer *namer = &jsonl->namer;
    struct pfl_buffer *out = &jsonl->out;
    const struct pfl_sample *sample = &selected->record->sample;
    if (weight.event->index >= namer->events.count && !pfl_namer_add_events(namer))
        return false;
    uint32_t event = namer->events.items[weight.event->index];
    pfl_event_at(namer->profile, event)->samples++;
    pfl_event_at(namer->profile, event)->period += weight.weight;

    if (!add_context(jsonl, selected->thread, event))
        return false;
    if (sample->fields & PFL_SAMPLE_CPU && sample->cpu != PFL_NO_ID) {
        pfl_buffer_string(out, ",\"cpu\":");
        pfl_buffer_decimal(out, sample->cpu);
    }
    if (sample->fields & PFL_SAMPLE_TIME)
        add_time(jsonl, sample->time);
    pfl_buffer_string(out, ",\"weight\":");
    pfl_buffer_decimal(out, weight.weight);
    if (!add_stack(jsonl, stack))
        return false;
    if (weight.event == selected->record->event && weight.event->tracepoint &&
        sample->fields & PFL_SAMPLE_RAW)
        add_fields(out, selected->record);
    pfl_buffer_string(out, "}\n");
    return !jsonl->out_of_memory;
}

static bool add_rows(struct jsonl *jsonl, const struct pfl_selected *selected)
{
    struct pfl_sampler *sampler = jsonl->namer.sampler;
    struct pfl_frame sampled;
    const struct pfl_stack *stack = &(struct pfl_stack){&sampled, 1, PFL_STACK_WHOLE};
    if (jsonl->namer.profile->options.detail & PFL_WITH_STACKS)
        stack = pfl_sampler_stack(sampler, NULL);
    else
        sampled = pfl_sampler_frame(sampler);
    bool succeeded = stack;
    for (size_t i = 0; succeeded && i < selected->weight_count; i++)
        succeeded = add_row(jsonl, selected, selected->weights[i], stack);
    return succeeded;
}

/* `out` has a file of its own unless the output is gzip. */
static int write_rows(struct jsonl *jsonl, FILE *file, struct pfl_error *err)
{
    struct pfl_buffer *out = &jsonl->out;
    const struct pfl_selected *selected;
    int status;
    while ((status = pfl_sampler_next(jsonl->namer.sampler, &selected, err)) > 0) {
        if (!add_rows(jsonl, selected))
            return pfl_fail_memory(err);
        status = !out->file && out->size >= GZIP_MEMBER_SIZE ? pfl_write_gzip(file, out, err)
                                                             : pfl_buffer_check(out, err);
        if (status < 0)
            return status;
    }
    if (status < 0 && !pfl_is_damage(status))
        return status;
    if (jsonl->namer.sampler->resolver.out_of_memory || !pfl_namer_add_events(&jsonl->namer) ||
        !pfl_namer_finish(&jsonl->namer))
        return pfl_fail_memory(err);
    return out->file ? pfl_buffer_flush(out, err) : pfl_write_gzip(file, out, err);
}

int pfl_write_jsonl(FILE *file, struct pfl_profile *profile, struct pfl_reader *reader,
                    const struct pfl_sampler_options *options, enum pfl_packing packing,
                    struct pfl_error *err)
{
    struct pfl_error failure;
    struct jsonl jsonl = {
        .namer = {.profile = profile, .sampler = pfl_sampler_open(reader, options, &failure)},
        .out.file = packing == PFL_PLAIN ? file : NULL,
    };
    if (!jsonl.namer.sampler)
        return pfl_error_copy(err, &failure);
    profile->omits_parameters = true;
    int status = write_rows(&jsonl, file, err);

    free(jsonl.frames.items);
    pfl_table_free(&jsonl.contexts);
    pfl_pool_free(&jsonl.texts);
    pfl_buffer_close(&jsonl.draft, NULL);
    pfl_buffer_close(&jsonl.label, NULL);
    pfl_buffer_close(&jsonl.out, NULL);
    pfl_namer_free(&jsonl.namer);
    pfl_sampler_close(jsonl.namer.sampler);
    return status;
}
