#include "binary/section.h"

#include "base/memory.h"

#include <libdeflate.h>
#include <stdlib.h>
#include <zstd.h>

enum {
    BLOCK_SIZE = 4 << 10,
    LONGEST_STRING = 1 << 20,
    COMPRESSED_BY_ZSTD = 2, /* ELFCOMPRESS_ZSTD, which older headers lack */
};

static int open_plain(struct pfl_section *section, const struct pfl_elf_file *file,
                      const struct pfl_elf_section *place)
{
    if (place->offset > file->size || place->size > file->size - place->offset)
        return PFL_MALFORMED;
    if (place->size >= SIZE_MAX)
        return PFL_NO_MEMORY;
    *section = (struct pfl_section){file, place->offset, place->size,
                                    pfl_allocate_sparse((size_t)place->size + 1),
                                    calloc((size_t)(place->size / BLOCK_SIZE + 1), sizeof(bool))};
    return section->bytes && section->has_block ? 0 : PFL_NO_MEMORY;
}

/* Reads an Elf32_Chdr, an Elf64_Chdr, or the "ZLIB" and big-endian size of a .zdebug section. */
static uint64_t read_compression(struct pfl_cursor *cursor, bool is_standard, uint64_t *size)
{
    if (!is_standard) {
        pfl_cursor_skip(cursor, 4);
        cursor->swap = PFL_NATIVE_ENDIAN != PFL_BIG_ENDIAN;
        *size = pfl_cursor_number(cursor, 8);
        return ELFCOMPRESS_ZLIB;
    }
    size_t word_size = cursor->section->file->word_size;
    uint64_t method = pfl_cursor_number(cursor, 4);
    pfl_cursor_skip(cursor, word_size - 4);
    *size = pfl_cursor_number(cursor, word_size);
    pfl_cursor_skip(cursor, word_size);
    return method;
}

static int inflate_zlib(struct pfl_section *section, const uint8_t *input, size_t size)
{
    struct libdeflate_decompressor *inflater = libdeflate_alloc_decompressor();
    if (!inflater)
        return PFL_NO_MEMORY;
    enum libdeflate_result result = libdeflate_zlib_decompress(
        inflater, input, size, section->bytes, (size_t)section->size, NULL);
    libdeflate_free_decompressor(inflater);
    return result == LIBDEFLATE_SUCCESS ? 0 : PFL_MALFORMED;
}

static int decompress(struct pfl_section *section, struct pfl_section *packed, bool is_standard)
{
    struct pfl_cursor cursor = pfl_cursor_at(packed, 0);
    pfl_cursor_load(&cursor, cursor.end);
    uint64_t size, method = read_compression(&cursor, is_standard, &size);
    size_t input_size = (size_t)(cursor.end - cursor.at);
    if (cursor.has_failed)
        return PFL_MALFORMED;
    if (size / SECTION_MOST_EXPANSION > input_size)
        return PFL_LIMIT;
    if (method != ELFCOMPRESS_ZLIB && method != COMPRESSED_BY_ZSTD)
        return PFL_UNSUPPORTED;

    *section =
        (struct pfl_section){packed->file, .size = size,
                             size < SIZE_MAX ? pfl_reallocate_dense(NULL, (size_t)size + 1) : NULL};
    if (!section->bytes)
        return PFL_NO_MEMORY;
    const uint8_t *input = packed->bytes + cursor.at;
    if (method == ELFCOMPRESS_ZLIB)
        return inflate_zlib(section, input, input_size);
    return ZSTD_decompress(section->bytes, (size_t)size, input, input_size) == size ? 0
                                                                                    : PFL_MALFORMED;
}

int pfl_section_open(struct pfl_section *section, const struct pfl_elf_file *file,
                     const struct pfl_elf_section *place)
{
    *section = (struct pfl_section){0};
    if (!place)
        return 0;
    int status;
    if (pfl_section_is_compressed(place)) {
        struct pfl_section packed = {0};
        status = open_plain(&packed, file, place);
        if (status == 0)
            status = decompress(section, &packed, place->is_compressed);
        pfl_section_close(&packed);
    } else {
        status = open_plain(section, file, place);
    }
    if (status < 0)
        pfl_section_close(section);
    return status;
}

void pfl_section_close(struct pfl_section *section)
{
    free(section->bytes);
    free(section->has_block);
    *section = (struct pfl_section){0};
}

const uint8_t *pfl_section_load(struct pfl_section *section, uint64_t offset, uint64_t size)
{
    if (!section->bytes || offset > section->size || size > section->size - offset)
        return NULL;
    uint64_t end = section->has_block ? (offset + size + BLOCK_SIZE - 1) / BLOCK_SIZE : 0;
    for (uint64_t first = offset / BLOCK_SIZE, next; first < end; first = next + 1) {
        for (next = first; next < end && !section->has_block[next];)
            next++;
        if (next == first)
            continue;
        uint64_t from = first * BLOCK_SIZE, to = PFL_MIN(next * BLOCK_SIZE, section->size);
        pfl_expect_filling(section->bytes + from, (size_t)(to - from));
        if (!pfl_elf_file_copy(section->file, section->bytes + from, section->file_offset + from,
                               (size_t)(to - from)))
            return NULL;
        memset(section->has_block + first, true, (size_t)(next - first));
    }
    return section->bytes + offset;
}

bool pfl_cursor_load(struct pfl_cursor *cursor, uint64_t size)
{
    if (size > cursor->end - cursor->at || !pfl_section_load(cursor->section, cursor->at, size)) {
        pfl_cursor_fail(cursor);
        return false;
    }
    cursor->loaded = cursor->end;
    if (cursor->section->has_block && size)
        cursor->loaded = PFL_MIN(cursor->end, pfl_round_up(cursor->at + size, BLOCK_SIZE));
    return true;
}

struct pfl_cursor pfl_cursor_split(struct pfl_cursor *cursor, uint64_t size)
{
    struct pfl_cursor part = *cursor;
    pfl_cursor_skip(cursor, size);
    part.end = cursor->at;
    part.loaded = PFL_MIN(part.loaded, part.end);
    if (cursor->has_failed)
        pfl_cursor_fail(&part);
    return part;
}

uint64_t pfl_cursor_long_leb(struct pfl_cursor *cursor, uint64_t first_byte, bool is_signed)
{
    uint64_t byte = first_byte, value = byte & 0x7f;
    unsigned bits = 7;
    for (; byte & 0x80 && bits < 64; bits += 7) {
        byte = pfl_cursor_number(cursor, 1);
        value |= (byte & 0x7f) << bits;
    }
    /* Constants of 128 bits come this long. */
    for (int spare = 9; byte & 0x80 && spare; spare--)
        byte = pfl_cursor_number(cursor, 1);
    if (byte & 0x80)
        pfl_cursor_fail(cursor);
    return is_signed && byte & 0x40 && bits < 64 ? value | UINT64_MAX << bits : value;
}

const char *pfl_cursor_string(struct pfl_cursor *cursor)
{
    uint64_t start = cursor->at;
    while (cursor->at - start < LONGEST_STRING &&
           (cursor->at < cursor->loaded || pfl_cursor_load(cursor, 1))) {
        const char *bytes = (const char *)cursor->section->bytes;
        size_t room = (size_t)PFL_MIN(cursor->loaded - cursor->at, LONGEST_STRING);
        size_t length = strnlen(bytes + cursor->at, room);
        cursor->at += length;
        if (length < room) {
            cursor->at++;
            return bytes + start;
        }
    }
    pfl_cursor_fail(cursor);
    return NULL;
}
