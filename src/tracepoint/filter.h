/* A compiled filter: steps that run in order, and that set, invert or branch on one result. */
#ifndef PFL_TRACEPOINT_FILTER_H
#define PFL_TRACEPOINT_FILTER_H

#include "base/arena.h"
#include "base/vector.h"
#include "tracepoint/text.h"

#include <perflens/tracepoint.h>

enum {
    FILTER_CPUS = 8192, /* the kernel's largest NR_CPUS */
};

enum filter_action {
    FILTER_NUMBER,
    FILTER_STRING,
    FILTER_CPU_LIST, /* a number against CPUS{...} */
    FILTER_CPU_MASK, /* a cpumask against CPUS{...} */
    FILTER_NOT,
    FILTER_JUMP_IF_FALSE,
    FILTER_JUMP_IF_TRUE,
};

/* An operator that is the start of another comes after it. */
enum filter_operator {
    FILTER_EQUAL,
    FILTER_UNEQUAL,
    FILTER_AT_MOST,
    FILTER_LESS,
    FILTER_AT_LEAST,
    FILTER_GREATER,
    FILTER_AND,
    FILTER_GLOB,
};

enum filter_source {
    FILTER_FIELD,
    FILTER_CPU,
    FILTER_COMM,
};

struct filter_step {
    enum filter_action action;
    enum filter_operator op;
    enum filter_source source;
    struct pfl_trace_field field;
    bool is_inverted; /* a string comparison */
    uint64_t number;  /* for FILTER_CPU_LIST, the CPU if it lists just one; else UINT64_MAX */
    struct text pattern;
    const uint8_t *cpus; /* FILTER_CPUS bits */
    size_t target;
};

struct pfl_trace_filter {
    const struct pfl_tracepoint *tracepoint;
    PFL_VECTOR(struct filter_step) steps;
    bool needs_cpu, needs_comm;
    struct pfl_arena arena;
};

#endif
