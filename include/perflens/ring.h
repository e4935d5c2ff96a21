/* One event, or one group of them, with its ring: records in the order that the kernel wrote
 * them, read in place. For several CPUs in time order, see monitor.h. */
#ifndef PERFLENS_RING_H
#define PERFLENS_RING_H

#include "kernel.h"
#include "record.h"

PFL_BEGIN_API

struct pfl_ring;

struct pfl_ring_options {
    size_t size;
    const struct pfl_kernel *kernel;
    size_t ring_size;   /* bytes, rounded up to a power of two pages; by default 512 KiB */
    size_t aux_size;    /* likewise, for a hardware tracer; by default there is no AUX ring */
    unsigned flags;     /* enum pfl_open_flag */
    const char *filter; /* for the leader: a tracepoint's filter, or a tracer's address filter */
};

/* Opens the attrs, unchanged, as one group with the first as its leader. `pid` and `cpu` are those
 * of perf_event_open(2). With write_backward, new records overwrite the oldest.
 *
 * PFL_INVALID: an attr is wrong, or several of them do not all have PFL_SAMPLE_IDENTIFIER.
 * PFL_SYSTEM: the kernel refused; the detail names the cause and the fix. */
struct pfl_ring *pfl_ring_open(const struct pfl_attr *attrs, size_t count, int pid, int cpu,
                               const struct pfl_ring_options *options, struct pfl_error *err);
void pfl_ring_close(struct pfl_ring *ring);

/* The descriptor of one of the events, which stays the ring's; -1 past the last. */
int pfl_ring_fd(const struct pfl_ring *ring, size_t index);

/* For the whole group. They fail with PFL_SYSTEM. */
int pfl_ring_enable(struct pfl_ring *ring, struct pfl_error *err);
int pfl_ring_disable(struct pfl_ring *ring, struct pfl_error *err);

/* Returns 1 and lends a record until the next call, or 0 if there is none at present. A record
 * that cannot be decoded is PFL_MALFORMED, and is stepped over. */
int pfl_ring_next(struct pfl_ring *ring, const struct pfl_record **record, struct pfl_error *err);

enum pfl_ring_state {
    PFL_RING_EMPTY, /* the timeout passed, or a signal came */
    PFL_RING_READY,
    PFL_RING_ENDED, /* it is empty, and its task has exited */
};

/* Waits for the kernel's wake-up, which the leader's wakeup_events or wakeup_watermark times, for
 * `timeout` ns, or without end if that is negative. Returns the state, or PFL_SYSTEM. */
int pfl_ring_wait(struct pfl_ring *ring, int64_t timeout, struct pfl_error *err);

/* With write_backward: copies the records that are newer than the last snapshot, for
 * pfl_ring_next() to give from the oldest on. Fails with PFL_INVALID for any other ring. */
int pfl_ring_snapshot(struct pfl_ring *ring, struct pfl_error *err);

/* How many records found the ring full, with those that no LOST record has told of yet.
 * Fails with PFL_INVALID unless every attr has PFL_FORMAT_LOST. */
int pfl_ring_lost(struct pfl_ring *ring, uint64_t *lost, struct pfl_error *err);

/* Lends the next stretch of unread trace, until the next call, and gives its place in the whole
 * trace as AUX records count it. The size is 0 if there is none. */
struct pfl_bytes pfl_ring_next_aux(struct pfl_ring *ring, uint64_t *offset);

/* How the CPU's counter relates to record times. False if the kernel does not say. */
bool pfl_ring_time_conv(const struct pfl_ring *ring, struct pfl_time_conv *conv);

PFL_END_API

#endif
