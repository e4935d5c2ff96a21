#include "file/lane.h"

#include "base/error.h"
#include "codec/record.h"
#include "file/inflater.h"
#include "file/sniff.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

enum {
    LARGEST_RECORD = 1 << 30, /* with its payload */
    LONGEST_TEXT = 1 << 20,
    COMPRESSED2_HEADER_SIZE = 16,
    COMPRESSED2_LARGEST_PAYLOAD = 65519,
};

/* What a step gives, besides a record's size or a negative cause. */
enum {
    GO_ON = 0,
};

struct lane {
    struct pfl_source source;
    struct pfl_lane_spec spec;
    uint64_t first_offset;
    struct pfl_inflater inflater;
    bool has_ended;
    uint64_t overlong_end; /* see overlong_size() */
};

/* Notes a fault, under the name of the lane's file. */
PFL_PRINTF(4, 5)
static int note(struct lane *lane, enum pfl_cause cause, uint64_t offset, const char *format, ...)
{
    struct pfl_error fault;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(fault.detail, sizeof fault.detail, format, arguments);
    va_end(arguments);
    const char *name = lane->spec.name;
    pfl_error_set(pfl_damage_add(lane->spec.damage), cause, 0, offset, "%s%s%s", name ? name : "",
                  name ? ": " : "", fault.detail);
    return GO_ON;
}

/* The rest of a mapped page then reads as zeros, and a pipe's format may end anywhere. */
static bool has_shrunk(const struct pfl_medium *medium)
{
    struct stat now;
    return medium->is_seekable && medium->fd >= 0 && fstat(medium->fd, &now) == 0 &&
           (uint64_t)now.st_size < medium->start + medium->size;
}

static int end(struct lane *lane)
{
    if (has_shrunk(&lane->spec.input.medium))
        note(lane, PFL_TRUNCATED, PFL_NO_OFFSET, "the file was shortened while it was being read");
    lane->has_ended = true;
    lane->spec.input.window.at = lane->spec.input.window.end;
    lane->source.window = &lane->spec.input.window;
    return GO_ON;
}

static int end_at_garbage(struct lane *lane, const struct pfl_window *window)
{
    note(lane, PFL_MALFORMED, window->offset, "%s at byte %" PRIu64 "; all that follows is missing",
         window->inflated ? "the compressed data holds something that is no record,"
                          : "there is no record",
         window->offset);
    lane->inflater.is_active = false;
    lane->inflater.contents.window.at = lane->inflater.contents.window.end;
    return end(lane);
}

static int fail_too_large(const struct pfl_window *window, struct pfl_error *err)
{
    return pfl_fail_at(err, PFL_LIMIT, window->offset,
                       "the record at byte %" PRIu64 " is over the limit of 1 GiB", window->offset);
}

static ptrdiff_t step_inside(struct lane *lane, struct pfl_error *err)
{
    struct pfl_window *window = &lane->inflater.contents.window;
    uint64_t extent = pfl_record_extent(window->at, pfl_window_size(window), lane->spec.swap);
    if (extent == 0)
        return end_at_garbage(lane, window);
    if (extent <= pfl_window_size(window)) {
        lane->source.window = window;
        return (ptrdiff_t)extent;
    }
    if (extent > LARGEST_RECORD)
        return fail_too_large(window, err);

    struct pfl_error fault;
    int status = pfl_inflater_run(&lane->inflater, extent, &fault);
    if (status != PFL_MALFORMED)
        return status < 0 ? pfl_error_copy(err, &fault) : GO_ON;
    note(lane, PFL_MALFORMED, fault.offset, "%s; all that follows is missing", fault.detail);
    lane->has_ended = true;
    lane->inflater.is_active = false;
    return GO_ON;
}

/* perf 6.16 may put a flush of over 64 KiB behind one COMPRESSED2 header, whose size then wraps.
 * Further headers lie inside that span; their size is right and their data_size is garbage.
 * Returns the true size of such a record, or else 0. */
