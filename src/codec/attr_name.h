/* The names of generic events, for those who go from a name to an attr. */
#ifndef PFL_CODEC_ATTR_NAME_H
#define PFL_CODEC_ATTR_NAME_H

#include <stdint.h>

/* The name of a hardware or software event. NULL past the last, and for other types. */
const char *pfl_generic_name(uint32_t type, uint64_t config);

/* "L1-dcache" and so on, by the low byte of a cache event's config. NULL past the last. */
const char *pfl_cache_name(uint32_t cache);

#endif
