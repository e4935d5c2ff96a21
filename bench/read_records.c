/* The benchmark's user of the library: decodes every record in time order, and prints what the
 * peer prints. With --read-floor or --map-floor it only steps through the record headers of a
 * native file. */
#include <perflens/file.h>

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

struct records {
    int fd;
    uint64_t offset, end, count;
};

/* Steps over the headers that lie in bytes from the records' offset. False if it gets nowhere. */
static bool step(struct records *records, const uint8_t *bytes, ssize_t size)
{
    ssize_t at = 0, end = (ssize_t)(records->end - records->offset);
    uint64_t count = 0;
    for (uint16_t length = 1; length && at + 8 <= size && at < end; at += length, count++)
        memcpy(&length, bytes + at + 6, sizeof length);
    records->offset += (uint64_t)at;
    records->count += count;
    return at > 0;
}

static bool step_by_reading(struct records *records)
{
    static uint8_t block[256 << 10];
    return step(records, block, pread(records->fd, block, sizeof block, (off_t)records->offset));
}

static bool step_by_mapping(struct records *records)
{
    const uint8_t *file = mmap(NULL, (size_t)records->end, PROT_READ, MAP_SHARED, records->fd, 0);
    return file != MAP_FAILED &&
           step(records, file + records->offset, (ssize_t)(records->end - records->offset));
}

static int step_through_headers(const char *path, bool (*step_some)(struct records *))
{
    uint64_t data[2];
    int fd = open(path, O_RDONLY);
    if (pread(fd, data, sizeof data, 40) != sizeof data)
        return 1;
    struct records records = {fd, data[0], data[0] + data[1], 0};
    while (records.offset < records.end) {
        if (!step_some(&records))
            return 1;
    }
    printf("records=%" PRIu64 "\n", records.count);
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
    if (argc == 3 && strcmp(argv[1], "--read-floor") == 0)
        return step_through_headers(argv[2], step_by_reading);
    if (argc == 3 && strcmp(argv[1], "--map-floor") == 0)
        return step_through_headers(argv[2], step_by_mapping);
    return argc == 2 ? read_records(argv[1]) : 2;
}
