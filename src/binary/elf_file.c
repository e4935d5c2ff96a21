#include "binary/elf_file.h"

#include "base/bytes.h"
#include "base/error.h"
#include "binary/build_id.h"

#include <elfutils/libdw.h>
#include <fcntl.h>
#include <gelf.h>
#include <limits.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <unistd.h>

/* The addresses of a section whose symbols we want; empty for the others. */
struct code_range {
    uint64_t start, size;
};

struct sections {
    PFL_VECTOR(struct code_range) code; /* by section index */
    Elf_Scn *symtab, *dynsym;
};

/* libelf's error numbers are private, so errno has to tell its lack of memory from a bad file. */
static int libelf_failure(void)
{
    return errno == ENOMEM ? PFL_NO_MEMORY : PFL_MALFORMED;
}

static int note_build_id(struct pfl_elf_file *file, const Elf_Data *notes)
{
    if (!notes)
        return libelf_failure();
    struct pfl_bytes bytes = {notes->d_buf, notes->d_size};
    file->build_id = pfl_build_id_in_notes(bytes, notes->d_type == ELF_T_NHDR8 ? 8 : 4);
    return 0;
}

static bool is_code(const GElf_Shdr *header)
{
    return (header->sh_flags & SHF_ALLOC) && (header->sh_flags & SHF_EXECINSTR) && header->sh_size;
}

/* The kernel lays out a module's code sections in their order, the init sections apart. So only
 * the first is known to lie at the recorded address; on s390, perf records that of .text. */
static bool starts_kernel_module(const struct pfl_elf_file *file, const char *name,
                                 bool *start_is_taken)
{
    if (!name || pfl_starts_with(name, ".init"))
        return false;
    bool is_first = !*start_is_taken;
    *start_is_taken = true;
    return strcmp(name, ".text") == 0 && (is_first || file->machine == EM_S390);
}

static int read_sections(struct pfl_elf_file *file, struct sections *sections)
{
    size_t count, names;
    if (elf_getshdrnum(file->elf, &count) != 0)
        return libelf_failure();
    if (elf_getshdrstrndx(file->elf, &names) != 0)
        names = SHN_UNDEF;
    bool start_is_taken = false;
    for (size_t i = 0; i < count; i++) {
        Elf_Scn *section = elf_getscn(file->elf, i);
        GElf_Shdr header;
        if (!gelf_getshdr(section, &header))
            return libelf_failure();
        const char *name = elf_strptr(file->elf, names, header.sh_name);
        struct pfl_elf_section place = {name, header.sh_offset, header.sh_size, header.sh_addr,
                                        (header.sh_flags & SHF_COMPRESSED) != 0};
        if (name && header.sh_size && header.sh_type != SHT_NOBITS &&
            !PFL_VECTOR_PUSH(&file->sections, place))
            return PFL_NO_MEMORY;

        struct code_range range = {0};
        if (is_code(&header)) {
            file->is_debug_only |= header.sh_type == SHT_NOBITS;
            if (!file->code_start || header.sh_addr < file->code_start)
                file->code_start = header.sh_addr;
            if (!file->is_relocatable)
                range = (struct code_range){header.sh_addr, header.sh_size};
            else if (starts_kernel_module(file, name, &start_is_taken))
                range = (struct code_range){0, header.sh_size};
        }
        if (!PFL_VECTOR_PUSH(&sections->code, range))
            return PFL_NO_MEMORY;

        if (header.sh_type == SHT_SYMTAB) {
            sections->symtab = section;
        } else if (header.sh_type == SHT_DYNSYM) {
            sections->dynsym = section;
        } else if (header.sh_type == SHT_NOTE && !file->build_id.size) {
            int status = note_build_id(file, elf_getdata(section, NULL));
            if (status < 0)
                return status;
        }
    }
    return 0;
}

static int read_segments(struct pfl_elf_file *file, bool has_sections)
{
    size_t count;
    if (elf_getphdrnum(file->elf, &count) != 0 || count > INT_MAX)
        return libelf_failure();
    for (int i = 0; i < (int)count; i++) {
        GElf_Phdr header;
        if (!gelf_getphdr(file->elf, i, &header))
            return libelf_failure();
        if (header.p_type == PT_LOAD) {
            struct pfl_segment segment = {header.p_offset, header.p_filesz, header.p_vaddr};
            if (!PFL_VECTOR_PUSH(&file->segments, segment))
                return PFL_NO_MEMORY;
        } else if (header.p_type == PT_NOTE && !has_sections && !file->build_id.size) {
            Elf_Type type = header.p_align == 8 ? ELF_T_NHDR8 : ELF_T_NHDR;
            int status = note_build_id(file, elf_getdata_rawchunk(file->elf, (off_t)header.p_offset,
                                                                  (size_t)header.p_filesz, type));
            if (status < 0)
                return status;
        }
    }
    return 0;
}

