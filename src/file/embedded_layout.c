/* The section of embedded symbols, to bytes and back. */
#include "base/error.h"
#include "codec/wire.h"
#include "file/embedded.h"
#include "file/encode.h"

#include <stdlib.h>
#include <zstd.h>
#include <zstd_errors.h>

static const char magic[8] = {'P', 'F', 'L', 'N', 'A', 'M', 'E', 'S'};
static const char subject[] = "the embedded symbols";

enum {
    /* The body is at most this many times as large as the section, plus the allowance. */
    MOST_EXPANSION = 32,
    EXPANSION_ALLOWANCE = 1 << 16,
    ZSTD_LEVEL = 3,
};

/* Unsigned LEB128. Returns what was decoded, or `value`. */
PFL_INLINE uint64_t varint(struct wire *wire, const char *name, uint64_t value)
{
    uint64_t result = 0;
    for (unsigned shift = 0; shift < 64; shift += 7) {
        uint64_t rest = value >> shift;
        uint64_t byte = wire_count(wire, name, 1, (rest & 0x7f) | (rest > 0x7f ? 0x80 : 0));
        result |= (byte & 0x7f) << shift;
        if (byte < 0x80) {
            wire_require(wire, name, byte << shift >> shift == byte);
            return result;
        }
    }
    wire_fail(wire, WIRE_BAD_VALUE, name);
    return 0;
}

/* A count of things that take at least `least_size` bytes each, which is not 0. */
static size_t count_layout(struct wire *wire, const char *name, size_t count, uint64_t least_size)
{
    uint64_t result = varint(wire, name, count);
    if (result > wire_left(wire) / least_size || result >= INT32_MAX)
        wire_fail(wire, WIRE_PAST_END, name);
    return wire->fault ? 0 : (size_t)result;
}

static void strings_layout(struct wire *wire, struct pfl_pool *strings)
{
    size_t count = count_layout(wire, "strings", pfl_pool_count(strings), 1);
    for (size_t i = 0; i < count && !wire->fault; i++) {
        const char *text =
            wire->mode == WIRE_DECODE ? NULL : (const char *)pfl_pool_at(strings, i).data;
        pfl_wire_string(wire, "strings", &text, 0);
        if (wire->mode == WIRE_DECODE && !pfl_pool_string(strings, text))
            wire_fail(wire, WIRE_NO_MEMORY, "strings");
        wire_require(wire, "strings", pfl_pool_count(strings) > i);
    }
}

/* Each number is the zigzag difference from the one above it. `cell` is NULL to skip a column. */
static void column_layout(struct wire *wire, const char *name, uint8_t *cell, size_t row_count,
                          size_t row_size)
{
    uint64_t above = 0;
    for (size_t i = 0; i < row_count && !wire->fault; i++) {
        uint64_t step = wire->mode == WIRE_DECODE ? 0 : pfl_load(cell, 8, false) - above;
        uint64_t zigzag = varint(wire, name, step << 1 ^ -(step >> 63));
        above += zigzag >> 1 ^ -(zigzag & 1);
        if (cell) {
            pfl_store(cell, 8, false, above);
            cell += row_size;
        }
    }
}

/* `table` is any PFL_VECTOR of rows that hold only 64-bit numbers. */
static void table_layout(struct wire *wire, const char *name, void *table, size_t row_size,
                         size_t least_columns)
{
    if (wire->mode == WIRE_DECODE && !least_columns && !wire_left(wire))
        return;
    PFL_VECTOR(uint8_t) rows;
    memcpy(&rows, table, sizeof rows);
    size_t known = row_size / sizeof(uint64_t);
    uint64_t columns = varint(wire, name, known);
    wire_require(wire, name, columns >= least_columns);
    rows.count = count_layout(wire, name, rows.count, PFL_MAX(columns, 1));
    if (wire->mode == WIRE_DECODE) {
        if (rows.count && !pfl_vector_grow(&rows.items, &rows.capacity, rows.count, row_size))
            wire_fail(wire, WIRE_NO_MEMORY, name);
        else if (rows.count && columns < known)
            memset(rows.items, 0, rows.count * row_size);
        memcpy(table, &rows, sizeof rows);
    }
    for (uint64_t i = 0; i < columns && rows.count && !wire->fault; i++)
        column_layout(wire, name, i < known ? rows.items + i * sizeof(uint64_t) : NULL, rows.count,
                      row_size);
}

