#include "base/buffer.h"

#include "base/error.h"
#include "base/vector.h"

#include <stdarg.h>
#include <stdlib.h>

enum {
    FILE_BUFFER_SIZE = 64 << 10,
};

static const char hex_digits[] = "0123456789abcdef";

static void drain(struct pfl_buffer *buffer)
{
    if (!buffer->os_errno && buffer->size &&
        fwrite(buffer->bytes, 1, buffer->size, buffer->file) != buffer->size)
        buffer->os_errno = errno ? errno : EIO;
    buffer->size = 0;
}

bool pfl_buffer_make_room(struct pfl_buffer *buffer, size_t size)
{
    if (buffer->file) {
        drain(buffer);
        size = PFL_MAX(size, FILE_BUFFER_SIZE);
    }
    size_t wanted = buffer->size + size + 1;
    if (!buffer->os_errno && wanted > buffer->capacity &&
        !pfl_vector_grow(&buffer->bytes, &buffer->capacity, wanted, 1))
        buffer->os_errno = ENOMEM;
    return !buffer->os_errno;
}

void pfl_buffer_repeat(struct pfl_buffer *buffer, char c, size_t count)
{
    if (pfl_buffer_reserve(buffer, count)) {
        memset(buffer->bytes + buffer->size, c, count);
        buffer->size += count;
    }
}

void pfl_buffer_decimal(struct pfl_buffer *buffer, uint64_t value)
{
    char digits[20];
    char *first = digits + sizeof digits;
    do {
        *--first = (char)('0' + value % 10);
        value /= 10;
    } while (value);
    pfl_buffer_add(buffer, first, (size_t)(digits + sizeof digits - first));
}

void pfl_buffer_signed(struct pfl_buffer *buffer, int64_t value)
{
    if (value < 0)
        pfl_buffer_char(buffer, '-');
    pfl_buffer_decimal(buffer, value < 0 ? -(uint64_t)value : (uint64_t)value);
}

void pfl_buffer_hex(struct pfl_buffer *buffer, uint64_t value)
{
    size_t length = 2 + (size_t)(67 - __builtin_clzll(value | 1)) / 4;
    if (!pfl_buffer_reserve(buffer, length))
        return;
    char *text = buffer->bytes + buffer->size;
    text[0] = '0';
    text[1] = 'x';
    for (size_t i = length; i-- > 2; value >>= 4)
        text[i] = hex_digits[value & 15];
    buffer->size += length;
}

void pfl_buffer_hex_bytes(struct pfl_buffer *buffer, const uint8_t *bytes, size_t size)
{
    while (size) {
        size_t count = PFL_MIN(size, FILE_BUFFER_SIZE / 2);
        if (!pfl_buffer_reserve(buffer, 2 * count))
            return;
        char *text = buffer->bytes + buffer->size;
        for (size_t i = 0; i < count; i++) {
            text[2 * i] = hex_digits[bytes[i] >> 4];
            text[2 * i + 1] = hex_digits[bytes[i] & 15];
        }
        buffer->size += 2 * count;
        bytes += count;
        size -= count;
    }
}

void pfl_buffer_format(struct pfl_buffer *buffer, const char *format, ...)
{
    for (size_t wanted = 64; pfl_buffer_reserve(buffer, wanted);) {
        size_t room = buffer->capacity - buffer->size;
        va_list arguments;
        va_start(arguments, format);
        int length = vsnprintf(buffer->bytes + buffer->size, room, format, arguments);
        va_end(arguments);
        if (length < 0) {
            buffer->os_errno = errno;
            return;
        }
        wanted = (size_t)length;
        if (wanted < room) {
            buffer->size += wanted;
            return;
        }
    }
}

const char *pfl_buffer_text(struct pfl_buffer *buffer)
{
    if (!pfl_buffer_reserve(buffer, 0) || buffer->os_errno)
        return NULL;
    buffer->bytes[buffer->size] = '\0';
    return buffer->bytes;
}

int pfl_buffer_check(const struct pfl_buffer *buffer, struct pfl_error *err)
{
    if (!buffer->os_errno)
        return 0;
    errno = buffer->os_errno;
    return errno == ENOMEM ? pfl_fail_memory(err) : pfl_fail_system(err, "cannot write the output");
}

int pfl_buffer_flush(struct pfl_buffer *buffer, struct pfl_error *err)
{
    if (buffer->file) {
        drain(buffer);
        if (!buffer->os_errno && fflush(buffer->file) != 0)
            buffer->os_errno = errno;
    }
    return pfl_buffer_check(buffer, err);
}

int pfl_buffer_close(struct pfl_buffer *buffer, struct pfl_error *err)
{
    int status = pfl_buffer_flush(buffer, err);
    free(buffer->bytes);
    *buffer = (struct pfl_buffer){0};
    return status;
}