/* Ends every name at its "@VERSION", and the last one at the end of the table. False when memory
 * runs out. */
static bool terminate_names(struct pfl_symbols *symbols, char *names, size_t size)
{
    char *last = names + size - 1;
    *last = '\0';
    for (char *at = names; (at = memchr(at, '@', (size_t)(last - at))); at += strlen(at)) {
        *at++ = '\0';
        if (!PFL_VECTOR_PUSH(&symbols->versions, at))
            return false;
    }
    return true;
}

/* Mapping symbols such as "$x" mark the kind of instruction, and ".L" labels serve relocations. */
static bool is_assembler_mark(uint16_t machine, const char *name)
{
    bool has_mapping_symbols = machine == EM_ARM || machine == EM_AARCH64 || machine == EM_RISCV;
    return (has_mapping_symbols && name[0] == '$') || pfl_starts_with(name, ".L");
}

static bool names_code(const GElf_Sym *symbol)
{
    unsigned type = GELF_ST_TYPE(symbol->st_info);
    unsigned visibility = GELF_ST_VISIBILITY(symbol->st_other);
    return type == STT_FUNC || type == STT_GNU_IFUNC ||
           (type == STT_NOTYPE && visibility != STV_HIDDEN && visibility != STV_INTERNAL);
}

static enum pfl_binding binding_of(const GElf_Sym *symbol)
{
    switch (GELF_ST_BIND(symbol->st_info)) {
    case STB_GLOBAL:
        return PFL_BINDING_GLOBAL;
    case STB_WEAK:
        return PFL_BINDING_WEAK;
    default:
        return PFL_BINDING_LOCAL;
    }
}

/* False when memory runs out. */
static bool add_symbol(struct pfl_elf_file *file, const GElf_Sym *symbol, const char *name,
                       struct code_range section)
{
    uint64_t start = symbol->st_value;
    if (GELF_ST_TYPE(symbol->st_info) == STT_NOTYPE) {
        if (is_assembler_mark(file->machine, name))
            return true;
    } else if (file->machine == EM_ARM && names_code(symbol)) {
        start &= ~(uint64_t)1; /* the Thumb bit */
    }
    if (start - section.start >= section.size)
        return true;

    uint64_t size = PFL_MIN(section.size - (start - section.start), UINT32_MAX);
    if (symbol->st_size)
        size = PFL_MIN(size, symbol->st_size);
    struct pfl_symbol_entry entry = {
        .start = start,
        .name = name,
        .size = names_code(symbol) ? (uint32_t)size : 0,
        .is_sized = symbol->st_size != 0,
        .binding = binding_of(symbol) & 3,
    };
    return pfl_symbols_add(&file->symbols, entry);
}

static int read_symbols(struct pfl_elf_file *file, const struct sections *sections, Elf_Scn *table)
{
    if (!table)
        return 0;
    GElf_Shdr header;
    Elf_Data *symbols = elf_getdata(table, NULL);
    if (!symbols || !gelf_getshdr(table, &header))
        return libelf_failure();
    Elf_Data *names = elf_getdata(elf_getscn(file->elf, header.sh_link), NULL);
    if (!names || !names->d_buf || !names->d_size)
        return libelf_failure();
    if (!terminate_names(&file->symbols, names->d_buf, names->d_size))
        return PFL_NO_MEMORY;

    size_t count = symbols->d_size / gelf_fsize(file->elf, ELF_T_SYM, 1, EV_CURRENT);
    if (!PFL_VECTOR_RESERVE(&file->symbols.entries, file->symbols.entries.count + count))
        return PFL_NO_MEMORY;
    GElf_Sym symbol;
    for (int i = 0; i < INT_MAX && gelf_getsym(symbols, i, &symbol); i++) {
        if (!symbol.st_name || symbol.st_name >= names->d_size ||
            symbol.st_shndx >= PFL_MIN(sections->code.count, SHN_LORESERVE))
            continue;
        const char *name = (const char *)names->d_buf + symbol.st_name;
        if (!add_symbol(file, &symbol, name, sections->code.items[symbol.st_shndx]))
            return PFL_NO_MEMORY;
    }
    return 0;
}

