/* Records. Each is spelled out apart from the codec, so a mistake that decoding and encoding share
 * cannot hide. */
#include "spelling.h"

#include "codec/sample.h"

#include <stdlib.h>

struct layout {
    const char *type;
    uint32_t number;
    unsigned misc;
    const char *body, *fields;
};

#define ID20 "0102030405060708090a0b0c0d0e0f1011121314"
#define NINE "w1 w2 w3 w4 w5 w6 w7 w8 w9 "
#define SHOWN_NINE "1 2 3 4 5 6 7 8 9 "

static const struct layout layouts[] = {
    {"MMAP", 1, 0x2000, "w1 w2 q3 q4 q5 s8:/bin/true",
     "data=1 pid=1 tid=2 addr=3 len=4 pgoff=5 filename=/bin/true "},
    {"LOST", 2, 0, "q1 q2", "id=1 lost=2 "},
    {"COMM", 3, 0x2000, "w1 w2 s8:12345678", "exec=1 pid=1 tid=2 comm=12345678 "},
    {"EXIT", 4, 0, "w1 w2 w3 w4 q5", "pid=1 ppid=2 tid=3 ptid=4 time=5 "},
    {"THROTTLE", 5, 0, "q1 q2 q3", "time=1 id=2 stream_id=3 "},
    {"UNTHROTTLE", 6, 0, "q1 q2 q3", "time=1 id=2 stream_id=3 "},
    {"FORK", 7, 0x2000, "w1 w2 w3 w4 q5", "synthesized=1 pid=1 ppid=2 tid=3 ptid=4 time=5 "},
    {"READ", 8, 0, "w1 w2 q3", "pid=1 tid=2 read( value=3 ) "},
    {"MMAP2", 10, 0x1000, "w1 w2 q3 q4 q5 w6 w7 q8 q9 w10 w11 s8:a",
     "timed_out=1 pid=1 tid=2 addr=3 len=4 pgoff=5 maj=6 min=7 ino=8 ino_generation=9 prot=10 "
     "flags=11 filename=a "},
    {"MMAP2", 10, 0x4000, "w1 w2 q3 q4 q5 b2 z3 xabcd z18 w6 w7 s8:a",
     "pid=1 tid=2 addr=3 len=4 pgoff=5 build_id=abcd prot=6 flags=7 filename=a "},
    {"AUX", 11, 0, "q1 q2 q3", "aux_offset=1 aux_size=2 flags=3 "},
    {"ITRACE_START", 12, 0, "w1 w2", "pid=1 tid=2 "},
    {"LOST_SAMPLES", 13, 0x8000, "q1", "filtered=1 lost=1 "},
    {"SWITCH", 14, 0x6000, "", "out=1 preempted=1 "},
    {"SWITCH_CPU_WIDE", 15, 0, "w1 w2", "next_prev_pid=1 next_prev_tid=2 "},
    {"NAMESPACES", 16, 0, "w1 w2 q2 q3 q4 q5 q6",
     "pid=1 tid=2 namespaces( ( dev=3 inode=4 ) ( dev=5 inode=6 ) ) "},
    {"KSYMBOL", 17, 0, "q1 w2 h3 h4 s8:f", "addr=1 len=2 ksym_type=3 flags=4 name=f "},
    {"BPF_EVENT", 18, 0, "h1 h2 w3 x0102030405060708",
     "action=1 flags=2 id=3 tag=0102030405060708 "},
    {"CGROUP", 19, 0, "q1 s8:/a", "id=1 path=/a "},
    {"TEXT_POKE", 20, 0, "q1 h2 h3 xaabbccddee z7", "addr=1 old_bytes=aabb new_bytes=ccddee "},
    {"AUX_OUTPUT_HW_ID", 21, 0, "q1", "hw_id=1 "},
    {"CALLCHAIN_DEFERRED", 22, 0, "q1 q2 q3 q4", "cookie=1 callchain( 3 4 ) "},
    {"HEADER_ATTR", 64, 0, "w1 w72 z64 q2 q3", "config4=0 ) ids( 2 3 ) "},
    {"HEADER_EVENT_TYPE", 65, 0, "q1 s8:a:b", "config=1 name=a:b "},
    {"HEADER_BUILD_ID", 67, 0, "w1 x" ID20 " z4 s4:abc", "pid=1 build_id=" ID20 " filename=abc "},
    {"HEADER_BUILD_ID", 67, 0x8000, "w1 xabcd z18 b2 z3 s4:a", "pid=1 build_id=abcd filename=a "},
    {"FINISHED_ROUND", 68, 0, "", ""},
    {"ID_INDEX", 69, 0, "q1 q2 q3 q4 q-1", "entries( ( id=2 idx=3 cpu=4 tid=-1 ) ) "},
    {"ID_INDEX", 69, 0, "q1 q2 q3 q4 q5 q6 q7", "tid=5 ) ) guests( ( machine_pid=6 vcpu=7 ) ) "},
    {"AUXTRACE_INFO", 70, 0, "w1 z4 q2 q3", "trace_type=1 values( 2 3 ) "},
    {"AUXTRACE_ERROR", 72, 0, "w1 w2 w3 w4 w5 w0 q6 s8:m",
     "error_type=1 code=2 cpu=3 pid=4 tid=5 version=0 ip=6 message=m "},
    {"AUXTRACE_ERROR", 72, 0, "w1 w2 w3 w4 w5 w2 q6 q7 s64:m w8 w9",
     "version=2 ip=6 time=7 message=m machine_pid=8 vcpu=9 "},
    {"THREAD_MAP", 73, 0, "q1 q2 s16:sh", "threads( ( pid=2 comm=sh ) ) "},
    {"CPU_MAP", 74, 0, "h0 h2 h3 h4", "kind=0 cpus( 3 4 ) "},
    {"CPU_MAP", 74, 0, "h1 h1 h4 w5 z6", "kind=1 word_size=4 mask( 5 ) "},
    {"CPU_MAP", 74, 0, "h1 h1 h8 z4 q5 z6", "kind=1 word_size=8 mask( 5 ) "},
    {"CPU_MAP", 74, 0, "h2 b1 z1 h3 h4", "kind=2 any_cpu=1 first=3 last=4 "},
    {"STAT_CONFIG", 75, 0, "q1 q2 q3", "terms( ( tag=2 value=3 ) ) "},
    {"STAT", 76, 0, "q1 w2 w3 q4 q5 q6",
     "id=1 cpu=2 thread=3 value=4 time_enabled=5 time_running=6 "},
    {"STAT_ROUND", 77, 0, "q1 q2", "kind=1 time=2 "},
    {"EVENT_UPDATE", 78, 0, "q0 q1 s8:ms", "kind=0 id=1 unit=ms "},
    {"EVENT_UPDATE", 78, 0, "q1 q2 q0x3fe0000000000000", "kind=1 id=2 scale=0.5 "},
    {"EVENT_UPDATE", 78, 0, "q2 q3 s8:e", "kind=2 id=3 name=e "},
    {"EVENT_UPDATE", 78, 0, "q3 q4 h0 h2 h5 h6", "kind=3 id=4 cpus( kind=0 cpus( 5 6 ) ) "},
    {"TIME_CONV", 79, 0, "q1 q2 q3", "time_shift=1 time_mult=2 time_zero=3 "},
    {"TIME_CONV", 79, 0, "q1 q2 q3 q4 q5 b0 b1 z6",
     "time_cycles=4 time_mask=5 cap_user_time_short=1 "},
    {"HEADER_FEATURE", 80, 0, "q32", "feature=32 "},
    {"COMPRESSED", 81, 0, "x010203", "data=010203 "},
    {"FINISHED_INIT", 82, 0, "", ""},
    {"COMPRESSED2", 83, 0, "q3 x010203 z5", "data=010203 "},
    {"BPF_METADATA", 84, 0, "s512:p q1 s64:k s256:v", "program=p variables( ( key=k value=v ) ) "},
    {"SCHEDSTAT_CPU", 85, 0, "q1 w2 h15 z2 w3 w4 w5 w6 w7 w8 q9 q10 q11",
     "timestamp=1 cpu=2 version=15 yld_count=3 array_exp=4 sched_count=5 sched_goidle=6 "
     "ttwu_count=7 ttwu_local=8 rq_cpu_time=9 run_delay=10 pcount=11 "},
    {"SCHEDSTAT_DOMAIN", 86, 0, "q1 w2 h16 h3 " NINE NINE NINE NINE,
     "domain=3 counters( " SHOWN_NINE SHOWN_NINE SHOWN_NINE SHOWN_NINE ") "},
};

