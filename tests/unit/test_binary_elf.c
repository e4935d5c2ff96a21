/* Which name an ELF file gives to an offset. */
#include "binary_testing.h"

#include "binary/symbols.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

static const struct pfl_binary *load_path(struct scene *scene, const char *path)
{
    struct pfl_module module = {PFL_MODULE_FILE, path, .name = "program"};
    return scene_load(scene, &module, NULL, PFL_BINARY_UNVERIFIED);
}

static const struct pfl_binary *load_made(struct scene *scene, struct made_elf made)
{
    return load_path(scene, scene_write_elf(scene, "program", made));
}

static void every_class_and_byte_order_is_read(void **state)
{
    for (int kind = 0; kind < 4; kind++) {
        struct made_elf made = {.is_32_bit = kind & 1,
                                .is_big_endian = kind & 2,
                                .build_id = "identity",
                                .symtab = SYMBOLS(FUNCTION("private", TEXT_AT + 32, 8)),
                                .dynsym = SYMBOLS(FUNCTION("public", TEXT_AT, 8))};
        struct pfl_module module = {PFL_MODULE_FILE, scene_write_elf(*state, "program", made),
                                    "program", .build_id = build_id_of("identity")};
        const struct pfl_binary *binary = scene_load(*state, &module, NULL, PFL_BINARY_VERIFIED);
        struct pfl_symbol symbol;
        assert_true(pfl_binary_find(binary, TEXT_AT + 39, &symbol));
        assert_string_equal(symbol.name, "private");
        assert_int_equal(symbol.start, TEXT_AT + 32);
        assert_string_equal(name_at(binary, TEXT_AT), "public");
        assert_null(pfl_binary_problem(binary));
    }
}

static void a_symbol_covers_no_more_than_is_its_own(void **state)
{
    struct made_elf made = {
        .symtab = SYMBOLS(
            FUNCTION("_init", INIT_AT, 0), FUNCTION("outer", TEXT_AT, 100),
            FUNCTION("inner", TEXT_AT + 10, 10), {"inner_label", TEXT_AT + 90, 0, STT_NOTYPE, 0},
            {"label", TEXT_AT + 200, 0, STT_NOTYPE, 0}, {"table", TEXT_AT + 250, 8, STT_OBJECT, 0},
            {"resolver", TEXT_AT + 300, 10, STT_GNU_IFUNC, STB_GLOBAL},
            FUNCTION("copy@@V2", TEXT_AT + 400, 10), FUNCTION("copy@V1", TEXT_AT + 410, 10),
            FUNCTION("last", TEXT_AT + 500, 0), {"data_label", DATA_AT, 0, STT_NOTYPE, 0})};
    const struct pfl_binary *binary = load_made(*state, made);
    const struct {
        uint64_t offset;
        const char *name;
    } expected[] = {
        {0, ""},
        {PLT_AT - 1, "_init"},
        {PLT_AT, ""},
        {TEXT_AT + 9, "outer"},
        {TEXT_AT + 10, "inner"},
        {TEXT_AT + 20, "outer"},
        {TEXT_AT + 99, "inner_label"},
        {TEXT_AT + 100, ""},
        {TEXT_AT + 249, "label"},
        {TEXT_AT + 250, ""},
        {TEXT_AT + 300, "resolver"},
        {TEXT_AT + 310, ""},
        {TEXT_AT + 400, "copy"},
        {TEXT_AT + 410, "copy"},
        {DATA_AT - 1, "last"},
        {DATA_AT, ""},
        {UINT64_MAX, ""},
    };
    struct pfl_symbol symbol;
    assert_true(pfl_binary_find(binary, TEXT_AT + 400, &symbol));
    assert_string_equal(symbol.version, "@V2");
    assert_true(pfl_binary_find(binary, TEXT_AT + 410, &symbol));
    assert_string_equal(symbol.version, "V1");
    assert_true(pfl_binary_find(binary, TEXT_AT + 500, &symbol));
    assert_null(symbol.version);
    for (size_t i = 0; i < PFL_COUNT(expected); i++)
        assert_string_equal(name_at(binary, expected[i].offset), expected[i].name);
}

static void arm_marks_are_not_names(void **state)
{
    struct made_elf made = {.machine = EM_ARM,
                            .is_32_bit = true,
                            .symtab = SYMBOLS(FUNCTION("thumb", TEXT_AT + 1, 16),
                                              {"$t", TEXT_AT, 0, STT_NOTYPE, 0},
                                              {"$d", TEXT_AT + 8, 0, STT_NOTYPE, 0})};
    const struct pfl_binary *binary = load_made(*state, made);
    assert_string_equal(name_at(binary, TEXT_AT), "thumb");
    assert_string_equal(name_at(binary, TEXT_AT + 15), "thumb");
    assert_string_equal(name_at(binary, TEXT_AT + 16), "");
}

