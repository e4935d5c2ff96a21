/* The functions of a profile, and the names that they are shown by. Parameter lists make C++ names
 * hard to read, so only overloads that would be confused get them. */
#include "profile/profile.h"

#include "base/bytes.h"
#include "binary/demangle.h"

enum {
    RUST_HASH_DIGITS = 16,
};

/* The first function of a module to bear a short name. Until an overload comes, it heads a list of
 * its variants, such as a constructor's, which differ only to the linker. */
struct namesake {
    struct short_name {
        const char *module_name, *name;
    } key;
    uint32_t function;
    uint32_t next; /* an entry without a key, or PFL_NO_INDEX */
    bool is_overloaded;
};

static const char *intern_scratch(struct pfl_profile *profile)
{
    const char *text = pfl_buffer_text(&profile->scratch);
    profile->out_of_memory |= !text;
    return pfl_profile_intern(profile, text ? text : "");
}

const char *pfl_profile_demangle(struct pfl_profile *profile, const char *linker_name,
                                 enum pfl_name_style style)
{
    profile->scratch.size = 0;
    return pfl_demangle(linker_name, style, pfl_name_to_buffer, &profile->scratch)
               ? intern_scratch(profile)
               : linker_name;
}

/* Rust's old names look like C++'s, but end in a hash and may have dots of their own. */
static bool has_rust_hash(const char *name)
{
    for (const char *at = name; (at = strstr(at, "17h"));) {
        at += strlen("17h");
        if (strspn(at, "0123456789abcdef") == RUST_HASH_DIGITS && at[RUST_HASH_DIGITS] == 'E')
            return true;
    }
    return false;
}

/* A C++ function's clones, such as "_Z1fv.cold", are that function. */
static const char *intern_without_clone_suffix(struct pfl_profile *profile, const char *name)
{
    const char *dot = pfl_starts_with(name, "_Z") ? strchr(name, '.') : NULL;
    if (!dot || has_rust_hash(name))
        return pfl_profile_intern(profile, name);
    profile->scratch.size = 0;
    pfl_buffer_add(&profile->scratch, name, (size_t)(dot - name));
    return intern_scratch(profile);
}

static struct namesake *namesake_at(struct pfl_profile *profile, uint32_t place)
{
    return PFL_TABLE_AT(&profile->namesakes, struct namesake, place);
}

static const char *full_name(struct pfl_profile *profile, uint32_t index)
{
    return pfl_profile_demangle(profile, pfl_function_at(profile, index)->linker_name,
                                PFL_NAME_FULL);
}

static void add_variant(struct pfl_profile *profile, uint32_t place, uint32_t index)
{
    struct namesake *variant = pfl_table_append(&profile->namesakes, sizeof *variant);
    profile->out_of_memory |= !variant;
    if (!variant)
        return;
    struct namesake *first = namesake_at(profile, place);
    *variant = (struct namesake){.function = index, .next = first->next};
    first->next = PFL_TABLE_INDEX(&profile->namesakes, struct namesake, variant);
}

static void name_function(struct pfl_profile *profile, uint32_t index)
{
    struct pfl_function *function = pfl_function_at(profile, index);
    function->name = pfl_profile_demangle(profile, function->linker_name, PFL_NAME_SHORT);
    if (function->name == function->linker_name || profile->omits_parameters)
        return;

    struct namesake entry = {{function->module_name, function->name}, index, PFL_NO_INDEX, false};
    uint32_t place =
        pfl_profile_add_entry(profile, &profile->namesakes, &entry, sizeof entry, sizeof entry.key);
    if (profile->out_of_memory || namesake_at(profile, place)->function == index)
        return;

    struct namesake *first = namesake_at(profile, place);
    const char *full = full_name(profile, index);
    if (!first->is_overloaded) {
        const char *first_full = full_name(profile, first->function);
        if (full == first_full) {
            add_variant(profile, place, index);
            return;
        }
        first->is_overloaded = true;
        for (uint32_t at = place; at != PFL_NO_INDEX; at = namesake_at(profile, at)->next)
            pfl_function_at(profile, namesake_at(profile, at)->function)->name = first_full;
    }
    function->name = full;
}

uint32_t pfl_profile_add_function(struct pfl_profile *profile, const char *module_name,
                                  const char *linker_name)
{
    struct pfl_function function = {
        module_name, linker_name ? intern_without_clone_suffix(profile, linker_name) : NULL, NULL};
    size_t known = profile->functions.count;
    uint32_t index = pfl_profile_add_entry(profile, &profile->functions, &function, sizeof function,
                                           offsetof(struct pfl_function, name));
    if (profile->functions.count > known && linker_name)
        name_function(profile, index);
    return index;
}
