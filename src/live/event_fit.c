/* Changing events until the kernel takes them. */
#include "live/event_list.h"
#include "live/places.h"

#include <stdio.h>
#include <string.h>

enum notice {
    NOTICE_USER_ONLY = 1 << 0,
    NOTICE_CPU_CLOCK = 1 << 1,
    NOTICE_OLD_KERNEL = 1 << 2,
    NOTICE_WEAK_GROUP = 1 << 3,
};

struct trial {
    const struct pfl_kernel *kernel;
    const struct pfl_listed_event *event;
    struct pfl_place place;
    struct pfl_attr attr;
    unsigned notices;
    const char *oldest_dropped;
};

const char *pfl_attr_fall_back(struct pfl_attr *attr, int os_errno)
{
    if (os_errno != EINVAL)
        return NULL;
    if (attr->defer_callchain || attr->defer_output) {
        attr->defer_callchain = attr->defer_output = false;
        return "defer_callchain";
    }
    if (attr->read_format & PFL_FORMAT_LOST) {
        attr->read_format &= ~(uint64_t)PFL_FORMAT_LOST;
        return "FORMAT_LOST";
    }
    const struct {
        bool *bit;
        const char *name;
    } bits[] = {
        {&attr->build_id, "build_id"},
        {&attr->text_poke, "text_poke"},
        {&attr->cgroup, "cgroup"},
        {&attr->bpf_event, "bpf_event"},
        {&attr->ksymbol, "ksymbol"},
        {&attr->namespaces, "namespaces"},
        {&attr->exclude_guest, "exclude_guest"},
    };
    for (size_t i = 0; i < PFL_COUNT(bits); i++) {
        if (*bits[i].bit) {
            *bits[i].bit = false;
            return bits[i].name;
        }
    }
    return NULL;
}

/* A descriptor that never counts, or a negative errno. */
static int open_on_trial(const struct pfl_kernel *kernel, struct pfl_attr attr,
                         struct pfl_place place, int leader_fd)
{
    /* When it checks that a group fits on the PMU, the kernel skips members that are disabled. */
    attr.disabled = leader_fd < 0;
    /* Closing a tracepoint waits tens of milliseconds for the kernel's readers. No fall-back
     * depends on which event it is, so a stand-in does as well. */
    if (attr.type == PFL_TYPE_TRACEPOINT) {
        attr.type = PFL_TYPE_SOFTWARE;
        attr.config = PFL_SW_DUMMY;
    }
    return kernel->open(kernel->context, &attr, place.pid, place.cpu, leader_fd, place.flags);
}

/* 0, or the errno. */
static int try_once(const struct trial *trial)
{
    const struct pfl_kernel *kernel = trial->kernel;
    int fd = open_on_trial(kernel, trial->attr, trial->place, -1);
    if (fd >= 0)
        kernel->close(kernel->context, fd);
    return fd < 0 ? -fd : 0;
}

/* AMD's precise events refuse the exclude_guest that Intel's need. */
static int try_with_guests_or_without(struct trial *trial)
{
    int refusal = try_once(trial);
    if (refusal != EINVAL || !trial->attr.exclude_guest)
        return refusal;
    trial->attr.exclude_guest = false;
    refusal = try_once(trial);
    trial->attr.exclude_guest = refusal != 0;
    return refusal;
}

static int try_precisions(struct trial *trial)
{
    if (!trial->event->spec.most_precise || trial->attr.type == PFL_TYPE_SOFTWARE)
        return try_with_guests_or_without(trial);
    for (trial->attr.precise_ip = 3;; trial->attr.precise_ip--) {
        int refusal = try_with_guests_or_without(trial);
        if (!refusal || !trial->attr.precise_ip)
            return refusal;
    }
}

/* Other tracepoints fire in the kernel, so without it they would count nothing. */
static bool fires_in_user_space(const struct pfl_listed_event *event)
{
    const struct pfl_event_spec *spec = &event->spec;
    return spec->attr.type != PFL_TYPE_TRACEPOINT || event->is_uprobe ||
           (spec->system && strcmp(spec->system, "syscalls") == 0);
}

