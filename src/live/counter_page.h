/* Reading a hardware counter without a system call, by the event's first page. It is valid only on
 * the thread that is counted. */
#ifndef PFL_LIVE_COUNTER_PAGE_H
#define PFL_LIVE_COUNTER_PAGE_H

#include "base/compiler.h"

#include <linux/perf_event.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

struct pfl_reading {
    uint64_t raw, time_enabled, time_running;
};

/* The CPU's two instructions; tests have their own. */
struct pfl_cpu_readers {
    uint64_t (*counter)(uint32_t number);
    uint64_t (*cycles)(void);
};

#if defined(__x86_64__) || defined(__i386__)
#define PFL_HAS_RDPMC true

static inline uint64_t pfl_rdpmc(uint32_t number)
{
    return __builtin_ia32_rdpmc((int)number);
}

static inline uint64_t pfl_rdtsc(void)
{
    return __builtin_ia32_rdtsc();
}

#define PFL_THIS_CPU ((struct pfl_cpu_readers){pfl_rdpmc, pfl_rdtsc})
#else
#define PFL_HAS_RDPMC false
#define PFL_THIS_CPU ((struct pfl_cpu_readers){0})
#endif

/* False if the kernel does not allow it, or the event is not on the PMU just now. */
PFL_INLINE bool pfl_counter_page_read(const volatile struct perf_event_mmap_page *page,
                                      struct pfl_cpu_readers cpu, struct pfl_reading *reading)
{
    /* The kernel writes the page from this same CPU, so only the compiler must keep the order. */
    uint32_t sequence;
    do {
        sequence = page->lock;
        atomic_signal_fence(memory_order_seq_cst);
        uint32_t index = page->index;
        unsigned unused_bits = 64U - page->pmc_width, shift = page->time_shift;
        if (!page->cap_user_rdpmc || !page->cap_user_time || !index)
            return false;

        int64_t counted = (int64_t)(cpu.counter(index - 1) << unused_bits) >> unused_bits;
        uint64_t cycles = cpu.cycles(), multiplier = page->time_mult;
        uint64_t since_update = page->time_offset + (cycles >> shift) * multiplier +
                                ((cycles & ((UINT64_C(1) << shift) - 1)) * multiplier >> shift);
        *reading = (struct pfl_reading){(uint64_t)page->offset + (uint64_t)counted,
                                        page->time_enabled + since_update,
                                        page->time_running + since_update};
        atomic_signal_fence(memory_order_seq_cst);
    } while (page->lock != sequence);
    return true;
}

#endif
