#include "live/places.h"

#include "base/options.h"
#include "live/refusal.h"

#include <fcntl.h>
#include <limits.h>
#include <linux/magic.h>
#include <mntent.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/vfs.h>
#include <unistd.h>

static int open_if_cgroup(const char *path)
{
    int fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    struct statfs system;
    if (fd < 0 || (fstatfs(fd, &system) == 0 &&
                   (system.f_type == CGROUP2_SUPER_MAGIC || system.f_type == CGROUP_SUPER_MAGIC)))
        return fd;
    close(fd);
    errno = ENOENT;
    return -1;
}

/* The perf_event controller is in the unified hierarchy, unless an old one has claimed it. */
static bool find_hierarchy(char root[PATH_MAX])
{
    *root = '\0';
    FILE *mounts = setmntent("/proc/self/mounts", "re");
    struct mntent mount;
    char line[2 * PATH_MAX];
    while (mounts && getmntent_r(mounts, &mount, line, sizeof line)) {
        bool has_claimed = !strcmp(mount.mnt_type, "cgroup") && hasmntopt(&mount, "perf_event");
        if (has_claimed || (!*root && !strcmp(mount.mnt_type, "cgroup2")))
            snprintf(root, PATH_MAX, "%s", mount.mnt_dir);
    }
    if (mounts)
        endmntent(mounts);
    return *root;
}

static int open_cgroup(const char *name, struct pfl_error *err)
{
    int fd = *name == '/' ? open_if_cgroup(name) : -1;
    if (fd >= 0)
        return fd;
    char root[PATH_MAX], path[2 * PATH_MAX];
    if (!find_hierarchy(root))
        return pfl_fail_kernel(err, -ENOENT, "cannot find cgroup %s: no cgroup2 is mounted", name);
    snprintf(path, sizeof path, "%s/%s", root, name);
    fd = open_if_cgroup(path);
    return fd >= 0 ? fd : pfl_fail_system(err, "cannot open cgroup %s in %s", name, root);
}

static int add_task(struct pfl_places *places, struct pfl_place task, struct pfl_error *err)
{
    task.cpu = -1;
    return PFL_VECTOR_PUSH(&places->tasks, task) ? 0 : pfl_fail_memory(err);
}

static int add_process(struct pfl_places *places, const struct pfl_kernel *kernel, int pid,
                       bool inherit, struct pfl_error *err)
{
    struct pfl_ids threads;
    int status = pfl_kernel_threads(kernel, pid, &threads, err);
    for (size_t i = 0; status == 0 && i < threads.count; i++) {
        struct pfl_place task = {
            .pid = threads.items[i], .inherit = inherit, .may_have_ended = true};
        status = add_task(places, task, err);
    }
    pfl_ids_free(&threads);
    return status;
}

/* Of a task that is named twice, the one that follows its children comes first. */
static int compare_tasks(const void *left, const void *right)
{
    const struct pfl_place *a = left, *b = right;
    return a->pid != b->pid ? PFL_COMPARE(a->pid, b->pid) : PFL_COMPARE(b->inherit, a->inherit);
}

static int find_tasks(struct pfl_places *places, const struct pfl_kernel *kernel,
                      const struct pfl_target *target, struct pfl_error *err)
{
    int status = 0;
    if (target->command) {
        struct pfl_place task = {.pid = pfl_command_pid(target->command),
                                 .inherit = !target->no_inherit,
                                 .on_exec = true};
        status = add_task(places, task, err);
    }
    for (size_t i = 0; status == 0 && i < target->processes.count; i++)
        status = add_process(places, kernel, target->processes.items[i], !target->no_inherit, err);
    for (size_t i = 0; status == 0 && i < target->threads.count; i++) {
        struct pfl_place task = {.pid = target->threads.items[i], .inherit = target->inherit};
        status = task.pid < 0 ? pfl_fail(err, PFL_INVALID, "%d is not a thread id", task.pid)
                              : add_task(places, task, err);
    }

    struct pfl_place *tasks = places->tasks.items;
    pfl_sort(tasks, places->tasks.count, sizeof *tasks, compare_tasks);
    size_t kept = 0;
    for (size_t i = 0; i < places->tasks.count; i++) {
        if (!kept || tasks[kept - 1].pid != tasks[i].pid)
            tasks[kept++] = tasks[i];
    }
    places->tasks.count = kept;
    return status;
}

