/* A print format as a list of steps: each prints some fixed text, and then one value. */
#ifndef PFL_TRACEPOINT_PLAN_H
#define PFL_TRACEPOINT_PLAN_H

#include "base/vector.h"
#include "tracepoint/expression.h"
#include "tracepoint/pointers.h"

enum step_kind {
    STEP_NOTHING,
    STEP_HEX, /* these two have no flags, and at most zeros in front */
    STEP_DECIMAL,
    STEP_NUMBER,
    STEP_CHARACTER,
    STEP_TEXT,
    STEP_POINTER,
    STEP_FUNCTION,
    STEP_POINTEE,
    STEP_FIELDS, /* in place of an argument that cannot be evaluated, the fields that it uses */
};

struct step {
    enum step_kind kind;
    struct text before; /* with LITERAL_SLACK */
    const struct node *value;
    struct number_type type; /* what the conversion takes the value for */
    int least_digits;
    struct conversion conversion;
    const struct node *width, *precision; /* for a "*" */
    struct text extension;                /* of %p */
    const uint16_t *fields;               /* indexes, for STEP_FIELDS */
    size_t field_count;
};

struct pfl_trace_printer {
    const struct pfl_tracepoint *tracepoint;
    struct pfl_trace_printer_options options;
    PFL_VECTOR(struct step) steps; /* none if the whole format cannot be used */
    size_t least_size;             /* of a sample that has the fixed part of every field */
    const char *problem;
    struct pfl_arena arena;
};

#endif
