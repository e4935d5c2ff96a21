/* Header features, in files and pipes of either byte order and word size. */
#include "made_file.h"

#include "base/arena.h"
#include "file/feature_layout.h"

#include <perflens/writer.h>

#include <stdlib.h>

static const struct {
    const char *spelling, *fields;
} features[] = {
    [2] = {"w0 h0x8002 h100 w1 xabcd z18 b2 z3 s64:/a",
           "build_ids( ( misc=32770 pid=1 build_id=abcd filename=/a ) ) "},
    [3] = {"t:a", "hostname=a "},
    [4] = {"t:b", "kernel_release=b "},
    [5] = {"t:c", "perf_version=c "},
    [6] = {"t:d", "arch=d "},
    [7] = {"w2 w1", "cpu_counts( available=2 online=1 ) "},
    [8] = {"t:e", "cpu_description=e "},
    [9] = {"t:f", "cpu_id=f "},
    [10] = {"q1", "memory_kb=1 "},
    [11] = {"w2 t:perf t:record", "command_line( perf record ) "},
    [12] = {"w2 w64  w1 w64 z56 w1 t:second q11  w1 w64 z56 w1 t:first q10",
            "name=first ids( 10 ) ) ) "},
    [13] = {"w1 t:0-1 w2 t:0 t:1 w3 w4 w-1 w6 w1 t:0,1 w7 w8",
            "cpu_topology( sockets( 0-1 ) cores( 0 1 ) cpus( ( core=3 socket=4 ) ( core=-1 "
            "socket=6 ) ) dies( 0,1 ) cpu_dies( 7 8 ) ) "},
    [14] = {"w1 w2 q3 q4 t:5", "numa_nodes( ( node=2 total_kb=3 free_kb=4 cpus=5 ) ) "},
    [15] = {"", "has_branches=1 "},
    [16] = {"w1 w4 t:cpu", "pmus( ( type=4 name=cpu ) ) "},
    [17] = {"w1 t:g w0 w2", "groups( ( name=g leader=0 member_count=2 ) ) "},
    [18] = {"q1 q2 q3", "aux_index( ( file_offset=2 size=3 ) ) "},
    [19] = {"", "has_counts=1 "},
    [20] = {"w1 w1 w2 w3 w4 w5 t:Data t:6K t:7",
            "caches( ( level=2 line_size=3 sets=4 ways=5 type=Data size=6K cpus=7 ) ) "},
    [21] = {"q1 q2", "sample_times( first=1 last=2 ) "},
    [22] = {"q1 q2 q1 q3 q65 q65 q4 q1",
            "memory_topology( block_size=2 nodes( ( node=3 block_count=65 blocks( 4 1 ) ) ) ) "},
    [23] = {"q1", "clock_resolution_ns=1 "},
    [25] = {"w1 w1 w2 q3 xaa xbbcc", "bpf_programs( ( arrays=3 info=aa data=bbcc ) ) "},
    [26] = {"w1 w5 w2 xaabb", "btfs( ( id=5 data=aabb ) ) "},
    [27] = {"w0 w1 w2 w3 w4", "compression( version=0 type=1 level=2 ratio=3 mmap_len=4 ) "},
    [28] = {"w1 t:a t:b", "cpu_capabilities( ( name=a value=b ) ) "},
    [29] = {"w1 w4 q2 q3", "clock( clockid=4 wall_ns=2 clock_ns=3 ) "},
    [30] = {"w1 t:atom t:2", "core_types( ( pmu=atom cpus=2 ) ) "},
    [31] = {"w1 w1 t:a t:b t:p",
            "pmu_capabilities( ( capabilities( ( name=a value=b ) ) pmu=p ) ) "},
    [32] = {"w17 w1 w2 w1 w3 t:MC t:f t:0-3",
            "sched_domains( version=17 most_domains=1 cpus( ( cpu=2 domains( ( domain=3 name=MC "
            "mask=f cpus=0-3 ) ) ) ) ) "},
    [33] = {"w62 w1", "elf_machine( machine=62 flags=1 ) "},
    [34] = {"w64", "cache_line_size=64 "},
    [35] = {"w1 q1 q2 w-1 b4 b5",
            "memory_ranges( ( base=1 length=2 node=-1 local_region=4 remote_region=5 ) ) "},
    [36] = {"t:g", "boot_id=g "},
    [200] = {"xaabbcc", "feature_200=aabbcc "},
};

