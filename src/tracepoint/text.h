/* A stretch of someone else's text, and the scanning that this layer's parsers share.
 * None of it depends on the locale. */
#ifndef PFL_TRACEPOINT_TEXT_H
#define PFL_TRACEPOINT_TEXT_H

#include <perflens/base.h>

#include <string.h>

struct text {
    const char *at, *end;
};

static inline struct text text_of(const char *string)
{
    return (struct text){string, string + strlen(string)};
}

static inline struct text text_of_bytes(struct pfl_bytes bytes)
{
    return bytes.size
               ? (struct text){(const char *)bytes.data, (const char *)bytes.data + bytes.size}
               : text_of("");
}

static inline size_t text_size(struct text text)
{
    return (size_t)(text.end - text.at);
}

/* The precision for quoting it in a message with %.*s. */
static inline int text_excerpt(struct text text)
{
    return text_size(text) < 60 ? (int)text_size(text) : 60;
}

/* The first character, or NUL at the end. */
static inline char text_peek(struct text text)
{
    return (char)(text.at < text.end ? *text.at : '\0');
}

static inline bool text_is(struct text text, const char *string)
{
    return text_size(text) == strlen(string) && memcmp(text.at, string, text_size(text)) == 0;
}

static inline bool is_space(char c)
{
    return c == ' ' || (c >= '\t' && c <= '\r');
}

static inline bool is_digit(char c)
{
    return c >= '0' && c <= '9';
}

static inline bool is_word_char(char c)
{
    return is_digit(c) || c == '_' || ((c | 0x20) >= 'a' && (c | 0x20) <= 'z');
}

static inline void text_skip_space(struct text *text)
{
    while (is_space(text_peek(*text)))
        text->at++;
}

static inline struct text text_trimmed(struct text text)
{
    text_skip_space(&text);
    while (text.end > text.at && is_space(text.end[-1]))
        text.end--;
    return text;
}

/* Steps over white space, and then over `prefix` if it is there. */
static inline bool text_accept(struct text *text, const char *prefix)
{
    size_t size = strlen(prefix);
    text_skip_space(text);
    if (text_size(*text) < size || memcmp(text->at, prefix, size) != 0)
        return false;
    text->at += size;
    return true;
}

/* Takes what comes before `separator`, or else everything, and steps over the separator. */
static inline struct text text_take_until(struct text *text, char separator)
{
    const char *found = memchr(text->at, separator, text_size(*text));
    struct text part = {text->at, found ? found : text->end};
    text->at = found ? found + 1 : text->end;
    return part;
}

/* Takes the letters, digits and underscores after any white space. There may be none. */
static inline struct text text_take_word(struct text *text)
{
    text_skip_space(text);
    const char *start = text->at;
    while (is_word_char(text_peek(*text)))
        text->at++;
    return (struct text){start, text->at};
}

/* Takes digits of this base; base 0 goes by C's prefixes. False if there are none or too many. */
bool pfl_text_take_number(struct text *text, unsigned base, uint64_t *value);

#endif
