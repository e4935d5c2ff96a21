/* The Firefox Profiler's format: the whole, its metadata and its libraries. */
#include "export/firefox.h"

#include "base/error.h"
#include "export/fields.h"
#include "export/gzip.h"

#include <perflens/interchange.h>

enum {
    NS_PER_MS = 1000000,
    FRACTION_DIGITS = 6,
};

void pfl_firefox_add_constant(struct pfl_buffer *out, const char *name, const char *value,
                              size_t count)
{
    size_t length = strlen(value);
    pfl_firefox_begin_column(out, name);
    for (size_t i = 0; i < count; i++) {
        pfl_firefox_separate(out, i);
        pfl_buffer_add(out, value, length);
    }
    pfl_buffer_char(out, ']');
}

void pfl_firefox_add_time(struct pfl_buffer *out, uint64_t time)
{
    pfl_buffer_decimal(out, time / NS_PER_MS);
    uint32_t fraction = (uint32_t)(time % NS_PER_MS);
    if (!fraction || !pfl_buffer_reserve(out, 1 + FRACTION_DIGITS))
        return;
    char *text = out->bytes + out->size;
    size_t length = 1 + FRACTION_DIGITS;
    text[0] = '.';
    for (size_t i = FRACTION_DIGITS; i > 0; i--, fraction /= 10)
        text[i] = (char)('0' + fraction % 10);
    while (text[length - 1] == '0')
        length--;
    out->size += length;
}

/* The time that one sample stands for in the charts: a clock's period, or else a millisecond. */
static uint64_t interval_of(const struct pfl_profile *profile)
{
    for (size_t i = 0; i < profile->events.count; i++) {
        const struct pfl_profile_event *event = pfl_event_at(profile, i);
        if (pfl_is_clock(event) && event->samples && event->period >= event->samples)
            return event->period / event->samples;
    }
    return NS_PER_MS;
}

static void add_conditions(struct firefox *firefox)
{
    struct pfl_buffer *out = &firefox->out;
    const struct pfl_profile_recording *recording = firefox->recording;
    struct pfl_fields fields = {.out = out, .notation = PFL_JSON, .needs_separator = true};
    pfl_fields_text(&fields, "product", recording->host ? recording->host : "perflens");
    pfl_fields_text(&fields, "abi", recording->arch);
    pfl_fields_text(&fields, "oscpu", recording->kernel_release);
    pfl_buffer_string(out, ",\"interval\":");
    pfl_firefox_add_time(out, interval_of(firefox->profile));
    pfl_buffer_string(out, ",\"startTime\":");
    pfl_firefox_add_time(out, recording->first_wall_time);
    pfl_buffer_string(out, ",\"extra\":[{\"label\":\"Recording\",\"entries\":["
                           "{\"label\":\"Records lost\",\"format\":\"integer\",\"value\":");
    pfl_buffer_decimal(out, firefox->profile->quality.lost);
    pfl_buffer_format(out, "},{\"label\":\"Complete\",\"format\":\"string\",\"value\":\"%s\"}]}]",
                      firefox->profile->quality.is_complete ? "yes" : "no");
}

static void add_meta(struct firefox *firefox)
{
    /* The first grey one is the default. */
    static const struct {
        const char *name, *colour;
    } categories[] = {
        [CATEGORY_OTHER] = {"Other", "grey"},           [CATEGORY_USER] = {"User", "yellow"},
        [CATEGORY_KERNEL] = {"Kernel", "orange"},       [CATEGORY_JIT] = {"JIT", "green"},
        [CATEGORY_TRACEPOINT] = {"Tracepoint", "blue"},
    };
    struct pfl_buffer *out = &firefox->out;
    /* "version" is that of Gecko's own format, of which nothing here has any part. */
    pfl_buffer_string(out, "{\"preprocessedProfileVersion\":60,\"version\":32,\"processType\":0,"
                           "\"importedFrom\":\"perflens " PFL_VERSION "\",\"stackwalk\":1,"
                           "\"symbolicated\":true,\"symbolicationNotSupported\":true,"
                           "\"usesOnlyOneStackType\":true,\"sourceCodeIsNotOnSearchfox\":true,"
                           "\"sampleUnits\":{\"time\":\"ms\",\"eventDelay\":\"ms\","
                           "\"threadCPUDelta\":\"ns\"}");
    add_conditions(firefox);
    pfl_firefox_begin_column(out, "categories");
    for (size_t i = 0; i < PFL_COUNT(categories); i++) {
        pfl_firefox_separate(out, i);
        pfl_buffer_format(out, "{\"name\":\"%s\",\"color\":\"%s\",\"subcategories\":[\"Other\"]}",
                          categories[i].name, categories[i].colour);
    }
    pfl_buffer_string(out, "],\"markerSchema\":");
    pfl_firefox_add_schemas(firefox);
    pfl_buffer_char(out, '}');
}

