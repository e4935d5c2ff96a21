#include "live/counter.h"

#include "live/counter_page.h"

#include <string.h>

static int control(struct pfl_counters *counters, enum pfl_control request, struct pfl_error *err)
{
    const struct pfl_kernel *kernel = counters->kernel;
    for (size_t i = 0; i < counters->groups.count; i++) {
        struct pfl_counter_group *group = &counters->groups.items[i];
        const struct pfl_counter *leader = &counters->open.items[group->first];
        bool is_left_alone = group->awaits_exec && request == PFL_CONTROL_ENABLE;
        group->awaits_exec = false;
        int result = is_left_alone ? 0 : kernel->control(kernel->context, leader->fd, request, 0);
        if (result < 0)
            return pfl_fail_kernel(err, result, "cannot %s %s",
                                   request == PFL_CONTROL_ENABLE ? "enable" : "disable",
                                   leader->total->event->name);
    }
    return 0;
}

int pfl_counters_enable(struct pfl_counters *counters, struct pfl_error *err)
{
    return control(counters, PFL_CONTROL_ENABLE, err);
}

int pfl_counters_disable(struct pfl_counters *counters, struct pfl_error *err)
{
    return control(counters, PFL_CONTROL_DISABLE, err);
}

size_t pfl_counters_count(const struct pfl_counters *counters)
{
    return counters->count;
}

PFL_INLINE void add(struct pfl_count *total, struct pfl_reading reading)
{
    total->raw += reading.raw;
    total->time_enabled += reading.time_enabled;
    total->time_running += reading.time_running;
}

PFL_INLINE void scale(struct pfl_count *count)
{
    count->value = count->raw;
    if (PFL_LIKELY(count->time_running >= count->time_enabled) || !count->time_running ||
        count->is_confined)
        return;
    long double scaled = (long double)count->raw * (long double)count->time_enabled /
                             (long double)count->time_running +
                         0.5L;
    count->value = scaled < 0x1p64L ? (uint64_t)scaled : UINT64_MAX;
}

/* Fills the words as a group's read would. */
static bool read_pages(const struct pfl_counters *counters, const struct pfl_counter_group *group)
{
    if (!PFL_HAS_RDPMC || !pthread_equal(pthread_self(), counters->opener))
        return false;
    const struct pfl_counter *members = &counters->open.items[group->first];
    uint64_t *values = counters->words + (group->is_read_as_group ? PFL_GROUP_HEADER_WORDS : 0);
    for (size_t i = 0; i < group->count; i++) {
        struct pfl_reading reading;
        if (!members[i].page || !pfl_counter_page_read(members[i].page, PFL_THIS_CPU, &reading))
            return false;
        values[i] = reading.raw;
        counters->words[1] = reading.time_enabled;
        counters->words[2] = reading.time_running;
    }
    return true;
}

/* One event reads as value, enabled, running; a group as size, enabled, running, values. */
PFL_INLINE int read_group(const struct pfl_counters *counters,
                          const struct pfl_counter_group *group, struct pfl_error *err)
{
    enum {
        MOST_TRIES = 1000
    };
    const struct pfl_counter *members = &counters->open.items[group->first];
    const struct pfl_kernel *kernel = counters->kernel;
    uint64_t *words = counters->words;
    size_t skipped = group->is_read_as_group ? PFL_GROUP_HEADER_WORDS : 0;
    if (!members->page || !read_pages(counters, group)) {
        size_t size = sizeof *words * (PFL_GROUP_HEADER_WORDS + (skipped ? group->count : 0));
        ptrdiff_t got;
        int tries = 0;
        /* While a child is copying or dropping its share of a group, the kernel says ECHILD. */
        do
            got = kernel->read(kernel->context, members->fd, words, size);
        while (PFL_UNLIKELY(got == -ECHILD) && ++tries < MOST_TRIES);
        if (PFL_UNLIKELY(got != (ptrdiff_t)size)) {
            if (got != 0)
                return pfl_fail_kernel(err, got < 0 ? got : -EIO, "cannot read %s",
                                       members->total->event->name);
            /* A pinned group that lost its place reads as empty: it is enabled, but never ran. */
            memset(words, 0, size);
            words[1] = 1;
        }
    }
    for (size_t i = 0; i < group->count; i++)
        add(members[i].total, (struct pfl_reading){words[skipped + i], words[1], words[2]});
    return 0;
}

const struct pfl_count *pfl_counters_read(struct pfl_counters *counters, struct pfl_error *err)
{
    for (size_t i = 0; i < counters->count; i++) {
        struct pfl_count *total = &counters->totals[i];
        const struct pfl_count *start = &counters->at_reset[i];
        total->raw = -start->raw;
        total->time_enabled = -start->time_enabled;
        total->time_running = -start->time_running;
    }
    for (size_t i = 0; i < counters->groups.count; i++) {
        if (read_group(counters, &counters->groups.items[i], err) < 0)
            return NULL;
    }
    for (size_t i = 0; i < counters->count; i++) {
        struct pfl_count *total = &counters->totals[i];
        /* Below zero only if a pinned group was lost since the reset. */
        if (PFL_UNLIKELY((int64_t)(total->raw | total->time_enabled | total->time_running) < 0)) {
            total->raw = total->time_running = 0;
            total->time_enabled = 1;
        }
        scale(total);
    }
    return counters->totals;
}

int pfl_counters_reset(struct pfl_counters *counters, struct pfl_error *err)
{
    const struct pfl_count *counts = pfl_counters_read(counters, err);
    for (size_t i = 0; counts && i < counters->count; i++) {
        add(&counters->at_reset[i],
            (struct pfl_reading){counts[i].raw, counts[i].time_enabled, counts[i].time_running});
    }
    return counts ? 0 : PFL_SYSTEM;
}

struct pfl_count pfl_count_since(const struct pfl_count *now, const struct pfl_count *before)
{
    struct pfl_count between = *now;
    between.raw -= PFL_MIN(before->raw, now->raw);
    between.time_enabled -= PFL_MIN(before->time_enabled, now->time_enabled);
    between.time_running -= PFL_MIN(before->time_running, now->time_running);
    scale(&between);
    return between;
}
