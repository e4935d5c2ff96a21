#include "recording/machine.h"

#include "base/bytes.h"
#include "live/pmu.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/utsname.h>
#include <unistd.h>

#define CPUS "/sys/devices/system/cpu"
#define NODES "/sys/devices/system/node"

enum {
    MOST_CACHES = 8, /* of one CPU */
};

/* The first failure sticks. */
struct survey {
    struct pfl_event_list *list;
    struct pfl_writer *writer;
    struct pfl_error *err;
    int status;
    size_t cpu_count; /* the highest number, plus 1 */
};

static void *checked(struct survey *survey, void *memory)
{
    if (!memory)
        survey->status = pfl_fail_memory(survey->err);
    return memory;
}

#define NEW_ARRAY(survey, type, count) \
    ((type *)checked(survey, pfl_arena_zeroed(&(survey)->list->arena, (count) + 1, sizeof(type))))
#define FORMAT(survey, ...) \
    ((const char *)checked(survey, pfl_arena_format(&(survey)->list->arena, __VA_ARGS__)))
/* "" if it cannot be read. */
#define READ(survey, ...) read_path(survey, FORMAT(survey, __VA_ARGS__))

static const char *read_path(struct survey *survey, const char *path)
{
    char *text;
    return pfl_event_list_read_path(survey->list, &text, path) < 0 ? "" : text;
}

static struct pfl_names list_names(struct survey *survey, const char *pattern, const char *path)
{
    struct pfl_names names;
    pfl_event_list_glob_path(survey->list, &names, pattern, path);
    return names;
}

static uint64_t number_after(const char *text, const char *label)
{
    const char *found = strstr(text, label);
    return found ? strtoull(found + strlen(label), NULL, 10) : 0;
}

static uint32_t number(const char *text)
{
    return *text ? (uint32_t)strtol(text, NULL, 10) : UINT32_MAX;
}

static void set(struct survey *survey, struct pfl_feature feature)
{
    if (survey->status < 0)
        return;
    /* A pipe has no room for the topology of the largest machines, and does without. */
    int status = pfl_writer_set_feature(survey->writer, &feature, survey->err);
    survey->status = status == PFL_LIMIT ? 0 : status;
}

static void set_text(struct survey *survey, uint32_t id, const char *text)
{
    if (text && *text)
        set(survey, (struct pfl_feature){id, .text = text});
}

static void describe_system(struct survey *survey)
{
    struct utsname host;
    uname(&host);
    set_text(survey, PFL_FEATURE_HOSTNAME, host.nodename);
    set_text(survey, PFL_FEATURE_OSRELEASE, host.release);
    set_text(survey, PFL_FEATURE_ARCH, host.machine);
    set_text(survey, PFL_FEATURE_VERSION, "perflens " PFL_VERSION);
    uint64_t kb = (uint64_t)sysconf(_SC_PHYS_PAGES) * (uint64_t)sysconf(_SC_PAGESIZE) >> 10;
    set(survey, (struct pfl_feature){PFL_FEATURE_TOTAL_MEM, .memory_kb = kb});

    const char *present = READ(survey, CPUS "/present"), *last = present + strlen(present);
    while (last > present && !strchr(",-", last[-1]))
        last--;
    uint32_t online = (uint32_t)sysconf(_SC_NPROCESSORS_ONLN);
    uint32_t available = PFL_MAX(number(last) + 1, online);
    survey->cpu_count = available;
    set(survey, (struct pfl_feature){PFL_FEATURE_NRCPUS, .cpu_counts = {available, online}});
}

