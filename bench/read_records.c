/* The benchmark's user of the library: decodes every record in time order, and prints what the
 * peer prints. With --floor it only steps through the record headers of a native file. */
#include <perflens/file.h>

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

static int step_through_headers(const char *path)
{
    static uint8_t block[256 << 10];
    uint64_t data[2], count = 0;
    int fd = open(path, O_RDONLY);
    if (pread(fd, data, sizeof data, 40) != sizeof data)
        return 1;
    for (uint64_t offset = data[0], end = data[0] + data[1]; offset < end;) {
        ssize_t size = pread(fd, block, sizeof block, (off_t)offset), at = 0;
        for (uint16_t step; at + 8 <= size && offset < end; at += step, offset += step, count++) {
            memcpy(&step, block + at + 6, sizeof step);
            if (step == 0)
                return 1;
        }
        if (at == 0)
            return 1;
    }
    printf("records=%" PRIu64 "\n", count);
    return 0;
}

static int read_records(const char *path)
{
    struct pfl_error err;
    struct pfl_reader_options options = {
        .size = sizeof options, .allow_mapping = true, .use_threads = true};
    struct pfl_reader *reader = pfl_reader_open(path, &options, &err);
    const struct pfl_record *record;
    uint64_t samples = 0, checksum = 0;
    int status = -1;
    while (reader && (status = pfl_reader_next(reader, &record, &err)) > 0) {
        if (record->type != PFL_RECORD_SAMPLE)
            continue;
        const struct pfl_sample *sample = &record->sample;
        samples++;
        checksum += sample->ip + sample->tid + sample->time + sample->period + sample->raw.size;
        for (size_t i = 0; i < sample->callchain.count; i++)
            checksum += pfl_number_at(&sample->callchain, i);
    }
    pfl_reader_close(reader);
    if (status < 0)
        fprintf(stderr, "%s\n", err.detail);
    else
        printf("samples=%" PRIu64 " checksum=%" PRIu64 "\n", samples, checksum);
    return status < 0;
}

int main(int argc, char **argv)
{
    if (argc == 3 && strcmp(argv[1], "--floor") == 0)
        return step_through_headers(argv[2]);
    return argc == 2 ? read_records(argv[1]) : 2;
}
