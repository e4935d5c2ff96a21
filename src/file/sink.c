#include "file/sink.h"

#include "base/descriptor.h"
#include "codec/record.h"

#include <stdlib.h>

enum {
    PENDING_CAPACITY = 256 << 10,
    /* perf fails on a COMPRESSED record that inflates to nothing, as part of a zstd block would.
     * So each is one flush, of so little that it fits even if it does not shrink. */
    CHUNK_CAPACITY = 63 << 10,
};

_Static_assert(ZSTD_COMPRESSBOUND(CHUNK_CAPACITY) + RECORD_HEADER_SIZE <= UINT16_MAX,
               "a chunk must fit in one record");

int pfl_sink_open(struct pfl_sink *sink, int fd, int zstd_level, struct pfl_error *err)
{
    if (zstd_level < 0 || zstd_level > ZSTD_maxCLevel())
        return pfl_fail(err, PFL_INVALID, "the zstd level is %d, and not from 1 to %d", zstd_level,
                        ZSTD_maxCLevel());
    sink->fd = fd;
    sink->pending = malloc(PENDING_CAPACITY);
    if (zstd_level) {
        sink->chunk = malloc(CHUNK_CAPACITY);
        sink->zstd = ZSTD_createCCtx();
        if (!sink->chunk || !sink->zstd)
            return pfl_fail_memory(err);
        ZSTD_CCtx_setParameter(sink->zstd, ZSTD_c_compressionLevel, zstd_level);
    }
    return sink->pending ? 0 : pfl_fail_memory(err);
}

void pfl_sink_close(struct pfl_sink *sink)
{
    ZSTD_freeCCtx(sink->zstd);
    free(sink->chunk);
    free(sink->pending);
}

static void write_all(struct pfl_sink *sink, off_t position, const uint8_t *bytes, size_t size)
{
    if (!sink->failure.cause && !pfl_write_all(sink->fd, position, bytes, size))
        (void)pfl_fail_system(&sink->failure, "cannot write the output");
}

static void drain(struct pfl_sink *sink)
{
    write_all(sink, PFL_IN_SEQUENCE, sink->pending, sink->pending_size);
    sink->pending_size = 0;
}

/* All the chunks form one zstd stream, which is never ended, as perf's is not. */
static void compress_chunk(struct pfl_sink *sink)
{
    if (PENDING_CAPACITY - sink->pending_size < UINT16_MAX)
        drain(sink);
    uint8_t *record = sink->pending + sink->pending_size;
    ZSTD_inBuffer input = {sink->chunk, sink->chunk_size, 0};
    ZSTD_outBuffer output = {record, UINT16_MAX, RECORD_HEADER_SIZE};
    sink->chunk_size = 0;
    if (sink->failure.cause)
        return;
    size_t left = ZSTD_compressStream2(sink->zstd, &output, &input, ZSTD_e_flush);
    if (left) {
        (void)pfl_fail(&sink->failure, PFL_NO_MEMORY, "cannot compress: %s",
                       ZSTD_getErrorName(left));
        return;
    }
    struct record_header header = {PFL_RECORD_COMPRESSED, 0, (uint16_t)output.pos};
    memcpy(record, &header, sizeof header);
    sink->pending_size += output.pos;
    sink->offset += output.pos;
    sink->plain_total += input.size;
    sink->packed_total += output.pos;
}

uint64_t pfl_sink_settle(struct pfl_sink *sink)
{
    if (sink->chunk_size)
        compress_chunk(sink);
    return sink->offset;
}

void pfl_sink_put(struct pfl_sink *sink, const void *bytes, size_t size)
{
    sink->offset = pfl_sink_settle(sink) + size;
    if (PFL_UNLIKELY(size > PENDING_CAPACITY - sink->pending_size))
        drain(sink);
    if (PFL_UNLIKELY(size > PENDING_CAPACITY)) {
        write_all(sink, PFL_IN_SEQUENCE, bytes, size);
    } else if (size) {
        memcpy(sink->pending + sink->pending_size, bytes, size);
        sink->pending_size += size;
    }
}

void pfl_sink_pack(struct pfl_sink *sink, const void *bytes, size_t size)
{
    if (!sink->zstd) {
        pfl_sink_put(sink, bytes, size);
        return;
    }
    for (size_t done = 0; done < size;) {
        size_t part = PFL_MIN(size - done, CHUNK_CAPACITY - sink->chunk_size);
        memcpy(sink->chunk + sink->chunk_size, (const uint8_t *)bytes + done, part);
        sink->chunk_size += part;
        done += part;
        if (sink->chunk_size == CHUNK_CAPACITY)
            compress_chunk(sink);
    }
}

void pfl_sink_flush(struct pfl_sink *sink)
{
    pfl_sink_settle(sink);
    drain(sink);
}

void pfl_sink_patch(struct pfl_sink *sink, uint64_t position, const void *bytes, size_t size)
{
    pfl_sink_flush(sink);
    write_all(sink, (off_t)position, bytes, size);
}
