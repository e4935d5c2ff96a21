/* The events that Linux names the same on every machine. */
#ifndef PFL_LIVE_GENERIC_EVENTS_H
#define PFL_LIVE_GENERIC_EVENTS_H

#include <perflens/attr.h>

/* Sets the type and config of a hardware, software, cache or raw ("r1a8") event. */
bool pfl_generic_event(const char *name, struct pfl_attr *attr);

/* The other name of a hardware or software event, or "". */
const char *pfl_generic_alias(uint32_t type, uint64_t config);

/* False for what no cache does, such as a store to the instruction cache. */
bool pfl_cache_event_exists(uint64_t config);

#endif
