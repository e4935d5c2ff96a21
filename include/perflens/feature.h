/* Header features: what a perf.data says about its machine and about itself. */
#ifndef PERFLENS_FEATURE_H
#define PERFLENS_FEATURE_H

#include "codec.h"

PFL_BEGIN_API

enum pfl_feature_id {
    PFL_FEATURE_TRACING_DATA = 1,
    PFL_FEATURE_BUILD_ID,
    PFL_FEATURE_HOSTNAME,
    PFL_FEATURE_OSRELEASE,
    PFL_FEATURE_VERSION,
    PFL_FEATURE_ARCH,
    PFL_FEATURE_NRCPUS,
    PFL_FEATURE_CPUDESC,
    PFL_FEATURE_CPUID,
    PFL_FEATURE_TOTAL_MEM,
    PFL_FEATURE_CMDLINE,
    PFL_FEATURE_EVENT_DESC,
    PFL_FEATURE_CPU_TOPOLOGY,
    PFL_FEATURE_NUMA_TOPOLOGY,
    PFL_FEATURE_BRANCH_STACK, /* a mark, with no content */
    PFL_FEATURE_PMU_MAPPINGS,
    PFL_FEATURE_GROUP_DESC,
    PFL_FEATURE_AUXTRACE,
    PFL_FEATURE_STAT, /* a mark: the file is of `perf stat record` */
    PFL_FEATURE_CACHE,
    PFL_FEATURE_SAMPLE_TIME,
    PFL_FEATURE_MEM_TOPOLOGY,
    PFL_FEATURE_CLOCKID,
    PFL_FEATURE_DIR_FORMAT,
    PFL_FEATURE_BPF_PROG_INFO,
    PFL_FEATURE_BPF_BTF,
    PFL_FEATURE_COMPRESSED,
    PFL_FEATURE_CPU_PMU_CAPS,
    PFL_FEATURE_CLOCK_DATA,
    PFL_FEATURE_HYBRID_TOPOLOGY,
    PFL_FEATURE_PMU_CAPS,
    PFL_FEATURE_CPU_DOMAIN_INFO,
    PFL_FEATURE_E_MACHINE,
    PFL_FEATURE_CLN_SIZE,
    PFL_FEATURE_MEMORY_RANGES,
    PFL_FEATURE_BOOT_ID,

    /* Ours if it has our magic number, and always opaque: see pfl_reader_embedded_symbols(). */
    PFL_FEATURE_EMBEDDED_SYMBOLS = 200,

    PFL_FEATURE_LIMIT = 256, /* ids are below this */
};

#define PFL_LIST(name, type) \
    struct name {            \
        type const *items;   \
        size_t count;        \
    }

PFL_LIST(pfl_strings, const char *);

struct pfl_build_id_item {
    uint16_t misc; /* its cpumode tells the kernel's files from the user's */
    struct pfl_build_id_entry entry;
};
PFL_LIST(pfl_build_ids, struct pfl_build_id_item);

struct pfl_cpu_counts {
    uint32_t available, online;
};

struct pfl_event_description {
    struct pfl_attr attr;
    const char *name;
    struct pfl_array ids; /* pfl_number_at() */
};
PFL_LIST(pfl_event_descriptions, struct pfl_event_description);

struct pfl_cpu_place {
    int32_t core, socket;
};
PFL_LIST(pfl_cpu_places, struct pfl_cpu_place);

/* CPU lists, here and below, are in the kernel's syntax: "0-3,8". Old files have fewer parts. */
struct pfl_cpu_topology {
    struct pfl_strings sockets, cores; /* the CPUs of each */
    struct pfl_cpu_places cpus;        /* by CPU number */
    struct pfl_strings dies;
    struct pfl_array cpu_dies; /* pfl_number_at(), by CPU number */
};

struct pfl_numa_node {
    uint32_t node;
    uint64_t total_kb, free_kb;
    const char *cpus;
};
PFL_LIST(pfl_numa_nodes, struct pfl_numa_node);

struct pfl_pmu {
    uint32_t type; /* as in pfl_attr.type */
    const char *name;
};
PFL_LIST(pfl_pmus, struct pfl_pmu);

struct pfl_group {
    const char *name;
    uint32_t leader, member_count; /* the members are the events from the leader's index on */
};
PFL_LIST(pfl_groups, struct pfl_group);

/* Where an AUXTRACE record is in the file. */
struct pfl_aux_place {
    uint64_t file_offset, size;
};
PFL_LIST(pfl_aux_index, struct pfl_aux_place);

struct pfl_cache {
    uint32_t level, line_size, sets, ways;
    const char *type, *size, *cpus;
};
PFL_LIST(pfl_caches, struct pfl_cache);

struct pfl_time_span {
    uint64_t first, last;
};

struct pfl_memory_node {
    uint64_t node, block_count;
    struct pfl_array blocks; /* pfl_number_at(): a bit for each block, set if the node has it */
};
PFL_LIST(pfl_memory_nodes, struct pfl_memory_node);

struct pfl_memory_topology {
    uint64_t block_size;
    struct pfl_memory_nodes nodes;
};

struct pfl_bpf_program {
    uint64_t arrays;       /* which arrays `data` holds */
    struct pfl_bytes info; /* the kernel's struct bpf_prog_info, with offsets for pointers */
    struct pfl_bytes data;
};
PFL_LIST(pfl_bpf_programs, struct pfl_bpf_program);

struct pfl_btf {
    uint32_t id;
    struct pfl_bytes data;
};
PFL_LIST(pfl_btfs, struct pfl_btf);

