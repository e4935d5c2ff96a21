/* From a path, a descriptor or memory to a reader that is ready for its first record. */
#include "base/descriptor.h"
#include "base/error.h"
#include "file/directory.h"
#include "file/sections.h"
#include "file/sniff.h"

#include <fcntl.h>
#include <inttypes.h>
#include <libgen.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    SNIFFED_SIZE = 4 << 10,
    LARGEST_PREAMBLE = 64 << 20,
};

static struct pfl_bytes bytes_of(const struct pfl_input *input)
{
    return (struct pfl_bytes){input->window.at, pfl_window_size(&input->window)};
}

/* Leaves the window at the magic number. With `2>&1`, perf's warnings come before a pipe's. */
static int find_magic(struct pfl_reader *reader, struct pfl_input *input, struct pfl_error *err)
{
    int status = pfl_input_need(input, PIPE_HEADER_SIZE, err);
    if (status < 0 || pfl_magic_size(bytes_of(input)))
        return status;
    status = pfl_input_need(input, SNIFFED_SIZE, err);
    if (status < 0)
        return status;

    struct pfl_bytes start = bytes_of(input);
    start.size = PFL_MIN(start.size, SNIFFED_SIZE);
    size_t size = pfl_text_size(start);
    if (!size || !pfl_magic_size((struct pfl_bytes){start.data + size, start.size - size}))
        return pfl_fail_wrong_format(start, err);
    (void)pfl_fail_at(pfl_damage_add(&reader->stream.damage), PFL_MALFORMED, 0,
                      "skipped %zu bytes of text before the recording: \"%.*s\"", size,
                      pfl_excerpt_size(start), (const char *)start.data);
    pfl_window_skip(&input->window, size);
    return 0;
}

static int read_header(struct pfl_reader *reader, struct pfl_input *input,
                       struct file_header *header, struct pfl_error *err)
{
    bool swap = false;
    int status = find_magic(reader, input, err);
    if (status >= 0)
        status = pfl_input_need(input, FILE_HEADER_SIZE, err);
    if (status >= 0)
        status = pfl_file_header_decode(header, &swap, bytes_of(input), err);
    reader->stream.swap = reader->metadata.swap = swap;
    reader->container.byte_order = pfl_order_of(swap);
    return status;
}

static bool belongs_to_preamble(uint32_t type)
{
    return type >= PFL_RECORD_FIRST_USER && type != PFL_RECORD_AUXTRACE &&
           !pfl_is_compressed_type(type) && type != PFL_RECORD_FINISHED_ROUND &&
           type != PFL_RECORD_STAT;
}

/* A pipe describes its events in its first records. This absorbs them, and leaves them unread. */
static int peek_at_preamble(struct pfl_reader *reader, struct pfl_input *input,
                            struct pfl_error *err)
{
    const struct pfl_window *window = &input->window;
    bool swap = reader->stream.swap;
    int status = pfl_input_need(input, 1, err);
    for (size_t at = 0; status > 0;) {
        size_t held = pfl_window_size(window) - at;
        uint64_t extent = pfl_record_extent(window->at + at, held, swap);
        if (extent == 0 || extent > LARGEST_PREAMBLE - at ||
            (held >= RECORD_HEADER_SIZE &&
             !belongs_to_preamble(pfl_header_load(window->at + at, swap).type)))
            return 0;
        if (extent > held) {
            status = pfl_input_need(input, at + extent, err);
            continue;
        }
        struct pfl_record record;
        if (pfl_record_decode_whole(&record, NULL, swap, window->at + at, (size_t)extent, NULL) < 0)
            return 0;
        record.file_offset = window->offset + at;
        int absorbed = pfl_metadata_absorb(&reader->metadata, &record, err);
        if (absorbed < 0)
            return absorbed;
        at += (size_t)extent;
        reader->preamble_end = window->offset + at;
    }
    return status;
}

static int open_pipe_format(struct pfl_reader *reader, struct pfl_input *input,
                            struct pfl_error *err)
{
    reader->container.format = PFL_PIPE_FORMAT;
    pfl_window_skip(&input->window, PIPE_HEADER_SIZE);
    int status = peek_at_preamble(reader, input, err);
    if (status == 0 && !pfl_window_size(&input->window))
        (void)pfl_fail_at(pfl_damage_add(&reader->stream.damage), PFL_TRUNCATED,
                          input->window.offset,
                          "the recording is cut short: nothing follows its header");
    return status < 0 ? status : pfl_reader_add_lane(reader, input, NULL, 0, err);
}

static int copy_all(struct pfl_input *input, int fd, uint64_t *size, struct pfl_error *err)
{
    int status;
    while ((status = pfl_input_need(input, 1, err)) > 0) {
        struct pfl_bytes bytes = bytes_of(input);
        if (!pfl_write_all(fd, PFL_IN_SEQUENCE, bytes.data, bytes.size))
            return pfl_fail_system(err, "cannot copy the piped file to a temporary one");
        pfl_window_skip(&input->window, bytes.size);
        *size += bytes.size;
    }
    return status;
}

/* The file format keeps its features at the end, so one that comes through a pipe needs a copy. */
static int spool(struct pfl_reader *reader, struct pfl_input *input, struct pfl_medium *medium,
                 struct pfl_error *err)
{
    *medium = (struct pfl_medium){.fd = pfl_temporary_file(err), .is_seekable = true};
    int status = medium->fd < 0 ? medium->fd : pfl_reader_own_fd(reader, medium->fd, err);
    if (status == 0)
        status = copy_all(input, medium->fd, &medium->size, err);
    reader->supply.total = medium->size;
    return status;
}

