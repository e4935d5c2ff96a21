/* The layouts of a sample, of the sample_id trailer, and of counter values. */
#ifndef PFL_CODEC_SAMPLE_H
#define PFL_CODEC_SAMPLE_H

#include "codec/wire.h"

enum {
    RECORD_HEADER_SIZE = 8,
    TRAILER_FIELDS = PFL_SAMPLE_TID | PFL_SAMPLE_TIME | PFL_SAMPLE_ID | PFL_SAMPLE_STREAM_ID |
                     PFL_SAMPLE_CPU | PFL_SAMPLE_IDENTIFIER,
};

void pfl_read_layout(struct wire *wire, struct pfl_read *read, uint64_t format);
void pfl_sample_layout(struct wire *wire, struct pfl_record *record);
void pfl_trailer_layout(struct wire *wire, struct pfl_sample *sample, uint64_t fields);

/* The fields that have a fixed place take 8 bytes each. */
static inline size_t pfl_fixed_fields_size(uint64_t fields)
{
    return 8 * (size_t)__builtin_popcountll(fields);
}

static inline uint64_t pfl_trailer_fields(const struct pfl_attr *attr)
{
    return attr && attr->sample_id_all ? attr->sample_type & TRAILER_FIELDS : 0;
}

/* Where these fields lie, from the start of a sample; 0 if they are absent. */
size_t pfl_sample_time_offset(const struct pfl_attr *attr);
size_t pfl_sample_id_offset(const struct pfl_attr *attr);
/* How far before the end of another kernel record they begin; 0 if they are absent. */
size_t pfl_trailer_time_distance(const struct pfl_attr *attr);
size_t pfl_trailer_id_distance(const struct pfl_attr *attr);

#endif
