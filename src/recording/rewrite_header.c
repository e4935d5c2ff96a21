/* Rewriting: the events and the features. */
#include "file/writer.h"
#include "recording/rewriter.h"

#include <perflens/tracepoint.h>

#include <inttypes.h>
#include <stdarg.h>
#include <stdlib.h>

void pfl_rewriter_notice(const struct pfl_rewriter *rewriter, const char *format, ...)
{
    char sentence[640];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(sentence, sizeof sentence, format, arguments);
    va_end(arguments);
    if (rewriter->options.notice)
        rewriter->options.notice(rewriter->options.context, sentence);
}

int pfl_rewriter_refuse(int status, enum pfl_cause cause, struct pfl_error *err)
{
    if (status >= 0 || status == PFL_SYSTEM || status == PFL_NO_MEMORY || status == PFL_UNSUPPORTED)
        return status;
    return err->cause = cause;
}

int pfl_rewriter_carry_events(struct pfl_rewriter *rewriter, struct pfl_error *err)
{
    int status = 0;
    while (status == 0 && rewriter->event_count < pfl_reader_event_count(rewriter->reader)) {
        struct pfl_event event = *pfl_reader_event(rewriter->reader, rewriter->event_count++);
        pfl_embedder_change_attr(&rewriter->embedder, &event.attr);
        if (rewriter->options.compatible && pfl_trim_attr(&event.attr))
            pfl_rewriter_notice(rewriter, "dropped the settings of %s that are newer than perf 6.1",
                                event.name);
        status = pfl_writer_add_event(rewriter->writer, &event, err);
    }
    return pfl_rewriter_refuse(status, PFL_LIMIT, err);
}

/* Takes over `bytes`, which may be NULL after a failure. */
static int set_tracing_data(struct pfl_writer *writer, uint8_t *bytes, size_t size,
                            struct pfl_error *err)
{
    struct pfl_feature feature = {PFL_FEATURE_TRACING_DATA, .tracing_data = {bytes, size}};
    int status = bytes ? pfl_tracing_convert(bytes, size, PFL_NATIVE_ENDIAN, err) : err->cause;
    if (status == 0)
        status = pfl_writer_set_feature(writer, &feature, err);
    free(bytes);
    return status;
}

static int set_feature(struct pfl_writer *writer, const struct pfl_feature *feature,
                       struct pfl_error *err)
{
    if (feature->id != PFL_FEATURE_TRACING_DATA || !feature->foreign || !feature->tracing_data.size)
        return pfl_writer_set_feature(writer, feature, err);
    size_t size = feature->tracing_data.size;
    uint8_t *copy = malloc(size);
    return copy
               ? set_tracing_data(writer, memcpy(copy, feature->tracing_data.data, size), size, err)
               : pfl_fail_memory(err);
}

/* Whether the writer's own version of a feature is the one to have. */
static bool is_remade(const struct pfl_rewriter *rewriter, const struct pfl_feature *feature)
{
    if (feature->id == PFL_FEATURE_EMBEDDED_SYMBOLS)
        return rewriter->options.embeds_symbols;
    if (feature->id != PFL_FEATURE_SAMPLE_TIME)
        return feature->id == PFL_FEATURE_EVENT_DESC || pfl_feature_describes_layout(feature->id);
    /* A pipe's readers want it first, and the writer can tell it only last. */
    bool has_begun = pfl_writer_size(rewriter->writer) > 0;
    return has_begun || rewriter->selector->filter || feature->is_opaque ||
           !feature->sample_times.last;
}

/* These say why a feature is not written, or give NULL. */

static const char *objection_to_symbols(const struct pfl_rewriter *rewriter)
{
    if (!pfl_reader_embedded_symbols(rewriter->reader))
        return "they are damaged";
    if (rewriter->options.format == PFL_PIPE_FORMAT)
        return "perf rejects them in a pipe";
    return rewriter->options.compatible
               ? "perf inject 6.1 crashes on them; --embed-symbols keeps them"
               : NULL;
}

static const char *objection_to(const struct pfl_rewriter *rewriter,
                                const struct pfl_feature *feature)
{
    bool is_old = feature->id < FIRST_INCOMPATIBLE_FEATURE && pfl_feature_name(feature->id);
    if (is_old && feature->is_opaque && feature->unknown.size)
        return "it is damaged";
    if (!is_old && rewriter->options.compatible && rewriter->options.format == PFL_PIPE_FORMAT)
        return "perf 6.1 rejects it in a pipe";
    return NULL;
}

typedef PFL_VECTOR(struct pfl_tracepoint *) tracepoint_list;

