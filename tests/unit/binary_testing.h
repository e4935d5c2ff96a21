/* For the tests of names: a scratch folder, a symbolizer, and ELF files made to order. */
#ifndef TESTS_BINARY_TESTING_H
#define TESTS_BINARY_TESTING_H

#include "testing.h"

#include "base/arena.h"

#include <perflens/binary.h>

#include <elf.h>

struct scene {
    const char *folder;
    struct pfl_arena arena;
    struct pfl_symbolizer_options options; /* the cache is "cache" in the folder */
    struct pfl_origin origin;
    struct pfl_symbolizer *symbolizer;
};

int scene_set_up(void **state);
int scene_tear_down(void **state);
#define SCENE_TEST(test) cmocka_unit_test_setup_teardown(test, scene_set_up, scene_tear_down)

/* A path in the folder. The folders that lead to it are made. */
const char *scene_path(struct scene *scene, const char *name);
const char *scene_write_text(struct scene *scene, const char *name, const char *text);

/* Replaces the symbolizer by one with the scene's present options and origin. */
void scene_reopen(struct scene *scene);
/* Reopens, loads, and checks the status. */
const struct pfl_binary *scene_load(struct scene *scene, const struct pfl_module *module,
                                    const struct pfl_module *kernel, enum pfl_binary_status status);

/* "" where there is no name. */
const char *name_at(const struct pfl_binary *binary, uint64_t offset);

/* Sections of a made file. Its addresses are its file offsets plus IMAGE_BASE, or count from their
 * section's start if it is relocatable. */
enum {
    INIT = 1,
    PLT,
    TEXT,
    DATA,
};
enum {
    IMAGE_BASE = 0x400000,
    SECTION_SIZE = 0x1000,
    INIT_AT = INIT * SECTION_SIZE,
    PLT_AT = PLT * SECTION_SIZE,
    TEXT_AT = TEXT * SECTION_SIZE,
    DATA_AT = DATA * SECTION_SIZE,
};

struct made_symbol {
    const char *name; /* NULL ends a list */
    uint32_t offset, size;
    uint8_t type, binding;
};
#define SYMBOLS(...) ((const struct made_symbol[]){__VA_ARGS__, {0}})
#define FUNCTION(name, offset, size)             \
    {                                            \
        name, offset, size, STT_FUNC, STB_GLOBAL \
    }

struct made_elf {
    uint16_t machine; /* x86-64 by default */
    bool is_32_bit, is_big_endian, is_relocatable, is_debug_only, lacks_plt;
    const char *build_id; /* the id's bytes are this text's */
    const struct made_symbol *symtab, *dynsym;
};

/* Writes over the file in place, if there is one. */
const char *scene_write_elf(struct scene *scene, const char *name, struct made_elf made);

struct pfl_build_id build_id_of(const char *text);

#endif
