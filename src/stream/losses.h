/* Counting what went missing, once. A zeroed count is empty. */
#ifndef PFL_STREAM_LOSSES_H
#define PFL_STREAM_LOSSES_H

#include <perflens/record.h>
#include <perflens/stream.h>

struct pfl_loss_count {
    struct pfl_losses losses;
    uint64_t announced; /* ring losses by the kernel's LOST records */
    uint64_t tallied;   /* the same losses, by the counters that perf reads at its exit */
    bool has_seen_comm;
    uint32_t command_pid;
};

void pfl_loss_count_add(struct pfl_loss_count *count, const struct pfl_record *record);

#endif
