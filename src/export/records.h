/* What the exports say alike about records. */
#ifndef PFL_EXPORT_RECORDS_H
#define PFL_EXPORT_RECORDS_H

#include <perflens/codec.h>

#include <inttypes.h>
#include <stdio.h>

enum {
    TYPE_NAME_SIZE = 24,
};

/* "SAMPLE", or "UNKNOWN_99" in `room`. */
static inline const char *pfl_type_label(uint32_t type, char room[TYPE_NAME_SIZE])
{
    const char *name = pfl_record_type_name(type);
    if (!name)
        snprintf(room, TYPE_NAME_SIZE, "UNKNOWN_%" PRIu32, type);
    return name ? name : room;
}

#endif
