/* A sample's raw data, one format, and tracing data with more. Each format is tried on the sample.
 */
#include "harness.h"

static const char *name_address(void *context, uint64_t address, uint64_t *offset)
{
    (void)context;
    *offset = address % 16;
    return address & 16 ? NULL : "function";
}

static void try_format(const struct pfl_tracepoint *tracepoint, struct pfl_bytes raw)
{
    pfl_tracepoint_visit(tracepoint, raw, digest_field, &(uint64_t){0});

    struct pfl_trace_printer_options options = {.size = sizeof options, .namer = name_address};
    struct pfl_trace_printer *printer = pfl_trace_printer_open(tracepoint, &options, NULL);
    REQUIRE(printer);
    touch_text(pfl_trace_printer_problem(printer));
    char text[1024], cut[7];
    REQUIRE(pfl_trace_print(printer, raw, text, sizeof text) < sizeof text);
    REQUIRE(pfl_trace_print(printer, raw, cut, sizeof cut) < sizeof cut);
    pfl_trace_printer_close(printer);

    struct pfl_error err = {0};
    uint8_t *swapped = malloc(raw.size + 1);
    REQUIRE(swapped);
    if (pfl_tracepoint_swap(tracepoint, raw, swapped + 1, &err) < 0)
        require_explained(&err);
    free(swapped);
}

static void check_encoding(const struct pfl_tracing *tracing)
{
    size_t size;
    uint8_t *bytes = pfl_tracing_encode(tracing, &size, NULL);
    REQUIRE(bytes && pfl_tracing_convert(bytes, size, PFL_BIG_ENDIAN, NULL) == 0);
    struct pfl_tracing *again = pfl_tracing_decode((struct pfl_bytes){bytes, size}, NULL);
    REQUIRE(again);
    for (size_t i = 0; i < tracing->count; i++)
        REQUIRE(pfl_tracing_find(again, tracing->tracepoints[i]->id));
    pfl_tracing_free(again);
    free(bytes);
}

void fuzz(struct pfl_bytes input)
{
    struct pfl_error err = {0};
    struct pfl_bytes raw = take_part(&input), format = take_part(&input);
    struct pfl_tracepoint_options options = {sizeof options, raw.size & 1, raw.size & 2 ? 4 : 8};
    struct pfl_tracepoint *tracepoint =
        pfl_tracepoint_parse("fuzz", (const char *)format.data, format.size, &options, &err);
    if (tracepoint)
        try_format(tracepoint, raw);
    else
        require_explained(&err);
    pfl_tracepoint_free(tracepoint);

    pfl_trace_strings_free(pfl_trace_strings_parse((const char *)input.data, input.size, NULL));
    struct pfl_tracing *tracing = pfl_tracing_decode(input, &err);
    if (!tracing) {
        require_explained(&err);
        return;
    }
    for (size_t i = 0; i < tracing->count; i++)
        try_format(tracing->tracepoints[i], raw);
    check_encoding(tracing);
    pfl_tracing_free(tracing);
}
