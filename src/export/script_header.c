/* The comment lines that `perf script --header` begins with. */
#include "base/clock.h"
#include "base/text.h"
#include "export/script.h"
#include "file/reader.h"

#include <inttypes.h>
#include <time.h>

struct bit_name {
    uint64_t bit;
    const char *name;
};

/* In perf's order. Each list ends with zeros. */
#define SAMPLE(name)             \
    {                            \
        PFL_SAMPLE_##name, #name \
    }
static const struct bit_name sample_bits[] = {SAMPLE(IP),
                                              SAMPLE(TID),
                                              SAMPLE(TIME),
                                              SAMPLE(ADDR),
                                              SAMPLE(READ),
                                              SAMPLE(CALLCHAIN),
                                              SAMPLE(ID),
                                              SAMPLE(CPU),
                                              SAMPLE(PERIOD),
                                              SAMPLE(STREAM_ID),
                                              SAMPLE(RAW),
                                              SAMPLE(BRANCH_STACK),
                                              SAMPLE(REGS_USER),
                                              SAMPLE(STACK_USER),
                                              SAMPLE(IDENTIFIER),
                                              SAMPLE(REGS_INTR),
                                              SAMPLE(DATA_SRC),
                                              SAMPLE(WEIGHT),
                                              SAMPLE(TRANSACTION),
                                              SAMPLE(PHYS_ADDR),
                                              SAMPLE(AUX),
                                              SAMPLE(CGROUP),
                                              SAMPLE(DATA_PAGE_SIZE),
                                              SAMPLE(CODE_PAGE_SIZE),
                                              SAMPLE(WEIGHT_STRUCT),
                                              {0}};
#define FORMAT(name)             \
    {                            \
        PFL_FORMAT_##name, #name \
    }
static const struct bit_name format_bits[] = {FORMAT(TOTAL_TIME_ENABLED),
                                              FORMAT(TOTAL_TIME_RUNNING),
                                              FORMAT(ID),
                                              FORMAT(GROUP),
                                              FORMAT(LOST),
                                              {0}};
#define BRANCH(name)             \
    {                            \
        PFL_BRANCH_##name, #name \
    }
static const struct bit_name branch_bits[] = {
    BRANCH(USER),      BRANCH(KERNEL),    BRANCH(HV),
    BRANCH(ANY),       BRANCH(ANY_CALL),  BRANCH(ANY_RETURN),
    BRANCH(IND_CALL),  BRANCH(ABORT_TX),  BRANCH(IN_TX),
    BRANCH(NO_TX),     BRANCH(COND),      BRANCH(CALL_STACK),
    BRANCH(IND_JUMP),  BRANCH(CALL),      BRANCH(NO_FLAGS),
    BRANCH(NO_CYCLES), BRANCH(TYPE_SAVE), BRANCH(HW_INDEX),
    BRANCH(PRIV_SAVE), BRANCH(COUNTERS),  {0}};

/* The fields of an attr that perf shows otherwise than pfl_attr_visit() does. */
static const struct attr_field {
    const char *names[2];
    const struct bit_name *bits;
    bool is_hex;
} attr_fields[] = {
    {.names = {"sample_period", "sample_freq"}},
    {.names = {"wakeup_events", "wakeup_watermark"}},
    {{"bp_addr", "config1"}, .is_hex = true},
    {{"bp_len", "config2"}, .is_hex = true},
    {.names = {"sig_data"}},
    {{"sample_type"}, .bits = sample_bits},
    {{"read_format"}, .bits = format_bits},
    {{"branch_sample_type"}, .bits = branch_bits},
};

#define FEATURE(name) [PFL_FEATURE_##name] = #name
static const char *const feature_names[] = {
    FEATURE(TRACING_DATA),  FEATURE(BUILD_ID),      FEATURE(HOSTNAME),
    FEATURE(OSRELEASE),     FEATURE(VERSION),       FEATURE(ARCH),
    FEATURE(NRCPUS),        FEATURE(CPUDESC),       FEATURE(CPUID),
    FEATURE(TOTAL_MEM),     FEATURE(CMDLINE),       FEATURE(EVENT_DESC),
    FEATURE(CPU_TOPOLOGY),  FEATURE(NUMA_TOPOLOGY), FEATURE(BRANCH_STACK),
    FEATURE(PMU_MAPPINGS),  FEATURE(GROUP_DESC),    FEATURE(AUXTRACE),
    FEATURE(STAT),          FEATURE(CACHE),         FEATURE(SAMPLE_TIME),
    FEATURE(MEM_TOPOLOGY),  FEATURE(CLOCKID),       FEATURE(DIR_FORMAT),
    FEATURE(BPF_PROG_INFO), FEATURE(BPF_BTF),       FEATURE(COMPRESSED),
    FEATURE(CPU_PMU_CAPS),  FEATURE(CLOCK_DATA),    FEATURE(HYBRID_TOPOLOGY),
    FEATURE(PMU_CAPS)};

