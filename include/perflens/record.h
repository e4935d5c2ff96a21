/* Every record of the kernel's and of perf's. Strings, bytes and arrays are lent by the buffer
 * that the record was decoded from. Names are arbitrary bytes, not always UTF-8. */
#ifndef PERFLENS_RECORD_H
#define PERFLENS_RECORD_H

#include "sample.h"

PFL_BEGIN_API

enum pfl_record_type {
    PFL_RECORD_MMAP = 1,
    PFL_RECORD_LOST,
    PFL_RECORD_COMM,
    PFL_RECORD_EXIT,
    PFL_RECORD_THROTTLE,
    PFL_RECORD_UNTHROTTLE,
    PFL_RECORD_FORK,
    PFL_RECORD_READ,
    PFL_RECORD_SAMPLE,
    PFL_RECORD_MMAP2,
    PFL_RECORD_AUX,
    PFL_RECORD_ITRACE_START,
    PFL_RECORD_LOST_SAMPLES,
    PFL_RECORD_SWITCH,
    PFL_RECORD_SWITCH_CPU_WIDE,
    PFL_RECORD_NAMESPACES,
    PFL_RECORD_KSYMBOL,
    PFL_RECORD_BPF_EVENT,
    PFL_RECORD_CGROUP,
    PFL_RECORD_TEXT_POKE,
    PFL_RECORD_AUX_OUTPUT_HW_ID,
    PFL_RECORD_CALLCHAIN_DEFERRED,

    PFL_RECORD_FIRST_USER = 64, /* from here on, records are made by perf and have no trailer */
    PFL_RECORD_HEADER_ATTR = 64,
    PFL_RECORD_HEADER_EVENT_TYPE,
    PFL_RECORD_HEADER_TRACING_DATA,
    PFL_RECORD_HEADER_BUILD_ID,
    PFL_RECORD_FINISHED_ROUND,
    PFL_RECORD_ID_INDEX,
    PFL_RECORD_AUXTRACE_INFO,
    PFL_RECORD_AUXTRACE,
    PFL_RECORD_AUXTRACE_ERROR,
    PFL_RECORD_THREAD_MAP,
    PFL_RECORD_CPU_MAP,
    PFL_RECORD_STAT_CONFIG,
    PFL_RECORD_STAT,
    PFL_RECORD_STAT_ROUND,
    PFL_RECORD_EVENT_UPDATE,
    PFL_RECORD_TIME_CONV,
    PFL_RECORD_HEADER_FEATURE,
    PFL_RECORD_COMPRESSED,
    PFL_RECORD_FINISHED_INIT,
    PFL_RECORD_COMPRESSED2,
    PFL_RECORD_BPF_METADATA,
    PFL_RECORD_SCHEDSTAT_CPU,
    PFL_RECORD_SCHEDSTAT_DOMAIN,
};

/* misc & PFL_MISC_CPUMODE_MASK */
enum pfl_cpumode {
    PFL_CPUMODE_UNKNOWN,
    PFL_CPUMODE_KERNEL,
    PFL_CPUMODE_USER,
    PFL_CPUMODE_HYPERVISOR,
    PFL_CPUMODE_GUEST_KERNEL,
    PFL_CPUMODE_GUEST_USER,
};

/* Bits of misc. The record's type decides what one means. */
enum pfl_misc {
    PFL_MISC_CPUMODE_MASK = 7,
    PFL_MISC_MMAP_TIMEOUT = 1 << 12, /* perf gave up reading this process's mappings */
    PFL_MISC_MMAP_DATA = 1 << 13,
    PFL_MISC_MMAP_BUILD_ID = 1 << 14,
    PFL_MISC_COMM_EXEC = 1 << 13,
    PFL_MISC_FORK_SYNTHESIZED = 1 << 13, /* a task that was running before the recording */
    PFL_MISC_SWITCH_OUT = 1 << 13,
    PFL_MISC_SWITCH_PREEMPTED = 1 << 14,
    PFL_MISC_SAMPLE_EXACT_IP = 1 << 14,
    PFL_MISC_BUILD_ID_SIZE = 1 << 15,
    PFL_MISC_LOST_SAMPLES_FILTERED = 1 << 15, /* rejected on purpose, by a BPF filter */
};

/* MMAP and MMAP2. */
struct pfl_mmap {
    uint32_t pid, tid;
    uint64_t addr, len, pgoff;
    const char *filename;

    /* MMAP2 has the build id with PFL_MISC_MMAP_BUILD_ID, and the device and inode without. */
    uint32_t prot, flags;
    uint32_t maj, min;
    uint64_t ino, ino_generation;
    struct pfl_build_id build_id;
};

/* LOST, and LOST_SAMPLES, which has no id. */
struct pfl_lost {
    uint64_t id;
    uint64_t lost;
};

struct pfl_comm {
    uint32_t pid, tid;
    const char *comm;
};

/* FORK and EXIT. */
struct pfl_task {
    uint32_t pid, ppid, tid, ptid;
    uint64_t time;
};

/* THROTTLE and UNTHROTTLE. */
struct pfl_throttle {
    uint64_t time, id, stream_id;
};

