/* From the recorder's options to attrs. */
#include "live/monitor.h"
#include "live/pmu.h"
#include "recording/recorder.h"

#include <fnmatch.h>
#include <inttypes.h>

enum {
    STACK_COPY_SIZE = 32 << 10,
    STACK_COPY_FREQUENCY = 999, /* not in step with what runs every millisecond */
};

/* The registers that unwinding may need; the kernel does not give x86-64's ds, es, fs and gs. */
#if defined(__x86_64__)
#define UNWINDING_REGISTERS UINT64_C(0xff0fff)
#elif defined(__aarch64__)
#define UNWINDING_REGISTERS UINT64_C(0x1ffffffff)
#else
#define UNWINDING_REGISTERS UINT64_C(0)
#endif

static void tell(const struct pfl_recorder *recorder, const char *sentence)
{
    const struct pfl_event_list_options *options = &recorder->list->options;
    if (options->notice && sentence)
        options->notice(options->context, sentence);
}

static int check_options(const struct pfl_recorder_options *options, struct pfl_error *err)
{
    if ((unsigned)options->call_graph > PFL_CALL_GRAPH_LBR)
        return pfl_fail(err, PFL_INVALID, "the recorder's kind of call graph is unknown");
    if (options->frequency && options->period)
        return pfl_fail(err, PFL_INVALID, "a frequency and a period exclude each other");
    if (options->call_graph == PFL_CALL_GRAPH_LBR && options->branch_filter)
        return pfl_fail(err, PFL_INVALID,
                        "the CPU's branch records hold either a call graph or branches, not both");
    if (options->call_graph == PFL_CALL_GRAPH_DWARF && !UNWINDING_REGISTERS)
        return pfl_fail(err, PFL_UNSUPPORTED,
                        "only x86-64 and AArch64 stacks can be unwound; use frame pointers");
    return 0;
}

static int refuse_tracers(const struct pfl_event_list *list, struct pfl_error *err)
{
    static const char *const tracers[] = {"intel_pt", "intel_bts", "cs_etm",
                                          "arm_spe*", "hisi_ptt*", "vpa_dtl"};
    for (size_t i = 0; i < list->events.count; i++) {
        const struct pfl_listed_event *event = list->events.items[i];
        bool is_traced = event->spec.attr.aux_output || event->spec.attr.aux_sample_size;
        for (size_t j = 0; event->pmu && j < PFL_COUNT(tracers); j++)
            is_traced |= fnmatch(tracers[j], event->pmu->name, 0) == 0;
        if (is_traced)
            return pfl_fail(err, PFL_UNSUPPORTED,
                            "%s gives a hardware trace, which the recorder cannot describe; "
                            "record it with perf",
                            event->spec.name);
    }
    return 0;
}

static void ask_for_stacks(const struct pfl_recorder_options *options, enum pfl_call_graph kind,
                           struct pfl_attr *attr)
{
    if (kind == PFL_CALL_GRAPH_NONE)
        return;
    attr->sample_type |= PFL_SAMPLE_CALLCHAIN;
    if (kind == PFL_CALL_GRAPH_LBR) {
        attr->sample_type |= PFL_SAMPLE_BRANCH_STACK;
        attr->branch_sample_type =
            PFL_BRANCH_USER | PFL_BRANCH_CALL_STACK | PFL_BRANCH_NO_CYCLES | PFL_BRANCH_NO_FLAGS;
    } else if (kind != PFL_CALL_GRAPH_FRAME_POINTERS && UNWINDING_REGISTERS != 0) {
        attr->sample_type |= PFL_SAMPLE_REGS_USER | PFL_SAMPLE_STACK_USER;
        attr->sample_regs_user = UNWINDING_REGISTERS;
        attr->sample_stack_user = options->stack_size ? options->stack_size : STACK_COPY_SIZE;
        attr->exclude_callchain_user = true;
    }
}

