#include "tracepoint/line.h"

void pfl_line_decimal(struct line *line, uint64_t value)
{
    char digits[NUMBER_ROOM];
    line_text(line, (struct text){digits, put_decimal(digits, value, 1)});
}

void pfl_line_hex(struct line *line, const char *prefix, uint64_t value, int least)
{
    char digits[NUMBER_ROOM];
    line_string(line, prefix);
    line_text(line, (struct text){digits, put_hex(digits, value, least)});
}

static void repeat(struct line *line, char c, ptrdiff_t count)
{
    size_t size = count > 0 ? PFL_MIN((size_t)count, line_room(line)) : 0;
    memset(line->at, c, size);
    line->at += size;
}

static char *put_digits(char *to, char letter, uint64_t value)
{
    if (letter == 'o') {
        char *end = to + (66 - __builtin_clzll(value | 1)) / 3;
        for (char *at = end; at > to; value >>= 3)
            *--at = (char)('0' + (value & 7));
        return end;
    }
    char *end = letter == 'x' || letter == 'X' ? put_hex(to, value, 1) : put_decimal(to, value, 1);
    for (char *at = to; letter == 'X' && at < end; at++)
        *at = (char)(*at >= 'a' ? *at - 'a' + 'A' : *at);
    return end;
}

void pfl_line_number(struct line *line, const struct conversion *conversion, uint64_t value)
{
    char letter = conversion->letter, prefix[3] = "", digits[NUMBER_ROOM];
    if (letter == 'd' && (int64_t)value < 0) {
        prefix[0] = '-';
        value = -value;
    } else if (letter == 'd') {
        prefix[0] = conversion->sign;
    } else if (conversion->alternate && value && (letter == 'x' || letter == 'X')) {
        prefix[0] = '0';
        prefix[1] = letter;
    }
    ptrdiff_t count =
        value || conversion->precision ? put_digits(digits, letter, value) - digits : 0;
    ptrdiff_t least = conversion->precision;
    if (conversion->zeros && !conversion->left && least < 0)
        least = conversion->width - (ptrdiff_t)strlen(prefix);
    if (conversion->alternate && letter == 'o' && (value || !count))
        least = PFL_MAX(least, count + 1);

    char *start = line->at;
    line_string(line, prefix);
    repeat(line, '0', least - count);
    line_add(line, digits, (size_t)count);
    pfl_line_pad(line, start, conversion);
}

void pfl_line_pad(struct line *line, char *start, const struct conversion *conversion)
{
    ptrdiff_t missing = conversion->width - (line->at - start);
    if (missing <= 0)
        return;
    repeat(line, ' ', missing);
    if (conversion->left)
        return;
    missing = PFL_MIN(missing, line->at - start);
    memmove(start + missing, start, (size_t)(line->at - start - missing));
    memset(start, ' ', (size_t)missing);
}
