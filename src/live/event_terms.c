/* What stands between an event's slashes. A term is common to all events, or a field of the PMU's
 * format/ folder, or an event of its events/ folder, which is itself a list of terms. */
#include "base/bytes.h"
#include "live/generic_events.h"
#include "live/pmu.h"

#include <inttypes.h>
#include <locale.h>
#include <stdio.h>
#include <stdlib.h>

struct terms {
    struct pfl_event_list *list;
    struct pfl_listed_event *event;
    struct pfl_error *err;
    const char *written; /* what the user wrote */
};

struct term {
    char *name;
    char *text; /* after the "=", or NULL */
};

/* A comma between single quotes belongs to the value. */
static bool next_term(char **rest, struct term *term)
{
    char *at = *rest += strspn(*rest, ", ");
    if (!*at)
        return false;
    *term = (struct term){at, NULL};
    for (bool is_quoted = false; *at && (is_quoted || *at != ','); at++)
        is_quoted ^= *at == '\'';
    *rest = at + (*at == ',');
    *at = '\0';
    if ((at = strchr(term->name, '='))) {
        *at = '\0';
        term->text = at + 1;
    }
    return true;
}

static int value_of(const struct terms *terms, struct term term, uint64_t *value)
{
    *value = 1;
    if (term.text && !pfl_parse_number(term.text, value))
        return pfl_fail(terms->err, PFL_INVALID, "%s: %s takes a number, not '%s'",
                        terms->event->spec.name, term.name, term.text);
    return 0;
}

static uint64_t *config_word(struct pfl_attr *attr, const char *name)
{
    static const char *const names[] = {"config", "config1", "config2", "config3", "config4"};
    uint64_t *const words[] = {&attr->config, &attr->config1, &attr->config2, &attr->config3,
                               &attr->config4};
    for (size_t i = 0; i < PFL_COUNT(names); i++) {
        if (strcmp(name, names[i]) == 0)
            return words[i];
    }
    return NULL;
}

/* Like the other apply_ functions: 1 if the term is of this kind, 0 if not, or a failure. */
static int apply_common(const struct terms *terms, struct term term)
{
    struct pfl_attr *attr = &terms->event->spec.attr;
    if (strcmp(term.name, "name") == 0) {
        char *name = term.text ? term.text + (*term.text == '\'') : NULL;
        if (!name || !strcspn(name, "'"))
            return pfl_fail(terms->err, PFL_INVALID, "%s: the name is empty",
                            terms->event->spec.name);
        terms->event->spec.name = strsep(&name, "'");
        terms->event->has_own_name = true;
        return 1;
    }
    uint64_t *word = config_word(attr, term.name);
    if (strcmp(term.name, "period") == 0 || strcmp(term.name, "freq") == 0) {
        attr->freq = strcmp(term.name, "freq") == 0;
        word = &attr->sample_period;
    }
    if (!word)
        return 0;
    return value_of(terms, term, word) < 0 ? PFL_INVALID : 1;
}

static int read_pmu_file(const struct terms *terms, const char *folder, const char *name,
                         const char *suffix, char **text)
{
    int result =
        pfl_event_list_read(terms->list, text, "%s/%s/%s/%s%s", terms->list->options.pmu_directory,
                            terms->event->pmu->name, folder, name, suffix);
    return result == -ENOMEM ? pfl_fail_memory(terms->err) : result == 0;
}

/* A format such as "config:0-7,32-35" spreads the value over those bits, lowest first. */
static int apply_field(const struct terms *terms, struct term term)
{
    char *bits_text;
    int status = read_pmu_file(terms, "format", term.name, "", &bits_text);
    if (status <= 0)
        return status;
    uint64_t value, *word = config_word(&terms->event->spec.attr, strsep(&bits_text, ":"));
    if (value_of(terms, term, &value) < 0)
        return PFL_INVALID;
    struct pfl_ids bits = {0};
    if (word && bits_text && pfl_ids_parse(&bits, bits_text, NULL) == PFL_NO_MEMORY)
        return pfl_fail_memory(terms->err);

    size_t width = bits.count && bits.items[bits.count - 1] < 64 ? bits.count : 0;
    for (size_t i = 0; i < width; i++)
        *word = (*word & ~(1ULL << bits.items[i])) | (value >> i & 1) << bits.items[i];
    pfl_ids_free(&bits);
    if (!width)
        return pfl_fail(terms->err, PFL_UNSUPPORTED, "%s: sysfs gives %s a format of unknown form",
                        terms->event->spec.name, term.name);
    if (width < 64 && value >> width)
        return pfl_fail(terms->err, PFL_INVALID, "%s: %s is at most 0x%" PRIx64,
                        terms->event->spec.name, term.name, (UINT64_C(1) << width) - 1);
    return 1;
}

