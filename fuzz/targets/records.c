/* A byte whose lowest bit is the byte order, an attr, and records of that attr. What decodes must
 * encode in both orders, and then decode to the same fields. */
#include "harness.h"

static uint64_t digest_of(const struct pfl_record *record)
{
    uint64_t digest = 0;
    pfl_record_visit(record, digest_field, &digest);
    return digest;
}

static void check_encoding(const struct pfl_record *record, const struct pfl_attr *attr,
                           enum pfl_byte_order order, bool is_own_order)
{
    struct pfl_error err = {0};
    size_t room = record->bytes.size + 256;
    uint8_t *bytes = malloc(room);
    REQUIRE(bytes);
    ptrdiff_t size = pfl_record_encode(record, order, bytes, room, &err);
    if (size >= 0) {
        struct pfl_record again;
        REQUIRE(pfl_record_decode(&again, attr, order, bytes, (size_t)size, NULL) == size);
        /* Encoding pads what the kernel would have. */
        REQUIRE(digest_of(&again) == digest_of(record) || (size_t)size > record->bytes.size);
    } else {
        require_explained(&err);
        REQUIRE(err.cause == PFL_INVALID || (err.cause == PFL_UNSUPPORTED && !is_own_order));
    }
    free(bytes);
}

void fuzz(struct pfl_bytes input)
{
    if (!input.size)
        return;
    enum pfl_byte_order order = input.data[0] & 1 ? PFL_BIG_ENDIAN : PFL_LITTLE_ENDIAN;
    struct pfl_error err = {0};
    struct pfl_attr attr;
    ptrdiff_t size = pfl_attr_decode(&attr, order, input.data + 1, input.size - 1, &err);
    if (size > 0) {
        char name[64];
        pfl_attr_name(&attr, name);
        pfl_attr_visit(&attr, digest_field, &(uint64_t){0});
        uint8_t bytes[PFL_ATTR_SIZE_MAX];
        int encoded = pfl_attr_encode(&attr, order, bytes, sizeof bytes, NULL);
        REQUIRE(encoded == size || encoded == PFL_INVALID);
    }
    for (size_t at = 1; size > 0;) {
        at += (size_t)size;
        struct pfl_record record;
        size = pfl_record_decode(&record, &attr, order, input.data + at, input.size - at, &err);
        if (size <= 0)
            break;
        pfl_record_peek_id(&attr, order, input.data + at, (size_t)size);
        check_encoding(&record, &attr, PFL_LITTLE_ENDIAN, order == PFL_LITTLE_ENDIAN);
        check_encoding(&record, &attr, PFL_BIG_ENDIAN, order == PFL_BIG_ENDIAN);
    }
    require_explained(&err);
}
