/* A recorder's life, and the way of its records from the monitor to the writer. */
#include "recording/recorder.h"

#include "base/options.h"

#include <stdlib.h>
#include <time.h>
#include <unistd.h>

enum {
    DELAY_NS = 50000000,
    FLUSH_NS = 100000000,
    RECORDS_BETWEEN_CHECKS = 256,
    TRACKER_RING_SIZE = 256 << 10,
    /* Samples wait here while a large binary is loaded or the disk stalls: at 1 kHz, the stack
     * copies of one busy CPU for eight seconds, or of all CPUs for half a second. */
    BACKLOG = 256 << 20,
    BACKLOG_PER_CPU = 16 << 20,
};

static int make_up(void *context, const struct pfl_record *record, struct pfl_error *err);

static int take_options(struct pfl_recorder *recorder, const struct pfl_recorder_options *theirs,
                        struct pfl_error *err)
{
    struct pfl_recorder_options *options = &recorder->options;
    struct pfl_target *target = &recorder->target;
    if (pfl_options_copy(options, sizeof *options, theirs, err) < 0 ||
        pfl_options_copy(target, sizeof *target, options->target, err) < 0)
        return err->cause;
    target->size = sizeof *target;
    if (!options->target)
        target->command = options->command;
    options->target = target;
    options->no_symbols |= options->format == PFL_PIPE_FORMAT;

    /* perf finds unwind tables through the mappings of data. */
    bool wants_data = options->addresses || options->keep_stacks;
    recorder->census =
        (struct pfl_census){recorder->list, wants_data, make_up, .context = recorder};
    return pfl_census_aim(&recorder->census, target, err);
}

static int open_embedder(struct pfl_recorder *recorder, struct pfl_error *err)
{
    struct pfl_embedder *embedder = &recorder->embedder;
    const struct pfl_event_spec *spec;
    for (size_t i = 0;
         !recorder->options.keep_stacks && (spec = pfl_event_list_at(recorder->list, i)); i++)
        embedder->unwinds |= (spec->attr.sample_type & PFL_SAMPLE_STACK_USER) != 0;
    embedder->notes_places = !recorder->options.no_symbols;
    if (!embedder->unwinds && !embedder->notes_places)
        return 0;
    embedder->resolver = pfl_resolver_open(NULL, err);
    return embedder->resolver ? 0 : err->cause;
}

static int open_monitor(struct pfl_recorder *recorder, struct pfl_error *err)
{
    struct pfl_monitor_options options = {
        .size = sizeof options,
        .kernel = recorder->list->options.kernel,
        .command = recorder->options.command,
        .target = &recorder->target,
        .order = recorder->embedder.resolver ? PFL_ORDER_TIME : PFL_ORDER_FILE,
        .clock = recorder->options.clock,
        .delay = DELAY_NS,
        .ring_size = recorder->options.ring_size,
        .expected_groups = recorder->tracker ? 2 : 1,
        .memory_limit = BACKLOG + BACKLOG_PER_CPU * (size_t)sysconf(_SC_NPROCESSORS_ONLN),
        .drain_thread = true,
    };
    recorder->monitor = pfl_monitor_open(&options, err);
    return recorder->monitor ? 0 : err->cause;
}

/* `group` may be the failure to make one. */
static int open_events(struct pfl_recorder *recorder, const struct pfl_event_list *list,
                       pfl_handle group, struct pfl_error *err)
{
    struct pfl_registration_options where = {.size = sizeof where, .group = group};
    pfl_handle handle =
        group < 0 ? group : pfl_monitor_add_list(recorder->monitor, list, &where, err);
    if (handle < 0)
        return (int)handle;
    const struct pfl_monitor_event *event;
    for (size_t i = 0; (event = pfl_monitor_event_at(recorder->monitor, handle, i)); i++)
        if (!PFL_VECTOR_PUSH(&recorder->events, &event->event))
            return pfl_fail_memory(err);
    return 0;
}

static int open_tracker(struct pfl_recorder *recorder, struct pfl_error *err)
{
    struct pfl_target wide = recorder->target;
    wide.cpus = (struct pfl_ids){0};
    wide.cgroup = NULL;
    wide.all_cpus = !pfl_has_tasks(&wide);
    struct pfl_group_options group = {sizeof group, &wide, TRACKER_RING_SIZE};
    return open_events(recorder, recorder->tracker,
                       pfl_monitor_add_group(recorder->monitor, &group, err), err);
}

