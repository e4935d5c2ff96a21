/* Builds a recording from nothing: one process, one mapping and a hundred samples.
 *
 *     write_recording made.data && perf report -i made.data */
#include <perflens/perflens.h>

#include <fcntl.h>
#include <unistd.h>

enum {
    PID = 4242,
    CODE = 0x400000,
    PERIOD_NS = 1000000,
};

static int describe(struct pfl_writer *writer, struct pfl_error *err)
{
    struct pfl_event event = {
        .attr = {.type = PFL_TYPE_SOFTWARE,
                 .config = PFL_SW_CPU_CLOCK,
                 .sample_period = PERIOD_NS,
                 .sample_type = PFL_SAMPLE_IP | PFL_SAMPLE_TID | PFL_SAMPLE_TIME,
                 .sample_id_all = true},
        .name = "cpu-clock",
    };
    struct pfl_feature hostname = {.id = PFL_FEATURE_HOSTNAME, .text = "nowhere"};
    struct pfl_record comm = {.type = PFL_RECORD_COMM, .comm = {PID, PID, "made-up"}};
    struct pfl_record mmap = {
        .type = PFL_RECORD_MMAP,
        .misc = PFL_CPUMODE_USER,
        .mmap = {.pid = PID, .tid = PID, .addr = CODE, .len = 0x1000, .filename = "/opt/made-up"}};
    if (pfl_writer_add_event(writer, &event, err) < 0 ||
        pfl_writer_set_feature(writer, &hostname, err) < 0 ||
        pfl_writer_add(writer, &comm, err) < 0)
        return err->cause;
    return pfl_writer_add(writer, &mmap, err);
}

int main(int argc, char **argv)
{
    const char *path = argc > 1 ? argv[1] : "made.data";
    int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
    if (fd < 0) {
        perror(path);
        return 1;
    }
    struct pfl_error err;
    struct pfl_writer *writer = pfl_writer_open_fd(fd, NULL, &err);
    int status = writer ? describe(writer, &err) : -1;
    for (uint64_t i = 1; i <= 100 && status == 0; i++) {
        struct pfl_record sample = {.type = PFL_RECORD_SAMPLE,
                                    .misc = PFL_CPUMODE_USER,
                                    .sample = {.ip = CODE + (i % 4 ? 0x10U : 0x20U),
                                               .pid = PID,
                                               .tid = PID,
                                               .time = i * PERIOD_NS}};
        status = pfl_writer_add(writer, &sample, &err);
    }
    if (status == 0)
        status = pfl_writer_finish(writer, &err);
    pfl_writer_close(writer);
    if (status < 0)
        fprintf(stderr, "%s\n", err.detail);
    if (close(fd) < 0) {
        perror(path);
        return 1;
    }
    return status < 0;
}
