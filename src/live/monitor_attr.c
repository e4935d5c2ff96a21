/* What the monitor adds to an attr. */
#include "live/event_list.h"
#include "live/monitor.h"

enum {
    DEFAULT_FREQUENCY = 4000,
};

int pfl_clock_id(enum pfl_monitor_clock clock)
{
    static const int ids[] = {
        [PFL_CLOCK_MONOTONIC] = CLOCK_MONOTONIC,
        [PFL_CLOCK_MONOTONIC_RAW] = CLOCK_MONOTONIC_RAW,
        [PFL_CLOCK_BOOTTIME] = CLOCK_BOOTTIME,
        [PFL_CLOCK_REALTIME] = CLOCK_REALTIME,
        [PFL_CLOCK_TAI] = CLOCK_TAI,
        [PFL_CLOCK_PERF] = 0,
    };
    return ids[clock];
}

void pfl_monitor_share_attr(const struct pfl_monitor *monitor, struct pfl_attr *attr)
{
    attr->size = 0;
    attr->use_clockid = monitor->options.clock != PFL_CLOCK_PERF;
    attr->clockid = pfl_clock_id(monitor->options.clock);
    attr->write_backward = monitor->options.overwrite;
    attr->sample_id_all = true;
    attr->watermark = false;
    attr->wakeup_events = 0;
    attr->read_format &= ~(uint64_t)PFL_FORMAT_LOST;
    attr->read_format |= monitor->lacks_lost_counts ? 0 : PFL_FORMAT_LOST;
}

static bool has_single_occurrences(const struct pfl_attr *attr)
{
    if (attr->type == PFL_TYPE_SOFTWARE)
        return attr->config != PFL_SW_CPU_CLOCK && attr->config != PFL_SW_TASK_CLOCK;
    return attr->type == PFL_TYPE_TRACEPOINT || attr->type == PFL_TYPE_BREAKPOINT;
}

void pfl_monitor_sample_attr(struct pfl_attr *attr, const struct pfl_event_spec *spec,
                             const struct pfl_event_spec *leader)
{
    attr->sample_type |= COMMON_FIELDS;
    if (attr->type == PFL_TYPE_TRACEPOINT)
        attr->sample_type |= PFL_SAMPLE_RAW | PFL_SAMPLE_CPU;
    if (attr->sample_type & PFL_SAMPLE_READ)
        attr->read_format |= PFL_FORMAT_ID | PFL_FORMAT_TOTAL_TIME_ENABLED |
                             PFL_FORMAT_TOTAL_TIME_RUNNING |
                             (leader->group_size > 1 ? PFL_FORMAT_GROUP : 0);

    bool is_read_by_leader = spec != leader && leader->attr.sample_type & PFL_SAMPLE_READ;
    if (attr->sample_period || is_read_by_leader || pfl_is_dummy(attr))
        return;
    /* With a fixed period above 1, PERIOD would make a software event sample every occurrence. */
    attr->sample_type |= PFL_SAMPLE_CPU | PFL_SAMPLE_PERIOD;
    attr->freq = !has_single_occurrences(attr);
    attr->sample_period = attr->freq ? DEFAULT_FREQUENCY : 1;
}

void pfl_monitor_complete_list(struct pfl_event_list *list)
{
    struct pfl_event_spec *spec;
    for (size_t i = 0; (spec = pfl_event_list_at(list, i)); i++)
        pfl_monitor_sample_attr(&spec->attr, spec, pfl_event_list_at(list, spec->leader));
}

bool pfl_floods_rings(const struct pfl_event_list *list)
{
    const struct pfl_event_spec *spec;
    for (size_t i = 0; (spec = pfl_event_list_at(list, i)); i++) {
        const struct pfl_attr *attr = &spec->attr;
        bool is_frequent = attr->freq ? attr->sample_freq > HIGHEST_USUAL_COPY_FREQUENCY
                                      : has_single_occurrences(attr);
        if (is_frequent && attr->sample_type & PFL_SAMPLE_STACK_USER)
            return true;
    }
    return false;
}

void pfl_monitor_place_attr(struct pfl_attr *attr, const struct registration *registration,
                            struct pfl_place place, bool is_leader)
{
    /* Members stay enabled, and follow their leader. */
    bool is_wanted = !registration->options.disabled;
    attr->inherit = place.inherit;
    attr->disabled = is_leader && (!is_wanted || place.on_exec);
    attr->enable_on_exec = is_leader && is_wanted && place.on_exec;
}