struct shaping {
    struct pfl_recorder *recorder;
    uint64_t highest_frequency;
    bool was_slowed, is_too_fast_for_stacks;
};

/* The monitor has given the attr its usual rate, unless it `has_own_rate`. */
static void shape(struct shaping *shaping, struct pfl_attr *attr, bool has_own_rate)
{
    const struct pfl_recorder_options *options = &shaping->recorder->options;
    enum pfl_call_graph kind = options->call_graph;
    bool may_copy = kind == PFL_CALL_GRAPH_DEFAULT || kind == PFL_CALL_GRAPH_DWARF;
    if (!has_own_rate && (options->frequency || options->period)) {
        attr->freq = options->frequency;
        attr->sample_period = attr->freq ? options->frequency : options->period;
    } else if (!has_own_rate && attr->freq && may_copy) {
        attr->sample_freq = STACK_COPY_FREQUENCY;
    }
    if (attr->freq && attr->sample_freq > shaping->highest_frequency) {
        attr->sample_freq = shaping->highest_frequency;
        shaping->was_slowed = true;
    }
    /* With a fixed period above 1, PERIOD would make a software event sample every occurrence. */
    if (attr->freq)
        attr->sample_type |= PFL_SAMPLE_PERIOD;
    else if (attr->sample_period > 1)
        attr->sample_type &= ~(uint64_t)PFL_SAMPLE_PERIOD;

    if (kind == PFL_CALL_GRAPH_DEFAULT &&
        (!attr->freq || attr->sample_freq > HIGHEST_USUAL_COPY_FREQUENCY)) {
        shaping->is_too_fast_for_stacks |= attr->freq;
        kind = PFL_CALL_GRAPH_NONE;
    }
    ask_for_stacks(options, kind, attr);
    if (options->branch_filter) {
        attr->sample_type |= PFL_SAMPLE_BRANCH_STACK;
        attr->branch_sample_type = options->branch_filter;
    }
    attr->sample_type |= options->addresses ? PFL_SAMPLE_ADDR | PFL_SAMPLE_DATA_SRC : 0;
    if (options->weights && !(attr->sample_type & PFL_SAMPLE_WEIGHT_STRUCT))
        attr->sample_type |= PFL_SAMPLE_WEIGHT;
}

static void shape_all(struct pfl_recorder *recorder)
{
    struct pfl_event_list *list = recorder->list;
    struct shaping shaping = {
        .recorder = recorder,
        .highest_frequency = (uint64_t)pfl_kernel_setting(
            list->options.kernel, "/proc/sys/kernel/perf_event_max_sample_rate", INT64_MAX),
    };
    struct pfl_event_spec *spec;
    for (size_t i = 0; (spec = pfl_event_list_at(list, i)); i++) {
        bool has_own_rate = spec->attr.sample_period;
        pfl_monitor_sample_attr(&spec->attr, spec, pfl_event_list_at(list, spec->leader));
        if (spec->attr.sample_period && !pfl_is_dummy(&spec->attr))
            shape(&shaping, &spec->attr, has_own_rate);
    }
    if (shaping.was_slowed)
        tell(recorder, pfl_arena_format(&list->arena,
                                        "sampling at %" PRIu64 " Hz, the most that "
                                        "kernel.perf_event_max_sample_rate allows",
                                        shaping.highest_frequency));
    if (shaping.is_too_fast_for_stacks)
        tell(recorder, "above 5000 Hz, stacks are recorded only if a call graph is asked for");
}

/* A software event has no branch records, so its stacks are unwound in their place. */
static int add_switch_event(struct pfl_recorder *recorder, struct pfl_error *err)
{
    struct pfl_attr attr = {
        .type = PFL_TYPE_SOFTWARE, .config = PFL_SW_CONTEXT_SWITCHES, .context_switch = true};
    enum pfl_call_graph kind = recorder->options.call_graph;
    ask_for_stacks(&recorder->options, kind == PFL_CALL_GRAPH_LBR ? PFL_CALL_GRAPH_DWARF : kind,
                   &attr);
    return pfl_event_list_add(recorder->list, NULL, &attr, false, err);
}

