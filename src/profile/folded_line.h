/* The syntax of one line of folded stacks. */
#ifndef PFL_PROFILE_FOLDED_LINE_H
#define PFL_PROFILE_FOLDED_LINE_H

#include <perflens/base.h>

enum folded_line_kind {
    FOLDED_STACK,
    FOLDED_NOTHING, /* it is blank, or a comment */
    FOLDED_NO_COUNT,
    FOLDED_HUGE_COUNT,
    FOLDED_BINARY,
};

struct folded_line {
    struct pfl_bytes stack; /* without space around it; it may be empty */
    uint64_t whole;
    uint32_t millionths; /* rounded, but never to 0; so it may be a million */
};

/* Takes the first line off `text`, which is not empty. It ends with LF, CRLF or CR. */
struct pfl_bytes pfl_take_folded_line(struct pfl_bytes *text);

/* `text` may have a byte order mark and a line ending. */
enum folded_line_kind pfl_parse_folded_line(struct pfl_bytes text, struct folded_line *line);

#endif
