#include "codec/bodies.h"
#include "codec/sample.h"

static void mmap2_identity_layout(struct wire *wire, struct pfl_mmap *mmap, bool has_build_id)
{
    if (!has_build_id) {
        WIRE_UNSIGNED(wire, mmap, maj);
        WIRE_UNSIGNED(wire, mmap, min);
        WIRE_UNSIGNED(wire, mmap, ino);
        WIRE_UNSIGNED(wire, mmap, ino_generation);
        return;
    }
    struct pfl_build_id *id = &mmap->build_id;
    uint64_t size = wire_count(wire, "build_id", 1, id->size);
    wire_require(wire, "build_id", size <= sizeof id->bytes);
    wire_pad(wire, 3);
    pfl_wire_copy(wire, "build_id", id->bytes, sizeof id->bytes, id->size);
    if (wire->mode == WIRE_DECODE)
        id->size = (uint8_t)size;
}

/* Linux 6.18 leaves the flag of a build id set for an event that asked for none, if it has just
 * told another event, of any program, of the mapping. But tools add true ids to such an event's
 * records. Those have only zeros around them. So may a file whose inode has generation 0. But a
 * loop device's major number is no usual size of an id, and the minor number of a SCSI or RAID disk
 * has two bytes of zeros where an id would hardly have them. */
static bool has_stray_flag(const struct wire *wire, const struct pfl_record *record)
{
    static const uint8_t zeros[sizeof record->mmap.build_id.bytes];
    const size_t head_size = 4, loop_major = 7, scsi_major = 8, raid_major = 9;
    if (!(record->misc & PFL_MISC_MMAP_BUILD_ID) || !record->attr || record->attr->build_id ||
        wire_left(wire) < head_size + sizeof zeros)
        return false;
    size_t size = wire->at[0];
    bool is_disk = (size == scsi_major || size == raid_major) &&
                   memcmp(wire->at + head_size + 2, zeros, 2) == 0;
    return is_disk || size == loop_major || size > sizeof zeros ||
           memcmp(wire->at + 1, zeros, head_size - 1) != 0 ||
           memcmp(wire->at + head_size + size, zeros, sizeof zeros - size) != 0;
}

static void mmap_layout(struct wire *wire, struct pfl_record *record)
{
    struct pfl_mmap *mmap = &record->mmap;
    misc_flag(wire, record, "data", PFL_MISC_MMAP_DATA);
    misc_flag(wire, record, "timed_out", PFL_MISC_MMAP_TIMEOUT);
    WIRE_ID(wire, mmap, pid);
    WIRE_ID(wire, mmap, tid);
    WIRE_HEX(wire, mmap, addr);
    WIRE_UNSIGNED(wire, mmap, len);
    WIRE_HEX(wire, mmap, pgoff);
    if (record->type == PFL_RECORD_MMAP2) {
        if (wire->mode == WIRE_DECODE && has_stray_flag(wire, record))
            record->misc &= (uint16_t)~PFL_MISC_MMAP_BUILD_ID;
        mmap2_identity_layout(wire, mmap, record->misc & PFL_MISC_MMAP_BUILD_ID);
        WIRE_UNSIGNED(wire, mmap, prot);
        WIRE_UNSIGNED(wire, mmap, flags);
    }
    WIRE_STRING(wire, mmap, filename);
}

static void lost_layout(struct wire *wire, struct pfl_record *record)
{
    WIRE_UNSIGNED(wire, &record->lost, id);
    WIRE_UNSIGNED(wire, &record->lost, lost);
}

static void comm_layout(struct wire *wire, struct pfl_record *record)
{
    misc_flag(wire, record, "exec", PFL_MISC_COMM_EXEC);
    WIRE_ID(wire, &record->comm, pid);
    WIRE_ID(wire, &record->comm, tid);
    WIRE_STRING(wire, &record->comm, comm);
}

static void task_layout(struct wire *wire, struct pfl_record *record)
{
    struct pfl_task *task = &record->task;
    if (record->type == PFL_RECORD_FORK)
        misc_flag(wire, record, "synthesized", PFL_MISC_FORK_SYNTHESIZED);
    WIRE_ID(wire, task, pid);
    WIRE_ID(wire, task, ppid);
    WIRE_ID(wire, task, tid);
    WIRE_ID(wire, task, ptid);
    WIRE_UNSIGNED(wire, task, time);
}

static void throttle_layout(struct wire *wire, struct pfl_record *record)
{
    WIRE_UNSIGNED(wire, &record->throttle, time);
    WIRE_UNSIGNED(wire, &record->throttle, id);
    WIRE_UNSIGNED(wire, &record->throttle, stream_id);
}

static void read_layout(struct wire *wire, struct pfl_record *record)
{
    WIRE_ID(wire, &record->read, pid);
    WIRE_ID(wire, &record->read, tid);
    pfl_read_layout(wire, &record->read.values, record->attr ? record->attr->read_format : 0);
}

static void sample_layout(struct wire *wire, struct pfl_record *record)
{
    misc_flag(wire, record, "exact_ip", PFL_MISC_SAMPLE_EXACT_IP);
    wire_require(wire, "attr", record->attr);
    if (record->attr)
        pfl_sample_layout(wire, record);
}

