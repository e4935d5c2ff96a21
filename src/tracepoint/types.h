/* What the name of one of the kernel's C types tells. */
#ifndef PFL_TRACEPOINT_TYPES_H
#define PFL_TRACEPOINT_TYPES_H

#include "tracepoint/text.h"

struct c_type {
    uint8_t size; /* 0 if the name does not tell */
    bool is_signed, is_pointer;
    bool is_char;      /* plain char, the stuff of strings */
    bool is_aggregate; /* a struct or a union */
};

/* `name` is a list of words and stars, such as "const unsigned long *". */
struct c_type pfl_c_type_named(struct text name, uint8_t long_size);

#endif
