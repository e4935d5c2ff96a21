/* The history, with its look-ups inline for the layers that make them for each frame. */
#ifndef PFL_PROCESS_HISTORY_H
#define PFL_PROCESS_HISTORY_H

#include "process/modules.h"
#include "process/space.h"

enum {
    /* A task is still sampled for a moment after its EXIT record, so its mappings are kept until
     * this many more processes have exited. */
    LINGERING_PROCESSES = 1024,
    THREAD_HINTS = 256,
};

struct process {
    uint32_t key; /* its pid */
    uint32_t live_threads;
    uint32_t lingering_place;
    struct pfl_space *space;
    struct pfl_space *space_before_exec;
    const struct pfl_module *jitdump; /* a JIT maps that file to make it known; or NULL */
    uint64_t jitdump_time;
};

struct thread {
    union {
        uint64_t key; /* its pid and tid */
        struct pfl_thread visible;
    };
    uint32_t process; /* an index */
    bool is_live;
    bool has_comm;
};

struct pfl_history {
    struct pfl_table threads, processes;
    uint32_t thread_hints[THREAD_HINTS];
    struct pfl_pool comms;
    struct pfl_modules modules;
    struct pfl_space *kernel_space;
    struct pfl_mapping whole_kernel;         /* for the addresses that no other mapping claims */
    uint32_t lingering[LINGERING_PROCESSES]; /* the index of a process + 1, or 0 */
    uint32_t next_lingering;
    struct pfl_time_conv time_conv;
    uint64_t epoch, kernel_epoch; /* the first counts the changes to any space */
};

struct thread *pfl_history_add_thread(struct pfl_history *history, uint32_t pid, uint32_t tid);

PFL_INLINE struct thread *pfl_history_get_thread(struct pfl_history *history, uint32_t pid,
                                                 uint32_t tid)
{
    struct thread wanted = {.visible = {pid, tid, NULL}};
    struct thread *thread = PFL_TABLE_RECALL(&history->threads, struct thread, &wanted.key,
                                             &history->thread_hints[tid % THREAD_HINTS]);
    return PFL_LIKELY(thread) ? thread : pfl_history_add_thread(history, pid, tid);
}

PFL_INLINE struct process *pfl_history_process(const struct pfl_history *history,
                                               const struct pfl_thread *thread)
{
    return PFL_TABLE_AT(&history->processes, struct process,
                        ((const struct thread *)thread)->process);
}

PFL_INLINE const struct pfl_mapping *pfl_history_find(struct pfl_history *history,
                                                      const struct process *process,
                                                      enum pfl_cpumode mode, uint64_t address)
{
    if (mode == PFL_CPUMODE_USER)
        return pfl_space_find(process->space, address);
    if (mode != PFL_CPUMODE_KERNEL)
        return NULL;
    const struct pfl_mapping *mapping = pfl_space_find(history->kernel_space, address);
    return mapping || address < history->whole_kernel.start ? mapping : &history->whole_kernel;
}

#endif
