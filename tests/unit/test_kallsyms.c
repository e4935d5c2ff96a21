/* The names of the kernel and its modules. */
#include "binary_testing.h"

#include "binary/build_id.h"
#include "binary/store.h"

#include <sys/utsname.h>
#include <unistd.h>

#define KERNEL_AT UINT64_C(0xffffffff81000000)
#define MODULE_AT UINT64_C(0xffffffffc0002000)
#define CACHE_ENTRY "cache/[kernel.kallsyms]/6b65726e"

static const char listing[] = "0000000000000000 A fixed_percpu_data\n"
                              "ffffffff81000000 T _text\n"
                              "ffffffff81000000 t startup\n"
                              "ffffffff81000100 W weak_function\n"
                              "ffffffff81000100 R data_marker\n"
                              "ffffffff81000200 r table\n"
                              "ffffffff81000300 t before_a_gap\n"
                              "ffffffff81abcdef t last_function\n"
                              "ffffffff81abd000 T _etext\n"
                              "ffffffff81abd000 T __thunk_end\n"
                              "ffffffff81ac0000 D _edata\n"
                              "ffffffff81ac1000 t init_function\n"
                              "ffffffff81ac1100 T _einittext\n"
                              "ffffffffc0002100 t disk_write\t[disk]\n"
                              "ffffffffc0002000 t disk_read\t[disk]\n"
                              "ffffffffc0009000 d disk_state\t[disk]\n"
                              "ffffffffc0010000 t ftrace_trampoline\t[__builtin__ftrace]\n";

static struct pfl_module kernel_at(uint64_t start)
{
    return (struct pfl_module){PFL_MODULE_KERNEL,      "[kernel.kallsyms]", "[kernel.kallsyms]",
                               .start = start,         .size = 0xabd000,    .symbol = "_text",
                               .symbol_address = start};
}

static struct pfl_module disk_at(uint64_t start)
{
    return (struct pfl_module){PFL_MODULE_KERNEL_MODULE, "[disk]", "[disk]", .start = start,
                               .size = 0x5000};
}

static void give(struct scene *scene, const char *text)
{
    scene->options.kallsyms = scene_write_text(scene, "given", text);
}

static void only_code_is_named_wherever_kaslr_put_it(void **state)
{
    give(*state, listing);
    const struct {
        uint64_t offset;
        const char *name;
    } expected[] = {
        {UINT64_MAX, ""},         {0, "startup"},
        {0x1ff, "weak_function"}, {0x200, ""},
        {0x1fff, "before_a_gap"}, {0x2000, ""},
        {0xabcdee, ""},           {0xabcdef, "last_function"},
        {0xabd000, ""},           {0xac10ff, "init_function"},
        {0xac1100, ""},           {MODULE_AT - KERNEL_AT, ""},
    };
    for (uint64_t shift = 0; shift <= 0x200000; shift += 0x200000) {
        struct pfl_module kernel = kernel_at(KERNEL_AT + shift);
        const struct pfl_binary *binary = scene_load(*state, &kernel, NULL, PFL_BINARY_UNVERIFIED);
        for (size_t i = 0; i < PFL_COUNT(expected); i++)
            assert_string_equal(name_at(binary, kernel.start + expected[i].offset),
                                expected[i].name);
        struct pfl_symbol symbol;
        assert_true(pfl_binary_find(binary, kernel.start + 0x180, &symbol));
        assert_int_equal(symbol.start, kernel.start + 0x100);
        assert_string_equal(name_at(binary, 0xffffffffc0010fff + shift),
                            shift ? "" : "ftrace_trampoline");
        assert_string_equal(name_at(binary, 0xffffffffc0011000 + shift), "");
    }
}

