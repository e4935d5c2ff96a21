/* The values of Intel PT's AUXTRACE_INFO record. Old perf writes fewer. */
#ifndef PFL_FILE_INTEL_PT_H
#define PFL_FILE_INTEL_PT_H

#include <perflens/record.h>

enum intel_pt_value {
    PT_PMU_TYPE,
    PT_TIME_SHIFT,
    PT_TIME_MULT,
    PT_TIME_ZERO,
    PT_HAS_TIME_ZERO,
    PT_IS_PER_CPU = 9,
    PT_MTC_FREQUENCY_MASK = 11, /* of the attr's config */
    PT_TSC_CTC_NUMERATOR,
    PT_TSC_CTC_DENOMINATOR,
    PT_NOMINAL_FREQUENCY = 15,
};

/* 0 if it is absent, or the trace is of another type. */
static inline uint64_t pfl_intel_pt_value(const struct pfl_auxtrace_info *info,
                                          enum intel_pt_value which)
{
    bool is_there = info->trace_type == PFL_TRACE_INTEL_PT && (size_t)which < info->values.count;
    return is_there ? pfl_number_at(&info->values, which) : 0;
}

#endif
