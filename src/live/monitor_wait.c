/* Taking records: what the consumer does when none is due, and how other threads reach it. */
#include "base/clock.h"
#include "live/monitor.h"

#include <sys/eventfd.h>
#include <sys/timerfd.h>
#include <unistd.h>

enum {
    /* A round's records come due at once. The rings must not wait for the last of them. */
    RECORDS_BETWEEN_LOOKS = 512,
    GO_ON = PFL_MONITOR_WOKEN + 1,
};

void pfl_signal_fd(int fd)
{
    int saved_errno = errno;
    eventfd_write(fd, 1);
    errno = saved_errno;
}

/* The bit is set before the descriptor is written, and the consumer looks at the bits after it
 * has read the descriptor, so no request is missed. */
static void ask(struct pfl_monitor *monitor, unsigned request)
{
    if (!(atomic_fetch_or(&monitor->attention, request) & request))
        pfl_signal_fd(monitor->wake_fd);
}

void pfl_monitor_wake(struct pfl_monitor *monitor)
{
    ask(monitor, WAKE_WANTED);
}

void pfl_monitor_stop(struct pfl_monitor *monitor)
{
    ask(monitor, STOP_WANTED);
}

static void set_timer(const struct pfl_monitor *monitor, int64_t wait)
{
    wait = PFL_MAX(wait, 1);
    struct itimerspec timer = {.it_value = pfl_timespec(wait)};
    timerfd_settime(monitor->timer_fd, 0, &timer, NULL);
}

int pfl_monitor_fd(struct pfl_monitor *monitor)
{
    if (!atomic_exchange(&monitor->has_event_loop, true))
        set_timer(monitor, 0);
    return monitor->front_fd;
}

int pfl_monitor_snapshot(struct pfl_monitor *monitor, struct pfl_error *err)
{
    pthread_mutex_lock(&monitor->lock);
    bool has_room = monitor->store.bytes_in_use < monitor->options.memory_limit;
    if (has_room)
        pfl_monitor_pass(monitor, PASS_SNAPSHOT);
    pthread_mutex_unlock(&monitor->lock);
    if (!has_room)
        return pfl_fail(err, PFL_LIMIT, "earlier records fill the memory limit: take those first");
    pfl_signal_fd(monitor->wake_fd);
    return 0;
}

PFL_INLINE bool is_due(const struct consumer *consumer)
{
    return consumer->runs.first && consumer->runs.first->time <= consumer->horizon;
}

static void finish(struct pfl_monitor *monitor)
{
    pfl_monitor_stop_events(monitor);
    pthread_mutex_lock(&monitor->lock);
    pfl_monitor_pass(monitor, PASS_LAST);
    pthread_mutex_unlock(&monitor->lock);
    monitor->consumer.has_finished = true;
}

static bool admit_next_parcel(struct pfl_monitor *monitor)
{
    pthread_mutex_lock(&monitor->lock);
    struct parcel *parcel = pfl_parcel_pop(&monitor->parcels);
    if (monitor->pass_failure.cause)
        monitor->consumer.failure = monitor->pass_failure;
    pthread_mutex_unlock(&monitor->lock);
    if (parcel)
        pfl_monitor_admit(monitor, parcel);
    return parcel || monitor->consumer.failure.cause;
}

/* One call's patience. The clock is read only once it matters. */
struct patience {
    int64_t timeout, deadline;
    bool has_deadline, has_waited;
    int skipped_count;
};

static int64_t time_left(const struct pfl_monitor *monitor, struct patience *patience)
{
    if (patience->timeout < 0)
        return INT64_MAX;
    int64_t now = pfl_monitor_now(monitor);
    if (!patience->has_deadline)
        patience->deadline = now + PFL_MIN(patience->timeout, INT64_MAX - now);
    patience->has_deadline = true;
    return PFL_MAX(patience->deadline - now, 0);
}

static int time_out(const struct pfl_monitor *monitor, int64_t next_work)
{
    if (monitor->has_event_loop)
        set_timer(monitor, next_work);
    return PFL_MONITOR_TIMEOUT;
}

