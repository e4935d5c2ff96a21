/* Finding a field by a name that is part of a longer text. */
#ifndef PFL_TRACEPOINT_FIELDS_H
#define PFL_TRACEPOINT_FIELDS_H

#include "tracepoint/text.h"

#include <perflens/tracepoint.h>

/* NULL if there is none. */
const struct pfl_trace_field *pfl_field_named(const struct pfl_tracepoint *tracepoint,
                                              struct text name);

#endif
