#include "file/feature_layout.h"

#include "codec/attr.h"
#include "codec/bodies.h"
#include "codec/record.h"
#include "file/lists.h"

#include <inttypes.h>
#include <stdio.h>

enum {
    FIRST_VERSION_WITH_DOMAIN_NAMES = 17,
};

static void version_layout(struct wire *wire, size_t width)
{
    wire_require(wire, "version", wire_count(wire, "version", width, 1) == 1);
}

/* An item is a HEADER_BUILD_ID record, but that its type is 0. */
static void build_id_item(struct wire *wire, void *item, uint64_t shape)
{
    (void)shape;
    struct pfl_build_id_item *build_id = item;
    const size_t name_offset = 36;
    size_t name_size = wire->mode == WIRE_ENCODE ? strlen(build_id->entry.filename) + 1 : 1;

    wire_pad(wire, 4);
    WIRE_UNSIGNED(wire, build_id, misc);
    uint64_t size = wire_count(wire, "size", 2, name_offset + pfl_round_up(name_size, TEXT_UNIT));
    wire_require(wire, "size", size > name_offset);
    if (wire->fault)
        return;

    struct wire body = *wire;
    wire_pad(wire, (size_t)size - RECORD_HEADER_SIZE);
    body.end = wire->at;
    pfl_build_id_entry_layout(&body, &build_id->entry, build_id->misc);
    if (body.fault)
        wire_fail(wire, body.fault, body.faulty_field);
}

static void event_description_item(struct wire *wire, void *item, uint64_t attr_size)
{
    struct pfl_event_description *event = item;
    wire_begin(wire, "attr");
    pfl_attr_layout(wire, &event->attr, (size_t)attr_size);
    wire_end(wire);
    uint64_t id_count = wire_count(wire, "ids", 4, event->ids.count);
    TEXT(wire, event, name);
    wire_numbers(wire, "ids", PFL_FIELD_UNSIGNED, &event->ids, id_count, 8);
}

static void event_descriptions_layout(struct wire *wire, const char *name,
                                      struct pfl_event_descriptions *events)
{
    uint64_t attr_size = PFL_ATTR_SIZE_MIN;
    for (size_t i = 0; i < events->count; i++) {
        const struct pfl_attr *attr = &events->items[i].attr;
        uint32_t size = attr->size ? attr->size : pfl_attr_least_size(attr);
        attr_size = PFL_MAX(attr_size, size);
    }
    uint64_t count = wire_count(wire, name, 4, events->count);
    attr_size = wire_count(wire, "attr_size", 4, attr_size);
    if (wire->mode == WIRE_DECODE && count > wire_left(wire) / PFL_ATTR_SIZE_MIN)
        wire_fail(wire, WIRE_PAST_END, name);
    pfl_wire_items(wire, name, events, count, OBJECTS(events, event_description_item), attr_size);
}

ITEM(cpu_place)
{
    WIRE_SIGNED(wire, it, core);
    WIRE_SIGNED(wire, it, socket);
}

static void cpu_topology_layout(struct wire *wire, struct pfl_cpu_topology *topology)
{
    bool decoding = wire->mode == WIRE_DECODE;
    uint64_t cpu_count = topology->cpus.count;
    pfl_wire_texts(wire, "sockets", &topology->sockets);
    pfl_wire_texts(wire, "cores", &topology->cores);

    /* A pipe may pad the feature with up to 7 bytes. */
    if (decoding && wire_left(wire) < 8)
        cpu_count = topology->cpus.count = 0;
    if (!cpu_count)
        return;
    pfl_wire_items(wire, "cpus", &topology->cpus, cpu_count,
                   OBJECTS(&topology->cpus, cpu_place_item), 0);
    if (decoding ? wire_left(wire) < 8 : !topology->cpu_dies.count)
        return;
    pfl_wire_texts(wire, "dies", &topology->dies);
    wire_numbers(wire, "cpu_dies", PFL_FIELD_ID, &topology->cpu_dies, cpu_count, 4);
}

