/* Which fields `script` shows for which events: perf's defaults, changed by -F. */
#ifndef PFL_EXPORT_SCRIPT_FIELDS_H
#define PFL_EXPORT_SCRIPT_FIELDS_H

#include <perflens/attr.h>

enum script_field {
    FIELD_COMM = 1 << 0,
    FIELD_PID = 1 << 1,
    FIELD_TID = 1 << 2,
    FIELD_CPU = 1 << 3,
    FIELD_TIME = 1 << 4,
    FIELD_PERIOD = 1 << 5,
    FIELD_EVENT = 1 << 6,
    FIELD_TRACE = 1 << 7,
    FIELD_ADDR = 1 << 8,
    FIELD_DATA_SRC = 1 << 9,
    FIELD_WEIGHT = 1 << 10,
    FIELD_INS_LAT = 1 << 11,
    FIELD_IP = 1 << 12,
    FIELD_SYM = 1 << 13,
    FIELD_SYMOFF = 1 << 14,
    FIELD_DSO = 1 << 15,
    FIELD_SRCLINE = 1 << 16,
    FIELD_BRSTACK = 1 << 17,
    FIELD_PHYS_ADDR = 1 << 18,
    FIELD_DATA_PAGE_SIZE = 1 << 19,
    FIELD_CODE_PAGE_SIZE = 1 << 20,

    FIELDS_OF_PLACE = FIELD_IP | FIELD_SYM | FIELD_SYMOFF | FIELD_DSO,
};

/* Fields are chosen for a class of events: each fixed attr type, and all dynamic PMUs together. */
enum {
    DYNAMIC_CLASS = PFL_TYPE_BREAKPOINT + 1,
    CLASS_COUNT,
};

static inline size_t pfl_script_class(const struct pfl_attr *attr)
{
    return attr->type < DYNAMIC_CLASS ? attr->type : DYNAMIC_CLASS;
}

struct field_choice {
    unsigned shown;
    unsigned demanded; /* it is an error if these cannot be shown */
    bool is_default;
};

void pfl_fields_choose_defaults(struct field_choice choices[CLASS_COUNT]);

/* Applies one -F. Fails with PFL_INVALID. */
int pfl_fields_choose(struct field_choice choices[CLASS_COUNT], const char *text,
                      struct pfl_error *err);

/* Drops the fields that the event's samples do not have. PFL_INVALID if one of them is demanded. */
int pfl_fields_fit(struct field_choice *choice, const char *event_name, uint64_t sample_type,
                   struct pfl_error *err);

#endif
