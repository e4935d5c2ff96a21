/* The order of fields is that of perf_output_sample() in the kernel. The comment in its UAPI
 * header differs, and is wrong. */
#include "codec/usual_sample.h"

#include "codec/bits.h"

enum {
    BRANCH_SIZE = 24,
};

/* The attr does not settle the layout of a branch stack. An empty one lacks its hw_idx if the PMU
 * supplied no stack, and counters may be there because another member of the group asked for them.
 * Only the record's size tells. */
enum branch_reading {
    BRANCHES_AS_ASKED,
    BRANCHES_OTHERWISE,
};

PFL_INLINE void read_times_layout(struct wire *wire, struct pfl_read *read, uint64_t format)
{
    if (format & PFL_FORMAT_TOTAL_TIME_ENABLED)
        WIRE_UNSIGNED(wire, read, time_enabled);
    if (format & PFL_FORMAT_TOTAL_TIME_RUNNING)
        WIRE_UNSIGNED(wire, read, time_running);
}

PFL_INLINE void read_identity_layout(struct wire *wire, struct pfl_read_value *value,
                                     uint64_t format)
{
    if (format & PFL_FORMAT_ID)
        WIRE_UNSIGNED(wire, value, id);
    if (format & PFL_FORMAT_LOST)
        WIRE_UNSIGNED(wire, value, lost);
}

static void read_value_layout(struct wire *wire, void *element, unsigned format)
{
    struct pfl_read_value *value = element;
    WIRE_UNSIGNED(wire, value, value);
    read_identity_layout(wire, value, format);
}
WIRE_DEFINE_ELEMENT(read_value);

PFL_INLINE void read_layout(struct wire *wire, struct pfl_read *read, uint64_t format)
{
    if (wire->mode == WIRE_DECODE)
        *read = (struct pfl_read){0};
    wire_begin(wire, "read");
    if (format & PFL_FORMAT_GROUP) {
        unsigned identity = format & (PFL_FORMAT_ID | PFL_FORMAT_LOST);
        uint64_t count = wire_count(wire, "values", 8, read->group.count);
        read_times_layout(wire, read, format);
        wire_structs(wire, "values", &read->group, count, 8 + pfl_fixed_fields_size(identity),
                     &read_value_element, identity);
    } else {
        WIRE_UNSIGNED(wire, &read->single, value);
        read_times_layout(wire, read, format);
        read_identity_layout(wire, &read->single, format);
    }
    wire_end(wire);
}

void pfl_read_layout(struct wire *wire, struct pfl_read *read, uint64_t format)
{
    read_layout(wire, read, format);
}

static inline void branch_layout(struct wire *wire, void *element, unsigned format)
{
    (void)format;
    struct pfl_branch *branch = element;
    WIRE_HEX(wire, branch, from);
    WIRE_HEX(wire, branch, to);
    struct bits flags = bits_begin(wire, "flags", 64, BITS_AS_C_FIELDS);
    BIT(&flags, branch, mispred);
    BIT(&flags, branch, predicted);
    BIT(&flags, branch, in_tx);
    BIT(&flags, branch, abort);
    BITS(&flags, branch, cycles, 16);
    BITS(&flags, branch, type, 4);
    BITS(&flags, branch, spec, 2);
    BITS(&flags, branch, new_type, 4);
    BITS(&flags, branch, priv, 3);
    bits_unknown(&flags, "unknown_flags", &branch->unknown_flags);
    bits_end(&flags);
}
WIRE_DEFINE_ELEMENT(branch);

PFL_INLINE void branch_stack_layout(struct wire *wire, struct pfl_branch_stack *stack,
                                    uint64_t asked, enum branch_reading reading)
{
    uint64_t count = wire_count(wire, "branches", 8, stack->entries.count);
    bool has_counters = stack->counters.count > 0;
    if (wire->mode == WIRE_DECODE) {
        bool otherwise = reading == BRANCHES_OTHERWISE;
        *stack = (struct pfl_branch_stack){.omits_hw_idx = otherwise && count == 0};
        has_counters = (bool)(asked & PFL_BRANCH_COUNTERS) != otherwise;
    }
    wire_require(wire, "omits_hw_idx", !stack->omits_hw_idx || count == 0);
    if (asked & PFL_BRANCH_HW_INDEX && !stack->omits_hw_idx)
        WIRE_UNSIGNED(wire, stack, hw_idx);
    wire_structs(wire, "branches", &stack->entries, count, BRANCH_SIZE, &branch_element, 0);
    if (has_counters)
        wire_numbers(wire, "branch_counters", PFL_FIELD_HEX, &stack->counters, count, 8);
}

