/* The page's timeline. A cell is the samples of one row in one bucket of time. Samples are nearly
 * in time order, so only the cells of one bucket are open at once; a bucket may come back later. */
#include "export/flame_numbers.h"

#include <stdlib.h>

enum {
    TIME_BUCKETS = 240,
    WORD_BITS = 64,
};

struct cell {
    uint64_t samples, period;
};

struct timeline {
    struct pfl_packer packer;
    size_t row_count, cell_count;
    struct cell *cells; /* for each row */
    uint32_t *open_rows;
    size_t open_count;
    uint64_t *open_bits; /* zero, but for a moment */
};

/* The time from the first sample to the last; 0 if a sample has none. */
static uint64_t find_duration(const struct pfl_profile *profile, uint64_t *start)
{
    uint64_t first = UINT64_MAX, last = 0;
    for (size_t i = 0; i < profile->samples.count; i++) {
        first = PFL_MIN(first, profile->samples.items[i].time);
        last = PFL_MAX(last, profile->samples.items[i].time);
    }
    *start = first;
    return first && first < last && last < UINT64_MAX ? last - first : 0;
}

/* The steps between sorted rows are short. A few rows are not worth a scan of all. */
static void sort_open_rows(struct timeline *timeline)
{
    size_t word_count = timeline->row_count / WORD_BITS + 1, count = 0;
    uint32_t *rows = timeline->open_rows;
    if (timeline->open_count < word_count / 8)
        return;
    for (size_t i = 0; i < timeline->open_count; i++)
        timeline->open_bits[rows[i] / WORD_BITS] |= UINT64_C(1) << rows[i] % WORD_BITS;
    for (size_t i = 0; i < word_count; i++) {
        for (uint64_t bits = timeline->open_bits[i]; bits; bits &= bits - 1)
            rows[count++] = (uint32_t)(i * WORD_BITS + (size_t)__builtin_ctzll(bits));
        timeline->open_bits[i] = 0;
    }
}

static void close_bucket(struct timeline *timeline, uint32_t bucket)
{
    sort_open_rows(timeline);
    pfl_pack(&timeline->packer, bucket);
    pfl_pack(&timeline->packer, timeline->open_count);
    for (size_t i = 0, last = 0; i < timeline->open_count; i++) {
        size_t row = timeline->open_rows[i];
        struct cell *cell = &timeline->cells[row];
        pfl_pack(&timeline->packer, row >= last ? row - last : row + timeline->row_count - last);
        pfl_pack_amount(&timeline->packer, cell->samples, cell->period);
        *cell = (struct cell){0};
        last = row;
    }
    timeline->cell_count += timeline->open_count;
    timeline->open_count = 0;
}

static void add_samples(struct timeline *timeline, const struct pfl_profile *profile,
                        uint64_t start, uint64_t duration)
{
    double buckets_per_ns = TIME_BUCKETS / (double)duration;
    uint32_t open_bucket = 0;
    for (size_t i = 0; i < profile->samples.count; i++) {
        const struct pfl_profile_sample *sample = &profile->samples.items[i];
        uint32_t bucket = (uint32_t)((double)(sample->time - start) * buckets_per_ns);
        bucket = PFL_MIN(bucket, TIME_BUCKETS - 1);
        if (bucket != open_bucket)
            close_bucket(timeline, open_bucket);
        open_bucket = bucket;
        /* A branch on whether the cell is new would be mispredicted half of the time. */
        struct cell *cell = &timeline->cells[sample->row];
        timeline->open_rows[timeline->open_count] = sample->row;
        timeline->open_count += cell->samples++ == 0;
        cell->period += sample->period;
    }
    close_bucket(timeline, open_bucket);
}

bool pfl_pack_timeline(struct pfl_fields *json, const struct pfl_profile *profile)
{
    uint64_t start, duration = find_duration(profile, &start);
    if (!duration)
        return true;
    size_t count = profile->rows.count;
    struct timeline timeline = {
        .packer = pfl_pack_begin(json, "cells"),
        .row_count = count,
        .cells = calloc(count, sizeof *timeline.cells),
        .open_rows = calloc(count + 1, sizeof *timeline.open_rows),
        .open_bits = calloc(count / WORD_BITS + 1, sizeof *timeline.open_bits),
    };
    bool succeeded = timeline.cells && timeline.open_rows && timeline.open_bits;
    if (succeeded)
        add_samples(&timeline, profile, start, duration);
    pfl_pack_end(&timeline.packer);
    pfl_fields_count(json, "cellCount", timeline.cell_count);
    pfl_fields_count(json, "duration", duration);
    pfl_fields_count(json, "buckets", TIME_BUCKETS);
    free(timeline.cells);
    free(timeline.open_rows);
    free(timeline.open_bits);
    return succeeded;
}
