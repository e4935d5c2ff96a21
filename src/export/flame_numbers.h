/* The page's long tables, as strings of packed numbers. page/profile.js unpacks them. */
#ifndef PFL_EXPORT_FLAME_NUMBERS_H
#define PFL_EXPORT_FLAME_NUMBERS_H

#include "export/fields.h"
#include "profile/profile.h"

struct pfl_packer {
    struct pfl_buffer *out;
    uint64_t usual_period;
};

/* Adds a member to the open JSON object. pfl_pack_end() ends it. */
static inline struct pfl_packer pfl_pack_begin(struct pfl_fields *json, const char *name)
{
    pfl_buffer_format(json->out, ",\"%s\":\"", name);
    return (struct pfl_packer){.out = json->out};
}

static inline void pfl_pack_end(struct pfl_packer *packer)
{
    pfl_buffer_char(packer->out, '"');
}

/* Five bits to a character, the lowest first. The second half of the alphabet says: more follow. */
PFL_INLINE void pfl_pack(struct pfl_packer *packer, uint64_t number)
{
    static const char alphabet[] =
        "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    if (!pfl_buffer_reserve(packer->out, 64 / 5 + 1))
        return;
    char *at = packer->out->bytes + packer->out->size;
    for (; number >= 32; number >>= 5)
        *at++ = alphabet[32 | (number & 31)];
    *at++ = alphabet[number];
    packer->out->size = (size_t)(at - packer->out->bytes);
}

/* The period is left out if it is the usual one, as nearly every period of a clock is. */
PFL_INLINE void pfl_pack_amount(struct pfl_packer *packer, uint64_t samples, uint64_t period)
{
    bool is_usual = samples <= UINT32_MAX && period == samples * packer->usual_period;
    pfl_pack(packer, 2 * PFL_MIN(samples, UINT64_MAX / 2) + !is_usual);
    if (is_usual)
        return;
    pfl_pack(packer, period);
    if (samples && period < UINT32_MAX && period % samples == 0)
        packer->usual_period = period / samples;
}

/* Adds the members of the timeline, if the samples have times. False if memory runs out. */
bool pfl_pack_timeline(struct pfl_fields *json, const struct pfl_profile *profile);

#endif
