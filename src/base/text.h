/* Names from a recording are arbitrary bytes. These add them to a buffer as harmless UTF-8: a byte
 * that belongs to no character becomes U+FFFD. */
#ifndef PFL_BASE_TEXT_H
#define PFL_BASE_TEXT_H

#include "base/buffer.h"

/* A control character becomes `?`. */
void pfl_buffer_printable(struct pfl_buffer *buffer, const void *bytes, size_t size);
/* In quotes, with escapes. */
void pfl_buffer_json_string(struct pfl_buffer *buffer, const void *bytes, size_t size);

static inline void pfl_buffer_name(struct pfl_buffer *buffer, const char *name)
{
    pfl_buffer_printable(buffer, name, strlen(name));
}

/* The terminal columns that pfl_buffer_name() takes. */
size_t pfl_name_width(const char *name);

#endif
