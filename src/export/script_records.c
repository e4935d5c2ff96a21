/* The lines of the records that are no samples. */
#include "base/text.h"
#include "export/script.h"

#include <inttypes.h>

/* Every architecture has these values. */
enum {
    MAY_READ = 1,
    MAY_WRITE = 2,
    MAY_EXECUTE = 4,
    IS_SHARED = 1,
};

unsigned pfl_script_flag_of(uint32_t type)
{
    static const uint8_t flags[] = {
        [PFL_RECORD_COMM] = PFL_SHOW_TASKS,
        [PFL_RECORD_FORK] = PFL_SHOW_TASKS,
        [PFL_RECORD_EXIT] = PFL_SHOW_TASKS,
        [PFL_RECORD_MMAP] = PFL_SHOW_MMAPS,
        [PFL_RECORD_MMAP2] = PFL_SHOW_MMAPS,
        [PFL_RECORD_SWITCH] = PFL_SHOW_SWITCHES,
        [PFL_RECORD_SWITCH_CPU_WIDE] = PFL_SHOW_SWITCHES,
        [PFL_RECORD_LOST] = PFL_SHOW_LOSSES,
    };
    return type < PFL_COUNT(flags) ? flags[type] : 0;
}

/* The thread that a record is about. Its trailer names the one that was running. */
static struct pfl_task subject_of(const struct pfl_record *record)
{
    switch (record->type) {
    case PFL_RECORD_FORK:
    case PFL_RECORD_EXIT:
        return record->task;
    case PFL_RECORD_COMM:
        return (struct pfl_task){.pid = record->comm.pid, .tid = record->comm.tid};
    case PFL_RECORD_MMAP:
    case PFL_RECORD_MMAP2:
        return (struct pfl_task){.pid = record->mmap.pid, .tid = record->mmap.tid};
    default:
        return (struct pfl_task){.pid = record->sample.pid, .tid = record->sample.tid};
    }
}

static void add_start(struct pfl_script *script, unsigned style, const struct pfl_record *record)
{
    struct pfl_task subject = subject_of(record);
    /* The kernel's own mappings have pid -1, and the tid of the idle task. */
    const struct pfl_thread *thread =
        pfl_history_thread(script->resolver->history, subject.tid ? subject.pid : 0, subject.tid);
    if (!thread) {
        pfl_script_run_out_of_memory(script);
    } else if (record->attr && record->attr->sample_id_all) {
        pfl_script_add_start(script, style, thread->comm, &record->sample);
    } else {
        struct pfl_sample trailer = {
            .fields = PFL_SAMPLE_CPU, .pid = subject.pid, .tid = subject.tid, .time = subject.time};
        pfl_script_add_start(script, style, thread->comm, &trailer);
    }
}

static void add_comm(struct pfl_buffer *out, const struct pfl_record *record)
{
    pfl_buffer_string(out, record->misc & PFL_MISC_COMM_EXEC ? " exec: " : ": ");
    pfl_buffer_name(out, record->comm.comm);
    pfl_buffer_format(out, ":%" PRId32 "/%" PRId32, (int32_t)record->comm.pid,
                      (int32_t)record->comm.tid);
}

static void add_task(struct pfl_buffer *out, const struct pfl_task *task)
{
    pfl_buffer_format(out, "(%" PRId32 ":%" PRId32 "):(%" PRId32 ":%" PRId32 ")",
                      (int32_t)task->pid, (int32_t)task->tid, (int32_t)task->ppid,
                      (int32_t)task->ptid);
}

static void add_file_identity(struct pfl_buffer *out, const struct pfl_record *record)
{
    const struct pfl_mmap *mmap = &record->mmap;
    if (record->misc & PFL_MISC_MMAP_BUILD_ID) {
        pfl_buffer_string(out, " <");
        pfl_buffer_hex_bytes(out, mmap->build_id.bytes, mmap->build_id.size);
        pfl_buffer_char(out, '>');
    } else {
        pfl_buffer_format(out, " %02" PRIx32 ":%02" PRIx32 " %" PRIu64 " %" PRIu64, mmap->maj,
                          mmap->min, mmap->ino, mmap->ino_generation);
    }
}

static void add_mmap(struct pfl_buffer *out, const struct pfl_record *record)
{
    const struct pfl_mmap *mmap = &record->mmap;
    pfl_buffer_format(out, " %" PRId32 "/%" PRId32 ": [%#" PRIx64 "(%#" PRIx64 ") @ %#" PRIx64,
                      (int32_t)mmap->pid, (int32_t)mmap->tid, mmap->addr, mmap->len, mmap->pgoff);
    if (record->type == PFL_RECORD_MMAP2) {
        add_file_identity(out, record);
        pfl_buffer_format(out, "]: %c%c%c%c ", mmap->prot & MAY_READ ? 'r' : '-',
                          mmap->prot & MAY_WRITE ? 'w' : '-', mmap->prot & MAY_EXECUTE ? 'x' : '-',
                          mmap->flags & IS_SHARED ? 's' : 'p');
    } else {
        pfl_buffer_string(out, record->misc & PFL_MISC_MMAP_DATA ? "]: r " : "]: x ");
    }
    pfl_buffer_name(out, mmap->filename);
}

static void add_switch(struct pfl_buffer *out, const struct pfl_record *record)
{
    bool is_out = record->misc & PFL_MISC_SWITCH_OUT;
    pfl_buffer_string(out, !is_out                                    ? " IN         "
                           : record->misc & PFL_MISC_SWITCH_PREEMPTED ? " OUT preempt"
                                                                      : " OUT        ");
    if (record->type == PFL_RECORD_SWITCH_CPU_WIDE)
        pfl_buffer_format(out, "  %s pid/tid: %5" PRId32 "/%-5" PRId32, is_out ? "next" : "prev",
                          (int32_t)record->context_switch.next_prev_pid,
                          (int32_t)record->context_switch.next_prev_tid);
}

void pfl_script_add_record(struct pfl_script *script, unsigned style,
                           const struct pfl_record *record)
{
    struct pfl_buffer *out = &script->out;
    add_start(script, style, record);
    pfl_buffer_string(out, "PERF_RECORD_");
    pfl_buffer_string(out, pfl_record_type_name(record->type));
    switch (record->type) {
    case PFL_RECORD_COMM:
        add_comm(out, record);
        break;
    case PFL_RECORD_FORK:
    case PFL_RECORD_EXIT:
        add_task(out, &record->task);
        break;
    case PFL_RECORD_MMAP:
    case PFL_RECORD_MMAP2:
        add_mmap(out, record);
        break;
    case PFL_RECORD_LOST:
        pfl_buffer_string(out, " lost ");
        pfl_buffer_decimal(out, record->lost.lost);
        break;
    default:
        add_switch(out, record);
    }
    pfl_buffer_char(out, '\n');
}
