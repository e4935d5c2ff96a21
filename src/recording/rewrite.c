/* Rewriting: the order of the work, and the loop. */
#include "base/options.h"
#include "file/header.h"
#include "recording/rewriter.h"

#include <stdlib.h>

enum {
    ROUND_SIZE = 256 << 10,
    /* Of an input whose rounds are kept, and of a round that waits for deferred call chains. */
    LARGEST_ROUND = 16 << 20,
};

/* 1 if the first round is over LARGEST_ROUND, as in a large file without rounds; 0; or a cause. */
static int begins_with_large_round(const struct pfl_stream *stream, struct pfl_error *err)
{
    const struct pfl_source *source = stream->feeds.items[0].source;
    if (!source->reopen)
        return 0;
    struct pfl_source *scout = source->reopen(source, err);
    if (!scout)
        return err->cause;
    uint64_t total = 0;
    for (ptrdiff_t size; total <= LARGEST_ROUND && (size = scout->fill(scout, NULL)) > 0;) {
        uint32_t type = pfl_header_load(scout->window->at, stream->swap).type;
        if (type == PFL_RECORD_FINISHED_ROUND)
            break;
        total += pfl_is_kernel_type(type) ? (uint64_t)size : 0;
        pfl_window_skip(scout->window, (size_t)size);
    }
    scout->close(scout);
    return total > LARGEST_ROUND;
}

/* 1, 0 or a cause. File order is the faster, and changes nothing. */
static int needs_time_order(const struct pfl_rewriter *rewriter, struct pfl_error *err)
{
    const struct pfl_reader *reader = rewriter->reader;
    if (rewriter->options.filter || rewriter->options.embeds_symbols ||
        reader->stream.feeds.count != 1)
        return 1;
    for (size_t i = 0; rewriter->options.compatible && i < pfl_reader_event_count(reader); i++) {
        if (pfl_reader_event(reader, i)->attr.defer_callchain)
            return 1;
    }
    return begins_with_large_round(&reader->stream, err);
}

static int prepare(struct pfl_rewriter *rewriter, int fd, struct pfl_error *err)
{
    struct pfl_reader *reader = rewriter->reader;
    int is_sorted = needs_time_order(rewriter, err);
    if (is_sorted < 0)
        return is_sorted;
    rewriter->keeps_rounds = !is_sorted;
    reader->options.order = reader->stream.order = is_sorted ? PFL_ORDER_TIME : PFL_ORDER_FILE;
    rewriter->selector = pfl_selector_open(reader, rewriter->options.filter, err);
    if (!rewriter->selector)
        return err->cause;
    if (rewriter->selector->filter)
        rewriter->cut = pfl_cut_of(rewriter->selector);
    if (rewriter->options.embeds_symbols && pfl_rewriter_begin_embedding(rewriter, err) < 0)
        return err->cause;

    struct pfl_writer_options options = {sizeof options, rewriter->options.format,
                                         rewriter->options.zstd_level, .manual_rounds = true};
    rewriter->writer = pfl_writer_open_fd(fd, &options, err);
    return rewriter->writer ? pfl_rewriter_carry_events(rewriter, err) : err->cause;
}

/* A pipe tells of its features as it goes, and a file can wait for them all. */
static bool features_go_last(const struct pfl_rewriter *rewriter)
{
    return rewriter->reader->container.format == PFL_PIPE_FORMAT &&
           rewriter->options.format == PFL_FILE_FORMAT;
}

static bool is_part_of_header(uint32_t type)
{
    return (type >= PFL_RECORD_HEADER_ATTR && type <= PFL_RECORD_HEADER_BUILD_ID) ||
           type == PFL_RECORD_HEADER_FEATURE;
}

/* Build ids and mended formats are written whole each time, however little is new. So if they come
 * more than once, they wait for the end. */
static int follow_feature(struct pfl_rewriter *rewriter, uint32_t id, struct pfl_error *err)
{
    bool is_whole = id == PFL_FEATURE_BUILD_ID || (id == PFL_FEATURE_TRACING_DATA &&
                                                   rewriter->reader->metadata.is_tracing_damaged);
    return is_whole && rewriter->whole_counts[id]++ ? 0
                                                    : pfl_rewriter_carry_feature(rewriter, id, err);
}

