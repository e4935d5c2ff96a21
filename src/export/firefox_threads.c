/* The Firefox Profiler's threads. It adds up all the samples of one, so each event of each of the
 * profile's threads is one of its own, called a track here. */
#include "export/fields.h"
#include "export/firefox.h"

#include <inttypes.h>
#include <stdlib.h>

struct track {
    struct track_key {
        uint32_t thread, event;
    } key;
    size_t first, count; /* of its samples */
};

/* What the samples need of a row, in a size that stays in the CPU's cache. */
struct route {
    uint32_t track, stack;
};

typedef const struct pfl_profile_sample *sample_pointer;

struct process {
    uint32_t key;                  /* its pid */
    const struct track *main;      /* the one that stands for it */
    uint64_t start_time, end_time; /* as its threads have them */
};

/* How many tracks have borne a tid. */
struct tid_use {
    uint32_t key, count;
};

struct timeline {
    struct firefox *firefox;
    struct pfl_table tracks, processes, tids;
    struct route *routes;    /* by row */
    sample_pointer *samples; /* track after track */
    bool has_many_events;
};

static struct track *track_at(const struct timeline *timeline, size_t index)
{
    return PFL_TABLE_AT(&timeline->tracks, struct track, index);
}

static const struct pfl_profile_thread *thread_of(const struct timeline *timeline,
                                                  const struct track *track)
{
    return pfl_thread_at(timeline->firefox->profile, track->key.thread);
}

static uint64_t since_start(const struct timeline *timeline, uint64_t time)
{
    return time - PFL_MIN(time, timeline->firefox->recording->first_time);
}

static bool make_tracks(struct timeline *timeline)
{
    const struct pfl_profile *profile = timeline->firefox->profile;
    for (size_t i = 0; i < profile->rows.count; i++) {
        const struct pfl_profile_row *row = pfl_row_at(profile, i);
        struct track_key key = {row->thread, row->event};
        struct track *track = PFL_TABLE_GET(&timeline->tracks, struct track, &key);
        if (!track)
            return false;
        track->count += (size_t)row->samples;
        timeline->routes[i] =
            (struct route){PFL_TABLE_INDEX(&timeline->tracks, struct track, track), row->stack};
        timeline->has_many_events |= row->event != pfl_row_at(profile, 0)->event;
    }
    return true;
}

static void deal_samples(struct timeline *timeline)
{
    const struct pfl_profile *profile = timeline->firefox->profile;
    for (size_t i = 0, first = 0; i < timeline->tracks.count; i++) {
        struct track *track = track_at(timeline, i);
        track->first = first;
        first += track->count;
        track->count = 0;
    }
    for (size_t i = 0; i < profile->samples.count; i++) {
        sample_pointer sample = &profile->samples.items[i];
        struct track *track = track_at(timeline, timeline->routes[sample->row].track);
        timeline->samples[track->first + track->count++] = sample;
    }
}

static int compare_samples(const void *left, const void *right)
{
    sample_pointer a = *(const sample_pointer *)left, b = *(const sample_pointer *)right;
    return a->time != b->time ? PFL_COMPARE(a->time, b->time) : PFL_COMPARE(a, b);
}

static void put_in_order(sample_pointer samples[], size_t count)
{
    for (size_t i = 1; i < count; i++) {
        if (samples[i]->time < samples[i - 1]->time) {
            pfl_sort(samples, count, sizeof(sample_pointer), compare_samples);
            return;
        }
    }
}

/* The main thread, in the first event, under the name that has most samples. */
static bool stands_better(const struct timeline *timeline, const struct track *track,
                          const struct track *other)
{
    const struct pfl_profile_thread *a = thread_of(timeline, track),
                                    *b = thread_of(timeline, other);
    if ((a->tid == a->pid) != (b->tid == b->pid))
        return a->tid == a->pid;
    if (track->key.event != other->key.event)
        return track->key.event < other->key.event;
    return track->count > other->count;
}