static bool keep_to_user_space(struct trial *trial)
{
    struct pfl_attr *attr = &trial->attr;
    if (!attr->exclude_kernel && !trial->event->spec.has_levels &&
        fires_in_user_space(trial->event)) {
        attr->exclude_kernel = attr->exclude_hv = true;
        trial->notices |= NOTICE_USER_ONLY;
        return true;
    }
    /* Newer kernels want this said, even of an event that excludes the kernel. */
    if (attr->exclude_kernel && attr->sample_type & PFL_SAMPLE_CALLCHAIN &&
        !attr->exclude_callchain_kernel) {
        attr->exclude_callchain_kernel = true;
        return true;
    }
    return false;
}

static bool use_cpu_clock(struct trial *trial, int refusal)
{
    struct pfl_attr *attr = &trial->attr;
    bool asks_too_much =
        attr->sample_type & PFL_SAMPLE_BRANCH_STACK || (refusal == EOPNOTSUPP && attr->precise_ip);
    if (attr->type != PFL_TYPE_HARDWARE || attr->config != PFL_HW_CPU_CYCLES ||
        !attr->sample_period || asks_too_much)
        return false;
    attr->type = PFL_TYPE_SOFTWARE;
    attr->config = PFL_SW_CPU_CLOCK;
    attr->precise_ip = 0;
    trial->notices |= NOTICE_CPU_CLOCK;
    return true;
}

static bool fall_back(struct trial *trial, int refusal)
{
    if (refusal == EACCES || refusal == EPERM)
        return keep_to_user_space(trial);
    if (pfl_is_unsupported_event(&trial->attr, refusal))
        return use_cpu_clock(trial, refusal);
    const char *dropped = pfl_attr_fall_back(&trial->attr, refusal);
    if (dropped) {
        trial->oldest_dropped = dropped;
        trial->notices |= NOTICE_OLD_KERNEL;
    }
    return dropped;
}

static void give_notices(struct pfl_event_list *list, const struct trial *trial)
{
    unsigned fresh = trial->notices & ~list->notices_given;
    list->notices_given |= fresh;
    const struct pfl_event_list_options *options = &list->options;
    if (!options->notice)
        return;
    if (fresh & NOTICE_CPU_CLOCK)
        options->notice(options->context,
                        "no hardware PMU can sample cycles here, so cpu-clock is used");
    if (fresh & NOTICE_USER_ONLY)
        options->notice(options->context,
                        "measuring user space only; the kernel takes root, CAP_PERFMON or "
                        "kernel.perf_event_paranoid=1");
    if (fresh & NOTICE_WEAK_GROUP)
        options->notice(options->context,
                        "a weak group does not fit on the PMU, so its events take turns");
    if (fresh & NOTICE_OLD_KERNEL) {
        char sentence[128];
        snprintf(sentence, sizeof sentence,
                 "doing without %s and what is newer: the kernel lacks it", trial->oldest_dropped);
        options->notice(options->context, sentence);
    }
}

static int adopt(struct pfl_event_list *list, struct pfl_listed_event *event,
                 const struct trial *trial, struct pfl_error *err)
{
    event->spec.attr = trial->attr;
    give_notices(list, trial);
    if (trial->notices & NOTICE_CPU_CLOCK && !event->has_own_name) {
        char name[64];
        pfl_attr_name(&trial->attr, name);
        const char *copy = pfl_arena_string(&list->arena, name);
        if (!copy)
            return pfl_fail_memory(err);
        event->spec.name = copy;
        event->has_modifiers = strchr(name, ':') != NULL;
        return 0;
    }
    return trial->notices & NOTICE_USER_ONLY ? pfl_event_mark_name(list, event, "u", err) : 0;
}