static int find_cpus(struct pfl_places *places, const struct pfl_kernel *kernel,
                     struct pfl_ids wanted, struct pfl_error *err)
{
    struct pfl_ids online;
    int status = pfl_kernel_online_cpus(kernel, &online, err);
    for (size_t i = 0; status == 0 && i < wanted.count; i++) {
        if (!pfl_ids_contain(online, wanted.items[i]))
            status = pfl_fail(err, PFL_INVALID, "CPU %d is not online", wanted.items[i]);
    }
    for (size_t i = 0; status == 0 && i < online.count; i++) {
        if ((!wanted.count || pfl_ids_contain(wanted, online.items[i])) &&
            !PFL_VECTOR_PUSH(&places->cpus, online.items[i]))
            status = pfl_fail_memory(err);
    }
    pfl_ids_free(&online);
    return status;
}

/* Linux 6.1 leaves the perf_event controller out of a fresh cgroup2 mount until some other is
 * enabled. Its ENOENT would pass for an unknown event. */
static int find_cgroup(struct pfl_places *places, const struct pfl_kernel *kernel, const char *name,
                       struct pfl_error *err)
{
    int folder = open_cgroup(name, err);
    if (folder < 0)
        return folder;
    places->cgroup_fd = folder;
    struct pfl_attr attr = {.type = PFL_TYPE_SOFTWARE, .config = PFL_SW_DUMMY, .disabled = true};
    int cpu = places->cpus.count ? places->cpus.items[0] : 0;
    int fd = kernel->open(kernel->context, &attr, folder, cpu, -1, PFL_OPEN_CGROUP);
    if (fd >= 0)
        kernel->close(kernel->context, fd);
    if (fd != -ENOENT && fd != -EBADF)
        return 0;
    return pfl_fail_explained(err, -fd,
                              "cgroup %s lacks the perf_event controller: on cgroup2, write +pids "
                              "to the root's cgroup.subtree_control, which brings it in",
                              name);
}

int pfl_places_find(struct pfl_places *places, const struct pfl_kernel *kernel,
                    const struct pfl_target *theirs, struct pfl_error *err)
{
    *places = (struct pfl_places){.cgroup_fd = -1};
    struct pfl_target target;
    int status = pfl_options_copy(&target, sizeof target, theirs, err);
    if (status < 0)
        return status;
    bool has_tasks = pfl_has_tasks(&target);
    bool is_wide = target.all_cpus || target.cgroup;
    if (has_tasks && is_wide)
        return pfl_fail(err, PFL_INVALID, "a target of tasks cannot also be a cgroup or all CPUs");
    if (!has_tasks && !is_wide && !target.cpus.count) {
        places->is_own_thread = true;
        return add_task(places, (struct pfl_place){.inherit = target.inherit}, err);
    }

    status = find_tasks(places, kernel, &target, err);
    if (status == 0 && (is_wide || target.cpus.count))
        status = find_cpus(places, kernel, target.cpus, err);
    if (status == 0 && target.cgroup)
        status = find_cgroup(places, kernel, target.cgroup, err);
    return status;
}

void pfl_places_free(struct pfl_places *places)
{
    free(places->tasks.items);
    free(places->cpus.items);
    if (places->cgroup_fd >= 0)
        close(places->cgroup_fd);
}

bool pfl_places_next(const struct pfl_places *places, const struct pfl_event_spec *event,
                     size_t *cursor, struct pfl_place *place)
{
    if (event->is_per_cpu) {
        if (*cursor >= event->cpus.count)
            return false;
        *place = (struct pfl_place){.pid = -1, .cpu = event->cpus.items[(*cursor)++]};
        return true;
    }
    size_t cpus = PFL_MAX(places->cpus.count, 1), tasks = PFL_MAX(places->tasks.count, 1);
    while (*cursor < cpus * tasks) {
        size_t index = (*cursor)++;
        if (places->tasks.count)
            *place = places->tasks.items[index / cpus];
        else
            *place = (struct pfl_place){.pid = places->cgroup_fd,
                                        .flags = places->cgroup_fd >= 0 ? PFL_OPEN_CGROUP : 0};
        place->cpu = places->cpus.count ? places->cpus.items[index % cpus] : -1;
        if (place->cpu < 0 || !event->cpus.count || pfl_ids_contain(event->cpus, place->cpu))
            return true;
    }
    return false;
}
