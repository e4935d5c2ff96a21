/* A writer's life, and its records. */
#include "file/writer.h"

#include "base/options.h"
#include "codec/attr.h"
#include "stream/feed.h"

#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

enum {
    ROUND_SIZE = 256 << 10,
};

static int find_start(struct pfl_writer *writer, int fd, struct pfl_error *err)
{
    int flags = fcntl(fd, F_GETFL);
    if (flags < 0)
        return pfl_fail_system(err, "cannot write the output");
    off_t start = lseek(fd, 0, SEEK_CUR);
    if (start < 0 || flags & O_APPEND)
        return pfl_fail(err, PFL_INVALID,
                        "the output cannot seek, as the file format must; use the pipe format");
    writer->start = (uint64_t)start;
    return 0;
}

static int prepare(struct pfl_writer *writer, int fd, const struct pfl_writer_options *options,
                   struct pfl_error *err)
{
    int status = pfl_options_copy(&writer->options, sizeof writer->options, options, err);
    if (status < 0)
        return status;
    bool is_pipe = writer->options.format == PFL_PIPE_FORMAT;
    if (!is_pipe && writer->options.format != PFL_FILE_FORMAT)
        return pfl_fail(err, PFL_INVALID, "only the file and the pipe format can be written");
    writer->framing = is_pipe ? &pfl_pipe_framing : &pfl_file_framing;
    writer->sample_times.first = UINT64_MAX;
    status = is_pipe ? 0 : find_start(writer, fd, err);
    return status < 0 ? status : pfl_sink_open(&writer->sink, fd, writer->options.zstd_level, err);
}

struct pfl_writer *pfl_writer_open_fd(int fd, const struct pfl_writer_options *options,
                                      struct pfl_error *err)
{
    struct pfl_writer *writer = calloc(1, sizeof *writer);
    if ((writer ? prepare(writer, fd, options, err) : pfl_fail_memory(err)) == 0)
        return writer;
    pfl_writer_close(writer);
    return NULL;
}

void pfl_writer_close(struct pfl_writer *writer)
{
    if (!writer)
        return;
    for (size_t id = 0; id < PFL_FEATURE_LIMIT; id++)
        pfl_buffer_close(&writer->features[id].unwritten, NULL);
    pfl_buffer_close(&writer->scratch, NULL);
    pfl_events_free(&writer->events);
    pfl_sink_close(&writer->sink);
    free(writer->aux_index.items);
    free(writer);
}

static int fail_finished(struct pfl_error *err)
{
    return pfl_fail(err, PFL_INVALID, "the recording is already finished");
}

/* A step of the framing that fails may have written a part, so nothing can follow it. */
static int frame(struct pfl_writer *writer, int (*step)(struct pfl_writer *, struct pfl_error *),
                 struct pfl_error *err)
{
    struct pfl_error failure;
    if (step(writer, &failure) < 0 && !writer->sink.failure.cause)
        writer->sink.failure = failure;
    return pfl_sink_check(&writer->sink, err);
}

static PFL_NOINLINE int begin(struct pfl_writer *writer, struct pfl_error *err)
{
    if (writer->stage == WRITER_FINISHED)
        return fail_finished(err);
    writer->stage = WRITER_BEGUN;
    return frame(writer, writer->framing->begin, err);
}

PFL_INLINE int be_ready_for_records(struct pfl_writer *writer, struct pfl_error *err)
{
    return PFL_LIKELY(writer->stage == WRITER_BEGUN) ? 0 : begin(writer, err);
}

static int catch_up(struct pfl_writer *writer, struct pfl_error *err)
{
    return writer->stage == WRITER_BEGUN ? frame(writer, writer->framing->catch_up, err) : 0;
}

static int fail_without_ids(struct pfl_error *err)
{
    return pfl_fail(err, PFL_INVALID,
                    "the events need PFL_SAMPLE_IDENTIFIER, to tell their samples apart");
}

