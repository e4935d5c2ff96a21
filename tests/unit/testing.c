#include "testing.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include <string.h>

uint64_t random_u64(struct random *random)
{
    return XXH3_64bits_withSeed("", 0, random->state++);
}

uint32_t random_below(struct random *random, size_t limit)
{
    return (uint32_t)(random_u64(random) % limit);
}

bool random_bool(struct random *random)
{
    return random_below(random, 2);
}

void random_fill(struct random *random, void *bytes, size_t size)
{
    for (size_t i = 0; i < size; i++)
        ((uint8_t *)bytes)[i] = (uint8_t)random_u64(random);
}

void assert_contains(const char *text, const char *part)
{
    if (!text || !strstr(text, part))
        fail_msg("\"%s\" is not in \"%s\"", part, text ? text : "(null)");
}
