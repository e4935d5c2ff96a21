#include "tracepoint/literals.h"

char pfl_take_character(struct text *text)
{
    static const char escapes[] = "abefnrtv", meanings[] = "\a\b\033\f\n\r\t\v";
    char c = *text->at++;
    if (c != '\\' || !text_size(*text))
        return c;

    bool is_hex = *text->at == 'x';
    struct text digits = {text->at + is_hex, text->at + PFL_MIN(text_size(*text), 3)};
    uint64_t code;
    if (pfl_text_take_number(&digits, is_hex ? 16 : 8, &code)) {
        text->at = digits.at;
        return (char)code;
    }
    c = *text->at++;
    const char *escape = memchr(escapes, c, sizeof escapes - 1);
    return (char)(escape ? meanings[escape - escapes] : c);
}

/* `text` is just behind the opening quote. False if there is no closing one. */
static bool skip_quoted(struct text *text, char quote)
{
    while (text_size(*text) && *text->at != quote)
        pfl_take_character(text);
    if (!text_size(*text))
        return false;
    text->at++;
    return true;
}

int pfl_take_strings(struct text *text, struct pfl_arena *arena, struct text *value)
{
    struct text all = *text;
    bool is_closed = false;
    while (text_accept(text, "\""))
        is_closed = skip_quoted(text, '"');
    if (!is_closed)
        return PFL_MALFORMED;
    all.end = text->at;

    char *to = pfl_arena_zeroed(arena, text_size(all) + LITERAL_SLACK, 1);
    if (!to)
        return PFL_NO_MEMORY;
    value->at = to;
    for (; text_accept(&all, "\""); all.at++) {
        while (*all.at != '"')
            *to++ = pfl_take_character(&all);
    }
    value->end = value->at + strlen(value->at);
    return 0;
}

struct text pfl_take_argument(struct text *text)
{
    const char *start = text->at;
    for (size_t depth = 0; text_size(*text);) {
        char c = *text->at;
        bool closes = c == ')' || c == ']' || c == '}';
        if (depth == 0 && (closes || c == ','))
            break;
        text->at++;
        depth += (size_t)(c == '(' || c == '[' || c == '{') - closes;
        if (c == '"' || c == '\'')
            skip_quoted(text, c);
    }
    return text_trimmed((struct text){start, text->at});
}
