/* The fields of a sample, and the arrays that decoded records lend. */
#ifndef PERFLENS_SAMPLE_H
#define PERFLENS_SAMPLE_H

#include "attr.h"

#include <string.h>

PFL_BEGIN_API

/* A pid, tid or cpu of -1: the kernel's own mappings, a task that has been reaped, any CPU. */
#define PFL_NO_ID UINT32_MAX

/* An array inside a record. Decoding leaves it in the buffer, perhaps unaligned and in foreign
 * byte order: read its elements with the pfl_..._at() function that its member names. An index
 * must be below the count.
 *
 * To encode a record of your own, set `data` and `count` to a plain C array of that function's
 * result type, and leave the rest zero. */
struct pfl_array {
    const void *data;
    uint32_t count;
    uint16_t stride; /* the encoded size of an element; 0 for a plain C array */
    uint8_t format;
    bool foreign;
};

static inline uint64_t pfl_number_at(const struct pfl_array *array, size_t index)
{
    const uint8_t *bytes = (const uint8_t *)array->data;
    if (array->stride == 2) {
        uint16_t value;
        memcpy(&value, bytes + index * 2, 2);
        return array->foreign ? __builtin_bswap16(value) : value;
    }
    if (array->stride == 4) {
        uint32_t value;
        memcpy(&value, bytes + index * 4, 4);
        return array->foreign ? __builtin_bswap32(value) : value;
    }
    uint64_t value;
    memcpy(&value, bytes + index * 8, 8);
    return array->foreign ? __builtin_bswap64(value) : value;
}

/* In a call chain, a value of PFL_CONTEXT_FIRST or more is no address. It gives the mode of the
 * addresses after it. */
#define PFL_CONTEXT_HYPERVISOR ((uint64_t)-32)
#define PFL_CONTEXT_KERNEL ((uint64_t)-128)
#define PFL_CONTEXT_USER ((uint64_t)-512)
#define PFL_CONTEXT_USER_DEFERRED ((uint64_t)-640) /* a cookie follows: see CALLCHAIN_DEFERRED */
#define PFL_CONTEXT_GUEST ((uint64_t)-2048)
#define PFL_CONTEXT_GUEST_KERNEL ((uint64_t)-2176)
#define PFL_CONTEXT_GUEST_USER ((uint64_t)-2560)
#define PFL_CONTEXT_FIRST ((uint64_t)-4095)

struct pfl_read_value {
    uint64_t value; /* a running total */
    uint64_t id;
    uint64_t lost;
    uint64_t room_to_grow[1];
};

/* Counter values, with the fields that attr.read_format asks for. */
struct pfl_read {
    uint64_t time_enabled, time_running;
    struct pfl_read_value single; /* without PFL_FORMAT_GROUP */
    struct pfl_array group;       /* with it: pfl_read_value_at(), the leader first */
};

struct pfl_read_value pfl_read_value_at(const struct pfl_array *array, size_t index);

struct pfl_branch {
    uint64_t from, to;
    bool mispred, predicted, in_tx, abort;
    uint16_t cycles;
    uint8_t type, spec, new_type, priv; /* the PERF_BR_* numbers */
    uint64_t unknown_flags;             /* bits 33 to 63, in their places */
    uint64_t room_to_grow[1];
};

struct pfl_branch pfl_branch_at(const struct pfl_array *array, size_t index);

struct pfl_branch_stack {
    struct pfl_array entries;  /* pfl_branch_at(), the newest first */
    struct pfl_array counters; /* pfl_number_at(): one for each entry, or none */
    uint64_t hw_idx;           /* with PFL_BRANCH_HW_INDEX */
    bool omits_hw_idx;         /* the kernel leaves it out when the PMU supplied no stack */
};

/* Bits of pfl_registers.abi. */
enum pfl_registers_abi {
    PFL_ABI_32 = 1,
    PFL_ABI_64 = 2,
    PFL_ABI_SIMD = 4,
};

struct pfl_registers {
    uint64_t abi;            /* 0 if there were no registers to take, as in a kernel thread */
    struct pfl_array values; /* pfl_number_at(): one for each bit of the attr's mask */

    /* With PFL_ABI_SIMD. Each array holds count * qwords numbers. */
    uint64_t vector_count, vector_qwords, predicate_count, predicate_qwords;
    struct pfl_array vectors, predicates;
};

struct pfl_user_stack {
    struct pfl_bytes bytes; /* from the stack pointer upward */
    uint64_t valid_size;    /* what follows this many bytes is garbage */
};

/* The parts of perf_mem_data_src, holding the PERF_MEM_* numbers. */
struct pfl_data_source {
    uint8_t op;
    uint16_t lvl;
    uint8_t snoop, lock, dtlb, lvl_num;
    bool remote;
    uint8_t snoopx, blk, hops, region;
    uint8_t room_to_grow[3];
    uint64_t unknown_bits; /* bits 51 to 63, in their places */
};

/* A sample, or the sample_id trailer of another record. A field that is absent is zero. */
struct pfl_sample {
    uint64_t fields; /* the PFL_SAMPLE_* bits that are present; set by decoding */
    uint64_t ip;
    uint32_t pid, tid;
    uint64_t time;
    uint64_t addr;
    uint64_t id; /* from PFL_SAMPLE_ID or PFL_SAMPLE_IDENTIFIER */
    uint64_t stream_id;
    uint32_t cpu;
    uint64_t period;
    struct pfl_array callchain; /* pfl_number_at(), the innermost frame first */
    struct pfl_bytes raw;       /* with its padding, and never swapped */
    struct pfl_read read;
    struct pfl_branch_stack branches;
    struct pfl_registers regs_user, regs_intr;
    struct pfl_user_stack stack_user;
    uint64_t weight;           /* 32 bits wide with PFL_SAMPLE_WEIGHT_STRUCT ... */
    uint16_t weight2, weight3; /* ... which also has these */
    struct pfl_data_source data_src;
    uint64_t transaction;
    uint64_t phys_addr;
    uint64_t cgroup;
    uint64_t data_page_size, code_page_size;
    struct pfl_bytes aux;
    uint64_t room_to_grow[8];
};

PFL_END_API

#endif
