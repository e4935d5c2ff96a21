#include "select/filter.h"

#include "base/bytes.h"
#include "base/error.h"

#include <ctype.h>
#include <stdlib.h>

struct pfl_filter *pfl_filter_open(struct pfl_error *err)
{
    struct pfl_filter *filter = calloc(1, sizeof *filter);
    if (!filter)
        (void)pfl_fail_memory(err);
    return filter;
}

void pfl_filter_close(struct pfl_filter *filter)
{
    if (!filter)
        return;
    free(filter->pids.items);
    free(filter->tids.items);
    free(filter->cpus.items);
    free(filter->times.items);
    free(filter->shares.items);
    free(filter->events.items);
    free(filter->comms.items);
    pfl_arena_free(&filter->arena);
    free(filter);
}

/* The parsers step `*text` over what they take, and are false if it is not there. */

static bool take(const char **text, char wanted)
{
    bool found = **text == wanted;
    *text += found;
    return found;
}

/* A number with up to `decimals` decimal places, times 10 to that power. */
static bool take_number(const char **text, int decimals, uint64_t *value)
{
    bool has_digits = false, has_point = false;
    for (*value = 0;; (*text)++) {
        if (**text == '.' && !has_point && decimals) {
            has_point = true;
            continue;
        }
        if (!isdigit((unsigned char)**text))
            break;
        if ((has_point && decimals-- == 0) || __builtin_mul_overflow(*value, 10, value) ||
            __builtin_add_overflow(*value, **text - '0', value))
            return false;
        has_digits = true;
    }
    while (decimals-- > 0) {
        if (__builtin_mul_overflow(*value, 10, value))
            return false;
    }
    return has_digits;
}

static bool take_ids(const char **text, struct pfl_range *range)
{
    if (!take_number(text, 0, &range->first))
        return false;
    range->last = range->first;
    return (!take(text, '-') || take_number(text, 0, &range->last)) && range->last <= UINT32_MAX;
}

static bool take_seconds(const char **text, struct pfl_range *range)
{
    *range = (struct pfl_range){0, UINT64_MAX};
    if (**text != ',' && !take_number(text, 9, &range->first))
        return false;
    return !take(text, ',') || !**text || **text == ' ' || take_number(text, 9, &range->last);
}

static bool take_percent(const char **text, uint64_t *share)
{
    return take_number(text, 9, share) && take(text, '%') && *share <= 100ULL * PERCENT_UNIT;
}

static bool take_shares(const char **text, struct pfl_range *range)
{
    uint64_t size, slice = 1;
    if (!take_percent(text, &size))
        return false;
    if (take(text, '-')) {
        range->first = size;
        return take_percent(text, &range->last);
    }
    if (take(text, '/') && !take_number(text, 0, &slice))
        return false;
    if (size == 0 || slice == 0 || slice > 100ULL * PERCENT_UNIT / size)
        return false;
    *range = (struct pfl_range){size * (slice - 1), size * slice};
    return true;
}

static int add_ranges(pfl_ranges *ranges, bool (*take_range)(const char **, struct pfl_range *),
                      const char *text, const char *expected, struct pfl_error *err)
{
    do {
        text += strspn(text, " ");
        const char *start = text;
        struct pfl_range range;
        if (!take_range(&text, &range) || (*text && *text != ',' && *text != ' '))
            return pfl_fail(err, PFL_INVALID, "\"%s\" is not %s", start, expected);
        if (range.first > range.last)
            return pfl_fail(err, PFL_INVALID, "\"%.*s\" ends before it begins", (int)(text - start),
                            start);
        if (!PFL_VECTOR_PUSH(ranges, range))
            return pfl_fail_memory(err);
        text += strspn(text, " ");
    } while (take(&text, ',') || *text);
    return 0;
}

static int add_name(struct pfl_filter *filter, pfl_names *names, const char *name, size_t length,
                    struct pfl_error *err)
{
    const char *copy = pfl_arena_copy(&filter->arena, name, length);
    return copy && PFL_VECTOR_PUSH(names, copy) ? 0 : pfl_fail_memory(err);
}

/* A comma between slashes belongs to the event's terms. */
static int add_events(struct pfl_filter *filter, const char *text, struct pfl_error *err)
{
    int status;
    do {
        const char *name = text;
        for (bool in_terms = false; *text && (*text != ',' || in_terms); text++)
            in_terms ^= *text == '/';
        status = text == name ? pfl_fail(err, PFL_INVALID, "an event's name is empty")
                              : add_name(filter, &filter->events, name, (size_t)(text - name), err);
    } while (status == 0 && take(&text, ','));
    return status;
}

/* A thread's name may hold a comma, so the whole text is a name too. */
static int add_comms(struct pfl_filter *filter, const char *text, struct pfl_error *err)
{
    int status = strchr(text, ',') ? add_name(filter, &filter->comms, text, strlen(text), err) : 0;
    while (status == 0) {
        size_t length = strcspn(text, ",");
        status = add_name(filter, &filter->comms, text, length, err);
        text += length;
        if (!take(&text, ','))
            break;
    }
    return status;
}

int pfl_filter_add(struct pfl_filter *filter, enum pfl_filter_key key, const char *values,
                   struct pfl_error *err)
{
    const char *ids = "a list of numbers and ranges, such as 3,8-11";
    switch (key) {
    case PFL_FILTER_EVENT:
        return add_events(filter, values, err);
    case PFL_FILTER_COMM:
        return add_comms(filter, values, err);
    case PFL_FILTER_PID:
        return add_ranges(&filter->pids, take_ids, values, ids, err);
    case PFL_FILTER_TID:
        return add_ranges(&filter->tids, take_ids, values, ids, err);
    case PFL_FILTER_CPU:
        return add_ranges(&filter->cpus, take_ids, values, ids, err);
    case PFL_FILTER_TIME:
        if (strchr(values, '%'))
            return add_ranges(&filter->shares, take_shares, values,
                              "a part of the recording, such as 10%-20% or 10%/2", err);
        return add_ranges(&filter->times, take_seconds, values,
                          "a span in seconds, such as 12.5,13.25", err);
    }
    return pfl_fail(err, PFL_INVALID, "the key is no enum pfl_filter_key");
}

bool pfl_filter_wants_comm(const struct pfl_filter *filter, const char *comm)
{
    /* The kernel keeps only this much of a name. */
    const size_t longest_comm = 15;
    for (size_t i = 0; i < filter->comms.count; i++) {
        const char *wanted = filter->comms.items[i];
        if (strcmp(wanted, comm) == 0 ||
            (strlen(comm) == longest_comm && pfl_starts_with(wanted, comm)))
            return true;
    }
    return filter->comms.count == 0;
}

/* Whether `name` is `wanted` and then nothing, or one of `enders`. */
static bool begins_with_word(const char *name, const char *wanted, const char *enders)
{
    return pfl_starts_with(name, wanted) && strchr(enders, name[strlen(wanted)]);
}

bool pfl_event_is_called(const struct pfl_event *event, const char *wanted)
{
    /* In a tracepoint's name, the first colon is no modifier's. */
    bool is_whole = event->attr.type != PFL_TYPE_TRACEPOINT || strchr(wanted, ':');
    const char *inner = strchr(event->name, '/');
    return begins_with_word(event->name, wanted, is_whole ? ":/" : "") ||
           (inner && begins_with_word(inner + 1, wanted, ":/,"));
}
