/* Live events by name: perf's syntax, probes, and what to do when the kernel refuses one.
 * docs/events.md has the syntax. */
#ifndef PERFLENS_EVENT_H
#define PERFLENS_EVENT_H

#include "attr.h"
#include "target.h"

PFL_BEGIN_API

struct pfl_kernel;

/* One event, ready to open. The caller may change `attr` and `filter` until then. */
struct pfl_event_spec {
    const char *name;
    struct pfl_attr attr; /* only what the name asked for; a tracepoint's period is left 0 too */
    size_t leader;        /* the index of its group's first event; its own, if it is alone */
    size_t group_size;    /* a group's events are adjacent; 1 if it is alone */
    struct pfl_ids cpus;  /* the CPUs that its PMU covers; none stands for all */
    bool is_per_cpu;      /* an uncore PMU: it counts on each of `cpus`, never for a task */
    const char *unit;     /* of count * scale; "" for a plain count */
    double scale;
    const char *format; /* a tracepoint's or a probe's format, as tracefs has it; else NULL */
    const char *system; /* with format: the folder of tracefs that it is in */
    const char *filter; /* NULL; for the caller to set, and to keep alive */
    bool has_levels;    /* the name chose among user, kernel and hypervisor */
    bool most_precise;  /* ":P": precise_ip may be lowered until the kernel takes it */
};

/* Owns its events, and the probes that they use: those go when the list is closed. */
struct pfl_event_list;

struct pfl_event_list_options {
    size_t size;
    const struct pfl_kernel *kernel; /* NULL is the real one; it must outlive the list */
    const char *pmu_directory;       /* by default /sys/bus/event_source/devices */
    const char *tracefs;             /* by default, wherever it is mounted */
    /* Hears of each kind of fall-back once, in a sentence. */
    void (*notice)(void *context, const char *sentence);
    void *context;
};

struct pfl_event_list *pfl_event_list_open(const struct pfl_event_list_options *options,
                                           struct pfl_error *err);
/* Close the events' descriptors first: the kernel keeps a probe that is in use. */
void pfl_event_list_close(struct pfl_event_list *list);

/* Adds the events of a text such as "cycles:u,{cs,faults},sched:*,uprobe:./a.out:main". A wildcard
 * or a hybrid CPU makes several of one name. Fails with PFL_INVALID for a wrong name, or with
 * PFL_SYSTEM, and leaves the list and the kernel's probes as they were. */
int pfl_event_list_parse(struct pfl_event_list *list, const char *text, struct pfl_error *err);

/* Adds a copy of a full attr. A NULL name is made from the attr. With `joins_group` it becomes a
 * member of the last event's group. */
int pfl_event_list_add(struct pfl_event_list *list, const char *name, const struct pfl_attr *attr,
                       bool joins_group, struct pfl_error *err);

size_t pfl_event_list_count(const struct pfl_event_list *list);
/* The event stays at this address until the list is closed. NULL past the end. */
struct pfl_event_spec *pfl_event_list_at(const struct pfl_event_list *list, size_t index);

/* The fall-backs that commands share. Call it once the attrs are complete: it tries each event on
 * the target, and changes it until the kernel takes it.
 *   - A sampled "cycles" becomes "cpu-clock" where there is no PMU.
 *   - Without privilege, an event that chose no levels is kept to user space, and gains ":u".
 *   - ":P" gets the highest precision there is.
 *   - A group with ":W" that does not fit on the PMU is broken up.
 *   - What pfl_attr_fall_back() drops is dropped.
 * Any other refusal fails, as pfl_explain_open() words it; but with `keep_unsupported`, an event
 * that this machine cannot count is left as it is. */
int pfl_event_list_fit(struct pfl_event_list *list, const struct pfl_target *target,
                       bool keep_unsupported, struct pfl_error *err);

/* After perf_event_open failed with `os_errno`: clears the newest of the attr's settings that an
 * older kernel lacks and that a caller can do without (defer_callchain, FORMAT_LOST, build_id,
 * text_poke, cgroup, bpf_event, ksymbol, namespaces, exclude_guest), and returns its name. Open
 * again then. NULL if there is nothing to try. */
const char *pfl_attr_fall_back(struct pfl_attr *attr, int os_errno);

/* These describe a refusal by its cause and its fix, and return PFL_SYSTEM. `name` may be NULL;
 * pid and cpu are perf_event_open's, with a pid of -1 for a cgroup. `bytes` is what all the rings
 * together would lock. */
int pfl_explain_open(const char *name, const struct pfl_attr *attr, int32_t pid, int32_t cpu,
                     int os_errno, struct pfl_error *err);
int pfl_explain_mmap(const char *name, size_t bytes, int os_errno, struct pfl_error *err);

/* Whether a refusal means that this machine has no such event, whoever asks. */
bool pfl_is_unsupported_event(const struct pfl_attr *attr, int os_errno);

/* Where tracefs is, lent until the list is closed. Fails with PFL_SYSTEM, and says how to mount it
 * or who may read it. */
const char *pfl_event_list_tracefs(struct pfl_event_list *list, struct pfl_error *err);

enum pfl_event_kind {
    PFL_EVENT_HARDWARE,
    PFL_EVENT_SOFTWARE,
    PFL_EVENT_CACHE,
    PFL_EVENT_PMU,
    PFL_EVENT_VENDOR,
    PFL_EVENT_TRACEPOINT,
};

/* Both strings are lent for the call. `detail` is an alias, terms or a description, or "". */
typedef void pfl_event_name_visitor(void *context, const char *name, const char *detail);

/* Visits the names of one kind that this machine offers. The list only lends its options.
 * Tracepoints fail as pfl_event_list_tracefs() does. */
int pfl_event_names(struct pfl_event_list *list, enum pfl_event_kind kind,
                    pfl_event_name_visitor *visitor, void *context, struct pfl_error *err);

PFL_END_API

#endif
