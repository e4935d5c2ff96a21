/* Filters, the weights of samples, and deferred call chains. */
#include "made_file.h"

#include "select/filter.h"

#include <perflens/stack.h>

#include <inttypes.h>
#include <stdlib.h>

enum {
    FIELDS = PFL_SAMPLE_TID | PFL_SAMPLE_TIME | PFL_SAMPLE_ID,
};

/* `expected` has "event=weight " for each weight, or is part of the error. */
static void check_selection(struct made_file *file, enum pfl_filter_key key, const char *values,
                            const char *expected)
{
    struct pfl_error err;
    struct pfl_filter *filter = pfl_filter_open(NULL);
    struct pfl_reader *reader = open_made(file, PFL_ORDER_TIME);
    struct pfl_selector *selector = NULL;
    if (!values || pfl_filter_add(filter, key, values, &err) == 0)
        selector = pfl_selector_open(reader, filter, &err);

    struct pfl_buffer seen = {0};
    const struct pfl_selected *selected;
    int status = PFL_INVALID;
    while (selector && (status = pfl_selector_next(selector, &selected, &err)) > 0) {
        for (const struct pfl_weight *it = selected->weights;
             it && it < selected->weights + selected->weight_count; it++)
            pfl_buffer_format(&seen, "%" PRIu32 "=%" PRIu64 " ", it->event->index, it->weight);
    }
    if (status == PFL_INVALID)
        assert_contains(err.detail, *expected ? expected : "no error");
    else
        assert_string_equal(pfl_buffer_text(&seen), expected);
    free(seen.bytes);
    pfl_selector_close(selector);
    pfl_reader_close(reader);
    pfl_filter_close(filter);
}

static void filters_choose_samples(void **state)
{
    (void)state;
    static const struct {
        enum pfl_filter_key key;
        const char *values, *expected;
    } cases[] = {
        {PFL_FILTER_EVENT, "task-clock", "1=2 "},
        {PFL_FILTER_EVENT, "task-clock,cpu-clock", "0=1 1=2 0=3 0=4 "},
        {PFL_FILTER_EVENT, "cpu", "the recording has: cpu-clock, task-clock"},
        {PFL_FILTER_EVENT, "cpu-clock,", "empty"},
        {PFL_FILTER_PID, "5", "0=1 1=2 0=4 "},
        {PFL_FILTER_PID, "1, 6-9", "0=3 "},
        {PFL_FILTER_PID, "99", ""},
        {PFL_FILTER_PID, "9-6", "ends before it begins"},
        {PFL_FILTER_PID, "5x", "\"5x\" is not"},
        {PFL_FILTER_PID, "4294967296", "is not"},
        {PFL_FILTER_TID, "6", "1=2 "},
        {PFL_FILTER_CPU, "1-2", "1=2 0=3 "},
        {PFL_FILTER_COMM, "old", "0=1 "},
        {PFL_FILTER_COMM, "a,b", "0=4 "},
        {PFL_FILTER_COMM, "old,fifteen-letters-and-more", "0=1 0=3 "},
        {PFL_FILTER_TIME, "2,3", "1=2 0=3 "},
        {PFL_FILTER_TIME, "2.000000001,", "0=3 0=4 "},
        {PFL_FILTER_TIME, ",1.5 4.5,", "0=1 0=4 "},
        {PFL_FILTER_TIME, "0%-50%", "0=1 1=2 "},
        {PFL_FILTER_TIME, "50%/2", "0=3 0=4 "},
        {PFL_FILTER_TIME, "50%/3", "is not a part"},
        {PFL_FILTER_TIME, "99999999999,", "is not a span"},
    };
    const uint64_t fields = FIELDS | PFL_SAMPLE_CPU | PFL_SAMPLE_PERIOD;
    struct made_file file = {.events = {{.sample_type = fields}, {.sample_type = fields}},
                             .features[PFL_FEATURE_SAMPLE_TIME] = "q1000000000 q5000000000"};
    spell_record(&file.records, 3, 0, "w5 w5 s8:old z32");
    spell_record(&file.records, 3, 0, "w7 w7 s8:fifteen-letters z32");
    spell_record(&file.records, 9, 2, "w5 w5 q1000000000 q10 w0 z4 q1");
    spell_record(&file.records, 9, 2, "w5 w6 q2000000000 q21 w1 z4 q2");
    spell_record(&file.records, 9, 2, "w7 w7 q3000000000 q20 w2 z4 q3");
    spell_record(&file.records, 9, 2, "w5 w5 q5000000000 q10 w3 z4 q4");
    spell_record(&file.records, 3, 0, "w5 w5 s8:a,b w5 w5 q4000000000 q10 z8");
    for (size_t i = 0; i < PFL_COUNT(cases); i++)
        check_selection(&file, cases[i].key, cases[i].values, cases[i].expected);
    free_made(&file);
}

