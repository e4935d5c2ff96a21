/* Which file a module's names come from, and how far it is trusted. */
#include "binary_testing.h"

#include "binary/build_id.h"
#include "binary/store.h"

#include <fcntl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/utsname.h>
#include <unistd.h>

#define OLD_ID "old!"
#define OLD_ID_PATH ".build-id/6f/6c6421"

static struct made_elf old_build(void)
{
    static const struct made_symbol symbols[] = {FUNCTION("old", TEXT_AT, 8), {0}};
    return (struct made_elf){.build_id = OLD_ID, .symtab = symbols};
}

static struct made_elf new_build(void)
{
    static const struct made_symbol symbols[] = {FUNCTION("new", TEXT_AT, 8), {0}};
    return (struct made_elf){.build_id = "new!", .symtab = symbols};
}

static struct pfl_module file_module(const char *path, const char *id)
{
    return (struct pfl_module){PFL_MODULE_FILE, path, "program", .build_id = build_id_of(id)};
}

static const char *expect(struct scene *scene, const struct pfl_module *module,
                          enum pfl_binary_status status, const char *name)
{
    const struct pfl_binary *binary = scene_load(scene, module, NULL, status);
    assert_string_equal(name_at(binary, TEXT_AT), name);
    return pfl_binary_problem(binary);
}

static struct pfl_file_facts facts_of(const char *path)
{
    struct pfl_store store = {0};
    struct pfl_file_facts facts;
    assert_non_null(pfl_store_elf_file(&store, path, &facts, NULL));
    pfl_store_free(&store);
    return facts;
}

static void a_rebuilt_file_gives_the_cached_names_or_none(void **state)
{
    struct pfl_module module = file_module(scene_write_elf(*state, "program", new_build()), OLD_ID);
    assert_contains(expect(*state, &module, PFL_BINARY_MISMATCH, ""), "build id differs");
    scene_write_elf(*state, "cache/" OLD_ID_PATH "/elf", old_build());
    expect(*state, &module, PFL_BINARY_VERIFIED, "old");
    scene_write_elf(*state, "cache/" OLD_ID_PATH "/elf", new_build());
    expect(*state, &module, PFL_BINARY_MISMATCH, "");
}

static void the_old_cache_layout_is_read(void **state)
{
    struct pfl_module module = file_module(scene_path(*state, "gone"), OLD_ID);
    assert_contains(expect(*state, &module, PFL_BINARY_MISSING, ""), "No such file");
    scene_write_elf(*state, "cache/" OLD_ID_PATH, old_build());
    expect(*state, &module, PFL_BINARY_VERIFIED, "old");
}

static void ids_may_be_padded_or_cut(void **state)
{
    struct pfl_module module = file_module(scene_write_elf(*state, "program", old_build()), OLD_ID);
    module.build_id.size = 20;
    expect(*state, &module, PFL_BINARY_VERIFIED, "old");
    module.build_id.bytes[19] = 1;
    expect(*state, &module, PFL_BINARY_MISMATCH, "");
    module.build_id = build_id_of("old");
    expect(*state, &module, PFL_BINARY_MISMATCH, "");

    struct made_elf made = old_build();
    made.build_id = "an id that has thirty-two bytes.";
    module = file_module(scene_write_elf(*state, "program", made), made.build_id);
    expect(*state, &module, PFL_BINARY_VERIFIED, "old");
    made.build_id = NULL;
    scene_write_elf(*state, "program", made);
    expect(*state, &module, PFL_BINARY_MISMATCH, "");
}

