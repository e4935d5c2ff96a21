/* The reader: containers, compression, damage, order and losses. Samples here have only a time. */
#include "made_file.h"

#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>
#include <zstd.h>

enum {
    SAMPLE_SIZE = 16,
};

static struct made_file timed_file(bool is_pipe, bool is_big_endian)
{
    return (struct made_file){.is_pipe = is_pipe,
                              .events = {{PFL_SAMPLE_TIME, PFL_FORMAT_LOST, false}},
                              .records.is_big_endian = is_big_endian,
                              .features[PFL_FEATURE_HOSTNAME] = "t:host"};
}

static void add_samples(struct spelled *records, size_t first, size_t count, size_t step)
{
    for (size_t i = 0; i < count; i++)
        spell(records, "w9 h2 h16 q%zu", first + i * step);
}

static void add_round(struct spelled *records)
{
    spell_record(records, PFL_RECORD_FINISHED_ROUND, 0, " ");
}

/* Reads the times 1, 2, 3 and so on to the end, closes the reader, and returns how many came.
 * `damage` is part of one fault's text, or NULL for a whole recording. */
static size_t count_in_order(struct pfl_reader *reader, const char *damage)
{
    const struct pfl_record *record;
    size_t count = 0;
    int status;
    assert_non_null(reader);
    while ((status = pfl_reader_next(reader, &record, NULL)) > 0) {
        if (record->type == PFL_RECORD_SAMPLE)
            assert_int_equal(record->sample.time, ++count);
    }
    struct pfl_buffer faults = {0};
    for (size_t i = 0; pfl_reader_damage(reader, i); i++)
        pfl_buffer_string(&faults, pfl_reader_damage(reader, i)->detail);
    if (damage)
        assert_contains(pfl_buffer_text(&faults), damage);
    else
        assert_string_equal(pfl_buffer_text(&faults), "");
    assert_true(damage ? pfl_is_damage(status) : status == 0);
    assert_int_equal(pfl_reader_next(reader, &record, NULL), status);
    free(faults.bytes);
    pfl_reader_close(reader);
    return count;
}

static size_t count_in_bytes(const struct spelled *whole, size_t size, const char *damage)
{
    void *bytes = copy_exactly(whole->out.bytes, size);
    size_t count = count_in_order(pfl_reader_open_memory(bytes, size, NULL, NULL), damage);
    free(bytes);
    return count;
}

static size_t count_in_file(struct made_file *file, const char *damage)
{
    make_file(file);
    int fd = memfd_create("recording", 0);
    assert_int_equal(pwrite(fd, file->whole.out.bytes, file->whole.out.size, 0),
                     file->whole.out.size);
    size_t count = count_in_order(pfl_reader_open_fd(fd, NULL, NULL), damage);
    close(fd);
    assert_int_equal(count_in_bytes(&file->whole, file->whole.out.size, damage), count);
    return count;
}

static void every_container_gives_the_same_records(void **state)
{
    (void)state;
    for (int kind = 0; kind < 4; kind++) {
        struct made_file file = timed_file(kind & 1, kind & 2);
        assert_int_equal(count_in_file(&file, NULL), 0);
        for (size_t first = 1; first < 100; first += 20) {
            add_samples(&file.records, first + 1, 10, 2);
            spell(&file.records, "w71 h0 h48 q3 z32 x090909  w99 h0 h9 b1");
            add_samples(&file.records, first, 10, 2);
            add_round(&file.records);
        }
        assert_int_equal(count_in_file(&file, NULL), 100);

        int ends[2];
        assert_int_equal(pipe(ends), 0);
        assert_int_equal(write(ends[1], file.whole.out.bytes, file.whole.out.size),
                         file.whole.out.size);
        close(ends[1]);
        assert_int_equal(count_in_order(pfl_reader_open_fd(ends[0], NULL, NULL), NULL), 100);
        close(ends[0]);
        free_made(&file);
    }
}

/* One zstd stream, flushed every `flush` bytes and never ended. */
static struct pfl_buffer deflate(const struct spelled *inner, size_t flush)
{
    struct pfl_buffer packed = {0};
    ZSTD_CStream *zstd = ZSTD_createCStream();
    assert_true(pfl_buffer_reserve(&packed, 2 * inner->out.size + 64));
    ZSTD_outBuffer output = {packed.bytes, packed.capacity, 0};
    for (size_t at = 0; at < inner->out.size; at += flush) {
        ZSTD_inBuffer input = {inner->out.bytes + at, PFL_MIN(flush, inner->out.size - at), 0};
        assert_int_equal(ZSTD_compressStream2(zstd, &output, &input, ZSTD_e_flush), 0);
    }
    ZSTD_freeCStream(zstd);
    free(inner->out.bytes);
    packed.size = output.pos;
    return packed;
}