PFL_INLINE void simd_layout(struct wire *wire, struct pfl_registers *regs)
{
    WIRE_UNSIGNED(wire, regs, vector_count);
    WIRE_UNSIGNED(wire, regs, vector_qwords);
    WIRE_UNSIGNED(wire, regs, predicate_count);
    WIRE_UNSIGNED(wire, regs, predicate_qwords);
    uint64_t any =
        regs->vector_count | regs->vector_qwords | regs->predicate_count | regs->predicate_qwords;
    wire_require(wire, "vector_count", any <= UINT16_MAX);
    wire_numbers(wire, "vectors", PFL_FIELD_HEX, &regs->vectors,
                 regs->vector_count * regs->vector_qwords, 8);
    wire_numbers(wire, "predicates", PFL_FIELD_HEX, &regs->predicates,
                 regs->predicate_count * regs->predicate_qwords, 8);
}

PFL_INLINE void registers_layout(struct wire *wire, const char *name, struct pfl_registers *regs,
                                 uint64_t mask)
{
    if (wire->mode == WIRE_DECODE)
        *regs = (struct pfl_registers){0};
    wire_begin(wire, name);
    WIRE_UNSIGNED(wire, regs, abi);
    wire_show(wire, "mask", PFL_FIELD_HEX, mask);
    uint64_t count = regs->abi ? (uint64_t)__builtin_popcountll(mask) : 0;
    wire_numbers(wire, "values", PFL_FIELD_HEX, &regs->values, count, 8);
    if (regs->abi & PFL_ABI_SIMD)
        simd_layout(wire, regs);
    wire_end(wire);
}

PFL_INLINE void user_stack_layout(struct wire *wire, struct pfl_user_stack *stack)
{
    wire_begin(wire, "stack_user");
    if (wire->mode == WIRE_VISIT) {
        struct pfl_bytes valid = {stack->bytes.data,
                                  (size_t)PFL_MIN(stack->valid_size, stack->bytes.size)};
        wire_show(wire, "size", PFL_FIELD_UNSIGNED, stack->bytes.size);
        wire_bytes(wire, "data", &valid, valid.size);
    } else {
        sized_bytes_layout(wire, "stack_user", &stack->bytes, 8);
    }
    if (stack->bytes.size)
        wire_number(wire, "dyn_size", PFL_FIELD_UNSIGNED, &stack->valid_size, 8);
    else if (wire->mode == WIRE_DECODE)
        stack->valid_size = 0;
    wire_require(wire, "dyn_size", stack->valid_size <= stack->bytes.size);
    wire_end(wire);
}

PFL_INLINE void weight_struct_layout(struct wire *wire, struct pfl_sample *sample)
{
    struct bits parts = bits_begin(wire, "weight", 64, BITS_AS_NUMBER);
    BITS(&parts, sample, weight, 32);
    BITS(&parts, sample, weight2, 16);
    BITS(&parts, sample, weight3, 16);
    bits_end(&parts);
}

PFL_INLINE void data_source_layout(struct wire *wire, struct pfl_data_source *source)
{
    wire_begin(wire, "data_src");
    struct bits parts = bits_begin(wire, "data_src", 64, BITS_AS_NUMBER);
    BITS(&parts, source, op, 5);
    BITS(&parts, source, lvl, 14);
    BITS(&parts, source, snoop, 5);
    BITS(&parts, source, lock, 2);
    BITS(&parts, source, dtlb, 7);
    BITS(&parts, source, lvl_num, 4);
    BIT(&parts, source, remote);
    BITS(&parts, source, snoopx, 2);
    BITS(&parts, source, blk, 3);
    BITS(&parts, source, hops, 3);
    BITS(&parts, source, region, 5);
    bits_unknown(&parts, "unknown_bits", &source->unknown_bits);
    bits_end(&parts);
    wire_end(wire);
}

PFL_INLINE void rare_fields_layout(struct wire *wire, struct pfl_sample *sample,
                                   const struct pfl_attr *attr, enum branch_reading reading)
{
    uint64_t fields = attr->sample_type;
    if (fields & PFL_SAMPLE_BRANCH_STACK)
        branch_stack_layout(wire, &sample->branches, attr->branch_sample_type, reading);
    if (fields & PFL_SAMPLE_REGS_USER)
        registers_layout(wire, "regs_user", &sample->regs_user, attr->sample_regs_user);
    if (fields & PFL_SAMPLE_STACK_USER)
        user_stack_layout(wire, &sample->stack_user);
    if (fields & PFL_SAMPLE_WEIGHT)
        WIRE_UNSIGNED(wire, sample, weight);
    else if (fields & PFL_SAMPLE_WEIGHT_STRUCT)
        weight_struct_layout(wire, sample);
    if (fields & PFL_SAMPLE_DATA_SRC)
        data_source_layout(wire, &sample->data_src);
    if (fields & PFL_SAMPLE_TRANSACTION)
        WIRE_HEX(wire, sample, transaction);
    if (fields & PFL_SAMPLE_REGS_INTR)
        registers_layout(wire, "regs_intr", &sample->regs_intr, attr->sample_regs_intr);
    if (fields & PFL_SAMPLE_PHYS_ADDR)
        WIRE_HEX(wire, sample, phys_addr);
    if (fields & PFL_SAMPLE_CGROUP)
        WIRE_UNSIGNED(wire, sample, cgroup);
    if (fields & PFL_SAMPLE_DATA_PAGE_SIZE)
        WIRE_UNSIGNED(wire, sample, data_page_size);
    if (fields & PFL_SAMPLE_CODE_PAGE_SIZE)
        WIRE_UNSIGNED(wire, sample, code_page_size);
    if (fields & PFL_SAMPLE_AUX)
        sized_bytes_layout(wire, "aux", &sample->aux, 8);
}

