/* Text for one sample, in the caller's buffer. What does not fit is dropped. */
#ifndef PFL_TRACEPOINT_LINE_H
#define PFL_TRACEPOINT_LINE_H

#include "base/bytes.h"
#include "tracepoint/text.h"

enum {
    NUMBER_ROOM = 24, /* the digits of any number, in any base that we print */
};

struct line {
    char *at, *end;
};

/* One of printf's conversions, without its size. */
struct conversion {
    char letter;
    bool left, zeros, alternate;
    char sign;            /* '+', ' ' or NUL */
    int width, precision; /* a negative precision is none */
};

PFL_INLINE size_t line_room(const struct line *line)
{
    return (size_t)(line->end - line->at);
}

PFL_INLINE void line_add(struct line *line, const void *bytes, size_t size)
{
    size = PFL_MIN(size, line_room(line));
    line->at = mempcpy(line->at, bytes, size);
}

PFL_INLINE void line_text(struct line *line, struct text text)
{
    line_add(line, text.at, text_size(text));
}

PFL_INLINE void line_string(struct line *line, const char *string)
{
    line_add(line, string, strlen(string));
}

PFL_INLINE void line_char(struct line *line, char c)
{
    if (line_room(line))
        *line->at++ = c;
}

/* Eight digits at once: each nibble is spread to a byte, and those above 9 move on to 'a'. */
PFL_INLINE void put_hex_word(char *to, uint32_t word)
{
    const uint64_t ones = 0x0101010101010101;
    uint64_t spread = word;
    spread = (spread | spread << 16) & 0x0000ffff0000ffff;
    spread = (spread | spread << 8) & 0x00ff00ff00ff00ff;
    spread = (spread | spread << 4) & 0x0f0f0f0f0f0f0f0f;
    uint64_t letters = (spread + 6 * ones) >> 4 & ones;
    pfl_store(to, 8, PFL_NATIVE_ENDIAN == PFL_LITTLE_ENDIAN,
              spread + '0' * ones + letters * ('a' - '9' - 1));
}

/* These write within NUMBER_ROOM bytes, and return the end of the digits. `least` is 1 to 16. */
PFL_INLINE char *put_hex(char *to, uint64_t value, int least)
{
    int count = PFL_MAX((67 - __builtin_clzll(value | 1)) / 4, least);
    value <<= 64 - 4 * count;
    put_hex_word(to, (uint32_t)(value >> 32));
    put_hex_word(to + 8, (uint32_t)value);
    return to + count;
}

PFL_INLINE char *put_decimal(char *to, uint64_t value, int least)
{
    int count = 1;
    for (uint64_t limit = 10; count < 20 && value >= limit; limit *= 10)
        count++;
    count = PFL_MAX(count, least);
    for (int i = count; i-- > 0; value /= 10)
        to[i] = (char)('0' + value % 10);
    return to + count;
}

void pfl_line_decimal(struct line *line, uint64_t value);
void pfl_line_hex(struct line *line, const char *prefix, uint64_t value, int least);

/* As printf prints d, i, u, o, x and X. `value` is already extended to 64 bits. */
void pfl_line_number(struct line *line, const struct conversion *conversion, uint64_t value);

/* Pads what was added since `start` to the conversion's width. */
void pfl_line_pad(struct line *line, char *start, const struct conversion *conversion);

#endif
