#include "binary/kallsyms.h"

#include "base/bytes.h"

#include <stdlib.h>

enum {
    LARGEST_FUNCTION = 256 << 10, /* a wider gap between two symbols is not all code */
    USUAL_LINE_SIZE = 36,         /* a little under the mean */
};

#define EACH_BYTE(value) (UINT64_C(0x0101010101010101) * (value))

/* Eight lower-case hexadecimal digits at once. */
PFL_INLINE bool parse_eight_digits(const char *text, uint64_t *value)
{
    uint64_t digits = pfl_load(text, 8, PFL_NATIVE_ENDIAN != PFL_BIG_ENDIAN);
    uint64_t nibbles = (digits + 9 * (digits >> 6 & EACH_BYTE(1))) & EACH_BYTE(15);
    uint64_t letters = (nibbles + EACH_BYTE(6)) >> 4 & EACH_BYTE(1);
    uint64_t printed_again = nibbles + EACH_BYTE('0') + letters * ('a' - '0' - 10);

    uint64_t packed = (nibbles | nibbles >> 4) & 0x00ff00ff00ff00ff;
    packed = (packed | packed >> 8) & 0x0000ffff0000ffff;
    *value = (uint32_t)(packed | packed >> 16);
    return printed_again == digits;
}

/* Returns what follows the address. */
PFL_INLINE char *parse_address(char *line, const char *end, uint64_t *address)
{
    uint64_t high, low;
    if (end - line > 16 && parse_eight_digits(line, &high) && parse_eight_digits(line + 8, &low)) {
        *address = high << 32 | low;
        return line + 16;
    }
    char *rest;
    *address = strtoull(line, &rest, 16);
    return rest;
}

/* NULL when memory runs out. */
static struct pfl_symbols *table_for_tag(struct pfl_kallsyms *kallsyms, const char *tag)
{
    if (pfl_starts_with(tag, "[__builtin__"))
        return &kallsyms->generated;
    int32_t id = pfl_pool_intern(&kallsyms->module_tags, tag, strlen(tag));
    if (id < 0 || ((size_t)id == kallsyms->modules.count &&
                   !PFL_VECTOR_PUSH(&kallsyms->modules, (struct pfl_symbols){0})))
        return NULL;
    return &kallsyms->modules.items[id];
}

static void note_end_marker(struct pfl_kallsyms *kallsyms, const char *name, uint64_t address)
{
    if (strcmp(name, "_etext") == 0)
        kallsyms->etext = address;
    else if (strcmp(name, "_edata") == 0)
        kallsyms->edata = address;
    else if (strcmp(name, "_einittext") == 0)
        kallsyms->einittext = address;
}

/* "ADDRESS TYPE NAME", then perhaps a tab and "[MODULE]". False when memory runs out. */
PFL_INLINE bool parse_line(struct pfl_kallsyms *kallsyms, char *line, char *end)
{
    uint64_t address;
    char *rest = parse_address(line, end, &address);
    if (rest == line || end - rest < 4 || rest[0] != ' ' || rest[2] != ' ')
        return true;
    char type = (char)(rest[1] | ('a' - 'A'));
    char *name = rest + 3;
    kallsyms->lists_zeros |= address == 0;
    /* Absolute symbols are no places, and "$x" is a mapping symbol of Arm or RISC-V. */
    if (address == 0 || type == 'a' || name[0] == '$')
        return true;

    struct pfl_symbols *table = &kallsyms->kernel;
    if (end[-1] == ']') {
        char *name_end = name + strcspn(name, "\t ");
        table = table_for_tag(kallsyms, name_end + strspn(name_end, "\t "));
        if (!table)
            return false;
        *name_end = '\0';
    } else if (name[0] == '_' && name[1] == 'e') {
        note_end_marker(kallsyms, name, address);
    }
    uint32_t reach = table == &kallsyms->generated ? PFL_SMALLEST_PAGE : LARGEST_FUNCTION;
    /* There is no binding: with no sizes, the last of several aliases always wins. */
    struct pfl_symbol_entry entry = {address, name, .size = type == 't' || type == 'w' ? reach : 0};
    return pfl_symbols_add(table, entry);
}

static bool finish_table(const struct pfl_kallsyms *kallsyms, struct pfl_symbols *table)
{
    if (!pfl_symbols_finish(table))
        return false;
    for (size_t i = 0; i < table->entries.count; i++) {
        struct pfl_symbol_entry *entry = &table->entries.items[i];
        if (entry->start == kallsyms->etext || entry->start == kallsyms->einittext)
            entry->size = 0;
        else if (entry->size == LARGEST_FUNCTION) /* nothing follows: guess as perf does */
            entry->size = PFL_SMALLEST_PAGE + (uint32_t)(-entry->start % PFL_SMALLEST_PAGE);
    }
    return true;
}

bool pfl_kallsyms_parse(struct pfl_kallsyms *kallsyms, char *text, size_t size)
{
    if (!PFL_VECTOR_RESERVE(&kallsyms->kernel.entries, size / USUAL_LINE_SIZE))
        return false;
    char *text_end = text + size, line_end = memchr(text, '\n', size - (size > 0)) ? '\n' : '\r';
    for (char *line = text + pfl_bom_size(text, size), *next; line < text_end; line = next) {
        char *end = memchr(line, line_end, (size_t)(text_end - line));
        if (!end)
            end = text_end;
        next = end + 1;
        while (end > line && (unsigned char)end[-1] <= ' ')
            end--;
        *end = '\0';
        if (!parse_line(kallsyms, line, end))
            return false;
    }
    for (size_t i = 0; i < kallsyms->modules.count; i++)
        if (!finish_table(kallsyms, &kallsyms->modules.items[i]))
            return false;
    return finish_table(kallsyms, &kallsyms->kernel) &&
           finish_table(kallsyms, &kallsyms->generated);
}

void pfl_kallsyms_free(struct pfl_kallsyms *kallsyms)
{
    for (size_t i = 0; i < kallsyms->modules.count; i++)
        pfl_symbols_free(&kallsyms->modules.items[i]);
    free(kallsyms->modules.items);
    pfl_pool_free(&kallsyms->module_tags);
    pfl_symbols_free(&kallsyms->generated);
    pfl_symbols_free(&kallsyms->kernel);
    *kallsyms = (struct pfl_kallsyms){0};
}

const struct pfl_symbols *pfl_kallsyms_module(const struct pfl_kallsyms *kallsyms, const char *tag)
{
    for (size_t i = 0; i < kallsyms->modules.count; i++)
        if (strcmp((const char *)pfl_pool_at(&kallsyms->module_tags, i).data, tag) == 0)
            return &kallsyms->modules.items[i];
    return NULL;
}
