/* Rules for the code that has no CFI: some linkers' PLT stubs, start-up code, and whatever was
 * built without unwind tables. A frame pointer that a function does not set up is its caller's, or
 * garbage, so it is followed only where the code is seen to set one up. */
#include "base/bytes.h"
#include "binary/cfi.h"

#include <gelf.h>

enum {
    LONGEST_PROLOGUE = 48,
    LONGEST_ENTRY_POINT = 128,
    LONGEST_LEAF = 4096,
    AARCH64_PLT_HEADER_SIZE = 32,
};

struct code {
    uint8_t bytes[LONGEST_LEAF];
    size_t size;
};

/* `size` is at most LONGEST_LEAF. */
static struct code code_at(const struct pfl_elf_file *file, uint64_t offset, uint64_t size)
{
    struct code code;
    code.size = offset < file->size ? (size_t)PFL_MIN(size, file->size - offset) : 0;
    if (!pfl_elf_file_copy(file, code.bytes, offset, code.size))
        code.size = 0;
    return code;
}

static uint32_t aarch64_instruction(const struct code *code, size_t at)
{
    return (uint32_t)pfl_load(code->bytes + at, 4, PFL_NATIVE_ENDIAN == PFL_BIG_ENDIAN);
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
        if ((aarch64_instruction(code, at) & ~immediate_bits) == add_x29_sp)
            return true;
    }
    return false;
}

static bool calls_or_moves_stack(uint32_t instruction)
{
    static const struct {
        uint32_t mask, bits;
    } kinds[] = {
        {0xfc000000, 0x94000000}, /* bl */
        {0xfefff000, 0xd63f0000}, /* blr, also with authentication */
        {0xbf80001f, 0x9100001f}, /* add or sub sp, x, #n */
        {0xbfe0001f, 0x8b20001f}, /* add or sub sp, x, y */
        {0x3a8003e0, 0x288003e0}, /* ldp or stp, writing back to sp */
        {0x3b2007e0, 0x380007e0}, /* ldr or str, writing back to sp */
    };
    for (size_t i = 0; i < PFL_COUNT(kinds); i++) {
        if ((instruction & kinds[i].mask) == kinds[i].bits)
            return true;
    }
    return false;
}

static bool is_in_function(const struct pfl_binary *binary, uint64_t start, uint64_t offset)
{
    struct pfl_symbol symbol;
    return pfl_binary_find(binary, offset, &symbol) && symbol.start == start;
}

/* A function that returns, and nowhere calls or moves the stack pointer, leaves its return address
 * in the link register. Such are those of AArch64's vdso, which has no CFI. */
static bool is_frameless(const struct pfl_binary *binary, uint64_t start)
{
    const uint32_t ret = 0xd65f03c0;
    const struct pfl_elf_file *file = pfl_binary_code_file(binary);
    if (file->machine != EM_AARCH64)
        return false;
    struct code code = code_at(file, start, LONGEST_LEAF);
    bool returns = false;
    size_t at = 0;
    for (; at + 4 <= code.size && !calls_or_moves_stack(aarch64_instruction(&code, at)); at += 4)
        returns |=
            aarch64_instruction(&code, at) == ret && is_in_function(binary, start, start + at);
    return returns && !is_in_function(binary, start, start + at);
}

/* At a `ret`, the frame pointer is the caller's again. */
static bool is_at_return(const struct pfl_elf_file *file, uint64_t offset)
{
    struct code code = code_at(file, offset, 8);
    size_t at = 0;
    if (file->machine == EM_X86_64)
        return take(&code, &at, "\xc3", 1);
    take(&code, &at, "\xbf\x23\x03\xd5", 4); /* autiasp */
    return take(&code, &at, "\xc0\x03\x5f\xd6", 4);
}

static bool is_entry_point(const struct pfl_elf_file *file, uint64_t offset)
{
    GElf_Ehdr header;
    uint64_t address;
    return gelf_getehdr(file->elf, &header) && header.e_entry &&
           pfl_elf_file_address(file, offset, &address) &&
           address - header.e_entry < LONGEST_ENTRY_POINT;
}

static bool is_go(const struct pfl_elf_file *file)
{
    return pfl_elf_file_section(file, ".gopclntab");
}

bool pfl_cfi_is_overruled(struct pfl_cfi_rule *rule, const struct pfl_binary *binary,
                          uint64_t offset)
{
    static const struct {
        const char *name;
        enum cfi_method method;
    } functions[] = {
        {"runtime.rt0_go", CFI_OUTERMOST},   {"runtime.systemstack", CFI_NO_DATA},
        {"runtime.morestack", CFI_NO_DATA},  {"runtime.mcall", CFI_NO_DATA},
        {"runtime.asmcgocall", CFI_NO_DATA}, {"runtime.nanotime1", CFI_NO_DATA},
        {"runtime.walltime", CFI_NO_DATA},   {"time.now", CFI_NO_DATA},
    };
    struct pfl_symbol symbol;
    if (!is_go(pfl_binary_code_file(binary)) || !pfl_binary_find(binary, offset, &symbol))
        return false;
    for (size_t i = 0; i < PFL_COUNT(functions); i++) {
        if (!pfl_starts_with(symbol.name, functions[i].name))
            continue;
        const char *suffix = symbol.name + strlen(functions[i].name);
        if (!*suffix || strcmp(suffix, ".abi0") == 0) {
            rule->method = (uint8_t)functions[i].method;
            return true;
        }
    }
    return false;
}

/* Go and V8's built-ins may have no CFI, and keep the frame pointer throughout. */
static bool keeps_frame_pointer(const struct pfl_elf_file *file, const char *function)
{
    return pfl_starts_with(function, "Builtins_") || is_go(file);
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
               ((has_symbol && (symbol.start == offset || is_frameless(binary, symbol.start))) ||
                is_within(file, ".init", offset, 0, 1) || is_within(file, ".fini", offset, 0, 1) ||
                is_stub(file, offset) || is_at_return(file, offset))) {
        set_just_called(rule, machine);
    } else if (keeps_frame_pointer(file, has_symbol ? symbol.name : "")) {
        rule->method = CFI_BY_FRAME_POINTER;
    } else if (has_symbol) {
        struct code prologue =
            code_at(file, symbol.start, PFL_MIN(offset - symbol.start, LONGEST_PROLOGUE));
        rule->method = sets_frame_pointer(file, &prologue) ? CFI_BY_FRAME_POINTER : CFI_NO_DATA;
    } else {
        rule->method = CFI_NO_DATA;
    }
}