static void check_feature(const struct pfl_feature *feature, bool is_big_endian)
{
    struct pfl_buffer text = {0};
    pfl_feature_visit(feature, describe_field, &text);
    assert_contains(pfl_buffer_text(&text), features[feature->id].fields);
    free(text.bytes);

    uint8_t bytes[1024];
    struct spelled spelled = {.is_big_endian = is_big_endian};
    spell(&spelled, "%s", features[feature->id].spelling);
    struct wire wire =
        wire_encoder(bytes, sizeof bytes, spelled_order(&spelled) != PFL_NATIVE_ENDIAN);
    pfl_feature_layout(&wire, (struct pfl_feature *)feature);
    assert_int_equal(wire.fault, WIRE_OK);
    assert_int_equal(wire_used(&wire), spelled.out.size);
    assert_memory_equal(bytes, spelled.out.bytes, spelled.out.size);
    free(spelled.out.bytes);
}

/* An accessor gives its own feature's member, or NULL without that feature. */
static void check_accessors(const struct pfl_reader *reader)
{
    const struct pfl_feature *feature;
#define CHECK(id, name, value)                              \
    feature = pfl_reader_feature(reader, PFL_FEATURE_##id); \
    assert_ptr_equal(pfl_reader_##name(reader), feature ? (value) : NULL);
#define CHECK_TYPED(id, type, name) CHECK(id, name, &feature->name)
#define CHECK_TEXT(id, name) CHECK(id, name, feature->text)
    PFL_FEATURES(CHECK_TYPED)
    PFL_TEXT_FEATURES(CHECK_TEXT)
}

static void every_feature_has_its_layout(void **state)
{
    (void)state;
    for (int kind = 0; kind < 8; kind++) {
        struct made_file file = {
            .is_pipe = kind & 1,
            .has_short_longs = kind & 2,
            .events = {{.sample_type = PFL_SAMPLE_ID}, {.sample_type = PFL_SAMPLE_ID}},
            .records.is_big_endian = kind & 4};
        for (size_t id = 0; id < PFL_COUNT(features); id++)
            file.features[id] = features[id].spelling;
        struct pfl_reader *reader = open_made(&file, PFL_ORDER_TIME);
        assert_null(pfl_reader_damage(reader, 0));
        for (uint32_t id = 0; id < PFL_COUNT(features); id++) {
            const struct pfl_feature *feature = pfl_reader_feature(reader, id);
            assert_int_equal(feature != NULL, features[id].spelling != NULL);
            if (feature)
                check_feature(feature, file.records.is_big_endian);
        }
        check_accessors(reader);
        assert_string_equal(pfl_reader_hostname(reader), "a");
        assert_string_equal(pfl_reader_build_ids(reader)->items[0].entry.filename, "/a");
        assert_int_equal(pfl_reader_numa_nodes(reader)->items[0].free_kb, 4);
        assert_string_equal(pfl_reader_pmus(reader)->items[0].name, "cpu");
        assert_int_equal(pfl_reader_clock(reader)->wall_ns, 2);
        assert_null(pfl_reader_tracing_data(reader));
        assert_string_equal(pfl_reader_event(reader, 0)->name, "first");
        assert_string_equal(pfl_reader_event_with_id(reader, 21)->name, "second");
        assert_int_equal(pfl_reader_event(reader, 1)->leader, 0);
        pfl_reader_close(reader);
        free_made(&file);
    }
}

static void a_cut_feature_stays_within_its_bytes(void **state)
{
    (void)state;
    for (uint32_t id = 0; id < PFL_FEATURE_BOOT_ID + 1; id++) {
        struct spelled spelled = {.is_big_endian = PFL_NATIVE_ENDIAN == PFL_BIG_ENDIAN};
        spell(&spelled, "%s", features[id].spelling ? features[id].spelling : "");
        bool may_end_early = id == PFL_FEATURE_BUILD_ID || id == PFL_FEATURE_CPU_TOPOLOGY ||
                             id == PFL_FEATURE_CPU_DOMAIN_INFO;
        for (size_t size = 0; size < spelled.out.size; size++) {
            void *cut = copy_exactly(spelled.out.bytes, size);
            struct pfl_arena arena = {0};
            struct wire wire = wire_decoder(cut, size, false);
            wire.arena = &arena;
            pfl_feature_layout(&wire, &(struct pfl_feature){.id = id});
            assert_true(wire.fault || may_end_early);
            pfl_arena_free(&arena);
            free(cut);
        }
        free(spelled.out.bytes);
    }
}

static void a_broken_feature_spares_the_others(void **state)
{
    (void)state;
    struct made_file file = {.events = {{.sample_type = PFL_SAMPLE_IP}},
                             .features = {[11] = "w0xffffffff t:a", [23] = "q7"}};
    struct pfl_reader *reader = open_made(&file, PFL_ORDER_TIME);
    assert_null(pfl_reader_command_line(reader));
    assert_true(pfl_reader_feature(reader, PFL_FEATURE_CMDLINE)->is_opaque);
    assert_int_equal(*pfl_reader_clock_resolution_ns(reader), 7);
    assert_contains(pfl_reader_damage(reader, 0)->detail, "command_line");
    pfl_reader_close(reader);
    free_made(&file);
}

static void groups_never_overlap(void **state)
{
    (void)state;
    struct made_file file = {.is_pipe = true,
                             .events = {{.sample_type = PFL_SAMPLE_ID},
                                        {.sample_type = PFL_SAMPLE_ID},
                                        {.sample_type = PFL_SAMPLE_ID}},
                             .features[17] = "w2 t:beyond w9 w2 t:pair w1 w2"};
    spell_record(&file.records, PFL_RECORD_HEADER_FEATURE, 0, "q17 w1 t:all w0 w3");
    struct pfl_reader *reader = open_made(&file, PFL_ORDER_TIME);
    assert_string_equal(pfl_reader_groups(reader)->items[0].name, "all");
    for (uint32_t i = 0; i < 3; i++)
        assert_int_equal(pfl_reader_event(reader, i)->leader, i > 0);
    pfl_reader_close(reader);
    free_made(&file);
}

static void only_the_first_embedded_symbols_are_looked_at(void **state)
{
    (void)state;
    const char *const later = "x50464c4e414d4553 b2", *const broken = "x50464c4e414d4553 b0";
    for (int is_broken = 0; is_broken < 2; is_broken++) {
        struct made_file file = {.is_pipe = true,
                                 .events = {{.sample_type = PFL_SAMPLE_IP}},
                                 .features[200] = is_broken ? broken : later};
        spell_record(&file.records, PFL_RECORD_HEADER_FEATURE, 0, "q200 %s", broken);
        struct pfl_reader *reader = open_made(&file, PFL_ORDER_TIME);
        const struct pfl_embedded_symbols *symbols = pfl_reader_embedded_symbols(reader);
        assert_int_equal(symbols ? symbols->version : 0, is_broken ? 0 : 2);
        assert_int_equal(pfl_reader_damage(reader, 0) != NULL, is_broken);
        assert_null(pfl_reader_damage(reader, 1));
        pfl_reader_close(reader);
        free_made(&file);
    }
}

static void features_are_known_by_their_numbers(void **state)
{
    (void)state;
    for (uint32_t id = 0; id < PFL_FEATURE_LIMIT; id++) {
        assert_int_equal(pfl_feature_describes_layout(id), id == 18 || id == 24 || id == 27);
        assert_int_equal(pfl_feature_name(id) != NULL, id >= 1 && id <= 36);
    }
}

static void the_end_of_a_pipes_features_is_no_feature(void **state)
{
    (void)state;
    struct made_file file = {
        .is_pipe = true, .events = {{.sample_type = PFL_SAMPLE_IP}}, .features[32] = ""};
    struct pfl_reader *reader = open_made(&file, PFL_ORDER_TIME);
    assert_null(pfl_reader_feature(reader, 32));
    assert_null(pfl_reader_damage(reader, 0));
    pfl_reader_close(reader);
    free_made(&file);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_feature_has_its_layout),
        cmocka_unit_test(a_cut_feature_stays_within_its_bytes),
        cmocka_unit_test(a_broken_feature_spares_the_others),
        cmocka_unit_test(groups_never_overlap),
        cmocka_unit_test(only_the_first_embedded_symbols_are_looked_at),
        cmocka_unit_test(features_are_known_by_their_numbers),
        cmocka_unit_test(the_end_of_a_pipes_features_is_no_feature),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