ITEM(numa_node)
{
    WIRE_UNSIGNED(wire, it, node);
    WIRE_UNSIGNED(wire, it, total_kb);
    WIRE_UNSIGNED(wire, it, free_kb);
    TEXT(wire, it, cpus);
}

ITEM(pmu)
{
    WIRE_UNSIGNED(wire, it, type);
    TEXT(wire, it, name);
}

ITEM(group)
{
    TEXT(wire, it, name);
    WIRE_UNSIGNED(wire, it, leader);
    WIRE_UNSIGNED(wire, it, member_count);
}

ITEM(aux_place)
{
    WIRE_UNSIGNED(wire, it, file_offset);
    WIRE_UNSIGNED(wire, it, size);
}

ITEM(cache)
{
    WIRE_UNSIGNED(wire, it, level);
    WIRE_UNSIGNED(wire, it, line_size);
    WIRE_UNSIGNED(wire, it, sets);
    WIRE_UNSIGNED(wire, it, ways);
    TEXT(wire, it, type);
    TEXT(wire, it, size);
    TEXT(wire, it, cpus);
}

ITEM(memory_node)
{
    WIRE_UNSIGNED(wire, it, node);
    WIRE_UNSIGNED(wire, it, block_count);
    uint64_t bits = wire_count(wire, "blocks", 8, it->block_count);
    wire_require(wire, "blocks", bits == it->block_count);
    wire_numbers(wire, "blocks", PFL_FIELD_HEX, &it->blocks, bits / 64 + (bits % 64 != 0), 8);
}

static void bpf_program_item(struct wire *wire, void *item, uint64_t is_foreign)
{
    struct pfl_bpf_program *program = item;
    uint64_t info_size = wire_count(wire, "info", 4, program->info.size);
    uint64_t data_size = wire_count(wire, "data", 4, program->data.size);
    WIRE_HEX(wire, program, arrays);
    if (wire->mode == WIRE_ENCODE && wire->swap != (bool)is_foreign)
        wire_fail(wire, WIRE_CANNOT_SWAP, "info");
    wire_bytes(wire, "info", &program->info, info_size);
    wire_bytes(wire, "data", &program->data, data_size);
}

ITEM(btf)
{
    WIRE_UNSIGNED(wire, it, id);
    wire_bytes(wire, "data", &it->data, wire_count(wire, "data", 4, it->data.size));
}

ITEM(capability)
{
    TEXT(wire, it, name);
    TEXT(wire, it, value);
}

ITEM(pmu_capabilities)
{
    LIST(wire, "capabilities", &it->capabilities, 4, capability_item, 0);
    TEXT(wire, it, pmu);
}

ITEM(core_type)
{
    TEXT(wire, it, pmu);
    TEXT(wire, it, cpus);
}

static void domain_item(struct wire *wire, void *item, uint64_t version)
{
    struct pfl_domain *domain = item;
    WIRE_UNSIGNED(wire, domain, domain);
    if (version >= FIRST_VERSION_WITH_DOMAIN_NAMES)
        TEXT(wire, domain, name);
    TEXT(wire, domain, mask);
    TEXT(wire, domain, cpus);
}

static void cpu_domains_item(struct wire *wire, void *item, uint64_t version)
{
    struct pfl_cpu_domains *cpu = item;
    WIRE_UNSIGNED(wire, cpu, cpu);
    LIST(wire, "domains", &cpu->domains, 4, domain_item, version);
}

ITEM(memory_range)
{
    WIRE_HEX(wire, it, base);
    WIRE_UNSIGNED(wire, it, length);
    WIRE_SIGNED(wire, it, node);
    WIRE_UNSIGNED(wire, it, local_region);
    WIRE_UNSIGNED(wire, it, remote_region);
}

