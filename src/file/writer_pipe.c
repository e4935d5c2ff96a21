/* The pipe format: a short header, and then events and features as records among the others. */
#include "file/writer.h"

enum {
    LARGEST_FEATURE = UINT16_MAX - 16,
};

static int encode_build_ids(struct pfl_buffer *buffer, const struct pfl_build_ids *build_ids,
                            struct pfl_error *err)
{
    int status = 0;
    for (size_t i = 0; i < build_ids->count && status == 0; i++) {
        struct pfl_record record = {PFL_RECORD_HEADER_BUILD_ID, build_ids->items[i].misc,
                                    .build_id = build_ids->items[i].entry};
        status = pfl_encode_record(buffer, &record, err);
    }
    return status;
}

static int wrap(struct pfl_buffer *buffer, uint32_t id, struct pfl_bytes bytes,
                struct pfl_error *err)
{
    struct pfl_record record = {PFL_RECORD_HEADER_FEATURE, .header_feature = {id, bytes}};
    if (!pfl_carries_feature(&record.header_feature))
        return 0;
    if (id == PFL_FEATURE_TRACING_DATA)
        record = (struct pfl_record){PFL_RECORD_HEADER_TRACING_DATA, .tracing_data = bytes};
    else if (bytes.size > LARGEST_FEATURE)
        return pfl_fail(err, PFL_LIMIT, "%s has %zu bytes, and the pipe format has room for %d",
                        pfl_feature_title(id).text, bytes.size, LARGEST_FEATURE);
    return pfl_encode_record(buffer, &record, err);
}

static int encode_feature(struct pfl_buffer *buffer, const struct pfl_feature *feature,
                          struct pfl_error *err)
{
    if (feature->id == PFL_FEATURE_BUILD_ID && !feature->is_opaque)
        return encode_build_ids(buffer, &feature->build_ids, err);
    struct pfl_buffer content = {0};
    int status = pfl_encode_feature(&content, feature, err);
    if (status == 0)
        status = wrap(buffer, feature->id, pfl_buffer_bytes(&content), err);
    pfl_buffer_close(&content, NULL);
    return status;
}

static void put_features(struct pfl_writer *writer, uint32_t first_id)
{
    for (uint32_t id = first_id; id < PFL_FEATURE_LIMIT; id++) {
        struct pfl_buffer *records = &writer->features[id].unwritten;
        if (records->size)
            pfl_sink_put(&writer->sink, records->bytes, records->size);
        records->size = 0;
    }
}

static int put_name(struct pfl_writer *writer, const struct pfl_event *event, struct pfl_error *err)
{
    if (!event->id_count)
        return 0;
    struct pfl_record record = {
        PFL_RECORD_EVENT_UPDATE,
        .event_update = {.kind = PFL_UPDATE_NAME, .id = event->ids[0], .text = event->name}};
    return pfl_writer_put(writer, &record, err);
}

int pfl_writer_put_preamble(struct pfl_writer *writer, struct pfl_error *err)
{
    int status = 0;
    for (size_t i = 0; status == 0 && i < writer->events.list.count; i++)
        status = put_name(writer, writer->events.list.items[i], err);
    struct pfl_buffer records = {0};
    for (uint32_t id = 0; status == 0 && id < PFL_FEATURE_LIMIT; id++) {
        if (writer->features[id].is_set)
            status = wrap(&records, id, pfl_buffer_bytes(&writer->features[id].unwritten), err);
        status = status == PFL_LIMIT ? 0 : status;
    }
    pfl_sink_put(&writer->sink, records.bytes, records.size);
    pfl_buffer_close(&records, NULL);
    return status;
}

static int put_event(struct pfl_writer *writer, const struct pfl_event *event, bool with_name,
                     struct pfl_error *err)
{
    struct pfl_record record = {PFL_RECORD_HEADER_ATTR, MISC_END_MARK,
                                .header_attr = {event->attr, pfl_ids_of(event)}};
    /* perf takes the ids behind a short attr for its later fields. */
    record.header_attr.attr.size = PFL_MAX(event->attr.size, COMPATIBLE_ATTR_SIZE);
    int status = pfl_writer_put(writer, &record, err);
    if (status == PFL_INVALID)
        return pfl_fail(err, PFL_LIMIT, "%s has %zu ids, too many for the pipe format", event->name,
                        event->id_count);
    return status == 0 && with_name ? put_name(writer, event, err) : status;
}

/* Names go with the events if EVENT_DESC cannot carry them. */
static int put_events(struct pfl_writer *writer, bool with_names, struct pfl_error *err)
{
    int status = 0;
    while (status == 0 && writer->written_event_count < writer->events.list.count)
        status = put_event(writer, writer->events.list.items[writer->written_event_count++],
                           with_names, err);
    return status;
}

static int catch_up(struct pfl_writer *writer, struct pfl_error *err)
{
    int status = put_events(writer, true, err);
    put_features(writer, 0);
    return status;
}

static int begin(struct pfl_writer *writer, struct pfl_error *err)
{
    uint8_t header[PIPE_HEADER_SIZE];
    struct wire wire = wire_encoder(header, sizeof header, false);
    pfl_file_header_layout(&wire, &(struct file_header){.magic = PERFILE2, .size = sizeof header});
    pfl_sink_put(&writer->sink, header, sizeof header);

    int status = pfl_writer_describe_events(writer, err);
    if (status == 0 || status == PFL_LIMIT)
        status = put_events(writer, status == PFL_LIMIT, err);
    if (status == 0)
        status = pfl_writer_describe_compression(writer, err);
    if (status < 0)
        return status;

    /* Tracing data and build ids follow the end of the list, as they do from perf. */
    struct pfl_record end_of_list = {PFL_RECORD_HEADER_FEATURE,
                                     .header_feature.feature = FIRST_INCOMPATIBLE_FEATURE};
    put_features(writer, PFL_FEATURE_BUILD_ID + 1);
    status = pfl_writer_put(writer, &end_of_list, err);
    put_features(writer, 0);
    return status;
}

static int end(struct pfl_writer *writer, struct pfl_error *err)
{
    struct pfl_feature times = pfl_writer_times(writer);
    struct pfl_buffer content = {0};
    int status = pfl_encode_feature(&content, &times, err);
    struct pfl_record mark = {PFL_RECORD_HEADER_FEATURE, MISC_END_MARK,
                              .header_feature = {times.id, pfl_buffer_bytes(&content)}};
    if (status == 0)
        status = pfl_writer_put(writer, &mark, err);
    pfl_buffer_close(&content, NULL);
    pfl_sink_flush(&writer->sink);
    return status;
}

const struct pfl_framing pfl_pipe_framing = {encode_feature, begin, catch_up, end};