static ptrdiff_t decode(struct pfl_record *record, const struct pfl_attr *attr,
                        const struct spelled *spelled, struct pfl_error *err)
{
    return pfl_record_decode(record, attr, spelled_order(spelled), spelled->out.bytes,
                             spelled->out.size, err);
}

static char *description_of(const struct pfl_record *record)
{
    struct pfl_buffer text = {0};
    pfl_record_visit(record, describe_field, &text);
    assert_non_null(pfl_buffer_text(&text));
    return text.bytes;
}

static void check_truncations(const struct pfl_record *record, const struct spelled *whole)
{
    for (size_t size = 1; size < whole->out.size; size++) {
        struct pfl_record decoded;
        struct spelled cut = *whole;
        cut.out = (struct pfl_buffer){.bytes = copy_exactly(whole->out.bytes, size), .size = size};
        assert_int_equal(decode(&decoded, record->attr, &cut, NULL), PFL_TRUNCATED);

        /* If the header agrees with the cut, then more bytes would not help. */
        if (size >= RECORD_HEADER_SIZE && record->type < PFL_RECORD_FIRST_USER) {
            respell(&cut, 6, 2, size);
            ptrdiff_t used = decode(&decoded, record->attr, &cut, NULL);
            assert_true(used == PFL_MALFORMED || used == (ptrdiff_t)size);
        }
        assert_int_equal(pfl_record_encode(record, spelled_order(whole), cut.out.bytes, size, NULL),
                         PFL_TRUNCATED);
        free(cut.out.bytes);
    }
}

