/* Makes the benchmark's foreign input: a pipe stream, written again in the other byte order. */
#include <perflens/codec.h>
#include <perflens/file.h>

#include <byteswap.h>
#include <stdio.h>

static int copy_swapped(struct pfl_reader *reader, FILE *output, struct pfl_error *err)
{
    static uint8_t bytes[UINT16_MAX];
    const uint64_t magic = 0x32454c4946524550, header[] = {bswap_64(magic), bswap_64(16)};
    enum pfl_byte_order order =
        PFL_NATIVE_ENDIAN == PFL_BIG_ENDIAN ? PFL_LITTLE_ENDIAN : PFL_BIG_ENDIAN;
    fwrite(header, sizeof header, 1, output);

    const struct pfl_record *record;
    int status;
    while ((status = pfl_reader_next(reader, &record, err)) > 0) {
        /* perf swaps few of its own records, and needs only these. */
        if (record->type > PFL_RECORD_HEADER_ATTR && record->type != PFL_RECORD_FINISHED_ROUND)
            continue;
        ptrdiff_t size = pfl_record_encode(record, order, bytes, sizeof bytes, err);
        if (size < 0)
            return (int)size;
        fwrite(bytes, (size_t)size, 1, output);
    }
    return status;
}

int main(int argc, char **argv)
{
    FILE *output = argc == 3 ? fopen(argv[2], "wb") : NULL;
    if (!output)
        return 2;
    struct pfl_error err;
    struct pfl_reader_options options = {.size = sizeof options, .order = PFL_ORDER_FILE};
    struct pfl_reader *reader = pfl_reader_open(argv[1], &options, &err);
    int status = reader ? copy_swapped(reader, output, &err) : -1;
    pfl_reader_close(reader);
    if (status < 0)
        fprintf(stderr, "%s\n", err.detail);
    return fclose(output) != 0 || status < 0;
}
