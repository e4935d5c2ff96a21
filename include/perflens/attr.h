/* perf_event_attr: how an event is counted, and which fields its records have.
 * Names follow perf_event_open(2). Nothing here needs the build machine's kernel headers. */
#ifndef PERFLENS_ATTR_H
#define PERFLENS_ATTR_H

#include "base.h"

PFL_BEGIN_API

/* Higher numbers belong to dynamic PMUs: see pfl_reader_pmus(). */
enum pfl_attr_type {
    PFL_TYPE_HARDWARE,
    PFL_TYPE_SOFTWARE,
    PFL_TYPE_TRACEPOINT,
    PFL_TYPE_HW_CACHE,
    PFL_TYPE_RAW,
    PFL_TYPE_BREAKPOINT,
};

enum pfl_hardware_event {
    PFL_HW_CPU_CYCLES,
    PFL_HW_INSTRUCTIONS,
    PFL_HW_CACHE_REFERENCES,
    PFL_HW_CACHE_MISSES,
    PFL_HW_BRANCH_INSTRUCTIONS,
    PFL_HW_BRANCH_MISSES,
    PFL_HW_BUS_CYCLES,
    PFL_HW_STALLED_CYCLES_FRONTEND,
    PFL_HW_STALLED_CYCLES_BACKEND,
    PFL_HW_REF_CPU_CYCLES,
};

enum pfl_software_event {
    PFL_SW_CPU_CLOCK,
    PFL_SW_TASK_CLOCK,
    PFL_SW_PAGE_FAULTS,
    PFL_SW_CONTEXT_SWITCHES,
    PFL_SW_CPU_MIGRATIONS,
    PFL_SW_PAGE_FAULTS_MIN,
    PFL_SW_PAGE_FAULTS_MAJ,
    PFL_SW_ALIGNMENT_FAULTS,
    PFL_SW_EMULATION_FAULTS,
    PFL_SW_DUMMY,
    PFL_SW_BPF_OUTPUT,
    PFL_SW_CGROUP_SWITCHES,
};

/* Bits of sample_type. */
enum pfl_sample_field {
    PFL_SAMPLE_IP = 1 << 0,
    PFL_SAMPLE_TID = 1 << 1,
    PFL_SAMPLE_TIME = 1 << 2,
    PFL_SAMPLE_ADDR = 1 << 3,
    PFL_SAMPLE_READ = 1 << 4,
    PFL_SAMPLE_CALLCHAIN = 1 << 5,
    PFL_SAMPLE_ID = 1 << 6,
    PFL_SAMPLE_CPU = 1 << 7,
    PFL_SAMPLE_PERIOD = 1 << 8,
    PFL_SAMPLE_STREAM_ID = 1 << 9,
    PFL_SAMPLE_RAW = 1 << 10,
    PFL_SAMPLE_BRANCH_STACK = 1 << 11,
    PFL_SAMPLE_REGS_USER = 1 << 12,
    PFL_SAMPLE_STACK_USER = 1 << 13,
    PFL_SAMPLE_WEIGHT = 1 << 14,
    PFL_SAMPLE_DATA_SRC = 1 << 15,
    PFL_SAMPLE_IDENTIFIER = 1 << 16,
    PFL_SAMPLE_TRANSACTION = 1 << 17,
    PFL_SAMPLE_REGS_INTR = 1 << 18,
    PFL_SAMPLE_PHYS_ADDR = 1 << 19,
    PFL_SAMPLE_AUX = 1 << 20,
    PFL_SAMPLE_CGROUP = 1 << 21,
    PFL_SAMPLE_DATA_PAGE_SIZE = 1 << 22,
    PFL_SAMPLE_CODE_PAGE_SIZE = 1 << 23,
    PFL_SAMPLE_WEIGHT_STRUCT = 1 << 24,
};

/* Bits of read_format. */
enum pfl_read_format {
    PFL_FORMAT_TOTAL_TIME_ENABLED = 1 << 0,
    PFL_FORMAT_TOTAL_TIME_RUNNING = 1 << 1,
    PFL_FORMAT_ID = 1 << 2,
    PFL_FORMAT_GROUP = 1 << 3,
    PFL_FORMAT_LOST = 1 << 4,
};