PFL_INLINE void sample_layout(struct wire *wire, struct pfl_sample *sample,
                              const struct pfl_attr *attr, enum branch_reading reading)
{
    uint64_t fields = attr->sample_type;
    fixed_fields_layout(wire, sample, fields);
    if (fields & PFL_SAMPLE_READ)
        read_layout(wire, &sample->read, attr->read_format);
    chain_and_raw_layout(wire, sample, fields);
    rare_fields_layout(wire, sample, attr, reading);
}

static PFL_NOINLINE void general_layout(struct wire *wire, struct pfl_record *record,
                                        enum branch_reading reading)
{
    sample_layout(wire, &record->sample, record->attr, reading);
}

void pfl_sample_layout(struct wire *wire, struct pfl_record *record)
{
    enum branch_reading reading = BRANCHES_AS_ASKED;
    if (wire->mode == WIRE_DECODE && record->attr->sample_type & PFL_SAMPLE_BRANCH_STACK) {
        struct wire as_asked = *wire, otherwise = *wire;
        general_layout(&as_asked, record, BRANCHES_AS_ASKED);
        if (fits_exactly(&as_asked)) {
            *wire = as_asked;
            return;
        }
        general_layout(&otherwise, record, BRANCHES_OTHERWISE);
        if (fits_exactly(&otherwise))
            reading = BRANCHES_OTHERWISE;
    }
    general_layout(wire, record, reading);
}

bool pfl_sample_decode_any_fields(struct pfl_sample *sample, const struct pfl_attr *attr,
                                  const uint8_t *bytes, size_t size)
{
    struct wire wire = wire_decoder(bytes, size, false);
    sample_layout(&wire, sample, attr, BRANCHES_AS_ASKED);
    return fits_exactly(&wire);
}

void pfl_trailer_layout(struct wire *wire, struct pfl_sample *sample, uint64_t fields)
{
    if (!fields)
        return;
    wire_begin(wire, "sample_id");
    identity_layout(wire, sample, fields);
    identifier_layout(wire, sample, fields);
    wire_end(wire);
}

size_t pfl_sample_time_offset(const struct pfl_attr *attr)
{
    const uint64_t before = PFL_SAMPLE_IDENTIFIER | PFL_SAMPLE_IP | PFL_SAMPLE_TID;
    if (!(attr->sample_type & PFL_SAMPLE_TIME))
        return 0;
    return RECORD_HEADER_SIZE + pfl_fixed_fields_size(attr->sample_type & before);
}

size_t pfl_sample_id_offset(const struct pfl_attr *attr)
{
    const uint64_t before = PFL_SAMPLE_IP | PFL_SAMPLE_TID | PFL_SAMPLE_TIME | PFL_SAMPLE_ADDR;
    if (attr->sample_type & PFL_SAMPLE_IDENTIFIER)
        return RECORD_HEADER_SIZE;
    if (!(attr->sample_type & PFL_SAMPLE_ID))
        return 0;
    return RECORD_HEADER_SIZE + pfl_fixed_fields_size(attr->sample_type & before);
}

size_t pfl_trailer_time_distance(const struct pfl_attr *attr)
{
    uint64_t from_time_on = pfl_trailer_fields(attr) & ~(uint64_t)PFL_SAMPLE_TID;
    return from_time_on & PFL_SAMPLE_TIME ? pfl_fixed_fields_size(from_time_on) : 0;
}

size_t pfl_trailer_id_distance(const struct pfl_attr *attr)
{
    const uint64_t from_id_on = PFL_SAMPLE_ID | PFL_SAMPLE_STREAM_ID | PFL_SAMPLE_CPU;
    uint64_t fields = pfl_trailer_fields(attr);
    if (fields & PFL_SAMPLE_IDENTIFIER)
        return 8;
    return fields & PFL_SAMPLE_ID ? pfl_fixed_fields_size(fields & from_id_on) : 0;
}
