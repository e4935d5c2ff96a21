#include "base/options.h"

#include "base/bytes.h"
#include "base/error.h"

int pfl_options_copy(void *ours, size_t our_size, const void *theirs, struct pfl_error *err)
{
    memset(ours, 0, our_size);
    if (!theirs)
        return 0;

    size_t size = *(const size_t *)theirs;
    if (size < sizeof size)
        return pfl_fail(err, PFL_INVALID, "options.size must be set to the size of the options");
    if (size > our_size && !pfl_all_zero((const uint8_t *)theirs + our_size, size - our_size))
        return pfl_fail(err, PFL_UNSUPPORTED, "an option is newer than perflens " PFL_VERSION);
    memcpy(ours, theirs, PFL_MIN(size, our_size));
    return 0;
}