static size_t overlong_size(struct lane *lane, const struct pfl_window *window)
{
    uint64_t size = pfl_header_load(window->at, lane->spec.swap).size;
    uint64_t data_size = pfl_load(window->at + RECORD_HEADER_SIZE, 8, lane->spec.swap);
    if (window->offset < lane->overlong_end && size >= COMPRESSED2_HEADER_SIZE)
        return (size_t)size;
    uint64_t padded_size = pfl_round_up(COMPRESSED2_HEADER_SIZE + data_size, 8);
    if (data_size > LARGEST_RECORD || padded_size <= UINT16_MAX || size != (uint16_t)padded_size)
        return 0;
    lane->overlong_end = window->offset + COMPRESSED2_HEADER_SIZE + data_size;
    return COMPRESSED2_HEADER_SIZE + (size_t)PFL_MIN(data_size, COMPRESSED2_LARGEST_PAYLOAD);
}

static int note_cut_record(struct lane *lane, uint64_t offset, uint64_t held)
{
    return note(lane, PFL_TRUNCATED, offset,
                "the recording is cut short: it ends %" PRIu64
                " bytes into the record at byte %" PRIu64,
                held, offset);
}

/* Hands the payload to the inflater. Even one that is cut short may hold whole records. */
static ptrdiff_t unpack(struct lane *lane, struct record_header header, struct pfl_error *err)
{
    struct pfl_input *input = &lane->spec.input;
    struct pfl_window *window = &input->window;
    bool has_data_size = header.type == PFL_RECORD_COMPRESSED2;
    size_t start = has_data_size ? COMPRESSED2_HEADER_SIZE : RECORD_HEADER_SIZE;
    size_t size = header.size;
    uint64_t data_size = size - start;

    int status = pfl_input_need(input, start, err);
    if (status > 0 && has_data_size) {
        size_t true_size = overlong_size(lane, window);
        size = true_size ? true_size : size;
        data_size = true_size ? size - start
                              : pfl_load(window->at + RECORD_HEADER_SIZE, 8, lane->spec.swap);
    }
    if (status > 0 && (size < start || data_size > size - start))
        return end_at_garbage(lane, window);
    if (status > 0)
        status = pfl_input_need(input, size, err);
    if (status < 0)
        return status;

    size_t held = pfl_window_size(window);
    if (held > start) {
        struct pfl_bytes payload = {window->at + start, (size_t)PFL_MIN(data_size, held - start)};
        pfl_inflater_feed(&lane->inflater, payload, window->offset);
    }
    if (status == 0) {
        note_cut_record(lane, window->offset, held);
        return end(lane);
    }
    pfl_window_skip(window, size);
    return GO_ON;
}

/* `perf record -o - 2>&1` mixes perf's messages into the records. */
static ptrdiff_t skip_text(struct lane *lane, struct pfl_error *err)
{
    struct pfl_window *window = &lane->spec.input.window;
    int status = pfl_input_need(&lane->spec.input, LONGEST_TEXT, err);
    if (status < 0)
        return status;
    struct pfl_bytes rest = {window->at, pfl_window_size(window)};
    if (pfl_magic_size(rest)) {
        note(lane, PFL_MALFORMED, window->offset,
             "another recording begins at byte %" PRIu64 ", and was not read", window->offset);
        return end(lane);
    }
    size_t size = pfl_text_size(rest);
    if (size == 0)
        return end_at_garbage(lane, window);
    /* The type of a little-endian MMAP2 record begins with a newline. */
    if (size > 1 && rest.size - size >= RECORD_HEADER_SIZE &&
        pfl_header_load(rest.data + size - 1, lane->spec.swap).type == PFL_RECORD_MMAP2)
        size--;
    note(lane, PFL_MALFORMED, window->offset,
         "skipped %zu bytes of text, which are no records, at byte %" PRIu64 ": \"%.*s\"", size,
         window->offset, pfl_excerpt_size(rest), (const char *)rest.data);
    pfl_window_skip(window, size);
    return GO_ON;
}

