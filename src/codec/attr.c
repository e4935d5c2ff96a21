#include "codec/attr.h"

#include "base/error.h"
#include "codec/bits.h"

static void flags_layout(struct wire *wire, struct pfl_attr *attr)
{
    struct bits flags = bits_begin(wire, "flags", 64, BITS_AS_C_FIELDS);
    BIT(&flags, attr, disabled);
    BIT(&flags, attr, inherit);
    BIT(&flags, attr, pinned);
    BIT(&flags, attr, exclusive);
    BIT(&flags, attr, exclude_user);
    BIT(&flags, attr, exclude_kernel);
    BIT(&flags, attr, exclude_hv);
    BIT(&flags, attr, exclude_idle);
    BIT(&flags, attr, mmap);
    BIT(&flags, attr, comm);
    BIT(&flags, attr, freq);
    BIT(&flags, attr, inherit_stat);
    BIT(&flags, attr, enable_on_exec);
    BIT(&flags, attr, task);
    BIT(&flags, attr, watermark);
    BITS(&flags, attr, precise_ip, 2);
    BIT(&flags, attr, mmap_data);
    BIT(&flags, attr, sample_id_all);
    BIT(&flags, attr, exclude_host);
    BIT(&flags, attr, exclude_guest);
    BIT(&flags, attr, exclude_callchain_kernel);
    BIT(&flags, attr, exclude_callchain_user);
    BIT(&flags, attr, mmap2);
    BIT(&flags, attr, comm_exec);
    BIT(&flags, attr, use_clockid);
    BIT(&flags, attr, context_switch);
    BIT(&flags, attr, write_backward);
    BIT(&flags, attr, namespaces);
    BIT(&flags, attr, ksymbol);
    BIT(&flags, attr, bpf_event);
    BIT(&flags, attr, aux_output);
    BIT(&flags, attr, cgroup);
    BIT(&flags, attr, text_poke);
    BIT(&flags, attr, build_id);
    BIT(&flags, attr, inherit_thread);
    BIT(&flags, attr, remove_on_exec);
    BIT(&flags, attr, sigtrap);
    BIT(&flags, attr, defer_callchain);
    BIT(&flags, attr, defer_output);
    bits_unknown(&flags, "unknown_flags", &attr->unknown_flags);
    bits_end(&flags);
}

static void aux_action_layout(struct wire *wire, struct pfl_attr *attr)
{
    struct bits action = bits_begin(wire, "aux_action", 32, BITS_AS_C_FIELDS);
    BIT(&action, attr, aux_start_paused);
    BIT(&action, attr, aux_pause);
    BIT(&action, attr, aux_resume);
    bits_unknown(&action, "unknown_aux_actions", &attr->unknown_aux_actions);
    bits_end(&action);
}

/* All PFL_ATTR_SIZE_KNOWN bytes. Of a union's names, a visitor is shown the one that applies. */
static void known_fields_layout(struct wire *wire, struct pfl_attr *attr)
{
    WIRE_UNSIGNED(wire, attr, type);
    WIRE_UNSIGNED(wire, attr, size);
    WIRE_HEX(wire, attr, config);
    wire_number(wire, attr->freq ? "sample_freq" : "sample_period", PFL_FIELD_UNSIGNED,
                &attr->sample_period, 8);
    WIRE_HEX(wire, attr, sample_type);
    WIRE_HEX(wire, attr, read_format);
    flags_layout(wire, attr);
    wire_number(wire, attr->watermark ? "wakeup_watermark" : "wakeup_events", PFL_FIELD_UNSIGNED,
                &attr->wakeup_events, 4);
    WIRE_UNSIGNED(wire, attr, bp_type);
    if (attr->type == PFL_TYPE_BREAKPOINT) {
        WIRE_HEX(wire, attr, bp_addr);
        WIRE_UNSIGNED(wire, attr, bp_len);
    } else {
        WIRE_HEX(wire, attr, config1);
        WIRE_HEX(wire, attr, config2);
    }
    WIRE_HEX(wire, attr, branch_sample_type);
    WIRE_HEX(wire, attr, sample_regs_user);
    WIRE_UNSIGNED(wire, attr, sample_stack_user);
    WIRE_SIGNED(wire, attr, clockid);
    WIRE_HEX(wire, attr, sample_regs_intr);
    WIRE_UNSIGNED(wire, attr, aux_watermark);
    WIRE_UNSIGNED(wire, attr, sample_max_stack);
    WIRE_HEX(wire, attr, reserved_2);
    WIRE_UNSIGNED(wire, attr, aux_sample_size);
    aux_action_layout(wire, attr);
    WIRE_HEX(wire, attr, sig_data);
    WIRE_HEX(wire, attr, config3);
    WIRE_HEX(wire, attr, config4);
}

static size_t size_without_final_zeros(const uint8_t *bytes, size_t size)
{
    while (size && !bytes[size - 1])
        size--;
    return size;
}

