#include "live_testing.h"

static const char tick_format[] =
    "name: tick\nID: 7\nformat:\n"
    "\tfield:unsigned short common_type;\toffset:0;\tsize:2;\tsigned:0;\n"
    "\tfield:int common_pid;\toffset:4;\tsize:4;\tsigned:1;\n\n"
    "\tfield:unsigned int number;\toffset:8;\tsize:4;\tsigned:0;\n\n"
    "print fmt: \"%u\", REC->number\n";

struct pfl_simulator *simulator_with_tick(struct pfl_simulator_options options)
{
    options.size = sizeof options;
    struct pfl_simulator *simulator = pfl_simulator_open(&options, NULL);
    assert_non_null(simulator);
    assert_int_equal(pfl_simulator_add_tracepoint(simulator, "test", tick_format, NULL), 0);
    assert_int_equal(pfl_simulator_start_task(simulator, SUBJECT_PID, SUBJECT_PID, 0, NULL), 0);
    return simulator;
}

void free_simulator(struct pfl_simulator *simulator)
{
    assert_int_equal(pfl_simulator_open_count(simulator), 0);
    pfl_simulator_close(simulator);
}

int tick(struct pfl_simulator *simulator, int cpu, int tid, uint64_t time, uint32_t number)
{
    uint32_t raw[] = {0, (uint32_t)tid, number};
    struct pfl_sample sample = {
        .pid = SUBJECT_PID, .tid = (uint32_t)tid, .cpu = (uint32_t)cpu, .time = time};
    sample.raw = (struct pfl_bytes){(const uint8_t *)raw, sizeof raw};
    return pfl_simulator_hit(simulator, PFL_TYPE_TRACEPOINT, TICK_ID, &sample, NULL);
}

int map_with_stray_flag(struct pfl_simulator *simulator)
{
    /* The id's size and first bytes lie where the device's numbers do. */
    struct pfl_record record = {PFL_RECORD_MMAP2, PFL_CPUMODE_USER | PFL_MISC_MMAP_BUILD_ID,
                                .sample.tid = SUBJECT_PID,
                                .mmap = {.filename = "/app", .build_id.size = 7}};
    record.mmap.build_id.bytes[0] = record.mmap.build_id.bytes[3] = 1;
    return pfl_simulator_announce(simulator, &record, NULL);
}

void assert_mapped_by_inode(const struct pfl_record *record)
{
    assert_int_equal(record->misc, PFL_CPUMODE_USER);
    assert_int_equal(record->mmap.build_id.size, 0);
    assert_int_equal(record->mmap.min, 0x01000001);
    assert_string_equal(record->mmap.filename, "/app");
}

uint32_t number_of(const struct pfl_record *record)
{
    uint32_t number;
    memcpy(&number, record->sample.raw.data + 8, sizeof number);
    return number;
}

size_t count_calls(struct pfl_simulator *simulator, enum pfl_call_kind kind)
{
    size_t count = 0;
    struct pfl_call call;
    for (size_t i = 0; pfl_simulator_call_at(simulator, i, &call); i++)
        count += call.kind == kind;
    return count;
}

struct pfl_monitor *monitor_of(struct pfl_simulator *simulator, struct pfl_monitor_options options)
{
    struct pfl_target target = {.size = sizeof target, .processes = {&(int32_t){SUBJECT_PID}, 1}};
    options.size = sizeof options;
    options.kernel = pfl_simulator_kernel(simulator);
    options.target = &target;
    struct pfl_monitor *monitor = pfl_monitor_open(&options, NULL);
    assert_non_null(monitor);
    return monitor;
}

pfl_handle add_tick(struct pfl_monitor *monitor, struct pfl_registration_options options)
{
    options.size = sizeof options;
    struct pfl_error err;
    pfl_handle handle = pfl_monitor_add(monitor, "test:tick", &options, &err);
    if (handle < 0)
        fail_msg("%s", err.detail);
    return handle;
}

void collect(struct pfl_monitor *monitor, int64_t timeout, struct delivered *delivered)
{
    const struct pfl_record *record;
    while ((delivered->result = pfl_monitor_next(monitor, timeout, &record, NULL)) ==
           PFL_MONITOR_RECORD) {
        delivered->rounds += record->type == PFL_RECORD_FINISHED_ROUND;
        delivered->lost += record->type == PFL_RECORD_LOST ? record->lost.lost : 0;
        if (record->type != PFL_RECORD_SAMPLE)
            continue;
        assert_true(delivered->count < sizeof delivered->numbers / sizeof *delivered->numbers);
        delivered->numbers[delivered->count++] = number_of(record);
    }
    assert_true(delivered->result >= 0);
}

void assert_consecutive(const struct delivered *delivered, uint32_t first, size_t count)
{
    assert_int_equal(delivered->count, count);
    for (size_t i = 0; i < count; i++)
        assert_int_equal(delivered->numbers[i], first + i);
}
