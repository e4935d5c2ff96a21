/* The codec as the readers use it: they find a record's bounds and its event themselves. */
#ifndef PFL_CODEC_RECORD_H
#define PFL_CODEC_RECORD_H

#include "codec/sample.h"

struct record_header {
    uint32_t type;
    uint16_t misc;
    uint16_t size;
};

PFL_INLINE struct record_header pfl_header_load(const uint8_t *bytes, bool swap)
{
    return (struct record_header){(uint32_t)pfl_load(bytes, 4, swap),
                                  (uint16_t)pfl_load(bytes + 4, 2, swap),
                                  (uint16_t)pfl_load(bytes + 6, 2, swap)};
}

PFL_INLINE bool pfl_is_kernel_type(uint32_t type)
{
    return type - 1 < PFL_RECORD_FIRST_USER - 1;
}

static inline bool pfl_is_compressed_type(uint32_t type)
{
    return type == PFL_RECORD_COMPRESSED || type == PFL_RECORD_COMPRESSED2;
}

/* Writers give 0 or all ones for a time that they do not know. */
PFL_INLINE bool pfl_is_real_time(uint64_t time)
{
    return time != 0 && time != UINT64_MAX;
}

/* How many bytes the record at `bytes` takes, with its payload. While `available` bytes are too
 * few to tell, the result is more than that, and is what to ask with next. 0 means that no record
 * can begin like this. */
uint64_t pfl_record_extent(const uint8_t *bytes, size_t available, bool swap);

/* Decodes `size` bytes that pfl_record_extent() found to be one whole record. */
int pfl_record_decode_whole(struct pfl_record *record, const struct pfl_attr *attr, bool swap,
                            const uint8_t *bytes, size_t size, struct pfl_error *err);

/* The time in a whole kernel record, or `otherwise` if it has none. */
uint64_t pfl_record_peek_time(const struct pfl_attr *attr, bool swap, const uint8_t *bytes,
                              size_t size, uint64_t otherwise);

/* The error for a sample whose id is no event's. */
int pfl_fail_unknown_id(struct pfl_error *err, uint64_t id);

#endif
