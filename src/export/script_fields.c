#include "export/script_fields.h"

#include "base/buffer.h"
#include "base/error.h"

#include <perflens/script.h>

static const struct field {
    const char *name;
    enum script_field bit;
    uint32_t sources;       /* the sample needs one of these, if there are any */
    const char *remedy;     /* the flag of `perf record` that gives it */
    enum script_field base; /* the field that it adds to, if any */
} known_fields[] = {
    {"comm", .bit = FIELD_COMM},
    {"pid", FIELD_PID, .sources = PFL_SAMPLE_TID},
    {"tid", FIELD_TID, .sources = PFL_SAMPLE_TID},
    {"cpu", FIELD_CPU, PFL_SAMPLE_CPU, .remedy = "--sample-cpu"},
    {"time", FIELD_TIME, PFL_SAMPLE_TIME, .remedy = "-T"},
    {"period", .bit = FIELD_PERIOD},
    {"event", .bit = FIELD_EVENT},
    {"trace", .bit = FIELD_TRACE},
    {"addr", FIELD_ADDR, PFL_SAMPLE_ADDR, .remedy = "-d"},
    {"data_src", FIELD_DATA_SRC, PFL_SAMPLE_DATA_SRC, .remedy = "-d"},
    {"weight", FIELD_WEIGHT, PFL_SAMPLE_WEIGHT | PFL_SAMPLE_WEIGHT_STRUCT, .remedy = "-W"},
    {"ins_lat", FIELD_INS_LAT, PFL_SAMPLE_WEIGHT_STRUCT, .remedy = "-W"},
    {"ip", FIELD_IP, .sources = PFL_SAMPLE_IP},
    {"sym", FIELD_SYM, .sources = PFL_SAMPLE_IP | PFL_SAMPLE_ADDR},
    {"symoff", FIELD_SYMOFF, .base = FIELD_SYM},
    {"dso", FIELD_DSO, .sources = PFL_SAMPLE_IP | PFL_SAMPLE_ADDR},
    {"srcline", FIELD_SRCLINE, .base = FIELD_IP},
    {"brstack", .bit = FIELD_BRSTACK},
    {"phys_addr", FIELD_PHYS_ADDR, PFL_SAMPLE_PHYS_ADDR, .remedy = "--phys-data"},
    {"data_page_size", FIELD_DATA_PAGE_SIZE, PFL_SAMPLE_DATA_PAGE_SIZE,
     .remedy = "--data-page-size"},
    {"code_page_size", FIELD_CODE_PAGE_SIZE, PFL_SAMPLE_CODE_PAGE_SIZE,
     .remedy = "--code-page-size"},
};

static const char *const class_names[CLASS_COUNT] = {
    [PFL_TYPE_HARDWARE] = "hw", [PFL_TYPE_SOFTWARE] = "sw",      [PFL_TYPE_TRACEPOINT] = "trace",
    [PFL_TYPE_RAW] = "raw",     [PFL_TYPE_BREAKPOINT] = "break",
};

/* One -F. */
struct request {
    size_t first_class, end_class;
    bool replaces;
    unsigned added, removed;
};

void pfl_fields_choose_defaults(struct field_choice choices[CLASS_COUNT])
{
    const unsigned common = FIELD_COMM | FIELD_TID | FIELD_CPU | FIELD_TIME | FIELD_EVENT;
    for (size_t i = 0; i < CLASS_COUNT; i++)
        choices[i] = (struct field_choice){common | FIELD_PERIOD | FIELDS_OF_PLACE, 0, true};
    choices[PFL_TYPE_TRACEPOINT].shown = common | FIELD_TRACE;
    choices[PFL_TYPE_RAW].shown |= FIELD_ADDR | FIELD_DATA_SRC | FIELD_WEIGHT | FIELD_INS_LAT |
                                   FIELD_PHYS_ADDR | FIELD_DATA_PAGE_SIZE | FIELD_CODE_PAGE_SIZE;
}

static bool is_called(const char *name, const char *word, size_t length)
{
    return name && strlen(name) == length && memcmp(name, word, length) == 0;
}

static int fail_unknown_field(const char *word, size_t length, struct pfl_error *err)
{
    struct pfl_buffer names = {0};
    for (size_t i = 0; i < PFL_COUNT(known_fields); i++)
        pfl_buffer_format(&names, "%s%s", i ? ", " : "", known_fields[i].name);
    const char *text = pfl_buffer_text(&names);
    int status = text ? pfl_fail(err, PFL_INVALID, "there is no field \"%.*s\"; the fields are %s",
                                 (int)PFL_MIN(length, 80), word, text)
                      : pfl_fail_memory(err);
    pfl_buffer_close(&names, NULL);
    return status;
}