/* From the first CPU's paragraph alone: the kernel is slow to print them all. */
static void describe_processor(struct survey *survey)
{
    static const char *const labels[] = {"model name\t", "vendor_id\t", "cpu family\t", "model\t",
                                         "stepping\t"};
    char values[PFL_COUNT(labels)][128] = {0}, line[8192];
    FILE *file = fopen("/proc/cpuinfo", "re");
    while (file && fgets(line, sizeof line, file) && *line != '\n') {
        const char *colon = strstr(line, ": ");
        for (size_t i = 0; colon && i < PFL_COUNT(labels); i++)
            if (pfl_starts_with(line, labels[i]))
                snprintf(values[i], sizeof *values, "%.*s", (int)strcspn(colon + 2, "\n"),
                         colon + 2);
    }
    pfl_event_list_note(survey->list, !file || ferror(file) ? -errno : 0, "/proc/cpuinfo");
    if (file)
        (void)fclose(file);
    set_text(survey, PFL_FEATURE_CPUDESC, values[0]);
    set_text(survey, PFL_FEATURE_CPUID,
             *values[1] ? FORMAT(survey, "%s,%s,%s,%s", values[1], values[2], values[3], values[4])
                        : READ(survey, CPUS "/cpu0/regs/identification/midr_el1"));
}

/* Each list once, from the CPU that it begins with. */
static struct pfl_strings sibling_lists(struct survey *survey, const char *name)
{
    const char **lists = NEW_ARRAY(survey, const char *, survey->cpu_count);
    size_t count = 0;
    for (size_t cpu = 0; lists && cpu < survey->cpu_count; cpu++) {
        lists[count] = READ(survey, CPUS "/cpu%zu/topology/%s", cpu, name);
        count += number(lists[count]) == cpu;
    }
    return (struct pfl_strings){lists, count};
}

static void describe_topology(struct survey *survey)
{
    size_t count = survey->cpu_count;
    struct pfl_cpu_place *places = NEW_ARRAY(survey, struct pfl_cpu_place, count);
    uint64_t *dies = NEW_ARRAY(survey, uint64_t, count);
    for (size_t cpu = 0; places && dies && cpu < count; cpu++) {
        places[cpu].core = (int32_t)number(READ(survey, CPUS "/cpu%zu/topology/core_id", cpu));
        places[cpu].socket =
            (int32_t)number(READ(survey, CPUS "/cpu%zu/topology/physical_package_id", cpu));
        dies[cpu] = number(READ(survey, CPUS "/cpu%zu/topology/die_id", cpu));
    }
    struct pfl_cpu_topology topology = {
        .sockets = sibling_lists(survey, "core_siblings_list"),
        .cores = sibling_lists(survey, "thread_siblings_list"),
        .cpus = {places, count},
        .dies = sibling_lists(survey, "die_cpus_list"),
    };
    if (topology.dies.count)
        topology.cpu_dies = (struct pfl_array){.data = dies, .count = (uint32_t)count};
    if (topology.sockets.count)
        set(survey, (struct pfl_feature){PFL_FEATURE_CPU_TOPOLOGY, .cpu_topology = topology});
}

static void describe_caches(struct survey *survey)
{
    struct pfl_cache *caches = NEW_ARRAY(survey, struct pfl_cache, survey->cpu_count * MOST_CACHES);
    size_t count = 0;
    for (size_t cpu = 0; caches && cpu < survey->cpu_count; cpu++) {
        for (int index = 0; index < MOST_CACHES; index++) {
            char folder[96];
            snprintf(folder, sizeof folder, CPUS "/cpu%zu/cache/index%d", cpu, index);
            const char *cpus = READ(survey, "%s/shared_cpu_list", folder);
            if (!*cpus)
                break;
            if (number(cpus) == cpu)
                caches[count++] = (struct pfl_cache){
                    .level = number(READ(survey, "%s/level", folder)),
                    .line_size = number(READ(survey, "%s/coherency_line_size", folder)),
                    .sets = number(READ(survey, "%s/number_of_sets", folder)),
                    .ways = number(READ(survey, "%s/ways_of_associativity", folder)),
                    .type = READ(survey, "%s/type", folder),
                    .size = READ(survey, "%s/size", folder),
                    .cpus = cpus,
                };
        }
    }
    if (count)
        set(survey, (struct pfl_feature){PFL_FEATURE_CACHE, .caches = {caches, count}});
}