/* The reader has absorbed this record, and the writer makes its own. */
static int follow_header(struct pfl_rewriter *rewriter, const struct pfl_record *record,
                         struct pfl_error *err)
{
    if (record->file_offset < rewriter->reader->preamble_end)
        return 0;
    if (record->type == PFL_RECORD_HEADER_ATTR)
        return pfl_rewriter_carry_events(rewriter, err);
    if (features_go_last(rewriter))
        return 0;
    if (record->type == PFL_RECORD_HEADER_TRACING_DATA)
        return follow_feature(rewriter, PFL_FEATURE_TRACING_DATA, err);
    if (record->type != PFL_RECORD_HEADER_FEATURE)
        return pfl_rewriter_convert(rewriter, err);
    const struct pfl_header_feature *feature = &record->header_feature;
    return pfl_carries_feature(feature) ? follow_feature(rewriter, (uint32_t)feature->feature, err)
                                        : 0;
}

static int carry_record(struct pfl_rewriter *rewriter, struct pfl_error *err)
{
    const struct pfl_record *record = rewriter->selector->selected.record;
    bool is_filtered = rewriter->selector->filter;
    int is_kept = is_filtered ? pfl_cut_keeps(&rewriter->cut, err) : 1;
    if (is_kept <= 0)
        return is_kept;
    if (PFL_UNLIKELY(record->type == PFL_RECORD_FINISHED_ROUND && !rewriter->keeps_rounds))
        return 0;
    if (PFL_UNLIKELY(is_part_of_header(record->type)))
        return follow_header(rewriter, record, err);
    if (PFL_UNLIKELY(record->foreign || rewriter->options.compatible ||
                     rewriter->options.embeds_symbols ||
                     (is_filtered && record->sample.fields & PFL_SAMPLE_READ)))
        return pfl_rewriter_convert(rewriter, err);
    return pfl_rewriter_emit(rewriter, record->bytes, err);
}

/* A sample that waits will be written after later ones, so the round stays open for it. */
static bool is_round_full(const struct pfl_rewriter *rewriter)
{
    return !rewriter->keeps_rounds &&
           rewriter->round_size >= (rewriter->waiting_count ? LARGEST_ROUND : ROUND_SIZE);
}

static int carry_records(struct pfl_rewriter *rewriter, struct pfl_error *err)
{
    int status;
    while ((status = pfl_selector_step(rewriter->selector, err)) > 0) {
        status = carry_record(rewriter, err);
        if (PFL_UNLIKELY(is_round_full(rewriter) && status == 0)) {
            rewriter->round_size = 0;
            status = pfl_writer_end_round(rewriter->writer, err);
        }
        if (PFL_UNLIKELY(status < 0))
            return status;
    }
    return status < 0 && !pfl_is_damage(status) ? status : pfl_rewriter_end_records(rewriter, err);
}

static int rewrite(struct pfl_rewriter *rewriter, struct pfl_error *err)
{
    int status = features_go_last(rewriter) ? 0 : pfl_rewriter_carry_features(rewriter, err);
    if (status == 0)
        status = carry_records(rewriter, err);
    for (uint32_t id = 0; status == 0 && id < PFL_COUNT(rewriter->whole_counts); id++) {
        if (rewriter->whole_counts[id] > 1)
            status = pfl_rewriter_carry_feature(rewriter, id, err);
    }
    if (status == 0 && features_go_last(rewriter))
        status = pfl_rewriter_carry_features(rewriter, err);
    if (status == 0 && rewriter->options.embeds_symbols)
        status = pfl_rewriter_end_embedding(rewriter, err);
    if (status < 0)
        return status;

    if (rewriter->cut.has_traces)
        pfl_rewriter_notice(rewriter, "the filter applies to samples; the AUX traces stay whole");
    if (rewriter->reader->container.kallsyms && !rewriter->options.embeds_symbols)
        pfl_rewriter_notice(rewriter, "the output does not hold %s, which names the kernel's code",
                            rewriter->reader->container.kallsyms);
    return pfl_writer_finish(rewriter->writer, err);
}

int pfl_rewrite(struct pfl_reader *reader, int fd, const struct pfl_rewrite_options *options,
                struct pfl_error *err)
{
    struct pfl_rewriter rewriter = {.reader = reader};
    struct pfl_error failure;
    int status = pfl_options_copy(&rewriter.options, sizeof rewriter.options, options, &failure);
    if (status == 0)
        status = prepare(&rewriter, fd, &failure);
    if (status == 0)
        status = rewrite(&rewriter, &failure);

    pfl_writer_close(rewriter.writer);
    pfl_deferred_free(&rewriter.deferred);
    pfl_cut_free(&rewriter.cut);
    pfl_embedder_free(&rewriter.embedder);
    pfl_resolver_free(&rewriter.resolver);
    pfl_selector_close(rewriter.selector);
    pfl_table_free(&rewriter.dropped_types);
    pfl_buffer_close(&rewriter.encoded, NULL);
    free(rewriter.raw.items);
    free(rewriter.chain.items);
    return status < 0 ? pfl_error_copy(err, &failure) : 0;
}