/* Bits of branch_sample_type. */
enum pfl_branch_filter {
    PFL_BRANCH_USER = 1 << 0,
    PFL_BRANCH_KERNEL = 1 << 1,
    PFL_BRANCH_HV = 1 << 2,
    PFL_BRANCH_ANY = 1 << 3,
    PFL_BRANCH_ANY_CALL = 1 << 4,
    PFL_BRANCH_ANY_RETURN = 1 << 5,
    PFL_BRANCH_IND_CALL = 1 << 6,
    PFL_BRANCH_ABORT_TX = 1 << 7,
    PFL_BRANCH_IN_TX = 1 << 8,
    PFL_BRANCH_NO_TX = 1 << 9,
    PFL_BRANCH_COND = 1 << 10,
    PFL_BRANCH_CALL_STACK = 1 << 11,
    PFL_BRANCH_IND_JUMP = 1 << 12,
    PFL_BRANCH_CALL = 1 << 13,
    PFL_BRANCH_NO_FLAGS = 1 << 14,
    PFL_BRANCH_NO_CYCLES = 1 << 15,
    PFL_BRANCH_TYPE_SAVE = 1 << 16,
    PFL_BRANCH_HW_INDEX = 1 << 17,
    PFL_BRANCH_PRIV_SAVE = 1 << 18,
    PFL_BRANCH_COUNTERS = 1 << 19,
};

/* Sizes of an encoded attr. */
enum pfl_attr_size {
    PFL_ATTR_SIZE_MIN = 64,
    PFL_ATTR_SIZE_KNOWN = 144, /* what lies beyond is the tail */
    PFL_ATTR_SIZE_MAX = 4096,
};

struct pfl_attr {
    uint32_t type;
    uint32_t size; /* of the encoding; 0 lets pfl_attr_encode() take pfl_attr_least_size() */
    uint64_t config;
    union {
        uint64_t sample_period;
        uint64_t sample_freq; /* with freq */
    };
    uint64_t sample_type;
    uint64_t read_format;

    bool disabled, inherit, pinned, exclusive;
    bool exclude_user, exclude_kernel, exclude_hv, exclude_idle;
    bool mmap, comm, freq, inherit_stat, enable_on_exec, task, watermark;
    uint8_t precise_ip; /* 0 to 3 */
    bool mmap_data, sample_id_all, exclude_host, exclude_guest;
    bool exclude_callchain_kernel, exclude_callchain_user;
    bool mmap2, comm_exec, use_clockid, context_switch, write_backward, namespaces;
    bool ksymbol, bpf_event, aux_output, cgroup, text_poke, build_id;
    bool inherit_thread, remove_on_exec, sigtrap, defer_callchain, defer_output;
    uint64_t unknown_flags; /* bits 40 to 63, in their places */

    union {
        uint32_t wakeup_events;
        uint32_t wakeup_watermark; /* with watermark */
    };
    uint32_t bp_type;
    union {
        uint64_t config1, bp_addr, kprobe_func, uprobe_path;
    };
    union {
        uint64_t config2, bp_len, kprobe_addr, probe_offset;
    };
    uint64_t branch_sample_type;
    uint64_t sample_regs_user;
    uint32_t sample_stack_user;
    int32_t clockid;
    uint64_t sample_regs_intr;
    uint32_t aux_watermark;
    uint16_t sample_max_stack;
    uint16_t reserved_2;
    uint32_t aux_sample_size;
    bool aux_start_paused, aux_pause, aux_resume;
    uint64_t unknown_aux_actions; /* bits 3 to 31, in their places */
    uint64_t sig_data;
    uint64_t config3;
    uint64_t config4;

    struct pfl_bytes tail; /* fields newer than this library, lent by the decoded buffer */
    bool foreign;          /* the tail is not in this machine's byte order */
    uint64_t room_to_grow[8];
};

/* Both return the bytes used. They fail with PFL_TRUNCATED if `size` is too small.
 * A `struct perf_event_attr` is an encoding in PFL_NATIVE_ENDIAN. */

/* Fails with PFL_MALFORMED for an impossible size field. It makes no other check, as files hold
 * attrs that no kernel saw. */
int pfl_attr_decode(struct pfl_attr *attr, enum pfl_byte_order order, const void *bytes,
                    size_t size, struct pfl_error *err);

/* Fails with PFL_INVALID if pfl_attr_check() does, or if attr->size is too small for a field that
 * is set; with PFL_UNSUPPORTED if a tail that is not all zeros would have to change byte order. */
int pfl_attr_encode(const struct pfl_attr *attr, enum pfl_byte_order order, void *bytes,
                    size_t size, struct pfl_error *err);

/* Fails with PFL_INVALID, and names the fields, for a combination that every kernel refuses. */
int pfl_attr_check(const struct pfl_attr *attr, struct pfl_error *err);

/* The oldest size that Linux has published which holds every field that is set. */
uint32_t pfl_attr_least_size(const struct pfl_attr *attr);

/* Writes a name in perf's syntax, such as "cycles:u" or "L1-dcache-load-misses". */
void pfl_attr_name(const struct pfl_attr *attr, char name[64]);

/* What a period of this event counts: "ns", "cycles", "instructions" or "events". */
const char *pfl_attr_unit(const struct pfl_attr *attr);

PFL_END_API

#endif
