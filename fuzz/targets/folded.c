/* Two texts of folded stacks: the first is drawn, and compared with the second. */
#include "jobs.h"

static struct pfl_profile *read_folded(struct pfl_bytes text)
{
    pfl_seems_folded(text);
    struct pfl_error err = {0};
    struct pfl_profile_options options = {.size = sizeof options, .detail = PFL_WITH_STACKS};
    struct pfl_profile *profile = pfl_profile_open(&options, NULL);
    FILE *file = fmemopen((void *)text.data, text.size, "r");
    REQUIRE(profile && file);
    bool is_read = succeeded(pfl_profile_add_folded(profile, file, &err), &err);
    REQUIRE(fclose(file) == 0);
    if (is_read)
        return profile;
    pfl_profile_close(profile);
    return NULL;
}

static void compare(const struct pfl_profile *before, const struct pfl_profile *after)
{
    struct pfl_error err = {0};
    struct pfl_comparison_options options = {.size = sizeof options, .children = true};
    struct pfl_comparison *comparison = pfl_comparison_open(before, after, &options, &err);
    if (!succeeded(comparison ? 0 : -1, &err))
        return;
    struct pfl_flame_options flame = {.size = sizeof flame, .format = PFL_FLAME_SVG};
    REQUIRE(pfl_write_changes(text_sink(), comparison, NULL, NULL) == 0);
    succeeded(pfl_write_flame_of_changes(text_sink(), comparison, &flame, &err), &err);
    pfl_comparison_close(comparison);
}

void fuzz(struct pfl_bytes input)
{
    struct pfl_profile *before = read_folded(take_part(&input));
    struct pfl_profile *after = read_folded(input);
    if (before)
        write_profile(before);
    if (before && after)
        compare(before, after);
    pfl_profile_close(before);
    pfl_profile_close(after);
}
