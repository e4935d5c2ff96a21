#include "file/inflater.h"

#include "base/error.h"

#include <inttypes.h>
#include <zstd_errors.h>

enum {
    BLOCK_HEADER_SIZE = 3, /* what zstd asks for next when it is between blocks */
    /* Stack dumps of zeros can pack some thousand times. Our writer flushes too often for that. */
    MOST_EXPANSION = 8192,
    FREE_EXPANSION = 64 << 20,
};

static int fail_to_inflate(size_t result, uint64_t offset, struct pfl_error *err)
{
    if (ZSTD_getErrorCode(result) == ZSTD_error_memory_allocation)
        return pfl_fail_memory(err);
    if (ZSTD_getErrorCode(result) == ZSTD_error_frameParameter_windowTooLarge)
        return pfl_fail_at(err, PFL_MALFORMED, offset,
                           "the compressed record at byte %" PRIu64
                           " needs a zstd window over the limit of 128 MiB",
                           offset);
    return pfl_fail_at(err, PFL_MALFORMED, offset,
                       "the compressed record at byte %" PRIu64 " is corrupt (%s)", offset,
                       ZSTD_getErrorName(result));
}

static int count_expansion(struct pfl_input *contents, size_t packed, size_t inflated,
                           struct pfl_error *err)
{
    struct pfl_supply *supply = contents->supply;
    supply->packed += packed;
    supply->inflated += inflated;
    if (supply->inflated <= FREE_EXPANSION + MOST_EXPANSION * supply->packed)
        return 0;
    return pfl_fail_at(err, PFL_LIMIT, contents->window.offset,
                       "at byte %" PRIu64
                       ", the compressed records expand over the limit of %d times",
                       contents->window.offset, MOST_EXPANSION);
}

void pfl_inflater_feed(struct pfl_inflater *inflater, struct pfl_bytes payload, uint64_t offset)
{
    inflater->pending = (ZSTD_inBuffer){payload.data, payload.size, 0};
    inflater->is_active = payload.size > 0;
    inflater->contents.window.offset = offset;
    inflater->contents.window.inflated = true;
}

int pfl_inflater_run(struct pfl_inflater *inflater, uint64_t wanted, struct pfl_error *err)
{
    struct pfl_input *contents = &inflater->contents;
    if (!inflater->zstd)
        inflater->zstd = ZSTD_createDStream();
    uint8_t *room = pfl_input_make_room(contents, wanted);
    if (!inflater->zstd || !room)
        return pfl_fail_memory(err);

    ZSTD_outBuffer output = {room, (size_t)(contents->room_end - room), 0};
    size_t consumed = inflater->pending.pos;
    size_t result = ZSTD_decompressStream(inflater->zstd, &output, &inflater->pending);
    contents->window.end += output.pos;
    if (ZSTD_isError(result))
        return fail_to_inflate(result, contents->window.offset, err);
    if (output.pos || inflater->pending.pos > consumed)
        inflater->is_within_block = result != 0 && result != BLOCK_HEADER_SIZE;
    inflater->is_active =
        inflater->pending.pos < inflater->pending.size || output.pos == output.size;
    return count_expansion(contents, inflater->pending.pos - consumed, output.pos, err);
}

void pfl_inflater_close(struct pfl_inflater *inflater)
{
    pfl_input_close(&inflater->contents);
    ZSTD_freeDStream(inflater->zstd);
}