/* Either spelling decodes to the same fields, and encodes to the other. Frees them. */
static void check_spellings(struct spelled both[2], const struct pfl_attr *attr, const char *fields)
{
    for (int from = 0; from < 2; from++) {
        struct pfl_record record;
        assert_int_equal(decode(&record, attr, &both[from], NULL), both[from].out.size);
        assert_int_equal(record.unknown.size, 0);
        char *description = description_of(&record);
        assert_contains(description, fields);
        free(description);
        for (int to = 0; to < 2; to++) {
            uint8_t bytes[1024];
            assert_int_equal(
                pfl_record_encode(&record, spelled_order(&both[to]), bytes, sizeof bytes, NULL),
                both[to].out.size);
            assert_memory_equal(bytes, both[to].out.bytes, both[to].out.size);
        }
        check_truncations(&record, &both[from]);
    }
    free(both[0].out.bytes);
    free(both[1].out.bytes);
}

static void every_type_has_its_layout(void **state)
{
    (void)state;
    const struct pfl_attr attr = {.sample_type = TRAILER_FIELDS, .sample_id_all = true};
    for (const struct layout *it = layouts; it < layouts + PFL_COUNT(layouts); it++) {
        assert_string_equal(pfl_record_type_name(it->number), it->type);
        assert_int_equal(pfl_record_type_named(it->type), it->number);
        for (int has_trailer = 0; has_trailer <= (it->number < 64); has_trailer++) {
            char fields[512];
            struct spelled both[2] = {[1].is_big_endian = true};
            for (int big = 0; big < 2; big++)
                spell_record(&both[big], it->number, it->misc, "%s %s", it->body,
                             has_trailer ? "w21 w22 q23 q24 q25 w26 z4 q24" : "");
            snprintf(fields, sizeof fields, "%s%s", it->fields,
                     has_trailer ? "sample_id( pid=21 tid=22 time=23 id=24 stream_id=25 cpu=26 )"
                                 : "");
            check_spellings(both, has_trailer ? &attr : NULL, fields);
        }
    }
}

static void random_values_survive_in_every_type(void **state)
{
    (void)state;
    /* These hold a count or a kind among their numbers. */
    const uint32_t shaped[] = {16, 22, 64, 69, 73, 75, 78, 83, 84};
    for (size_t round = 0; round < 8 * PFL_COUNT(layouts); round++) {
        const struct layout *it = &layouts[round % PFL_COUNT(layouts)];
        bool is_shaped = false;
        for (size_t i = 0; i < PFL_COUNT(shaped); i++)
            is_shaped |= shaped[i] == it->number;
        char body[512];
        snprintf(body, sizeof body, "%s", it->body);
        for (char *word = body; !is_shaped && (word = strchr(word, 'q'));)
            *++word = '?';
        const struct pfl_attr attr = {.sample_type = PFL_SAMPLE_TID | PFL_SAMPLE_TIME,
                                      .sample_id_all = true};
        struct spelled both[2] = {{.random = {round}}, {.is_big_endian = true, .random = {round}}};
        for (int big = 0; big < 2; big++)
            spell_record(&both[big], it->number, it->misc, "%s %s", body,
                         it->number < 64 ? "w? w? q?" : "");
        check_spellings(both, &attr, "");
    }
}