/* `directory` is where the file's parts are, if it has any; NULL if that is not known. */
static int open_file_format(struct pfl_reader *reader, struct pfl_input *start,
                            const struct file_header *header, const char *directory,
                            struct pfl_error *err)
{
    struct pfl_medium medium = start->medium;
    if (start->window.offset != 0)
        return pfl_fail_at(err, PFL_MALFORMED, 0,
                           "%" PRIu64 " bytes of text come before the header",
                           start->window.offset);
    uint64_t end = 0;
    int status = medium.is_seekable ? 0 : spool(reader, start, &medium, err);
    if (status == 0)
        status = pfl_sections_read(&medium, header, &reader->metadata, &end, err);
    if (status < 0)
        return status;

    bool has_parts = pfl_file_header_has(header, PFL_FEATURE_DIR_FORMAT);
    reader->container.format = has_parts ? PFL_DIRECTORY_FORMAT : PFL_FILE_FORMAT;
    reader->data_offset = header->data.offset;
    reader->data_size = header->data.size;
    reader->supply.done = 0;
    struct pfl_input input =
        pfl_input_of(&reader->supply, &medium, PFL_MIN(header->data.offset, medium.size),
                     end ? end : medium.size);
    /* An unfinished file has no features, but may begin as a pipe does. */
    status = header->data.size ? 0 : peek_at_preamble(reader, &input, err);
    if (status == 0)
        status = pfl_reader_add_lane(reader, &input, has_parts ? "data" : NULL, end, err);
    pfl_input_close(&input);
    if (status == 0 && directory)
        return pfl_directory_add_parts(reader, directory, has_parts, err);
    if (has_parts)
        (void)pfl_fail(pfl_damage_add(&reader->stream.damage), PFL_TRUNCATED,
                       "this is only the file \"data\" of a directory, whose other files hold the "
                       "samples; give the directory");
    return status;
}

static int open_medium(struct pfl_reader *reader, const struct pfl_medium *medium,
                       const char *directory, struct pfl_error *err)
{
    struct pfl_input input = pfl_input_of(&reader->supply, medium, 0, medium->size);
    struct file_header header;
    int status = read_header(reader, &input, &header, err);
    if (status >= 0)
        status = header.size == PIPE_HEADER_SIZE
                     ? open_pipe_format(reader, &input, err)
                     : open_file_format(reader, &input, &header, directory, err);
    pfl_input_close(&input);
    return status;
}

static int open_descriptor(struct pfl_reader *reader, int fd, const char *directory,
                           struct pfl_error *err)
{
    struct pfl_medium medium;
    int status = pfl_reader_add_medium(reader, fd, &medium, err);
    return status < 0 ? status : open_medium(reader, &medium, directory, err);
}

static int open_path(struct pfl_reader *reader, const char *path, struct pfl_error *err)
{
    struct stat status;
    if (stat(path, &status) < 0)
        return pfl_fail_system(err, "cannot open");
    bool is_directory = S_ISDIR(status.st_mode);
    char *file =
        pfl_arena_format(&reader->metadata.arena, "%s%s", path, is_directory ? "/data" : "");
    if (!file)
        return pfl_fail_memory(err);

    /* A FIFO is waited for only if the caller named it. */
    if (is_directory && (stat(file, &status) == 0 ? !S_ISREG(status.st_mode) : errno == ENOENT))
        return pfl_fail(err, PFL_WRONG_FORMAT,
                        "not a perf.data directory: it has no file named \"data\"");
    int fd = open(file, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return pfl_fail_system(err, "cannot open");
    const char *slash = strrchr(file, '/');
    bool is_head = strcmp(slash ? slash + 1 : file, "data") == 0;
    int owned = pfl_reader_own_fd(reader, fd, err);
    return owned < 0 ? owned : open_descriptor(reader, fd, is_head ? dirname(file) : NULL, err);
}

static struct pfl_reader *opened(struct pfl_reader *reader, int status)
{
    if (status >= 0)
        return reader;
    pfl_reader_close(reader);
    return NULL;
}

struct pfl_reader *pfl_reader_open(const char *path, const struct pfl_reader_options *options,
                                   struct pfl_error *err)
{
    struct pfl_reader *reader = pfl_reader_new(options, err);
    return reader ? opened(reader, open_path(reader, path, err)) : NULL;
}

struct pfl_reader *pfl_reader_open_fd(int fd, const struct pfl_reader_options *options,
                                      struct pfl_error *err)
{
    struct pfl_reader *reader = pfl_reader_new(options, err);
    return reader ? opened(reader, open_descriptor(reader, fd, NULL, err)) : NULL;
}

struct pfl_reader *pfl_reader_open_memory(const void *bytes, size_t size,
                                          const struct pfl_reader_options *options,
                                          struct pfl_error *err)
{
    struct pfl_medium medium = {.fd = -1, .memory = bytes, .is_seekable = true, .size = size};
    struct pfl_reader *reader = pfl_reader_new(options, err);
    if (!reader)
        return NULL;
    reader->container.size = reader->supply.total = size;
    return opened(reader, open_medium(reader, &medium, NULL, err));
}
