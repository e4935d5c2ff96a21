/* Writing perf.data: the file or the pipe format, compressed or not, in native byte order.
 *
 * Add the events, then records, then finish. Features may be set at any time. Memory does not grow
 * with the records, but for 16 bytes for each AUXTRACE.
 *
 * A file is written in place, header and events first. If the writer of a file or a pipe dies, a
 * reader recovers every record up to the last pfl_writer_flush(), at least, and reports damage.
 *
 * Any call may fail with PFL_SYSTEM, for a write, or with PFL_NO_MEMORY. A failed write sticks. */
#ifndef PERFLENS_WRITER_H
#define PERFLENS_WRITER_H

#include "file.h"

PFL_BEGIN_API

struct pfl_writer_options {
    size_t size;
    enum pfl_format format; /* PFL_FILE_FORMAT or PFL_PIPE_FORMAT */
    int zstd_level;         /* from 1 to 22, or 0 for no compression */

    /* By default records must come in time order, give or take 256 KiB of them, and the writer
     * ends the rounds. With this they may come in any order, and the caller ends the rounds. */
    bool manual_rounds;

    /* In the file format, also put the events' names and the features that are set by the first
     * record ahead of it, where this library finds them if the file is never finished. */
    bool describes_early;
};

struct pfl_writer;

/* Writes from the descriptor's position on; it stays the caller's, and is waited for even if it is
 * non-blocking. Fails with PFL_INVALID if the file format is asked of one that cannot seek, or that
 * only appends. */
struct pfl_writer *pfl_writer_open_fd(int fd, const struct pfl_writer_options *options,
                                      struct pfl_error *err);

/* Writes what is left, the features and the final header. Nothing can be added afterwards. */
int pfl_writer_finish(struct pfl_writer *writer, struct pfl_error *err);

/* It writes nothing: without pfl_writer_finish(), the recording stays unfinished. */
void pfl_writer_close(struct pfl_writer *writer);

/* Copies the event's attr, ids and name, which may be NULL. The attr is written without the zeros
 * at its end that perf 6.1 does not know. Fails as encoding the attr does, or with PFL_INVALID if
 * the samples so far could not be told from its own. */
int pfl_writer_add_event(struct pfl_writer *writer, const struct pfl_event *event,
                         struct pfl_error *err);

/* Copies a feature, in place of any with its id. One that this library does not know is given as
 * `is_opaque`, with its bytes in `unknown`. In a pipe, set features before the first record if you
 * can: that is where readers look.
 *
 * The writer makes EVENT_DESC unless it is set. It always ends with its own SAMPLE_TIME, so setting
 * that serves only to tell a pipe's readers in advance.
 *
 * PFL_INVALID: pfl_feature_describes_layout() holds, or a field is too large for the format.
 * PFL_UNSUPPORTED: unknown bytes would have to change byte order.
 * PFL_LIMIT: in a pipe, it is over 65519 bytes, and is not tracing data or build ids. */
int pfl_writer_set_feature(struct pfl_writer *writer, const struct pfl_feature *feature,
                           struct pfl_error *err);

/* Whether a feature is about where and how the records are stored, which only the writer knows. */
static inline bool pfl_feature_describes_layout(uint32_t id)
{
    return id == PFL_FEATURE_AUXTRACE || id == PFL_FEATURE_DIR_FORMAT ||
           id == PFL_FEATURE_COMPRESSED;
}

/* Encodes a record from its fields, with its payload. A NULL attr stands for the first event's.
 * Fails as pfl_record_encode() does; with PFL_UNSUPPORTED for RAW data in foreign byte order; and
 * with PFL_INVALID for a sample if there are several events and no id tells them apart. */
int pfl_writer_add(struct pfl_writer *writer, const struct pfl_record *record,
                   struct pfl_error *err);

/* Copies any number of whole records in native byte order, as a ring or record->bytes holds them.
 * Fails with PFL_INVALID at one that is cut short or compressed; those before it are written. */
int pfl_writer_add_encoded(struct pfl_writer *writer, const void *bytes, size_t size,
                           struct pfl_error *err);

/* Adds a FINISHED_ROUND, unless the round is empty. That promises readers that no record to come
 * is earlier than any before the previous one: call it after each pass over all the rings. */
int pfl_writer_end_round(struct pfl_writer *writer, struct pfl_error *err);

/* Hands the header, the events and every record so far to the kernel. It does not sync. */
int pfl_writer_flush(struct pfl_writer *writer, struct pfl_error *err);

/* The bytes of output so far, not counting up to 64 KiB of records that wait to be compressed. */
uint64_t pfl_writer_size(const struct pfl_writer *writer);

PFL_END_API

#endif