static bool make_processes(struct timeline *timeline)
{
    for (size_t i = 0; i < timeline->tracks.count; i++) {
        const struct track *track = track_at(timeline, i);
        const struct pfl_profile_thread *thread = thread_of(timeline, track);
        struct process *process = PFL_TABLE_GET(&timeline->processes, struct process, &thread->pid);
        if (!process)
            return false;
        if (!process->main)
            *process = (struct process){thread->pid, track, thread->start_time, thread->end_time};
        if (stands_better(timeline, track, process->main))
            process->main = track;
        process->start_time = PFL_MIN(process->start_time, thread->start_time);
        process->end_time = process->end_time && thread->end_time
                                ? PFL_MAX(process->end_time, thread->end_time)
                                : 0;
    }
    return true;
}

static void add_life(const struct timeline *timeline, const char *start_name, uint64_t start_time,
                     const char *end_name, uint64_t end_time)
{
    struct pfl_buffer *out = &timeline->firefox->out;
    pfl_buffer_format(out, ",\"%s\":", start_name);
    pfl_firefox_add_time(out, since_start(timeline, start_time));
    pfl_buffer_format(out, ",\"%s\":", end_name);
    if (end_time)
        pfl_firefox_add_time(out, since_start(timeline, end_time));
    else
        pfl_buffer_string(out, "null");
}

static void add_identity(struct timeline *timeline, const struct track *track)
{
    struct firefox *firefox = timeline->firefox;
    struct pfl_buffer *out = &firefox->out, *name = &firefox->strings.draft;
    const struct pfl_profile_thread *thread = thread_of(timeline, track);
    const struct process *process =
        PFL_TABLE_FIND(&timeline->processes, struct process, &thread->pid);
    struct tid_use *use = PFL_TABLE_GET(&timeline->tids, struct tid_use, &thread->tid);
    firefox->out_of_memory |= !use;
    if (!use || !process)
        return;
    pfl_buffer_format(out, ",\"pid\":\"%" PRId32 "\",\"tid\":\"%" PRId32, (int32_t)thread->pid,
                      (int32_t)thread->tid);
    if (use->count++)
        pfl_buffer_format(out, ".%" PRIu32, use->count - 1);
    pfl_buffer_char(out, '"');

    pfl_buffer_string(name, thread->comm);
    if (timeline->has_many_events)
        pfl_buffer_format(name, " (%s)", pfl_event_at(firefox->profile, track->key.event)->name);
    const char *text = pfl_buffer_text(name);
    firefox->out_of_memory |= !text;
    name->size = 0;
    /* The profiler titles a main thread's track with the name of its process. */
    bool is_main = process->main == track && thread->tid == thread->pid;
    struct pfl_fields fields = {.out = out, .notation = PFL_JSON, .needs_separator = true};
    pfl_fields_text(&fields, "name", text);
    pfl_fields_text(&fields, "processName",
                    is_main ? text : thread_of(timeline, process->main)->comm);
    pfl_fields_flag(&fields, "isMainThread", is_main);
    add_life(timeline, "registerTime", thread->start_time, "unregisterTime", thread->end_time);
    add_life(timeline, "processStartupTime", process->start_time, "processShutdownTime",
             process->end_time);
}

/* The elements of a column, one for each of `count` samples. */
#define ADD_COLUMN(out, name, count, add_element) \
    do {                                          \
        pfl_firefox_begin_column(out, name);      \
        for (size_t i = 0; i < (count); i++) {    \
            pfl_firefox_separate(out, i);         \
            add_element;                          \
        }                                         \
        pfl_buffer_char(out, ']');                \
    } while (0)