static void untidy_text_is_read(void **state)
{
    give(*state,
         "\r\nc1000200 T third\r\n\nnonsense\nc1000000 T _text\r\nc1000180 T\n"
         "ffffffffc100018g T bad_digit\nC1000100 t second\nc1000140 t $d\nc1000300 t fourth");
    struct pfl_module kernel = kernel_at(0xc1000000);
    const struct pfl_binary *binary = scene_load(*state, &kernel, NULL, PFL_BINARY_UNVERIFIED);
    assert_string_equal(name_at(binary, 0xc10000ff), "_text");
    assert_string_equal(name_at(binary, 0xc10001ff), "second");
    assert_string_equal(name_at(binary, 0xc1000200), "third");
    assert_string_equal(name_at(binary, 0xc1000300), "fourth");
    assert_string_equal(name_at(binary, 0xffffffffc1000190), "");
}

static void the_extent_tells_another_kernel(void **state)
{
    give(*state, listing);
    const struct {
        uint64_t start, end;
        bool fits;
    } mappings[] = {
        {KERNEL_AT, KERNEL_AT + 0xabd000, true}, /* to _etext */
        {KERNEL_AT, KERNEL_AT + 0xac0000, true}, /* to _edata */
        {KERNEL_AT, 0xffffffffa0000000, true},   /* to the first module */
        {KERNEL_AT, 0xffffffff9fffffff, true},
        {0, 0xffffffff9fffffff, true},
        {KERNEL_AT, UINT64_MAX, true},
        {KERNEL_AT, KERNEL_AT + 0xabc000, false},
        {KERNEL_AT, KERNEL_AT + 0xabe000, false},
        {KERNEL_AT, KERNEL_AT + 0xe01ef2, false},
    };
    for (size_t i = 0; i < PFL_COUNT(mappings); i++) {
        struct pfl_module kernel = kernel_at(KERNEL_AT);
        kernel.start = mappings[i].start;
        kernel.size = mappings[i].end - mappings[i].start;
        scene_load(*state, &kernel, NULL,
                   mappings[i].fits ? PFL_BINARY_UNVERIFIED : PFL_BINARY_MISMATCH);
    }
    struct pfl_module kernel = kernel_at(KERNEL_AT + 8);
    scene_load(*state, &kernel, NULL, PFL_BINARY_MISMATCH);
    kernel.symbol = "_stext";
    assert_contains(pfl_binary_problem(scene_load(*state, &kernel, NULL, PFL_BINARY_MISMATCH)),
                    "lacks _stext");
}

static void hidden_addresses_give_no_names(void **state)
{
    struct scene *scene = *state;
    struct pfl_module kernel = kernel_at(KERNEL_AT), hidden = kernel_at(0);
    scene->origin.kallsyms = scene_write_text(scene, "saved", listing);
    assert_string_equal(name_at(scene_load(scene, &hidden, NULL, PFL_BINARY_VERIFIED), KERNEL_AT),
                        "startup");
    give(scene, listing);
    assert_contains(pfl_binary_problem(scene_load(scene, &hidden, NULL, PFL_BINARY_HIDDEN)),
                    "kptr_restrict");
    /* The saved copy would do, but it is not the one that was asked for. */
    give(scene, "0000000000000000 T _text\n0000000000000000 t startup\n");
    assert_contains(pfl_binary_problem(scene_load(scene, &kernel, NULL, PFL_BINARY_HIDDEN)),
                    "kptr_restrict");
    give(scene, "");
    scene_load(scene, &kernel, NULL, PFL_BINARY_MISMATCH);
}

static void check_cache(struct scene *scene, const char *place)
{
    struct pfl_module kernel = kernel_at(KERNEL_AT + 0x200000);
    kernel.build_id = build_id_of("kern");
    scene_write_text(scene, place, listing);
    const struct pfl_binary *binary = scene_load(scene, &kernel, NULL, PFL_BINARY_VERIFIED);
    assert_string_equal(name_at(binary, kernel.start), "startup");

    struct pfl_module disk = disk_at(MODULE_AT);
    binary = scene_load(scene, &disk, &kernel, PFL_BINARY_UNVERIFIED);
    assert_string_equal(name_at(binary, MODULE_AT), "disk_read");
}

static void the_cache_is_found_by_build_id(void **state)
{
    check_cache(*state, CACHE_ENTRY "/kallsyms");
}

static void the_old_cache_layout_is_read(void **state)
{
    check_cache(*state, CACHE_ENTRY);
}

