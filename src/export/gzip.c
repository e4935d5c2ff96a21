#include "export/gzip.h"

#include "base/error.h"

#include <libdeflate.h>
#include <stdlib.h>

enum {
    FASTEST_LEVEL = 1,
};

int pfl_write_gzip(FILE *file, struct pfl_buffer *plain, struct pfl_error *err)
{
    if (!pfl_buffer_text(plain))
        return pfl_buffer_check(plain, err);
    struct libdeflate_compressor *compressor = libdeflate_alloc_compressor(FASTEST_LEVEL);
    size_t room = libdeflate_gzip_compress_bound(compressor, plain->size);
    struct pfl_buffer packed = {.bytes = compressor ? malloc(room) : NULL, .file = file};
    if (packed.bytes)
        packed.size =
            libdeflate_gzip_compress(compressor, plain->bytes, plain->size, packed.bytes, room);
    else
        packed.os_errno = ENOMEM;
    libdeflate_free_compressor(compressor);
    plain->size = 0;
    return pfl_buffer_close(&packed, err);
}