static int read_contents(struct pfl_elf_file *file, struct sections *sections)
{
    GElf_Ehdr header;
    if (!gelf_getehdr(file->elf, &header))
        return libelf_failure();
    file->machine = header.e_machine;
    file->word_size = header.e_ident[EI_CLASS] == ELFCLASS64 ? 8 : 4;
    file->swap = (header.e_ident[EI_DATA] == ELFDATA2MSB) != (PFL_NATIVE_ENDIAN == PFL_BIG_ENDIAN);
    file->is_relocatable = header.e_type == ET_REL;

    int status = read_sections(file, sections);
    if (status == 0)
        status = read_segments(file, sections->code.count != 0);
    if (status == 0)
        status = read_symbols(file, sections, sections->symtab);
    if (status == 0)
        status = read_symbols(file, sections, sections->dynsym);
    if (status == 0 && !pfl_symbols_finish(&file->symbols))
        status = PFL_NO_MEMORY;
    file->has_symtab = sections->symtab != NULL;
    /* A relocatable file's DWARF has no addresses until it is relocated. */
    file->has_dwarf = !file->is_relocatable && pfl_elf_file_debug_section(file, "info");
    return status;
}

static int read_file(struct pfl_elf_file *file)
{
    struct sections sections = {0};
    file->lazy = calloc(1, sizeof *file->lazy);
    int status = file->lazy ? read_contents(file, &sections) : PFL_NO_MEMORY;
    free(sections.code.items);
    return status;
}

/* An open file stays readable when it is deleted or its container ends. But a recording may have
 * thousands, and most descriptors are for the rest of the program. */
static bool may_keep(int fd)
{
    struct rlimit limit;
    return getrlimit(RLIMIT_NOFILE, &limit) == 0 && (rlim_t)fd < limit.rlim_cur / 4;
}

/* libelf cannot reopen a file, so it has to read now what an unwinder will ask it for. */
static void load_unwind_sections(Elf *elf)
{
    size_t names;
    if (elf_getshdrstrndx(elf, &names) != 0)
        return;
    GElf_Shdr header;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
        const char *name =
            gelf_getshdr(section, &header) ? elf_strptr(elf, names, header.sh_name) : NULL;
        if (name && strstr(name, "_frame"))
            elf_getdata(section, NULL);
    }
}

int pfl_elf_file_read(struct pfl_elf_file *file, int fd, const char *path, struct pfl_error *err)
{
    *file = (struct pfl_elf_file){.path = path, .fd = -1};
    if (fstat(fd, &file->status) != 0)
        return pfl_fail_system(err, "cannot read %s", path);
    file->size = (uint64_t)file->status.st_size;
    file->fd = may_keep(fd) ? fcntl(fd, F_DUPFD_CLOEXEC, 0) : -1;
    errno = 0;
    file->elf = elf_begin(file->fd >= 0 ? file->fd : fd, ELF_C_READ, NULL);
    int status = read_file(file);
    if (status == 0 && file->fd < 0) {
        load_unwind_sections(file->elf);
        elf_cntl(file->elf, ELF_C_FDDONE);
    }
    if (status != PFL_NO_MEMORY && pfl_elf_file_check(file, fd, errno, err) < 0)
        status = PFL_SYSTEM;
    if (status < 0 && !file->elf && file->fd >= 0)
        close(file->fd);
    if (status < 0)
        pfl_elf_file_free(file);
    return status;
}

int pfl_elf_file_read_image(struct pfl_elf_file *file, char *image, size_t size)
{
    errno = 0;
    *file = (struct pfl_elf_file){.elf = elf_memory(image, size),
                                  .image = image,
                                  .path = "an ELF image",
                                  .fd = -1,
                                  .size = size};
    int status = read_file(file);
    if (status < 0)
        pfl_elf_file_free(file);
    return status;
}

/* NOLINTNEXTLINE(misc-no-recursion): MiniDebugInfo is not sought within MiniDebugInfo. */
void pfl_elf_file_free(struct pfl_elf_file *file)
{
    if (file->lazy) {
        dwarf_end(file->lazy->libdw);
        pfl_elf_file_free(&file->lazy->mini_debug);
        free(file->lazy->mini_debug_image);
    }
    if (file->elf && file->fd >= 0)
        close(file->fd);
    elf_end(file->elf);
    free(file->lazy);
    free(file->sections.items);
    free(file->segments.items);
    pfl_symbols_free(&file->symbols);
    pfl_symbols_free(&file->stubs);
    *file = (struct pfl_elf_file){0};
}
