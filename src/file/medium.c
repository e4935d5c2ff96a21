#include "file/medium.h"

#include "base/descriptor.h"
#include "base/error.h"

#include <inttypes.h>
#include <string.h>

ssize_t pfl_medium_read_some(const struct pfl_medium *medium, uint64_t offset, void *bytes,
                             size_t size, struct pfl_error *err)
{
    if (offset < medium->already_read.size) {
        size = PFL_MIN(size, medium->already_read.size - (size_t)offset);
        memcpy(bytes, medium->already_read.data + offset, size);
        return (ssize_t)size;
    }
    off_t position = medium->is_seekable ? (off_t)(medium->start + offset) : PFL_IN_SEQUENCE;
    ssize_t count = pfl_read_some(medium->fd, position, bytes, size);
    return count < 0 ? pfl_fail_system(err, "cannot read at byte %" PRIu64, offset) : count;
}

int pfl_medium_read(const struct pfl_medium *medium, uint64_t offset, void *bytes, size_t size,
                    struct pfl_error *err)
{
    bool is_inside = offset <= medium->size && size <= medium->size - offset;
    size_t done = 0;
    if (is_inside && medium->fd < 0 && size) {
        memcpy(bytes, medium->memory + offset, size);
        done = size;
    }
    while (is_inside && done < size) {
        ssize_t count =
            pfl_medium_read_some(medium, offset + done, (char *)bytes + done, size - done, err);
        if (count < 0)
            return (int)count;
        is_inside = count > 0;
        done += (size_t)count;
    }
    return is_inside
               ? 0
               : pfl_fail_at(err, PFL_TRUNCATED, medium->size,
                             "the file is cut short: it ends within the %zu bytes at %" PRIu64,
                             size, offset);
}
