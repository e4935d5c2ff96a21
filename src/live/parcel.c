#include "live/parcel.h"

#include <stdlib.h>

struct parcel *pfl_parcel_pop(struct parcel_queue *queue)
{
    struct parcel *parcel = STAILQ_FIRST(queue);
    if (parcel)
        STAILQ_REMOVE_HEAD(queue, link);
    return parcel;
}

struct parcel *pfl_parcel_new(struct parcel_store *store, enum parcel_kind kind, size_t capacity)
{
    if (capacity > PARCEL_SIZE / 4 && capacity < PARCEL_SIZE)
        capacity = PARCEL_SIZE;
    struct parcel *parcel = capacity == PARCEL_SIZE ? pfl_parcel_pop(&store->spares) : NULL;
    if (!parcel && !(parcel = malloc(sizeof *parcel + capacity)))
        return NULL;
    *parcel = (struct parcel){.kind = kind, .capacity = capacity};
    store->bytes_in_use += sizeof *parcel + capacity;
    return parcel;
}

void pfl_parcel_free(struct parcel_store *store, struct parcel *parcel)
{
    store->bytes_in_use -= sizeof *parcel + parcel->capacity;
    if (parcel->capacity == PARCEL_SIZE)
        STAILQ_INSERT_HEAD(&store->spares, parcel, link);
    else
        free(parcel);
}

bool pfl_parcel_store_shrink(struct parcel_store *store)
{
    struct parcel *spare = pfl_parcel_pop(&store->spares);
    bool had_one = spare;
    free(spare);
    return had_one;
}
