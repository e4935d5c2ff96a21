#include "process/history.h"

#include "base/bytes.h"
#include "base/error.h"

#include <fnmatch.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

static struct process *process_at(const struct pfl_history *history, size_t index)
{
    return PFL_TABLE_AT(&history->processes, struct process, index);
}

static void replace_space(struct pfl_space **place, struct pfl_space *space)
{
    pfl_space_release(*place);
    *place = space;
}

static void forget_mappings(struct process *process)
{
    replace_space(&process->space, NULL);
    replace_space(&process->space_before_exec, NULL);
}

struct pfl_history *pfl_history_open(struct pfl_error *err)
{
    struct pfl_history *history = calloc(1, sizeof *history);
    if (history) {
        struct pfl_mmap undescribed = {.filename = "[kernel.kallsyms]"};
        history->whole_kernel.end = UINT64_MAX;
        history->whole_kernel.module = pfl_modules_add_kernel(&history->modules, &undescribed);
    }
    if (history && history->whole_kernel.module)
        return history;
    pfl_history_close(history);
    (void)pfl_fail_memory(err);
    return NULL;
}

void pfl_history_close(struct pfl_history *history)
{
    if (!history)
        return;
    for (size_t i = 0; i < history->processes.count; i++)
        forget_mappings(process_at(history, i));
    pfl_space_release(history->kernel_space);
    pfl_table_free(&history->threads);
    pfl_table_free(&history->processes);
    pfl_pool_free(&history->comms);
    pfl_modules_free(&history->modules);
    free(history);
}

static void set_live(struct pfl_history *history, struct thread *thread, bool is_live)
{
    struct process *process = process_at(history, thread->process);
    if (is_live && !thread->is_live)
        process->live_threads++;
    else if (!is_live && thread->is_live)
        process->live_threads--;
    thread->is_live = is_live;
}

/* The idle task is told by its tid, as some recordings of Linux 3.8 give it another's pid. */
static const char *stand_in_comm(struct pfl_history *history, uint32_t tid)
{
    char comm[16];
    snprintf(comm, sizeof comm, ":%" PRId32, (int32_t)tid);
    return pfl_pool_string(&history->comms, tid == 0 ? "swapper" : comm);
}

struct thread *pfl_history_add_thread(struct pfl_history *history, uint32_t pid, uint32_t tid)
{
    struct thread fresh = {.visible = {pid, tid, stand_in_comm(history, tid)}};
    struct process *process = PFL_TABLE_GET(&history->processes, struct process, &pid);
    struct thread *thread = process && fresh.visible.comm
                                ? PFL_TABLE_GET(&history->threads, struct thread, &fresh.key)
                                : NULL;
    if (!thread)
        return NULL;
    fresh.process = PFL_TABLE_INDEX(&history->processes, struct process, process);
    *thread = fresh;
    set_live(history, thread, tid != PFL_NO_ID);
    return thread;
}

/* Each of these is false if memory runs out. */

static bool apply_comm(struct pfl_history *history, const struct pfl_record *record)
{
    const char *comm = pfl_pool_string(&history->comms, record->comm.comm);
    struct thread *thread = pfl_history_get_thread(history, record->comm.pid, record->comm.tid);
    if (!thread || !comm)
        return false;
    thread->visible.comm = comm;
    thread->has_comm = true;
    set_live(history, thread, true);
    /* One exec comes once for each event that asked for it. */
    struct process *process = process_at(history, thread->process);
    if (record->misc & PFL_MISC_COMM_EXEC && process->space) {
        replace_space(&process->space_before_exec, process->space);
        process->space = NULL;
        process->jitdump = NULL;
    }
    return true;
}

static bool apply_fork(struct pfl_history *history, const struct pfl_record *record)
{
    const struct pfl_task *task = &record->task;
    const struct thread *found = pfl_history_get_thread(history, task->ppid, task->ptid);
    if (!found)
        return false;
    struct thread parent = *found;
    struct thread *child = pfl_history_get_thread(history, task->pid, task->tid);
    if (!child)
        return false;
    set_live(history, child, true);

    /* A task that was running already has its own COMM and MMAP records. */
    bool was_running = record->misc & PFL_MISC_FORK_SYNTHESIZED;
    if (!was_running || !child->has_comm) {
        child->has_comm = parent.has_comm;
        child->visible.comm =
            parent.has_comm ? parent.visible.comm : stand_in_comm(history, task->tid);
    }
    if (!was_running && task->pid != task->ppid) {
        struct process *process = process_at(history, child->process);
        forget_mappings(process);
        process->jitdump = NULL;
        process->space = pfl_space_share(process_at(history, parent.process)->space);
    }
    return child->visible.comm;
}

static void let_linger(struct pfl_history *history, uint32_t index)
{
    uint32_t place = history->next_lingering++ % LINGERING_PROCESSES;
    if (history->lingering[place]) {
        /* Its pid may have been reused since. */
        struct process *oldest = process_at(history, history->lingering[place] - 1);
        if (oldest->live_threads == 0 && oldest->lingering_place == place)
            forget_mappings(oldest);
    }
    history->lingering[place] = index + 1;
    process_at(history, index)->lingering_place = place;
}

static bool apply_exit(struct pfl_history *history, const struct pfl_task *task)
{
    struct thread *thread = pfl_history_get_thread(history, task->pid, task->tid);
    if (!thread || !thread->is_live)
        return thread;
    set_live(history, thread, false);
    if (process_at(history, thread->process)->live_threads == 0)
        let_linger(history, thread->process);
    return true;
}