static void a_stripped_file_takes_names_from_its_own_debug_file(void **state)
{
    struct scene *scene = *state;
    scene->options.symfs = scene->folder;
    scene_write_elf(scene, "program", (struct made_elf){.build_id = OLD_ID});
    struct pfl_module module = file_module("/program", OLD_ID);
    struct pfl_module without_id = file_module("/program", "");
    struct made_elf debug = old_build();
    debug.is_debug_only = true;

    const char *places[] = {"usr/lib/debug/" OLD_ID_PATH ".debug", "cache/" OLD_ID_PATH "/debug"};
    for (size_t i = 0; i < PFL_COUNT(places); i++) {
        scene_write_elf(scene, places[i], debug);
        assert_null(expect(scene, &module, PFL_BINARY_VERIFIED, "old"));
        expect(scene, &without_id, PFL_BINARY_UNVERIFIED, "old");
        scene_write_elf(scene, places[i], new_build());
        assert_contains(expect(scene, &module, PFL_BINARY_VERIFIED, ""), "no symbols");
    }
    scene_write_elf(scene, "program", debug);
    assert_contains(expect(scene, &module, PFL_BINARY_MISSING, ""), "only the debug file");
}

static void without_an_id_inode_and_time_decide(void **state)
{
    struct scene *scene = *state;
    struct pfl_module module = file_module(scene_write_elf(scene, "program", old_build()), "");
    struct pfl_file_facts facts = facts_of(module.path);

    scene->origin.finished_ns = facts.modified_ns;
    expect(scene, &module, PFL_BINARY_UNVERIFIED, "old");
    module.inode = facts.inode;
    expect(scene, &module, PFL_BINARY_VERIFIED, "old");
    scene->origin.finished_ns--;
    assert_contains(expect(scene, &module, PFL_BINARY_MISMATCH, ""), "modified after");
    scene->origin.finished_ns = 0;
    expect(scene, &module, PFL_BINARY_UNVERIFIED, "old");

    module.deleted = true;
    assert_contains(expect(scene, &module, PFL_BINARY_MISSING, ""), "deleted");
    module.deleted = false;
    module.inode++;
    assert_contains(expect(scene, &module, PFL_BINARY_MISMATCH, ""), "another inode");

    scene->options.symfs = scene->folder;
    scene->origin.finished_ns = 1;
    module.path = "/program";
    expect(scene, &module, PFL_BINARY_UNVERIFIED, "old");
}

static void a_reused_inode_is_told_by_its_generation(void **state)
{
    struct pfl_module module = file_module(scene_write_elf(*state, "program", old_build()), "");
    struct pfl_file_facts facts = facts_of(module.path);
    if (!facts.generation)
        skip();
    module.inode = facts.inode;
    module.inode_generation = facts.generation;
    expect(*state, &module, PFL_BINARY_UNVERIFIED, "old");
    assert_int_equal(unlink(module.path), 0);
    module.inode = facts_of(scene_write_elf(*state, "program", new_build())).inode;
    assert_contains(expect(*state, &module, PFL_BINARY_MISMATCH, ""), "reused");
}

static void the_machine_must_suit_the_architecture(void **state)
{
    struct scene *scene = *state;
    const struct {
        const char *arch;
        uint16_t machine;
        bool runs;
    } cases[] = {
        {"x86_64", EM_386, true},  {"i686", EM_X86_64, false},    {"aarch64", EM_X86_64, false},
        {"aarch64", EM_ARM, true}, {"armv7l", EM_AARCH64, false}, {"future", EM_X86_64, true},
    };
    for (size_t i = 0; i < PFL_COUNT(cases); i++) {
        struct made_elf made = old_build();
        made.machine = cases[i].machine;
        struct pfl_module module = file_module(scene_write_elf(scene, "program", made), "");
        scene->origin.arch = cases[i].arch;
        expect(scene, &module, cases[i].runs ? PFL_BINARY_UNVERIFIED : PFL_BINARY_MISMATCH,
               cases[i].runs ? "old" : "");
    }
}

static void only_regular_files_at_absolute_paths_are_read(void **state)
{
    struct scene *scene = *state;
    assert_int_equal(mkfifo(scene_path(scene, "fifo"), 0600), 0);
    const char *cases[][2] = {
        {scene_path(scene, "fifo"), "not a regular file"},
        {scene->folder, "not a regular file"},
        {scene_write_text(scene, "empty", ""), "not a valid ELF file"},
        {scene_write_text(scene, "script", "#!/bin/sh\n"), "not a valid ELF file"},
        {"program", "not a file"},
    };
    for (size_t i = 0; i < PFL_COUNT(cases); i++) {
        struct pfl_module module = file_module(cases[i][0], "");
        assert_contains(expect(scene, &module, PFL_BINARY_MISSING, ""), cases[i][1]);
    }
}

