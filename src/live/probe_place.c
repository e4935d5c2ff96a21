/* From a probe's text to the places and arguments that the kernel takes. */
#include "base/bytes.h"
#include "binary/elf_file.h"
#include "binary/files.h"
#include "live/event_list.h"

#include <ctype.h>
#include <gelf.h>
#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>
#include <unistd.h>

static const struct form {
    const char *prefix;
    enum pfl_probe_kind kind;
    bool is_return;
} forms[] = {
    {"kprobe:", PFL_KPROBE, false},
    {"kretprobe:", PFL_KPROBE, true},
    {"uprobe:", PFL_UPROBE, false},
    {"uretprobe:", PFL_UPROBE, true},
};

/* The registers of a C function's first arguments, by the kernel's names for them. */
static const char *const argument_registers[] = {
#if defined(__x86_64__)
    "%di", "%si", "%dx", "%cx", "%r8", "%r9",
#elif defined(__aarch64__)
    "%x0", "%x1", "%x2", "%x3", "%x4", "%x5", "%x6", "%x7",
#elif defined(__riscv)
    "%a0", "%a1", "%a2", "%a3", "%a4", "%a5", "%a6", "%a7",
#elif defined(__s390x__)
    "%r2", "%r3", "%r4", "%r5", "%r6",
#endif
    NULL};

struct uprobe {
    struct pfl_event_list *list;
    struct pfl_probe_request *request;
    struct pfl_elf_file file;
    const char *path; /* for the kernel */
    struct pfl_error *err;
};

static const struct form *form_of(const char *text)
{
    for (size_t i = 0; i < PFL_COUNT(forms); i++) {
        if (pfl_starts_with(text, forms[i].prefix))
            return &forms[i];
    }
    return NULL;
}

bool pfl_is_probe(const char *text)
{
    return form_of(text) != NULL;
}

/* The kernel knows $argN only for kprobes. */
static const char *with_registers(struct pfl_arena *arena, const char *arguments)
{
    struct pfl_buffer text = {0};
    for (const char *at = arguments; *at;) {
        size_t index = pfl_starts_with(at, "$arg") ? (size_t)(at[4] - '1') : SIZE_MAX;
        if (index < PFL_COUNT(argument_registers) && argument_registers[index] &&
            !isdigit((unsigned char)at[5])) {
            pfl_buffer_string(&text, argument_registers[index]);
            at += strlen("$argN");
        } else {
            pfl_buffer_char(&text, *at++);
        }
    }
    const char *result = pfl_buffer_text(&text) ? pfl_arena_string(arena, text.bytes) : NULL;
    pfl_buffer_close(&text, NULL);
    return result;
}

static int refuse(const struct uprobe *probe, const char *reason)
{
    return pfl_fail(probe->err, PFL_INVALID, "%s: %s", probe->request->title, reason);
}

static int add_offset(const struct uprobe *probe, uint64_t offset)
{
    /* A return probe takes the top of the stack for a return address, and overwrites it. */
    uint64_t address;
    if (probe->request->is_return && pfl_elf_file_address(&probe->file, offset, &address)) {
        const struct pfl_symbol_entry *symbol = pfl_symbols_find(&probe->file.symbols, address);
        if (symbol && symbol->is_sized && symbol->start != address)
            return refuse(probe, "a return probe must be at the start of a function");
    }
    const char *place = pfl_arena_format(&probe->list->arena, "%s:0x%" PRIx64, probe->path, offset);
    return place && PFL_VECTOR_PUSH(&probe->request->places, place) ? 0
                                                                    : pfl_fail_memory(probe->err);
}

/* Each segment has its own distance between address and offset: lld's differ within one file. */
static int add_address(const struct uprobe *probe, uint64_t address)
{
    for (size_t i = 0; i < probe->file.segments.count; i++) {
        const struct pfl_segment *segment = &probe->file.segments.items[i];
        if (address - segment->address < segment->size)
            return add_offset(probe, segment->offset + (address - segment->address));
    }
    return refuse(probe, "the file has nothing at that address");
}

/* The symbol of an indirect function is its resolver, which runs once, at load time. */
static bool is_indirect(Elf *elf, uint64_t address)
{
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
        GElf_Shdr header;
        if (!gelf_getshdr(section, &header) ||
            (header.sh_type != SHT_SYMTAB && header.sh_type != SHT_DYNSYM))
            continue;
        Elf_Data *symbols = elf_getdata(section, NULL);
        GElf_Sym symbol;
        for (int i = 0; i < INT_MAX && gelf_getsym(symbols, i, &symbol); i++) {
            if (symbol.st_value == address && GELF_ST_TYPE(symbol.st_info) == STT_GNU_IFUNC)
                return true;
        }
    }
    return false;
}

