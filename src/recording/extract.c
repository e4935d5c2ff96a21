#include "base/error.h"
#include "file/encode.h"
#include "file/intel_pt.h"
#include "file/reader.h"

#include <perflens/extract.h>

#include <inttypes.h>
#include <stdlib.h>

enum {
    MOST_FILES = 1 << 16,
};

enum content {
    TRACE,
    SIDEBAND,
};

enum owner {
    OF_ALL,
    OF_CPU,
    OF_THREAD,
};

struct part {
    struct part_key {
        uint16_t content, owner;
        uint32_t number;
    } key;
    FILE *file;
    uint32_t piece_count;
    uint64_t end_offset; /* in the AUX area, with padding */
};

struct extraction {
    struct pfl_reader *reader;
    pfl_file_maker *make_file;
    void *context;
    struct pfl_decoder_settings *settings;

    struct pfl_attr shape; /* of every sideband record */
    enum owner owner;      /* of the traces */
    bool has_trace, traces_kernel;
    struct pfl_table parts;
    size_t file_count;
    struct pfl_buffer encoded;
};

static int close_part(struct part *part, struct pfl_error *err)
{
    FILE *file = part->file;
    part->file = NULL;
    return file && fclose(file) != 0 ? pfl_fail_system(err, "cannot write the output") : 0;
}

static int begin_piece(struct extraction *extraction, struct part *part, struct pfl_error *err)
{
    int status = close_part(part, err);
    if (status < 0)
        return status;
    if (extraction->file_count++ == MOST_FILES)
        return pfl_fail(err, PFL_LIMIT, "the traces would take over %d files", MOST_FILES);

    char owner[24] = "", piece[16] = "", name[64];
    if (part->key.owner != OF_ALL)
        snprintf(owner, sizeof owner, "-%s%" PRIu32, part->key.owner == OF_CPU ? "cpu" : "thread",
                 part->key.number);
    if (part->piece_count)
        snprintf(piece, sizeof piece, ".%" PRIu32, part->piece_count);
    snprintf(name, sizeof name, part->key.content == TRACE ? "aux%s%s.bin" : "sideband%s%s.pevent",
             owner, piece);
    part->piece_count++;
    part->file = extraction->make_file(extraction->context, name);
    return part->file ? 0 : pfl_fail_system(err, "cannot make %s", name);
}

/* That of the CPU, or else of the thread, or else of all. NULL if memory runs out. */
static struct part *part_for(struct extraction *extraction, enum content content, uint32_t cpu,
                             uint32_t tid)
{
    struct part_key key = {(uint16_t)content, OF_ALL, 0};
    if (cpu != PFL_NO_ID)
        key = (struct part_key){(uint16_t)content, OF_CPU, cpu};
    else if (tid != PFL_NO_ID)
        key = (struct part_key){(uint16_t)content, OF_THREAD, tid};
    return PFL_TABLE_GET(&extraction->parts, struct part, &key);
}

static int append(struct extraction *extraction, struct part *part, bool goes_on, const void *bytes,
                  size_t size, struct pfl_error *err)
{
    if (!part)
        return pfl_fail_memory(err);
    int status = part->file && goes_on ? 0 : begin_piece(extraction, part, err);
    if (status == 0 && fwrite(bytes, 1, size, part->file) != size)
        return pfl_fail_system(err, "cannot write the output");
    return status;
}

/* Snapshots overlap or leave gaps, across which a decoder must not read. */
static int add_trace(struct extraction *extraction, const struct pfl_auxtrace *trace,
                     struct pfl_error *err)
{
    if (!trace->data.size)
        return 0;
    struct part *part = part_for(extraction, TRACE, trace->cpu, trace->tid);
    if (!part)
        return pfl_fail_memory(err);
    uint64_t padding = part->end_offset - trace->aux_offset;
    part->end_offset = trace->aux_offset + trace->data.size;
    extraction->has_trace = true;
    return append(extraction, part, padding < 8, trace->data.data, trace->data.size, err);
}

/* PFL_NO_ID for what the record does not say. */
static struct pfl_sample origin_of(const struct pfl_record *record)
{
    struct pfl_sample origin = record->sample;
    if (!(origin.fields & PFL_SAMPLE_CPU))
        origin.cpu = PFL_NO_ID;
    if (!(origin.fields & PFL_SAMPLE_TID))
        origin.pid = origin.tid = PFL_NO_ID;
    return origin;
}

static int add_sampled_trace(struct extraction *extraction, const struct pfl_record *record,
                             struct pfl_error *err)
{
    if (!record->sample.aux.size)
        return 0;
    struct pfl_sample sample = origin_of(record);
    extraction->has_trace = true;
    return append(extraction, part_for(extraction, TRACE, sample.cpu, sample.tid), false,
                  sample.aux.data, sample.aux.size, err);
}

/* libipt takes one sample type for all records, and no byte between a record and its trailer. */
static int add_sideband(struct extraction *extraction, const struct pfl_record *original,
                        struct pfl_error *err)
{
    if (!pfl_record_type_name(original->type))
        return 0;
    struct pfl_record record = *original;
    record.attr = &extraction->shape;
    record.sample = origin_of(original);
    record.unknown.size = 0;
    extraction->encoded.size = 0;
    int status = pfl_encode_record(&extraction->encoded, &record, err);
    if (status < 0)
        return status;

    /* The trailers of what perf makes up are all zeros. */
    bool is_made_up = original->sample.time == 0 && original->sample.tid == 0;
    enum owner owner = is_made_up ? OF_ALL : extraction->owner;
    struct part *part =
        part_for(extraction, SIDEBAND, owner == OF_CPU ? record.sample.cpu : PFL_NO_ID,
                 owner == OF_THREAD ? record.sample.tid : PFL_NO_ID);
    return append(extraction, part, true, extraction->encoded.bytes, extraction->encoded.size, err);
}