static void body_layout(struct wire *wire, struct pfl_embedded *section)
{
    strings_layout(wire, &section->strings);
#define TABLE_LAYOUT(name, type, least) \
    table_layout(wire, #name, &section->name, sizeof(type), least);
    EMBEDDED_TABLES(TABLE_LAYOUT)
}

struct header {
    uint64_t version, body_size;
    struct pfl_bytes packed;
};

/* Nothing is known of what follows a later version. */
static void header_layout(struct wire *wire, struct header *header)
{
    wire_bytes(wire, "magic", &(struct pfl_bytes){(const uint8_t *)magic, sizeof magic},
               sizeof magic);
    header->version = varint(wire, "version", header->version);
    wire_require(wire, "version", header->version > 0);
    if (header->version > PFL_EMBEDDED_VERSION)
        return;
    header->body_size = varint(wire, "body_size", header->body_size);
    wire_bytes(wire, "body", &header->packed, varint(wire, "body", header->packed.size));
}

bool pfl_is_embedded_section(uint32_t feature_id, struct pfl_bytes bytes)
{
    return feature_id == PFL_FEATURE_EMBEDDED_SYMBOLS && bytes.size >= sizeof magic &&
           memcmp(bytes.data, magic, sizeof magic) == 0;
}

static uint64_t least_section_size(uint64_t body_size)
{
    return body_size <= EXPANSION_ALLOWANCE
               ? 0
               : (body_size - EXPANSION_ALLOWANCE - 1) / MOST_EXPANSION + 1;
}

static int decode_body(struct pfl_embedded *section, const struct header *header, uint8_t *body,
                       struct pfl_error *err)
{
    size_t size =
        ZSTD_decompress(body, (size_t)header->body_size, header->packed.data, header->packed.size);
    if (ZSTD_getErrorCode(size) == ZSTD_error_memory_allocation)
        return pfl_fail_memory(err);
    if (size != header->body_size)
        return pfl_fail(err, PFL_MALFORMED, "%s cannot be decompressed: %s", subject,
                        ZSTD_isError(size) ? ZSTD_getErrorName(size) : "they end early");
    struct wire wire = wire_decoder(body, size, false);
    body_layout(&wire, section);
    return wire.fault ? pfl_wire_error(&wire, subject, err) : pfl_embedded_index(section, err);
}

int pfl_embedded_decode(struct pfl_embedded *section, struct pfl_bytes bytes, struct pfl_error *err)
{
    struct header header = {0};
    struct wire wire = wire_decoder(bytes.data, bytes.size, false);
    header_layout(&wire, &header);
    int status = pfl_wire_error(&wire, subject, err);
    if (status == 0 &&
        (bytes.size < least_section_size(header.body_size) || header.body_size >= SIZE_MAX))
        status = pfl_fail(err, PFL_MALFORMED, "%s expand over the limit of %d times", subject,
                          MOST_EXPANSION);
    if (status == 0 && header.version <= PFL_EMBEDDED_VERSION) {
        uint8_t *body = malloc(PFL_MAX((size_t)header.body_size, 1));
        status = body ? decode_body(section, &header, body, err) : pfl_fail_memory(err);
        free(body);
    }
    if (status < 0)
        pfl_embedded_free(section);
    else
        section->summary = (struct pfl_embedded_symbols){
            header.version, section->modules.count, section->places.count, section->codes.count};
    return status;
}

static void any_body_layout(struct wire *wire, void *section)
{
    body_layout(wire, section);
}

static void padded_header_layout(struct wire *wire, void *header)
{
    header_layout(wire, header);
    uint64_t least = least_section_size(((struct header *)header)->body_size);
    wire_pad(wire, (size_t)(least - PFL_MIN(least, wire_used(wire))));
}

static bool compress(const struct pfl_buffer *body, struct pfl_buffer *packed)
{
    size_t size = ZSTD_compressBound(body->size);
    ZSTD_CCtx *context = pfl_buffer_reserve(packed, size) ? ZSTD_createCCtx() : NULL;
    if (!context)
        return false;
    ZSTD_CCtx_setParameter(context, ZSTD_c_compressionLevel, ZSTD_LEVEL);
    ZSTD_CCtx_setParameter(context, ZSTD_c_checksumFlag, 1);
    size = ZSTD_compress2(context, packed->bytes, size, body->bytes, body->size);
    ZSTD_freeCCtx(context);
    packed->size = ZSTD_isError(size) ? 0 : size;
    return packed->size;
}

int pfl_embedded_encode(struct pfl_embedded *section, struct pfl_buffer *bytes,
                        struct pfl_error *err)
{
    struct pfl_buffer body = {0}, packed = {0};
    int status = pfl_encode_layout(&body, any_body_layout, section, subject, err);
    if (status == 0 && !compress(&body, &packed))
        status = pfl_fail_memory(err);
    struct header header = {PFL_EMBEDDED_VERSION, body.size, pfl_buffer_bytes(&packed)};
    if (status == 0)
        status = pfl_encode_layout(bytes, padded_header_layout, &header, subject, err);
    pfl_buffer_close(&body, NULL);
    pfl_buffer_close(&packed, NULL);
    return status;
}