static void a_module_is_named_only_where_it_was(void **state)
{
    give(*state, listing);
    struct pfl_module kernel = kernel_at(KERNEL_AT), disk = disk_at(MODULE_AT);
    const struct pfl_binary *binary = scene_load(*state, &disk, &kernel, PFL_BINARY_UNVERIFIED);
    assert_string_equal(name_at(binary, MODULE_AT + 0xff), "disk_read");
    assert_string_equal(name_at(binary, MODULE_AT + 0x100), "disk_write");
    assert_string_equal(name_at(binary, MODULE_AT + disk.size), "");
    scene_load(*state, &disk, NULL, PFL_BINARY_UNVERIFIED);

    struct pfl_module higher = disk_at(MODULE_AT + 0x1000), lower = disk_at(MODULE_AT - 0x1000);
    scene_load(*state, &higher, &kernel, PFL_BINARY_MISMATCH);
    scene_load(*state, &lower, &kernel, PFL_BINARY_MISMATCH);
    kernel.size--;
    scene_load(*state, &disk, &kernel, PFL_BINARY_MISMATCH);
    disk.name = "[net]";
    scene_load(*state, &disk, NULL, PFL_BINARY_MISSING);
}

static void a_module_file_names_its_text(void **state)
{
    struct scene *scene = *state;
    struct made_elf made = {.is_relocatable = true,
                            .lacks_plt = true,
                            .build_id = "disk",
                            .symtab = SYMBOLS(FUNCTION("disk_init", INIT_AT, 64),
                                              FUNCTION("disk_seek", TEXT_AT + 16, 16))};
    struct pfl_module kernel = kernel_at(KERNEL_AT), disk = disk_at(MODULE_AT);
    kernel.build_id = build_id_of("kern");
    scene_write_text(scene, CACHE_ENTRY "/kallsyms", listing);
    disk.path = scene_write_elf(scene, "disk.ko", made);
    disk.build_id = build_id_of("disk");
    const struct pfl_binary *binary = scene_load(scene, &disk, &kernel, PFL_BINARY_VERIFIED);
    assert_string_equal(name_at(binary, MODULE_AT), "");
    assert_string_equal(name_at(binary, MODULE_AT + 16), "disk_seek");

    /* Other code comes first, so the place of .text is not known. */
    made.lacks_plt = false;
    scene_write_elf(scene, "disk.ko", made);
    binary = scene_load(scene, &disk, &kernel, PFL_BINARY_UNVERIFIED);
    assert_string_equal(name_at(binary, MODULE_AT + 16), "disk_read");
}

static void the_running_kernel_serves_only_its_own_recordings(void **state)
{
    struct scene *scene = *state;
    struct pfl_store store = {0};
    const struct pfl_kallsyms *running = pfl_store_kallsyms(&store, "/proc/kallsyms", NULL);
    struct pfl_module kernel =
        kernel_at(running ? pfl_symbols_address(&running->kernel, "_stext") : 0);
    kernel.symbol = "_stext";
    kernel.size = running ? running->etext - kernel.start : 0;
    uint64_t schedule = running ? pfl_symbols_address(&running->kernel, "schedule") : 0;
    struct pfl_build_id id =
        pfl_build_id_cut(pfl_store_noted_build_id(&store, "/sys/kernel/notes"));
    pfl_store_free(&store);
    if (!kernel.start || !schedule || !id.size)
        skip();

    /* One symbolizer for each origin, since /proc/kallsyms is slow to read. */
    struct utsname host;
    uname(&host);
    const char *releases[] = {NULL, host.release, "2.6.32"};
    for (size_t i = 0; i < PFL_COUNT(releases); i++) {
        scene->origin.kernel_release = releases[i];
        scene->options.use_threads = true;
        scene_reopen(scene);
        pfl_symbolizer_prefetch(scene->symbolizer, &kernel);

        struct pfl_module variants[] = {kernel, kernel, kernel, kernel, kernel};
        variants[1].size = UINT64_MAX - kernel.start;
        variants[2].start = variants[2].symbol_address += 0x200000;
        variants[3].build_id = id;
        variants[4].build_id = build_id_of("kern");
        const enum pfl_binary_status expected[] = {
            i < 2 ? PFL_BINARY_UNVERIFIED : PFL_BINARY_MISMATCH,
            i == 1 ? PFL_BINARY_UNVERIFIED : PFL_BINARY_MISMATCH,
            PFL_BINARY_MISMATCH,
            PFL_BINARY_VERIFIED,
            PFL_BINARY_MISMATCH,
        };
        for (size_t v = 0; v < PFL_COUNT(variants); v++) {
            const struct pfl_binary *binary =
                pfl_symbolizer_load(scene->symbolizer, &variants[v], NULL, NULL);
            assert_int_equal(pfl_binary_status(binary), expected[v]);
            assert_string_equal(name_at(binary, schedule),
                                expected[v] == PFL_BINARY_MISMATCH ? "" : "schedule");
        }
    }
}

