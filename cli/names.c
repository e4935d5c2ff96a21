#include "names.h"

#include "messages.h"

#include <inttypes.h>

enum {
    OPTION_SYMFS = FIRST_LONG_OPTION,
    OPTION_KALLSYMS,
    OPTION_BUILD_ID_CACHE,
};

/* NOLINTNEXTLINE(readability-non-const-parameter): argp fixes the type. */
static error_t parse_names(int key, char *value, struct argp_state *state)
{
    struct pfl_symbolizer_options *names = state->input;
    switch (key) {
    case ARGP_KEY_INIT:
        *names = (struct pfl_symbolizer_options){.size = sizeof *names, .use_threads = true};
        return 0;
    case OPTION_SYMFS:
        names->symfs = value;
        return 0;
    case 'k':
        names->vmlinux = value;
        return 0;
    case OPTION_KALLSYMS:
        names->kallsyms = value;
        return 0;
    case OPTION_BUILD_ID_CACHE:
        names->build_id_cache = value;
        return 0;
    default:
        return ARGP_ERR_UNKNOWN;
    }
}

const struct argp names_options = {
    .options =
        (const struct argp_option[]){
            {.doc = "Names:", .group = 11},
            {"symfs", OPTION_SYMFS, "DIR", .doc = "Look for binaries below this folder"},
            {"kallsyms", OPTION_KALLSYMS, "FILE", .doc = "The recorded kernel's /proc/kallsyms"},
            {"vmlinux", 'k', "FILE", .doc = "The recorded kernel's ELF file"},
            {"buildid-dir", OPTION_BUILD_ID_CACHE, "DIR",
             .doc = "perf's build-id cache; ~/.debug by default"},
            {0},
        },
    .parser = parse_names,
};

enum {
    MOST_PROBLEMS_SHOWN = 10,
};

struct problems {
    const char *shown[MOST_PROBLEMS_SHOWN];
    size_t count, hidden;
};

static void say_problem(struct problems *problems, const struct pfl_profile_module *module)
{
    bool is_news = module->problem && module->status != PFL_BINARY_NO_FILE;
    for (size_t i = 0; is_news && i < problems->count; i++)
        is_news = strcmp(problems->shown[i], module->problem) != 0;
    if (is_news && problems->count < MOST_PROBLEMS_SHOWN)
        say("%s: %s", module->name, problems->shown[problems->count++] = module->problem);
    else
        problems->hidden += is_news;
}

static void say_other_problems(const struct problems *problems)
{
    if (problems->hidden)
        say("and %zu more binaries have such problems", problems->hidden);
}

void say_profile_problems(const struct pfl_profile *profile)
{
    struct problems problems = {0};
    for (size_t i = 0; pfl_profile_module(profile, i); i++)
        say_problem(&problems, pfl_profile_module(profile, i));
    say_other_problems(&problems);
}

void say_script_problems(const struct pfl_script *script)
{
    struct problems problems = {0};
    struct pfl_profile_module module;
    for (size_t i = 0; pfl_script_module(script, i, &module); i++)
        say_problem(&problems, &module);
    say_other_problems(&problems);
}

static uint64_t sum(const uint64_t counts[], size_t first, size_t end)
{
    uint64_t total = 0;
    for (size_t i = first; i < end; i++)
        total += counts[i];
    return total;
}

/* A share that is not 0 is never shown as 0. */
static void add_share(uint64_t part, uint64_t whole)
{
    double percent = 100 * (double)part / (double)whole;
    fprintf(stderr, "%s%.1f%%", percent < 0.1 ? "<" : "", percent < 0.1 ? 0.1 : percent);
}

/* Counts from `first` on have a cause in `causes`, and those before it are the good ones. */
static void add_causes(const uint64_t counts[], size_t first, size_t end,
                       const char *const causes[])
{
    const char *separator = " (";
    for (size_t i = first; i < end; i++) {
        if (!counts[i])
            continue;
        fputs(separator, stderr);
        add_share(counts[i], sum(counts, 0, end));
        fprintf(stderr, " %s", causes[i]);
        separator = "; ";
    }
    if (sum(counts, first, end))
        fputc(')', stderr);
}

void add_truncated_stacks(const uint64_t stacks[])
{
    static const char *const cut_causes[PFL_STACK_END_COUNT] = {
        [PFL_STACK_TOO_DEEP] = "too deep: raise kernel.perf_event_max_stack",
        [PFL_STACK_NOT_UNWOUND] = "of an architecture that is not unwound: record with -g",
        [PFL_STACK_COPY_TOO_SHORT] = "beyond the stack copy: try --call-graph dwarf,65528",
        [PFL_STACK_NO_UNWIND_DATA] =
            "without unwind data: build with unwind tables or frame pointers",
        [PFL_STACK_BINARY_MISSING] = "in missing binaries: try --symfs",
        [PFL_STACK_BRANCHES_FULL] = "deeper than the branch records: try --call-graph dwarf",
        [PFL_STACK_COPY_FAILED] = "where the kernel could not read the stack: try -g",
        [PFL_STACK_USER_PART_LOST] = "whose deferred user part never came",
    };
    uint64_t cut = sum(stacks, PFL_STACK_WHOLE + 1, PFL_STACK_END_COUNT);
    if (cut)
        fprintf(stderr, "; %" PRIu64 " stack%s truncated", cut, plural(cut));
    add_causes(stacks, PFL_STACK_WHOLE + 1, PFL_STACK_END_COUNT, cut_causes);
}

void say_quality(const struct pfl_quality *quality)
{
    static const char *const unnamed_causes[PFL_NAMING_COUNT] = {
        [PFL_UNNAMED_NO_MAPPING] = "outside any mapping",
        [PFL_UNNAMED_NO_SYMBOL] = "without a symbol: install debug symbols",
        [PFL_UNNAMED_MISSING] = "in missing binaries",
        [PFL_UNNAMED_MISMATCH] = "in binaries that have changed",
        [PFL_UNNAMED_HIDDEN] = "at hidden kernel addresses",
        [PFL_UNNAMED_NO_FILE] =
            "in generated code: have it write a perf map, as node --perf-basic-prof does",
    };
    uint64_t samples = sum(quality->stacks, 0, PFL_STACK_END_COUNT);
    uint64_t unnamed = sum(quality->frames, PFL_UNNAMED_NO_MAPPING, PFL_NAMING_COUNT);
    clear_progress();
    fprintf(stderr, "perflens: %" PRIu64 " sample%s; %" PRIu64 " record%s lost", samples,
            plural(samples), quality->lost, plural(quality->lost));
    if (quality->throttles)
        fprintf(stderr, "; throttled %" PRIu64 " time%s", quality->throttles,
                plural(quality->throttles));
    fprintf(stderr, "; %" PRIu64 " frame%s unnamed", unnamed, plural(unnamed));
    add_causes(quality->frames, PFL_UNNAMED_NO_MAPPING, PFL_NAMING_COUNT, unnamed_causes);
    if (quality->frames[PFL_NAMED_UNVERIFIED])
        fprintf(stderr, "; %" PRIu64 " named from unverified binaries",
                quality->frames[PFL_NAMED_UNVERIFIED]);
    add_truncated_stacks(quality->stacks);
    fputc('\n', stderr);
}