static void add_compressed(struct spelled *records, uint32_t type, const char *bytes, size_t size)
{
    size_t padding = type == PFL_RECORD_COMPRESSED2 ? -size & 7 : 0;
    if (type == PFL_RECORD_COMPRESSED2)
        spell(records, "w83 h0 h%zu q%zu", 16 + size + padding, size);
    else
        spell(records, "w81 h0 h%zu", 8 + size);
    pfl_buffer_add(&records->out, bytes, size);
    pfl_buffer_repeat(&records->out, 0, padding);
}

static void records_may_span_compressed_records(void **state)
{
    (void)state;
    for (int kind = 0; kind < 8; kind++) {
        struct made_file file = timed_file(kind & 1, kind & 2);
        uint32_t type = kind & 4 ? PFL_RECORD_COMPRESSED2 : PFL_RECORD_COMPRESSED;
        struct spelled inner = {.is_big_endian = kind & 2};
        add_samples(&inner, 1, 20000, 1);
        struct pfl_buffer packed = deflate(&inner, kind % 3 ? 1001 : 1 << 20);
        for (int i = 0; i < 20; i++)
            add_compressed(&file.records, type, "", 0);
        for (size_t at = 0; at < packed.size; at += 777) {
            add_compressed(&file.records, type, packed.bytes + at, PFL_MIN(777, packed.size - at));
            add_round(&file.records);
        }
        assert_int_equal(count_in_file(&file, NULL), 20000);
        free(packed.bytes);
        free_made(&file);
    }
}

static void damage_to_compressed_data_is_noticed(void **state)
{
    (void)state;
    struct made_file file = timed_file(true, false);
    struct spelled inner = {0};
    add_samples(&inner, 1, 200, 1);
    struct pfl_buffer packed = deflate(&inner, (size_t)100 * SAMPLE_SIZE);
    add_compressed(&file.records, PFL_RECORD_COMPRESSED, packed.bytes, packed.size - 5);
    assert_int_equal(count_in_file(&file, "cut short"), 100);

    file.records.out.size = 0;
    add_samples(&file.records, 1, 3, 1);
    add_compressed(&file.records, PFL_RECORD_COMPRESSED, packed.bytes + 1, packed.size - 1);
    assert_int_equal(count_in_file(&file, "corrupt"), 3);
    free(packed.bytes);
    free_made(&file);
}

/* As perf 6.16 writes a large flush: one span, with more headers inside it. */
static void an_overlong_compressed2_record_is_read(void **state)
{
    (void)state;
    const size_t most = 65519;
    struct made_file file = timed_file(false, false);
    struct spelled inner = {0};
    for (size_t time = 1; time <= 5000; time++)
        spell(&inner, "w9 h2 h48 q%zu q? q? q? q?", time);
    struct pfl_buffer packed = deflate(&inner, 1 << 20);
    assert_true(packed.size > 2 * most);
    for (size_t at = 0; at < packed.size; at += most) {
        size_t size = PFL_MIN(most, packed.size - at);
        spell(&file.records, "w83 h0 h%zu q?", 16 + size);
        pfl_buffer_add(&file.records.out, packed.bytes + at, size);
    }
    respell(&file.records, 6, 2, (file.records.out.size + 7) / 8 * 8);
    respell(&file.records, 8, 8, file.records.out.size - 16);
    add_samples(&file.records, 5001, 1, 1);
    assert_int_equal(count_in_file(&file, NULL), 5001);
    free(packed.bytes);
    free_made(&file);
}

static void check_cut(const struct made_file *file, size_t size)
{
    if (size < file->records_offset) {
        void *bytes = copy_exactly(file->whole.out.bytes, size);
        struct pfl_error err;
        struct pfl_reader *reader = pfl_reader_open_memory(bytes, size, NULL, &err);
        const size_t pipe_attr_end = 16 + 88;
        if (file->is_pipe && size >= 16)
            assert_int_equal(count_in_order(reader, size == pipe_attr_end ? NULL : "cut short"), 0);
        else
            assert_int_equal(reader ? 0 : err.cause, size ? PFL_TRUNCATED : PFL_WRONG_FORMAT);
        free(bytes);
        return;
    }
    size_t held = PFL_MIN(size - file->records_offset, file->records.out.size);
    const char *damage = file->is_unfinished ? "unfinished" : "cut short";
    if (file->is_pipe && held % SAMPLE_SIZE == 0)
        damage = NULL;
    assert_int_equal(count_in_bytes(&file->whole, size, damage), held / SAMPLE_SIZE);
}

static void a_cut_at_any_byte_keeps_every_whole_record(void **state)
{
    (void)state;
    for (int kind = 0; kind < 6; kind++) {
        struct made_file file = timed_file(kind / 2 == 1, kind & 1);
        file.is_unfinished = kind / 2 == 2;
        add_samples(&file.records, 1, 6, 1);
        make_file(&file);
        for (size_t size = 0; size < file.whole.out.size; size++)
            check_cut(&file, size);
        free_made(&file);
    }
}