static int lowest_free_descriptor(void)
{
    int fd = open("/", O_RDONLY);
    close(fd);
    return fd;
}

static void a_file_is_read_once_and_closed_with_the_symbolizer(void **state)
{
    struct scene *scene = *state;
    struct pfl_module first = file_module(scene_write_elf(scene, "program", old_build()), "");
    struct pfl_module second = file_module(scene_path(scene, "link"), OLD_ID);
    assert_int_equal(link(first.path, second.path), 0);
    int free_before = lowest_free_descriptor();
    const struct pfl_binary *a = scene_load(scene, &first, NULL, PFL_BINARY_UNVERIFIED);
    const struct pfl_binary *b = pfl_symbolizer_load(scene->symbolizer, &second, NULL, NULL);
    assert_int_equal(truncate(first.path, 0), 0);
    assert_string_equal(name_at(a, TEXT_AT), "old");
    assert_ptr_equal(name_at(a, TEXT_AT), name_at(b, TEXT_AT));
    scene_reopen(scene);
    assert_int_equal(lowest_free_descriptor(), free_before);
}

static void many_files_leave_descriptors_for_the_program(void **state)
{
    struct scene *scene = *state;
    struct rlimit before;
    assert_int_equal(getrlimit(RLIMIT_NOFILE, &before), 0);
    assert_int_equal(setrlimit(RLIMIT_NOFILE, &(struct rlimit){64, before.rlim_max}), 0);
    scene_reopen(scene);
    for (int i = 0; i < 100; i++) {
        const char *name = pfl_arena_format(&scene->arena, "%d", i);
        struct pfl_module module = file_module(scene_write_elf(scene, name, old_build()), OLD_ID);
        assert_string_equal(
            name_at(pfl_symbolizer_load(scene->symbolizer, &module, NULL, NULL), TEXT_AT), "old");
    }
    assert_in_range(lowest_free_descriptor(), 0, 16);
    assert_int_equal(setrlimit(RLIMIT_NOFILE, &before), 0);
}

static void a_file_that_has_changed_gives_no_more_bytes(void **state)
{
    struct scene *scene = *state;
    struct pfl_store store = {0};
    struct pfl_file_facts facts;
    const char *path = scene_write_elf(scene, "program", old_build());
    const struct pfl_elf_file *file = pfl_store_elf_file(&store, path, &facts, NULL);
    char magic[SELFMAG];
    assert_true(pfl_elf_file_copy(file, magic, 0, sizeof magic));
    assert_memory_equal(magic, ELFMAG, SELFMAG);
    assert_int_equal(truncate(path, 100), 0);
    assert_false(pfl_elf_file_copy(file, magic, 0, sizeof magic));
    pfl_store_free(&store);
}

static void a_module_may_change_after_its_prefetch(void **state)
{
    struct scene *scene = *state;
    scene->options.use_threads = true;
    scene_write_elf(scene, "cache/" OLD_ID_PATH "/elf", old_build());
    scene_reopen(scene);
    for (int i = 0; i < 50; i++) {
        const char *name = pfl_arena_format(&scene->arena, "program-%d", i);
        struct pfl_module module = file_module(scene_write_elf(scene, name, new_build()), "");
        pfl_symbolizer_prefetch(scene->symbolizer, &module);
        pfl_symbolizer_prefetch(scene->symbolizer, &module);
        if (i % 10 != 5)
            continue;
        module.build_id = build_id_of(OLD_ID);
        const struct pfl_binary *binary =
            pfl_symbolizer_load(scene->symbolizer, &module, NULL, NULL);
        assert_string_equal(name_at(binary, TEXT_AT), "old");
    }
}

static bool names_a_clock(const struct pfl_binary *binary)
{
    for (uint64_t offset = 0; offset < 64 << 10; offset++)
        if (strstr(name_at(binary, offset), "clock_gettime"))
            return true;
    return false;
}