/* For the features that are one text. */
static const char *const feature_titles[PFL_COUNT(feature_names)] = {
    [PFL_FEATURE_HOSTNAME] = "hostname : ",    [PFL_FEATURE_OSRELEASE] = "os release : ",
    [PFL_FEATURE_VERSION] = "perf version : ", [PFL_FEATURE_ARCH] = "arch : ",
    [PFL_FEATURE_CPUDESC] = "cpudesc : ",      [PFL_FEATURE_CPUID] = "cpuid : ",
};

static const struct attr_field *attr_field_called(const char *name)
{
    for (size_t i = 0; i < PFL_COUNT(attr_fields); i++) {
        const char *const *names = attr_fields[i].names;
        if (strcmp(names[0], name) == 0 || (names[1] && strcmp(names[1], name) == 0))
            return &attr_fields[i];
    }
    return NULL;
}

static void add_bits(struct pfl_buffer *out, uint64_t value, const struct bit_name *bits)
{
    for (const char *separator = ""; bits->name; bits++) {
        if (value & bits->bit) {
            pfl_buffer_format(out, "%s%s", separator, bits->name);
            separator = "|";
        }
    }
}

static void add_attr_field(void *out, const struct pfl_field *field)
{
    if (field->kind > PFL_FIELD_FLAG || !field->number)
        return;
    const struct attr_field *special = attr_field_called(field->name);
    if (special && special->names[1])
        pfl_buffer_format(out, ", { %s, %s } = ", special->names[0], special->names[1]);
    else
        pfl_buffer_format(out, ", %s = ", field->name);

    if (special && special->bits)
        add_bits(out, field->number, special->bits);
    else if (special ? special->is_hex : field->kind == PFL_FIELD_HEX)
        pfl_buffer_hex(out, field->number);
    else if (field->kind == PFL_FIELD_SIGNED)
        pfl_buffer_signed(out, (int64_t)field->number);
    else
        pfl_buffer_decimal(out, field->number);
}

static void add_events(struct pfl_buffer *out, const struct pfl_event_descriptions *events)
{
    for (size_t i = 0; i < events->count; i++) {
        const struct pfl_event_description *event = &events->items[i];
        pfl_buffer_string(out, "# event : name = ");
        pfl_buffer_name(out, event->name);
        pfl_buffer_string(out, ", ");
        for (size_t j = 0; j < event->ids.count; j++) {
            pfl_buffer_string(out, j ? ", " : ", id = { ");
            pfl_buffer_decimal(out, pfl_number_at(&event->ids, j));
        }
        pfl_buffer_string(out, event->ids.count ? " }" : "");
        pfl_attr_visit(&event->attr, add_attr_field, out);
        pfl_buffer_char(out, '\n');
    }
}

static void add_command_line(struct pfl_buffer *out, const struct pfl_strings *words)
{
    pfl_buffer_string(out, "# cmdline : ");
    for (size_t i = 0; i < words->count; i++) {
        const char *rest = words->items[i];
        for (const char *quote; (quote = strchr(rest, '\'')); rest = quote + 1) {
            pfl_buffer_printable(out, rest, (size_t)(quote - rest));
            pfl_buffer_string(out, "\\'");
        }
        pfl_buffer_name(out, rest);
        pfl_buffer_char(out, ' ');
    }
    pfl_buffer_char(out, '\n');
}

static void add_pmus(struct pfl_buffer *out, const struct pfl_pmus *pmus)
{
    pfl_buffer_string(out, "# pmu mappings: ");
    for (size_t i = 0; i < pmus->count; i++) {
        pfl_buffer_string(out, i ? ", " : "");
        pfl_buffer_name(out, pmus->items[i].name);
        pfl_buffer_format(out, " = %" PRIu32, pmus->items[i].type);
    }
    pfl_buffer_string(out, pmus->count ? "\n" : "not available\n");
}

