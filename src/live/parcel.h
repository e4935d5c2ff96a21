/* What goes from the rings to the monitor's consumer: records, and news that must keep its place
 * among them. Nothing here locks. */
#ifndef PFL_LIVE_PARCEL_H
#define PFL_LIVE_PARCEL_H

#include "stream/source.h"

#include <sys/queue.h>

struct pfl_monitor;

enum {
    /* Holds the largest record, and stays in a core's cache. */
    PARCEL_SIZE = 128 << 10,
};

enum parcel_kind {
    PARCEL_RECORDS,
    PARCEL_TALLY,     /* what the ring's descriptors say that they have lost in all */
    PARCEL_PASS_END,  /* for PFL_ORDER_FILE */
    PARCEL_ROUND_END, /* all that came before the last such parcel is due */
    PARCEL_FLUSH,     /* all that came before this one is due */
    PARCEL_LAST,      /* begins an object that no later parcel refers to; recycling frees it */
};

struct parcel {
    struct pfl_block block;
    STAILQ_ENTRY(parcel) link;
    enum parcel_kind kind;
    struct pfl_monitor *monitor;
    struct monitor_ring *ring;
    struct pfl_bytes records;
    size_t capacity; /* of the memory that follows */
    uint64_t lost, id;
};

STAILQ_HEAD(parcel_queue, parcel);

/* Keeps full-size parcels for reuse, as fresh memory costs a fault for each page. */
struct parcel_store {
    struct parcel_queue spares;
    size_t bytes_in_use;
};

/* NULL if memory runs out. */
struct parcel *pfl_parcel_new(struct parcel_store *store, enum parcel_kind kind, size_t capacity);
void pfl_parcel_free(struct parcel_store *store, struct parcel *parcel);
/* Frees one spare, and says whether there was one. */
bool pfl_parcel_store_shrink(struct parcel_store *store);

/* NULL if the queue is empty. */
struct parcel *pfl_parcel_pop(struct parcel_queue *queue);

static inline uint8_t *pfl_parcel_memory(struct parcel *parcel)
{
    return (uint8_t *)(parcel + 1);
}

#endif
