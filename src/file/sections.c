#include "file/sections.h"

#include "base/error.h"
#include "codec/attr.h"
#include "file/sniff.h"

#include <inttypes.h>

enum {
    EVENT_TYPE_SIZE = 72,
};

struct walk {
    const struct pfl_medium *medium;
    const struct file_header *header;
    struct pfl_metadata *metadata;
    uint64_t loaded_size; /* of all sections, which bounds the memory that overlapping ones take */
    uint64_t last_end;    /* of any section */
};

static bool is_inside(const struct walk *walk, struct file_section section)
{
    uint64_t size = walk->medium->size;
    return section.offset <= size && section.size <= size - section.offset;
}

/* Loads a section into the metadata's arena. */
static int load(struct walk *walk, const char *name, struct file_section section,
                struct pfl_bytes *bytes, struct pfl_error *err)
{
    if (section.size && !is_inside(walk, section))
        return pfl_fail_at(err, PFL_TRUNCATED, walk->medium->size,
                           "the file is cut short at byte %" PRIu64 ", before the end of its %s",
                           walk->medium->size, name);
    walk->loaded_size += section.size;
    if (walk->loaded_size > walk->medium->size)
        return pfl_fail_at(err, PFL_MALFORMED, section.offset, "the %s overlap other sections",
                           name);
    if (pfl_metadata_check_room(walk->metadata, section.size, section.offset, err) < 0)
        return PFL_LIMIT;
    uint8_t *data = pfl_arena_zeroed(&walk->metadata->arena, (size_t)section.size, 1);
    if (!data)
        return pfl_fail_memory(err);
    *bytes = (struct pfl_bytes){data, (size_t)section.size};
    if (!section.size)
        return 0;
    walk->last_end = PFL_MAX(walk->last_end, section.offset + section.size);
    return pfl_medium_read(walk->medium, section.offset, data, bytes->size, err);
}

static int read_event(struct walk *walk, struct wire *entry, struct pfl_error *err)
{
    struct pfl_attr attr;
    struct file_section section;
    pfl_attr_layout(entry, &attr, wire_left(entry) - SECTION_SIZE);
    pfl_section_layout(entry, &section);

    struct pfl_bytes bytes;
    int status = load(walk, "event ids", section, &bytes, err);
    if (status < 0)
        return status;
    struct pfl_array ids;
    struct wire wire = wire_decoder(bytes.data, bytes.size, entry->swap);
    wire_numbers(&wire, "ids", PFL_FIELD_UNSIGNED, &ids, bytes.size / 8, 8);
    status = pfl_events_add(walk->metadata->events, &attr, &ids, err);
    return PFL_MIN(status, 0);
}

static int read_events(struct walk *walk, struct pfl_error *err)
{
    uint64_t entry_size = walk->header->attr_entry_size;
    if (entry_size < PFL_ATTR_SIZE_MIN + SECTION_SIZE ||
        entry_size > PFL_ATTR_SIZE_MAX + SECTION_SIZE)
        return pfl_fail_at(err, PFL_MALFORMED, 16,
                           "the header claims that an attr entry has %" PRIu64 " bytes",
                           entry_size);

    struct pfl_bytes bytes = {0};
    int status =
        load(walk, "attrs, without which no record can be read", walk->header->attrs, &bytes, err);
    for (size_t at = 0; status == 0 && bytes.size - at >= entry_size; at += (size_t)entry_size) {
        struct wire entry = wire_decoder(bytes.data + at, (size_t)entry_size, walk->metadata->swap);
        status = read_event(walk, &entry, err);
    }
    return status;
}

static int read_event_types(struct walk *walk, struct pfl_error *err)
{
    struct pfl_bytes bytes = {0};
    int status = load(walk, "event names", walk->header->event_types, &bytes, err);
    for (size_t at = 0; status == 0 && bytes.size - at >= EVENT_TYPE_SIZE; at += EVENT_TYPE_SIZE) {
        const uint8_t *name = bytes.data + at + 8;
        struct pfl_event_type type = {pfl_load(bytes.data + at, 8, walk->metadata->swap),
                                      {name, strnlen((const char *)name, EVENT_TYPE_SIZE - 8)}};
        status = pfl_metadata_name_by_config(walk->metadata, &type, err);
    }
    return status;
}