static void our_vdso_serves_only_its_own_kernel(void **state)
{
    struct scene *scene = *state;
    struct pfl_store store = {0};
    const struct pfl_elf_file *own = pfl_store_own_vdso(&store);
    struct pfl_module vdso = {PFL_MODULE_VDSO, "[vdso]", .name = "[vdso]"};
    if (own)
        vdso.build_id = pfl_build_id_cut(own->build_id);
    pfl_store_free(&store);
    if (!vdso.build_id.size)
        skip();
    assert_true(names_a_clock(scene_load(scene, &vdso, NULL, PFL_BINARY_VERIFIED)));

    struct utsname host;
    uname(&host);
    scene->origin = (struct pfl_origin){host.machine, .kernel_release = host.release};
    vdso.build_id = build_id_of(OLD_ID);
    assert_false(names_a_clock(scene_load(scene, &vdso, NULL, PFL_BINARY_MISMATCH)));
    scene_write_elf(scene, "cache/" OLD_ID_PATH "/vdso", old_build());
    expect(scene, &vdso, PFL_BINARY_VERIFIED, "old");

    vdso.build_id.size = 0;
    assert_true(names_a_clock(scene_load(scene, &vdso, NULL, PFL_BINARY_UNVERIFIED)));
    vdso.start = sizeof(void *) == 8 ? 0xf7f00000 : 0x7ffff7f00000;
    scene_load(scene, &vdso, NULL, PFL_BINARY_MISSING);
    vdso.start = 0;
    scene->origin.kernel_release = "2.6.32";
    scene_load(scene, &vdso, NULL, PFL_BINARY_MISSING);
}

static void code_without_a_file(void **state)
{
    struct pfl_module anonymous = {PFL_MODULE_ANONYMOUS, "//anon", .name = "[anon]"};
    expect(*state, &anonymous, PFL_BINARY_NO_FILE, "");
    struct pfl_module bpf = {PFL_MODULE_KERNEL_SYMBOL, "[bpf]",    "[bpf]",
                             .start = TEXT_AT,         .size = 16, .symbol = "bpf_prog_1"};
    const struct pfl_binary *binary = scene_load(*state, &bpf, NULL, PFL_BINARY_VERIFIED);
    assert_string_equal(name_at(binary, TEXT_AT - 1), "");
    assert_string_equal(name_at(binary, TEXT_AT + 15), "bpf_prog_1");
    assert_string_equal(name_at(binary, TEXT_AT + 16), "");
}

static void options_must_name_what_is_there(void **state)
{
    struct scene *scene = *state;
    struct pfl_error err;
    scene->options.kallsyms = scene_path(scene, "gone");
    assert_null(pfl_symbolizer_open(&scene->options, NULL, &err));
    assert_contains(err.detail, "gone as kallsyms");
    scene->options.symfs = scene_write_text(scene, "gone", "");
    assert_null(pfl_symbolizer_open(&scene->options, NULL, &err));
    assert_contains(err.detail, "not a folder");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCENE_TEST(a_rebuilt_file_gives_the_cached_names_or_none),
        SCENE_TEST(the_old_cache_layout_is_read),
        SCENE_TEST(ids_may_be_padded_or_cut),
        SCENE_TEST(a_stripped_file_takes_names_from_its_own_debug_file),
        SCENE_TEST(without_an_id_inode_and_time_decide),
        SCENE_TEST(a_reused_inode_is_told_by_its_generation),
        SCENE_TEST(the_machine_must_suit_the_architecture),
        SCENE_TEST(only_regular_files_at_absolute_paths_are_read),
        SCENE_TEST(a_file_is_read_once_and_closed_with_the_symbolizer),
        SCENE_TEST(many_files_leave_descriptors_for_the_program),
        SCENE_TEST(a_file_that_has_changed_gives_no_more_bytes),
        SCENE_TEST(a_module_may_change_after_its_prefetch),
        SCENE_TEST(our_vdso_serves_only_its_own_kernel),
        SCENE_TEST(code_without_a_file),
        SCENE_TEST(options_must_name_what_is_there),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
