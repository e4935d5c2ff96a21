/* One errno has many causes. These look at the attr and at the machine's settings to tell which. */
#include "live/refusal.h"

#include "live/kernel.h"

#include <perflens/event.h>

#include <inttypes.h>
#include <linux/capability.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

enum {
    CAPABILITY_PERFMON = 38, /* older headers lack it */
    REASON_SIZE = 360,
};

struct refusal {
    const struct pfl_attr *attr;
    int32_t pid, cpu;
    int os_errno;
    char reason[REASON_SIZE];
};

#define BECAUSE(refusal, ...) (snprintf((refusal)->reason, REASON_SIZE, __VA_ARGS__) > 0)

static int64_t setting(const char *name)
{
    char path[64];
    snprintf(path, sizeof path, "/proc/sys/kernel/perf_event_%s", name);
    return pfl_kernel_setting(pfl_kernel_linux(), path, INT64_MIN);
}

static uint64_t soft_limit(unsigned char resource)
{
    struct rlimit limit = {0};
    getrlimit((unsigned)resource, &limit);
    return limit.rlim_cur;
}

/* Capabilities count only in the first user namespace, whose inode number is fixed. */
static bool has_capability(void)
{
    const ino_t first_user_namespace = 0xeffffffd;
    struct stat namespace;
    if (stat("/proc/self/ns/user", &namespace) == 0 && namespace.st_ino != first_user_namespace)
        return false;
    struct __user_cap_header_struct header = {.version = _LINUX_CAPABILITY_VERSION_3};
    struct __user_cap_data_struct sets[2] = {0};
    syscall(SYS_capget, &header, sets);
    uint64_t effective = (uint64_t)sets[1].effective << 32 | sets[0].effective;
    return effective >> CAP_SYS_ADMIN & 1 || effective >> CAPABILITY_PERFMON & 1;
}

/* Unknown flags are the first thing that the system call checks: only a filter answers earlier. */
static bool is_filtered(int os_errno)
{
    return os_errno != EINVAL && prctl(PR_GET_SECCOMP) > 0 &&
           syscall(SYS_perf_event_open, NULL, 0, -1, -1, ~0UL) < 0 && errno == os_errno;
}

static bool is_counted_by_core(const struct pfl_attr *attr)
{
    return attr->type == PFL_TYPE_HARDWARE || attr->type == PFL_TYPE_HW_CACHE ||
           attr->type == PFL_TYPE_RAW;
}

static bool has_core_pmu(void)
{
    const struct pfl_kernel *kernel = pfl_kernel_linux();
    struct pfl_attr cycles = {.disabled = true, .exclude_kernel = true};
    int fd = kernel->open(NULL, &cycles, 0, -1, -1, 0);
    if (fd >= 0)
        kernel->close(NULL, fd);
    return fd != -ENOENT;
}

static bool is_strangers(int32_t pid)
{
    char namespace[48], target[64];
    snprintf(namespace, sizeof namespace, "/proc/%" PRId32 "/ns/pid", pid);
    /* Reading this link takes the same right to trace as perf_event_open does. */
    return pid > 0 && readlink(namespace, target, sizeof target) < 0 && errno == EACCES;
}

static bool explain_permission(struct refusal *refusal)
{
    const struct pfl_attr *attr = refusal->attr;
    if (has_capability())
        return BECAUSE(refusal, "the kernel forbids it despite CAP_PERFMON: the event may need "
                                "CAP_SYS_ADMIN, or a security module or lockdown is in the way");
    if (is_strangers(refusal->pid))
        return BECAUSE(refusal,
                       "this user may not trace process %" PRId32
                       ": run as its owner, or as root or with CAP_PERFMON",
                       refusal->pid);

    const struct {
        bool applies;
        int level;
        const char *what;
    } needs[] = {
        {attr->type == PFL_TYPE_TRACEPOINT && attr->sample_type & PFL_SAMPLE_RAW, -1,
         "reading a tracepoint's fields"},
        {refusal->pid == -1, 0, "measuring whole CPUs or cgroups"},
        {!attr->exclude_kernel || attr->sample_type & PFL_SAMPLE_PHYS_ADDR ||
             attr->branch_sample_type & PFL_BRANCH_KERNEL,
         1, "measuring the kernel"},
        {true, 2, "any use of perf events"},
    };
    int64_t paranoia = setting("paranoid");
    for (size_t i = 0; i < PFL_COUNT(needs); i++) {
        if (needs[i].applies && paranoia > needs[i].level)
            return BECAUSE(refusal,
                           "%s is not allowed while perf_event_paranoid is %" PRId64
                           ": run as root or with CAP_PERFMON, or set `sysctl "
                           "kernel.perf_event_paranoid=%d`",
                           needs[i].what, paranoia, needs[i].level);
    }
    return BECAUSE(refusal, "it takes privilege: run as root or with CAP_PERFMON");
}

static bool explain_invalid(struct refusal *refusal)
{
    const struct pfl_attr *attr = refusal->attr;
    struct pfl_error check;
    if (pfl_attr_check(attr, &check) < 0)
        return BECAUSE(refusal, "%.200s", check.detail);
    int64_t most = setting("max_sample_rate");
    if (attr->freq && most > 0 && attr->sample_freq > (uint64_t)most)
        return BECAUSE(refusal,
                       "the frequency is over the limit of %" PRId64
                       " Hz: lower it, or raise kernel.perf_event_max_sample_rate",
                       most);
    if (attr->use_clockid && attr->clockid != CLOCK_MONOTONIC &&
        attr->clockid != CLOCK_MONOTONIC_RAW && attr->type != PFL_TYPE_SOFTWARE &&
        attr->type != PFL_TYPE_TRACEPOINT)
        return BECAUSE(refusal, "hardware events and breakpoints cannot read this clock: use "
                                "monotonic or monotonic_raw");
    if (attr->type == PFL_TYPE_BREAKPOINT)
        return BECAUSE(refusal, "the CPU has no such breakpoint: align the address to a length of "
                                "1, 2, 4 or 8, and on x86 use rw in place of r");
    if (attr->type > PFL_TYPE_BREAKPOINT)
        return BECAUSE(refusal, "its PMU refuses these settings: it may count only whole CPUs "
                                "(-a), take no modifiers, or be unable to sample");
    return BECAUSE(refusal, "the kernel refuses these settings, or the event does not fit in its "
                            "group: try it alone and without modifiers");
}