static void add_groups(struct pfl_buffer *out, const struct pfl_reader *reader,
                       const struct pfl_groups *groups)
{
    /* Groups that overlap are not believed, or the text could be far longer than the file. */
    size_t next = 0, event_count = pfl_reader_event_count(reader);
    for (size_t i = 0; i < groups->count; i++) {
        const struct pfl_group *group = &groups->items[i];
        if (group->member_count < 2 || group->leader < next ||
            (uint64_t)group->leader + group->member_count > event_count)
            continue;
        pfl_buffer_string(out, "# group: ");
        pfl_buffer_name(out, strcmp(group->name, "{anon_group}") ? group->name : "");
        for (next = group->leader; next < group->leader + group->member_count; next++) {
            pfl_buffer_char(out, next == group->leader ? '{' : ',');
            pfl_buffer_name(out, pfl_reader_event(reader, next)->name);
        }
        pfl_buffer_string(out, "}\n");
    }
}

static void add_sample_times(struct pfl_buffer *out, const struct pfl_time_span *span)
{
    uint64_t microseconds = (span->last - span->first + 500) / 1000;
    pfl_buffer_string(out, "# time of first sample : ");
    pfl_script_time(out, span->first, 0, false);
    pfl_buffer_string(out, "\n# time of last sample : ");
    pfl_script_time(out, span->last, 0, false);
    pfl_buffer_format(out, "\n# sample duration : %6" PRIu64 ".%03" PRIu64 " ms\n",
                      microseconds / 1000, microseconds % 1000);
}

static void add_capabilities(struct pfl_buffer *out, const char *pmu,
                             const struct pfl_capabilities *capabilities)
{
    pfl_buffer_string(out, "# ");
    pfl_buffer_name(out, pmu);
    pfl_buffer_string(out, " pmu capabilities: ");
    for (size_t i = 0; i < capabilities->count; i++) {
        pfl_buffer_string(out, i ? ", " : "");
        pfl_buffer_name(out, capabilities->items[i].name);
        pfl_buffer_char(out, '=');
        pfl_buffer_name(out, capabilities->items[i].value);
    }
    pfl_buffer_string(out, capabilities->count ? "\n" : "not available\n");
}

static const char *clock_name(int32_t id)
{
    static const char *const names[] = {
        [CLOCK_REALTIME] = "realtime",
        [CLOCK_MONOTONIC] = "monotonic",
        [CLOCK_MONOTONIC_RAW] = "monotonic_raw",
        [CLOCK_BOOTTIME] = "boottime",
        [CLOCK_TAI] = "tai",
    };
    return (size_t)id < PFL_COUNT(names) && names[id] ? names[id] : "(not found)";
}

static void add_clock(struct pfl_buffer *out, const struct pfl_clock *clock)
{
    time_t seconds = (time_t)(clock->wall_ns / PFL_NS_PER_SECOND);
    struct tm local;
    char date[64] = "";
    if (localtime_r(&seconds, &local))
        strftime(date, sizeof date, "%F %T", &local);
    pfl_buffer_format(out, "# clockid: %s (%" PRId32 ")\n# reference time: %s.%06" PRIu64 " = ",
                      clock_name(clock->clockid), clock->clockid, date,
                      clock->wall_ns % PFL_NS_PER_SECOND / 1000);
    pfl_script_time(out, clock->wall_ns, 0, false);
    pfl_buffer_string(out, " (TOD) = ");
    pfl_script_time(out, clock->clock_ns, 0, true);
    pfl_buffer_format(out, " (%s)\n", clock_name(clock->clockid));
}

