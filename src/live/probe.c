#include "live/probe.h"

#include "base/bytes.h"
#include "live/refusal.h"
#include "live/tracefs.h"

#include <ctype.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/random.h>
#include <unistd.h>

#define GROUP_PREFIX "perflens_"

enum {
    GROUP_DIGITS = 12,
    LABEL_LENGTH = 40, /* the kernel takes names of 63 */
};

static const char *const kind_names[] = {[PFL_KPROBE] = "kprobe", [PFL_UPROBE] = "uprobe"};

static void probe_file(const struct pfl_event_list *list, enum pfl_probe_kind kind,
                       char path[PATH_MAX])
{
    snprintf(path, PATH_MAX, "%s/%s_events", list->tracefs, kind_names[kind]);
}

static int tell_kernel(const struct pfl_event_list *list, enum pfl_probe_kind kind,
                       const char *command)
{
    char path[PATH_MAX];
    probe_file(list, kind, path);
    return list->options.kernel->append_file(list->options.kernel->context, path, command);
}

/* A simulated kernel has no file to lock, and no orphans. */
static bool has_real_files(const struct pfl_event_list *list)
{
    return list->options.kernel->append_file == pfl_kernel_linux()->append_file;
}

/* A descriptor that holds the lock on a group's byte, or a negative errno. */
static int lock_group(const struct pfl_event_list *list, enum pfl_probe_kind kind, uint64_t number)
{
    char path[PATH_MAX];
    probe_file(list, kind, path);
    /* O_TRUNC would remove everybody's probes. */
    int fd = open(path, O_WRONLY | O_APPEND | O_CLOEXEC);
    struct flock lock = {.l_type = F_WRLCK, .l_start = (off_t)number, .l_len = 1};
    if (fd >= 0 && fcntl(fd, F_OFD_SETLK, &lock) == 0)
        return fd;
    int failure = errno;
    if (fd >= 0)
        close(fd);
    return -failure;
}

static int claim_group(struct pfl_event_list *list, enum pfl_probe_kind kind)
{
    struct pfl_probes *probes = &list->probes;
    if (!*probes->group) {
        if (getrandom(&probes->number, sizeof probes->number, 0) < 0)
            return -errno;
        probes->number >>= 64 - 4 * GROUP_DIGITS;
        snprintf(probes->group, sizeof probes->group, GROUP_PREFIX "%0*" PRIx64, GROUP_DIGITS,
                 probes->number);
    }
    if (probes->locks[kind].is_held || !has_real_files(list))
        return 0;
    probes->locks[kind].fd = lock_group(list, kind, probes->number);
    probes->locks[kind].is_held = probes->locks[kind].fd >= 0;
    return PFL_MIN(probes->locks[kind].fd, 0);
}

/* An entry of error_log is "[time] trace_uprobe: error: REASON\n  Command: p:GROUP/NAME ...". */
static const char *logged_reason(struct pfl_event_list *list, const char *name)
{
    char *rest, *reason = NULL, ours[128];
    snprintf(ours, sizeof ours, ":%s/%s ", list->probes.group, name);
    if (pfl_event_list_read(list, &rest, "%s/error_log", list->tracefs) < 0)
        return NULL;
    for (char *line; (line = strsep(&rest, "\n")); reason = strstr(line, "error: ")) {
        if (reason && strstr(line, ours))
            return reason + strlen("error: ");
    }
    return NULL;
}

static int refuse(struct pfl_event_list *list, const struct pfl_probe_request *request,
                  const char *name, int result, struct pfl_error *err)
{
    const char *kind = kind_names[request->kind], *reason = logged_reason(list, name);
    char *probes;
    if (result == -EACCES || result == -EPERM)
        return pfl_fail_explained(err, -result,
                                  "%s: making a probe takes write access to %s/%s_events, and a "
                                  "kernel that is not locked down: run as root",
                                  request->title, list->tracefs, kind);
    if (pfl_event_list_read(list, &probes, "%s/%s_events", list->tracefs, kind) == -ENOENT)
        return pfl_fail_explained(
            err, ENOENT, "%s: this kernel has no %ss: boot one built with CONFIG_%s_EVENTS",
            request->title, kind, request->kind == PFL_KPROBE ? "KPROBE" : "UPROBE");
    if (result == -ENOENT && request->kind == PFL_KPROBE)
        return pfl_fail(err, PFL_INVALID, "%s: the kernel has no such function; see /proc/kallsyms",
                        request->title);
    if (reason)
        return pfl_fail(err, PFL_INVALID, "%s: the kernel refuses it: %s", request->title, reason);
    return pfl_fail_kernel(err, result, "%s: the kernel refuses it", request->title);
}