static struct pfl_mapping mapping_of(uint64_t start, uint64_t size, const struct pfl_module *module)
{
    uint64_t end = size > UINT64_MAX - start ? UINT64_MAX : start + size;
    return (struct pfl_mapping){start, end, start, module};
}

static bool map(struct pfl_history *history, struct pfl_space **space, struct pfl_mapping mapping)
{
    bool succeeded = pfl_space_map(space, mapping);
    if (*space)
        (*space)->epoch = ++history->epoch;
    if (space == &history->kernel_space)
        history->kernel_epoch = ++history->epoch;
    return succeeded;
}

static bool apply_kernel_mmap(struct pfl_history *history, const struct pfl_mmap *mmap)
{
    if (!pfl_is_kernel_code(mmap->filename))
        return true;
    const struct pfl_module *module = pfl_modules_add_kernel(&history->modules, mmap);
    if (!module)
        return false;
    struct pfl_mapping mapping = mapping_of(mmap->addr, mmap->len, module);
    if (module->kind == PFL_MODULE_KERNEL) {
        /* A kernel in the upper half has no code in the lower, but an imprecise sample may pair
         * its mode with an address of the user's. */
        uint64_t lowest = mmap->pgoff & UINT64_C(1) << 63;
        history->whole_kernel = mapping_of(lowest, UINT64_MAX, module);
        history->kernel_epoch = ++history->epoch;
        /* Old perf has the kernel cover its modules too, and may list them first. */
        if (history->kernel_space)
            return true;
    }
    /* With its addresses hidden, every module claims to be at 0. */
    return (mmap->addr == 0 && module->kind != PFL_MODULE_KERNEL) ||
           map(history, &history->kernel_space, mapping);
}

static bool apply_mmap(struct pfl_history *history, const struct pfl_record *record)
{
    const struct pfl_mmap *mmap = &record->mmap;
    unsigned mode = record->misc & PFL_MISC_CPUMODE_MASK;
    if (mode == PFL_CPUMODE_GUEST_KERNEL || mode == PFL_CPUMODE_GUEST_USER)
        return true;
    if (mode == PFL_CPUMODE_KERNEL || mmap->pid == PFL_NO_ID)
        return apply_kernel_mmap(history, mmap);

    const struct pfl_module *module = pfl_modules_add_user(&history->modules, mmap);
    struct process *process = PFL_TABLE_GET(&history->processes, struct process, &mmap->pid);
    if (!module || !process)
        return false;
    struct pfl_mapping mapping = mapping_of(mmap->addr, mmap->len, module);
    if (!process->jitdump && pfl_starts_with(module->name, "jit-") &&
        fnmatch("jit-*[0-9]*.dump", module->name, 0) == 0) {
        process->jitdump = module;
        process->jitdump_time = record->sample.time;
    }
    /* Old kernels give the vdso's address as its offset. */
    if (module->kind != PFL_MODULE_ANONYMOUS)
        mapping.offset = module->kind == PFL_MODULE_FILE ? mmap->pgoff : 0;
    return map(history, &process->space, mapping);
}

static bool apply_ksymbol(struct pfl_history *history, const struct pfl_ksymbol *symbol)
{
    bool is_gone = symbol->flags & PFL_KSYMBOL_UNREGISTER;
    const struct pfl_module *module =
        is_gone ? NULL : pfl_modules_add_symbol(&history->modules, symbol);
    return (is_gone || module) &&
           map(history, &history->kernel_space, mapping_of(symbol->addr, symbol->len, module));
}

static bool apply(struct pfl_history *history, const struct pfl_record *record)
{
    switch (record->type) {
    case PFL_RECORD_COMM:
        return apply_comm(history, record);
    case PFL_RECORD_FORK:
        return apply_fork(history, record);
    case PFL_RECORD_EXIT:
        return apply_exit(history, &record->task);
    case PFL_RECORD_MMAP:
    case PFL_RECORD_MMAP2:
        return apply_mmap(history, record);
    case PFL_RECORD_TIME_CONV:
        history->time_conv = record->time_conv;
        return true;
    case PFL_RECORD_KSYMBOL:
        return apply_ksymbol(history, &record->ksymbol);
    default:
        return true;
    }
}

int pfl_history_apply(struct pfl_history *history, const struct pfl_record *record,
                      struct pfl_error *err)
{
    return apply(history, record) ? 0 : pfl_fail_memory(err);
}

int pfl_history_add_build_id(struct pfl_history *history, const struct pfl_build_id_item *item,
                             struct pfl_error *err)
{
    return pfl_modules_add_build_id(&history->modules, item) ? 0 : pfl_fail_memory(err);
}

const struct pfl_thread *pfl_history_thread(struct pfl_history *history, uint32_t pid, uint32_t tid)
{
    struct thread *thread = pfl_history_get_thread(history, pid, tid);
    return thread ? &thread->visible : NULL;
}

const struct pfl_mapping *pfl_history_mapping(struct pfl_history *history,
                                              const struct pfl_thread *thread,
                                              enum pfl_cpumode mode, uint64_t address)
{
    return pfl_history_find(history, pfl_history_process(history, thread), mode, address);
}

struct pfl_module pfl_history_identify(const struct pfl_history *history,
                                       const struct pfl_module *module)
{
    struct pfl_module identified = *module;
    if (!identified.build_id.size)
        identified.build_id = pfl_modules_build_id(&history->modules, module);
    return identified;
}

const struct pfl_module *pfl_history_kernel(const struct pfl_history *history)
{
    return history->whole_kernel.module;
}