static void note_intel_pt(struct extraction *extraction, const struct pfl_auxtrace_info *info)
{
    struct pfl_decoder_settings *settings = extraction->settings;
    extraction->owner = pfl_intel_pt_value(info, PT_IS_PER_CPU) ? OF_CPU : OF_THREAD;
    settings->tsc_ctc_numerator = pfl_intel_pt_value(info, PT_TSC_CTC_NUMERATOR);
    settings->tsc_ctc_denominator = pfl_intel_pt_value(info, PT_TSC_CTC_DENOMINATOR);
    settings->nominal_frequency = pfl_intel_pt_value(info, PT_NOMINAL_FREQUENCY);

    uint64_t mask = pfl_intel_pt_value(info, PT_MTC_FREQUENCY_MASK);
    for (size_t i = 0; i < pfl_reader_event_count(extraction->reader); i++) {
        const struct pfl_attr *attr = &pfl_reader_event(extraction->reader, i)->attr;
        if (attr->type != pfl_intel_pt_value(info, PT_PMU_TYPE))
            continue;
        extraction->traces_kernel = !attr->exclude_kernel;
        settings->has_mtc_frequency = mask;
        if (mask)
            settings->mtc_frequency = (uint32_t)((attr->config & mask) >> __builtin_ctzll(mask));
    }
}

static void note_trace_type(struct extraction *extraction, const struct pfl_auxtrace_info *info)
{
    if (extraction->settings->trace_type)
        return;
    extraction->settings->trace_type = info->trace_type;
    if (info->trace_type == PFL_TRACE_INTEL_PT)
        note_intel_pt(extraction, info);
    else if (!(extraction->shape.sample_type & PFL_SAMPLE_CPU))
        extraction->owner = OF_THREAD;
}

static int add(struct extraction *extraction, const struct pfl_record *record,
               struct pfl_error *err)
{
    switch (record->type) {
    case PFL_RECORD_AUXTRACE:
        return add_trace(extraction, &record->auxtrace, err);
    case PFL_RECORD_SAMPLE:
        return add_sampled_trace(extraction, record, err);
    case PFL_RECORD_AUXTRACE_INFO:
        note_trace_type(extraction, &record->auxtrace_info);
        return 0;
    case PFL_RECORD_READ: /* its layout depends on more than the sample type */
        return 0;
    case PFL_RECORD_MMAP:
    case PFL_RECORD_MMAP2:
        if (extraction->traces_kernel &&
            pfl_starts_with(record->mmap.filename, "[kernel.kallsyms]"))
            extraction->settings->kernel_start = record->mmap.pgoff;
        return add_sideband(extraction, record, err);
    default:
        return pfl_is_kernel_type(record->type) ? add_sideband(extraction, record, err) : 0;
    }
}

/* From "GenuineIntel,6,142,10". */
static void note_cpu(struct pfl_decoder_settings *settings, const char *cpu_id)
{
    uint32_t numbers[3];
    if (!cpu_id || !pfl_starts_with(cpu_id, "GenuineIntel"))
        return;
    char *at = (char *)cpu_id + strlen("GenuineIntel");
    for (size_t i = 0; i < PFL_COUNT(numbers); i++) {
        if (*at != ',')
            return;
        numbers[i] = (uint32_t)strtoul(at + 1, &at, 10);
    }
    settings->cpu_family = numbers[0];
    settings->cpu_model = numbers[1];
    settings->cpu_stepping = numbers[2];
}

static int extract(struct extraction *extraction, struct pfl_error *err)
{
    struct pfl_reader *reader = extraction->reader;
    if (reader->options.order != PFL_ORDER_TIME)
        return pfl_fail(err, PFL_INVALID, "extraction needs a reader in time order");
    for (size_t i = 0; i < pfl_reader_event_count(reader); i++)
        extraction->shape.sample_type |= pfl_trailer_fields(&pfl_reader_event(reader, i)->attr);

    const struct pfl_record *record;
    int status;
    while ((status = pfl_reader_next(reader, &record, err)) > 0) {
        status = add(extraction, record, err);
        if (status < 0)
            return status;
    }
    if (status < 0 && !pfl_is_damage(status))
        return status;
    if (!extraction->has_trace)
        return pfl_fail(err, PFL_WRONG_FORMAT,
                        "the recording has no AUX trace, such as that of -e intel_pt//");

    extraction->settings->sample_type = extraction->shape.sample_type;
    if (pfl_reader_time_conv(reader))
        extraction->settings->time = *pfl_reader_time_conv(reader);
    note_cpu(extraction->settings, pfl_reader_cpu_id(reader));
    return 0;
}

int pfl_extract(struct pfl_reader *reader, pfl_file_maker *make_file, void *context,
                struct pfl_decoder_settings *settings, struct pfl_error *err)
{
    struct extraction extraction = {
        reader, make_file, context, settings, .shape.sample_id_all = true, .owner = OF_CPU};
    *settings = (struct pfl_decoder_settings){0};
    int status = extract(&extraction, err);
    for (size_t i = 0; i < extraction.parts.count; i++) {
        int closed =
            close_part(PFL_TABLE_AT(&extraction.parts, struct part, i), status < 0 ? NULL : err);
        status = status < 0 ? status : closed;
    }
    pfl_table_free(&extraction.parts);
    pfl_buffer_close(&extraction.encoded, NULL);
    return status;
}
