#include "made_file.h"

#include <inttypes.h>
#include <stdlib.h>

enum {
    ATTR_SIZE = 64,
    INHERIT_BIT = 1,
    SAMPLE_ID_ALL_BIT = 18,
};

static size_t event_count(const struct made_file *file)
{
    size_t count = 0;
    while (count < PFL_COUNT(file->events) && file->events[count].sample_type)
        count++;
    return count;
}

static uint64_t flag(const struct made_file *file, int bit)
{
    return UINT64_C(1) << (file->whole.is_big_endian ? 63 - bit : bit);
}

static void spell_attr(struct made_file *file, size_t index)
{
    const struct made_event *event = &file->events[index];
    spell(&file->whole, "w1 w64 q%zu q1000 q%" PRIu64 " q%" PRIu64 " q%" PRIu64 " z16", index,
          event->sample_type, event->read_format,
          flag(file, SAMPLE_ID_ALL_BIT) | (event->inherits ? flag(file, INHERIT_BIT) : 0));
}

static void add_records(struct made_file *file)
{
    file->records_offset = file->whole.out.size;
    pfl_buffer_add(&file->whole.out, file->records.out.bytes, file->records.out.size);
}

static void make_pipe(struct made_file *file)
{
    spell(&file->whole, "q16");
    for (size_t i = 0; i < event_count(file); i++) {
        spell(&file->whole, "w64 h0 h%d", 8 + ATTR_SIZE + 16);
        spell_attr(file, i);
        spell(&file->whole, "q%zu q%zu", 10 + i, 20 + i);
    }
    for (size_t id = 0; id < PFL_FEATURE_LIMIT; id++) {
        if (file->features[id])
            spell_record(&file->whole, 80, 0, "q%zu %s", id, file->features[id]);
    }
    add_records(file);
}

static void spell_bitmap(struct made_file *file)
{
    size_t width = file->has_short_longs ? 32 : 64;
    for (size_t first = 0; first < PFL_FEATURE_LIMIT; first += width) {
        uint64_t word = 0;
        for (size_t bit = 0; bit < width; bit++)
            word |= (uint64_t)(file->features[first + bit] != NULL) << bit;
        spell(&file->whole, "%c%" PRIu64, file->has_short_longs ? 'w' : 'q', word);
    }
}

static void spell_features(struct made_file *file)
{
    struct spelled *whole = &file->whole;
    size_t entry = whole->out.size;
    for (size_t id = 0; id < PFL_FEATURE_LIMIT; id++)
        spell(whole, "z%d", file->features[id] ? 16 : 0);
    for (size_t id = 0; id < PFL_FEATURE_LIMIT; id++) {
        if (!file->features[id])
            continue;
        size_t start = whole->out.size;
        spell(whole, "%s", file->features[id]);
        respell(whole, entry, 8, start);
        respell(whole, entry + 8, 8, whole->out.size - start);
        entry += 16;
    }
}

void make_file(struct made_file *file)
{
    struct spelled *whole = &file->whole;
    whole->out.size = 0;
    whole->is_big_endian = file->records.is_big_endian;
    spell(whole, "q0x32454c4946524550");
    if (file->is_pipe) {
        make_pipe(file);
        return;
    }
    size_t count = event_count(file), attrs = 104 + 16 * count, size = (ATTR_SIZE + 16) * count;
    spell(whole, "q104 q%d q%zu q%zu q%zu q%zu z16", ATTR_SIZE + 16, attrs, size, attrs + size,
          file->is_unfinished ? 0 : file->records.out.size);
    spell_bitmap(file);
    for (size_t i = 0; i < count; i++)
        spell(whole, "q%zu q%zu", 10 + i, 20 + i);
    for (size_t i = 0; i < count; i++) {
        spell_attr(file, i);
        spell(whole, "q%zu q16", 104 + 16 * i);
    }
    add_records(file);
    if (!file->is_unfinished)
        spell_features(file);
}

struct pfl_reader *open_made(struct made_file *file, enum pfl_order order)
{
    struct pfl_reader_options options = {.size = sizeof options, .order = order};
    struct pfl_error err;
    make_file(file);
    struct pfl_reader *reader =
        pfl_reader_open_memory(file->whole.out.bytes, file->whole.out.size, &options, &err);
    if (!reader)
        fail_msg("%s", err.detail);
    return reader;
}

void free_made(struct made_file *file)
{
    free(file->records.out.bytes);
    free(file->whole.out.bytes);
}