/* LeakSanitizer sees to it that nothing is left of the reader. */
static void an_unfinished_file_may_be_refused_for_its_preamble(void **state)
{
    (void)state;
    struct made_file file = timed_file(false, false);
    file.is_unfinished = true;
    for (int i = 0; i < 1 << 16; i++)
        spell(&file.records, "w64 h0 h72 w1 w64 z56");
    make_file(&file);
    struct pfl_error err;
    assert_null(pfl_reader_open_memory(file.whole.out.bytes, file.whole.out.size, NULL, &err));
    assert_int_equal(err.cause, PFL_LIMIT);
    free_made(&file);
}

static void text_is_skipped_and_quoted(void **state)
{
    (void)state;
    const char *message = "[ perf record: Woken up 1 times ]\n";
    for (int kind = 0; kind < 4; kind++) {
        struct made_file file = timed_file(kind & 1, kind & 2);
        add_samples(&file.records, 1, 5, 1);
        make_file(&file);
        pfl_buffer_string(&file.whole.out, message);
        assert_int_equal(count_in_bytes(&file.whole, file.whole.out.size, "Woken up"), 5);

        pfl_buffer_string(&file.records.out, message);
        add_samples(&file.records, 6, 2, 1);
        pfl_buffer_string(&file.records.out, message);
        spell_record(&file.records, PFL_RECORD_MMAP2, 2, "z64 s8:a q7");
        add_samples(&file.records, 8, 1, 1);
        assert_int_equal(count_in_file(&file, "Woken up"), 8);
        free_made(&file);
    }
}

static void broken_records_are_reported(void **state)
{
    (void)state;
    struct made_file file = timed_file(true, false);
    add_samples(&file.records, 1, 2, 1);
    spell(&file.records, "w9 h2 h8");
    add_samples(&file.records, 3, 2, 1);
    assert_int_equal(count_in_file(&file, "1 broken record was skipped"), 4);
    size_t size = file.records.out.size;
    spell(&file.records, "w9 h2 h0 z64");
    assert_int_equal(count_in_file(&file, "all that follows is missing"), 4);
    file.records.out.size = size;
    spell(&file.records, "q0x32454c4946524550 q16");
    assert_int_equal(count_in_file(&file, "another recording"), 4);
    free_made(&file);
}

static void random_corruption_ends_cleanly(void **state)
{
    (void)state;
    struct random random = {4};
    for (int round = 0; round < 2000; round++) {
        struct made_file file = timed_file(round & 1, round & 2);
        add_samples(&file.records, 1, 8, 1);
        make_file(&file);
        size_t size = file.whole.out.size;
        uint8_t *bytes = copy_exactly(file.whole.out.bytes, size);
        for (int i = 0; i < 3; i++)
            random_fill(&random, bytes + random_below(&random, size), 1);
        struct pfl_error err;
        struct pfl_reader *reader = pfl_reader_open_memory(bytes, size, NULL, &err);
        int status = reader ? 1 : err.cause;
        for (const struct pfl_record *record; status > 0;)
            status = pfl_reader_next(reader, &record, &err);
        assert_true(status == 0 || pfl_is_damage(status) || status == PFL_WRONG_FORMAT);
        pfl_reader_close(reader);
        free(bytes);
        free_made(&file);
    }
}

static void check_order(struct made_file *file, enum pfl_order order, const char *expected,
                        uint64_t late)
{
    struct pfl_reader *reader = open_made(file, order);
    struct pfl_buffer seen = {0};
    for (const struct pfl_record *record; pfl_reader_next(reader, &record, NULL) > 0;) {
        if (record->type == PFL_RECORD_COMM)
            pfl_buffer_format(&seen, "%s ", record->comm.comm);
    }
    assert_string_equal(pfl_buffer_text(&seen), expected);
    assert_int_equal(pfl_reader_losses(reader)->late, late);
    free(seen.bytes);
    pfl_reader_close(reader);
}

static void rounds_bound_the_order(void **state)
{
    (void)state;
    /* A time and a letter, or the end of a round. */
    const char *const stored[] = {"5a", "0b", "3c", "5d", "0e", "",   "4f", "5g",
                                  "8h", "",   "6i", "",   "",   "2j", "9k"};
    struct made_file file = timed_file(false, false);
    for (size_t i = 0; i < PFL_COUNT(stored); i++) {
        if (*stored[i])
            spell_record(&file.records, PFL_RECORD_COMM, 0, "z8 s8:%s q%c", stored[i], *stored[i]);
        else
            add_round(&file.records);
    }
    check_order(&file, PFL_ORDER_TIME, "0b 0e 3c 4f 5a 5d 5g 6i 8h 2j 9k ", 1);
    check_order(&file, PFL_ORDER_FILE, "5a 0b 3c 5d 0e 4f 5g 8h 6i 2j 9k ", 0);
    free_made(&file);
}

