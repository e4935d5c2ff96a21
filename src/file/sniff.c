#include "file/sniff.h"

#include "base/error.h"

#include <fnmatch.h>
#include <stdio.h>
#include <string.h>

enum {
    MAGIC_SIZE = 8,
    LONGEST_EXCERPT = 60,
};

static bool begins_with(struct pfl_bytes bytes, const char *signature)
{
    size_t size = strlen(signature);
    return bytes.size >= size && memcmp(bytes.data, signature, size) == 0;
}

static bool agrees_with_magic(const uint8_t *bytes, size_t size)
{
    return memcmp(bytes, "PERFILE2", size) == 0 || memcmp(bytes, "2ELIFREP", size) == 0 ||
           memcmp(bytes, "PERFFILE", size) == 0;
}

size_t pfl_magic_size(struct pfl_bytes bytes)
{
    return bytes.size >= MAGIC_SIZE && agrees_with_magic(bytes.data, MAGIC_SIZE) ? MAGIC_SIZE : 0;
}

static bool is_text(uint8_t byte)
{
    return byte >= ' ' || byte == '\n' || byte == '\r' || byte == '\t' || byte == '\033';
}

size_t pfl_text_size(struct pfl_bytes bytes)
{
    size_t size = 0;
    while (size < bytes.size && is_text(bytes.data[size]))
        size++;
    if (size == bytes.size)
        return size;

    const uint8_t *last = memrchr(bytes.data, '\n', size);
    return last ? (size_t)(last - bytes.data) + 1 : 0;
}

int pfl_excerpt_size(struct pfl_bytes text)
{
    size_t size = 0;
    while (size < text.size && size < LONGEST_EXCERPT && text.data[size] >= ' ')
        size++;
    return (int)size;
}

static const char *guess_binary(struct pfl_bytes start)
{
    static const struct {
        const char *signature, *guess;
    } kinds[] = {
        {"\x1f\x8b", "compressed with gzip; unpack it first, or use `zcat FILE | perflens ... -`"},
        {"\x28\xb5\x2f\xfd", "compressed as a whole with zstd; unpack it first, with `zstd -d`"},
        {"\xfd\x37zXZ", "compressed with xz; unpack it first, with `xz -d`"},
        {"BZh", "compressed with bzip2; unpack it first, with `bzip2 -d`"},
        {"\x04\x22\x4d\x18", "compressed with lz4; unpack it first, with `lz4 -d`"},
        {"PK\x03\x04", "a zip archive; unpack it first"},
        {"\177ELF", "an ELF program or library"},
        {"DTiJ", "a jitdump file"},
        {"JiTD", "a jitdump file"},
        {"\x17\x08\x44tracing", "a trace.dat of trace-cmd"},
        {"\xff\xfe", "UTF-16 text, as a redirection in PowerShell makes of any file"},
    };
    const size_t tar_magic_offset = 257;

    for (size_t i = 0; i < PFL_COUNT(kinds); i++) {
        if (begins_with(start, kinds[i].signature))
            return kinds[i].guess;
    }
    if (start.size > tar_magic_offset + 5 && memcmp(start.data + tar_magic_offset, "ustar", 5) == 0)
        return "a tar archive; unpack it first";
    return NULL;
}

static const char *guess_text(struct pfl_bytes start)
{
    static const struct {
        const char *pattern, *guess;
    } kinds[] = {
        {"version https://git-lfs*", "a Git LFS pointer; fetch the file with `git lfs pull`"},
        {"#*Samples: *", "the text of `perf report`; give the recording itself"},
        {"* *[0-9].[0-9][0-9][0-9][0-9][0-9][0-9]*: *",
         "the text of `perf script`; give the recording itself"},
        {"[{[]*\"*", "JSON text"},
        {"<*", "HTML, SVG or XML text"},
        {"*;* [0-9]*", "folded stacks, which are text"},
    };
    char text[1024];
    snprintf(text, sizeof text, "%.*s", (int)PFL_MIN(start.size, sizeof text - 1),
             (const char *)start.data);
    for (size_t i = 0; i < PFL_COUNT(kinds); i++) {
        if (fnmatch(kinds[i].pattern, text, 0) == 0)
            return kinds[i].guess;
    }
    return "text";
}

int pfl_fail_wrong_format(struct pfl_bytes start, struct pfl_error *err)
{
    if (start.size == 0)
        return pfl_fail_at(err, PFL_WRONG_FORMAT, 0, "not a perf.data file: it is empty");
    if (start.size < MAGIC_SIZE && agrees_with_magic(start.data, start.size))
        return pfl_fail_at(err, PFL_TRUNCATED, start.size,
                           "the file is cut short: it ends within its magic number");

    const char *guess = guess_binary(start);
    if (!guess && pfl_text_size(start) == start.size)
        guess = guess_text(start);
    if (guess)
        return pfl_fail_at(err, PFL_WRONG_FORMAT, 0, "not a perf.data file: it seems to be %s",
                           guess);
    return pfl_fail_at(err, PFL_WRONG_FORMAT, 0,
                       "not a perf.data file: it does not begin with \"PERFILE2\"");
}