struct pfl_recorder *pfl_recorder_open(struct pfl_event_list *events,
                                       const struct pfl_recorder_options *options,
                                       struct pfl_error *err)
{
    struct pfl_error fault;
    struct pfl_recorder *recorder = calloc(1, sizeof *recorder);
    if (!recorder) {
        (void)pfl_fail_memory(err);
        return NULL;
    }
    recorder->list = events;
    if (take_options(recorder, options, &fault) == 0 &&
        pfl_recorder_shape_events(recorder, &fault) == 0 && open_embedder(recorder, &fault) == 0 &&
        open_monitor(recorder, &fault) == 0 &&
        open_events(recorder, events, PFL_DEFAULT_GROUP, &fault) == 0 &&
        (!recorder->tracker || open_tracker(recorder, &fault) == 0))
        return recorder;
    pfl_error_copy(err, &fault);
    pfl_recorder_close(recorder);
    return NULL;
}

void pfl_recorder_close(struct pfl_recorder *recorder)
{
    if (!recorder)
        return;
    pfl_monitor_close(recorder->monitor);
    pfl_event_list_close(recorder->tracker);
    pfl_writer_close(recorder->writer);
    struct pfl_resolver *resolver = recorder->embedder.resolver;
    pfl_embedder_free(&recorder->embedder);
    pfl_resolver_close(resolver);
    pfl_census_free(&recorder->census);
    free(recorder->events.items);
    free(recorder);
}

/* The kernel leaves out an id whose page is not in memory, and any before Linux 5.12. */
static bool note_build_id(struct pfl_recorder *recorder, const struct pfl_record *record)
{
    const struct pfl_mmap *mmap = &record->mmap;
    if (record->type != PFL_RECORD_MMAP2 || record->misc & PFL_MISC_MMAP_DATA ||
        mmap->filename[0] != '/')
        return true;
    struct pfl_build_id id = mmap->build_id;
    return (id.size || pfl_file_ids_identify(&recorder->census.file_ids, mmap, &id)) &&
           pfl_file_ids_note(&recorder->census.file_ids, PFL_CPUMODE_USER, mmap->filename, &id);
}

static int follow(struct pfl_recorder *recorder, const struct pfl_record *record,
                  struct pfl_error *err)
{
    if (!note_build_id(recorder, record))
        return pfl_fail_memory(err);
    struct pfl_resolver *resolver = recorder->embedder.resolver;
    return resolver ? pfl_resolver_apply(resolver, record, err) : 0;
}

/* A process of the other word size has another. */
static bool maps_our_vdso(const struct pfl_record *record)
{
    return record->type == PFL_RECORD_MMAP2 && strcmp(record->mmap.filename, "[vdso]") == 0 &&
           (record->mmap.addr <= UINT32_MAX) == (sizeof(void *) == 4);
}

static int make_up(void *context, const struct pfl_record *record, struct pfl_error *err)
{
    struct pfl_recorder *recorder = context;
    /* Its id goes here: from one in the header, perf would look for it only in its own cache. */
    struct pfl_record identified;
    if (maps_our_vdso(record) && recorder->census.vdso_id.size) {
        identified = *record;
        identified.misc |= PFL_MISC_MMAP_BUILD_ID;
        identified.mmap.build_id = recorder->census.vdso_id;
        record = &identified;
    }
    /* An MMAP has no room for an id, and embedded names are filed under what a record says. So the
     * resolver gets the id apart, as a reader's does from the header. */
    struct pfl_resolver *resolver = recorder->embedder.resolver;
    int status = 0;
    if (record->type == PFL_RECORD_MMAP && resolver) {
        struct pfl_build_id_item id = {
            .misc = record->misc,
            .entry = {.build_id = record->mmap.build_id, .filename = record->mmap.filename}};
        status = pfl_history_add_build_id(resolver->history, &id, err);
        identified = *record;
        identified.mmap.build_id = (struct pfl_build_id){0};
        record = &identified;
    }
    if (status == 0)
        status = follow(recorder, record, err);
    return status < 0 ? status : pfl_writer_add(recorder->writer, record, err);
}

PFL_INLINE int write_record(struct pfl_recorder *recorder, const struct pfl_record *record,
                            struct pfl_error *err)
{
    /* A loss may belong to no event, and then lacks the trailer that readers expect. */
    if (PFL_UNLIKELY((record->type == PFL_RECORD_LOST && !record->attr) || maps_our_vdso(record)))
        return make_up(recorder, record, err);
    struct pfl_bytes bytes = record->bytes;
    int status = record->type == PFL_RECORD_SAMPLE ? 0 : follow(recorder, record, err);
    if (status == 0 && recorder->embedder.resolver)
        status = pfl_embedder_add(&recorder->embedder, record, &bytes, err);
    return status < 0 ? status
                      : pfl_writer_add_encoded(recorder->writer, bytes.data, bytes.size, err);
}