static void payloads_lie_outside_the_size(void **state)
{
    (void)state;
    struct spelled trace[2] = {[1].is_big_endian = true}, formats[2] = {[1].is_big_endian = true};
    for (int big = 0; big < 2; big++) {
        spell(&trace[big], "w71 h0 h48 q8 q1 q2 w3 w4 w5 z4 x0102030405060708");
        spell(&formats[big], "w66 h0 h12 w8 x0102030405060708");
    }
    check_spellings(trace, NULL,
                    "aux_offset=1 reference=2 idx=3 tid=4 cpu=5 data=0102030405060708");
    check_spellings(formats, NULL, "data=0102030405060708");
}

/* The record lasts until the next call for `spelled`. */
static struct pfl_record record_of(struct spelled *spelled, uint32_t type, const char *body)
{
    static const struct pfl_attr attr = {.sample_type = PFL_SAMPLE_READ | PFL_SAMPLE_CALLCHAIN |
                                                        PFL_SAMPLE_BRANCH_STACK,
                                         .read_format = PFL_FORMAT_GROUP | PFL_FORMAT_LOST};
    struct pfl_record record;
    spelled->out.size = 0;
    spell_record(spelled, type, 0, "%s", body);
    assert_int_equal(decode(&record, &attr, spelled, NULL), spelled->out.size);
    return record;
}

static void arrays_give_their_second_element(void **state)
{
    (void)state;
    for (int big = 0; big < 2; big++) {
        struct spelled bytes = {.is_big_endian = big};
        struct pfl_record record =
            record_of(&bytes, PFL_RECORD_SAMPLE, "q2 z16 q3 q4  q2 z8 q5  q2 z24 q6 q7 z8");
        assert_int_equal(pfl_read_value_at(&record.sample.read.group, 1).lost, 4);
        assert_int_equal(pfl_number_at(&record.sample.callchain, 1), 5);
        assert_int_equal(pfl_branch_at(&record.sample.branches.entries, 1).to, 7);
        record = record_of(&bytes, PFL_RECORD_NAMESPACES, "z8 q2 z16 q3 q4");
        assert_int_equal(pfl_namespace_at(&record.namespaces.namespaces, 1).inode, 4);
        record = record_of(&bytes, PFL_RECORD_ID_INDEX, "q2 z32 q3 q4 q5 q6 z16 q7 q8");
        assert_int_equal(pfl_id_entry_at(&record.id_index.entries, 1).cpu, 5);
        assert_int_equal(pfl_id_guest_at(&record.id_index.guests, 1).vcpu, 8);
        record = record_of(&bytes, PFL_RECORD_THREAD_MAP, "q2 z24 q3 s16:sh");
        assert_string_equal(pfl_thread_entry_at(&record.threads, 1).comm, "sh");
        record = record_of(&bytes, PFL_RECORD_CPU_MAP, "h0 h2 h3 h4");
        assert_int_equal(pfl_number_at(&record.cpu_map.cpus, 1), 4);
        record = record_of(&bytes, PFL_RECORD_CPU_MAP, "h1 h2 h4 w5 w6 z2");
        assert_int_equal(pfl_number_at(&record.cpu_map.mask, 1), 6);
        record = record_of(&bytes, PFL_RECORD_STAT_CONFIG, "q2 z16 q3 q4");
        assert_int_equal(pfl_stat_term_at(&record.stat_config, 1).value, 4);
        record = record_of(&bytes, PFL_RECORD_BPF_METADATA, "s512:p q2 z320 s64:k s256:v");
        assert_string_equal(pfl_bpf_variable_at(&record.bpf_metadata.variables, 1).value, "v");
        free(bytes.out.bytes);
    }
    const struct pfl_namespace plain[] = {{1, 2}, {3, 4}};
    assert_int_equal(pfl_namespace_at(&(struct pfl_array){plain, .count = 2}, 1).dev, 3);
}

