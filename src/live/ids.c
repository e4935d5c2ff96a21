#include "base/error.h"
#include "base/vector.h"

#include <perflens/target.h>

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

enum {
    CPU_LIMIT = 1 << 16, /* perf.data gives a CPU 16 bits */
};

static bool take_cpu(const char **at, unsigned long *cpu)
{
    if (!isdigit((unsigned char)**at))
        return false;
    char *end;
    *cpu = strtoul(*at, &end, 10);
    *at = end;
    return *cpu < CPU_LIMIT;
}

static bool mark_range(const char **at, uint8_t *marks)
{
    unsigned long first, last;
    if (!take_cpu(at, &first))
        return false;
    last = first;
    if (**at == '-' && (++*at, !take_cpu(at, &last) || last < first))
        return false;
    for (; first <= last; first++)
        marks[first / 8] |= (uint8_t)(1 << first % 8);
    return true;
}

int pfl_ids_parse(struct pfl_ids *ids, const char *text, struct pfl_error *err)
{
    static const char separators[] = ", \t\r\n";
    *ids = (struct pfl_ids){0};
    uint8_t marks[CPU_LIMIT / 8] = {0};
    for (const char *at = text; *(at += strspn(at, separators));)
        if (!mark_range(&at, marks))
            return pfl_fail(err, PFL_INVALID, "'%s' is not a list of CPUs, such as 0-3,8", text);

    PFL_VECTOR(int32_t) found = {0};
    for (int byte = 0; byte < CPU_LIMIT / 8; byte++) {
        for (unsigned bits = marks[byte]; bits; bits &= bits - 1) {
            if (!PFL_VECTOR_PUSH(&found, 8 * byte + __builtin_ctz(bits))) {
                free(found.items);
                return pfl_fail_memory(err);
            }
        }
    }
    *ids = (struct pfl_ids){found.items, found.count};
    return 0;
}

void pfl_ids_free(struct pfl_ids *ids)
{
    if (!ids)
        return;
    free((void *)ids->items);
    *ids = (struct pfl_ids){0};
}

bool pfl_ids_contain(struct pfl_ids ids, int32_t id)
{
    for (size_t i = 0; i < ids.count; i++) {
        if (ids.items[i] == id)
            return true;
    }
    return false;
}
