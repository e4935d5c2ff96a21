#include "live/generic_events.h"

#include "base/compiler.h"
#include "codec/attr_name.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum {
    L1_DATA,
    L1_INSTRUCTION,
    LAST_LEVEL,
    DATA_TLB,
    INSTRUCTION_TLB,
    BRANCH,
    NODE,
    CACHE_COUNT
};
enum {
    LOAD,
    STORE,
    PREFETCH
};

static const struct {
    const char *name;
    uint32_t type, config;
} aliases[] = {
    {"cpu-cycles", PFL_TYPE_HARDWARE, PFL_HW_CPU_CYCLES},
    {"branch-instructions", PFL_TYPE_HARDWARE, PFL_HW_BRANCH_INSTRUCTIONS},
    {"idle-cycles-frontend", PFL_TYPE_HARDWARE, PFL_HW_STALLED_CYCLES_FRONTEND},
    {"idle-cycles-backend", PFL_TYPE_HARDWARE, PFL_HW_STALLED_CYCLES_BACKEND},
    {"faults", PFL_TYPE_SOFTWARE, PFL_SW_PAGE_FAULTS},
    {"cs", PFL_TYPE_SOFTWARE, PFL_SW_CONTEXT_SWITCHES},
    {"migrations", PFL_TYPE_SOFTWARE, PFL_SW_CPU_MIGRATIONS},
};

const char *pfl_generic_alias(uint32_t type, uint64_t config)
{
    for (size_t i = 0; i < PFL_COUNT(aliases); i++) {
        if (aliases[i].type == type && aliases[i].config == config)
            return aliases[i].name;
    }
    return "";
}

bool pfl_cache_event_exists(uint64_t config)
{
    uint64_t cache = config & 0xff, operation = config >> 8 & 0xff;
    if (cache == INSTRUCTION_TLB || cache == BRANCH)
        return operation == LOAD;
    return cache != L1_INSTRUCTION || operation != STORE;
}

/* Steps over one of the space-separated `words`, and the dash after it, if `*at` begins so. */
static bool take_word(const char **at, const char *words)
{
    for (size_t length; (length = strcspn(words, " ")); words += length + (words[length] == ' ')) {
        if (strncasecmp(*at, words, length) != 0)
            continue;
        const char *end = *at + length;
        if (!*end || (*end == '-' && end[1])) {
            *at = end + (*end == '-');
            return true;
        }
    }
    return false;
}

/* CACHE[-OPERATION][-RESULT], which are a load and any access by default. */
static bool parse_cache_event(const char *at, uint64_t *config)
{
    static const char *const other_names[CACHE_COUNT] = {
        "l1-d l1d l1-data",      "l1-i l1i l1-instruction", "l2", "d-tlb data-tlb",
        "i-tlb instruction-tlb", "branches bpu btb bpc",    ""};
    static const char *const operations[] = {
        [LOAD] = "load loads read",
        [STORE] = "store stores write",
        [PREFETCH] = "prefetch prefetches speculative-read speculative-load"};

    uint32_t cache = 0, operation = PREFETCH;
    while (!take_word(&at, pfl_cache_name(cache)) && !take_word(&at, other_names[cache])) {
        if (++cache == CACHE_COUNT)
            return false;
    }
    while (!take_word(&at, operations[operation]) && operation != LOAD)
        operation--;
    uint32_t misses = take_word(&at, "misses miss");
    if (!misses)
        take_word(&at, "refs reference ops access");
    *config = cache | operation << 8 | misses << 16;
    return !*at && pfl_cache_event_exists(*config);
}

static bool parse_raw_event(const char *name, uint64_t *config)
{
    if (*name++ != 'r')
        return false;
    name += strncmp(name, "0x", 2) == 0 ? 2 : 0;
    size_t digits = strspn(name, "0123456789abcdefABCDEF");
    *config = strtoull(name, NULL, 16);
    return digits >= 1 && digits <= 16 && !name[digits];
}

static bool find_named(const char *name, uint32_t type, uint64_t *config)
{
    const char *known;
    for (*config = 0; (known = pfl_generic_name(type, *config)); ++*config) {
        if (strcmp(name, known) == 0 ||
            (*name && strcmp(name, pfl_generic_alias(type, *config)) == 0))
            return true;
    }
    return false;
}

bool pfl_generic_event(const char *name, struct pfl_attr *attr)
{
    uint64_t config;
    if (find_named(name, PFL_TYPE_HARDWARE, &config))
        attr->type = PFL_TYPE_HARDWARE;
    else if (find_named(name, PFL_TYPE_SOFTWARE, &config))
        attr->type = PFL_TYPE_SOFTWARE;
    else if (parse_cache_event(name, &config))
        attr->type = PFL_TYPE_HW_CACHE;
    else if (parse_raw_event(name, &config))
        attr->type = PFL_TYPE_RAW;
    else
        return false;
    attr->config = config;
    return true;
}
