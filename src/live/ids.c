#include "live/kernel.h"

#include <perflens/target.h>

#include <stdlib.h>

int pfl_ids_parse(struct pfl_ids *ids, const char *text, struct pfl_error *err)
{
    struct pfl_numbers numbers;
    int status = pfl_cpus_parse(text, &numbers, err);
    *ids = (struct pfl_ids){numbers.items, numbers.count};
    return status;
}

void pfl_ids_free(struct pfl_ids *ids)
{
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