static void add_samples(const struct timeline *timeline, const sample_pointer samples[],
                        size_t count, bool is_clock)
{
    struct pfl_buffer *out = &timeline->firefox->out;
    pfl_buffer_format(out, ",\"samples\":{\"length\":%zu,\"weightType\":\"%s\"", count,
                      is_clock ? "tracing-ms" : "samples");
    ADD_COLUMN(out, "stack", count,
               pfl_buffer_decimal(out, timeline->routes[samples[i]->row].stack));
    ADD_COLUMN(
        out, "timeDeltas", count,
        pfl_firefox_add_time(out, since_start(timeline, samples[i]->time) -
                                      (i ? since_start(timeline, samples[i - 1]->time) : 0)));
    if (is_clock)
        ADD_COLUMN(out, "weight", count, pfl_firefox_add_time(out, samples[i]->period));
    ADD_COLUMN(out, is_clock ? "threadCPUDelta" : "weight", count,
               pfl_buffer_decimal(out, samples[i]->period));
    pfl_buffer_char(out, '}');
}

/* Overwrites `samples`. */
static void add_markers(const struct timeline *timeline, const struct pfl_profile_event *event,
                        sample_pointer samples[], size_t sample_count)
{
    struct firefox *firefox = timeline->firefox;
    struct pfl_buffer *out = &firefox->out;
    size_t count = 0;
    for (size_t i = 0; i < sample_count; i++) {
        if (samples[i]->trace != PFL_NO_INDEX)
            samples[count++] = samples[i];
    }
    uint32_t name = pfl_string_table_add(&firefox->strings, event->name);
    pfl_buffer_format(out, ",\"showMarkersInTimeline\":%s,\"markers\":{\"length\":%zu",
                      count ? "true" : "false", count);
    ADD_COLUMN(out, "name", count, pfl_buffer_decimal(out, name));
    ADD_COLUMN(out, "category", count, pfl_buffer_decimal(out, CATEGORY_TRACEPOINT));
    ADD_COLUMN(out, "startTime", count,
               pfl_firefox_add_time(out, since_start(timeline, samples[i]->time)));
    pfl_firefox_add_constant(out, "endTime", "null", count);
    pfl_firefox_add_constant(out, "phase", "0", count); /* an instant */
    ADD_COLUMN(out, "data", count, pfl_firefox_add_payload(firefox, samples[i]));
    pfl_buffer_char(out, '}');
}

static void add_track(struct timeline *timeline, const struct track *track)
{
    struct firefox *firefox = timeline->firefox;
    const struct pfl_profile_event *event = pfl_event_at(firefox->profile, track->key.event);
    sample_pointer *samples = timeline->samples + track->first;
    put_in_order(samples, track->count);
    pfl_buffer_string(&firefox->out, "\n{\"processType\":\"default\",\"pausedRanges\":[]");
    add_identity(timeline, track);
    add_samples(timeline, samples, track->count, pfl_is_clock(event));
    add_markers(timeline, event, samples, track->count);
    pfl_buffer_char(&firefox->out, '}');
}

void pfl_firefox_add_threads(struct firefox *firefox)
{
    const struct pfl_profile *profile = firefox->profile;
    struct timeline timeline = {
        .firefox = firefox,
        .routes = calloc(profile->rows.count + 1, sizeof(struct route)),
        .samples = calloc(profile->samples.count + 1, sizeof(sample_pointer)),
    };
    bool is_ready =
        timeline.routes && timeline.samples && make_tracks(&timeline) && make_processes(&timeline);
    firefox->out_of_memory |= !is_ready;
    if (is_ready)
        deal_samples(&timeline);
    pfl_buffer_char(&firefox->out, '[');
    for (size_t i = 0; is_ready && i < timeline.tracks.count; i++) {
        pfl_firefox_separate(&firefox->out, i);
        add_track(&timeline, track_at(&timeline, i));
    }
    pfl_buffer_char(&firefox->out, ']');

    free(timeline.routes);
    free(timeline.samples);
    pfl_table_free(&timeline.tracks);
    pfl_table_free(&timeline.processes);
    pfl_table_free(&timeline.tids);
}
