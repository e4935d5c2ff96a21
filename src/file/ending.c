#include "file/ending.h"

#include "base/error.h"
#include "file/header.h"
#include "file/reader.h"

#include <inttypes.h>

void pfl_ending_note(struct pfl_ending *ending, const struct pfl_record *record)
{
    bool is_marked = record->misc == MISC_END_MARK;
    ending->has_finished_init |= record->type == PFL_RECORD_FINISHED_INIT;
    ending->promises_end_mark |= record->type == PFL_RECORD_HEADER_ATTR && is_marked;
    ending->has_end_mark |= record->type == PFL_RECORD_HEADER_FEATURE && is_marked;
}

static void check_end_mark(struct pfl_reader *reader)
{
    if (reader->ending.has_end_mark)
        reader->stream.loss_count.losses.command_is_running = false;
    else
        (void)pfl_fail(pfl_damage_add(&reader->stream.damage), PFL_TRUNCATED,
                       "the recording is cut short: it lacks the mark with which perflens ends a "
                       "pipe");
}

/* `perf record` closes each pass over its rings with a FINISHED_ROUND. When `perf inject` sorts, it
 * puts all of those before the samples, or drops them if it is given --jit, which needs -k. Other
 * writers need not close their last round. */
static bool closes_its_rounds(const struct pfl_reader *reader)
{
    const struct pfl_event *event = pfl_reader_event(reader, 0);
    if (!reader->ending.has_finished_init || !event ||
        !pfl_reader_feature(reader, PFL_FEATURE_VERSION))
        return false;
    return reader->stream.last_round_offset ? reader->stream.has_closed_round
                                            : !event->attr.use_clockid;
}

static void check_last_round(struct pfl_reader *reader)
{
    struct pfl_stream *stream = &reader->stream;
    uint64_t last = stream->other_offset;
    if (pfl_is_ring_time(stream->sample.sample.time))
        last = PFL_MAX(last, stream->sample.file_offset);
    if (last > stream->last_round_offset && closes_its_rounds(reader))
        (void)pfl_fail_at(pfl_damage_add(&stream->damage), PFL_TRUNCATED, last,
                          "the recording is cut short: no FINISHED_ROUND follows the record at "
                          "byte %" PRIu64,
                          last);
}

static void check_directory(struct pfl_reader *reader)
{
    struct pfl_stream *stream = &reader->stream;
    const struct pfl_time_span *span = pfl_reader_sample_times(reader);
    if (span && stream->latest_sample_time < span->last)
        (void)pfl_fail(pfl_damage_add(&stream->damage), PFL_TRUNCATED,
                       "a part of the directory is cut short or missing: the samples end %" PRIu64
                       " ns before the last one that the header tells of",
                       span->last - stream->latest_sample_time);
}

void pfl_ending_check(struct pfl_stream *stream)
{
    struct pfl_reader *reader = (struct pfl_reader *)stream;
    if (stream->damage.count)
        return;
    if (reader->container.format == PFL_PIPE_FORMAT && reader->ending.promises_end_mark)
        check_end_mark(reader);
    else if (reader->container.format == PFL_PIPE_FORMAT)
        check_last_round(reader);
    else if (reader->container.format == PFL_DIRECTORY_FORMAT)
        check_directory(reader);
}
