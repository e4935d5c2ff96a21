/* A reader's life, and what it lends. Opening is in open.c. */
#include "file/reader.h"

#include "base/clock.h"
#include "base/error.h"
#include "base/options.h"
#include "file/lane.h"

#include <inttypes.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

/* A file that is not compressed always fits. */
#define USUAL_MEMORY_LIMIT(file_size) ((UINT64_C(2) << 30) + 16 * (file_size))

static int check_memory(struct pfl_stream *stream, uint64_t overhead, struct pfl_error *err)
{
    const struct pfl_reader *reader = (struct pfl_reader *)stream;
    uint64_t limit = reader->options.memory_limit;
    if (!limit)
        limit = USUAL_MEMORY_LIMIT(reader->supply.total);
    if (reader->supply.buffered + overhead <= limit)
        return 0;
    return pfl_fail(err, PFL_LIMIT,
                    "the records that wait for their turn in time order are over the limit of "
                    "%" PRIu64 " MiB%s",
                    limit >> 20,
                    reader->supply.total ? "" : ": save the pipe to a file, and read that");
}

static int absorb(struct pfl_stream *stream, const struct pfl_record *record, struct pfl_error *err)
{
    struct pfl_reader *reader = (struct pfl_reader *)stream;
    pfl_ending_note(&reader->ending, record);
    if (record->file_offset < reader->preamble_end)
        return 0;
    return pfl_metadata_absorb(&reader->metadata, record, err);
}

struct pfl_reader *pfl_reader_new(const struct pfl_reader_options *options, struct pfl_error *err)
{
    struct pfl_reader_options ours;
    if (pfl_options_copy(&ours, sizeof ours, options, err) < 0)
        return NULL;
    if (ours.order != PFL_ORDER_TIME && ours.order != PFL_ORDER_FILE) {
        (void)pfl_fail(err, PFL_INVALID, "options.order is no enum pfl_order");
        return NULL;
    }
    struct pfl_reader *reader = calloc(1, sizeof *reader);
    if (!reader) {
        (void)pfl_fail_memory(err);
        return NULL;
    }
    reader->options = ours;
    reader->stream.order = ours.order;
    reader->stream.absorb = absorb;
    reader->stream.check_ending = pfl_ending_check;
    reader->stream.check_memory = check_memory;
    reader->metadata.events = &reader->stream.events;
    reader->metadata.damage = &reader->stream.damage;
    reader->supply.progress = ours.progress;
    reader->supply.context = ours.context;
    return reader;
}

void pfl_reader_close(struct pfl_reader *reader)
{
    if (!reader)
        return;
    pfl_stream_close(&reader->stream);
    pfl_supply_free(&reader->supply);
    pfl_metadata_free(&reader->metadata);
    for (size_t i = 0; i < reader->own_fds.count; i++)
        close(reader->own_fds.items[i]);
    free(reader->own_fds.items);
    free(reader);
}

int pfl_reader_own_fd(struct pfl_reader *reader, int fd, struct pfl_error *err)
{
    if (PFL_VECTOR_PUSH(&reader->own_fds, fd))
        return 0;
    close(fd);
    return pfl_fail_memory(err);
}

int pfl_reader_add_medium(struct pfl_reader *reader, int fd, struct pfl_medium *medium,
                          struct pfl_error *err)
{
    struct stat status;
    *medium = (struct pfl_medium){.fd = fd, .size = UINT64_MAX};
    if (fstat(fd, &status) < 0)
        return pfl_fail_system(err, "cannot read");
    if (!S_ISREG(status.st_mode)) {
        medium->already_read = reader->options.already_read;
        return 0;
    }

    off_t position = lseek(fd, 0, SEEK_CUR);
    if (position < 0)
        return pfl_fail_system(err, "cannot seek");
    medium->is_seekable = true;
    medium->start = (uint64_t)position;
    medium->size = (uint64_t)(PFL_MAX(status.st_size, position) - position);

    struct pfl_container *container = &reader->container;
    int64_t modified_ns = pfl_nanoseconds(status.st_mtim);
    container->modified_ns = PFL_MAX(container->modified_ns, modified_ns);
    container->owner = status.st_uid;
    container->size += medium->size;
    reader->supply.total = container->size;
    return 0;
}

