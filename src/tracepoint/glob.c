#include "tracepoint/glob.h"

/* `pattern` is just behind a "[". Without a "]" to close it, that is an ordinary character. */
static bool take_class(struct text *pattern, unsigned char c)
{
    bool is_inverted = text_peek(*pattern) == '!', found = false;
    const char *at = pattern->at + is_inverted;
    const char *close =
        at < pattern->end ? memchr(at + 1, ']', (size_t)(pattern->end - at - 1)) : NULL;
    if (!close)
        return c == '[';
    while (at < close) {
        bool is_range = close - at > 2 && at[1] == '-';
        found |= c >= (unsigned char)at[0] && c <= (unsigned char)at[is_range ? 2 : 0];
        at += is_range ? 3 : 1;
    }
    pattern->at = close + 1;
    return found != is_inverted;
}

static bool take_one(struct text *pattern, char c)
{
    if (!text_size(*pattern))
        return false;
    char wanted = *pattern->at++;
    if (wanted == '[')
        return take_class(pattern, (unsigned char)c);
    if (wanted == '\\')
        return text_size(*pattern) && *pattern->at++ == c;
    return wanted == '?' || wanted == c;
}

/* Only the latest star ever needs to take more. */
bool pfl_glob_matches(struct text pattern, struct text text)
{
    const char *after_star = NULL, *star_end = NULL;
    while (text_size(text)) {
        if (text_peek(pattern) == '*') {
            after_star = ++pattern.at;
            star_end = text.at;
        } else if (take_one(&pattern, *text.at)) {
            text.at++;
        } else if (after_star) {
            pattern.at = after_star;
            text.at = ++star_end;
        } else {
            return false;
        }
    }
    while (text_peek(pattern) == '*')
        pattern.at++;
    /* A final backslash quotes nothing. */
    return !text_size(pattern) || text_is(pattern, "\\");
}