static bool explain_unsupported(struct refusal *refusal)
{
    const struct pfl_attr *attr = refusal->attr;
    if (is_counted_by_core(attr) && !has_core_pmu())
        return BECAUSE(refusal,
                       "this machine has no hardware PMU, as is usual in a virtual one: "
                       "%s, or have the hypervisor pass the PMU through",
                       attr->sample_type & PFL_SAMPLE_BRANCH_STACK ? "do without branch records"
                                                                   : "use cpu-clock");
    if (refusal->os_errno != EOPNOTSUPP)
        return BECAUSE(refusal, "this machine cannot count it; `perflens list` shows what it can");
    if (attr->sample_type & PFL_SAMPLE_BRANCH_STACK)
        return BECAUSE(refusal, "it cannot record branches: that takes a hardware event, on a CPU "
                                "with LBR or the like");
    if (attr->precise_ip)
        return BECAUSE(refusal, "its PMU is not that precise: use fewer p, or P for the most");
    return BECAUSE(refusal, attr->sample_period ? "its PMU can count but not sample: use cpu-clock"
                                                : "its PMU does not support these settings");
}

static bool explain(struct refusal *refusal)
{
    if (is_filtered(refusal->os_errno))
        return BECAUSE(refusal,
                       "a seccomp filter blocks perf_event_open: allow it in the sandbox's "
                       "profile (for Docker, `--cap-add PERFMON`)");
    switch (refusal->os_errno) {
    case EACCES:
    case EPERM:
        return explain_permission(refusal);
    case EINVAL:
        return explain_invalid(refusal);
    case ENOENT:
    case ENXIO:
    case EOPNOTSUPP:
        return explain_unsupported(refusal);
    case ENODEV:
        return refusal->cpu < 0 ? explain_unsupported(refusal)
                                : BECAUSE(refusal, "CPU %" PRId32 " is offline, or cannot count it",
                                          refusal->cpu);
    case EMFILE:
        return BECAUSE(refusal,
                       "each event takes a descriptor for each CPU or thread, and the limit of "
                       "%" PRIu64 " is reached: raise it with `ulimit -n`, or choose fewer",
                       soft_limit(RLIMIT_NOFILE));
    case ESRCH:
        return BECAUSE(refusal, "there is no process or thread %" PRId32, refusal->pid);
    case ENOSYS:
        return BECAUSE(refusal, "this kernel has no perf events: it needs CONFIG_PERF_EVENTS");
    case E2BIG:
        return BECAUSE(refusal, "the kernel is older than a field that the event sets, or its "
                                "group is too large to read: use a newer kernel, or fewer events");
    case ENOSPC:
        return refusal->attr->type == PFL_TYPE_BREAKPOINT &&
               BECAUSE(refusal, "the CPU's breakpoint registers are all taken: use fewer");
    case EBUSY:
        return BECAUSE(refusal, "another program has the PMU to itself: end that program");
    case EOVERFLOW:
        return BECAUSE(refusal, "the call chain is deeper than kernel.perf_event_max_stack allows");
    default:
        return false;
    }
}

int pfl_explain_open(const char *name, const struct pfl_attr *attr, int32_t pid, int32_t cpu,
                     int os_errno, struct pfl_error *err)
{
    char made_name[64];
    pfl_attr_name(attr, made_name);
    name = name ? name : made_name;
    struct refusal refusal = {.attr = attr, .pid = pid, .cpu = cpu, .os_errno = os_errno};
    if (err && explain(&refusal))
        return pfl_fail_explained(err, os_errno, "cannot open %.120s: %s", name, refusal.reason);
    return pfl_fail_kernel(err, -os_errno, "cannot open %s", name);
}

int pfl_explain_mmap(const char *name, size_t bytes, int os_errno, struct pfl_error *err)
{
    name = name ? name : "an event";
    if (os_errno == EPERM)
        return pfl_fail_explained(
            err, os_errno,
            "cannot map the ring of %.120s: %zu KiB is more locked memory than this user has left "
            "of kernel.perf_event_mlock_kb (%" PRId64 " KiB for each CPU) and `ulimit -l` (%" PRIu64
            " KiB): use smaller rings (-m), raise either limit, or run with CAP_IPC_LOCK",
            name, bytes >> 10, PFL_MAX(setting("mlock_kb"), 0), soft_limit(RLIMIT_MEMLOCK) >> 10);
    if (os_errno == ENOMEM)
        return pfl_fail_explained(err, os_errno,
                                  "cannot map the ring of %.120s: the kernel has no room for %zu "
                                  "KiB: use smaller rings (-m)",
                                  name, bytes >> 10);
    return pfl_fail_kernel(err, -os_errno, "cannot map the ring of %s", name);
}

bool pfl_is_unsupported_event(const struct pfl_attr *attr, int os_errno)
{
    /* x86 answers EINVAL for a cache event that the model lacks. */
    return os_errno == ENOENT || os_errno == ENXIO || os_errno == ENODEV ||
           os_errno == EOPNOTSUPP || (os_errno == EINVAL && attr->type == PFL_TYPE_HW_CACHE);
}
