/* The script on live records, which the command's tests do not reach. */
#include "testing.h"

#include <perflens/script.h>

#include <stdlib.h>

static void live_records_are_shown_in_the_layout_of_their_events(void **state)
{
    (void)state;
    const uint64_t fields = PFL_SAMPLE_IP | PFL_SAMPLE_TID | PFL_SAMPLE_TIME;
    struct pfl_event clock = {
        .attr = {.type = PFL_TYPE_SOFTWARE, .sample_period = 9, .sample_type = fields},
        .name = "cpu-clock"};
    struct pfl_event faults = {.attr = clock.attr, .index = 1, .name = "page-faults"};
    const struct pfl_record records[] = {
        {.type = PFL_RECORD_COMM, .comm = {4, 5, "worker"}},
        {.type = PFL_RECORD_SAMPLE,
         .misc = PFL_CPUMODE_USER,
         .attr = &clock.attr,
         .event = &clock,
         .sample = {.fields = fields, .ip = 0xabc, .pid = 4, .tid = 5, .time = 2000003000}},
    };
    struct pfl_script_options options = {.size = sizeof options,
                                         .records = PFL_SHOW_TASKS,
                                         .events = (const struct pfl_event *[]){&clock, &faults},
                                         .event_count = 2};
    char *text;
    size_t size;
    FILE *file = open_memstream(&text, &size);
    struct pfl_resolver *resolver = pfl_resolver_open(NULL, NULL);
    struct pfl_script *script = pfl_script_open(file, resolver, &options, NULL);
    assert_non_null(script);
    for (size_t i = 0; i < sizeof records / sizeof *records; i++) {
        assert_int_equal(pfl_resolver_apply(resolver, &records[i], NULL), 0);
        assert_int_equal(pfl_script_add_live(script, &records[i], NULL), 0);
    }
    struct pfl_record orphan = {.type = PFL_RECORD_SAMPLE};
    assert_int_equal(pfl_script_add_live(script, &orphan, NULL), PFL_INVALID);
    assert_int_equal(pfl_script_quality(script).frames[PFL_UNNAMED_NO_MAPPING], 1);
    assert_int_equal(pfl_script_close(script, NULL), 0);
    pfl_resolver_close(resolver);
    fclose(file);

    assert_string_equal(text, "          worker     5     0.000000: PERF_RECORD_COMM: worker:4/5\n"
                              "          worker     5     2.000003:          9   cpu-clock: "
                              "              abc [unknown] ([unknown])\n");
    free(text);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(live_records_are_shown_in_the_layout_of_their_events),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