static int fit(struct pfl_event_list *list, struct pfl_listed_event *event,
               const struct pfl_places *places, bool keep_unsupported, struct pfl_error *err)
{
    struct trial trial = {.kernel = list->options.kernel, .event = event, .attr = event->spec.attr};
    int refusal = 0;
    for (size_t cursor = 0; pfl_places_next(places, &event->spec, &cursor, &trial.place);) {
        while ((refusal = try_precisions(&trial)) && fall_back(&trial, refusal))
            continue;
        if (refusal != ESRCH || !trial.place.may_have_ended)
            break;
    }
    if (!refusal)
        return adopt(list, event, &trial, err);
    if (keep_unsupported && pfl_is_unsupported_event(&trial.attr, refusal)) {
        /* Left able to reach the refusal that says so, and not the one about privilege. */
        event->spec.attr = trial.attr;
        return 0;
    }
    /* Some PMUs cannot tell user space from the kernel. */
    if (refusal == EINVAL && trial.notices & NOTICE_USER_ONLY &&
        trial.attr.type > PFL_TYPE_BREAKPOINT) {
        refusal = EACCES;
        trial.attr = event->spec.attr;
    }
    return pfl_explain_open(event->spec.name, &trial.attr, trial.place.flags ? -1 : trial.place.pid,
                            trial.place.cpu, refusal, err);
}

/* Whether the kernel refuses in this group an event that it takes alone. `fds` is scratch. */
static bool is_overfull(const struct pfl_kernel *kernel, struct pfl_listed_event *const *members,
                        struct pfl_place place, int *fds)
{
    size_t count = 0;
    bool is_refused = false;
    for (size_t i = 0; i < members[0]->spec.group_size && !is_refused; i++) {
        const struct pfl_attr *attr = &members[i]->spec.attr;
        int fd = open_on_trial(kernel, *attr, place, count ? fds[0] : -1);
        /* For a cache event, EINVAL may also mean that the CPU lacks it. */
        is_refused =
            fd == -EINVAL && !try_once(&(struct trial){kernel, .place = place, .attr = *attr});
        if (fd >= 0)
            fds[count++] = fd;
    }
    while (count)
        kernel->close(kernel->context, fds[--count]);
    return is_refused;
}

/* Each event of the group has been fitted alone. */
static int fit_group(struct pfl_event_list *list, size_t leader, const struct pfl_places *places,
                     struct pfl_error *err)
{
    struct pfl_listed_event *const *members = list->events.items + leader;
    size_t count = members[0]->spec.group_size, cursor = 0;
    bool is_weak = false;
    for (size_t i = 0; i < count; i++)
        is_weak |= members[i]->is_weak;
    struct pfl_place place;
    if (count == 1 || !is_weak || !pfl_places_next(places, &members[0]->spec, &cursor, &place))
        return 0;
    int *fds = pfl_arena_zeroed(&list->arena, count, sizeof *fds);
    if (!fds)
        return pfl_fail_memory(err);
    if (!is_overfull(list->options.kernel, members, place, fds))
        return 0;
    for (size_t i = 0; i < count; i++) {
        members[i]->spec.leader = leader + i;
        members[i]->spec.group_size = 1;
        members[i]->spec.attr.read_format &= ~(uint64_t)PFL_FORMAT_GROUP;
    }
    give_notices(list, &(struct trial){.notices = NOTICE_WEAK_GROUP});
    return 0;
}

int pfl_event_list_fit(struct pfl_event_list *list, const struct pfl_target *target,
                       bool keep_unsupported, struct pfl_error *err)
{
    struct pfl_places places;
    int status = pfl_places_find(&places, list->options.kernel, target, err);
    for (size_t i = 0; status == 0 && i < list->events.count; i++)
        status = fit(list, list->events.items[i], &places, keep_unsupported, err);
    for (size_t i = 0; status == 0 && i < list->events.count;
         i += list->events.items[i]->spec.group_size)
        status = fit_group(list, i, &places, err);
    pfl_places_free(&places);
    return status;
}
