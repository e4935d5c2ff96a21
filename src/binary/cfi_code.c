/* Rules for the code that has no CFI: some linkers' PLT stubs, start-up code, and whatever was
 * built without unwind tables. A frame pointer that a function does not set up is its caller's, or
 * garbage, so it is followed only where the code is seen to set one up. */
#include "base/bytes.h"
#include "binary/cfi.h"

#include <gelf.h>
#include <unistd.h>

enum {
    LONGEST_PROLOGUE = 48,
    LONGEST_ENTRY_POINT = 128,
    AARCH64_PLT_HEADER_SIZE = 32,
};

struct code {
    uint8_t bytes[LONGEST_PROLOGUE];
    size_t size;
};

static struct code code_at(const struct pfl_elf_file *file, uint64_t offset, uint64_t size)
{
    struct code code = {0};
    ssize_t count =
        pread(file->fd, code.bytes, (size_t)PFL_MIN(size, sizeof code.bytes), (off_t)offset);
    code.size = (size_t)PFL_MAX(count, 0);
    return code;
}

/* Steps `at` over an instruction of `size` bytes, if it begins with `opcode`. */
static bool take(const struct code *code, size_t *at, const char *opcode, size_t size)
{
    bool found = *at + size <= code->size && !memcmp(code->bytes + *at, opcode, strlen(opcode));
    *at += found ? size : 0;
    return found;
}

/* A stub has pushed nothing up to its jump through the GOT. The PLT's header has. */
static bool is_x86_stub(const struct pfl_elf_file *file, uint64_t offset)
{
    const size_t push_size = 6;
    struct code code = code_at(file, offset - push_size, LONGEST_PROLOGUE);
    size_t at = 0;
    if (take(&code, &at, "\xff\x35", push_size)) /* push x(%rip) */
        return false;
    at = push_size;
    take(&code, &at, "\xf3\x0f\x1e\xfa", 4); /* endbr64 */
    take(&code, &at, "\x41\xbb", 6);         /* mov $x, %r11d */
    take(&code, &at, "\xf2", 1);             /* bnd */
    return take(&code, &at, "\xff\x25", 6);  /* jmp *x(%rip) */
}

static bool is_within(const struct pfl_elf_file *file, const char *name, uint64_t offset,
                      uint64_t from, uint64_t to)
{
    const struct pfl_elf_section *section = pfl_elf_file_section(file, name);
    return section && offset - section->offset >= from &&
           offset - section->offset < PFL_MIN(to, section->size);
}

static bool is_stub(const struct pfl_elf_file *file, uint64_t offset)
{
    if (file->machine == EM_X86_64)
        return is_x86_stub(file, offset);
    return is_within(file, ".plt", offset, AARCH64_PLT_HEADER_SIZE, UINT64_MAX) ||
           is_within(file, ".iplt", offset, 0, UINT64_MAX);
}

static bool sets_frame_pointer(const struct pfl_elf_file *file, const struct code *code)
{
    if (file->machine == EM_X86_64)
        return memmem(code->bytes, code->size, "\x48\x89\xe5", 3); /* mov %rsp, %rbp */
    const uint32_t add_x29_sp = 0x910003fd, immediate_bits = 0xfff << 10;
    for (size_t at = 0; at + 4 <= code->size; at += 4) {
        uint64_t word = pfl_load(code->bytes + at, 4, PFL_NATIVE_ENDIAN == PFL_BIG_ENDIAN);
        if ((word & ~immediate_bits) == add_x29_sp)
            return true;
    }
    return false;
}

/* At an x86 `ret`, the frame pointer is the caller's again. */
static bool is_at_return(const struct pfl_elf_file *file, uint64_t offset)
{
    struct code code = code_at(file, offset, 4);
    size_t at = 0;
    return take(&code, &at, file->machine == EM_X86_64 ? "\xc3" : "\xc0\x03\x5f\xd6",
                file->machine == EM_X86_64 ? 1 : 4);
}

static bool is_entry_point(const struct pfl_elf_file *file, uint64_t offset)
{
    GElf_Ehdr header;
    uint64_t address;
    return gelf_getehdr(file->elf, &header) && header.e_entry &&
           pfl_elf_file_address(file, offset, &address) &&
           address - header.e_entry < LONGEST_ENTRY_POINT;
}

/* Go and V8's built-ins have no CFI, and keep the frame pointer throughout. */
static bool keeps_frame_pointer(const struct pfl_elf_file *file, const char *function)
{
    return pfl_starts_with(function, "Builtins_") || pfl_elf_file_section(file, ".gopclntab");
}

static void set_just_called(struct pfl_cfi_rule *rule, const struct pfl_machine *machine)
{
    bool is_on_stack = machine->link == NO_REGISTER;
    rule->method = CFI_BY_RULE;
    rule->cfa = (struct cfi_value){.base = machine->sp, .offset = is_on_stack ? 8 : 0};
    rule->return_address = is_on_stack ? (struct cfi_value){.how = CFI_AT_CFA, .offset = -8}
                                       : (struct cfi_value){.base = machine->link};
}

void pfl_cfi_from_code(struct pfl_cfi_rule *rule, const struct pfl_machine *machine,
                       const struct pfl_binary *binary, uint64_t offset, bool is_call)
{
    const struct pfl_elf_file *file = pfl_binary_code_file(binary);
    struct pfl_symbol symbol;
    bool has_symbol = pfl_binary_find(binary, offset, &symbol);
    bool is_start_up = !has_symbol || pfl_starts_with(symbol.name, "_start") ||
                       pfl_starts_with(symbol.name, "_dl_start");
    if (is_start_up && is_entry_point(file, offset)) {
        rule->method = CFI_OUTERMOST;
    } else if (!is_call &&
               ((has_symbol && symbol.start == offset) || is_within(file, ".init", offset, 0, 1) ||
                is_within(file, ".fini", offset, 0, 1) || is_stub(file, offset) ||
                is_at_return(file, offset))) {
        set_just_called(rule, machine);
    } else if (keeps_frame_pointer(file, has_symbol ? symbol.name : "")) {
        rule->method = CFI_BY_FRAME_POINTER;
    } else if (has_symbol) {
        struct code prologue = code_at(file, symbol.start, offset - symbol.start);
        rule->method = sets_frame_pointer(file, &prologue) ? CFI_BY_FRAME_POINTER : CFI_NO_DATA;
    } else {
        rule->method = CFI_NO_DATA;
    }
}