static void aux_layout(struct wire *wire, struct pfl_record *record)
{
    WIRE_UNSIGNED(wire, &record->aux, aux_offset);
    WIRE_UNSIGNED(wire, &record->aux, aux_size);
    WIRE_HEX(wire, &record->aux, flags);
}

static void itrace_start_layout(struct wire *wire, struct pfl_record *record)
{
    WIRE_ID(wire, &record->itrace_start, pid);
    WIRE_ID(wire, &record->itrace_start, tid);
}

static void lost_samples_layout(struct wire *wire, struct pfl_record *record)
{
    misc_flag(wire, record, "filtered", PFL_MISC_LOST_SAMPLES_FILTERED);
    WIRE_UNSIGNED(wire, &record->lost, lost);
}

static void switch_layout(struct wire *wire, struct pfl_record *record)
{
    misc_flag(wire, record, "out", PFL_MISC_SWITCH_OUT);
    misc_flag(wire, record, "preempted", PFL_MISC_SWITCH_PREEMPTED);
    if (record->type == PFL_RECORD_SWITCH_CPU_WIDE) {
        WIRE_ID(wire, &record->context_switch, next_prev_pid);
        WIRE_ID(wire, &record->context_switch, next_prev_tid);
    }
}

static void namespace_layout(struct wire *wire, void *element, unsigned format)
{
    (void)format;
    struct pfl_namespace *namespace = element;
    WIRE_UNSIGNED(wire, namespace, dev);
    WIRE_UNSIGNED(wire, namespace, inode);
}
WIRE_DEFINE_ELEMENT(namespace);

static void namespaces_layout(struct wire *wire, struct pfl_record *record)
{
    WIRE_ID(wire, &record->namespaces, pid);
    WIRE_ID(wire, &record->namespaces, tid);
    wire_counted_structs(wire, "namespaces", &record->namespaces.namespaces, 16,
                         &namespace_element);
}

static void ksymbol_layout(struct wire *wire, struct pfl_record *record)
{
    struct pfl_ksymbol *symbol = &record->ksymbol;
    WIRE_HEX(wire, symbol, addr);
    WIRE_UNSIGNED(wire, symbol, len);
    WIRE_UNSIGNED(wire, symbol, ksym_type);
    WIRE_UNSIGNED(wire, symbol, flags);
    WIRE_STRING(wire, symbol, name);
}

static void bpf_event_layout(struct wire *wire, struct pfl_record *record)
{
    struct pfl_bpf_event *event = &record->bpf_event;
    WIRE_UNSIGNED(wire, event, action);
    WIRE_UNSIGNED(wire, event, flags);
    WIRE_UNSIGNED(wire, event, id);
    pfl_wire_copy(wire, "tag", event->tag, sizeof event->tag, sizeof event->tag);
}

static void cgroup_layout(struct wire *wire, struct pfl_record *record)
{
    WIRE_UNSIGNED(wire, &record->cgroup, id);
    WIRE_STRING(wire, &record->cgroup, path);
}

static void text_poke_layout(struct wire *wire, struct pfl_record *record)
{
    struct pfl_text_poke *poke = &record->text_poke;
    WIRE_HEX(wire, poke, addr);
    uint64_t old_size = wire_count(wire, "old_bytes", 2, poke->old_bytes.size);
    uint64_t new_size = wire_count(wire, "new_bytes", 2, poke->new_bytes.size);
    wire_bytes(wire, "old_bytes", &poke->old_bytes, old_size);
    wire_bytes(wire, "new_bytes", &poke->new_bytes, new_size);
    wire_align(wire);
}

static void hw_id_layout(struct wire *wire, struct pfl_record *record)
{
    WIRE_UNSIGNED(wire, record, hw_id);
}

static void deferred_layout(struct wire *wire, struct pfl_record *record)
{
    struct pfl_array *callchain = &record->deferred.callchain;
    WIRE_HEX(wire, &record->deferred, cookie);
    wire_numbers(wire, "callchain", PFL_FIELD_HEX, callchain,
                 wire_count(wire, "callchain", 8, callchain->count), 8);
}

#define BODY(type, layout) [PFL_RECORD_##type] = {#type, layout}

const struct record_body pfl_kernel_bodies[KERNEL_BODY_COUNT] = {
    BODY(MMAP, mmap_layout),
    BODY(LOST, lost_layout),
    BODY(COMM, comm_layout),
    BODY(EXIT, task_layout),
    BODY(THROTTLE, throttle_layout),
    BODY(UNTHROTTLE, throttle_layout),
    BODY(FORK, task_layout),
    BODY(READ, read_layout),
    BODY(SAMPLE, sample_layout),
    BODY(MMAP2, mmap_layout),
    BODY(AUX, aux_layout),
    BODY(ITRACE_START, itrace_start_layout),
    BODY(LOST_SAMPLES, lost_samples_layout),
    BODY(SWITCH, switch_layout),
    BODY(SWITCH_CPU_WIDE, switch_layout),
    BODY(NAMESPACES, namespaces_layout),
    BODY(KSYMBOL, ksymbol_layout),
    BODY(BPF_EVENT, bpf_event_layout),
    BODY(CGROUP, cgroup_layout),
    BODY(TEXT_POKE, text_poke_layout),
    BODY(AUX_OUTPUT_HW_ID, hw_id_layout),
    BODY(CALLCHAIN_DEFERRED, deferred_layout),
};