static char *make_name(struct pfl_event_list *list, const char *label)
{
    char *name =
        pfl_arena_format(&list->arena, "%s%.*s_%u", isalpha((unsigned char)*label) ? "" : "_",
                         LABEL_LENGTH, label, ++list->probes.serial);
    for (char *at = name; at && *at; at++) {
        if (!isascii(*at) || !isalnum((unsigned char)*at))
            *at = '_';
    }
    return name;
}

int pfl_probes_add(struct pfl_event_list *list, const struct pfl_probe_request *request,
                   struct pfl_error *err)
{
    if (!pfl_event_list_tracefs(list, err))
        return PFL_SYSTEM;
    struct pfl_probes *probes = &list->probes;
    const char *name = make_name(list, request->label);
    if (!name || !PFL_VECTOR_PUSH(&probes->made, (struct pfl_probe){request->kind, name}))
        return pfl_fail_memory(err);

    int result = claim_group(list, request->kind);
    for (size_t i = 0; result == 0 && i < request->places.count; i++) {
        const char *command =
            pfl_arena_format(&list->arena, "%c:%s/%s %s %s\n", request->is_return ? 'r' : 'p',
                             probes->group, name, request->places.items[i], request->arguments);
        if (!command)
            return pfl_fail_memory(err);
        result = tell_kernel(list, request->kind, command);
    }
    if (result < 0)
        return refuse(list, request, name, result, err);

    int count = pfl_push_tracepoints(list, probes->group, name, err);
    if (count <= 0)
        return count ? count : pfl_fail(err, PFL_SYSTEM, "%s: the probe vanished", request->title);
    struct pfl_listed_event *event = list->events.items[list->events.count - 1];
    event->spec.name = request->title;
    event->is_uprobe = request->kind == PFL_UPROBE;
    return 1;
}

static void remove_probe(const struct pfl_event_list *list, enum pfl_probe_kind kind,
                         const char *group, const char *name)
{
    char command[160];
    snprintf(command, sizeof command, "-:%s/%s\n", group, name);
    tell_kernel(list, kind, command);
}

void pfl_probes_take_back(struct pfl_event_list *list, size_t count)
{
    while (list->probes.made.count > count) {
        struct pfl_probe probe = list->probes.made.items[--list->probes.made.count];
        remove_probe(list, probe.kind, list->probes.group, probe.name);
    }
}

void pfl_probes_free(struct pfl_event_list *list)
{
    pfl_probes_take_back(list, 0);
    free(list->probes.made.items);
    for (size_t kind = 0; kind < PFL_PROBE_KINDS; kind++) {
        if (list->probes.locks[kind].is_held)
            close(list->probes.locks[kind].fd);
    }
}

/* A line is "p:GROUP/NAME PLACE ...", or "r16:..." for a return probe. */
static void remove_if_orphan(const struct pfl_event_list *list, enum pfl_probe_kind kind,
                             char *line)
{
    strsep(&line, ":");
    const char *group = strsep(&line, "/"), *name = strsep(&line, " ");
    if (!name || !pfl_starts_with(group, GROUP_PREFIX))
        return;
    const char *digits = group + strlen(GROUP_PREFIX);
    if (strspn(digits, "0123456789abcdef") != GROUP_DIGITS || digits[GROUP_DIGITS])
        return;
    int lock = lock_group(list, kind, strtoull(digits, NULL, 16));
    if (lock >= 0) {
        remove_probe(list, kind, group, name);
        close(lock);
    }
}

void pfl_probes_remove_orphans(struct pfl_event_list *list)
{
    if (!has_real_files(list) || !pfl_event_list_tracefs(list, NULL))
        return;
    for (enum pfl_probe_kind kind = 0; kind < PFL_PROBE_KINDS; kind++) {
        char *rest;
        if (pfl_event_list_read(list, &rest, "%s/%s_events", list->tracefs, kind_names[kind]) < 0)
            continue;
        for (char *line; (line = strsep(&rest, "\n"));)
            remove_if_orphan(list, kind, line);
    }
}