static int refuse_term(const struct terms *terms, const char *name)
{
    struct pfl_names fields = {0};
    if (terms->event->pmu)
        pfl_event_list_glob(terms->list, &fields, "*", "%s/%s/format",
                            terms->list->options.pmu_directory, terms->event->pmu->name);
    char known[320] = "";
    for (size_t i = 0, used = 0; i < fields.count && used < sizeof known; i++)
        used += (size_t)snprintf(known + used, sizeof known - used, "%s, ", fields.items[i]);
    return pfl_fail(terms->err, PFL_INVALID,
                    "%s: there is no term or event '%s'; the terms are %sconfig, config1 to "
                    "config4, name, period and freq",
                    terms->event->spec.name, name, known);
}

static bool user_gives(const struct terms *terms, const char *name)
{
    for (const char *at = terms->written; (at = strstr(at, name)); at++) {
        if ((at == terms->written || at[-1] == ',') && at[strlen(name)] == '=')
            return true;
    }
    return false;
}

static int read_unit(const struct terms *terms, const char *alias)
{
    char *unit, *scale;
    int has_unit = read_pmu_file(terms, "events", alias, ".unit", &unit);
    int has_scale = read_pmu_file(terms, "events", alias, ".scale", &scale);
    if (has_unit < 0 || has_scale < 0)
        return PFL_NO_MEMORY;
    if (has_unit)
        terms->event->spec.unit = unit;
    if (has_scale) {
        /* The caller's locale may have a decimal comma. */
        locale_t plain = newlocale(LC_ALL_MASK, "C", (locale_t)0);
        if (!plain)
            return pfl_fail_memory(terms->err);
        terms->event->spec.scale = strtod_l(scale, NULL, plain);
        freelocale(plain);
    }
    return 1;
}

static int apply_alias(const struct terms *terms, const char *alias)
{
    char *rest;
    int status = pfl_is_alias_name(alias) ? read_pmu_file(terms, "events", alias, "", &rest) : 0;
    for (struct term term; status > 0 && next_term(&rest, &term);) {
        if (term.text && strcmp(term.text, "?") == 0) {
            if (!user_gives(terms, term.name))
                return pfl_fail(terms->err, PFL_INVALID, "%s: it needs a value for %s",
                                terms->event->spec.name, term.name);
        } else if (!(status = apply_common(terms, term)) && !(status = apply_field(terms, term))) {
            return refuse_term(terms, term.name);
        }
    }
    return status > 0 ? read_unit(terms, alias) : status;
}

static int apply_generic(const struct terms *terms, const char *name)
{
    const struct pfl_sysfs_pmu *pmu = terms->event->pmu;
    struct pfl_attr generic = {0};
    if (!pfl_generic_event(name, &generic) || generic.type == PFL_TYPE_SOFTWARE ||
        (generic.type != PFL_TYPE_RAW && !pmu->is_core))
        return 0;
    pfl_pmu_adopt_generic(terms->list, pmu, &generic);
    terms->event->spec.attr.type = generic.type;
    terms->event->spec.attr.config = generic.config;
    return 1;
}

static int apply_term(const struct terms *terms, struct term term)
{
    int status = apply_common(terms, term);
    if (!status && terms->event->pmu) {
        status = apply_field(terms, term);
        if (!status && !term.text)
            status = apply_alias(terms, term.name);
        if (!status && !term.text)
            status = apply_generic(terms, term.name);
    }
    return status ? status : refuse_term(terms, term.name);
}

int pfl_apply_terms(struct pfl_event_list *list, struct pfl_listed_event *event, const char *terms,
                    struct pfl_error *err)
{
    const struct terms context = {list, event, err, terms};
    char *rest = pfl_arena_string(&list->arena, terms);
    int status = rest ? 0 : pfl_fail_memory(err);
    for (struct term term; status >= 0 && next_term(&rest, &term);)
        status = apply_term(&context, term);
    return PFL_MIN(status, 0);
}
