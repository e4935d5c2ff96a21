#include "binary/plt.h"

#include "base/table.h"
#include "binary/section.h"

#include <stdlib.h>

enum {
    RELOCATION_SIZE = sizeof(Elf64_Rela),
    LONGEST_NAME = 8 << 10,
};

struct stub {
    uint64_t address;
    uint32_t size;
    bool is_by_index;
    uint64_t target; /* the address of a GOT slot, or an index into .rela.plt */
};

struct slot {
    uint64_t key; /* its address */
    const char *name;
};

struct naming {
    struct pfl_elf_file *file;
    struct pfl_arena *arena;
    PFL_VECTOR(struct stub) stubs;
    struct pfl_table slots;
    size_t unnamed_slots;
    uint64_t room_for_names;
    struct pfl_section plt_relocations, other_relocations, symbols, strings;
    bool out_of_memory;
};

/* Instructions are little-endian on both machines. */
static uint64_t word_at(const uint8_t *code)
{
    return pfl_load(code, 4, PFL_NATIVE_ENDIAN == PFL_BIG_ENDIAN);
}

static void add_stub(struct naming *naming, struct stub stub)
{
    naming->out_of_memory |= !PFL_VECTOR_PUSH(&naming->stubs, stub);
}

/* A stub is [endbr64] [bnd] jmp *slot(%rip). Where that is in .plt.sec, the half in .plt that binds
 * it is endbr64; push $index. mold's begin with [endbr64] mov $index, %r11d. The header begins with
 * another kind of push. */
static bool decode_x86_stub(const uint8_t code[16], struct stub *stub)
{
    size_t at = memcmp(code, "\xf3\x0f\x1e\xfa", 4) == 0 ? 4 : 0;
    bool is_push = at && code[at] == 0x68, is_mov = memcmp(code + at, "\x41\xbb", 2) == 0;
    if (is_push || is_mov) {
        *stub = (struct stub){stub->address, 16, true, word_at(code + at + (is_push ? 1 : 2))};
        return true;
    }
    at += code[at] == 0xf2;
    if (memcmp(code + at, "\xff\x25", 2) != 0)
        return false;
    stub->target = stub->address + at + 6 + (uint64_t)pfl_sign_extend(word_at(code + at + 2), 4);
    /* Stubs that need no binding may be packed into 8 bytes. Then a nop or the next one follows. */
    if (at < 4 && code[at + 6] != 0x68 && (code[7] == 0x90 || memcmp(code + 8, "\xff\x25", 2) == 0))
        stub->size = 8;
    return true;
}

static void find_x86_stubs(struct naming *naming, const uint8_t *code,
                           const struct pfl_elf_section *place)
{
    for (uint64_t at = 0; at + 8 <= place->size;) {
        uint8_t padded[16] = {0};
        memcpy(padded, code + at, (size_t)PFL_MIN(sizeof padded, place->size - at));
        struct stub stub = {.address = place->address + at, .size = 16};
        bool is_stub = decode_x86_stub(padded, &stub);
        stub.size = (uint32_t)PFL_MIN(stub.size, place->size - at);
        if (is_stub)
            add_stub(naming, stub);
        at += stub.size;
    }
}

/* A stub is [bti c] adrp x16, page; ldr x17, [x16, offset], and on to br x17. So is the header, but
 * its slot has no relocation. */
static void find_aarch64_stubs(struct naming *naming, const uint8_t *code,
                               const struct pfl_elf_section *place)
{
    const uint64_t bti_c = 0xd503245f, br_x17 = 0xd61f0220;
    for (uint64_t at = 0; at + 12 <= place->size; at += 4) {
        uint64_t adrp = word_at(code + at), ldr = word_at(code + at + 4);
        if ((adrp & 0x9f00001f) != 0x90000010 || (ldr & 0xffc003ff) != 0xf9400211)
            continue;
        uint64_t start = at && word_at(code + at - 4) == bti_c ? at - 4 : at, end = at + 12;
        while (end < at + 20 && end + 4 <= place->size && word_at(code + end - 4) != br_x17)
            end += 4;
        uint64_t pages = (adrp >> 5 & 0x7ffff) << 2 | (adrp >> 29 & 3); /* 21 bits, signed */
        uint64_t page = ((place->address + at) >> 12) + (pages ^ 1 << 20) - (1 << 20);
        add_stub(naming, (struct stub){place->address + start, (uint32_t)(end - start),
                                       .target = (page << 12) + (ldr >> 10 & 0xfff) * 8});
    }
}

static void open_section(struct naming *naming, struct pfl_section *section, const char *name)
{
    naming->out_of_memory |=
        pfl_section_open(section, naming->file, pfl_elf_file_section(naming->file, name)) ==
        PFL_NO_MEMORY;
}