static void a_sample_has_its_fields_in_the_kernels_order(void **state)
{
    (void)state;
    const struct pfl_attr attr = {
        .sample_type = ((1 << 25) - 1) & ~PFL_SAMPLE_WEIGHT,
        .read_format = 31,
        .branch_sample_type = PFL_BRANCH_HW_INDEX | PFL_BRANCH_COUNTERS,
        .sample_regs_user = 5,
        .sample_regs_intr = 8,
    };
    const char *const branch_flags[] = {"q0x14d500079", "q0x9000754e80000000"};
    struct spelled both[2] = {[1].is_big_endian = true};
    for (int big = 0; big < 2; big++)
        spell_record(
            &both[big], 9, 0x4000,
            "q6 q1 w2 w3 q4 q5 q6 q7 w8 z4 q9  q1 q10 q11 q12 q13 q14  q1 q15  w4 xaabbccdd"
            " q1 q16 q17 q18 %s q19  q2 q20 q21  q8 x0102030405060708 q2"
            " q0x0018001700000016 q0x15a309080042 q25  q6 q26 q1 q1 q0 q0 q27"
            " q28 q29 q30 q31 q8 x1112131415161718",
            branch_flags[big]);
    check_spellings(
        both, &attr,
        "exact_ip=1 ip=1 pid=2 tid=3 time=4 addr=5 id=6 stream_id=7 cpu=8 period=9 "
        "read( time_enabled=10 time_running=11 values( ( value=12 id=13 lost=14 ) ) ) "
        "callchain( 15 ) raw=aabbccdd hw_idx=16 "
        "branches( ( from=17 to=18 mispred=1 abort=1 cycles=7 type=5 spec=1 new_type=3 priv=5 ) ) "
        "branch_counters( 19 ) regs_user( abi=2 mask=5 values( 20 21 ) ) "
        "stack_user( size=8 data=0102 dyn_size=2 ) weight=22 weight2=23 weight3=24 "
        "data_src( op=2 lvl=2 snoop=1 lock=1 dtlb=66 lvl_num=1 remote=1 snoopx=2 blk=5 hops=2 "
        "region=0 ) transaction=25 regs_intr( abi=6 mask=8 values( 26 ) vector_count=1 "
        "vector_qwords=1 predicate_count=0 predicate_qwords=0 vectors( 27 ) predicates( ) ) "
        "phys_addr=28 cgroup=29 data_page_size=30 code_page_size=31 aux=1112131415161718 ");
}

static void spell_numbers(struct spelled *to, int count)
{
    while (count-- > 0)
        spell(to, "q?");
}

static void spell_counted(struct spelled *to, int count, int before, int each)
{
    spell(to, "q%d", count);
    spell_numbers(to, before + count * each);
}

static void spell_registers(struct spelled *to, uint64_t mask)
{
    uint32_t abi = random_below(&to->random, 3);
    spell(to, "q%u", (unsigned)abi);
    spell_numbers(to, abi ? __builtin_popcountll(mask) : 0);
}

static void spell_sample_field(struct spelled *to, const struct pfl_attr *attr, int bit)
{
    int count = (int)random_below(&to->random, 4);
    int times = __builtin_popcountll(attr->read_format & 3);
    int per_value = 1 + __builtin_popcountll(attr->read_format & 20);
    bool has_counters = attr->branch_sample_type & PFL_BRANCH_COUNTERS;
    switch (1 << bit) {
    case PFL_SAMPLE_ID:
    case PFL_SAMPLE_IDENTIFIER:
        spell(to, "q77");
        break;
    case PFL_SAMPLE_TID:
    case PFL_SAMPLE_CPU:
        spell(to, bit == 1 ? "w? w?" : "w? z4");
        break;
    case PFL_SAMPLE_READ:
        if (attr->read_format & PFL_FORMAT_GROUP)
            spell_counted(to, count, times, per_value);
        else
            spell_numbers(to, times + per_value);
        break;
    case PFL_SAMPLE_CALLCHAIN:
        spell_counted(to, count, 0, 1);
        break;
    case PFL_SAMPLE_RAW:
        spell(to, "w%d b? b? b? b? z%d", 4 + 8 * count, 8 * count);
        break;
    case PFL_SAMPLE_BRANCH_STACK:
        spell_counted(to, count, !!(attr->branch_sample_type & PFL_BRANCH_HW_INDEX), 0);
        for (int i = 0; i < count; i++)
            spell(to, "q? q? x%s", to->is_big_endian ? "9000000000000000" : "0900000000000000");
        spell_numbers(to, has_counters ? count : 0);
        break;
    case PFL_SAMPLE_REGS_USER:
    case PFL_SAMPLE_REGS_INTR:
        spell_registers(to, bit == 12 ? attr->sample_regs_user : attr->sample_regs_intr);
        break;
    case PFL_SAMPLE_STACK_USER:
    case PFL_SAMPLE_AUX:
        spell(to, "q%d", 8 * count);
        if (count)
            spell(to, bit == 13 ? "b? z%d q5" : "b? z%d", 8 * count - 1);
        break;
    default:
        spell(to, "q?");
    }
}

