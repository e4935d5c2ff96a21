/* Watching the descriptors and the command for their end, and the thread that waits on them. */
#include "live/monitor.h"

#include <sys/epoll.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

static bool has_command_ended(const struct pfl_command *command)
{
    siginfo_t info = {0};
    return waitid(P_PID, (id_t)pfl_command_pid(command), &info, WEXITED | WNOHANG | WNOWAIT) < 0 ||
           info.si_pid;
}

/* A descriptor whose task has exited would be readable for ever. */
static void drop_hung_up(struct pfl_monitor *monitor)
{
    struct epoll_event ready[64];
    for (bool may_be_more = true; may_be_more;) {
        int count = epoll_wait(monitor->sources_fd, ready, PFL_COUNT(ready), 0);
        for (int i = 0; i < count; i++) {
            struct descriptor *descriptor = ready[i].data.ptr;
            if (descriptor && ready[i].events & EPOLLHUP) {
                epoll_ctl(monitor->sources_fd, EPOLL_CTL_DEL, descriptor->fd, NULL);
                descriptor->has_hung_up = true;
                monitor->hung_up_count++;
            }
        }
        may_be_more = count == PFL_COUNT(ready) && ready[0].events & EPOLLHUP;
    }
}

void pfl_monitor_check_sources(struct pfl_monitor *monitor)
{
    pthread_mutex_lock(&monitor->lock);
    drop_hung_up(monitor);
    bool have_all_hung_up =
        monitor->hung_up_count && monitor->hung_up_count == monitor->watched_count;
    pthread_mutex_unlock(&monitor->lock);

    if (monitor->options.command ? has_command_ended(monitor->options.command)
                                 : pfl_target_has_tasks(&monitor->target) && have_all_hung_up)
        pfl_monitor_stop(monitor);
}

void *pfl_monitor_drain_thread(void *argument)
{
    struct pfl_monitor *monitor = argument;
    struct pollfd fds[] = {{monitor->quit_fd, POLLIN, 0}, {monitor->sources_fd, POLLIN, 0}};
    while (!fds[0].revents) {
        /* On a busy machine, no ring outlasts a fair wait for a CPU. Without privilege, this fails.
         */
        if (atomic_exchange(&monitor->needs_priority, false))
            setpriority(PRIO_PROCESS, (id_t)gettid(), PRIO_MIN);
        pfl_monitor_check_sources(monitor);
        int64_t timeout = pfl_monitor_tend(monitor, false) - pfl_monitor_now(monitor);
        pthread_mutex_lock(&monitor->lock);
        bool has_parcels = !STAILQ_EMPTY(&monitor->parcels);
        pthread_mutex_unlock(&monitor->lock);
        if (has_parcels)
            pfl_signal_fd(monitor->wake_fd);
        monitor->kernel->poll(monitor->kernel->context, fds, PFL_COUNT(fds), PFL_MAX(timeout, 0));
    }
    return NULL;
}
