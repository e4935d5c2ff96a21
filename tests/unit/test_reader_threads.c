/* A reader that reads ahead on a thread gives what one without a thread does. */
#include "made_file.h"

#include "base/table.h"

#include <pthread.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    FILE_SIZE = 20 << 20,
    LEAD_SIZE = 1234, /* of what lies before the recording in its file */
    LARGEST_STACK = 65496,
};

static int usual_threads;

struct outcome {
    uint64_t samples, digest, progress;
    int status;
    struct pfl_error err;
    bool had_thread;
    pthread_t caller;
};

/* Samples of every size, out of order within their rounds. `aux_size` may be 0. */
static struct made_file large_file(uint64_t seed, bool is_pipe, size_t aux_size)
{
    struct made_file file = {.is_pipe = is_pipe,
                             .events = {{PFL_SAMPLE_TIME | PFL_SAMPLE_STACK_USER, 0, false}},
                             .records.is_big_endian = seed & 1,
                             .features[PFL_FEATURE_HOSTNAME] = "t:host"};
    struct random random = {seed};
    for (size_t time = 1; file.records.out.size < FILE_SIZE; time += 100) {
        for (int i = 0; i < 20; i++) {
            size_t size = 8 + 8 * (size_t)random_below(&random, i % 4 ? 20 : LARGEST_STACK / 8);
            spell_record(&file.records, PFL_RECORD_SAMPLE, 2, "q%zu q%zu q? z%zu q%zu",
                         time + random_below(&random, 100), size, size - 8, size);
        }
        spell_record(&file.records, PFL_RECORD_FINISHED_ROUND, 0, " ");
        if (aux_size && time == 5001)
            spell(&file.records, "w71 h0 h48 q%zu z32 z%zu", aux_size, aux_size);
    }
    make_file(&file);
    return file;
}

static int store(const struct made_file *file, size_t size)
{
    int fd = memfd_create("recording", 0);
    assert_int_equal(pwrite(fd, file->whole.out.bytes, size, LEAD_SIZE), size);
    assert_int_equal(lseek(fd, LEAD_SIZE, SEEK_SET), LEAD_SIZE);
    return fd;
}

static int count_threads(void)
{
    struct stat tasks;
    assert_int_equal(stat("/proc/self/task", &tasks), 0);
    return (int)tasks.st_nlink - 2;
}

/* One that has been joined is still counted for a moment. */
static void wait_for_threads_to_go(void)
{
    for (int i = 0; i < 10000 && count_threads() > usual_threads; i++)
        usleep(1000);
    assert_int_equal(count_threads(), usual_threads);
}

static void *pass_gate(void *gate)
{
    pthread_mutex_lock(gate);
    pthread_mutex_unlock(gate);
    return NULL;
}

/* An emulator has threads of its own, and a sanitizer starts one with the program's first. */
static int count_usual_threads(void **state)
{
    (void)state;
    static pthread_mutex_t gate = PTHREAD_MUTEX_INITIALIZER;
    pthread_t thread;
    pthread_mutex_lock(&gate);
    int failure = pthread_create(&thread, NULL, pass_gate, &gate);
    usual_threads = count_threads() - 1;
    pthread_mutex_unlock(&gate);
    return failure ? failure : pthread_join(thread, NULL);
}

static void note_progress(void *context, uint64_t done, uint64_t total)
{
    struct outcome *outcome = context;
    assert_true(pthread_equal(pthread_self(), outcome->caller));
    assert_true(done <= total);
    outcome->progress = done;
}

static void read_some(struct pfl_reader *reader, struct outcome *outcome, size_t most)
{
    const struct pfl_record *record;
    while (most-- && (outcome->status = pfl_reader_next(reader, &record, &outcome->err)) > 0) {
        uint64_t facts[] = {outcome->digest, record->file_offset,
                            pfl_hash(record->bytes.data, record->bytes.size)};
        outcome->digest = pfl_hash(facts, sizeof facts);
        outcome->samples += record->type == PFL_RECORD_SAMPLE;
    }
}

static struct outcome read_all(int fd, struct pfl_reader_options options)
{
    struct outcome outcome = {.caller = pthread_self()};
    options.size = sizeof options;
    options.progress = note_progress;
    options.context = &outcome;
    wait_for_threads_to_go();
    struct pfl_reader *reader = pfl_reader_open_fd(fd, &options, NULL);
    assert_non_null(reader);
    outcome.had_thread = count_threads() > usual_threads;
    read_some(reader, &outcome, SIZE_MAX);
    pfl_reader_close(reader);
    return outcome;
}

