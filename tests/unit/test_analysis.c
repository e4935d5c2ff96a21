/* The public API from a recording to names and totals, on a file that carries its own symbols. */
#include "made_file.h"

#include <perflens/perflens.h>

#include <stdlib.h>
#include <string.h>

enum {
    SAMPLES = 19,
    PERIOD_SUM = 95477375,
    IN_GENERATED_CODE = 13,
    CUT_STACKS = 2,
};

static int open_reader(void **state)
{
    *state = pfl_reader_open(STORED_RECORDING, NULL, NULL);
    return *state ? 0 : -1;
}

static int close_reader(void **state)
{
    pfl_reader_close(*state);
    return 0;
}

static void a_summary_counts_samples_and_records(void **state)
{
    struct pfl_summary *summary = pfl_summary_read(*state, NULL, NULL);
    assert_int_equal(pfl_reader_event_count(*state), 1);
    assert_int_equal(pfl_summary_event(summary, 0)->samples, SAMPLES);
    assert_int_equal(pfl_summary_event(summary, 0)->period, PERIOD_SUM);
    assert_null(pfl_summary_event(summary, 1));
    assert_int_equal(pfl_summary_records(summary, 0)->type, PFL_RECORD_COMM);
    assert_int_equal(pfl_summary_records(summary, 0)->count, 2);
    assert_int_equal(pfl_summary_span(summary)->first / 1000, 6717359010);
    pfl_summary_close(summary);
}

static void a_sampler_gives_frames_names_and_inlined_calls(void **state)
{
    struct pfl_sampler *sampler = pfl_sampler_open(*state, NULL, NULL);
    struct pfl_resolver *resolver = pfl_sampler_resolver(sampler);
    const struct pfl_selected *sample;
    size_t in_burner = 0, cut = 0;
    while (pfl_sampler_next(sampler, &sample, NULL) > 0) {
        struct pfl_frame frame = pfl_sampler_frame(sampler);
        const struct pfl_stack *stack = pfl_sampler_stack(sampler, NULL);
        assert_int_equal(stack->frames[0].address, frame.address);
        cut += stack->end == PFL_STACK_COPY_TOO_SHORT;

        const char *name;
        assert_int_equal(pfl_resolver_name(resolver, &frame, &name, NULL), 1);
        if (strcmp(name, "generated") == 0)
            continue;
        in_burner++;
        const struct pfl_source_frame *calls;
        assert_string_equal(name, "burner");
        assert_int_equal(pfl_resolver_describe(resolver, &frame, PFL_DETAIL_LINES, &calls, NULL),
                         2);
        assert_string_equal(calls[0].name, "inlined");
        assert_string_equal(calls[0].file, "/opt/carrier.c");
        assert_true(calls[0].is_inlined && !calls[1].is_inlined);
    }
    assert_int_equal(in_burner, SAMPLES - IN_GENERATED_CODE);
    assert_int_equal(cut, CUT_STACKS);
    pfl_sampler_close(sampler);
}

static const char *outermost_name(const struct pfl_profile *profile, uint32_t index)
{
    const struct pfl_profile_stack *stack = pfl_profile_stack(profile, index);
    while (stack->caller != PFL_NO_INDEX)
        stack = pfl_profile_stack(profile, stack->caller);
    return pfl_profile_function(profile, pfl_profile_frame(profile, stack->frame)->function)->name;
}

static void a_profiles_tables_lead_from_each_sample_to_its_root(void **state)
{
    struct pfl_profile_options options = {.size = sizeof options,
                                          .detail = PFL_WITH_STACKS | PFL_WITH_SAMPLES};
    struct pfl_profile *profile = pfl_profile_open(&options, NULL);
    assert_int_equal(pfl_profile_add(profile, *state, NULL, NULL), 0);
    assert_string_equal(pfl_profile_recording(profile, 0)->host, "demo");

    uint64_t period = 0, cut = 0, whole = 0;
    const struct pfl_profile_sample *sample;
    for (size_t i = 0; (sample = pfl_profile_sample(profile, i)); i++) {
        const struct pfl_profile_row *row = pfl_profile_row(profile, sample->row);
        assert_string_equal(pfl_profile_thread(profile, row->thread)->comm, "carrier");
        assert_int_equal(sample->trace, PFL_NO_INDEX);
        period += sample->period;
        cut += strcmp(outermost_name(profile, row->stack), "[truncated]") == 0;
        whole += strcmp(outermost_name(profile, row->stack), "_start") == 0;
    }
    assert_int_equal(period, PERIOD_SUM);
    assert_int_equal(cut, CUT_STACKS);
    assert_int_equal(whole, SAMPLES - CUT_STACKS);
    pfl_profile_close(profile);
}

/* A pipe with one event, the tracepoint made:probe, whose samples have only their data. */
static void spell_tracepoint_pipe(struct spelled *pipe)
{
    static const char format[] =
        "name: probe\nID: 9\nformat:\n"
        "\tfield:int n;\toffset:0;\tsize:4;\tsigned:1;\n\nprint fmt: \"\"\n";
    const size_t payload_size = 256;
    spell(pipe, "x50455246494c4532 q16");
    spell_record(pipe, PFL_RECORD_HEADER_ATTR, 0, "w2 w64 q9 q1 q%d z32 q1", PFL_SAMPLE_RAW);
    spell_record(pipe, PFL_RECORD_HEADER_TRACING_DATA, 0, "w%zu w0", payload_size);
    size_t end = pipe->out.size + payload_size;
    spell(pipe, "x170844 s1:tracing0.6 b0 b8 w4096 s1:header_page q0 s1:header_event q0");
    spell(pipe, "w0 w1 s1:made w1 q%zu", strlen(format));
    pfl_buffer_string(&pipe->out, format);
    spell(pipe, "z%zu", end - pipe->out.size);
}

