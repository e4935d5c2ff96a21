#include "export/gzip.h"

#include "base/error.h"
#include "base/memory.h"

#define ZLIB_CONST
#include <libdeflate.h>
#include <zlib.h>

#include <stdlib.h>

enum {
    FASTEST_LEVEL = 1,
    /* zlib's ways to say: the largest window in gzip's wrapping, and the usual amount of memory. */
    GZIP_WINDOW = 16 + MAX_WBITS,
    MEMORY_LEVEL = 8,
    PIECE_SIZE = 64 << 10,
};

/* libdeflate packs only whole buffers. */
struct gzip_stream {
    z_stream zlib;
    FILE *file;
    uint8_t packed[PIECE_SIZE];
};

int pfl_write_gzip(FILE *file, struct pfl_buffer *plain, struct pfl_error *err)
{
    if (!pfl_buffer_text(plain))
        return pfl_buffer_check(plain, err);
    struct libdeflate_compressor *compressor = libdeflate_alloc_compressor(FASTEST_LEVEL);
    size_t room = libdeflate_gzip_compress_bound(compressor, plain->size);
    struct pfl_buffer packed = {.bytes = compressor ? pfl_reallocate_dense(NULL, room) : NULL,
                                .file = file};
    if (packed.bytes)
        packed.size =
            libdeflate_gzip_compress(compressor, plain->bytes, plain->size, packed.bytes, room);
    else
        packed.os_errno = ENOMEM;
    libdeflate_free_compressor(compressor);
    plain->size = 0;
    return pfl_buffer_close(&packed, err);
}

static bool pack(struct gzip_stream *stream, int flush)
{
    do {
        stream->zlib.next_out = stream->packed;
        stream->zlib.avail_out = sizeof stream->packed;
        deflate(&stream->zlib, flush);
        size_t size = sizeof stream->packed - stream->zlib.avail_out;
        if (fwrite(stream->packed, 1, size, stream->file) != size)
            return false;
    } while (stream->zlib.avail_out == 0);
    return true;
}

static ssize_t write_stream(void *cookie, const char *bytes, size_t size)
{
    struct gzip_stream *stream = cookie;
    for (size_t at = 0; at < size; at += PIECE_SIZE) {
        stream->zlib.next_in = (const uint8_t *)bytes + at;
        stream->zlib.avail_in = (uInt)PFL_MIN(size - at, PIECE_SIZE);
        if (!pack(stream, Z_NO_FLUSH))
            return 0;
    }
    return (ssize_t)size;
}

static int close_stream(void *cookie)
{
    struct gzip_stream *stream = cookie;
    /* A failed write has left input that is no longer there. */
    stream->zlib.avail_in = 0;
    int result = pack(stream, Z_FINISH) ? fflush(stream->file) : EOF;
    deflateEnd(&stream->zlib);
    free(stream);
    return result;
}

FILE *pfl_gzip_open(FILE *file)
{
    struct gzip_stream *stream = calloc(1, sizeof *stream);
    if (!stream)
        return NULL;
    stream->file = file;
    cookie_io_functions_t functions = {.write = write_stream, .close = close_stream};
    int result = deflateInit2(&stream->zlib, FASTEST_LEVEL, Z_DEFLATED, GZIP_WINDOW, MEMORY_LEVEL,
                              Z_DEFAULT_STRATEGY);
    FILE *packer = result == Z_OK ? fopencookie(stream, "w", functions) : NULL;
    if (!packer) {
        deflateEnd(&stream->zlib);
        free(stream);
    }
    return packer;
}