/* Steps over "sw:" and its like. */
static int parse_classes(struct request *request, const char **text, struct pfl_error *err)
{
    const char *colon = strchr(*text, ':');
    if (!colon)
        return **text ? 0 : pfl_fail(err, PFL_INVALID, "the list of fields is empty");
    size_t length = (size_t)(colon - *text);
    for (size_t i = 0; i < CLASS_COUNT; i++) {
        if (is_called(class_names[i], *text, length)) {
            request->first_class = i;
            request->end_class = i + 1;
            *text = colon + 1;
            return 0;
        }
    }
    return pfl_fail(err, PFL_INVALID,
                    "\"%.*s\" is no type of event; the types are hw, sw, trace, raw and break",
                    (int)PFL_MIN(length, 80), *text);
}

static int parse_word(struct request *request, const char *word, size_t length,
                      struct pfl_error *err)
{
    bool removes = *word == '-', has_sign = removes || *word == '+';
    if (has_sign == request->replaces)
        return pfl_fail(err, PFL_INVALID, "either all fields of a list have + or -, or none has");
    for (size_t i = 0; i < PFL_COUNT(known_fields); i++) {
        if (is_called(known_fields[i].name, word + has_sign, length - has_sign)) {
            unsigned bit = known_fields[i].bit;
            request->added = removes ? request->added & ~bit : request->added | bit;
            request->removed |= removes ? bit : 0;
            return 0;
        }
    }
    return fail_unknown_field(word + has_sign, length - has_sign, err);
}

static int parse_request(struct request *request, const char *text, struct pfl_error *err)
{
    *request = (struct request){.end_class = CLASS_COUNT};
    int status = parse_classes(request, &text, err);
    request->replaces = !strpbrk(text, "+-");
    while (status == 0 && *(text += strspn(text, ","))) {
        size_t length = strcspn(text, ",");
        status = parse_word(request, text, length, err);
        text += length;
    }
    return status;
}

int pfl_fields_choose(struct field_choice choices[CLASS_COUNT], const char *text,
                      struct pfl_error *err)
{
    struct request request;
    int status = parse_request(&request, text, err);
    if (status < 0)
        return status;
    bool is_for_all = request.end_class - request.first_class == CLASS_COUNT;
    if (!is_for_all && request.first_class != PFL_TYPE_TRACEPOINT && request.added & FIELD_TRACE)
        return pfl_fail(err, PFL_INVALID, "only tracepoints have the field trace");

    for (size_t i = request.first_class; i < request.end_class; i++) {
        unsigned kept = request.replaces ? 0 : ~request.removed;
        unsigned added = request.added & ~(i == PFL_TYPE_TRACEPOINT ? 0U : FIELD_TRACE);
        /* Like perf, a list for one type makes do with what was recorded. */
        choices[i] = (struct field_choice){
            .shown = (choices[i].shown & kept) | added,
            .demanded = (choices[i].demanded & kept) | (is_for_all ? added : 0),
        };
    }
    return 0;
}

int pfl_script_check_fields(const char *fields, struct pfl_error *err)
{
    struct field_choice choices[CLASS_COUNT] = {0};
    return pfl_fields_choose(choices, fields, err);
}

static int fail_missing(const struct field *field, const char *event_name, struct pfl_error *err)
{
    if (field->base)
        return pfl_fail(err, PFL_INVALID, "the field %s needs the field %s", field->name,
                        field->base == FIELD_IP ? "ip" : "sym");
    return pfl_fail(err, PFL_INVALID, "the samples of %s do not have the field %s%s%s", event_name,
                    field->name, field->remedy ? "; record with " : "",
                    field->remedy ? field->remedy : "");
}

int pfl_fields_fit(struct field_choice *choice, const char *event_name, uint64_t sample_type,
                   struct pfl_error *err)
{
    for (size_t i = 0; i < PFL_COUNT(known_fields); i++) {
        const struct field *field = &known_fields[i];
        if ((!field->sources || field->sources & sample_type) && !(field->base & ~choice->shown))
            continue;
        if (choice->demanded & field->bit)
            return fail_missing(field, event_name, err);
        choice->shown &= ~(unsigned)field->bit;
    }
    return 0;
}
