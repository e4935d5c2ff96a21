/* For exports that give a sample's thread and event in their own way. */
#ifndef PFL_EXPORT_OWN_FIELDS_H
#define PFL_EXPORT_OWN_FIELDS_H

#include <perflens/tracepoint.h>

/* A view of the tracepoint without the common_* fields that it begins with. */
static inline struct pfl_tracepoint pfl_own_fields(const struct pfl_tracepoint *tracepoint)
{
    struct pfl_tracepoint own = *tracepoint;
    for (; own.field_count && own.fields->is_common; own.field_count--)
        own.fields++;
    return own;
}

#endif
