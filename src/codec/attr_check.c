/* The combinations that perf_event_open(2) refuses on every machine. Bits that we do not know pass,
 * since a newer kernel may take them. */
#include "base/error.h"

#include <perflens/attr.h>

int pfl_attr_check(const struct pfl_attr *attr, struct pfl_error *err)
{
    const uint64_t privilege_levels = PFL_BRANCH_USER | PFL_BRANCH_KERNEL | PFL_BRANCH_HV;
    uint64_t fields = attr->sample_type;
    bool has_stack = fields & PFL_SAMPLE_STACK_USER;

    const struct {
        bool broken;
        const char *text;
    } rules[] = {
        {attr->precise_ip > 3, "precise_ip is over 3"},
        {!attr->freq && attr->sample_period >> 63, "sample_period is 2^63 or more"},
        {fields & PFL_SAMPLE_WEIGHT && fields & PFL_SAMPLE_WEIGHT_STRUCT,
         "sample_type has both WEIGHT and WEIGHT_STRUCT"},
        {fields & PFL_SAMPLE_BRANCH_STACK && !(attr->branch_sample_type & ~privilege_levels),
         "sample_type has BRANCH_STACK, but branch_sample_type names no kind of branch"},
        {fields & PFL_SAMPLE_REGS_USER && !attr->sample_regs_user,
         "sample_type has REGS_USER, but sample_regs_user is 0"},
        {fields & PFL_SAMPLE_REGS_INTR && !attr->sample_regs_intr,
         "sample_type has REGS_INTR, but sample_regs_intr is 0"},
        {has_stack && attr->sample_stack_user % 8, "sample_stack_user is not a multiple of 8"},
        {has_stack && attr->sample_stack_user >= UINT16_MAX, "sample_stack_user is over 65528"},
        {attr->inherit && fields & PFL_SAMPLE_READ && !(fields & PFL_SAMPLE_TID),
         "inherit with READ in sample_type needs TID too"},
        {attr->inherit_thread && !attr->inherit, "inherit_thread needs inherit"},
        {attr->remove_on_exec && attr->enable_on_exec, "remove_on_exec excludes enable_on_exec"},
        {attr->sigtrap && !attr->remove_on_exec, "sigtrap needs remove_on_exec"},
        {attr->aux_pause && attr->aux_resume, "aux_pause excludes aux_resume"},
        {attr->aux_output && (attr->aux_pause || attr->aux_resume),
         "aux_output excludes aux_pause and aux_resume"},
    };
    for (size_t i = 0; i < PFL_COUNT(rules); i++) {
        if (rules[i].broken)
            return pfl_fail(err, PFL_INVALID, "invalid attr: %s", rules[i].text);
    }
    return 0;
}