static int write_beginning(struct pfl_recorder *recorder, struct pfl_error *err)
{
    pfl_kernel_parts parts = {0};
    int status = pfl_census_find_kernel(&recorder->census, &parts, err);
    if (status == 0)
        status = pfl_recorder_write_header(recorder, err);
    if (status == 0)
        status = pfl_census_describe(&recorder->census, &parts, err);
    free(parts.items);
    status = pfl_event_list_judge(recorder->list, status, err);
    return status < 0 ? status : pfl_writer_flush(recorder->writer, err);
}

int pfl_recorder_begin(struct pfl_recorder *recorder, int fd, struct pfl_error *err)
{
    if (recorder->writer)
        return pfl_fail(err, PFL_INVALID, "the recorder has begun already");
    struct pfl_writer_options options = {
        .size = sizeof options,
        .format = recorder->options.format,
        .zstd_level = recorder->options.zstd_level,
        .manual_rounds = !recorder->embedder.resolver,
        .describes_early = true,
    };
    struct pfl_error fault;
    recorder->writer = pfl_writer_open_fd(fd, &options, &fault);
    return recorder->writer && write_beginning(recorder, &fault) == 0 ? 0
                                                                      : pfl_error_copy(err, &fault);
}

/* Under a flood the monitor never times out, so the records are counted. */
static int write_some(struct pfl_recorder *recorder, int64_t patience, struct pfl_error *err)
{
    for (int i = 0; i < RECORDS_BETWEEN_CHECKS; i++) {
        const struct pfl_record *record;
        int result = pfl_monitor_next(recorder->monitor, i ? 0 : patience, &record, err);
        if (result != PFL_MONITOR_RECORD)
            return result;
        if ((result = write_record(recorder, record, err)) < 0)
            return result;
    }
    return PFL_MONITOR_RECORD;
}

int pfl_recorder_run(struct pfl_recorder *recorder, int64_t timeout, struct pfl_error *err)
{
    if (!recorder->writer)
        return pfl_fail(err, PFL_INVALID, "the recorder has not begun");
    int result = pfl_monitor_start(recorder->monitor, err);
    if (result < 0)
        return result;
    const struct pfl_kernel *kernel = recorder->list->options.kernel;
    int64_t now = kernel->now(kernel->context, CLOCK_MONOTONIC);
    int64_t deadline = timeout < 0 || timeout > INT64_MAX - now ? INT64_MAX : now + timeout;
    do {
        if (now >= recorder->next_flush) {
            recorder->next_flush = now + FLUSH_NS;
            if ((result = pfl_writer_flush(recorder->writer, err)) < 0)
                return result;
        }
        result = write_some(recorder, PFL_MIN(deadline, recorder->next_flush) - now, err);
        now = kernel->now(kernel->context, CLOCK_MONOTONIC);
    } while (result > PFL_MONITOR_ENDED && now < deadline);
    return result > PFL_MONITOR_ENDED ? PFL_MONITOR_TIMEOUT : result;
}

void pfl_recorder_stop(struct pfl_recorder *recorder)
{
    pfl_monitor_stop(recorder->monitor);
}

int pfl_recorder_finish(struct pfl_recorder *recorder, struct pfl_error *err)
{
    pfl_recorder_stop(recorder);
    int status = pfl_recorder_run(recorder, -1, err);
    /* Naming takes a while, and may be cut short. */
    if (status == 0)
        status = pfl_writer_flush(recorder->writer, err);
    /* A pipe's readers have named everything by now. */
    if (status == 0 && recorder->options.format != PFL_PIPE_FORMAT)
        status = pfl_file_ids_write(&recorder->census.file_ids, recorder->writer, err);
    if (status == 0)
        status = pfl_embedder_finish(&recorder->embedder, recorder->writer, err);
    /* Mapped data is no binary, and would be told of as a bad one. */
    if (status == 0 && recorder->embedder.resolver && !recorder->options.addresses)
        pfl_embedder_tell_problems(&recorder->embedder, false, recorder->list->options.notice,
                                   recorder->list->options.context);
    return status < 0 ? status : pfl_writer_finish(recorder->writer, err);
}

struct pfl_recorder_totals pfl_recorder_totals(const struct pfl_recorder *recorder)
{
    const struct pfl_monitor_totals *live = pfl_monitor_totals(recorder->monitor);
    struct pfl_recorder_totals totals = {
        .samples = live->samples,
        .bytes = recorder->writer ? pfl_writer_size(recorder->writer) : 0,
        .losses = live->losses,
    };
    _Static_assert(sizeof recorder->embedder.stacks <= sizeof totals.stacks,
                   "every end has a place");
    memcpy(totals.stacks, recorder->embedder.stacks, sizeof recorder->embedder.stacks);
    return totals;
}
