/* What a recording says of itself: its events, their groups and formats, and its clock. */
#include "base/clock.h"
#include "live/monitor.h"
#include "recording/machine.h"
#include "recording/recorder.h"

#include <stdlib.h>

static int write_events(struct pfl_recorder *recorder, struct pfl_error *err)
{
    bool has_branches = false;
    for (size_t i = 0; i < recorder->events.count; i++) {
        struct pfl_event event = *recorder->events.items[i];
        pfl_embedder_change_attr(&recorder->embedder, &event.attr);
        if (pfl_writer_add_event(recorder->writer, &event, err) < 0)
            return err->cause;
        has_branches |= event.attr.sample_type & PFL_SAMPLE_BRANCH_STACK &&
                        !(event.attr.branch_sample_type & PFL_BRANCH_CALL_STACK);
    }
    struct pfl_feature mark = {.id = PFL_FEATURE_BRANCH_STACK};
    return has_branches ? pfl_writer_set_feature(recorder->writer, &mark, err) : 0;
}

static int write_groups(struct pfl_recorder *recorder, struct pfl_error *err)
{
    struct pfl_event_list *list = recorder->list;
    struct pfl_group *groups = pfl_arena_zeroed(&list->arena, list->events.count, sizeof *groups);
    if (!groups)
        return pfl_fail_memory(err);
    struct pfl_feature feature = {PFL_FEATURE_GROUP_DESC, .groups.items = groups};
    const struct pfl_event_spec *spec;
    for (size_t i = 0; (spec = pfl_event_list_at(list, i)); i += spec->group_size)
        if (spec->group_size > 1)
            groups[feature.groups.count++] =
                (struct pfl_group){"{anon_group}", (uint32_t)i, (uint32_t)spec->group_size};
    return feature.groups.count ? pfl_writer_set_feature(recorder->writer, &feature, err) : 0;
}

/* Empty if it cannot be read. */
static struct pfl_bytes tracefs_file(struct pfl_event_list *list, const char *name)
{
    const char *tracefs = pfl_event_list_tracefs(list, NULL), *whole = NULL;
    char *text;
    if (tracefs && pfl_event_list_read(list, &text, "%s/%s", tracefs, name) == 0 && *text &&
        !(whole = pfl_arena_format(&list->arena, "%s\n", text)))
        pfl_event_list_note(list, -ENOMEM, name);
    return (struct pfl_bytes){(const uint8_t *)whole, whole ? strlen(whole) : 0};
}

static int write_formats(struct pfl_recorder *recorder, struct pfl_error *err)
{
    struct pfl_event_list *list = recorder->list;
    const struct pfl_tracepoint **formats = pfl_arena_zeroed(&list->arena, recorder->events.count,
                                                             sizeof(const struct pfl_tracepoint *));
    if (!formats)
        return pfl_fail_memory(err);
    struct pfl_tracing tracing = {.size = sizeof tracing, .tracepoints = formats};
    for (size_t i = 0; i < recorder->events.count; i++)
        if (recorder->events.items[i]->tracepoint)
            formats[tracing.count++] = recorder->events.items[i]->tracepoint;
    if (!tracing.count)
        return 0;
    tracing.header_page = tracefs_file(list, "events/header_page");
    tracing.header_event = tracefs_file(list, "events/header_event");
    tracing.printk_formats = tracefs_file(list, "printk_formats");

    struct pfl_feature feature = {.id = PFL_FEATURE_TRACING_DATA};
    uint8_t *bytes = pfl_tracing_encode(&tracing, &feature.tracing_data.size, err);
    feature.tracing_data.data = bytes;
    int status = bytes ? pfl_writer_set_feature(recorder->writer, &feature, err) : err->cause;
    free(bytes);
    return status;
}

static int write_clock(struct pfl_recorder *recorder, struct pfl_error *err)
{
    const struct pfl_kernel *kernel = recorder->list->options.kernel;
    int id = pfl_clock_id(recorder->options.clock);
    uint64_t now = (uint64_t)kernel->now(kernel->context, id);
    int64_t wall;
    struct timespec tick;
    /* perf's own clock cannot be read. */
    if (pfl_monitor_wall_time(recorder->monitor, now, &wall, NULL) < 0 ||
        clock_getres(id, &tick) < 0)
        return 0;
    struct pfl_feature moment = {PFL_FEATURE_CLOCK_DATA, .clock = {id, (uint64_t)wall, now}};
    struct pfl_feature resolution = {PFL_FEATURE_CLOCKID,
                                     .clock_resolution_ns = (uint64_t)pfl_nanoseconds(tick)};
    int status = pfl_writer_set_feature(recorder->writer, &moment, err);
    return status < 0 ? status : pfl_writer_set_feature(recorder->writer, &resolution, err);
}

/* A pipe does without one that is too long for it. */
static int write_command_line(struct pfl_recorder *recorder, struct pfl_error *err)
{
    struct pfl_feature line = {PFL_FEATURE_CMDLINE, .command_line = recorder->options.command_line};
    int status = line.command_line.count ? pfl_writer_set_feature(recorder->writer, &line, err) : 0;
    return status == PFL_LIMIT ? 0 : status;
}

int pfl_recorder_write_header(struct pfl_recorder *recorder, struct pfl_error *err)
{
    bool has_failed = write_events(recorder, err) < 0 || write_groups(recorder, err) < 0 ||
                      write_formats(recorder, err) < 0 || write_clock(recorder, err) < 0 ||
                      write_command_line(recorder, err) < 0 ||
                      pfl_machine_describe(recorder->list, recorder->writer, err) < 0 ||
                      pfl_file_ids_write(&recorder->census.file_ids, recorder->writer, err) < 0;
    return has_failed ? err->cause : 0;
}
