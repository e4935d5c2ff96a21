/* The extensions of %p that print what it points to: Documentation/core-api/printk-formats.rst. */
#ifndef PFL_TRACEPOINT_POINTERS_H
#define PFL_TRACEPOINT_POINTERS_H

#include "tracepoint/line.h"

#include <perflens/tracepoint.h>

struct pointee {
    const struct pfl_tracepoint *tracepoint;
    struct text extension; /* what follows %p */
    struct pfl_bytes data;
    size_t width; /* the count of bytes for h, and of bits for b */
};

/* False if the data is too short. */
typedef bool pointee_printer(struct line *line, const struct pointee *pointee);

/* NULL if this is no such extension. */
pointee_printer *pfl_pointee_printer(struct text extension);

#endif