/* Mapping pays only where most bytes are never looked at. */
static bool has_stack_dumps(const struct pfl_events *events)
{
    for (size_t i = 0; i < events->list.count; i++) {
        if (events->list.items[i]->attr.sample_type & PFL_SAMPLE_STACK_USER)
            return true;
    }
    return false;
}

int pfl_reader_add_lane(struct pfl_reader *reader, struct pfl_input *input, const char *name,
                        uint64_t promised_end, struct pfl_error *err)
{
    struct pfl_stream *stream = &reader->stream;
    if (input->medium.is_seekable && reader->container.format != PFL_DIRECTORY_FORMAT) {
        input->is_mapped |= reader->options.allow_mapping && has_stack_dumps(&stream->events);
        if (reader->options.use_threads)
            pfl_input_look_ahead(input);
    }

    struct pfl_lane_spec spec = {*input, stream->swap, name, promised_end, &stream->damage};
    *input = (struct pfl_input){0};
    struct pfl_source *source = pfl_lane_open(&spec, err);
    return source ? pfl_stream_add_source(stream, source, err) : PFL_NO_MEMORY;
}

int pfl_reader_next(struct pfl_reader *reader, const struct pfl_record **record,
                    struct pfl_error *err)
{
    return pfl_stream_next(&reader->stream, record, err);
}

const struct pfl_error *pfl_reader_damage(const struct pfl_reader *reader, size_t index)
{
    return pfl_damage_at(&reader->stream.damage, index);
}

const struct pfl_losses *pfl_reader_losses(const struct pfl_reader *reader)
{
    return &reader->stream.loss_count.losses;
}

const struct pfl_time_conv *pfl_reader_time_conv(const struct pfl_reader *reader)
{
    return reader->metadata.time_conv.time_mult ? &reader->metadata.time_conv : NULL;
}

int pfl_reader_tsc(const struct pfl_reader *reader, const struct pfl_record *record, uint64_t *tsc,
                   struct pfl_error *err)
{
    const struct pfl_time_conv *conv = pfl_reader_time_conv(reader);
    if (!pfl_is_real_time(record->sample.time))
        return pfl_fail(err, PFL_INVALID, "the record has no time");
    if (record->attr && record->attr->use_clockid)
        return pfl_fail(err, PFL_INVALID, "the record's time is on another clock than perf's");
    if (!conv)
        return pfl_fail(err, PFL_INVALID, "the recording does not relate its times to the TSC");
    return pfl_time_to_tsc(conv, record->sample.time, tsc, err);
}

size_t pfl_reader_event_count(const struct pfl_reader *reader)
{
    return reader->stream.events.list.count;
}

const struct pfl_event *pfl_reader_event(const struct pfl_reader *reader, size_t index)
{
    return index < pfl_reader_event_count(reader) ? reader->stream.events.list.items[index] : NULL;
}

const struct pfl_event *pfl_reader_event_with_id(const struct pfl_reader *reader, uint64_t id)
{
    return pfl_events_find(&reader->stream.events, id);
}

const struct pfl_container *pfl_reader_container(const struct pfl_reader *reader)
{
    return &reader->container;
}

const struct pfl_feature *pfl_reader_feature(const struct pfl_reader *reader, uint32_t id)
{
    return id < PFL_FEATURE_LIMIT ? reader->metadata.features[id] : NULL;
}

const struct pfl_embedded_symbols *pfl_reader_embedded_symbols(const struct pfl_reader *reader)
{
    return reader->metadata.embedded.summary.version ? &reader->metadata.embedded.summary : NULL;
}

#define DEFINE_ACCESSOR(id, type, name, value)                       \
    type const *pfl_reader_##name(const struct pfl_reader *reader)   \
    {                                                                \
        const struct pfl_feature *feature =                          \
            pfl_metadata_typed(&reader->metadata, PFL_FEATURE_##id); \
        return feature ? (value) : NULL;                             \
    }
#define DEFINE_FEATURE_ACCESSOR(id, type, name) DEFINE_ACCESSOR(id, type, name, &feature->name)
#define DEFINE_TEXT_ACCESSOR(id, name) DEFINE_ACCESSOR(id, char, name, feature->text)

PFL_FEATURES(DEFINE_FEATURE_ACCESSOR)
PFL_TEXT_FEATURES(DEFINE_TEXT_ACCESSOR)