/* Breakpad reads the first 16 bytes as a little-endian GUID, and adds an age of 0. */
static void add_ids(struct pfl_buffer *out, const struct pfl_build_id *id)
{
    static const uint8_t order[] = {3, 2, 1, 0, 5, 4, 7, 6, 8, 9, 10, 11, 12, 13, 14, 15};
    if (!id->size) {
        pfl_buffer_string(out, ",\"breakpadId\":\"\",\"codeId\":null");
        return;
    }
    pfl_buffer_string(out, ",\"breakpadId\":\"");
    for (size_t i = 0; i < PFL_COUNT(order); i++)
        pfl_buffer_format(out, "%02X", order[i] < id->size ? id->bytes[order[i]] : 0);
    pfl_buffer_string(out, "0\",\"codeId\":\"");
    pfl_buffer_hex_bytes(out, id->bytes, id->size);
    pfl_buffer_char(out, '"');
}

static void add_libraries(struct firefox *firefox)
{
    struct pfl_fields fields = {.out = &firefox->out, .notation = PFL_JSON};
    const char *arch = firefox->recording->arch;
    pfl_fields_list(&fields, NULL);
    for (size_t i = 0; i < firefox->profile->modules.count; i++) {
        const struct pfl_profile_module *module = pfl_module_at(firefox->profile, i);
        pfl_fields_object(&fields, NULL);
        pfl_fields_text(&fields, "arch", arch ? arch : "");
        pfl_fields_text(&fields, "name", module->name);
        pfl_fields_text(&fields, "path", module->path);
        pfl_fields_text(&fields, "debugName", module->name);
        pfl_fields_text(&fields, "debugPath", module->path);
        add_ids(&firefox->out, &module->build_id);
        pfl_fields_end(&fields);
    }
    pfl_fields_end(&fields);
}

static bool has_every_sample(const struct pfl_profile *profile)
{
    uint64_t count = 0;
    for (size_t i = 0; i < profile->rows.count; i++)
        count += pfl_row_at(profile, i)->samples;
    return count == profile->samples.count;
}

static int write_text(FILE *file, const struct pfl_profile *profile, struct pfl_error *err)
{
    struct firefox firefox = {
        .profile = profile, .recording = profile->recordings.items, .out.file = file};
    struct pfl_buffer *out = &firefox.out;
    pfl_buffer_string(out, "{\"meta\":");
    add_meta(&firefox);
    pfl_buffer_string(out, ",\n\"libs\":");
    add_libraries(&firefox);
    pfl_buffer_string(out, ",\n\"threads\":");
    pfl_firefox_add_threads(&firefox);
    pfl_buffer_string(out, ",\n\"shared\":");
    pfl_firefox_add_shared(&firefox);
    pfl_buffer_string(out, "}\n");

    bool out_of_memory = firefox.out_of_memory || firefox.strings.out_of_memory;
    pfl_string_table_free(&firefox.strings);
    int status = pfl_buffer_close(out, err);
    return out_of_memory ? pfl_fail_memory(err) : status;
}

int pfl_write_firefox(FILE *file, const struct pfl_profile *profile, enum pfl_packing packing,
                      struct pfl_error *err)
{
    if (profile->recordings.count != 1 || !has_every_sample(profile))
        return pfl_fail(err, PFL_INVALID, "a Firefox profile needs the samples of one recording");
    if (packing == PFL_PLAIN)
        return write_text(file, profile, err);
    /* Browsers take only one gzip member. */
    FILE *packer = pfl_gzip_open(file);
    if (!packer)
        return pfl_fail_memory(err);
    int status = write_text(packer, profile, err);
    if (fclose(packer) != 0 && status == 0)
        return pfl_fail_system(err, "cannot write the output");
    return status;
}
