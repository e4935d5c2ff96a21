/* Reading perf.data: a file, a pipe, a directory of `perf record --threads`, or memory; compressed
 * or not, of either byte order. */
#ifndef PERFLENS_FILE_H
#define PERFLENS_FILE_H

#include "feature.h"
#include "stream.h"

PFL_BEGIN_API

struct pfl_reader_options {
    size_t size;
    enum pfl_order order;

    /* Lets the reader map a file instead of reading it, where that is faster. The process then
     * gets SIGBUS if someone shortens the file meanwhile. */
    bool allow_mapping;

    /* Lets the reader start one thread, which reads a file of over 16 MiB ahead of the caller.
     * The records, the damage and the thread that calls `progress` stay the same; a SIGBUS may come
     * on the new thread. The same records may take 2 MiB and a third more of `memory_limit`. */
    bool use_threads;

    /* Is called now and then with the bytes read so far. The total is 0 for a pipe. */
    void (*progress)(void *context, uint64_t done, uint64_t total);
    void *context;

    /* For the records that wait for their turn in time order; beyond it, reading fails with
     * PFL_LIMIT. By default 2 GiB, plus 16 times the size of a file. */
    uint64_t memory_limit;

    /* What the caller has taken from a pipe or a socket, to see what it holds. The recording begins
     * with these bytes, which must outlive the reader. A regular file has no use for them. */
    struct pfl_bytes already_read;
};

struct pfl_reader;

/* These read the header, so that the events and features are known. They fail with
 * PFL_WRONG_FORMAT, and a guess at what it is instead, for what is not perf.data; with PFL_SYSTEM
 * if it cannot be read; and with PFL_TRUNCATED, PFL_MALFORMED, PFL_UNSUPPORTED or PFL_LIMIT for a
 * header that is of no use. */
struct pfl_reader *pfl_reader_open(const char *path, const struct pfl_reader_options *options,
                                   struct pfl_error *err);

/* The descriptor stays the caller's, and is waited for even if it is non-blocking. A pipe that
 * carries the file format, which cannot be read from front to back, is first copied to a
 * pfl_temporary_file(). */
struct pfl_reader *pfl_reader_open_fd(int fd, const struct pfl_reader_options *options,
                                      struct pfl_error *err);

/* The bytes must outlive the reader. */
struct pfl_reader *pfl_reader_open_memory(const void *bytes, size_t size,
                                          const struct pfl_reader_options *options,
                                          struct pfl_error *err);

void pfl_reader_close(struct pfl_reader *reader);

/* Returns 1 and lends a record until the next call; or 0 at the end of a whole recording.
 * Compressed records come as their contents.
 *
 * A damaged recording gives all its whole records first, and then, in place of 0, a cause for which
 * pfl_is_damage() holds. Any other cause means that reading broke off. */
int pfl_reader_next(struct pfl_reader *reader, const struct pfl_record **record,
                    struct pfl_error *err);

/* What follows is lent until the reader is closed. A pipe may add to it with any record. */

/* The faults that have been met, each saying what is missing and where. NULL after the last. */
const struct pfl_error *pfl_reader_damage(const struct pfl_reader *reader, size_t index);

const struct pfl_losses *pfl_reader_losses(const struct pfl_reader *reader);

/* How perf's clock relates to the TSC. NULL until a record has told, as one of the first does. */
const struct pfl_time_conv *pfl_reader_time_conv(const struct pfl_reader *reader);

/* A record's time as a TSC value, the clock of Intel PT. Fails with PFL_INVALID if the record has
 * no time, if its event uses another clock, or if no usable relation is known. */
int pfl_reader_tsc(const struct pfl_reader *reader, const struct pfl_record *record, uint64_t *tsc,
                   struct pfl_error *err);

size_t pfl_reader_event_count(const struct pfl_reader *reader);
/* NULL past the last. */
const struct pfl_event *pfl_reader_event(const struct pfl_reader *reader, size_t index);
/* NULL if no event has this id. */
const struct pfl_event *pfl_reader_event_with_id(const struct pfl_reader *reader, uint64_t id);

enum pfl_format {
    PFL_FILE_FORMAT,
    PFL_PIPE_FORMAT, /* what `perf record -o -` writes, saved or not */
    PFL_DIRECTORY_FORMAT,
};

struct pfl_container {
    enum pfl_format format;
    enum pfl_byte_order byte_order;
    uint64_t size;        /* of all its files; 0 for a pipe */
    int64_t modified_ns;  /* the wall time of the last write; 0 for a pipe or memory */
    const char *kallsyms; /* the path of the copy that `perf record --kcore` saved, or NULL */
    uint32_t owner;       /* the uid of its file; 0 for a pipe or memory */
};

const struct pfl_container *pfl_reader_container(const struct pfl_reader *reader);

/* Any feature, known or not. NULL if the recording lacks it. */
const struct pfl_feature *pfl_reader_feature(const struct pfl_reader *reader, uint32_t id);

/* The latest version of embedded symbols that this library reads. */
#define PFL_EMBEDDED_VERSION 1

struct pfl_embedded_symbols {
    uint64_t version; /* if it is a later one, the counts are 0 and the names go unused */
    size_t binaries, places, jit_functions;
};

/* What the recording carries of its own names, which a sampler uses by itself. NULL if it has none,
 * or if they are damaged. See docs/embedded-symbols.md. */
const struct pfl_embedded_symbols *pfl_reader_embedded_symbols(const struct pfl_reader *reader);

/* The typed accessors that feature.h lists, such as pfl_reader_hostname() and
 * pfl_reader_numa_nodes(). Each gives NULL if its feature is absent or unreadable. The items of
 * pfl_reader_build_ids() may move when a record is read. */
#define PFL_FEATURE_ACCESSOR(id, type, name) \
    type const *pfl_reader_##name(const struct pfl_reader *);
#define PFL_TEXT_ACCESSOR(id, name) PFL_FEATURE_ACCESSOR(id, char, name)
PFL_FEATURES(PFL_FEATURE_ACCESSOR)
PFL_TEXT_FEATURES(PFL_TEXT_ACCESSOR)
#undef PFL_FEATURE_ACCESSOR
#undef PFL_TEXT_ACCESSOR

PFL_END_API

#endif