/* The first event that is opened on every CPU of the target, or a new one. */
static struct pfl_attr *find_anchor(struct pfl_event_list *list, struct pfl_error *err)
{
    struct pfl_attr dummy = pfl_dummy_attr();
    for (size_t i = 0;; i++) {
        if (i == list->events.count && pfl_event_list_add(list, NULL, &dummy, false, err) < 0)
            return NULL;
        struct pfl_event_spec *spec = pfl_event_list_at(list, i);
        if (!spec->cpus.count && !spec->is_per_cpu && spec->leader == i)
            return &spec->attr;
    }
}

static void ask_for_history(struct pfl_attr *attr, const struct pfl_event_list *sampled)
{
    attr->mmap = attr->mmap2 = attr->build_id = attr->comm = attr->comm_exec = attr->task = true;
    attr->ksymbol = pfl_list_sees_kernel(sampled);
}

int pfl_event_list_ask_for_stacks(struct pfl_event_list *events, enum pfl_call_graph kind,
                                  struct pfl_error *err)
{
    struct pfl_recorder_options options = {.call_graph = kind};
    struct pfl_error fault;
    struct pfl_attr *anchor =
        check_options(&options, &fault) == 0 ? find_anchor(events, &fault) : NULL;
    if (!anchor)
        return pfl_error_copy(err, &fault);
    ask_for_history(anchor, events);
    struct pfl_event_spec *spec;
    for (size_t i = 0; (spec = pfl_event_list_at(events, i)); i++)
        if (!pfl_is_dummy(&spec->attr))
            ask_for_stacks(&options, kind, &spec->attr);
    return 0;
}

static int fit(struct pfl_recorder *recorder, struct pfl_event_list *list, struct pfl_error *err)
{
    pfl_monitor_complete_list(list);
    return pfl_event_list_fit(list, &recorder->target, false, err);
}

/* What is mapped on one CPU, or before a task joins a cgroup, is sampled later on another. */
static int ask_for_tasks(struct pfl_recorder *recorder, struct pfl_error *err)
{
    struct pfl_event_list *list = recorder->list;
    if (recorder->target.cpus.count || recorder->target.cgroup) {
        if (!(list = recorder->tracker = pfl_event_list_open(&list->options, err)))
            return err->cause;
    }
    struct pfl_attr *attr = find_anchor(list, err);
    if (!attr)
        return err->cause;
    ask_for_history(attr, recorder->list);
    attr->mmap_data = recorder->census.wants_data;
    return fit(recorder, list, err);
}

int pfl_recorder_shape_events(struct pfl_recorder *recorder, struct pfl_error *err)
{
    const struct pfl_recorder_options *options = &recorder->options;
    struct pfl_event_list *list = recorder->list;
    if (!list->events.count)
        return pfl_fail(err, PFL_INVALID, "there is no event to record");
    if (check_options(options, err) < 0 || refuse_tracers(list, err) < 0)
        return err->cause;
    shape_all(recorder);

    size_t switch_index = list->events.count;
    if (options->off_cpu && add_switch_event(recorder, err) < 0)
        return err->cause;
    if (options->switch_events && !options->off_cpu) {
        struct pfl_attr *anchor = find_anchor(list, err);
        if (!anchor)
            return err->cause;
        anchor->context_switch = true;
    }
    /* Only then is it known what we may ask of the kernel. */
    if (fit(recorder, list, err) < 0)
        return err->cause;
    if (options->off_cpu && pfl_event_list_at(list, switch_index)->attr.exclude_kernel)
        tell(recorder, "waits are timed but have no stacks: a thread blocks in the kernel, and "
                       "sampling there takes root, CAP_PERFMON or kernel.perf_event_paranoid=1");
    return ask_for_tasks(recorder, err);
}