/* The features that are objects. */
static void members_layout(struct wire *wire, struct pfl_feature *feature)
{
    switch (feature->id) {
    case PFL_FEATURE_NRCPUS:
        WIRE_UNSIGNED(wire, &feature->cpu_counts, available);
        WIRE_UNSIGNED(wire, &feature->cpu_counts, online);
        break;
    case PFL_FEATURE_CPU_TOPOLOGY:
        cpu_topology_layout(wire, &feature->cpu_topology);
        break;
    case PFL_FEATURE_SAMPLE_TIME:
        WIRE_UNSIGNED(wire, &feature->sample_times, first);
        WIRE_UNSIGNED(wire, &feature->sample_times, last);
        break;
    case PFL_FEATURE_MEM_TOPOLOGY:
        version_layout(wire, 8);
        WIRE_UNSIGNED(wire, &feature->memory_topology, block_size);
        LIST(wire, "nodes", &feature->memory_topology.nodes, 8, memory_node_item, 0);
        break;
    case PFL_FEATURE_COMPRESSED:
        WIRE_UNSIGNED(wire, &feature->compression, version);
        WIRE_UNSIGNED(wire, &feature->compression, type);
        WIRE_UNSIGNED(wire, &feature->compression, level);
        WIRE_UNSIGNED(wire, &feature->compression, ratio);
        WIRE_UNSIGNED(wire, &feature->compression, mmap_len);
        break;
    case PFL_FEATURE_CLOCK_DATA:
        version_layout(wire, 4);
        WIRE_SIGNED(wire, &feature->clock, clockid);
        WIRE_UNSIGNED(wire, &feature->clock, wall_ns);
        WIRE_UNSIGNED(wire, &feature->clock, clock_ns);
        break;
    case PFL_FEATURE_CPU_DOMAIN_INFO:
        WIRE_UNSIGNED(wire, &feature->sched_domains, version);
        WIRE_UNSIGNED(wire, &feature->sched_domains, most_domains);
        FINAL_LIST(wire, "cpus", &feature->sched_domains.cpus, cpu_domains_item,
                   feature->sched_domains.version);
        break;
    case PFL_FEATURE_E_MACHINE:
        WIRE_UNSIGNED(wire, &feature->elf_machine, machine);
        WIRE_HEX(wire, &feature->elf_machine, flags);
        break;
    default:
        break;
    }
}

