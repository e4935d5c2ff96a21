/* The features that a writer holds, and those that it makes. */
#include "file/writer.h"

#include <stdlib.h>

enum {
    COMPRESSION_ZSTD = 1,
};

int pfl_writer_store(struct pfl_writer *writer, const struct pfl_feature *feature,
                     struct pfl_error *err)
{
    struct pfl_buffer encoded = {0};
    int status = writer->framing->encode_feature(&encoded, feature, err);
    struct stored_feature *stored = &writer->features[feature->id];
    pfl_buffer_close(status < 0 ? &encoded : &stored->unwritten, NULL);
    if (status == 0)
        *stored = (struct stored_feature){true, encoded};
    return status;
}

int pfl_writer_describe_events(struct pfl_writer *writer, struct pfl_error *err)
{
    size_t count = writer->events.list.count;
    if (writer->features[PFL_FEATURE_EVENT_DESC].is_set)
        return 0;
    struct pfl_event_description *items = calloc(count + 1, sizeof *items);
    if (!items)
        return pfl_fail_memory(err);
    for (size_t i = 0; i < count; i++) {
        const struct pfl_event *event = writer->events.list.items[i];
        items[i] = (struct pfl_event_description){event->attr, event->name, pfl_ids_of(event)};
    }
    struct pfl_feature feature = {PFL_FEATURE_EVENT_DESC, .event_descriptions = {items, count}};
    int status = pfl_writer_store(writer, &feature, err);
    free(items);
    return status;
}

struct pfl_feature pfl_writer_times(const struct pfl_writer *writer)
{
    struct pfl_feature feature = {PFL_FEATURE_SAMPLE_TIME, .sample_times = writer->sample_times};
    if (!feature.sample_times.last)
        feature.sample_times.first = 0;
    return feature;
}

int pfl_writer_describe_compression(struct pfl_writer *writer, struct pfl_error *err)
{
    const struct pfl_sink *sink = &writer->sink;
    if (!sink->zstd)
        return 0;
    uint64_t ratio = (sink->plain_total + sink->packed_total / 2) / PFL_MAX(sink->packed_total, 1);
    struct pfl_feature feature = {
        PFL_FEATURE_COMPRESSED,
        .compression = {.type = COMPRESSION_ZSTD,
                        .level = (uint32_t)writer->options.zstd_level,
                        .ratio = (uint32_t)ratio,
                        .mmap_len = LARGEST_INFLATED_SIZE},
    };
    return pfl_writer_store(writer, &feature, err);
}
