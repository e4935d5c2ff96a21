/* An expression, a sample's raw data, and a format. The expression is also tried as the value of
 * each filter option and of -F. */
#include "harness.h"

static void try_as_options(const char *text)
{
    struct pfl_error err = {0};
    struct pfl_filter *filter = pfl_filter_open(NULL);
    REQUIRE(filter);
    for (enum pfl_filter_key key = PFL_FILTER_EVENT; key <= PFL_FILTER_TIME; key++) {
        if (pfl_filter_add(filter, key, text, &err) < 0)
            require_explained(&err);
    }
    pfl_filter_close(filter);
    if (pfl_script_check_fields(text, &err) < 0)
        require_explained(&err);
}

void fuzz(struct pfl_bytes input)
{
    const char *expression = take_text(&input);
    struct pfl_sample sample = {.fields = PFL_SAMPLE_CPU, .cpu = 1, .raw = take_part(&input)};
    try_as_options(expression);
    struct pfl_tracepoint *tracepoint =
        pfl_tracepoint_parse("fuzz", (const char *)input.data, input.size, NULL, NULL);
    if (!tracepoint)
        return;
    struct pfl_error err = {0};
    struct pfl_trace_filter *filter = pfl_trace_filter_open(tracepoint, expression, &err);
    if (filter) {
        bool matches = pfl_trace_filter_matches(filter, &sample, "bash");
        REQUIRE(matches == pfl_trace_filter_matches(filter, &sample, NULL) ||
                pfl_trace_filter_needs_comm(filter));
    } else {
        require_explained(&err);
    }
    pfl_trace_filter_close(filter);
    pfl_tracepoint_free(tracepoint);
}
