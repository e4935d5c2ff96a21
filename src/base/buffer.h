/* The output buffer: text that grows in memory, or flows on to a FILE. A zeroed buffer is empty
 * and stays in memory. The first failure sticks, so that writers check once, at the end. */
#ifndef PFL_BASE_BUFFER_H
#define PFL_BASE_BUFFER_H

#include "base/compiler.h"

#include <perflens/base.h>

#include <stdio.h>
#include <string.h>

struct pfl_buffer {
    char *bytes;
    size_t size, capacity;
    FILE *file;
    int os_errno; /* of the first failure */
};

/* False if there is no room for `size` more bytes; the failure is then recorded. */
bool pfl_buffer_make_room(struct pfl_buffer *buffer, size_t size);

PFL_INLINE bool pfl_buffer_reserve(struct pfl_buffer *buffer, size_t size)
{
    return PFL_LIKELY(size < buffer->capacity - buffer->size) || pfl_buffer_make_room(buffer, size);
}

PFL_INLINE void pfl_buffer_add(struct pfl_buffer *buffer, const void *bytes, size_t size)
{
    if (size && pfl_buffer_reserve(buffer, size)) {
        memcpy(buffer->bytes + buffer->size, bytes, size);
        buffer->size += size;
    }
}

PFL_INLINE void pfl_buffer_char(struct pfl_buffer *buffer, char c)
{
    pfl_buffer_add(buffer, &c, 1);
}

PFL_INLINE void pfl_buffer_string(struct pfl_buffer *buffer, const char *text)
{
    pfl_buffer_add(buffer, text, strlen(text));
}

void pfl_buffer_repeat(struct pfl_buffer *buffer, char c, size_t count);
void pfl_buffer_decimal(struct pfl_buffer *buffer, uint64_t value);
void pfl_buffer_signed(struct pfl_buffer *buffer, int64_t value);
/* "0x" and lower-case digits. */
void pfl_buffer_hex(struct pfl_buffer *buffer, uint64_t value);
/* Two digits for each byte. */
void pfl_buffer_hex_bytes(struct pfl_buffer *buffer, const uint8_t *bytes, size_t size);
PFL_PRINTF(2, 3) void pfl_buffer_format(struct pfl_buffer *buffer, const char *format, ...);

/* The bytes so far, until the next change. */
static inline struct pfl_bytes pfl_buffer_bytes(const struct pfl_buffer *buffer)
{
    return (struct pfl_bytes){(const uint8_t *)buffer->bytes, buffer->size};
}

/* The text so far, with a NUL, until the next change. NULL after a failure. */
const char *pfl_buffer_text(struct pfl_buffer *buffer);

/* Reports the first failure, if there was one. */
int pfl_buffer_check(const struct pfl_buffer *buffer, struct pfl_error *err);
/* Writes what is left to the file, if there is one, and checks. */
int pfl_buffer_flush(struct pfl_buffer *buffer, struct pfl_error *err);
/* Flushes, and frees the memory. */
int pfl_buffer_close(struct pfl_buffer *buffer, struct pfl_error *err);

#endif