static struct file_section feature_table(const struct file_header *header)
{
    struct file_section table = {header->data.offset + header->data.size, 0};
    for (uint32_t id = 0; id < PFL_FEATURE_LIMIT; id++)
        table.size += pfl_file_header_has(header, id) ? SECTION_SIZE : 0;
    return table;
}

/* Reads all the features that are there, and fails as the first one did that is not. */
static int read_features(struct walk *walk, struct pfl_error *err)
{
    const char *name = "header features (event names, build ids, host)";
    struct pfl_bytes table;
    int result = load(walk, name, feature_table(walk->header), &table, err);
    if (result < 0)
        return result;

    struct wire wire = wire_decoder(table.data, table.size, walk->metadata->swap);
    for (uint32_t id = 0; id < PFL_FEATURE_LIMIT; id++) {
        if (!pfl_file_header_has(walk->header, id))
            continue;
        struct file_section section;
        struct pfl_bytes bytes;
        struct pfl_error failure;
        pfl_section_layout(&wire, &section);
        int status = load(walk, name, section, &bytes, &failure);
        if (status == 0)
            status = pfl_metadata_add_feature(walk->metadata, id, bytes, section.offset, &failure);
        if (status < 0 && (result == 0 || !pfl_is_damage(status)))
            result = pfl_error_copy(err, &failure);
        if (result < 0 && !pfl_is_damage(result))
            break;
    }
    return result;
}

/* perf writes the size of the data last. A finished file without records has its feature table
 * where they would be, and that points to just behind itself, or nearly. */
static bool is_finished(const struct walk *walk)
{
    struct file_section table = feature_table(walk->header);
    uint8_t first[8];
    if (walk->header->data.size)
        return true;
    if (!table.size)
        return table.offset == walk->medium->size;
    if (pfl_medium_read(walk->medium, table.offset, first, sizeof first, NULL) < 0)
        return false;
    uint64_t offset = pfl_load(first, sizeof first, walk->metadata->swap);
    return offset >= table.offset + table.size && offset <= walk->medium->size &&
           offset <= UINT32_MAX;
}

static int check_appendix(const struct walk *walk, struct pfl_error *err)
{
    uint8_t start[256];
    uint64_t offset = walk->last_end, size = walk->medium->size - offset;
    struct pfl_bytes bytes = {start, (size_t)PFL_MIN(size, sizeof start)};
    int status = pfl_medium_read(walk->medium, offset, start, bytes.size, err);
    if (status < 0 || size == 0)
        return status;
    if (pfl_magic_size(bytes))
        return pfl_fail_at(err, PFL_MALFORMED, offset,
                           "another recording begins at byte %" PRIu64 ", and was not read",
                           offset);
    if (pfl_text_size(bytes) == bytes.size)
        return pfl_fail_at(err, PFL_MALFORMED, offset,
                           "%" PRIu64 " bytes of text follow the recording, at byte %" PRIu64
                           ": \"%.*s\"",
                           size, offset, pfl_excerpt_size(bytes), (const char *)start);
    return 0;
}

int pfl_sections_read(const struct pfl_medium *medium, const struct file_header *header,
                      struct pfl_metadata *metadata, uint64_t *records_end, struct pfl_error *err)
{
    struct walk walk = {.medium = medium, .header = header, .metadata = metadata};
    int status = read_events(&walk, err);
    if (status < 0)
        return status;
    if (header->data.offset < header->size ||
        __builtin_add_overflow(header->data.offset, header->data.size, records_end))
        return pfl_fail_at(err, PFL_MALFORMED, 40,
                           "the header gives no possible place for records");

    struct pfl_error fault;
    status = read_event_types(&walk, &fault);
    if (status == 0 && !is_finished(&walk)) {
        *records_end = 0;
        status = pfl_fail_at(&fault, PFL_TRUNCATED, medium->size,
                             "the recording is unfinished, as its writer was killed or is still "
                             "running: it ends at byte %" PRIu64 ", without its last records and "
                             "its header features (event names, build ids, host)",
                             medium->size);
    }
    if (status == 0)
        status = read_features(&walk, &fault);
    walk.last_end = PFL_MAX(walk.last_end, *records_end);
    if (status == 0 && walk.last_end < medium->size)
        status = check_appendix(&walk, &fault);

    if (pfl_is_damage(status))
        pfl_error_copy(pfl_damage_add(metadata->damage), &fault);
    return status < 0 && !pfl_is_damage(status) ? pfl_error_copy(err, &fault) : 0;
}