int pfl_writer_add_event(struct pfl_writer *writer, const struct pfl_event *event,
                         struct pfl_error *err)
{
    if (writer->stage == WRITER_FINISHED)
        return fail_finished(err);
    struct pfl_attr attr = event->attr;
    uint32_t least_size = pfl_attr_least_size(&attr);
    attr.size = PFL_MAX(least_size, PFL_MIN(attr.size, COMPATIBLE_ATTR_SIZE));

    uint8_t trial[PFL_ATTR_SIZE_MAX];
    struct wire wire = wire_encoder(trial, sizeof trial, false);
    pfl_attr_layout(&wire, &attr, 0);
    if (wire.fault)
        return pfl_wire_error(&wire, "the attr", err);

    size_t id_offset = writer->events.id_offset;
    if (writer->has_samples && (!id_offset || pfl_sample_id_offset(&attr) != id_offset))
        return fail_without_ids(err);

    struct pfl_array ids = pfl_ids_of(event);
    const char *name = event->name ? pfl_arena_string(&writer->events.arena, event->name) : "";
    int index = name ? pfl_events_add(&writer->events, &attr, &ids, err) : pfl_fail_memory(err);
    if (index < 0)
        return index;
    if (*name)
        writer->events.list.items[index]->name = name;
    return catch_up(writer, err);
}

int pfl_writer_set_feature(struct pfl_writer *writer, const struct pfl_feature *feature,
                           struct pfl_error *err)
{
    if (writer->stage == WRITER_FINISHED)
        return fail_finished(err);
    if (feature->id >= PFL_FEATURE_LIMIT || pfl_feature_describes_layout(feature->id))
        return pfl_fail(err, PFL_INVALID, "%s cannot be set", pfl_feature_title(feature->id).text);
    int status = pfl_writer_store(writer, feature, err);
    return status < 0 ? status : catch_up(writer, err);
}

int pfl_writer_put(struct pfl_writer *writer, const struct pfl_record *record,
                   struct pfl_error *err)
{
    struct pfl_buffer encoded = {0};
    int status = pfl_encode_record(&encoded, record, err);
    pfl_sink_put(&writer->sink, encoded.bytes, encoded.size);
    pfl_buffer_close(&encoded, NULL);
    return status;
}

int pfl_writer_end_round(struct pfl_writer *writer, struct pfl_error *err)
{
    static const struct record_header mark = {PFL_RECORD_FINISHED_ROUND, 0, RECORD_HEADER_SIZE};
    int status = be_ready_for_records(writer, err);
    if (status < 0)
        return status;
    if (writer->round_size)
        pfl_sink_put(&writer->sink, &mark, sizeof mark);
    writer->round_size = 0;
    return pfl_sink_check(&writer->sink, err);
}

/* These two add the records that begin the bytes, and return their size, or a cause. */

PFL_INLINE ptrdiff_t add_kernel_records(struct pfl_writer *writer, const uint8_t *start,
                                        const uint8_t *end)
{
    struct pfl_time_span *times = &writer->sample_times;
    const uint8_t *at = start;
    for (size_t size; at - start < ROUND_SIZE && (size = pfl_plain_record_size(at, end, false));
         at += size) {
        if (pfl_header_load(at, false).type != PFL_RECORD_SAMPLE)
            continue;
        writer->has_samples = true;
        uint64_t time = pfl_events_time(&writer->events, at, size, false, 0);
        if (pfl_is_real_time(time))
            *times =
                (struct pfl_time_span){PFL_MIN(times->first, time), PFL_MAX(times->last, time)};
    }
    pfl_sink_pack(&writer->sink, start, (size_t)(at - start));
    writer->round_size += (size_t)(at - start);
    return at - start;
}