static void describe_nodes(struct survey *survey)
{
    struct pfl_names names = list_names(survey, "node[0-9]*", NODES);
    struct pfl_numa_node *nodes = NEW_ARRAY(survey, struct pfl_numa_node, names.count);
    for (size_t i = 0; nodes && i < names.count; i++) {
        const char *memory = READ(survey, NODES "/%s/meminfo", names.items[i]);
        nodes[i] = (struct pfl_numa_node){
            .node = number(names.items[i] + strlen("node")),
            .total_kb = number_after(memory, "MemTotal:"),
            .free_kb = number_after(memory, "MemFree:"),
            .cpus = READ(survey, NODES "/%s/cpulist", names.items[i]),
        };
    }
    if (names.count)
        set(survey,
            (struct pfl_feature){PFL_FEATURE_NUMA_TOPOLOGY, .numa_nodes = {nodes, names.count}});
}

static struct pfl_capabilities capabilities_of(struct survey *survey, const char *pmu)
{
    const char *folder = FORMAT(survey, "%s/%s/caps", survey->list->options.pmu_directory, pmu);
    struct pfl_names names = list_names(survey, "*", folder);
    struct pfl_capability *items = NEW_ARRAY(survey, struct pfl_capability, names.count);
    for (size_t i = 0; items && i < names.count; i++)
        items[i] =
            (struct pfl_capability){names.items[i], READ(survey, "%s/%s", folder, names.items[i])};
    return (struct pfl_capabilities){items, names.count};
}

static void describe_pmus(struct survey *survey)
{
    struct pfl_event_list *list = survey->list;
    if (survey->status == 0)
        survey->status = pfl_pmus_read(list, survey->err);
    size_t count = list->pmu_count, type_count = 0, capable_count = 0;
    struct pfl_pmu *pmus = NEW_ARRAY(survey, struct pfl_pmu, count);
    struct pfl_core_type *types = NEW_ARRAY(survey, struct pfl_core_type, count);
    struct pfl_pmu_capabilities *capable = NEW_ARRAY(survey, struct pfl_pmu_capabilities, count);
    for (size_t i = 0; survey->status == 0 && i < count; i++) {
        const char *name = list->pmus[i].name;
        pmus[i] = (struct pfl_pmu){list->pmus[i].type, name};
        if (list->pmus[i].is_core)
            types[type_count++] = (struct pfl_core_type){
                name, READ(survey, "%s/%s/cpus", list->options.pmu_directory, name)};
        struct pfl_capabilities found = capabilities_of(survey, name);
        if (found.count && strcmp(name, "cpu") == 0)
            set(survey, (struct pfl_feature){PFL_FEATURE_CPU_PMU_CAPS, .cpu_capabilities = found});
        else if (found.count)
            capable[capable_count++] = (struct pfl_pmu_capabilities){found, name};
    }
    if (count)
        set(survey, (struct pfl_feature){PFL_FEATURE_PMU_MAPPINGS, .pmus = {pmus, count}});
    if (type_count > 1)
        set(survey,
            (struct pfl_feature){PFL_FEATURE_HYBRID_TOPOLOGY, .core_types = {types, type_count}});
    if (capable_count)
        set(survey, (struct pfl_feature){PFL_FEATURE_PMU_CAPS,
                                         .pmu_capabilities = {capable, capable_count}});
}

int pfl_machine_describe(struct pfl_event_list *list, struct pfl_writer *writer,
                         struct pfl_error *err)
{
    struct survey survey = {.list = list, .writer = writer, .err = err};
    describe_system(&survey);
    describe_processor(&survey);
    describe_topology(&survey);
    describe_caches(&survey);
    describe_nodes(&survey);
    describe_pmus(&survey);
    return survey.status;
}
