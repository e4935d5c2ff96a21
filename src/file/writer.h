/* The writer, as its own parts see it. Records are the same in both formats; what surrounds them
 * is a struct pfl_framing. */
#ifndef PFL_FILE_WRITER_H
#define PFL_FILE_WRITER_H

#include "file/encode.h"
#include "file/feature_layout.h"
#include "file/header.h"
#include "file/sink.h"
#include "stream/events.h"

#include <perflens/writer.h>

#define PERFILE2 UINT64_C(0x32454c4946524550)

/* The newest that perf 6.1 takes. */
enum {
    COMPATIBLE_ATTR_SIZE = 128,
    FIRST_INCOMPATIBLE_FEATURE = PFL_FEATURE_CPU_DOMAIN_INFO,
};

struct pfl_framing {
    /* Adds a feature to `buffer` in the form that this format stores. */
    int (*encode_feature)(struct pfl_buffer *buffer, const struct pfl_feature *feature,
                          struct pfl_error *err);
    /* Writes all that comes before the records. */
    int (*begin)(struct pfl_writer *writer, struct pfl_error *err);
    /* Is told of events and features that were added since. */
    int (*catch_up)(struct pfl_writer *writer, struct pfl_error *err);
    int (*end)(struct pfl_writer *writer, struct pfl_error *err);
};

extern const struct pfl_framing pfl_file_framing, pfl_pipe_framing;

enum writer_stage {
    WRITER_NEW,
    WRITER_BEGUN,
    WRITER_FINISHED,
};

struct stored_feature {
    bool is_set;
    struct pfl_buffer unwritten;
};

struct pfl_writer {
    struct pfl_sink sink;
    struct pfl_writer_options options;
    const struct pfl_framing *framing;
    enum writer_stage stage;
    size_t round_size;
    bool has_samples;
    struct pfl_buffer scratch;

    struct pfl_events events; /* each attr.size is what to write */
    size_t written_event_count;
    struct pfl_time_span sample_times; /* first > last while there are none */
    struct stored_feature features[PFL_FEATURE_LIMIT];

    /* For the file format. */
    uint64_t start; /* the descriptor's position at the header */
    struct file_header header;
    uint64_t preamble_size;
    bool has_traces;
    PFL_VECTOR(struct pfl_aux_place) aux_index;
};

/* Stores any feature, also one that callers may not set. */
int pfl_writer_store(struct pfl_writer *writer, const struct pfl_feature *feature,
                     struct pfl_error *err);

/* These store what the writer can tell by itself. */
int pfl_writer_describe_events(struct pfl_writer *writer, struct pfl_error *err);
int pfl_writer_describe_compression(struct pfl_writer *writer, struct pfl_error *err);

/* The SAMPLE_TIME of the samples so far. */
struct pfl_feature pfl_writer_times(const struct pfl_writer *writer);

/* Writes one of perf's own records, outside any round. */
int pfl_writer_put(struct pfl_writer *writer, const struct pfl_record *record,
                   struct pfl_error *err);

/* Writes the events' names and the features so far as the pipe format's records, less those
 * features that are too large for one. They are stored in the form of the file format. */
int pfl_writer_put_preamble(struct pfl_writer *writer, struct pfl_error *err);

static inline struct pfl_array pfl_ids_of(const struct pfl_event *event)
{
    return (struct pfl_array){.data = event->ids, .count = (uint32_t)event->id_count};
}

#endif