struct pfl_read_record {
    uint32_t pid, tid;
    struct pfl_read values;
};

/* Bits of pfl_aux.flags. */
enum pfl_aux_flag {
    PFL_AUX_TRUNCATED = 1,
    PFL_AUX_OVERWRITE = 2,
    PFL_AUX_PARTIAL = 4,
    PFL_AUX_COLLISION = 8,
};

struct pfl_aux {
    uint64_t aux_offset, aux_size, flags;
};

struct pfl_itrace_start {
    uint32_t pid, tid;
};

/* SWITCH_CPU_WIDE: the next task when switching out, the previous one when switching in. */
struct pfl_switch {
    uint32_t next_prev_pid, next_prev_tid;
};

struct pfl_namespace {
    uint64_t dev, inode;
};

struct pfl_namespace pfl_namespace_at(const struct pfl_array *array, size_t index);

struct pfl_namespaces {
    uint32_t pid, tid;
    struct pfl_array namespaces; /* pfl_namespace_at(): net, uts, ipc, pid, user, mnt, cgroup */
};

/* Bits of pfl_ksymbol.flags. */
enum pfl_ksymbol_flag {
    PFL_KSYMBOL_UNREGISTER = 1,
};

struct pfl_ksymbol {
    uint64_t addr;
    uint32_t len;
    uint16_t ksym_type; /* 1 for a BPF program, 2 for other out-of-line code */
    uint16_t flags;
    const char *name;
};

struct pfl_bpf_event {
    uint16_t action; /* 1 for load, 2 for unload */
    uint16_t flags;
    uint32_t id;
    uint8_t tag[8];
};

struct pfl_cgroup {
    uint64_t id;
    const char *path;
};

struct pfl_text_poke {
    uint64_t addr;
    struct pfl_bytes old_bytes, new_bytes;
};

/* The user part of earlier call chains that end in PFL_CONTEXT_USER_DEFERRED and this cookie. */
struct pfl_callchain_deferred {
    uint64_t cookie;
    struct pfl_array callchain; /* pfl_number_at() */
};

struct pfl_header_attr {
    struct pfl_attr attr;
    struct pfl_array ids; /* pfl_number_at() */
};

struct pfl_event_type {
    uint64_t config;
    struct pfl_bytes name; /* without a NUL */
};

/* HEADER_BUILD_ID, and an entry of the BUILD_ID feature. */
struct pfl_build_id_entry {
    uint32_t pid;
    struct pfl_build_id build_id;
    const char *filename;
};

struct pfl_id_entry {
    uint64_t id, idx, cpu, tid;
};

struct pfl_id_guest {
    uint64_t machine_pid, vcpu;
};

struct pfl_id_entry pfl_id_entry_at(const struct pfl_array *array, size_t index);
struct pfl_id_guest pfl_id_guest_at(const struct pfl_array *array, size_t index);

struct pfl_id_index {
    struct pfl_array entries; /* pfl_id_entry_at() */
    struct pfl_array guests;  /* pfl_id_guest_at(): one for each entry, or none */
};

enum pfl_trace_type {
    PFL_TRACE_INTEL_PT = 1,
    PFL_TRACE_INTEL_BTS,
    PFL_TRACE_CS_ETM,
    PFL_TRACE_ARM_SPE,
    PFL_TRACE_S390_CPUMSF,
    PFL_TRACE_HISI_PTT,
};

struct pfl_auxtrace_info {
    uint32_t trace_type;
    struct pfl_array values; /* pfl_number_at(); their meaning depends on the type */
};

struct pfl_auxtrace {
    uint64_t aux_offset, reference;
    uint32_t idx, tid, cpu;
    struct pfl_bytes data; /* follows the record */
};

struct pfl_auxtrace_error {
    uint32_t error_type, code, cpu, pid, tid;
    uint32_t version; /* 1 adds the time, 2 the machine_pid and vcpu */
    uint64_t ip, time;
    const char *message;
    uint32_t machine_pid, vcpu;
};

struct pfl_thread_entry {
    uint64_t pid;
    const char *comm;
};

struct pfl_thread_entry pfl_thread_entry_at(const struct pfl_array *array, size_t index);

enum pfl_cpu_map_kind {
    PFL_CPU_MAP_LIST,
    PFL_CPU_MAP_MASK,
    PFL_CPU_MAP_RANGE,
};

struct pfl_cpu_map {
    uint16_t kind;
    struct pfl_array cpus; /* a list: pfl_number_at(), where 0xffff is any CPU */
    struct pfl_array mask; /* a mask: pfl_number_at(), with the lowest CPUs first */
    uint16_t word_size;    /* of the mask: 4 or 8 */
    bool any_cpu;          /* a range */
    uint16_t first, last;
};

struct pfl_stat_term {
    uint64_t tag; /* 0 aggregation mode, 1 interval, 2 scale, 3 aggregation level */
    uint64_t value;
};

struct pfl_stat_term pfl_stat_term_at(const struct pfl_array *array, size_t index);