static int wait_for_work(struct pfl_monitor *monitor, struct patience *patience)
{
    struct consumer *consumer = &monitor->consumer;
    pfl_block_release(consumer->spent);
    consumer->spent = NULL;
    int64_t until_round = pfl_monitor_tend(monitor, true) - pfl_monitor_now(monitor);
    if (admit_next_parcel(monitor))
        return GO_ON;
    int64_t left = time_left(monitor, patience);
    if (patience->has_waited && left == 0)
        return time_out(monitor, until_round);

    if (monitor->has_event_loop)
        set_timer(monitor, until_round);
    struct pollfd front = {.fd = monitor->front_fd, .events = POLLIN};
    int result = monitor->kernel->poll(monitor->kernel->context, &front, 1,
                                       PFL_MAX(PFL_MIN(left, until_round), 0));
    if (result < 0 && result != -EINTR)
        return pfl_fail_kernel(&consumer->failure, result, "cannot wait for events");
    patience->has_waited = true;
    eventfd_t ignored;
    if (result > 0)
        eventfd_read(monitor->wake_fd, &ignored);
    if (!monitor->options.drain_thread)
        pfl_monitor_check_sources(monitor);
    return GO_ON;
}

static int step(struct pfl_monitor *monitor, struct patience *patience)
{
    struct consumer *consumer = &monitor->consumer;
    unsigned requests = monitor->attention ? atomic_exchange(&monitor->attention, 0) : 0;
    if (requests & STOP_WANTED && !consumer->has_finished)
        finish(monitor);
    if (requests & WAKE_WANTED) {
        time_out(monitor, 0);
        return PFL_MONITOR_WOKEN;
    }
    if (consumer->countdown <= 0) {
        consumer->countdown = RECORDS_BETWEEN_LOOKS;
        pfl_monitor_tend(monitor, false);
    }
    if (is_due(consumer)) {
        consumer->countdown--;
        if (pfl_monitor_deliver(monitor))
            return PFL_MONITOR_RECORD;
        /* A flood that a filter rejects must not hold up the caller. */
        bool should_check = ++patience->skipped_count % RECORDS_BETWEEN_LOOKS == 0;
        return should_check && patience->timeout > 0 && time_left(monitor, patience) == 0
                   ? time_out(monitor, 0)
                   : GO_ON;
    }
    if (admit_next_parcel(monitor))
        return GO_ON;
    return consumer->has_finished ? PFL_MONITOR_ENDED : wait_for_work(monitor, patience);
}

static PFL_NOINLINE int go_on(struct pfl_monitor *monitor, int64_t timeout, struct pfl_error *err)
{
    struct consumer *consumer = &monitor->consumer;
    struct patience patience = {.timeout = timeout};
    int status = GO_ON;
    while (status == GO_ON && !consumer->failure.cause)
        status = step(monitor, &patience);
    if (!consumer->failure.cause)
        return status;
    consumer->runs.first = NULL; /* shuts the short cut of take() */
    return pfl_error_copy(err, &consumer->failure);
}

PFL_INLINE int take(struct pfl_monitor *monitor, int64_t timeout, struct pfl_error *err)
{
    struct consumer *consumer = &monitor->consumer;
    if (PFL_LIKELY(--consumer->countdown > 0 && is_due(consumer) &&
                   !atomic_load_explicit(&monitor->attention, memory_order_relaxed) &&
                   pfl_monitor_deliver(monitor)))
        return PFL_MONITOR_RECORD;
    return go_on(monitor, timeout, err);
}

int pfl_monitor_next(struct pfl_monitor *monitor, int64_t timeout, const struct pfl_record **record,
                     struct pfl_error *err)
{
    *record = &monitor->consumer.record;
    return take(monitor, timeout, err);
}

int pfl_monitor_run(struct pfl_monitor *monitor, int64_t timeout, struct pfl_error *err)
{
    const struct pfl_record *record = &monitor->consumer.record;
    struct patience patience = {.timeout = timeout};
    for (;;) {
        int64_t left = timeout > 0 ? time_left(monitor, &patience) : timeout;
        if (timeout > 0 && left == 0)
            return time_out(monitor, 0);
        int status = take(monitor, left, err);
        if (status != PFL_MONITOR_RECORD)
            return status;
        const struct live_event *event = (const struct live_event *)record->event;
        if (record->type != PFL_RECORD_LOST && event && event->registration->options.handler)
            event->registration->options.handler(event->shown.context, record);
    }
}
