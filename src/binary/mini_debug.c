#include "binary/mini_debug.h"

#include "base/buffer.h"
#include "binary/section.h"

#include <lzma.h>

enum {
    MOST_EXPANSION = 256,
    SMALLEST_LIMIT = 4 << 20,
    MOST_DECODER_MEMORY = 128 << 20, /* xz -9 needs 65 MiB */
};

static int unpack(const uint8_t *packed, size_t size, struct pfl_buffer *image)
{
    lzma_stream stream = LZMA_STREAM_INIT;
    lzma_ret result = lzma_stream_decoder(&stream, MOST_DECODER_MEMORY, 0);
    stream.next_in = packed;
    stream.avail_in = size;
    while (result == LZMA_OK && image->size < SMALLEST_LIMIT + (uint64_t)MOST_EXPANSION * size) {
        if (!pfl_buffer_reserve(image, size)) {
            result = LZMA_MEM_ERROR;
            break;
        }
        stream.next_out = (uint8_t *)image->bytes + image->size;
        stream.avail_out = image->capacity - image->size - 1;
        result = lzma_code(&stream, LZMA_FINISH);
        image->size = (size_t)stream.total_out;
    }
    lzma_end(&stream);
    if (result == LZMA_MEM_ERROR)
        return PFL_NO_MEMORY;
    if (result == LZMA_OK || result == LZMA_MEMLIMIT_ERROR)
        return PFL_LIMIT;
    return result == LZMA_STREAM_END ? 0 : PFL_MALFORMED;
}

static int read_inner(const struct pfl_elf_file *file, const struct pfl_elf_section *place)
{
    struct pfl_section section;
    struct pfl_buffer image = {0};
    int status = pfl_section_open(&section, file, place);
    if (status == 0) {
        const uint8_t *packed = pfl_section_load(&section, 0, section.size);
        status = packed ? unpack(packed, (size_t)section.size, &image) : PFL_MALFORMED;
    }
    pfl_section_close(&section);
    if (status == 0)
        status = pfl_elf_file_read_image(&file->lazy->mini_debug, image.bytes, image.size);
    if (status == 0)
        file->lazy->mini_debug_image = image.bytes;
    else
        pfl_buffer_close(&image, NULL);
    return status;
}

int pfl_mini_debug_file(const struct pfl_elf_file *file, const struct pfl_elf_file **inner)
{
    const struct pfl_elf_section *place = pfl_elf_file_section(file, ".gnu_debugdata");
    int status = place && !file->lazy->mini_debug.elf ? read_inner(file, place) : 0;
    *inner = file->lazy->mini_debug.elf ? &file->lazy->mini_debug : NULL;
    return status;
}
