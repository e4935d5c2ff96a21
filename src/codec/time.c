#include "base/error.h"

#include <perflens/codec.h>

static int check(const struct pfl_time_conv *conv, struct pfl_error *err)
{
    if (conv->extended && !conv->cap_user_time_zero)
        return pfl_fail(err, PFL_INVALID,
                        "the kernel gave no relation between its clock and the TSC");
    if (conv->time_mult == 0)
        return pfl_fail(err, PFL_INVALID, "time_mult is 0");
    if (conv->time_shift >= 64)
        return pfl_fail(err, PFL_INVALID, "time_shift is 64 or more");
    return 0;
}

/* The upper half of the 128-bit product; 32-bit targets have no type for it. */
static uint64_t multiply_high(uint64_t a, uint64_t b)
{
    uint64_t a_low = (uint32_t)a, a_high = a >> 32, b_low = (uint32_t)b, b_high = b >> 32;
    uint64_t middle = a_high * b_low + (a_low * b_low >> 32);
    uint64_t other_middle = a_low * b_high + (uint32_t)middle;
    return a_high * b_high + (middle >> 32) + (other_middle >> 32);
}

int pfl_time_from_tsc(const struct pfl_time_conv *conv, uint64_t tsc, uint64_t *time,
                      struct pfl_error *err)
{
    int status = check(conv, err);
    if (status < 0)
        return status;

    if (conv->cap_user_time_short)
        tsc = conv->time_cycles + ((tsc - conv->time_cycles) & conv->time_mask);
    uint64_t scaled = tsc * conv->time_mult >> conv->time_shift;
    if (conv->time_shift)
        scaled |= multiply_high(tsc, conv->time_mult) << (64 - conv->time_shift);
    *time = conv->time_zero + scaled;
    return 0;
}

int pfl_time_to_tsc(const struct pfl_time_conv *conv, uint64_t time, uint64_t *tsc,
                    struct pfl_error *err)
{
    int status = check(conv, err);
    if (status < 0)
        return status;

    /* Long division of (time - zero) * 2^shift, as many bits at a time as cannot overflow. */
    uint64_t divisor = conv->time_mult;
    uint64_t quotient = (time - conv->time_zero) / divisor;
    uint64_t remainder = (time - conv->time_zero) % divisor;
    uint64_t spare_bits = (uint64_t)__builtin_clzll(divisor);
    for (uint64_t left = conv->time_shift; left;) {
        uint64_t step = spare_bits ? PFL_MIN(left, spare_bits) : 1;
        bool carry = remainder >> (64 - step);
        remainder <<= step;
        uint64_t digit = carry ? 1 : remainder / divisor;
        quotient = quotient << step | digit;
        remainder -= digit * divisor;
        left -= step;
    }
    *tsc = quotient;
    return 0;
}