static void aliases_are_chosen_as_perf_chooses(void **state)
{
    const struct made_symbol winner_and_loser[][2] = {
        {{"local", TEXT_AT, 8, STT_FUNC, STB_LOCAL}, {"weak_one", TEXT_AT, 8, STT_FUNC, STB_WEAK}},
        {FUNCTION("__global", TEXT_AT, 8), {"local_one", TEXT_AT, 8, STT_FUNC, STB_LOCAL}},
        {FUNCTION("_read", TEXT_AT, 8), FUNCTION("__libc_read", TEXT_AT, 8)},
        {FUNCTION("open64", TEXT_AT, 8), FUNCTION("open", TEXT_AT, 8)},
        {FUNCTION("sys_read", TEXT_AT, 8), FUNCTION("SyS_read", TEXT_AT, 8)},
        {FUNCTION("_Z6longerv", TEXT_AT, 8), FUNCTION("_Z5shortiiiiiiii", TEXT_AT, 8)},
        {FUNCTION("sized", TEXT_AT, 8), FUNCTION("empty_function", TEXT_AT, 0)},
        {FUNCTION("a", TEXT_AT, 8), FUNCTION("ends_too_soon", TEXT_AT, 4)},
    };
    for (size_t i = 0; i < PFL_COUNT(winner_and_loser); i++) {
        const struct made_symbol *pair = winner_and_loser[i];
        for (int first = 0; first < 2; first++) {
            struct made_elf made = {.symtab = SYMBOLS(pair[first], pair[!first])};
            assert_string_equal(name_at(load_made(*state, made), TEXT_AT + 4), pair[0].name);
        }
    }
}

static void the_table_agrees_with_a_linear_search(void **state)
{
    (void)state;
    struct random random = {1};
    for (unsigned shift = 0; shift < 52; shift += 3) {
        struct pfl_symbol_entry added[300];
        struct pfl_symbols table = {0};
        for (size_t i = 0; i < PFL_COUNT(added); i++) {
            uint64_t start = random_below(&random, 4096);
            start += (uint64_t)random_below(&random, 4096) << shift;
            added[i] = (struct pfl_symbol_entry){start, "f", 1 + random_below(&random, 200),
                                                 .is_sized = true};
            assert_true(pfl_symbols_add(&table, added[i]));
        }
        assert_true(pfl_symbols_finish(&table));
        for (size_t probe = 0; probe < 1000; probe++) {
            uint64_t address = added[probe % PFL_COUNT(added)].start + random_below(&random, 250);
            uint64_t expected = UINT64_MAX;
            for (size_t i = 0; i < PFL_COUNT(added); i++)
                if (address - added[i].start < added[i].size)
                    expected = PFL_MIN(expected, address - added[i].start);
            const struct pfl_symbol_entry *found = pfl_symbols_find(&table, address);
            assert_int_equal(found ? address - found->start : UINT64_MAX, expected);
        }
        pfl_symbols_free(&table);
    }
}

static void damaged_files_are_results(void **state)
{
    struct scene *scene = *state;
    struct made_elf made = {.build_id = "id", .symtab = SYMBOLS(FUNCTION("f", TEXT_AT, 8))};
    struct random random = {2};
    for (int round = 0; round < 500; round++) {
        struct pfl_module module = {PFL_MODULE_FILE, scene_write_elf(scene, "program", made),
                                    .name = "program"};
        int fd = open(module.path, O_WRONLY);
        off_t size = lseek(fd, 0, SEEK_END);
        for (int i = 0; i < 8; i++) {
            /* Headers and tables lie at the start of a page. */
            off_t page = random_below(&random, (size_t)size / SECTION_SIZE + 1);
            off_t at = page * SECTION_SIZE + random_below(&random, i % 2 ? 64 : 512);
            uint8_t byte = (uint8_t)random_u64(&random);
            assert_int_equal(pwrite(fd, &byte, 1, at), 1);
        }
        if (round % 10 == 0)
            assert_int_equal(ftruncate(fd, random_below(&random, (size_t)size)), 0);
        close(fd);
        scene_reopen(scene);
        const struct pfl_binary *binary =
            pfl_symbolizer_load(scene->symbolizer, &module, NULL, NULL);
        assert_non_null(binary);
        if (*name_at(binary, TEXT_AT))
            assert_null(pfl_binary_problem(binary));
    }
}

static void check_linker(struct scene *scene, const char *linker)
{
    for (int is_pie = 0; is_pie < 2; is_pie++) {
        const char *path = pfl_arena_format(&scene->arena, PROGRAMS "/program-%s-%s", linker,
                                            is_pie ? "pie" : "no-pie");
        if (access(path, X_OK) != 0)
            skip();
        const struct pfl_binary *binary = load_path(scene, path);
        /* NOLINTNEXTLINE(cert-env33-c): the program is the build's own. */
        FILE *output = popen(pfl_arena_format(&scene->arena, "'%s'", path), "r");
        char name[32];
        uint64_t offset;
        int count = 0;
        /* NOLINTNEXTLINE(cert-err34-c): a wrong number fails the test. */
        for (; fscanf(output, "%31s %" SCNx64, name, &offset) == 2; count++) {
            struct pfl_symbol symbol;
            assert_true(pfl_binary_find(binary, offset + 4, &symbol));
            assert_string_equal(symbol.name, name);
            assert_int_equal(symbol.start, offset);
        }
        assert_int_equal(pclose(output), 0);
        assert_int_equal(count, 2);
    }
}

#define LINKER_TEST(linker)                      \
    static void linked_by_##linker(void **state) \
    {                                            \
        check_linker(*state, #linker);           \
    }
LINKER_TEST(bfd)
LINKER_TEST(gold)
LINKER_TEST(lld)
LINKER_TEST(mold)

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCENE_TEST(every_class_and_byte_order_is_read),
        SCENE_TEST(a_symbol_covers_no_more_than_is_its_own),
        SCENE_TEST(arm_marks_are_not_names),
        SCENE_TEST(aliases_are_chosen_as_perf_chooses),
        cmocka_unit_test(the_table_agrees_with_a_linear_search),
        SCENE_TEST(damaged_files_are_results),
        SCENE_TEST(linked_by_bfd),
        SCENE_TEST(linked_by_gold),
        SCENE_TEST(linked_by_lld),
        SCENE_TEST(linked_by_mold),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
