/* The section of embedded symbols, to bytes and back. tests/cli has its layout and its refusals. */
#include "file/embedded.h"
#include "testing.h"

#include <stdlib.h>

static struct pfl_buffer encoding_of(struct pfl_embedded *section)
{
    struct pfl_buffer bytes = {0};
    assert_int_equal(pfl_embedded_encode(section, &bytes, NULL), 0);
    return bytes;
}

/* From a copy of just that size, so that a sanitizer sees a read past it. */
static int decode(struct pfl_embedded *section, const struct pfl_buffer *bytes, size_t size)
{
    uint8_t *copy = malloc(size);
    assert_non_null(copy);
    struct pfl_bytes input = {memcpy(copy, bytes->bytes, size), size};
    int status = pfl_embedded_decode(section, input, NULL);
    free(copy);
    return status;
}

static struct pfl_embedded random_codes(size_t count)
{
    struct random random = {1};
    struct pfl_embedded section = {0};
    for (size_t i = 0; i < count; i++) {
        struct embedded_code code = {random_u64(&random) >> random_below(&random, 64),
                                     random_u64(&random) >> 1,
                                     .size = 1 + random_below(&random, 99)};
        assert_true(pfl_embedded_add_string(&section, i % 2 ? "odd" : NULL, &code.name));
        assert_true(PFL_VECTOR_PUSH(&section.codes, code));
    }
    return section;
}

static void assert_round_trip(struct pfl_embedded *section)
{
    struct pfl_embedded decoded = {0};
    struct pfl_buffer bytes = encoding_of(section);
    assert_int_equal(decode(&decoded, &bytes, bytes.size), 0);
    assert_int_equal(decoded.codes.count, section->codes.count);
    assert_memory_equal(decoded.codes.items, section->codes.items,
                        section->codes.count * sizeof *section->codes.items);
    pfl_buffer_close(&bytes, NULL);
    pfl_embedded_free(&decoded);
    pfl_embedded_free(section);
}

static void numbers_of_every_width_come_back(void **state)
{
    (void)state;
    struct pfl_embedded section = random_codes(2000);
    assert_round_trip(&section);
}

static void a_section_that_packs_too_well_is_padded(void **state)
{
    (void)state;
    struct pfl_embedded section = {0};
    for (size_t i = 0; i < 100000; i++)
        assert_true(PFL_VECTOR_PUSH(&section.codes, (struct embedded_code){.size = 1}));
    assert_round_trip(&section);
}

static void every_cut_is_refused_and_no_flipped_bit_changes_a_row(void **state)
{
    (void)state;
    struct pfl_embedded section = random_codes(8), decoded = {0};
    struct pfl_buffer bytes = encoding_of(&section);
    for (size_t size = 1; size < bytes.size; size++)
        assert_int_equal(decode(&decoded, &bytes, size), PFL_MALFORMED);
    for (size_t bit = 0; bit < 8 * bytes.size; bit++) {
        uint8_t *byte = (uint8_t *)bytes.bytes + bit / 8;
        *byte ^= (uint8_t)(1U << bit % 8);
        if (decode(&decoded, &bytes, bytes.size) == 0 && decoded.summary.version == 1)
            assert_memory_equal(decoded.codes.items, section.codes.items,
                                section.codes.count * sizeof *section.codes.items);
        *byte ^= (uint8_t)(1U << bit % 8);
        pfl_embedded_free(&decoded);
    }
    pfl_buffer_close(&bytes, NULL);
    pfl_embedded_free(&section);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(numbers_of_every_width_come_back),
        cmocka_unit_test(a_section_that_packs_too_well_is_padded),
        cmocka_unit_test(every_cut_is_refused_and_no_flipped_bit_changes_a_row),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
