/* What perf 6.1 knows. */
#include "file/writer.h"
#include "recording/rewriter.h"

enum {
    KNOWN_SAMPLE_FIELDS = (PFL_SAMPLE_WEIGHT_STRUCT << 1) - 1,
    KNOWN_READ_FORMATS = (PFL_FORMAT_LOST << 1) - 1,
    KNOWN_BRANCH_FILTERS = (PFL_BRANCH_PRIV_SAVE << 1) - 1,
};

bool pfl_is_compatible_type(uint32_t type)
{
    return type <= PFL_RECORD_AUX_OUTPUT_HW_ID ||
           (type >= PFL_RECORD_FIRST_USER && type <= PFL_RECORD_FINISHED_INIT);
}

/* These say whether they changed anything. */

static bool keep_bits(uint64_t *bits, uint64_t known)
{
    bool has_others = *bits & ~known;
    *bits &= known;
    return has_others;
}

static bool clear(bool *flag)
{
    bool was_set = *flag;
    *flag = false;
    return was_set;
}

bool pfl_trim_attr(struct pfl_attr *attr)
{
    bool is_trimmed = pfl_attr_least_size(attr) > COMPATIBLE_ATTR_SIZE || attr->reserved_2;
    attr->config3 = attr->config4 = attr->reserved_2 = 0;
    attr->tail.size = 0;
    is_trimmed |= keep_bits(&attr->sample_type, KNOWN_SAMPLE_FIELDS);
    is_trimmed |= keep_bits(&attr->read_format, KNOWN_READ_FORMATS);
    is_trimmed |= keep_bits(&attr->branch_sample_type, KNOWN_BRANCH_FILTERS);
    is_trimmed |= keep_bits(&attr->unknown_flags, 0);
    is_trimmed |= keep_bits(&attr->unknown_aux_actions, 0);
    is_trimmed |= clear(&attr->defer_callchain);
    is_trimmed |= clear(&attr->defer_output);
    is_trimmed |= clear(&attr->aux_start_paused);
    is_trimmed |= clear(&attr->aux_pause);
    is_trimmed |= clear(&attr->aux_resume);
    return is_trimmed;
}

bool pfl_trim_sample(struct pfl_record *record)
{
    struct pfl_sample *sample = &record->sample;
    bool has_new_fields = record->attr->sample_type & ~(uint64_t)KNOWN_SAMPLE_FIELDS;
    bool is_trimmed = has_new_fields || sample->branches.counters.count;
    if (has_new_fields)
        record->unknown.size = 0;
    sample->branches.counters.count = 0;
    is_trimmed |= keep_bits(&sample->regs_user.abi, PFL_ABI_32 | PFL_ABI_64);
    is_trimmed |= keep_bits(&sample->regs_intr.abi, PFL_ABI_32 | PFL_ABI_64);
    return is_trimmed;
}
