#include "profile/folded_line.h"

#include "base/bytes.h"
#include "profile/folded.h"

static bool is_space(uint8_t byte)
{
    return byte == ' ' || byte == '\t' || byte == '\r' || byte == '\n';
}

static bool is_digit(uint8_t byte)
{
    return byte >= '0' && byte <= '9';
}

/* Files that were joined have a byte order mark at the start of any line. */
static struct pfl_bytes trim(struct pfl_bytes text)
{
    size_t mark = pfl_bom_size(text.data, text.size);
    text = (struct pfl_bytes){text.data + mark, text.size - mark};
    while (text.size && is_space(text.data[0]))
        text = (struct pfl_bytes){text.data + 1, text.size - 1};
    while (text.size && is_space(text.data[text.size - 1]))
        text.size--;
    return text;
}

static enum folded_line_kind parse_count(const uint8_t *at, const uint8_t *end,
                                         struct folded_line *line)
{
    if (!is_digit(*at))
        return FOLDED_NO_COUNT;
    bool is_huge = false, has_fraction = false;
    for (; at < end && is_digit(*at); at++) {
        is_huge |= __builtin_mul_overflow(line->whole, 10, &line->whole);
        is_huge |= __builtin_add_overflow(line->whole, *at - '0', &line->whole);
    }
    uint32_t ten_millionths = 0;
    at += at < end && *at == '.';
    for (uint32_t place = FOLDED_MILLION; at < end && is_digit(*at); at++, place /= 10) {
        ten_millionths += place * (uint32_t)(*at - '0');
        has_fraction |= *at != '0';
    }
    line->millionths = PFL_MAX((ten_millionths + 5) / 10, (uint32_t)has_fraction);
    return at < end ? FOLDED_NO_COUNT : is_huge ? FOLDED_HUGE_COUNT : FOLDED_STACK;
}

struct pfl_bytes pfl_take_folded_line(struct pfl_bytes *text)
{
    struct pfl_bytes line = {text->data, 0};
    while (line.size < text->size && line.data[line.size] != '\n' && line.data[line.size] != '\r')
        line.size++;
    line.size += line.size < text->size && line.data[line.size] == '\r';
    line.size += line.size < text->size && line.data[line.size] == '\n';
    *text = (struct pfl_bytes){line.data + line.size, text->size - line.size};
    return line;
}

enum folded_line_kind pfl_parse_folded_line(struct pfl_bytes text, struct folded_line *line)
{
    text = trim(text);
    *line = (struct folded_line){.stack = text};
    if (!text.size || (text.data[0] == '#' && (text.size == 1 || is_space(text.data[1]))))
        return FOLDED_NOTHING;
    if (memchr(text.data, '\0', text.size))
        return FOLDED_BINARY;
    size_t start = text.size;
    while (start && !is_space(text.data[start - 1]))
        start--;
    enum folded_line_kind kind = parse_count(text.data + start, text.data + text.size, line);
    if (kind != FOLDED_NO_COUNT)
        line->stack = trim((struct pfl_bytes){text.data, start});
    return kind;
}

/* One with a wrong count passes, so that the reader can say what is wrong. The text of
 * `perf script`, which may end in a number, does not; nor does markup. */
static bool seems_a_stack(const struct folded_line *line, enum folded_line_kind kind)
{
    struct pfl_bytes stack = line->stack;
    bool has_frames = memchr(stack.data, ';', stack.size);
    if (kind == FOLDED_NO_COUNT)
        return has_frames && stack.data[0] != '<' && stack.data[0] != '{';
    return has_frames || !memmem(stack.data, stack.size, ": ", 2);
}

bool pfl_seems_folded(struct pfl_bytes start)
{
    if (!start.size || memchr(start.data, '\0', start.size))
        return false;
    while (start.size) {
        struct folded_line line;
        enum folded_line_kind kind = pfl_parse_folded_line(pfl_take_folded_line(&start), &line);
        if (kind != FOLDED_NOTHING)
            return seems_a_stack(&line, kind);
    }
    return false;
}