static void a_filter_needs_its_field(void **state)
{
    (void)state;
    struct made_file file = {.events = {{.sample_type = FIELDS}}};
    spell_record(&file.records, 9, 2, "w5 w5 q1 q10");
    check_selection(&file, PFL_FILTER_PID, "5", "0=1000 ");
    check_selection(&file, PFL_FILTER_CPU, "0", "--sample-cpu");
    check_selection(&file, PFL_FILTER_TIME, "10%", "in seconds");
    free_made(&file);
}

static void events_go_by_their_short_names(void **state)
{
    (void)state;
    struct pfl_event event = {.name = "cpu_core/cycles,period=9/u"};
    assert_true(pfl_event_is_called(&event, "cycles"));
    assert_false(pfl_event_is_called(&event, "cycle"));
    event.name = "cycles:ppp";
    assert_true(pfl_event_is_called(&event, "cycles"));
    event = (struct pfl_event){.attr.type = PFL_TYPE_TRACEPOINT, .name = "sched:sched_switch"};
    assert_true(pfl_event_is_called(&event, "sched:sched_switch"));
    assert_false(pfl_event_is_called(&event, "sched"));
}

static void members_count_by_their_change(void **state)
{
    (void)state;
    for (int inherits = 0; inherits < 2; inherits++) {
        struct made_event event = {FIELDS | PFL_SAMPLE_READ, PFL_FORMAT_GROUP | PFL_FORMAT_ID,
                                   inherits};
        struct made_file file = {.events = {event, event}, .records.is_big_endian = inherits};
        spell_record(&file.records, 9, 2, "w5 w5 q1 q10 q2 q100 q10 q7 q11");
        spell_record(&file.records, 9, 2, "w5 w5 q2 q20 q2 q30 q20 q0 q21");
        spell_record(&file.records, 9, 2, "w5 w5 q3 q10 q2 q150 q10 q7 q11");
        spell_record(&file.records, 9, 2, "w5 w6 q4 q10 q2 q170 q10 q9 q11");
        check_selection(&file, PFL_FILTER_PID, NULL,
                        inherits ? "0=100 1=7 0=30 0=50 0=170 1=9 "
                                 : "0=100 1=7 0=30 0=50 0=20 1=2 ");
        check_selection(&file, PFL_FILTER_EVENT, "task-clock", inherits ? "1=7 1=9 " : "1=7 1=2 ");
        /* What the filter drops still moves the totals. */
        check_selection(&file, PFL_FILTER_TIME, "0.000000003,0.000000003", "0=50 ");
        free_made(&file);
    }
}

static void deferred_chains_join_their_samples(void **state)
{
    (void)state;
    for (int big = 0; big < 2; big++) {
        struct made_file file = {.events = {{.sample_type = FIELDS | PFL_SAMPLE_CALLCHAIN}},
                                 .records.is_big_endian = big};
        spell_record(&file.records, 9, 1, "w5 w5 q1 q10 q4 q-128 q91 q-640 q77");
        spell_record(&file.records, 9, 1, "w5 w6 q2 q10 q4 q-128 q92 q-640 q77");
        spell_record(&file.records, 9, 1, "w5 w5 q3 q10 q4 q-128 q93 q-640 q77");
        spell_record(&file.records, 9, 2, "w5 w7 q4 q10 q2 q-512 q14");
        spell_record(&file.records, 22, 2, "q77 q2 q11 q12 w5 w5 q5 q10");
        spell_record(&file.records, 9, 1, "w5 w5 q6 q10 q4 q-128 q94 q-640 q78");
        spell_record(&file.records, 22, 2, "q79 q1 q13 w5 w5 q7 q10");

        struct pfl_reader *reader = open_made(&file, PFL_ORDER_TIME);
        struct pfl_sampler *sampler = pfl_sampler_open(reader, NULL, NULL);
        struct pfl_buffer seen = {0};
        for (const struct pfl_selected *sample; pfl_sampler_next(sampler, &sample, NULL) > 0;) {
            const struct pfl_stack *stack = pfl_sampler_stack(sampler, NULL);
            for (size_t i = 0; i < stack->count; i++)
                pfl_buffer_format(&seen, "%c%" PRIu64, "?ku"[stack->frames[i].mode],
                                  stack -> frames[i].address);
            pfl_buffer_string(&seen, stack->end == PFL_STACK_USER_PART_LOST ? "! " : " ");
        }
        assert_string_equal(pfl_buffer_text(&seen), "u14 k91u11u12 k93u11u12 k94! k92! ");
        free(seen.bytes);
        pfl_sampler_close(sampler);
        pfl_reader_close(reader);
        free_made(&file);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(filters_choose_samples),
        cmocka_unit_test(a_filter_needs_its_field),
        cmocka_unit_test(events_go_by_their_short_names),
        cmocka_unit_test(members_count_by_their_change),
        cmocka_unit_test(deferred_chains_join_their_samples),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
