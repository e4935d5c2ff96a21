/* The names of functions. gcc gives no linkage name to a function that only its own unit can see,
 * such as a lambda, so that one is named after the entries around it. */
#include "binary/demangle.h"
#include "binary/dwarf_entry.h"

#include "base/buffer.h"

enum {
    MOST_ORIGINS = 16,
    MOST_QUALIFIERS = 64,
};

/* What an entry and those that it completes say together. */
struct declaration {
    struct pfl_dwarf_unit *unit; /* with `offset`, the last of them */
    uint64_t offset;
    const char *name, *linkage_name;
    struct pfl_dwarf_entry entry;
};

struct known_name {
    uint64_t key; /* the offset of the declaration */
    const char *name;
};

static bool find_declaration(struct pfl_dwarf_unit *unit, uint64_t offset,
                             struct declaration *found)
{
    const struct pfl_dwarf_value *fields = found->entry.fields;
    found->name = NULL;
    for (int i = 0; unit && i < MOST_ORIGINS && pfl_dwarf_read_entry(unit, offset, &found->entry);
         i++) {
        found->unit = unit;
        found->offset = offset;
        found->linkage_name = pfl_dwarf_string(unit, fields[PFL_AT_LINKAGE_NAME]);
        if (found->linkage_name)
            return true;
        if (!found->name)
            found->name = pfl_dwarf_string(unit, fields[PFL_AT_NAME]);
        if (!fields[PFL_AT_ORIGIN].form)
            return found->name || !fields[PFL_AT_NAME].form;
        unit = pfl_dwarf_follow(unit, fields[PFL_AT_ORIGIN], &offset);
    }
    return false;
}

static bool find_container(const struct declaration *inner, struct declaration *outer)
{
    struct pfl_dwarf_unit *unit = inner->unit;
    pfl_dwarf_index_unit(unit);
    const struct pfl_range *range = pfl_range_index_find(&unit->containers, inner->offset);
    return range && find_declaration(unit, unit->offset + range->value, outer);
}

/* Its place in the source tells a type without a name from the others in its container. */
static void write_unnamed_type(struct pfl_buffer *text, const struct declaration *type,
                               const struct declaration *member)
{
    bool is_lambda = member && member->name && pfl_starts_with(member->name, "operator()");
    pfl_buffer_string(text, is_lambda ? "{lambda" : "{unnamed type");
    for (int field = PFL_AT_DECL_LINE; field <= PFL_AT_DECL_COLUMN; field++) {
        if (type->entry.fields[field].number) {
            pfl_buffer_char(text, ':');
            pfl_buffer_decimal(text, type->entry.fields[field].number);
        }
    }
    pfl_buffer_char(text, '}');
}

/* `text` is empty until the outermost container has been reached.
 * NOLINTNEXTLINE(misc-no-recursion): MOST_QUALIFIERS bounds the depth. */
static void write_name(struct pfl_buffer *text, const struct declaration *own,
                       const struct declaration *member, int depth)
{
    if (own->linkage_name) {
        if (!pfl_demangle(own->linkage_name, PFL_NAME_SHORT, pfl_name_to_buffer, text)) {
            text->size = 0;
            pfl_buffer_string(text, own->linkage_name);
        }
        return;
    }
    struct declaration container;
    if (depth < MOST_QUALIFIERS && find_container(own, &container)) {
        write_name(text, &container, own, depth + 1);
        pfl_buffer_string(text, "::");
    }
    if (own->name)
        pfl_buffer_string(text, own->name);
    else if (own->entry.tag == DW_TAG_namespace)
        pfl_buffer_string(text, "(anonymous namespace)");
    else
        write_unnamed_type(text, own, member);
}

static const char *qualify(const struct declaration *function)
{
    struct pfl_dwarf *dwarf = function->unit->dwarf;
    if (!dwarf->allowance)
        return function->name;
    struct pfl_buffer text = {0};
    write_name(&text, function, NULL, 0);
    dwarf->allowance -= PFL_MIN(text.size, dwarf->allowance);
    const char *name = pfl_buffer_text(&text);
    if (name)
        name = text.size <= PFL_LONGEST_DEMANGLED_NAME
                   ? pfl_arena_string(&dwarf->places.store->arena, name)
                   : function->name;
    pfl_dwarf_allocated(dwarf, name);
    pfl_buffer_close(&text, NULL);
    return name;
}

const char *pfl_dwarf_function_name(struct pfl_dwarf_unit *unit, uint64_t entry_offset)
{
    struct declaration function;
    if (!find_declaration(unit, entry_offset, &function))
        return NULL;
    if (function.linkage_name)
        return function.linkage_name;
    if (!function.name || unit->is_c || function.unit->is_c)
        return function.name;

    struct pfl_dwarf *dwarf = function.unit->dwarf;
    struct known_name *known = PFL_TABLE_GET(&dwarf->names, struct known_name, &function.offset);
    if (!pfl_dwarf_allocated(dwarf, known))
        return NULL;
    if (!known->name)
        known->name = qualify(&function);
    return known->name;
}