static void check_agreement(const struct made_file *file, size_t size, int status)
{
    int fd = store(file, size);
    for (int kind = 0; kind < 4; kind++) {
        struct pfl_reader_options options = {.order = kind & 1 ? PFL_ORDER_FILE : PFL_ORDER_TIME,
                                             .allow_mapping = kind & 2};
        struct outcome alone = read_all(fd, options);
        options.use_threads = true;
        struct outcome helped = read_all(fd, options);
        assert_true(helped.had_thread && !alone.had_thread);
        assert_true(alone.samples > 1000);
        assert_int_equal(alone.status, status);
        assert_int_equal(helped.status, status);
        assert_int_equal(helped.samples, alone.samples);
        assert_int_equal(helped.digest, alone.digest);
        assert_int_equal(helped.progress, alone.progress);
        assert_string_equal(helped.err.detail, alone.err.detail);
    }
    close(fd);
}

static void whole_and_cut_files_give_the_same(void **state)
{
    (void)state;
    for (size_t seed = 0; seed < 4; seed++) {
        struct made_file file = large_file(seed, seed & 2, 0);
        check_agreement(&file, file.whole.out.size, 0);
        check_agreement(&file, FILE_SIZE - 1001 * seed - 1, PFL_TRUNCATED);
        free_made(&file);
    }
}

static void a_record_may_be_longer_than_a_piece(void **state)
{
    (void)state;
    for (int is_pipe = 0; is_pipe < 2; is_pipe++) {
        struct made_file file = large_file(4, is_pipe, 5 << 20);
        check_agreement(&file, file.whole.out.size, 0);
        free_made(&file);
    }
}

/* Samples in time order. One without a time, which waits for no other, is at `untimed_offset`. */
static struct made_file file_without_rounds(size_t untimed_offset)
{
    struct made_file file = {.events = {{PFL_SAMPLE_TIME | PFL_SAMPLE_STACK_USER, 0, false}}};
    const size_t size = 4096;
    for (size_t at = 0; at < FILE_SIZE; at += size)
        spell_record(&file.records, PFL_RECORD_SAMPLE, 2, "q%zu q%zu z%zu q8",
                     at == untimed_offset ? 0 : 1 + at, size - 32, size - 32);
    make_file(&file);
    return file;
}

/* The survey begins once 16 MiB wait, which the two readers notice at different block ends. */
static void the_order_does_not_depend_on_when_a_survey_begins(void **state)
{
    (void)state;
    struct made_file file = file_without_rounds((16 << 20) + (192 << 10));
    check_agreement(&file, file.whole.out.size, 0);
    free_made(&file);
}

static void its_buffers_count_towards_the_memory_limit(void **state)
{
    (void)state;
    struct made_file file = large_file(5, false, 0);
    int fd = store(&file, file.whole.out.size);
    struct pfl_reader_options options = {.memory_limit = 2 << 20};
    assert_int_equal(read_all(fd, options).status, 0);
    options.use_threads = true;
    assert_int_equal(read_all(fd, options).status, PFL_LIMIT);
    options.memory_limit += options.memory_limit / 3 + (2 << 20);
    assert_int_equal(read_all(fd, options).status, 0);
    close(fd);
    free_made(&file);
}

static void it_can_be_closed_at_any_point(void **state)
{
    (void)state;
    struct made_file file = large_file(6, false, 0);
    int fd = store(&file, file.whole.out.size);
    for (size_t count = 0; count < 400; count += 7) {
        struct pfl_reader_options options = {sizeof options, .allow_mapping = count & 1,
                                             .use_threads = true};
        struct pfl_reader *reader = pfl_reader_open_fd(fd, &options, NULL);
        struct outcome outcome = {.status = 1};
        read_some(reader, &outcome, count);
        assert_int_equal(outcome.status, 1);
        pfl_reader_close(reader);
    }
    close(fd);
    free_made(&file);
}

static void a_file_that_shrinks_keeps_the_records_before_the_cut(void **state)
{
    (void)state;
    struct made_file file = large_file(8, false, 0);
    int fd = store(&file, file.whole.out.size);
    struct pfl_reader_options options = {sizeof options, .use_threads = true};
    struct pfl_reader *reader = pfl_reader_open_fd(fd, &options, NULL);
    struct outcome shrunk = {0};
    read_some(reader, &shrunk, 10);
    assert_int_equal(ftruncate(fd, FILE_SIZE / 2 + 1), 0);
    read_some(reader, &shrunk, SIZE_MAX);
    pfl_reader_close(reader);

    assert_int_equal(shrunk.status, PFL_TRUNCATED);
    assert_int_equal(shrunk.digest, read_all(fd, (struct pfl_reader_options){0}).digest);
    close(fd);
    free_made(&file);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(whole_and_cut_files_give_the_same),
        cmocka_unit_test(a_record_may_be_longer_than_a_piece),
        cmocka_unit_test(the_order_does_not_depend_on_when_a_survey_begins),
        cmocka_unit_test(its_buffers_count_towards_the_memory_limit),
        cmocka_unit_test(it_can_be_closed_at_any_point),
        cmocka_unit_test(a_file_that_shrinks_keeps_the_records_before_the_cut),
    };
    return cmocka_run_group_tests(tests, count_usual_threads, NULL);
}
