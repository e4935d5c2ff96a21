#include "base/clock.h"
#include "base/text.h"
#include "export/fields.h"
#include "export/records.h"

enum {
    LONGEST_BYTES = 64,
    LABEL_WIDTH = 20,
};

struct info {
    const struct pfl_reader *reader;
    const struct pfl_summary *summary;
    struct pfl_buffer out;
    struct pfl_fields fields;
};

static const char *format_name(const struct pfl_container *container)
{
    static const char *const names[] = {[PFL_FILE_FORMAT] = "file",
                                        [PFL_PIPE_FORMAT] = "pipe",
                                        [PFL_DIRECTORY_FORMAT] = "directory"};
    return names[container->format];
}

static const char *byte_order_name(const struct pfl_container *container)
{
    return container->byte_order == PFL_BIG_ENDIAN ? "big" : "little";
}

/* The wall time of the first sample, or NULL. */
static const char *start_time(const struct info *info, char room[PFL_WALL_TIME_SIZE])
{
    const struct pfl_clock *clock = pfl_reader_clock(info->reader);
    const struct pfl_time_span *span = pfl_summary_span(info->summary);
    if (!clock || !span)
        return NULL;
    return pfl_wall_time_text(pfl_wall_time(clock, span->first), room);
}

static void add_json_event(struct pfl_fields *fields, const struct pfl_event *event,
                           const struct pfl_event_summary *totals)
{
    pfl_fields_object(fields, NULL);
    pfl_fields_text(fields, "name", event->name);
    pfl_fields_count(fields, "samples", totals->samples);
    pfl_fields_count(fields, "period", totals->period);
    pfl_fields_text(fields, "unit", pfl_attr_unit(&event->attr));
    if (totals->has_count) {
        pfl_fields_count(fields, "count", totals->count);
        pfl_fields_count(fields, "time_enabled", totals->time_enabled);
        pfl_fields_count(fields, "time_running", totals->time_running);
    }
    pfl_fields_count(fields, "leader", event->leader);
    pfl_fields_object(fields, "attr");
    pfl_attr_visit(&event->attr, pfl_fields_add, fields);
    pfl_fields_end(fields);
    pfl_fields_end(fields);
}

static void add_losses(struct pfl_fields *fields, const struct pfl_losses *losses)
{
    pfl_fields_count(fields, "by_ring", losses->by_ring);
    pfl_fields_count(fields, "by_pmu", losses->by_pmu);
    pfl_fields_count(fields, "filtered", losses->filtered);
    pfl_fields_count(fields, "throttles", losses->throttles);
    pfl_fields_count(fields, "cut_aux", losses->cut_aux);
}

static void add_json_state(struct pfl_fields *fields, const struct pfl_reader *reader)
{
    pfl_fields_count(fields, "lost", pfl_reader_losses(reader)->lost);
    pfl_fields_object(fields, "losses");
    add_losses(fields, pfl_reader_losses(reader));
    pfl_fields_end(fields);
    pfl_fields_flag(fields, "complete", !pfl_reader_damage(reader, 0));
    pfl_fields_list(fields, "damage");
    for (size_t i = 0; pfl_reader_damage(reader, i); i++)
        pfl_fields_text(fields, NULL, pfl_reader_damage(reader, i)->detail);
    pfl_fields_end(fields);
}

static void add_json_symbols(struct pfl_fields *fields, const struct pfl_embedded_symbols *symbols)
{
    if (!symbols)
        return;
    pfl_fields_object(fields, "embedded_symbols");
    pfl_fields_count(fields, "version", symbols->version);
    if (symbols->version <= PFL_EMBEDDED_VERSION) {
        pfl_fields_count(fields, "binaries", symbols->binaries);
        pfl_fields_count(fields, "places", symbols->places);
        pfl_fields_count(fields, "jit_functions", symbols->jit_functions);
    }
    pfl_fields_end(fields);
}

