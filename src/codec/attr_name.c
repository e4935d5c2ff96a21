/* What to call an event, and its period, when only its attr is known. */
#include "codec/attr_name.h"

#include "base/compiler.h"

#include <perflens/attr.h>

#include <inttypes.h>
#include <stdio.h>

enum {
    NAME_SIZE = 64,
};

static const char *const hardware_names[] = {
    [PFL_HW_CPU_CYCLES] = "cycles",
    [PFL_HW_INSTRUCTIONS] = "instructions",
    [PFL_HW_CACHE_REFERENCES] = "cache-references",
    [PFL_HW_CACHE_MISSES] = "cache-misses",
    [PFL_HW_BRANCH_INSTRUCTIONS] = "branches",
    [PFL_HW_BRANCH_MISSES] = "branch-misses",
    [PFL_HW_BUS_CYCLES] = "bus-cycles",
    [PFL_HW_STALLED_CYCLES_FRONTEND] = "stalled-cycles-frontend",
    [PFL_HW_STALLED_CYCLES_BACKEND] = "stalled-cycles-backend",
    [PFL_HW_REF_CPU_CYCLES] = "ref-cycles",
};

static const char *const software_names[] = {
    [PFL_SW_CPU_CLOCK] = "cpu-clock",
    [PFL_SW_TASK_CLOCK] = "task-clock",
    [PFL_SW_PAGE_FAULTS] = "page-faults",
    [PFL_SW_CONTEXT_SWITCHES] = "context-switches",
    [PFL_SW_CPU_MIGRATIONS] = "cpu-migrations",
    [PFL_SW_PAGE_FAULTS_MIN] = "minor-faults",
    [PFL_SW_PAGE_FAULTS_MAJ] = "major-faults",
    [PFL_SW_ALIGNMENT_FAULTS] = "alignment-faults",
    [PFL_SW_EMULATION_FAULTS] = "emulation-faults",
    [PFL_SW_DUMMY] = "dummy",
    [PFL_SW_BPF_OUTPUT] = "bpf-output",
    [PFL_SW_CGROUP_SWITCHES] = "cgroup-switches",
};

/* On hybrid CPUs the upper half of a generic event's config names the PMU. */
static uint32_t generic_config(const struct pfl_attr *attr)
{
    return (uint32_t)attr->config;
}

const char *pfl_generic_name(uint32_t type, uint64_t config)
{
    if (type == PFL_TYPE_HARDWARE && config < PFL_COUNT(hardware_names))
        return hardware_names[config];
    if (type == PFL_TYPE_SOFTWARE && config < PFL_COUNT(software_names))
        return software_names[config];
    return NULL;
}

const char *pfl_cache_name(uint32_t cache)
{
    static const char *const caches[] = {"L1-dcache", "L1-icache", "LLC", "dTLB",
                                         "iTLB",      "branch",    "node"};
    return cache < PFL_COUNT(caches) ? caches[cache] : NULL;
}

static int write_cache_name(uint32_t config, char *name)
{
    static const char *const outcomes[][2] = {
        {"loads", "load-misses"}, {"stores", "store-misses"}, {"prefetches", "prefetch-misses"}};

    uint32_t cache = config & 0xff, operation = config >> 8 & 0xff, result = config >> 16;
    if (!pfl_cache_name(cache) || operation >= PFL_COUNT(outcomes) || result > 1)
        return snprintf(name, NAME_SIZE, "cache-event-0x%" PRIx32, config);
    return snprintf(name, NAME_SIZE, "%s-%s", pfl_cache_name(cache), outcomes[operation][result]);
}

static int write_plain_name(const struct pfl_attr *attr, char *name)
{
    uint32_t generic = generic_config(attr);
    const char *known =
        pfl_generic_name(attr->type, attr->type == PFL_TYPE_HARDWARE ? generic : attr->config);
    if (known)
        return snprintf(name, NAME_SIZE, "%s", known);

    switch (attr->type) {
    case PFL_TYPE_HW_CACHE:
        return write_cache_name(generic, name);
    case PFL_TYPE_TRACEPOINT:
        return snprintf(name, NAME_SIZE, "tracepoint-%" PRIu64, attr->config);
    case PFL_TYPE_RAW:
        return snprintf(name, NAME_SIZE, "r%" PRIx64, attr->config);
    case PFL_TYPE_BREAKPOINT:
        return snprintf(name, NAME_SIZE, "mem:0x%" PRIx64, attr->bp_addr);
    default:
        return snprintf(name, NAME_SIZE, "pmu-%" PRIu32 "/config=0x%" PRIx64 "/", attr->type,
                        attr->config);
    }
}

void pfl_attr_name(const struct pfl_attr *attr, char name[64])
{
    size_t length = (size_t)write_plain_name(attr, name);
    bool some_level = attr->exclude_user || attr->exclude_kernel || attr->exclude_hv;
    if (!some_level && !attr->precise_ip && !attr->exclude_host)
        return;
    snprintf(name + length, NAME_SIZE - length, ":%s%s%s%.*s%s",
             some_level && !attr->exclude_kernel ? "k" : "",
             some_level && !attr->exclude_user ? "u" : "",
             some_level && !attr->exclude_hv ? "h" : "", attr->precise_ip, "ppp",
             attr->exclude_host ? "G" : "");
}

const char *pfl_attr_unit(const struct pfl_attr *attr)
{
    if (attr->type == PFL_TYPE_SOFTWARE && attr->config <= PFL_SW_TASK_CLOCK)
        return "ns";
    if (attr->type != PFL_TYPE_HARDWARE)
        return "events";

    switch (generic_config(attr)) {
    case PFL_HW_CPU_CYCLES:
    case PFL_HW_BUS_CYCLES:
    case PFL_HW_STALLED_CYCLES_FRONTEND:
    case PFL_HW_STALLED_CYCLES_BACKEND:
    case PFL_HW_REF_CPU_CYCLES:
        return "cycles";
    case PFL_HW_INSTRUCTIONS:
        return "instructions";
    default:
        return "events";
    }
}