static void random_samples_survive(void **state)
{
    (void)state;
    static const int wire_order[] = {16, 0,  1,  2,  3,  6,  9,  7,  8,  4,  5,  10, 11,
                                     12, 13, 14, 24, 15, 17, 18, 19, 21, 22, 23, 20};
    struct random random = {3};
    for (uint64_t round = 0; round < 400; round++) {
        struct pfl_attr attr = {.sample_type = random_below(&random, 1 << 25)};
        attr.sample_type &= ~(uint64_t)(round % 2 ? PFL_SAMPLE_WEIGHT : PFL_SAMPLE_WEIGHT_STRUCT);
        attr.read_format = random_below(&random, 32);
        attr.branch_sample_type = random_below(&random, 1 << 20);
        attr.sample_regs_user = random_below(&random, 256);
        attr.sample_regs_intr = random_below(&random, 256);

        struct spelled both[2] = {[1].is_big_endian = true};
        for (int big = 0; big < 2; big++) {
            both[big].random.state = round << 16;
            spell(&both[big], "w9 h2 h0");
            for (size_t i = 0; i < PFL_COUNT(wire_order); i++) {
                if (attr.sample_type >> wire_order[i] & 1)
                    spell_sample_field(&both[big], &attr, wire_order[i]);
            }
            respell(&both[big], 6, 2, both[big].out.size);
        }
        bool has_id = attr.sample_type & (PFL_SAMPLE_ID | PFL_SAMPLE_IDENTIFIER);
        assert_int_equal(
            pfl_record_peek_id(&attr, PFL_BIG_ENDIAN, both[1].out.bytes, both[1].out.size),
            has_id ? 77 : 0);
        check_spellings(both, &attr, "");
    }
}

/* `outcome` is in the record's fields, or in the error. */
static void check_body(const struct pfl_attr *attr, uint32_t type, const char *body, int cause,
                       const char *outcome)
{
    struct spelled spelled = {0};
    struct pfl_record record;
    struct pfl_error err = {0};
    spell_record(&spelled, type, 0, "%s", body);
    assert_int_equal(decode(&record, attr, &spelled, &err),
                     cause ? cause : (ptrdiff_t)spelled.out.size);
    char *description = cause ? NULL : description_of(&record);
    assert_contains(cause ? err.detail : description, outcome);
    free(description);
    free(spelled.out.bytes);
}

static void the_kernels_quirks_are_read(void **state)
{
    (void)state;
    struct pfl_attr attr = {.sample_type = PFL_SAMPLE_BRANCH_STACK | PFL_SAMPLE_WEIGHT,
                            .branch_sample_type = PFL_BRANCH_HW_INDEX};
    check_body(&attr, 9, "q0 q5", 0, "branches( ) weight=5");
    check_body(&attr, 9, "q1 q2 q3 q4 q0 q6 q7", 0, "branch_counters( 6 ) weight=7");
    attr = (struct pfl_attr){.sample_type = PFL_SAMPLE_TIME, .sample_id_all = true};
    check_body(&attr, 17, "q1 w2 h3 h4 s8:f q5 q666", 0, "name=f sample_id( time=5 )");
    check_body(&attr, 40, "xaabb z6 q5", 0, "unknown=aabb000000000000 sample_id( time=5 )");
    check_body(&attr, 9, "q5 xaabb z6", 0, "time=5 unknown=aabb");
}