static void add_json(struct info *info)
{
    struct pfl_fields *fields = &info->fields;
    const struct pfl_container *container = pfl_reader_container(info->reader);
    pfl_fields_object(fields, NULL);
    pfl_fields_text(fields, "format", format_name(container));
    pfl_fields_text(fields, "byte_order", byte_order_name(container));

    const struct pfl_time_span *span = pfl_summary_span(info->summary);
    if (span) {
        pfl_fields_count(fields, "first_time", span->first);
        pfl_fields_count(fields, "last_time", span->last);
        pfl_fields_count(fields, "duration", span->last - span->first);
        pfl_fields_text(fields, "started", start_time(info, (char[PFL_WALL_TIME_SIZE]){0}));
    }

    pfl_fields_list(fields, "events");
    for (size_t i = 0; pfl_summary_event(info->summary, i); i++)
        add_json_event(fields, pfl_reader_event(info->reader, i),
                       pfl_summary_event(info->summary, i));
    pfl_fields_end(fields);

    pfl_fields_object(fields, "records");
    const struct pfl_record_count *count;
    for (size_t i = 0; (count = pfl_summary_records(info->summary, i)); i++)
        pfl_fields_count(fields, pfl_type_label(count->type, (char[TYPE_NAME_SIZE]){0}),
                         count->count);
    pfl_fields_end(fields);
    add_json_state(fields, info->reader);

    add_json_symbols(fields, pfl_reader_embedded_symbols(info->reader));

    pfl_fields_object(fields, "features");
    for (uint32_t id = 0; id < PFL_FEATURE_LIMIT; id++) {
        if (pfl_reader_feature(info->reader, id))
            pfl_feature_visit(pfl_reader_feature(info->reader, id), pfl_fields_add, fields);
    }
    pfl_fields_end(fields);
    pfl_fields_end(fields);
    pfl_fields_end_line(fields);
}

static void add_label(struct pfl_buffer *out, const char *label)
{
    pfl_buffer_format(out, "%-*s", LABEL_WIDTH, label);
}

static void add_line(struct pfl_buffer *out, const char *label, const char *text)
{
    if (!text || !*text)
        return;
    add_label(out, label);
    pfl_buffer_name(out, text);
    pfl_buffer_char(out, '\n');
}

static void add_machine(struct pfl_buffer *out, const struct pfl_reader *reader)
{
    add_line(out, "Host", pfl_reader_hostname(reader));
    add_line(out, "Kernel", pfl_reader_kernel_release(reader));
    add_line(out, "Architecture", pfl_reader_arch(reader));
    add_line(out, "Processor", pfl_reader_cpu_description(reader));
    const struct pfl_cpu_counts *cpus = pfl_reader_cpu_counts(reader);
    const struct pfl_cpu_topology *topology = pfl_reader_cpu_topology(reader);
    const struct pfl_numa_nodes *nodes = pfl_reader_numa_nodes(reader);
    if (cpus) {
        add_label(out, "CPUs");
        pfl_buffer_format(out, "%" PRIu32 " online of %" PRIu32, cpus->online, cpus->available);
        if (topology)
            pfl_buffer_format(out, "; cores: %zu, sockets: %zu", topology->cores.count,
                              topology->sockets.count);
        if (nodes)
            pfl_buffer_format(out, ", NUMA nodes: %zu", nodes->count);
        pfl_buffer_char(out, '\n');
    }
    const struct pfl_core_types *types = pfl_reader_core_types(reader);
    for (size_t i = 0; types && i < types->count; i++) {
        add_label(out, "Core type");
        pfl_buffer_name(out, types->items[i].pmu);
        pfl_buffer_string(out, " on CPUs ");
        pfl_buffer_name(out, types->items[i].cpus);
        pfl_buffer_char(out, '\n');
    }
    if (pfl_reader_memory_kb(reader)) {
        add_label(out, "Memory");
        pfl_buffer_format(out, "%" PRIu64 " MiB\n", *pfl_reader_memory_kb(reader) >> 10);
    }
}

static void add_symbols(struct pfl_buffer *out, const struct pfl_embedded_symbols *symbols)
{
    if (!symbols)
        return;
    add_label(out, "Symbols");
    pfl_buffer_format(out, "embedded, version %" PRIu64, symbols->version);
    if (symbols->version <= PFL_EMBEDDED_VERSION)
        pfl_buffer_format(out, "; binaries: %zu, places: %zu, JIT functions: %zu",
                          symbols->binaries, symbols->places, symbols->jit_functions);
    pfl_buffer_char(out, '\n');
}

