/* What is common to every source of records: their order, and what went missing. */
#ifndef PERFLENS_STREAM_H
#define PERFLENS_STREAM_H

#include "base.h"

PFL_BEGIN_API

enum pfl_order {
    /* By time, and as stored where times are equal. Records that have no time, such as perf's
     * own and those that it made up for running tasks, come as soon as they are read. */
    PFL_ORDER_TIME,
    PFL_ORDER_FILE,
};

/* Over the records delivered so far. */
struct pfl_losses {
    uint64_t lost;      /* the sum of the next two */
    uint64_t by_ring;   /* records that found their ring full, each counted once */
    uint64_t by_pmu;    /* samples that the hardware dropped */
    uint64_t filtered;  /* samples that a BPF filter rejected on purpose */
    uint64_t throttles; /* times that the kernel paused sampling; the gaps are not in `lost` */
    uint64_t cut_aux;   /* AUX records whose trace is truncated or has gaps */
    uint64_t late;      /* records delivered after one with a later time */

    /* The command that perf started has not been seen to exit, nor the pipe to have its end mark.
     * perf's pipes have none, so this may be the only sign that their writer was killed. */
    bool command_is_running;
    uint64_t room_to_grow[8];
};

PFL_END_API

#endif
