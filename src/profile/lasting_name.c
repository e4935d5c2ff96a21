#include "profile/lasting_name.h"

static size_t size_without_clone_suffix(const char *name)
{
    static const char *const suffixes[] = {".constprop.", ".isra.", ".part.",  ".lto_priv.",
                                           ".llvm.",      ".cold.", ".__uniq."};
    for (const char *dot = strchr(name, '.'); dot; dot = strchr(dot + 1, '.')) {
        for (size_t i = 0; i < PFL_COUNT(suffixes); i++) {
            size_t size = strlen(suffixes[i]);
            if (strncmp(dot, suffixes[i], size) == 0 && dot[size] >= '0' && dot[size] <= '9')
                return (size_t)(dot - name);
        }
        if (strcmp(dot, ".cold") == 0)
            return (size_t)(dot - name);
    }
    return strlen(name);
}

static bool ends_with(const char *text, size_t size, const char *ending)
{
    size_t length = strlen(ending);
    return size >= length && memcmp(text + size - length, ending, length) == 0;
}

/* Folded stacks have names that are demangled already. In "f (file.py)", there are none. */
static size_t size_without_parameters(const char *name, size_t size)
{
    size_t end = size - (ends_with(name, size, ") const") ? strlen(" const") : 0), depth = 0;
    if (!ends_with(name, end, ")"))
        return size;
    do {
        end--;
        depth += (size_t)((name[end] == ')') - (name[end] == '('));
    } while (depth && end);
    return end && !ends_with(name, end, " ") && !ends_with(name, end, "operator") ? end : size;
}

const char *pfl_lasting_name(struct pfl_profile *profile, struct pfl_buffer *room,
                             const char *linker_name)
{
    const char *name = pfl_profile_demangle(profile, linker_name, PFL_NAME_SHORT);
    room->size = 0;
    pfl_buffer_add(room, name, size_without_parameters(name, size_without_clone_suffix(name)));
    const char *text = pfl_buffer_text(room);
    profile->out_of_memory |= !text;
    return text;
}
