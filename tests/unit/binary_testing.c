#include "binary_testing.h"

#include "base/buffer.h"
#include "binary/build_id.h"

#include <fcntl.h>
#include <ftw.h>
#include <gelf.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

int scene_set_up(void **state)
{
    struct scene *scene = calloc(1, sizeof *scene);
    assert_non_null(scene);
    unsetenv("DEBUGINFOD_URLS");
    const char *parent = getenv("TMPDIR") ? getenv("TMPDIR") : "/tmp";
    scene->folder = mkdtemp(pfl_arena_format(&scene->arena, "%s/perflens-XXXXXX", parent));
    assert_non_null(scene->folder);
    scene->options.size = sizeof scene->options;
    scene->options.build_id_cache = scene_path(scene, "cache");
    *state = scene;
    return 0;
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *place)
{
    (void)status, (void)type, (void)place;
    return remove(path);
}

int scene_tear_down(void **state)
{
    struct scene *scene = *state;
    pfl_symbolizer_close(scene->symbolizer);
    int status = nftw(scene->folder, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
    pfl_arena_free(&scene->arena);
    free(scene);
    return status;
}

const char *scene_path(struct scene *scene, const char *name)
{
    char *path = pfl_arena_format(&scene->arena, "%s/%s", scene->folder, name);
    for (char *slash = path + strlen(scene->folder); (slash = strchr(slash + 1, '/'));) {
        *slash = '\0';
        mkdir(path, 0700);
        *slash = '/';
    }
    return path;
}

const char *scene_write_text(struct scene *scene, const char *name, const char *text)
{
    const char *path = scene_path(scene, name);
    FILE *file = fopen(path, "w");
    assert_non_null(file);
    fputs(text, file);
    assert_int_equal(fclose(file), 0);
    return path;
}

void scene_reopen(struct scene *scene)
{
    pfl_symbolizer_close(scene->symbolizer);
    scene->symbolizer = pfl_symbolizer_open(&scene->options, &scene->origin, NULL);
    assert_non_null(scene->symbolizer);
}

const struct pfl_binary *scene_load(struct scene *scene, const struct pfl_module *module,
                                    const struct pfl_module *kernel, enum pfl_binary_status status)
{
    scene_reopen(scene);
    const struct pfl_binary *binary = pfl_symbolizer_load(scene->symbolizer, module, kernel, NULL);
    assert_non_null(binary);
    const char *problem = pfl_binary_problem(binary);
    if (pfl_binary_status(binary) != status)
        fail_msg("status %d, not %d: %s", pfl_binary_status(binary), status,
                 problem ? problem : "no problem");
    if (status != PFL_BINARY_VERIFIED && status != PFL_BINARY_UNVERIFIED)
        assert_non_null(problem);
    return binary;
}

const char *name_at(const struct pfl_binary *binary, uint64_t offset)
{
    struct pfl_symbol symbol;
    return pfl_binary_find(binary, offset, &symbol) ? symbol.name : "";
}

struct pfl_build_id build_id_of(const char *text)
{
    return pfl_build_id_cut((struct pfl_bytes){(const uint8_t *)text, strlen(text)});
}

struct elf_writer {
    struct pfl_arena *arena;
    const struct made_elf *made;
    Elf *elf;
    uint64_t next_offset;
    struct pfl_buffer strings;
};

/* All tables share one string table, the first section after the loaded ones. */
enum {
    STRINGS = DATA + 1,
};

static uint32_t add_string(struct elf_writer *writer, const char *text)
{
    uint32_t offset = (uint32_t)writer->strings.size;
    pfl_buffer_add(&writer->strings, text, strlen(text) + 1);
    return offset;
}

/* Each section gets a page of the file, and zeroed contents. */
static Elf_Data *add_section(struct elf_writer *writer, const char *name, GElf_Shdr header,
                             Elf_Type type)
{
    assert_true(header.sh_size <= SECTION_SIZE);
    Elf_Scn *section = elf_newscn(writer->elf);
    header.sh_name = add_string(writer, name);
    header.sh_offset = writer->next_offset += SECTION_SIZE;
    header.sh_addralign = 4;
    if (header.sh_flags && !writer->made->is_relocatable)
        header.sh_addr = IMAGE_BASE + header.sh_offset;
    assert_true(gelf_update_shdr(section, &header));
    Elf_Data *data = elf_newdata(section);
    data->d_buf = pfl_arena_zeroed(writer->arena, 1, SECTION_SIZE);
    data->d_size = (size_t)header.sh_size;
    data->d_type = type;
    return data;
}

static void add_loaded_section(struct elf_writer *writer, const char *name, uint64_t flags)
{
    GElf_Shdr header = {.sh_type = writer->made->is_debug_only ? SHT_NOBITS : SHT_PROGBITS,
                        .sh_flags = SHF_ALLOC | flags,
                        .sh_size = SECTION_SIZE};
    add_section(writer, name, header, ELF_T_BYTE);
}

static void add_symbols(struct elf_writer *writer, uint32_t type, const struct made_symbol *symbols)
{
    size_t count = 0, entry_size = gelf_fsize(writer->elf, ELF_T_SYM, 1, EV_CURRENT);
    while (symbols[count].name)
        count++;
    GElf_Shdr header = {.sh_type = type,
                        .sh_size = (count + 1) * entry_size,
                        .sh_link = STRINGS,
                        .sh_entsize = entry_size};
    Elf_Data *data =
        add_section(writer, type == SHT_SYMTAB ? ".symtab" : ".dynsym", header, ELF_T_SYM);
    for (size_t i = 0; i < count; i++) {
        uint32_t offset = symbols[i].offset;
        GElf_Sym symbol = {
            .st_name = add_string(writer, symbols[i].name),
            .st_info = (uint8_t)GELF_ST_INFO(symbols[i].binding, symbols[i].type),
            .st_shndx = (uint16_t)(offset / SECTION_SIZE),
            .st_value = writer->made->is_relocatable ? offset % SECTION_SIZE : IMAGE_BASE + offset,
            .st_size = symbols[i].size,
        };
        assert_true(gelf_update_sym(data, (int)i + 1, &symbol));
    }
}

static void add_build_id(struct elf_writer *writer, const char *id)
{
    struct note {
        Elf32_Nhdr header;
        char name[4], id[32];
    } note = {{4, (uint32_t)strlen(id), NT_GNU_BUILD_ID}, "GNU", {0}};
    memcpy(note.id, id, strlen(id));
    GElf_Shdr header = {.sh_type = SHT_NOTE,
                        .sh_size = offsetof(struct note, id) + (strlen(id) + 3) / 4 * 4};
    memcpy(add_section(writer, ".note.gnu.build-id", header, ELF_T_NHDR)->d_buf, &note,
           sizeof note);
}

static void add_headers(struct elf_writer *writer)
{
    const struct made_elf *made = writer->made;
    GElf_Ehdr header;
    assert_non_null(gelf_getehdr(writer->elf, &header));
    header.e_ident[EI_DATA] = made->is_big_endian ? ELFDATA2MSB : ELFDATA2LSB;
    header.e_type = made->is_relocatable ? ET_REL : ET_EXEC;
    header.e_machine = made->machine ? made->machine : EM_X86_64;
    header.e_version = EV_CURRENT;
    header.e_phoff = made->is_relocatable ? 0 : sizeof header;
    header.e_shoff = writer->next_offset + SECTION_SIZE;
    header.e_shstrndx = STRINGS;
    assert_true(gelf_update_ehdr(writer->elf, &header));
    if (made->is_relocatable)
        return;
    GElf_Phdr segment = {.p_type = PT_LOAD,
                         .p_offset = made->is_debug_only ? 0 : INIT_AT,
                         .p_vaddr = IMAGE_BASE + INIT_AT,
                         .p_filesz = made->is_debug_only ? 0 : DATA * SECTION_SIZE,
                         .p_memsz = (Elf64_Xword)DATA * SECTION_SIZE};
    assert_non_null(gelf_newphdr(writer->elf, 1));
    assert_true(gelf_update_phdr(writer->elf, 0, &segment));
}

const char *scene_write_elf(struct scene *scene, const char *name, struct made_elf made)
{
    const char *path = scene_path(scene, name);
    int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC, 0600);
    elf_version(EV_CURRENT);
    struct elf_writer writer = {&scene->arena, &made, .elf = elf_begin(fd, ELF_C_WRITE, NULL)};
    assert_non_null(gelf_newehdr(writer.elf, made.is_32_bit ? ELFCLASS32 : ELFCLASS64));
    elf_flagelf(writer.elf, ELF_C_SET, ELF_F_LAYOUT);

    add_string(&writer, "");
    add_loaded_section(&writer, ".init", SHF_EXECINSTR);
    add_loaded_section(&writer, ".plt", made.lacks_plt ? 0 : SHF_EXECINSTR);
    add_loaded_section(&writer, ".text", SHF_EXECINSTR);
    add_loaded_section(&writer, ".data", SHF_WRITE);
    GElf_Shdr header = {.sh_type = SHT_STRTAB, .sh_size = SECTION_SIZE};
    Elf_Data *strings = add_section(&writer, ".strtab", header, ELF_T_BYTE);
    if (made.symtab)
        add_symbols(&writer, SHT_SYMTAB, made.symtab);
    if (made.dynsym)
        add_symbols(&writer, SHT_DYNSYM, made.dynsym);
    if (made.build_id)
        add_build_id(&writer, made.build_id);
    add_headers(&writer);
    assert_true(writer.strings.size <= SECTION_SIZE);
    memcpy(strings->d_buf, writer.strings.bytes, writer.strings.size);

    if (elf_update(writer.elf, ELF_C_WRITE) < 0)
        fail_msg("%s", elf_errmsg(-1));
    elf_end(writer.elf);
    close(fd);
    pfl_buffer_close(&writer.strings, NULL);
    return path;
}