/* A format with only the fields that begin every tracepoint's samples. */
static int add_stand_in(tracepoint_list *list, uint64_t id, const struct pfl_tracing *like,
                        struct pfl_error *err)
{
    struct pfl_tracepoint_options options = {.size = sizeof options};
    if (like->count) {
        options.foreign = like->byte_order != PFL_NATIVE_ENDIAN;
        options.long_size = like->long_size;
    }
    char text[512];
    int size =
        snprintf(text, sizeof text,
                 "name: id_%" PRIu64 "\nID: %" PRIu64 "\nformat:\n"
                 "\tfield:unsigned short common_type;\toffset:0;\tsize:2;\tsigned:0;\n"
                 "\tfield:unsigned char common_flags;\toffset:2;\tsize:1;\tsigned:0;\n"
                 "\tfield:unsigned char common_preempt_count;\toffset:3;\tsize:1;\tsigned:0;\n"
                 "\tfield:int common_pid;\toffset:4;\tsize:4;\tsigned:1;\n"
                 "\n\nprint fmt: \"\"\n",
                 id, id);
    if (!PFL_VECTOR_RESERVE(list, list->count + 1))
        return pfl_fail_memory(err);
    list->items[list->count] = pfl_tracepoint_parse("unknown", text, (size_t)size, &options, err);
    return list->items[list->count++] ? 0 : err->cause;
}

/* perf opens no recording that lacks the format of one of its tracepoints. Those that could be read
 * are kept. */
static int mend_tracing_data(struct pfl_rewriter *rewriter, struct pfl_error *err)
{
    struct pfl_tracing tracing = rewriter->reader->metadata.tracing;
    size_t event_count = pfl_reader_event_count(rewriter->reader), count = 0;
    const struct pfl_tracepoint **formats =
        calloc(event_count + 1, sizeof(const struct pfl_tracepoint *));
    tracepoint_list stand_ins = {0};
    int status = formats ? 0 : pfl_fail_memory(err);
    for (size_t i = 0; i < event_count && status == 0; i++) {
        const struct pfl_event *event = pfl_reader_event(rewriter->reader, i);
        if (event->tracepoint)
            formats[count++] = event->tracepoint;
        else if (event->attr.type == PFL_TYPE_TRACEPOINT &&
                 (status = add_stand_in(&stand_ins, event->attr.config, &tracing, err)) == 0)
            formats[count++] = stand_ins.items[stand_ins.count - 1];
    }
    if (status == 0 && count) {
        size_t size = 0;
        tracing.size = sizeof tracing;
        tracing.tracepoints = formats;
        tracing.count = count;
        uint8_t *bytes = pfl_tracing_encode(&tracing, &size, err);
        status = set_tracing_data(rewriter->writer, bytes, size, err);
    }
    if (stand_ins.count)
        pfl_rewriter_notice(rewriter,
                            "the tracepoints' formats are missing for %zu of the events; each now "
                            "has one without fields",
                            stand_ins.count);
    for (size_t i = 0; i < stand_ins.count; i++)
        pfl_tracepoint_free(stand_ins.items[i]);
    free(stand_ins.items);
    free(formats);
    return pfl_rewriter_refuse(status, PFL_LIMIT, err);
}

int pfl_rewriter_carry_feature(struct pfl_rewriter *rewriter, uint32_t id, struct pfl_error *err)
{
    const struct pfl_feature *feature = pfl_reader_feature(rewriter->reader, id);
    if (!feature || is_remade(rewriter, feature))
        return 0;
    if (id == PFL_FEATURE_TRACING_DATA && rewriter->reader->metadata.is_tracing_damaged)
        return mend_tracing_data(rewriter, err);
    bool is_ours = pfl_is_embedded_section(id, feature->unknown);
    const char *objection =
        is_ours ? objection_to_symbols(rewriter) : objection_to(rewriter, feature);
    if (!objection) {
        int status =
            pfl_rewriter_refuse(set_feature(rewriter->writer, feature, err), PFL_UNSUPPORTED, err);
        if (status != PFL_UNSUPPORTED || !rewriter->options.compatible)
            return status;
        objection = err->detail;
    }
    pfl_rewriter_notice(rewriter, "dropped %s: %s",
                        is_ours ? "the embedded symbols" : pfl_feature_title(id).text, objection);
    return 0;
}

int pfl_rewriter_carry_features(struct pfl_rewriter *rewriter, struct pfl_error *err)
{
    int status = 0;
    for (uint32_t id = 0; id < PFL_FEATURE_LIMIT && status == 0; id++)
        status = pfl_rewriter_carry_feature(rewriter, id, err);
    if (status == 0 && pfl_reader_damage(rewriter->reader, 0) &&
        !pfl_reader_tracing_data(rewriter->reader))
        status = mend_tracing_data(rewriter, err);
    return status;
}