static void only_the_users_kallsyms_may_be_a_pipe(void **state)
{
    struct scene *scene = *state;
    int ends[2];
    assert_int_equal(pipe(ends), 0);
    assert_int_equal(write(ends[1], listing, strlen(listing)), strlen(listing));
    close(ends[1]);
    struct pfl_module kernel = kernel_at(KERNEL_AT), disk = disk_at(MODULE_AT);
    scene->origin.kallsyms = pfl_arena_format(&scene->arena, "/dev/fd/%d", ends[0]);
    scene->origin.kernel_release = "another";
    scene_load(scene, &kernel, NULL, PFL_BINARY_MISMATCH);

    scene->options.kallsyms = scene->origin.kallsyms;
    assert_string_equal(name_at(scene_load(scene, &kernel, NULL, PFL_BINARY_UNVERIFIED), KERNEL_AT),
                        "startup");
    assert_string_equal(
        name_at(pfl_symbolizer_load(scene->symbolizer, &disk, &kernel, NULL), MODULE_AT),
        "disk_read");
    close(ends[0]);
}

static void a_vmlinux_must_be_the_recorded_kernel(void **state)
{
    struct scene *scene = *state;
    struct made_elf made = {.build_id = "kern",
                            .symtab = SYMBOLS({"_text", TEXT_AT, 0, STT_NOTYPE, STB_GLOBAL},
                                              FUNCTION("schedule", TEXT_AT + 0x40, 8))};
    scene->options.vmlinux = scene_write_elf(scene, "vmlinux", made);
    struct pfl_module kernel = kernel_at(KERNEL_AT);
    scene_load(scene, &kernel, NULL, PFL_BINARY_UNVERIFIED);
    kernel.build_id = build_id_of("kern");
    assert_string_equal(
        name_at(scene_load(scene, &kernel, NULL, PFL_BINARY_VERIFIED), KERNEL_AT + 0x44),
        "schedule");
    kernel.build_id = build_id_of("else");
    scene_load(scene, &kernel, NULL, PFL_BINARY_MISMATCH);
    kernel = kernel_at(KERNEL_AT + 8);
    scene_load(scene, &kernel, NULL, PFL_BINARY_MISMATCH);
    kernel = kernel_at(0);
    scene_load(scene, &kernel, NULL, PFL_BINARY_HIDDEN);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCENE_TEST(only_code_is_named_wherever_kaslr_put_it),
        SCENE_TEST(untidy_text_is_read),
        SCENE_TEST(the_extent_tells_another_kernel),
        SCENE_TEST(hidden_addresses_give_no_names),
        SCENE_TEST(the_cache_is_found_by_build_id),
        SCENE_TEST(the_old_cache_layout_is_read),
        SCENE_TEST(a_module_is_named_only_where_it_was),
        SCENE_TEST(a_module_file_names_its_text),
        SCENE_TEST(only_the_users_kallsyms_may_be_a_pipe),
        SCENE_TEST(a_vmlinux_must_be_the_recorded_kernel),
        SCENE_TEST(the_running_kernel_serves_only_its_own_recordings),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
