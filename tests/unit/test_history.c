/* Process history and address spaces. */
#include "testing.h"

#include "process/history.h"

enum {
    TEXT = 0x400000,
};

static int open_history(void **state)
{
    *state = pfl_history_open(NULL);
    return *state ? 0 : -1;
}

static int close_history(void **state)
{
    pfl_history_close(*state);
    return 0;
}

#define APPLY(history, kind, ...)                                                                \
    assert_int_equal(                                                                            \
        pfl_history_apply(history, &(struct pfl_record){.type = PFL_RECORD_##kind, __VA_ARGS__}, \
                          NULL),                                                                 \
        0)

static void map(struct pfl_history *history, uint32_t pid, uint64_t start, const char *path)
{
    APPLY(history, MMAP2, .misc = pid == PFL_NO_ID ? PFL_CPUMODE_KERNEL : PFL_CPUMODE_USER,
          .mmap = {.pid = pid, .tid = pid, .addr = start, .len = 0x1000, .filename = path});
}

static void start(struct pfl_history *history, uint32_t pid, const char *path)
{
    APPLY(history, COMM, .misc = PFL_MISC_COMM_EXEC, .comm = {pid, pid, path + 1});
    map(history, pid, TEXT, path);
}

static const char *module_at(struct pfl_history *history, uint32_t pid, uint64_t address)
{
    const struct pfl_mapping *mapping =
        pfl_history_mapping(history, pfl_history_thread(history, pid, pid),
                            pid ? PFL_CPUMODE_USER : PFL_CPUMODE_KERNEL, address);
    return mapping ? mapping->module->name : "nothing";
}

#define ASSERT_COMM(pid, tid, name) \
    assert_string_equal(pfl_history_thread(*state, pid, tid)->comm, name)
#define ASSERT_MODULE(pid, address, name) assert_string_equal(module_at(*state, pid, address), name)

static void exit_many(struct pfl_history *history)
{
    for (uint32_t pid = 1000; pid <= 1000 + LINGERING_PROCESSES; pid++)
        APPLY(history, EXIT, .task = {.pid = pid, .tid = pid});
}

static void a_child_inherits_and_then_goes_its_own_way(void **state)
{
    start(*state, 1, "/parent");
    APPLY(*state, FORK, .task = {.pid = 2, .ppid = 1, .tid = 2, .ptid = 1});
    map(*state, 1, 0x1000, "/later");
    map(*state, 2, 0x2000, "/own");
    ASSERT_MODULE(1, 0x2000, "nothing");
    ASSERT_MODULE(2, 0x1000, "nothing");
    APPLY(*state, EXIT, .task = {.pid = 1, .tid = 1});
    ASSERT_MODULE(1, TEXT, "parent");
    exit_many(*state);
    ASSERT_MODULE(1, TEXT, "nothing");
    ASSERT_MODULE(2, TEXT, "parent");
    ASSERT_COMM(2, 2, "parent");
}

static void only_an_exec_drops_the_mappings(void **state)
{
    start(*state, 1, "/old");
    map(*state, 1, 0x1000, "/library");
    APPLY(*state, COMM, .comm = {1, 1, "renamed"});
    ASSERT_COMM(1, 1, "renamed");
    ASSERT_MODULE(1, TEXT, "old");
    APPLY(*state, COMM, .misc = PFL_MISC_COMM_EXEC, .comm = {1, 1, "new"});
    start(*state, 1, "/new");
    ASSERT_MODULE(1, TEXT, "new");
    ASSERT_MODULE(1, 0x1000, "nothing");
    const struct process *process = pfl_history_process(*state, pfl_history_thread(*state, 1, 1));
    assert_non_null(pfl_space_find(process->space_before_exec, 0x1000));
}

static void threads_share_mappings_until_the_last_exits(void **state)
{
    start(*state, 1, "/program");
    APPLY(*state, FORK, .task = {.pid = 1, .ppid = 1, .tid = 2, .ptid = 1});
    APPLY(*state, FORK, .task = {.pid = 1, .ppid = 1, .tid = 3, .ptid = 1});
    APPLY(*state, COMM, .comm = {1, 2, "worker"});
    APPLY(*state, EXIT, .task = {.pid = 1, .tid = 2});
    APPLY(*state, EXIT, .task = {.pid = 1, .tid = 1});
    exit_many(*state);
    ASSERT_COMM(1, 3, "program");
    ASSERT_MODULE(1, TEXT, "program");
    ASSERT_COMM(1, 4, ":4");
    ASSERT_COMM(0, 0, "swapper");
    ASSERT_COMM(1, 0, "swapper");
}

static void a_reused_pid_is_another_process(void **state)
{
    start(*state, 1, "/shell");
    start(*state, 2, "/first");
    map(*state, 2, 0x1000, "/library");
    APPLY(*state, EXIT, .task = {.pid = 2, .tid = 2});
    APPLY(*state, FORK, .task = {.pid = 2, .ppid = 1, .tid = 2, .ptid = 1});
    exit_many(*state);
    ASSERT_COMM(2, 2, "shell");
    ASSERT_MODULE(2, TEXT, "shell");
    ASSERT_MODULE(2, 0x1000, "nothing");
}

static void a_task_that_was_running_inherits_nothing(void **state)
{
    start(*state, 1, "/init");
    map(*state, 1, 0x1000, "/library");
    start(*state, 2, "/daemon");
    APPLY(*state, FORK, .misc = PFL_MISC_FORK_SYNTHESIZED,
          .task = {.pid = 2, .ppid = 1, .tid = 2, .ptid = 1});
    ASSERT_COMM(2, 2, "daemon");
    ASSERT_MODULE(2, TEXT, "daemon");
    ASSERT_MODULE(2, 0x1000, "nothing");
}

static void kernel_code_comes_and_goes(void **state)
{
    map(*state, PFL_NO_ID, 0x9000, "/lib/modules/snd-hda.ko.xz");
    map(*state, PFL_NO_ID, 0x8000, "[kernel.kallsyms]_text");
    APPLY(*state, KSYMBOL, .ksymbol = {0xb000, 16, 1, 0, "program"});
    ASSERT_MODULE(0, 0x8000, "[kernel.kallsyms]");
    ASSERT_MODULE(0, 0x9fff, "[snd_hda]");
    ASSERT_MODULE(0, 0xb00f, "[bpf]");
    APPLY(*state, KSYMBOL, .ksymbol = {0xb000, 16, 1, PFL_KSYMBOL_UNREGISTER, "program"});
    ASSERT_MODULE(0, 0xb00f, "[kernel.kallsyms]");
    ASSERT_MODULE(1, 0x9000, "nothing");

    const uint64_t high = 0xffffffff81000000;
    APPLY(*state, MMAP,
          .mmap = {.pid = PFL_NO_ID, .addr = high, .pgoff = high, .filename = "[kernel.kallsyms]"});
    ASSERT_MODULE(0, high - 1, "[kernel.kallsyms]");
    ASSERT_MODULE(0, 0x7f0000000000, "nothing");
}

/* Against an array with an entry for each page, over forks. */
static void random_mappings_cut_one_another(void **state)
{
    enum {
        SPACES = 4,
        PAGES = 200
    };
    struct random random = {5};
    const struct pfl_module *module = pfl_history_kernel(*state);
    for (unsigned shift = 0; shift <= 56; shift += 8) {
        struct pfl_space *spaces[SPACES] = {0};
        uint64_t offsets[SPACES][PAGES] = {0};
        for (uint64_t step = 1; step < 500; step++) {
            size_t to = random_below(&random, SPACES), from = random_below(&random, SPACES);
            uint64_t first = random_below(&random, PAGES - 20);
            uint64_t end = first + random_below(&random, 20);
            if (step % 16 == 0 && from != to) {
                pfl_space_release(spaces[to]);
                spaces[to] = pfl_space_share(spaces[from]);
                memcpy(offsets[to], offsets[from], sizeof offsets[to]);
            }
            struct pfl_mapping mapping = {first << shift, end << shift, step,
                                          step % 7 ? module : NULL};
            assert_true(pfl_space_map(&spaces[to], mapping));
            for (uint64_t page = first; page < end; page++)
                offsets[to][page] = mapping.module ? step + ((page - first) << shift) : 0;
            for (uint64_t page = 0; page < PAGES; page++) {
                const struct pfl_mapping *found = pfl_space_find(spaces[from], page << shift);
                assert_int_equal(found ? found->offset + (page << shift) - found->start : 0,
                                 offsets[from][page]);
            }
        }
        for (size_t i = 0; i < SPACES; i++)
            pfl_space_release(spaces[i]);
    }
}

static void a_fork_copies_no_mappings(void **state)
{
    (void)state;
    const struct pfl_module module = {0};
    struct pfl_space *parent = NULL;
    for (uint64_t bit = 0; bit < 64; bit++) {
        uint64_t address = UINT64_C(1) << bit;
        assert_true(pfl_space_map(&parent, (struct pfl_mapping){address, address + 1, 0, &module}));
    }
    struct pfl_space *child = pfl_space_share(parent);
    assert_true(pfl_space_map(&child, (struct pfl_mapping){0, 1, 0, &module}));
    assert_null(pfl_space_search(parent, 0));
    assert_ptr_equal(pfl_space_search(child, 4), pfl_space_search(parent, 4));
    pfl_space_release(parent);
    pfl_space_release(child);
}

static void give_build_id(struct pfl_history *history, const char *path, uint8_t first_byte)
{
    struct pfl_build_id_item item = {PFL_CPUMODE_USER, {PFL_NO_ID, {{first_byte}, 20}, path}};
    assert_int_equal(pfl_history_add_build_id(history, &item, NULL), 0);
}

/* The first byte of the build id, or 0, of a file that is mapped with this inode. */
static uint8_t identified(struct pfl_history *history, const char *path, uint64_t inode)
{
    APPLY(history, MMAP2, .misc = PFL_CPUMODE_USER,
          .mmap = {.pid = 1, .tid = 1, .addr = TEXT, .len = 1, .filename = path, .ino = inode});
    const struct pfl_mapping *mapping =
        pfl_history_mapping(history, pfl_history_thread(history, 1, 1), PFL_CPUMODE_USER, TEXT);
    return pfl_history_identify(history, mapping->module).build_id.bytes[0];
}

static void the_headers_build_id_counts_only_for_one_file(void **state)
{
    give_build_id(*state, "/one", 7);
    give_build_id(*state, "/two", 8);
    give_build_id(*state, "/two", 9);
    assert_int_equal(identified(*state, "/one", 100), 7);
    assert_int_equal(identified(*state, "/one (deleted)", 100), 7);
    assert_int_equal(identified(*state, "/one", 101), 0);
    assert_int_equal(identified(*state, "/two", 200), 0);
    assert_int_equal(identified(*state, "/three", 300), 0);
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, open_history, close_history)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(a_child_inherits_and_then_goes_its_own_way),
        TEST(only_an_exec_drops_the_mappings),
        TEST(threads_share_mappings_until_the_last_exits),
        TEST(a_reused_pid_is_another_process),
        TEST(a_task_that_was_running_inherits_nothing),
        TEST(kernel_code_comes_and_goes),
        TEST(the_headers_build_id_counts_only_for_one_file),
        TEST(random_mappings_cut_one_another),
        TEST(a_fork_copies_no_mappings),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