static void content_layout(struct wire *wire, const char *name, struct pfl_feature *feature)
{
    switch (feature->id) {
#define TEXT_CASE(id, name) case PFL_FEATURE_##id:
        PFL_TEXT_FEATURES(TEXT_CASE)
        pfl_wire_text(wire, name, &feature->text);
        break;
    case PFL_FEATURE_BRANCH_STACK:
    case PFL_FEATURE_STAT:
        wire_show(wire, name, PFL_FIELD_FLAG, true);
        break;
    case PFL_FEATURE_TRACING_DATA:
        /* It states its own byte order. */
        wire_bytes(wire, name, &feature->tracing_data, wire_rest(wire, feature->tracing_data.size));
        break;
    case PFL_FEATURE_BUILD_ID:
        FINAL_LIST(wire, name, &feature->build_ids, build_id_item, 0);
        break;
    case PFL_FEATURE_TOTAL_MEM:
        WIRE_UNSIGNED(wire, feature, memory_kb);
        break;
    case PFL_FEATURE_CMDLINE:
        pfl_wire_texts(wire, name, &feature->command_line);
        break;
    case PFL_FEATURE_EVENT_DESC:
        event_descriptions_layout(wire, name, &feature->event_descriptions);
        break;
    case PFL_FEATURE_NUMA_TOPOLOGY:
        LIST(wire, name, &feature->numa_nodes, 4, numa_node_item, 0);
        break;
    case PFL_FEATURE_PMU_MAPPINGS:
        LIST(wire, name, &feature->pmus, 4, pmu_item, 0);
        break;
    case PFL_FEATURE_GROUP_DESC:
        LIST(wire, name, &feature->groups, 4, group_item, 0);
        break;
    case PFL_FEATURE_AUXTRACE:
        LIST(wire, name, &feature->aux_index, 8, aux_place_item, 0);
        break;
    case PFL_FEATURE_CACHE:
        version_layout(wire, 4);
        LIST(wire, name, &feature->caches, 4, cache_item, 0);
        break;
    case PFL_FEATURE_CLOCKID:
        WIRE_UNSIGNED(wire, feature, clock_resolution_ns);
        break;
    case PFL_FEATURE_DIR_FORMAT:
        WIRE_UNSIGNED(wire, feature, directory_version);
        break;
    case PFL_FEATURE_BPF_PROG_INFO:
        LIST(wire, name, &feature->bpf_programs, 4, bpf_program_item, feature->foreign);
        break;
    case PFL_FEATURE_BPF_BTF:
        LIST(wire, name, &feature->btfs, 4, btf_item, 0);
        break;
    case PFL_FEATURE_CPU_PMU_CAPS:
        LIST(wire, name, &feature->cpu_capabilities, 4, capability_item, 0);
        break;
    case PFL_FEATURE_HYBRID_TOPOLOGY:
        LIST(wire, name, &feature->core_types, 4, core_type_item, 0);
        break;
    case PFL_FEATURE_PMU_CAPS:
        LIST(wire, name, &feature->pmu_capabilities, 4, pmu_capabilities_item, 0);
        break;
    case PFL_FEATURE_CLN_SIZE:
        WIRE_UNSIGNED(wire, feature, cache_line_size);
        break;
    case PFL_FEATURE_MEMORY_RANGES:
        LIST(wire, name, &feature->memory_ranges, 4, memory_range_item, 0);
        break;
    default:
        wire_begin(wire, name);
        members_layout(wire, feature);
        wire_end(wire);
    }
}

const char *pfl_feature_name(uint32_t id)
{
#define NAME(id, type, name) [PFL_FEATURE_##id] = #name,
#define TEXT_NAME(id, name) NAME(id, char, name)
    static const char *const names[] = {[PFL_FEATURE_BRANCH_STACK] = "has_branches",
                                        [PFL_FEATURE_STAT] = "has_counts",
                                        PFL_FEATURES(NAME) PFL_TEXT_FEATURES(TEXT_NAME)};
    return id < PFL_COUNT(names) ? names[id] : NULL;
}

struct pfl_feature_title pfl_feature_title(uint32_t id)
{
    struct pfl_feature_title title;
    if (pfl_feature_name(id))
        snprintf(title.text, sizeof title.text, "the header feature \"%s\"", pfl_feature_name(id));
    else
        snprintf(title.text, sizeof title.text, "the header feature %" PRIu32, id);
    return title;
}

void pfl_feature_layout(struct wire *wire, struct pfl_feature *feature)
{
    const char *name = pfl_feature_name(feature->id);
    if (wire->mode == WIRE_DECODE && !name)
        feature->is_opaque = true;
    if (!feature->is_opaque)
        content_layout(wire, name, feature);
    if (wire->mode != WIRE_VISIT)
        wire_unknown(wire, "unknown", &feature->unknown, feature->foreign);
}

void pfl_feature_visit(const struct pfl_feature *feature, pfl_visitor *visitor, void *context)
{
    struct wire wire = wire_visitor(visitor, context);
    if (!feature->is_opaque && pfl_feature_name(feature->id)) {
        pfl_feature_layout(&wire, (struct pfl_feature *)feature);
        return;
    }
    char name[24];
    snprintf(name, sizeof name, "feature_%" PRIu32, feature->id);
    pfl_wire_put_bytes(&wire, name, PFL_FIELD_BYTES, feature->unknown, 0);
}