static ptrdiff_t finish(struct lane *lane, struct pfl_error *err)
{
    const struct pfl_window *window = &lane->spec.input.window;
    const struct pfl_window *inside = &lane->inflater.contents.window;
    size_t held = pfl_window_size(window);
    if (held && pfl_text_size((struct pfl_bytes){window->at, held}) == held && held > 1)
        return skip_text(lane, err);

    if (held)
        note_cut_record(lane, window->offset, held);
    else if (window->offset < lane->spec.promised_end)
        note(lane, PFL_TRUNCATED, window->offset,
             "the recording is cut short: its records end at byte %" PRIu64 ", not at %" PRIu64,
             window->offset, lane->spec.promised_end);
    else if (pfl_window_size(inside) || lane->inflater.is_within_block)
        note(lane, PFL_TRUNCATED, inside->offset,
             "the recording is cut short: the compressed record at byte %" PRIu64
             " ends in the middle of a record",
             inside->offset);
    return end(lane);
}

static ptrdiff_t step_outside(struct lane *lane, struct pfl_error *err)
{
    struct pfl_input *input = &lane->spec.input;
    struct pfl_window *window = &input->window;
    size_t held = pfl_window_size(window);
    if (held >= RECORD_HEADER_SIZE) {
        struct record_header header = pfl_header_load(window->at, lane->spec.swap);
        if (pfl_is_compressed_type(header.type))
            return unpack(lane, header, err);
    }

    uint64_t extent = pfl_record_extent(window->at, held, lane->spec.swap);
    if (extent == 0)
        return skip_text(lane, err);
    if (extent <= held) {
        lane->source.window = window;
        return (ptrdiff_t)extent;
    }
    if (extent > input->end_offset - window->offset && extent > LARGEST_RECORD) {
        note_cut_record(lane, window->offset, input->end_offset - window->offset);
        return end(lane);
    }
    if (extent > LARGEST_RECORD)
        return fail_too_large(window, err);
    int status = pfl_input_need(input, extent, err);
    return status == 0 ? finish(lane, err) : PFL_MIN(status, GO_ON);
}

/* Whether the inflater has, or may yet give, a record or something in place of one. */
static bool has_contents(const struct lane *lane)
{
    const struct pfl_window *window = &lane->inflater.contents.window;
    size_t held = pfl_window_size(window);
    return lane->inflater.is_active || pfl_record_extent(window->at, held, lane->spec.swap) <= held;
}

static ptrdiff_t fill(struct pfl_source *source, struct pfl_error *err)
{
    struct lane *lane = (struct lane *)source;
    ptrdiff_t size = GO_ON;
    while (size == GO_ON) {
        if (has_contents(lane))
            size = step_inside(lane, err);
        else if (lane->has_ended)
            return 0;
        else
            size = step_outside(lane, err);
    }
    return size;
}

static struct pfl_source *reopen(const struct pfl_source *source, struct pfl_error *err)
{
    const struct lane *lane = (const struct lane *)source;
    const struct pfl_input *input = &lane->spec.input;
    struct pfl_lane_spec spec = {
        .input = pfl_input_of(input->supply, &input->medium, lane->first_offset, input->end_offset),
        .swap = lane->spec.swap,
    };
    spec.input.is_mapped = input->is_mapped;
    spec.input.is_silent = true;
    return pfl_lane_open(&spec, err);
}

static void close_lane(struct pfl_source *source)
{
    struct lane *lane = (struct lane *)source;
    pfl_inflater_close(&lane->inflater);
    pfl_input_close(&lane->spec.input);
    free(lane);
}

struct pfl_source *pfl_lane_open(struct pfl_lane_spec *spec, struct pfl_error *err)
{
    struct lane *lane = malloc(sizeof *lane);
    if (!lane) {
        pfl_input_close(&spec->input);
        (void)pfl_fail_memory(err);
        return NULL;
    }
    *lane = (struct lane){
        .source = {&lane->spec.input.window, fill, spec->input.medium.is_seekable ? reopen : NULL,
                   close_lane},
        .spec = *spec,
        .first_offset = spec->input.window.offset,
        .inflater.contents.supply = spec->input.supply,
    };
    return &lane->source;
}