struct pfl_compression {
    uint32_t version, type, level, ratio;
    uint32_t mmap_len; /* no compressed record inflates to more than this */
};

struct pfl_capability {
    const char *name, *value;
};
PFL_LIST(pfl_capabilities, struct pfl_capability);

struct pfl_pmu_capabilities {
    struct pfl_capabilities capabilities;
    const char *pmu;
};
PFL_LIST(pfl_pmus_capabilities, struct pfl_pmu_capabilities);

/* One moment on two clocks. */
struct pfl_clock {
    int32_t clockid;
    uint64_t wall_ns, clock_ns;
};

/* A record's time, in nanoseconds since 1970. */
static inline uint64_t pfl_wall_time(const struct pfl_clock *clock, uint64_t time)
{
    return clock->wall_ns + (time - clock->clock_ns);
}

struct pfl_core_type {
    const char *pmu, *cpus;
};
PFL_LIST(pfl_core_types, struct pfl_core_type);

struct pfl_domain {
    uint32_t domain;
    const char *name; /* from version 17 */
    const char *mask, *cpus;
};
PFL_LIST(pfl_domains, struct pfl_domain);

struct pfl_cpu_domains {
    uint32_t cpu;
    struct pfl_domains domains;
};
PFL_LIST(pfl_cpus_domains, struct pfl_cpu_domains);

struct pfl_sched_domains {
    uint32_t version, most_domains;
    struct pfl_cpus_domains cpus;
};

struct pfl_elf_machine {
    uint32_t machine, flags;
};

struct pfl_memory_range {
    uint64_t base, length;
    int32_t node;
    uint8_t local_region, remote_region;
};
PFL_LIST(pfl_memory_ranges, struct pfl_memory_range);

/* Each feature that has content: X(id, type, name). It gives the members of struct pfl_feature,
 * and an accessor, `type const *pfl_reader_NAME(reader)`. */
#define PFL_FEATURES(X)                                              \
    X(TRACING_DATA, struct pfl_bytes, tracing_data)                  \
    X(BUILD_ID, struct pfl_build_ids, build_ids)                     \
    X(NRCPUS, struct pfl_cpu_counts, cpu_counts)                     \
    X(TOTAL_MEM, uint64_t, memory_kb)                                \
    X(CMDLINE, struct pfl_strings, command_line)                     \
    X(EVENT_DESC, struct pfl_event_descriptions, event_descriptions) \
    X(CPU_TOPOLOGY, struct pfl_cpu_topology, cpu_topology)           \
    X(NUMA_TOPOLOGY, struct pfl_numa_nodes, numa_nodes)              \
    X(PMU_MAPPINGS, struct pfl_pmus, pmus)                           \
    X(GROUP_DESC, struct pfl_groups, groups)                         \
    X(AUXTRACE, struct pfl_aux_index, aux_index)                     \
    X(CACHE, struct pfl_caches, caches)                              \
    X(SAMPLE_TIME, struct pfl_time_span, sample_times)               \
    X(MEM_TOPOLOGY, struct pfl_memory_topology, memory_topology)     \
    X(CLOCKID, uint64_t, clock_resolution_ns)                        \
    X(DIR_FORMAT, uint64_t, directory_version)                       \
    X(BPF_PROG_INFO, struct pfl_bpf_programs, bpf_programs)          \
    X(BPF_BTF, struct pfl_btfs, btfs)                                \
    X(COMPRESSED, struct pfl_compression, compression)               \
    X(CPU_PMU_CAPS, struct pfl_capabilities, cpu_capabilities)       \
    X(CLOCK_DATA, struct pfl_clock, clock)                           \
    X(HYBRID_TOPOLOGY, struct pfl_core_types, core_types)            \
    X(PMU_CAPS, struct pfl_pmus_capabilities, pmu_capabilities)      \
    X(CPU_DOMAIN_INFO, struct pfl_sched_domains, sched_domains)      \
    X(E_MACHINE, struct pfl_elf_machine, elf_machine)                \
    X(CLN_SIZE, uint32_t, cache_line_size)                           \
    X(MEMORY_RANGES, struct pfl_memory_ranges, memory_ranges)

/* Those that are one string: X(id, name). The accessor is `const char *pfl_reader_NAME(reader)`. */
#define PFL_TEXT_FEATURES(X)     \
    X(HOSTNAME, hostname)        \
    X(OSRELEASE, kernel_release) \
    X(VERSION, perf_version)     \
    X(ARCH, arch)                \
    X(CPUDESC, cpu_description)  \
    X(CPUID, cpu_id)             \
    X(BOOT_ID, boot_id)

struct pfl_feature {
    uint32_t id;
    bool is_opaque;           /* unknown or unreadable: all of it is in `unknown` */
    bool foreign;             /* `unknown` is in foreign byte order */
    struct pfl_bytes unknown; /* what follows the known fields */
    union {
        const char *text;
#define PFL_FEATURE_MEMBER(id, type, name) type name;
        PFL_FEATURES(PFL_FEATURE_MEMBER)
#undef PFL_FEATURE_MEMBER
        uint64_t room_to_grow[16];
    };
};

/* "hostname", "numa_nodes" and so on. NULL for an unknown id. */
const char *pfl_feature_name(uint32_t id);

/* Shows `visitor` the feature as one field, which bears its name. */
void pfl_feature_visit(const struct pfl_feature *feature, pfl_visitor *visitor, void *context);

PFL_END_API

#endif