uint32_t pfl_attr_least_size(const struct pfl_attr *attr)
{
    static const uint8_t published[] = {64, 72, 80, 96, 104, 112, 120, 128, 136, 144};

    size_t tail_size = size_without_final_zeros(attr->tail.data, attr->tail.size);
    if (tail_size)
        return (uint32_t)(PFL_ATTR_SIZE_KNOWN + pfl_round_up(tail_size, 8));

    uint8_t known[PFL_ATTR_SIZE_KNOWN] = {0};
    struct wire wire = wire_encoder(known, sizeof known, false);
    known_fields_layout(&wire, (struct pfl_attr *)attr);
    size_t needed = size_without_final_zeros(known, sizeof known);
    const uint8_t *size = published;
    while (*size < needed)
        size++;
    return *size;
}

/* The size field of the attr at the cursor. The first kernels left it 0. */
static uint64_t declared_size(const struct wire *wire)
{
    uint64_t size = wire_left(wire) >= 8 ? pfl_load(wire->at + 4, 4, wire->swap) : 0;
    return size ? size : PFL_ATTR_SIZE_MIN;
}

static bool is_possible_size(uint64_t size)
{
    return size >= PFL_ATTR_SIZE_MIN && size <= PFL_ATTR_SIZE_MAX;
}

/* A short attr is the full one with zeros cut off, so both directions go through a full copy. */
static void decode(struct wire *wire, struct pfl_attr *attr, size_t slot)
{
    uint64_t size = slot ? slot : declared_size(wire);
    struct pfl_bytes bytes;
    wire_require(wire, "attr.size", is_possible_size(size));
    wire_bytes(wire, "attr", &bytes, size);

    uint8_t known[PFL_ATTR_SIZE_KNOWN] = {0};
    if (bytes.size)
        memcpy(known, bytes.data, PFL_MIN(bytes.size, sizeof known));
    struct wire fields = wire_decoder(known, sizeof known, wire->swap);
    *attr = (struct pfl_attr){0};
    known_fields_layout(&fields, attr);
    attr->size = (uint32_t)bytes.size;
    if (bytes.size > sizeof known) {
        attr->tail = (struct pfl_bytes){bytes.data + sizeof known, bytes.size - sizeof known};
        attr->foreign = wire->swap;
    }
}

static void encode(struct wire *wire, const struct pfl_attr *attr, size_t slot)
{
    struct pfl_attr sized = *attr;
    if (slot || !sized.size)
        sized.size = slot ? (uint32_t)slot : pfl_attr_least_size(attr);

    uint8_t known[PFL_ATTR_SIZE_KNOWN] = {0};
    struct wire fields = wire_encoder(known, sizeof known, wire->swap);
    known_fields_layout(&fields, &sized);
    if (fields.fault)
        wire_fail(wire, fields.fault, fields.faulty_field);

    size_t known_size = PFL_MIN(sized.size, sizeof known);
    size_t tail_size = sized.size - known_size;
    sized.tail.size = size_without_final_zeros(sized.tail.data, sized.tail.size);
    wire_require(wire, "attr.size",
                 is_possible_size(sized.size) && sized.tail.size <= tail_size &&
                     size_without_final_zeros(known, sizeof known) <= known_size);
    pfl_wire_copy(wire, "attr", known, known_size, known_size);
    wire_unknown(wire, "attr.tail", &sized.tail, sized.foreign);
    if (!wire->fault)
        wire_pad(wire, tail_size - sized.tail.size);
}

void pfl_attr_layout(struct wire *wire, struct pfl_attr *attr, size_t slot)
{
    if (wire->mode == WIRE_DECODE) {
        decode(wire, attr, slot);
    } else if (wire->mode == WIRE_ENCODE) {
        encode(wire, attr, slot);
    } else {
        known_fields_layout(wire, attr);
        wire_unknown(wire, "tail", &attr->tail, attr->foreign);
    }
}

int pfl_attr_decode(struct pfl_attr *attr, enum pfl_byte_order order, const void *bytes,
                    size_t size, struct pfl_error *err)
{
    struct wire wire = wire_decoder(bytes, size, order != PFL_NATIVE_ENDIAN);
    uint64_t needed = declared_size(&wire);
    if (is_possible_size(needed) && needed > size)
        return pfl_fail_at(err, PFL_TRUNCATED, size, "the attr ends after %zu bytes", size);
    decode(&wire, attr, 0);
    return wire.fault ? pfl_wire_error(&wire, "the attr", err) : (int)wire_used(&wire);
}

int pfl_attr_encode(const struct pfl_attr *attr, enum pfl_byte_order order, void *bytes,
                    size_t size, struct pfl_error *err)
{
    int status = pfl_attr_check(attr, err);
    if (status < 0)
        return status;
    struct wire wire = wire_encoder(bytes, size, order != PFL_NATIVE_ENDIAN);
    encode(&wire, attr, 0);
    return wire.fault ? pfl_wire_error(&wire, "the attr", err) : (int)wire_used(&wire);
}

void pfl_attr_visit(const struct pfl_attr *attr, pfl_visitor *visitor, void *context)
{
    struct wire wire = wire_visitor(visitor, context);
    pfl_attr_layout(&wire, (struct pfl_attr *)attr, 0);
}