static void samples_with_equal_data_share_a_trace_that_outlives_the_reader(void **state)
{
    (void)state;
    static const unsigned values[] = {7, 8, 7, 7, 8};
    struct spelled pipe = {0};
    spell_tracepoint_pipe(&pipe);
    for (size_t i = 0; i < PFL_COUNT(values); i++)
        spell_record(&pipe, PFL_RECORD_SAMPLE, PFL_CPUMODE_USER, "w4 w%u", values[i]);
    struct pfl_profile_options options = {.size = sizeof options,
                                          .detail = PFL_WITH_SAMPLES | PFL_WITH_TRACES};
    struct pfl_profile *profile = pfl_profile_open(&options, NULL);
    struct pfl_reader *reader = pfl_reader_open_memory(pipe.out.bytes, pipe.out.size, NULL, NULL);
    assert_int_equal(pfl_profile_add(profile, reader, NULL, NULL), 0);
    pfl_reader_close(reader);
    free(pipe.out.bytes);

    for (size_t i = 0; i < PFL_COUNT(values); i++) {
        const struct pfl_profile_trace *trace =
            pfl_profile_trace(profile, pfl_profile_sample(profile, i)->trace);
        uint64_t value;
        assert_true(
            pfl_trace_integer(pfl_tracepoint_field(trace->tracepoint, "n"), trace->raw, &value));
        assert_int_equal(value, values[i]);
    }
    assert_null(pfl_profile_trace(profile, 2));
    pfl_profile_close(profile);
}

static size_t count_frames_of_stray_chains(unsigned detail)
{
    struct spelled pipe = {0};
    spell(&pipe, "x50455246494c4532 q16");
    spell_record(&pipe, PFL_RECORD_HEADER_ATTR, 0, "w1 w64 q0 q1 q%d z32 q1",
                 PFL_SAMPLE_IP | PFL_SAMPLE_CALLCHAIN);
    for (int address = 100; address < 200; address += 20)
        spell_record(&pipe, PFL_RECORD_SAMPLE, PFL_CPUMODE_USER, "q%d q2 q%d q%d", address, address,
                     address + 10);
    struct pfl_profile_options options = {.size = sizeof options, .detail = detail};
    struct pfl_profile *profile = pfl_profile_open(&options, NULL);
    struct pfl_reader *reader = pfl_reader_open_memory(pipe.out.bytes, pipe.out.size, NULL, NULL);
    assert_int_equal(pfl_profile_add(profile, reader, NULL, NULL), 0);
    assert_int_equal(pfl_profile_quality(profile)->frames[PFL_UNNAMED_NO_MAPPING], 10);
    size_t count = 0;
    while (pfl_profile_frame(profile, count))
        count++;
    pfl_profile_close(profile);
    pfl_reader_close(reader);
    free(pipe.out.bytes);
    return count;
}

static void unnamed_frames_are_merged_only_on_request(void **state)
{
    (void)state;
    assert_int_equal(count_frames_of_stray_chains(PFL_WITH_STACKS), 10);
    assert_int_equal(count_frames_of_stray_chains(PFL_WITH_STACKS | PFL_MERGING_UNNAMED), 1);
}

/* A precise event's address is not where its call chain begins. */
static void rows_keep_their_frames_when_others_are_left_out(void **state)
{
    (void)state;
    const size_t count = 300;
    uint64_t fields = PFL_SAMPLE_IDENTIFIER | PFL_SAMPLE_IP | PFL_SAMPLE_CALLCHAIN;
    struct made_file file = {.events = {{fields, 0, false}, {fields, 0, false}}};
    for (size_t i = 0; i < count; i++)
        spell_record(&file.records, PFL_RECORD_SAMPLE, 2, "q%zu q%zu q1 q%zu", 10 + i % 2,
                     0x1000 + i, 0x2000 + i);
    struct pfl_reader *reader = open_made(&file, PFL_ORDER_TIME);
    struct pfl_profile_options options = {sizeof options, .detail = PFL_WITH_STACKS,
                                          .one_event = true};
    struct pfl_profile *profile = pfl_profile_open(&options, NULL);
    assert_int_equal(pfl_profile_add(profile, reader, NULL, NULL), 0);

    for (size_t i = 0; i < count / 2; i++) {
        const struct pfl_profile_row *row = pfl_profile_row(profile, i);
        uint32_t innermost = pfl_profile_stack(profile, row->stack)->frame;
        assert_int_equal(pfl_profile_frame(profile, row->frame)->offset, 0x1000 + 2 * i);
        assert_int_equal(pfl_profile_frame(profile, innermost)->offset, 0x2000 + 2 * i);
    }
    assert_null(pfl_profile_row(profile, count / 2));
    pfl_profile_close(profile);
    pfl_reader_close(reader);
    free_made(&file);
}

int main(void)
{
#define WITH_READER(test) cmocka_unit_test_setup_teardown(test, open_reader, close_reader)
    const struct CMUnitTest tests[] = {
        WITH_READER(a_summary_counts_samples_and_records),
        WITH_READER(a_sampler_gives_frames_names_and_inlined_calls),
        WITH_READER(a_profiles_tables_lead_from_each_sample_to_its_root),
        cmocka_unit_test(unnamed_frames_are_merged_only_on_request),
        cmocka_unit_test(rows_keep_their_frames_when_others_are_left_out),
        cmocka_unit_test(samples_with_equal_data_share_a_trace_that_outlives_the_reader),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
