/* What C's quotes and brackets mean for scanning a print format. */
#ifndef PFL_TRACEPOINT_LITERALS_H
#define PFL_TRACEPOINT_LITERALS_H

#include "base/arena.h"
#include "tracepoint/text.h"

enum {
    LITERAL_SLACK = 16, /* bytes that may be read past the end of a string's value */
};

/* Takes one character of a literal, which may be an escape. `text` must not be empty. */
char pfl_take_character(struct text *text);

/* Takes adjacent string literals, and joins their values in `arena`.
 * PFL_MALFORMED if there is none or it is not closed; or PFL_NO_MEMORY. */
int pfl_take_strings(struct text *text, struct pfl_arena *arena, struct text *value);

/* Takes all before the next comma or closing bracket that is outside quotes and brackets. */
struct text pfl_take_argument(struct text *text);

#endif
