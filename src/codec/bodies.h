/* The layouts of what lies between a record's header and its trailer. */
#ifndef PFL_CODEC_BODIES_H
#define PFL_CODEC_BODIES_H

#include "codec/wire.h"

struct record_body {
    const char *name;
    void (*layout)(struct wire *wire, struct pfl_record *record); /* NULL if it has no fields */
};

enum {
    KERNEL_BODY_COUNT = PFL_RECORD_CALLCHAIN_DEFERRED + 1,
    USER_BODY_COUNT = PFL_RECORD_SCHEDSTAT_DOMAIN + 1 - PFL_RECORD_FIRST_USER,
};

/* By type; perf's own count from PFL_RECORD_FIRST_USER. */
extern const struct record_body pfl_kernel_bodies[KERNEL_BODY_COUNT];
extern const struct record_body pfl_user_bodies[USER_BODY_COUNT];

/* The body of HEADER_BUILD_ID, which the BUILD_ID feature shares. */
void pfl_build_id_entry_layout(struct wire *wire, struct pfl_build_id_entry *entry, uint16_t misc);

/* Shows a visitor one bit of misc, under the name that it has in this type of record. */
static inline void misc_flag(struct wire *wire, const struct pfl_record *record, const char *name,
                             enum pfl_misc flag)
{
    wire_show(wire, name, PFL_FIELD_FLAG, (record->misc & flag) != 0);
}

#endif