/* Cut to microseconds, as `script` shows times. */
static void add_seconds(struct pfl_buffer *out, uint64_t time, const char *ending)
{
    pfl_buffer_format(out, "%" PRIu64 ".%06" PRIu64 "%s", time / PFL_NS_PER_SECOND,
                      time % PFL_NS_PER_SECOND / 1000, ending);
}

static void add_recording(struct info *info)
{
    struct pfl_buffer *out = &info->out;
    const struct pfl_reader *reader = info->reader;
    const struct pfl_strings *command = pfl_reader_command_line(reader);
    if (command && command->count) {
        add_label(out, "Command line");
        for (size_t i = 0; i < command->count; i++) {
            pfl_buffer_name(out, command->items[i]);
            pfl_buffer_char(out, i + 1 < command->count ? ' ' : '\n');
        }
    }
    add_line(out, "Writer's version", pfl_reader_perf_version(reader));
    const struct pfl_container *container = pfl_reader_container(reader);
    const struct pfl_compression *compression = pfl_reader_compression(reader);
    add_label(out, "Format");
    pfl_buffer_format(out, "%s, %s-endian%s\n", format_name(container), byte_order_name(container),
                      compression && compression->type ? ", zstd" : "");
    add_symbols(out, pfl_reader_embedded_symbols(reader));
    add_line(out, "Started", start_time(info, (char[PFL_WALL_TIME_SIZE]){0}));
    const struct pfl_time_span *span = pfl_summary_span(info->summary);
    if (span) {
        add_label(out, "Duration");
        add_seconds(out, span->last - span->first, " s, from ");
        add_seconds(out, span->first, " to ");
        add_seconds(out, span->last, "\n");
    }
    const struct pfl_losses *losses = pfl_reader_losses(reader);
    add_label(out, "Lost records");
    pfl_buffer_decimal(out, losses->lost);
    if (losses->lost || losses->filtered || losses->throttles || losses->cut_aux) {
        pfl_buffer_string(out, " (");
        add_losses(&info->fields, losses);
        pfl_buffer_char(out, ')');
    }
    pfl_fields_end_line(&info->fields);
    add_line(out, "Complete", pfl_reader_damage(reader, 0) ? "no" : "yes");
}

static void add_counts(struct info *info)
{
    struct pfl_buffer *out = &info->out;
    bool has_counts = pfl_reader_feature(info->reader, PFL_FEATURE_STAT);
    pfl_buffer_format(out, "\n%12s  %18s  %-12s  Event\n", "Samples",
                      has_counts ? "Count" : "Period", "Unit");
    const struct pfl_event_summary *totals;
    for (size_t i = 0; (totals = pfl_summary_event(info->summary, i)); i++) {
        const struct pfl_event *event = pfl_reader_event(info->reader, i);
        pfl_buffer_format(out, "%12" PRIu64 "  %18" PRIu64 "  %-12s  %s", totals->samples,
                          totals->has_count ? totals->count : totals->period,
                          pfl_attr_unit(&event->attr), event->leader != event->index ? "+ " : "");
        pfl_buffer_name(out, event->name);
        pfl_buffer_char(out, '\n');
    }
    pfl_buffer_format(out, "\n%12s  Type\n", "Records");
    const struct pfl_record_count *count;
    for (size_t i = 0; (count = pfl_summary_records(info->summary, i)); i++)
        pfl_buffer_format(out, "%12" PRIu64 "  %s\n", count->count,
                          pfl_type_label(count->type, (char[TYPE_NAME_SIZE]){0}));
}

int pfl_write_info(FILE *file, const struct pfl_reader *reader, const struct pfl_summary *summary,
                   enum pfl_notation notation, struct pfl_error *err)
{
    struct info info = {
        .reader = reader,
        .summary = summary,
        .out.file = file,
        .fields = {.out = &info.out, .notation = notation, .longest_bytes = LONGEST_BYTES},
    };
    if (notation == PFL_JSON) {
        add_json(&info);
    } else {
        add_machine(&info.out, reader);
        add_recording(&info);
        add_counts(&info);
    }
    return pfl_buffer_close(&info.out, err);
}
