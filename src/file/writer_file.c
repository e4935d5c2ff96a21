/* The file format: header, ids, attrs, records, the table of features, features. */
#include "codec/attr.h"
#include "file/writer.h"

static void encode_header(struct pfl_writer *writer, uint8_t bytes[FILE_HEADER_SIZE])
{
    struct wire wire = wire_encoder(bytes, FILE_HEADER_SIZE, false);
    pfl_file_header_layout(&wire, &writer->header);
}

static void announce(struct file_header *header, uint32_t feature)
{
    header->features[feature / 64] |= UINT64_C(1) << feature % 64;
}

static void put_section(struct pfl_sink *sink, struct file_section section)
{
    uint8_t bytes[SECTION_SIZE];
    struct wire wire = wire_encoder(bytes, sizeof bytes, false);
    pfl_section_layout(&wire, &section);
    pfl_sink_put(sink, bytes, sizeof bytes);
}

/* Enters in the header where put_events() will put the attrs, if it begins at `offset`. */
static void place_events(struct pfl_writer *writer, uint64_t offset)
{
    uint64_t attr_size = PFL_ATTR_SIZE_MIN;
    for (size_t i = 0; i < writer->events.list.count; i++) {
        attr_size = PFL_MAX(attr_size, writer->events.list.items[i]->attr.size);
        offset += writer->events.list.items[i]->id_count * sizeof(uint64_t);
    }
    struct file_header *header = &writer->header;
    header->attr_entry_size = attr_size + SECTION_SIZE;
    header->attrs =
        (struct file_section){offset, writer->events.list.count * header->attr_entry_size};
}

static void put_events(struct pfl_writer *writer)
{
    struct pfl_event *const *events = writer->events.list.items;
    struct file_section ids = {writer->sink.offset, 0};
    writer->written_event_count = writer->events.list.count;
    for (size_t i = 0; i < writer->written_event_count; i++)
        pfl_sink_put(&writer->sink, events[i]->ids, events[i]->id_count * sizeof(uint64_t));

    for (size_t i = 0; i < writer->written_event_count; i++) {
        uint8_t attr[PFL_ATTR_SIZE_MAX];
        struct wire wire = wire_encoder(attr, sizeof attr, false);
        pfl_attr_layout(&wire, &events[i]->attr,
                        (size_t)writer->header.attr_entry_size - SECTION_SIZE);
        pfl_sink_put(&writer->sink, attr, wire_used(&wire));
        ids = (struct file_section){ids.offset + ids.size, events[i]->id_count * sizeof(uint64_t)};
        put_section(&writer->sink, ids);
    }
}

/* A header that announces features and no records is the sign of an unfinished file. */
static int begin(struct pfl_writer *writer, struct pfl_error *err)
{
    struct file_header *header = &writer->header;
    *header = (struct file_header){.magic = PERFILE2, .size = FILE_HEADER_SIZE};
    announce(header, PFL_FEATURE_EVENT_DESC);
    place_events(writer, FILE_HEADER_SIZE);
    header->data.offset = header->attrs.offset + header->attrs.size;

    uint8_t bytes[FILE_HEADER_SIZE];
    encode_header(writer, bytes);
    pfl_sink_put(&writer->sink, bytes, sizeof bytes);
    put_events(writer);
    int status = writer->options.describes_early ? pfl_writer_put_preamble(writer, err) : 0;
    writer->preamble_size = writer->sink.offset - header->data.offset;
    return status;
}

static int wait_for_the_end(struct pfl_writer *writer, struct pfl_error *err)
{
    (void)writer;
    (void)err;
    return 0;
}

static int describe(struct pfl_writer *writer, struct pfl_error *err)
{
    struct pfl_feature index = {PFL_FEATURE_AUXTRACE,
                                .aux_index = {writer->aux_index.items, writer->aux_index.count}};
    struct pfl_feature times = pfl_writer_times(writer);
    int status = pfl_writer_describe_events(writer, err);
    if (status == 0)
        status = pfl_writer_store(writer, &times, err);
    if (status == 0)
        status = pfl_writer_describe_compression(writer, err);
    if (status == 0 && (writer->has_traces || index.aux_index.count))
        status = pfl_writer_store(writer, &index, err);
    return status;
}

static void put_features(struct pfl_writer *writer)
{
    const struct stored_feature *features = writer->features;
    uint64_t offset = writer->sink.offset;
    for (uint32_t id = 0; id < PFL_FEATURE_LIMIT; id++)
        offset += features[id].is_set ? SECTION_SIZE : 0;
    for (uint32_t id = 0; id < PFL_FEATURE_LIMIT; id++) {
        if (!features[id].is_set)
            continue;
        announce(&writer->header, id);
        put_section(&writer->sink, (struct file_section){offset, features[id].unwritten.size});
        offset += features[id].unwritten.size;
    }
    for (uint32_t id = 0; id < PFL_FEATURE_LIMIT; id++)
        pfl_sink_put(&writer->sink, features[id].unwritten.bytes, features[id].unwritten.size);
}

static int end(struct pfl_writer *writer, struct pfl_error *err)
{
    struct file_header *header = &writer->header;
    int status = 0;
    /* Other readers do not expect those records in a file, and the features now say the same. */
    header->data.offset += writer->preamble_size;
    /* perf takes any file without records for an unfinished one. */
    if (pfl_sink_settle(&writer->sink) == header->data.offset)
        status =
            pfl_writer_put(writer, &(struct pfl_record){.type = PFL_RECORD_FINISHED_ROUND}, err);
    if (status == 0)
        status = describe(writer, err);
    if (status < 0)
        return status;
    header->data.size = writer->sink.offset - header->data.offset;
    put_features(writer);

    /* Events that came late have no room before the records. */
    if (writer->written_event_count < writer->events.list.count) {
        place_events(writer, writer->sink.offset);
        put_events(writer);
    }
    uint8_t bytes[FILE_HEADER_SIZE];
    encode_header(writer, bytes);
    pfl_sink_patch(&writer->sink, writer->start, bytes, sizeof bytes);
    return 0;
}

const struct pfl_framing pfl_file_framing = {pfl_encode_feature, begin, wait_for_the_end, end};