/* A seed's samples and rounds as they come, and how many were late. One of perf's own records ends
 * a run as the end of a block does. */
static char *order_of(size_t seed, bool is_cut)
{
    struct random random = {seed};
    struct made_file file = timed_file(false, seed % 2);
    for (size_t i = 0; i < 100; i++) {
        if (random_below(&random, 3))
            add_samples(&file.records, 20 + i - random_below(&random, 1 + seed % 20), 1, 0);
        else
            add_round(&file.records);
        if (random_bool(&random) && is_cut)
            spell_record(&file.records, PFL_RECORD_FINISHED_INIT, 0, " ");
    }
    struct pfl_reader *reader = open_made(&file, PFL_ORDER_TIME);
    struct pfl_buffer seen = {0};
    size_t count = 0;
    for (const struct pfl_record *record; pfl_reader_next(reader, &record, NULL) > 0;) {
        if (record->type != PFL_RECORD_FINISHED_INIT)
            pfl_buffer_format(&seen, "%zu:%zu ", count++, (size_t)record->sample.time);
    }
    assert_int_equal(count, 100);
    assert_true(seed % 20 || !pfl_reader_losses(reader)->late);
    pfl_buffer_decimal(&seen, pfl_reader_losses(reader)->late);
    pfl_reader_close(reader);
    free_made(&file);
    return (char *)pfl_buffer_text(&seen);
}

static void the_order_does_not_depend_on_where_runs_are_cut(void **state)
{
    (void)state;
    for (size_t seed = 0; seed < 400; seed++) {
        char *whole = order_of(seed, false), *cut = order_of(seed, true);
        assert_string_equal(whole, cut);
        free(whole);
        free(cut);
    }
}

/* Large enough to be read ahead, and not held whole. */
static void a_long_file_without_rounds_is_in_order(void **state)
{
    (void)state;
    struct made_file file = timed_file(false, false);
    for (size_t i = 0; i < 6000; i++)
        spell(&file.records, "w9 h2 h4016 q%zu z4000", i == 5999 ? 1 : 2 + (i < 5996 ? i ^ 3 : i));
    assert_int_equal(count_in_file(&file, NULL), 6000);
    free_made(&file);
}

static void losses_are_counted_once(void **state)
{
    (void)state;
    struct made_file file = timed_file(false, false);
    spell_record(&file.records, PFL_RECORD_LOST, 0, "q10 q100 q1");
    spell_record(&file.records, PFL_RECORD_LOST, 0, "q10 q20 q2");
    spell_record(&file.records, PFL_RECORD_LOST_SAMPLES, 0, "q3 q3");
    spell_record(&file.records, PFL_RECORD_THROTTLE, 0, "q4 q10 q10 q4");
    spell_record(&file.records, PFL_RECORD_AUX, 0, "q0 q0 q1 q5");
    spell_record(&file.records, PFL_RECORD_LOST_SAMPLES, 0, "q125 q0");
    spell_record(&file.records, PFL_RECORD_LOST_SAMPLES, PFL_MISC_LOST_SAMPLES_FILTERED, "q7 q0");
    for (int order = PFL_ORDER_TIME; order <= PFL_ORDER_FILE; order++) {
        struct pfl_reader *reader = open_made(&file, (enum pfl_order)order);
        for (const struct pfl_record *record; pfl_reader_next(reader, &record, NULL) > 0;)
            continue;
        const struct pfl_losses expected = {
            .lost = 128, .by_ring = 125, .by_pmu = 3, .filtered = 7, .throttles = 1, .cut_aux = 1};
        assert_memory_equal(pfl_reader_losses(reader), &expected,
                            offsetof(struct pfl_losses, late));
        pfl_reader_close(reader);
    }
    free_made(&file);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_container_gives_the_same_records),
        cmocka_unit_test(records_may_span_compressed_records),
        cmocka_unit_test(damage_to_compressed_data_is_noticed),
        cmocka_unit_test(an_overlong_compressed2_record_is_read),
        cmocka_unit_test(a_cut_at_any_byte_keeps_every_whole_record),
        cmocka_unit_test(an_unfinished_file_may_be_refused_for_its_preamble),
        cmocka_unit_test(text_is_skipped_and_quoted),
        cmocka_unit_test(broken_records_are_reported),
        cmocka_unit_test(random_corruption_ends_cleanly),
        cmocka_unit_test(rounds_bound_the_order),
        cmocka_unit_test(the_order_does_not_depend_on_where_runs_are_cut),
        cmocka_unit_test(a_long_file_without_rounds_is_in_order),
        cmocka_unit_test(losses_are_counted_once),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