static void a_flagged_mapping_is_known_by_its_contents(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"w254 w0 q5 q0", "maj=254 min=0 ino=5"},
        {"w259 w0 q5 q0", "maj=259 min=0 ino=5"},
        {"w0 w40 q5 q0", "maj=0 min=40 ino=5"},
        {"w7 w1 q5 q0", "maj=7 min=1 ino=5"},
        {"w8 w1 q5 q6", "maj=8 min=1 ino=5 ino_generation=6"},
        {"w8 w1 q5 q0", "maj=8 min=1 ino=5"},
        {"w9 w127 q5 q0", "maj=9 min=127 ino=5"},
        {"b8 z3 x0102030405060708 z12", "build_id=0102030405060708"},
        {"b20 z3 x" ID20, "build_id=" ID20},
    };
    for (size_t i = 0; i < 2 * PFL_COUNT(cases); i++) {
        struct spelled spelled = {.is_big_endian = i % 2};
        struct pfl_record record;
        spell_record(&spelled, PFL_RECORD_MMAP2, PFL_MISC_MMAP_BUILD_ID,
                     "w1 w2 q3 q4 q5 %s w6 w7 s8:a", cases[i / 2][0]);
        assert_int_equal(decode(&record, &(struct pfl_attr){0}, &spelled, NULL), spelled.out.size);
        char *description = description_of(&record);
        assert_contains(description, cases[i / 2][1]);
        free(description);
        free(spelled.out.bytes);
    }
}

static void contradictions_are_malformed(void **state)
{
    (void)state;
    struct pfl_attr attr = {.sample_type = PFL_SAMPLE_CALLCHAIN};
    check_body(&attr, 9, "q2 q1", PFL_MALFORMED, "callchain");
    check_body(&attr, 9, "q0x2000000000000001 q1", PFL_MALFORMED, "callchain");
    attr.sample_type = PFL_SAMPLE_STACK_USER;
    check_body(&attr, 9, "q8 z8 q9", PFL_MALFORMED, "dyn_size");
    check_body(NULL, 9, "q1", PFL_MALFORMED, "attr");
    check_body(NULL, 3, "w1 w2 x6162636465666768", PFL_MALFORMED, "NUL");
    check_body(NULL, 7, "w1 w2", PFL_MALFORMED, "FORK");
    check_body(NULL, 74, "h1 h1 h3 z10", PFL_MALFORMED, "word_size");
    check_body(NULL, 0, "q1", PFL_MALFORMED, "impossible");
}

static void ids_tell_events_apart(void **state)
{
    (void)state;
    const uint64_t ids[] = {5, 6, 7};
    const struct pfl_event events[] = {
        {.attr.sample_type = PFL_SAMPLE_IDENTIFIER | PFL_SAMPLE_IP, .ids = ids, .id_count = 1},
        {.attr.sample_type = PFL_SAMPLE_IDENTIFIER | PFL_SAMPLE_TIME,
         .ids = ids + 1,
         .id_count = 2},
    };
    struct spelled spelled = {.is_big_endian = true};
    struct pfl_record record;
    spell_record(&spelled, 9, 0, "q7 q100");
    const char *bytes = spelled.out.bytes;
    assert_int_equal(pfl_record_decode_among(&record, events, 2, PFL_BIG_ENDIAN, bytes, 24, NULL),
                     24);
    assert_ptr_equal(record.event, &events[1]);
    assert_int_equal(record.sample.time, 100);
    respell(&spelled, 8, 8, 8);
    assert_int_equal(pfl_record_decode_among(&record, events, 2, PFL_BIG_ENDIAN, bytes, 24, NULL),
                     PFL_MALFORMED);
    free(spelled.out.bytes);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_type_has_its_layout),
        cmocka_unit_test(random_values_survive_in_every_type),
        cmocka_unit_test(payloads_lie_outside_the_size),
        cmocka_unit_test(arrays_give_their_second_element),
        cmocka_unit_test(a_sample_has_its_fields_in_the_kernels_order),
        cmocka_unit_test(random_samples_survive),
        cmocka_unit_test(the_kernels_quirks_are_read),
        cmocka_unit_test(a_flagged_mapping_is_known_by_its_contents),
        cmocka_unit_test(contradictions_are_malformed),
        cmocka_unit_test(ids_tell_events_apart),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