static void find_stubs(struct naming *naming, const char *name)
{
    const struct pfl_elf_section *place = pfl_elf_file_section(naming->file, name);
    struct pfl_section section;
    open_section(naming, &section, name);
    const uint8_t *code =
        place && !place->is_compressed ? pfl_section_load(&section, 0, place->size) : NULL;
    if (code && naming->file->machine == EM_X86_64)
        find_x86_stubs(naming, code, place);
    else if (code)
        find_aarch64_stubs(naming, code, place);
    pfl_section_close(&section);
}

static uint64_t number_at(struct pfl_section *section, uint64_t offset, size_t size)
{
    struct pfl_cursor cursor = pfl_cursor_at(section, offset);
    return pfl_cursor_number(&cursor, size);
}

/* A relocation without a symbol calls a resolver, which bears the name of its ifunc. */
static const char *target_name(struct naming *naming, struct pfl_section *relocations, uint64_t at)
{
    uint64_t info = number_at(relocations, at + offsetof(Elf64_Rela, r_info), 8);
    if (ELF64_R_SYM(info)) {
        uint64_t name = number_at(&naming->symbols, ELF64_R_SYM(info) * sizeof(Elf64_Sym), 4);
        struct pfl_cursor cursor = pfl_cursor_at(&naming->strings, name);
        return pfl_cursor_string(&cursor);
    }
    uint64_t address = number_at(relocations, at + offsetof(Elf64_Rela, r_addend), 8);
    const struct pfl_symbol_entry *resolver = pfl_symbols_find(&naming->file->symbols, address);
    return resolver && resolver->start == address ? resolver->name : NULL;
}

/* NULL if memory runs out. */
static const char *stub_name(struct pfl_arena *arena, const char *target, size_t length)
{
    static const char suffix[] = "@plt";
    char *name = pfl_arena_zeroed(arena, 1, length + sizeof suffix);
    if (name)
        memcpy(mempcpy(name, target, length), suffix, sizeof suffix);
    return name;
}

/* Backwards, since the many relative relocations come first and need not be read. */
static void name_slots(struct naming *naming, struct pfl_section *relocations)
{
    for (uint64_t i = relocations->size / RELOCATION_SIZE; i-- && naming->unnamed_slots;) {
        uint64_t address = number_at(relocations, i * RELOCATION_SIZE, 8);
        struct slot *slot = PFL_TABLE_FIND(&naming->slots, struct slot, &address);
        if (!slot || slot->name)
            continue;
        naming->unnamed_slots--;
        const char *name = target_name(naming, relocations, i * RELOCATION_SIZE);
        size_t length = name ? strnlen(name, LONGEST_NAME) : 0;
        if (length && length < PFL_MIN(LONGEST_NAME, naming->room_for_names)) {
            naming->room_for_names -= length;
            slot->name = stub_name(naming->arena, name, length);
            naming->out_of_memory |= !slot->name;
        }
    }
}

static void name_stubs(struct naming *naming)
{
    open_section(naming, &naming->plt_relocations, ".rela.plt");
    open_section(naming, &naming->other_relocations, ".rela.dyn");
    open_section(naming, &naming->symbols, ".dynsym");
    open_section(naming, &naming->strings, ".dynstr");
    for (size_t i = 0; i < naming->stubs.count; i++) {
        struct stub *stub = &naming->stubs.items[i];
        if (stub->is_by_index)
            stub->target = number_at(&naming->plt_relocations, stub->target * RELOCATION_SIZE, 8);
        naming->out_of_memory |= !PFL_TABLE_GET(&naming->slots, struct slot, &stub->target);
    }
    naming->unnamed_slots = naming->slots.count;
    name_slots(naming, &naming->plt_relocations);
    name_slots(naming, &naming->other_relocations);

    for (size_t i = 0; i < naming->stubs.count; i++) {
        const struct stub *stub = &naming->stubs.items[i];
        const struct slot *slot = PFL_TABLE_FIND(&naming->slots, struct slot, &stub->target);
        if (slot && slot->name) {
            struct pfl_symbol_entry entry = {stub->address, slot->name, stub->size,
                                             .is_sized = true};
            naming->out_of_memory |= !pfl_symbols_add(&naming->file->stubs, entry);
        }
    }
}

bool pfl_name_plt_stubs(struct pfl_elf_file *file, struct pfl_arena *arena)
{
    static const char *const section_names[] = {".plt", ".plt.sec", ".plt.got", ".iplt"};
    if (file->word_size != 8 || (file->machine != EM_X86_64 && file->machine != EM_AARCH64))
        return true;
    struct naming naming = {file, arena, .room_for_names = 2 * file->size};
    for (size_t i = 0; i < PFL_COUNT(section_names); i++)
        find_stubs(&naming, section_names[i]);
    if (naming.stubs.count)
        name_stubs(&naming);

    free(naming.stubs.items);
    pfl_table_free(&naming.slots);
    pfl_section_close(&naming.plt_relocations);
    pfl_section_close(&naming.other_relocations);
    pfl_section_close(&naming.symbols);
    pfl_section_close(&naming.strings);
    return !naming.out_of_memory && pfl_symbols_finish(&file->stubs);
}
