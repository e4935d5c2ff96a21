#include "tracepoint/text.h"

static unsigned digit_value(char c)
{
    if (is_digit(c))
        return (unsigned)(c - '0');
    return (c | 0x20) >= 'a' && (c | 0x20) <= 'f' ? (unsigned)((c | 0x20) - 'a' + 10) : 16;
}

bool pfl_text_take_number(struct text *text, unsigned base, uint64_t *value)
{
    if (base == 0 && (text_accept(text, "0x") || text_accept(text, "0X")))
        base = 16;
    else if (base == 0)
        base = text_peek(*text) == '0' ? 8 : 10;

    const char *start = text->at;
    *value = 0;
    for (unsigned digit; (digit = digit_value(text_peek(*text))) < base; text->at++) {
        if (__builtin_mul_overflow(*value, base, value) ||
            __builtin_add_overflow(*value, digit, value))
            return false;
    }
    return text->at > start;
}