/* Readers look for perf's own records, and their payloads, outside the compressed data. */
static ptrdiff_t add_user_record(struct pfl_writer *writer, const uint8_t *at, const uint8_t *end,
                                 struct pfl_error *err)
{
    uint64_t size = pfl_record_extent(at, (size_t)(end - at), false);
    if (size == 0 || size > (size_t)(end - at))
        return pfl_fail(err, PFL_INVALID, "the bytes to write are not whole records");
    struct record_header header = pfl_header_load(at, false);
    if (pfl_is_compressed_type(header.type))
        return pfl_fail(err, PFL_INVALID, "compressed records cannot be added; add their contents");

    if (header.type == PFL_RECORD_AUXTRACE && writer->options.format == PFL_FILE_FORMAT) {
        struct pfl_aux_place place = {pfl_sink_settle(&writer->sink), header.size};
        if (!PFL_VECTOR_PUSH(&writer->aux_index, place))
            return pfl_fail_memory(err);
    }
    writer->has_traces |= header.type == PFL_RECORD_AUXTRACE_INFO;
    if (header.type == PFL_RECORD_FINISHED_ROUND)
        writer->round_size = 0;
    pfl_sink_put(&writer->sink, at, (size_t)size);
    return (ptrdiff_t)size;
}

int pfl_writer_add_encoded(struct pfl_writer *writer, const void *bytes, size_t size,
                           struct pfl_error *err)
{
    int status = be_ready_for_records(writer, err);
    for (size_t done = 0; status == 0 && done < size;) {
        const uint8_t *at = (const uint8_t *)bytes + done, *end = at + (size - done);
        ptrdiff_t added = pfl_plain_record_size(at, end, false)
                              ? add_kernel_records(writer, at, end)
                              : add_user_record(writer, at, end, err);
        if (PFL_UNLIKELY(added < 0))
            return (int)added;
        done += (size_t)added;
        if (PFL_UNLIKELY(!writer->options.manual_rounds && writer->round_size >= ROUND_SIZE))
            status = pfl_writer_end_round(writer, err);
    }
    return status < 0 ? status : pfl_sink_check(&writer->sink, err);
}

static int check_sample(const struct pfl_writer *writer, const struct pfl_record *record,
                        struct pfl_error *err)
{
    if (!writer->events.list.count)
        return pfl_fail(err, PFL_INVALID, "a sample cannot come before its event");
    if (!writer->events.only && !writer->events.id_offset)
        return fail_without_ids(err);
    if (record->foreign && !pfl_all_zero(record->sample.raw.data, record->sample.raw.size))
        return pfl_fail(err, PFL_UNSUPPORTED, "the sample's RAW data is in foreign byte order");
    return 0;
}

int pfl_writer_add(struct pfl_writer *writer, const struct pfl_record *record,
                   struct pfl_error *err)
{
    struct pfl_record shaped;
    if (!record->attr && pfl_is_kernel_type(record->type) && writer->events.list.count) {
        shaped = *record;
        shaped.attr = &writer->events.list.items[0]->attr;
        record = &shaped;
    }
    writer->scratch.size = 0;
    int status = record->type == PFL_RECORD_SAMPLE ? check_sample(writer, record, err) : 0;
    if (status == 0)
        status = pfl_encode_record(&writer->scratch, record, err);
    return status < 0
               ? status
               : pfl_writer_add_encoded(writer, writer->scratch.bytes, writer->scratch.size, err);
}

int pfl_writer_flush(struct pfl_writer *writer, struct pfl_error *err)
{
    int status = be_ready_for_records(writer, err);
    pfl_sink_flush(&writer->sink);
    return status < 0 ? status : pfl_sink_check(&writer->sink, err);
}

int pfl_writer_finish(struct pfl_writer *writer, struct pfl_error *err)
{
    int status = writer->options.manual_rounds ? be_ready_for_records(writer, err)
                                               : pfl_writer_end_round(writer, err);
    writer->stage = WRITER_FINISHED;
    return status < 0 ? status : frame(writer, writer->framing->end, err);
}

uint64_t pfl_writer_size(const struct pfl_writer *writer)
{
    return writer->sink.offset;
}
