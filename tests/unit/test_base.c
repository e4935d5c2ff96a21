#include "testing.h"

#include "base/buffer.h"
#include "base/options.h"
#include "base/pool.h"
#include "base/thread.h"

#include <errno.h>
#include <inttypes.h>

static void table_keeps_entries_in_order_of_arrival(void **state)
{
    (void)state;
    struct entry {
        uint64_t key, value;
    };
    struct pfl_table table = {0};
    for (uint64_t i = 0; i < 20000; i++) {
        uint64_t key = (i % 10000) << 32;
        struct entry *entry = PFL_TABLE_GET(&table, struct entry, &key);
        assert_int_equal(PFL_TABLE_INDEX(&table, struct entry, entry), i % 10000);
        assert_int_equal(entry->value++, i / 10000);
    }
    uint64_t absent = 1;
    assert_null(PFL_TABLE_FIND(&table, struct entry, &absent));
    pfl_table_free(&table);
}

static void tree_finds_children_wherever_they_lie(void **state)
{
    (void)state;
    struct node {
        struct edge {
            uint32_t parent, label;
        } key;
    };
    struct pfl_table tree = {0}, plain = {0};
    uint32_t at = UINT32_MAX;
    for (uint32_t step = 0; step < 50000; step++) {
        uint32_t choice = pfl_hash(&step, sizeof step);
        struct edge edge = {choice % 16 ? at : UINT32_MAX, choice / 16 % 3};
        struct node *node = PFL_TABLE_CHILD(&tree, struct node, &edge, edge.parent);
        struct node *expected = PFL_TABLE_GET(&plain, struct node, &edge);
        at = PFL_TABLE_INDEX(&tree, struct node, node);
        assert_int_equal(at, PFL_TABLE_INDEX(&plain, struct node, expected));
    }
    assert_in_range(tree.used_slots, 1, tree.count / 4);
    pfl_table_free(&tree);
    pfl_table_free(&plain);
}

static size_t longest_run_of_slots(const struct pfl_table *table)
{
    size_t longest = 0;
    for (size_t i = 0, run = 0; i <= table->slot_mask; i++) {
        run = table->slots[i].position ? run + 1 : 0;
        longest = PFL_MAX(longest, run);
    }
    return longest;
}

/* Without a seed these would make one run of 600. By chance, one of 150 is rarer than 1e-25. */
static void keys_that_are_made_to_collide_do_not(void **state)
{
    (void)state;
    struct entry {
        uint64_t key;
    };
    struct pfl_table table = {0};
    struct pfl_pool pool = {0};
    for (uint64_t key = 0; table.count < 600; key++) {
        if (pfl_hash(&key, sizeof key) % 2048 != 0)
            continue;
        assert_non_null(PFL_TABLE_GET(&table, struct entry, &key));
        assert_int_equal(pfl_pool_intern(&pool, &key, sizeof key), table.count - 1);
    }
    assert_in_range(longest_run_of_slots(&table), 1, 150);
    assert_in_range(longest_run_of_slots(&pool.table), 1, 150);
    pfl_table_free(&table);
    pfl_pool_free(&pool);
}

static void pool_gives_equal_bytes_one_id(void **state)
{
    (void)state;
    struct pfl_pool pool = {0};
    assert_int_equal(pfl_pool_intern(&pool, NULL, 0), 0);
    assert_int_equal(pfl_pool_intern(&pool, "a\0b", 3), 1);
    assert_int_equal(pfl_pool_intern(&pool, "a\0c", 3), 2);
    assert_int_equal(pfl_pool_intern(&pool, "a\0b", 3), 1);
    assert_ptr_equal(pfl_pool_string(&pool, ""), pfl_pool_at(&pool, 0).data);
    pfl_pool_free(&pool);
}

static void buffer_writes_numbers_as_printf_does(void **state)
{
    (void)state;
    struct random random = {1};
    for (int i = 0; i < 2000; i++) {
        uint64_t value = random_u64(&random) >> random_below(&random, 64);
        struct pfl_buffer buffer = {0};
        pfl_buffer_decimal(&buffer, value);
        pfl_buffer_signed(&buffer, (int64_t)~value);
        pfl_buffer_hex(&buffer, value);
        pfl_buffer_format(&buffer, "%*d", i, 7);
        char expected[2100];
        snprintf(expected, sizeof expected, "%" PRIu64 "%" PRId64 "0x%" PRIx64 "%*d", value,
                 (int64_t)~value, value, i, 7);
        assert_string_equal(pfl_buffer_text(&buffer), expected);
        assert_int_equal(pfl_buffer_close(&buffer, NULL), 0);
    }
}

static void buffer_reports_a_full_disk(void **state)
{
    (void)state;
    FILE *full = fopen("/dev/full", "w");
    struct pfl_buffer buffer = {.file = full};
    struct pfl_error err;
    pfl_buffer_string(&buffer, "text");
    assert_int_equal(pfl_buffer_close(&buffer, &err), PFL_SYSTEM);
    assert_int_equal(err.os_errno, ENOSPC);
    fclose(full);
}

static void options_may_be_older_or_newer(void **state)
{
    (void)state;
    size_t ours[2] = {9, 9};
    size_t older[1] = {sizeof older};
    size_t newer[3] = {sizeof newer, 5, 0};
    assert_int_equal(pfl_options_copy(ours, sizeof ours, older, NULL), 0);
    assert_int_equal(ours[1], 0);
    assert_int_equal(pfl_options_copy(ours, sizeof ours, newer, NULL), 0);
    assert_int_equal(ours[1], 5);
    newer[2] = 1;
    assert_int_equal(pfl_options_copy(ours, sizeof ours, newer, NULL), PFL_UNSUPPORTED);
    newer[0] = 0;
    assert_int_equal(pfl_options_copy(ours, sizeof ours, newer, NULL), PFL_INVALID);
}

static void *note_blocked_signals(void *blocked)
{
    pthread_sigmask(SIG_BLOCK, NULL, blocked);
    return NULL;
}

static void a_thread_leaves_signals_to_the_program_but_for_sigbus(void **state)
{
    (void)state;
    pthread_t thread;
    sigset_t blocked;
    assert_int_equal(pfl_thread_start(&thread, note_blocked_signals, &blocked), 0);
    assert_int_equal(pthread_join(thread, NULL), 0);
    assert_true(sigismember(&blocked, SIGINT));
    assert_false(sigismember(&blocked, SIGBUS));
}

static void the_library_has_the_version_of_its_headers(void **state)
{
    (void)state;
    assert_string_equal(pfl_version(), PFL_VERSION);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(table_keeps_entries_in_order_of_arrival),
        cmocka_unit_test(tree_finds_children_wherever_they_lie),
        cmocka_unit_test(keys_that_are_made_to_collide_do_not),
        cmocka_unit_test(pool_gives_equal_bytes_one_id),
        cmocka_unit_test(buffer_writes_numbers_as_printf_does),
        cmocka_unit_test(buffer_reports_a_full_disk),
        cmocka_unit_test(options_may_be_older_or_newer),
        cmocka_unit_test(a_thread_leaves_signals_to_the_program_but_for_sigbus),
        cmocka_unit_test(the_library_has_the_version_of_its_headers),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
