#include "export/flame.h"

#include "base/error.h"
#include "base/options.h"

#include <perflens/flame.h>

#include <stdlib.h>

enum {
    LONGEST_KEPT_LIST = 24,
};

enum code_kind pfl_code_kind(const struct pfl_profile *profile,
                             const struct pfl_profile_frame *frame)
{
    enum pfl_module_kind kind = frame->module == PFL_NO_INDEX
                                    ? PFL_MODULE_FILE
                                    : pfl_module_at(profile, frame->module)->kind;
    if (frame->cut)
        return CODE_CUT;
    if (pfl_is_kernel_kind(kind))
        return CODE_KERNEL;
    if (!pfl_is_file_kind(kind))
        return CODE_JIT;
    return pfl_function_at(profile, frame->function)->name ? CODE_USER : CODE_UNNAMED;
}

/* The bracket that closes the one at `open`, or NULL. That of "->" is none. */
static const char *closing_bracket(const char *open)
{
    char closer = *open == '<' ? '>' : ')';
    size_t depth = 0;
    for (const char *at = open; *at; at++) {
        depth += *at == *open;
        if (*at == closer && !(closer == '>' && at[-1] == '-') && --depth == 0)
            return at;
    }
    return NULL;
}

/* A bracket that follows no name, as in "<T as Trait>::f" or "(anonymous namespace)::f", holds the
 * name itself; and so does that of "operator<". */
static bool opens_a_list(const char *name, const char *at)
{
    if ((*at != '<' && *at != '(') || at == name)
        return false;
    const char *word = at;
    while (word > name && at - word < 2 && word[-1] == '<')
        word--;
    if (word - name >= 8 && memcmp(word - 8, "operator", 8) == 0)
        return false;
    return !strchr(":.< ", at[-1]) || (at - name > 2 && memcmp(at - 2, "< ", 2) == 0);
}

void pfl_add_abbreviation(struct pfl_buffer *out, const char *name)
{
    const char *rest = name;
    for (const char *at = name; *at; at++) {
        if (!opens_a_list(name, at))
            continue;
        const char *end = closing_bracket(at);
        if (!end)
            break;
        if (end - at > LONGEST_KEPT_LIST) {
            pfl_buffer_add(out, rest, (size_t)(at + 1 - rest));
            pfl_buffer_string(out, "…");
            rest = end;
        }
        at = end;
    }
    pfl_buffer_string(out, rest);
}

static double share_from(const uint64_t counts[], size_t first, size_t end)
{
    double part = 0, whole = 0;
    for (size_t i = 0; i < end; i++) {
        whole += (double)counts[i];
        part += i >= first ? (double)counts[i] : 0;
    }
    return whole > 0 ? part / whole : 0;
}

double pfl_unnamed_share(const struct pfl_quality *quality)
{
    return share_from(quality->frames, PFL_UNNAMED_NO_MAPPING, PFL_NAMING_COUNT);
}

double pfl_cut_share(const struct pfl_quality *quality)
{
    return share_from(quality->stacks, PFL_STACK_WHOLE + 1, PFL_STACK_END_COUNT);
}

/* Threads count by name. NULL if memory runs out. */
static const char *busiest_name(const struct pfl_profile *profile)
{
    struct name_weight {
        const char *key;
        uint64_t weight;
    } busiest = {"", 0};
    struct pfl_table names = {0};
    for (size_t i = 0; i < profile->rows.count && busiest.key; i++) {
        const struct pfl_profile_row *row = pfl_row_at(profile, i);
        if (row->event != profile->chosen_event)
            continue;
        const char *comm = pfl_thread_at(profile, row->thread)->comm;
        struct name_weight *name = PFL_TABLE_GET(&names, struct name_weight, &comm);
        if (!name)
            busiest.key = NULL;
        else if ((name->weight += row->period) >= busiest.weight)
            busiest = *name;
    }
    pfl_table_free(&names);
    return busiest.key && !*busiest.key ? "Flame graph" : busiest.key;
}

static int write_flame(struct pfl_flame *flame, const struct pfl_flame_options *their_options,
                       struct pfl_error *err)
{
    struct pfl_flame_options options;
    int status = pfl_options_copy(&options, sizeof options, their_options, err);
    if (status < 0)
        return status;
    if (options.format != PFL_FLAME_PAGE && options.format != PFL_FLAME_SVG)
        return pfl_fail(err, PFL_INVALID, "the flame graph's format is unknown");
    flame->title = options.title       ? options.title
                   : flame->comparison ? "Before and after"
                                       : busiest_name(flame->profile);
    bool succeeded = flame->title && (options.format == PFL_FLAME_SVG ? pfl_flame_add_svg(flame)
                                                                      : pfl_flame_add_page(flame));
    status = pfl_buffer_close(&flame->out, err);
    return succeeded ? status : pfl_fail_memory(err);
}

int pfl_write_flame(FILE *file, const struct pfl_profile *profile,
                    const struct pfl_flame_options *options, struct pfl_error *err)
{
    return write_flame(&(struct pfl_flame){.profile = profile, .out.file = file}, options, err);
}

int pfl_write_flame_of_changes(FILE *file, const struct pfl_comparison *comparison,
                               const struct pfl_flame_options *options, struct pfl_error *err)
{
    struct pfl_flame flame = {
        .profile = comparison->joint, .comparison = comparison, .out.file = file};
    return write_flame(&flame, options, err);
}