/* Several functions may have the name: static ones, or the versions of one. */
static int add_symbol(const struct uprobe *probe, const char *name, uint64_t offset)
{
    const struct pfl_symbol_entry *entries = probe->file.symbols.entries.items, *last = NULL;
    for (size_t i = 0; i < probe->file.symbols.entries.count; i++) {
        const struct pfl_symbol_entry *symbol = &entries[i];
        if (!symbol->size || strcmp(symbol->name, name) != 0 ||
            (last && last->start == symbol->start))
            continue;
        last = symbol;
        if (offset >= symbol->size)
            return refuse(probe, "the offset is past the end of the function");
        if (is_indirect(probe->file.elf, symbol->start))
            return refuse(probe, "this is an indirect function (IFUNC): probe the implementation "
                                 "that it selects");
        int status = add_address(probe, symbol->start + offset);
        if (status < 0)
            return status;
    }
    if (last)
        return 0;
    return refuse(probe, probe->file.has_symtab
                             ? "the file defines no such function; C++ names are given mangled"
                             : "the file is stripped, and exports no such function");
}

static int add_places(const struct uprobe *probe, char *place)
{
    if (probe->file.is_debug_only || probe->file.is_relocatable)
        return refuse(probe, "the file is not a program or a library");
    const char *base = strsep(&place, "+");
    uint64_t offset = 0, address;
    if ((place && !pfl_parse_number(place, &offset)) || (!place && !*base))
        return refuse(probe, "a place is SYMBOL, SYMBOL+OFFSET, 0xADDRESS or +FILE_OFFSET");
    if (!*base)
        return add_offset(probe, offset);
    if (pfl_parse_number(base, &address))
        return add_address(probe, address + offset);
    return add_symbol(probe, base, offset);
}

/* The kernel splits a command at spaces and ends it at "#", so some paths need a stand-in. */
static const char *path_for_kernel(struct pfl_arena *arena, const char *path, int fd)
{
    char real[PATH_MAX];
    bool is_plain = realpath(path, real) != NULL;
    for (const char *at = real; is_plain && *at; at++)
        is_plain = *at > ' ' && *at < 0x7f && *at != '#';
    return is_plain ? pfl_arena_string(arena, real)
                    : pfl_arena_format(arena, "/proc/self/fd/%d", fd);
}

static int push_uprobe(struct pfl_event_list *list, struct pfl_probe_request *request, char *path,
                       struct pfl_error *err)
{
    struct uprobe probe = {.list = list, .request = request, .err = err};
    char *place = strrchr(path, ':');
    if (!place)
        return refuse(&probe, "a uprobe is uprobe:PATH:FUNCTION");
    *place++ = '\0';
    request->label = place;
    struct stat file_status;
    int fd = pfl_open_regular_file(path, &file_status, err);
    if (fd < 0)
        return fd;

    elf_version(EV_CURRENT);
    probe.path = path_for_kernel(&list->arena, path, fd);
    request->arguments = with_registers(&list->arena, request->arguments);
    int status = probe.path && request->arguments ? pfl_elf_file_read(&probe.file, fd, path, err)
                                                  : PFL_NO_MEMORY;
    if (status == PFL_NO_MEMORY)
        status = pfl_fail_memory(err);
    else if (status == PFL_MALFORMED)
        status = refuse(&probe, "the file is not valid ELF");
    else if (status == 0 && (status = add_places(&probe, place)) == 0)
        status = pfl_probes_add(list, request, err);
    pfl_elf_file_free(&probe.file);
    close(fd);
    return status;
}

/* Cuts off the first word. A backslash makes the next character part of it. */
static char *take_word(char **rest)
{
    char *word = *rest, *to = word, *from = word;
    for (; *from && *from != ' '; from++) {
        from += *from == '\\' && from[1];
        *to++ = *from;
    }
    *rest = from + (*from == ' ');
    *to = '\0';
    return word;
}

int pfl_push_probe(struct pfl_event_list *list, char *text, struct pfl_error *err)
{
    const struct form *form = form_of(text);
    /* A line break would begin another command to the kernel. */
    for (char *at = text; (at = strpbrk(at, "\t\r\n\v\f"));)
        *at = ' ';
    char *place = take_word(&text);
    struct pfl_probe_request request = {
        .kind = form->kind,
        .is_return = form->is_return,
        .title = pfl_arena_string(&list->arena, place),
        .arguments = text,
    };
    place += strlen(form->prefix);
    request.label = place;
    if (!request.title)
        return pfl_fail_memory(err);
    if (!*place)
        return pfl_fail(err, PFL_INVALID, "%s: the place to probe is missing", request.title);

    int status;
    if (form->kind == PFL_UPROBE)
        status = push_uprobe(list, &request, place, err);
    else if (PFL_VECTOR_PUSH(&request.places, place))
        status = pfl_probes_add(list, &request, err);
    else
        status = pfl_fail_memory(err);
    free(request.places.items);
    return status;
}
