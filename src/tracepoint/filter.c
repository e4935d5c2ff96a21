/* Running a filter, with the results of kernel/trace/trace_events_filter.c. */
#include "tracepoint/filter.h"

#include "tracepoint/bitmap.h"
#include "tracepoint/glob.h"

static bool load_number(const struct filter_step *step, const struct pfl_sample *sample,
                        uint64_t *value)
{
    if (step->source == FILTER_FIELD)
        return pfl_trace_integer(&step->field, sample->raw, value);
    *value = sample->cpu;
    return sample->fields & PFL_SAMPLE_CPU;
}

static bool test_number(const struct filter_step *step, const struct pfl_sample *sample)
{
    uint64_t value;
    if (!load_number(step, sample, &value))
        return false;
    int order = step->field.is_signed ? PFL_COMPARE((int64_t)value, (int64_t)step->number)
                                      : PFL_COMPARE(value, step->number);
    switch (step->op) {
    case FILTER_EQUAL:
        return order == 0;
    case FILTER_UNEQUAL:
        return order != 0;
    case FILTER_AT_MOST:
        return order <= 0;
    case FILTER_LESS:
        return order < 0;
    case FILTER_AT_LEAST:
        return order >= 0;
    case FILTER_GREATER:
        return order > 0;
    default:
        return value & step->number;
    }
}

static bool test_string(const struct filter_step *step, struct pfl_bytes raw, const char *comm)
{
    struct pfl_bytes bytes = {0};
    if (step->source == FILTER_COMM ? !comm : !pfl_trace_string(&step->field, raw, &bytes))
        return false;
    struct text text = step->source == FILTER_COMM ? text_of(comm) : text_of_bytes(bytes);
    bool matches = step->op == FILTER_GLOB
                       ? pfl_glob_matches(step->pattern, text)
                       : text_size(text) == text_size(step->pattern) &&
                             memcmp(text.at, step->pattern.at, text_size(text)) == 0;
    return matches != step->is_inverted;
}

static bool test_cpu_list(const struct filter_step *step, const struct pfl_sample *sample)
{
    uint64_t cpu;
    if (!load_number(step, sample, &cpu))
        return false;
    bool is_listed = cpu < FILTER_CPUS && step->cpus[cpu / 8] >> cpu % 8 & 1;
    if (step->op == FILTER_AND)
        return is_listed;
    return (is_listed && cpu == step->number) == (step->op == FILTER_EQUAL);
}

static bool test_cpu_mask(const struct filter_step *step, const struct pfl_tracepoint *tracepoint,
                          struct pfl_bytes raw)
{
    struct pfl_bytes mask;
    if (!pfl_trace_bytes(&step->field, raw, &mask))
        return false;
    bool meet = false, differ = false;
    for (size_t i = 0; i < FILTER_CPUS / 8; i++) {
        uint8_t byte = bitmap_byte(tracepoint, mask, i);
        meet |= (byte & step->cpus[i]) != 0;
        differ |= byte != step->cpus[i];
    }
    return step->op == FILTER_AND ? meet : differ == (step->op == FILTER_UNEQUAL);
}

bool pfl_trace_filter_matches(const struct pfl_trace_filter *filter,
                              const struct pfl_sample *sample, const char *comm)
{
    bool result = false;
    for (size_t next = 0; next < filter->steps.count;) {
        const struct filter_step *step = &filter->steps.items[next++];
        switch (step->action) {
        case FILTER_NUMBER:
            result = test_number(step, sample);
            break;
        case FILTER_STRING:
            result = test_string(step, sample->raw, comm);
            break;
        case FILTER_CPU_LIST:
            result = test_cpu_list(step, sample);
            break;
        case FILTER_CPU_MASK:
            result = test_cpu_mask(step, filter->tracepoint, sample->raw);
            break;
        case FILTER_NOT:
            result = !result;
            break;
        case FILTER_JUMP_IF_FALSE:
        case FILTER_JUMP_IF_TRUE:
            if (result == (step->action == FILTER_JUMP_IF_TRUE))
                next = step->target;
            break;
        }
    }
    return result;
}

bool pfl_trace_filter_needs_cpu(const struct pfl_trace_filter *filter)
{
    return filter->needs_cpu;
}

bool pfl_trace_filter_needs_comm(const struct pfl_trace_filter *filter)
{
    return filter->needs_comm;
}
