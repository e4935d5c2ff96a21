/* Prints a recording's samples in time order. */
#include <perflens/perflens.h>

#include <inttypes.h>

int main(int argc, char **argv)
{
    struct pfl_error err;
    struct pfl_reader *reader = pfl_reader_open(argc > 1 ? argv[1] : "perf.data", NULL, &err);
    const struct pfl_record *record;
    int status = -1;
    while (reader && (status = pfl_reader_next(reader, &record, &err)) > 0) {
        if (record->type != PFL_RECORD_SAMPLE)
            continue;
        const struct pfl_sample *sample = &record->sample;
        printf("%" PRIu64 " %" PRIu32 " %#" PRIx64 " ", sample->time, sample->tid, sample->ip);
        pfl_write_name(stdout, record->event->name);
        putchar('\n');
    }
    pfl_reader_close(reader);
    if (status < 0)
        fprintf(stderr, "%s\n", err.detail);
    if (fflush(stdout) != 0 || ferror(stdout)) {
        perror("standard output");
        return 1;
    }
    return status < 0;
}
