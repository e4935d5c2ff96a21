#include "harness.h"

#include "base/vector.h"
#include "confinement.h"

#define SEPARATOR "\n--8<--\n"

static PFL_VECTOR(void *) parts;

void broken(const char *condition, const char *file, int line)
{
    fprintf(stderr, "%s:%d: does not hold: %s\n", file, line, condition);
    abort();
}

void require_explained(const struct pfl_error *err)
{
    REQUIRE(err->cause < 0 && err->cause != PFL_NO_MEMORY);
    REQUIRE(err->detail[0] && memchr(err->detail, 0, sizeof err->detail));
}

static struct pfl_bytes take_copy(struct pfl_bytes *input, size_t zeros)
{
    const uint8_t *end = memmem(input->data, input->size, SEPARATOR, strlen(SEPARATOR));
    size_t size = end ? (size_t)(end - input->data) : input->size;
    uint8_t *copy = calloc(1, PFL_MAX(size + zeros, 1));
    REQUIRE(copy && PFL_VECTOR_PUSH(&parts, copy));
    memcpy(copy, input->data, size);
    size_t taken = size + (end ? strlen(SEPARATOR) : 0);
    *input = (struct pfl_bytes){input->data + taken, input->size - taken};
    return (struct pfl_bytes){copy, size};
}

struct pfl_bytes take_part(struct pfl_bytes *input)
{
    return take_copy(input, 0);
}

char *take_text(struct pfl_bytes *input)
{
    return (char *)take_copy(input, 1).data;
}

/* Coverage of this loop would only slow the search. */
#ifdef __clang__
__attribute__((no_sanitize("coverage")))
#endif
static ssize_t
check_text(void *cookie, const char *bytes, size_t size)
{
    (void)cookie;
    for (const uint8_t *at = (const uint8_t *)bytes; at < (const uint8_t *)bytes + size; at++)
        REQUIRE((*at >= ' ' && *at != 0x7f) || *at == '\n' || *at == '\t');
    return (ssize_t)size;
}

FILE *byte_sink(void)
{
    static FILE *file;
    if (!file)
        file = fopen("/dev/null", "we");
    REQUIRE(file);
    return file;
}

FILE *text_sink(void)
{
    static FILE *file;
    if (!file)
        file = fopencookie(NULL, "w", (cookie_io_functions_t){.write = check_text});
    REQUIRE(file);
    return file;
}

void digest_field(void *context, const struct pfl_field *field)
{
    uint64_t *digest = context;
    *digest = *digest * 31 + field->kind;
    if (field->kind == PFL_FIELD_TEXT || field->kind == PFL_FIELD_BYTES) {
        for (size_t i = 0; i < field->bytes.size; i++)
            *digest = *digest * 31 + field->bytes.data[i];
    } else if (field->kind < PFL_FIELD_TEXT) {
        *digest = *digest * 31 + field->number;
    }
}

void touch_text(const char *text)
{
    if (text)
        fputs(text, byte_sink());
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    confine();
    fuzz((struct pfl_bytes){data, size});
    release();
    while (parts.count)
        free(parts.items[--parts.count]);
    return 0;
}