/* Those that take one call of printf. */
static void add_short_feature(struct pfl_buffer *out, const struct pfl_feature *feature)
{
    switch (feature->id) {
    case PFL_FEATURE_NRCPUS:
        pfl_buffer_format(out, "# nrcpus online : %" PRIu32 "\n# nrcpus avail : %" PRIu32 "\n",
                          feature->cpu_counts.online, feature->cpu_counts.available);
        break;
    case PFL_FEATURE_TOTAL_MEM:
        pfl_buffer_format(out, "# total memory : %" PRIu64 " kB\n", feature->memory_kb);
        break;
    case PFL_FEATURE_CLOCKID:
        pfl_buffer_format(out, "# clockid frequency: %" PRIu64 " MHz\n",
                          feature->clock_resolution_ns ? 1000 / feature->clock_resolution_ns : 0);
        break;
    case PFL_FEATURE_DIR_FORMAT:
        pfl_buffer_format(out, "# directory data version : %" PRIu64 "\n",
                          feature->directory_version);
        break;
    case PFL_FEATURE_COMPRESSED:
        pfl_buffer_format(out, "# compressed : %s, level = %" PRIu32 ", ratio = %" PRIu32 "\n",
                          feature->compression.type == 1 ? "Zstd" : "Unknown",
                          feature->compression.level, feature->compression.ratio);
        break;
    case PFL_FEATURE_CPU_TOPOLOGY:
    case PFL_FEATURE_NUMA_TOPOLOGY:
    case PFL_FEATURE_CACHE:
    case PFL_FEATURE_MEM_TOPOLOGY:
    case PFL_FEATURE_HYBRID_TOPOLOGY:
        pfl_buffer_format(out, "# %s info available, use -I to display\n",
                          feature_names[feature->id]);
        break;
    case PFL_FEATURE_BRANCH_STACK:
        pfl_buffer_string(out, "# contains samples with branch stack\n");
        break;
    case PFL_FEATURE_AUXTRACE:
        pfl_buffer_string(out, "# contains AUX area data (e.g. instruction trace)\n");
        break;
    case PFL_FEATURE_STAT:
        pfl_buffer_string(out, "# contains stat data\n");
        break;
    default:
        if (feature_titles[feature->id]) {
            pfl_buffer_format(out, "# %s", feature_titles[feature->id]);
            pfl_buffer_name(out, feature->text);
            pfl_buffer_char(out, '\n');
        }
    }
}

static void add_feature(struct pfl_buffer *out, const struct pfl_reader *reader,
                        const struct pfl_feature *feature)
{
    switch (feature->id) {
    case PFL_FEATURE_CMDLINE:
        add_command_line(out, &feature->command_line);
        break;
    case PFL_FEATURE_EVENT_DESC:
        add_events(out, &feature->event_descriptions);
        break;
    case PFL_FEATURE_PMU_MAPPINGS:
        add_pmus(out, &feature->pmus);
        break;
    case PFL_FEATURE_GROUP_DESC:
        add_groups(out, reader, &feature->groups);
        break;
    case PFL_FEATURE_SAMPLE_TIME:
        add_sample_times(out, &feature->sample_times);
        break;
    case PFL_FEATURE_CPU_PMU_CAPS:
        add_capabilities(out, "cpu", &feature->cpu_capabilities);
        break;
    case PFL_FEATURE_PMU_CAPS:
        for (size_t i = 0; i < feature->pmu_capabilities.count; i++) {
            const struct pfl_pmu_capabilities *pmu = &feature->pmu_capabilities.items[i];
            add_capabilities(out, pmu->pmu, &pmu->capabilities);
        }
        break;
    case PFL_FEATURE_CLOCK_DATA:
        add_clock(out, &feature->clock);
        break;
    default:
        add_short_feature(out, feature);
    }
}

static void add_features(struct pfl_buffer *out, const struct pfl_reader *reader)
{
    for (uint32_t id = 1; id < PFL_COUNT(feature_names); id++) {
        const struct pfl_feature *feature = pfl_reader_feature(reader, id);
        if (feature && !feature->is_opaque)
            add_feature(out, reader, feature);
    }
}

static void add_container(struct pfl_buffer *out, const struct pfl_reader *reader)
{
    const struct pfl_container *container = pfl_reader_container(reader);
    time_t seconds =
        container->modified_ns ? container->modified_ns / PFL_NS_PER_SECOND : time(NULL);
    char date[32];
    pfl_buffer_format(out,
                      "# captured on    : %s# header version : 1\n# data offset    : %" PRIu64
                      "\n# data size      : %" PRIu64 "\n# feat offset    : %" PRIu64 "\n",
                      ctime_r(&seconds, date) ? date : "\n", reader->data_offset, reader->data_size,
                      reader->data_offset + reader->data_size);
}

int pfl_write_script_header(FILE *file, const struct pfl_reader *reader, struct pfl_error *err)
{
    struct pfl_buffer out = {.file = file};
    pfl_buffer_string(&out, "# ========\n");
    add_container(&out, reader);
    if (pfl_reader_container(reader)->format == PFL_PIPE_FORMAT) {
        pfl_buffer_string(&out, "# ========\n#\n");
        add_features(&out, reader);
    } else {
        add_features(&out, reader);
        pfl_buffer_string(&out, "# missing features: ");
        for (uint32_t id = 1; id < PFL_COUNT(feature_names); id++) {
            if (!pfl_reader_feature(reader, id))
                pfl_buffer_format(&out, "%s ", feature_names[id]);
        }
        pfl_buffer_string(&out, "\n# ========\n#\n");
    }
    return pfl_buffer_close(&out, err);
}