/* Running totals, unscaled. */
struct pfl_stat {
    uint64_t id;
    uint32_t cpu;
    uint32_t thread; /* an index into THREAD_MAP */
    uint64_t value, time_enabled, time_running;
};

struct pfl_stat_round {
    uint64_t kind; /* 0 for an interval, 1 for the end */
    uint64_t time;
};

enum pfl_event_update_kind {
    PFL_UPDATE_UNIT,
    PFL_UPDATE_SCALE,
    PFL_UPDATE_NAME,
    PFL_UPDATE_CPUS,
};

struct pfl_event_update {
    uint64_t kind, id;
    const char *text; /* the unit or the name */
    double scale;
    struct pfl_cpu_map cpus;
};

/* How the CPU's counter, the TSC on x86, relates to perf's clock. */
struct pfl_time_conv {
    uint64_t time_shift, time_mult, time_zero;
    bool extended; /* the record has the fields below */
    uint64_t time_cycles, time_mask;
    bool cap_user_time_zero, cap_user_time_short;
    uint64_t room_to_grow[2];
};

struct pfl_header_feature {
    uint64_t feature;
    struct pfl_bytes data;
};

struct pfl_bpf_variable {
    const char *key, *value;
};

struct pfl_bpf_variable pfl_bpf_variable_at(const struct pfl_array *array, size_t index);

struct pfl_bpf_metadata {
    const char *program;
    struct pfl_array variables; /* pfl_bpf_variable_at() */
};

/* SCHEDSTAT_CPU and SCHEDSTAT_DOMAIN, of versions 15 to 17 of /proc/schedstat. */
struct pfl_schedstat {
    uint64_t timestamp;
    uint32_t cpu;
    uint16_t version;

    uint32_t yld_count, array_exp, sched_count, sched_goidle, ttwu_count, ttwu_local;
    uint64_t rq_cpu_time, run_delay, pcount;

    uint16_t domain;
    struct pfl_array counters; /* pfl_number_at(), in the order of a "domain" line */
};

/* One event of a recording. */
struct pfl_event {
    struct pfl_attr attr;
    const uint64_t *ids; /* what its records call it: one id for each descriptor */
    size_t id_count;

    /* A reader fills in the rest; the codec does not look at it. */
    uint32_t index;   /* among the reader's events */
    uint32_t leader;  /* the index of its group's leader; its own, outside a group */
    const char *name; /* never NULL: made from the attr if the recording has none */
    const char *unit; /* for `perf stat record`: a count times `scale` is in this unit; or NULL */
    double scale;
    const struct pfl_tracepoint *tracepoint; /* the format of its samples' RAW, or NULL */
    uint64_t room_to_grow[8];
};

struct pfl_record {
    uint32_t type; /* an enum pfl_record_type, or one that is unknown */
    uint16_t misc;
    bool foreign;                /* `bytes`, `unknown` and `sample.raw` are in foreign byte order */
    const struct pfl_attr *attr; /* what shapes a kernel record; NULL for perf's own */
    const struct pfl_event *event; /* the owner of that attr, if it was decoded among events */
    uint64_t file_offset;     /* set by a reader; for compressed data, that of the outer record */
    struct pfl_bytes bytes;   /* the whole encoding, with any payload; set by decoding */
    struct pfl_bytes unknown; /* what follows the known fields: the body of an unknown record */
    struct pfl_sample sample; /* a SAMPLE's fields, or the trailer of another kernel record */

    union {
        struct pfl_mmap mmap;
        struct pfl_lost lost;
        struct pfl_comm comm;
        struct pfl_task task;
        struct pfl_throttle throttle;
        struct pfl_read_record read;
        struct pfl_aux aux;
        struct pfl_itrace_start itrace_start;
        struct pfl_switch context_switch;
        struct pfl_namespaces namespaces;
        struct pfl_ksymbol ksymbol;
        struct pfl_bpf_event bpf_event;
        struct pfl_cgroup cgroup;
        struct pfl_text_poke text_poke;
        uint64_t hw_id; /* AUX_OUTPUT_HW_ID */
        struct pfl_callchain_deferred deferred;

        struct pfl_header_attr header_attr;
        struct pfl_event_type event_type;
        struct pfl_bytes tracing_data; /* follows the record, padded to 8 */
        struct pfl_build_id_entry build_id;
        struct pfl_id_index id_index;
        struct pfl_auxtrace_info auxtrace_info;
        struct pfl_auxtrace auxtrace;
        struct pfl_auxtrace_error auxtrace_error;
        struct pfl_array threads; /* THREAD_MAP: pfl_thread_entry_at() */
        struct pfl_cpu_map cpu_map;
        struct pfl_array stat_config; /* pfl_stat_term_at() */
        struct pfl_stat stat;
        struct pfl_stat_round stat_round;
        struct pfl_event_update event_update;
        struct pfl_time_conv time_conv;
        struct pfl_header_feature header_feature;
        struct pfl_bytes compressed; /* COMPRESSED and COMPRESSED2: part of a zstd stream */
        struct pfl_bpf_metadata bpf_metadata;
        struct pfl_schedstat schedstat;
    };
    uint64_t room_to_grow[4];
};

PFL_END_API

#endif
