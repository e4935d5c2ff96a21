#include "base/error.h"
#include "export/fields.h"
#include "export/records.h"

#include <perflens/tracepoint.h>

#include <stdlib.h>

enum {
    LONGEST_BYTES_IN_TEXT = 256,
};

struct pfl_dump {
    struct pfl_buffer out;
    struct pfl_fields fields;
};

struct pfl_dump *pfl_dump_open(FILE *file, enum pfl_notation notation, struct pfl_error *err)
{
    struct pfl_dump *dump = malloc(sizeof *dump);
    if (!dump) {
        (void)pfl_fail_memory(err);
        return NULL;
    }
    size_t longest_bytes = notation == PFL_TEXT ? LONGEST_BYTES_IN_TEXT : 0;
    *dump = (struct pfl_dump){
        .out.file = file,
        .fields = {.out = &dump->out, .notation = notation, .longest_bytes = longest_bytes},
    };
    return dump;
}

static const char *cpumode_name(uint16_t misc)
{
    static const char *const names[PFL_MISC_CPUMODE_MASK + 1] = {
        [PFL_CPUMODE_KERNEL] = "kernel",         [PFL_CPUMODE_USER] = "user",
        [PFL_CPUMODE_HYPERVISOR] = "hypervisor", [PFL_CPUMODE_GUEST_KERNEL] = "guest_kernel",
        [PFL_CPUMODE_GUEST_USER] = "guest_user",
    };
    return names[misc & PFL_MISC_CPUMODE_MASK];
}

static bool has_own_time(uint32_t type)
{
    return type == PFL_RECORD_SAMPLE || type == PFL_RECORD_FORK || type == PFL_RECORD_EXIT ||
           type == PFL_RECORD_THROTTLE || type == PFL_RECORD_UNTHROTTLE;
}

int pfl_dump_add(struct pfl_dump *dump, const struct pfl_record *record, struct pfl_error *err)
{
    struct pfl_fields *fields = &dump->fields;
    char room[TYPE_NAME_SIZE];
    const char *type = pfl_type_label(record->type, room);
    if (fields->notation == PFL_JSON) {
        pfl_fields_object(fields, NULL);
        pfl_fields_text(fields, "type", type);
    } else {
        pfl_buffer_string(&dump->out, type);
        fields->needs_separator = true;
    }

    if (record->type == PFL_RECORD_SAMPLE && record->event)
        pfl_fields_text(fields, "event", record->event->name);
    if (!has_own_time(record->type) && record->sample.fields & PFL_SAMPLE_TIME)
        pfl_fields_count(fields, "time", record->sample.time);
    pfl_record_visit(record, pfl_fields_add, fields);
    if (record->type == PFL_RECORD_SAMPLE && record->event && record->event->tracepoint &&
        record->sample.fields & PFL_SAMPLE_RAW) {
        pfl_fields_object(fields, "fields");
        pfl_tracepoint_visit(record->event->tracepoint, record->sample.raw, pfl_fields_add, fields);
        pfl_fields_end(fields);
    }
    pfl_fields_text(fields, "cpumode", cpumode_name(record->misc));
    pfl_fields_count(fields, "misc", record->misc);
    pfl_fields_count(fields, "file_offset", record->file_offset);

    if (fields->notation == PFL_JSON)
        pfl_fields_end(fields);
    pfl_fields_end_line(fields);
    return pfl_buffer_check(&dump->out, err);
}

int pfl_dump_flush(struct pfl_dump *dump, struct pfl_error *err)
{
    return pfl_buffer_flush(&dump->out, err);
}

int pfl_dump_close(struct pfl_dump *dump, struct pfl_error *err)
{
    int status = dump ? pfl_buffer_close(&dump->out, err) : 0;
    free(dump);
    return status;
}
