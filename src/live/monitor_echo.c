/* One occurrence, recorded twice.
 *
 * Two descriptors of an event cover the same task while a filter is being changed, and when a
 * thread that we attach to turns out to have inherited the event. No moment divides their records,
 * since each takes its own time stamp. But Linux walks a CPU's events from the newest to the
 * oldest, so an echo directly follows the newer descriptor's record, with the same contents. */
#include "base/clock.h"
#include "live/monitor.h"

/* After this long, the same tid may be another thread. */
static const uint64_t longest_echo = PFL_NS_PER_SECOND;

/* The scheduler's tracepoints also reach the events of the task that they are about. */
static bool reaches_other_tasks(const struct live_event *event)
{
    const struct pfl_tracepoint *tracepoint = event->shown.event.tracepoint;
    return tracepoint && strcmp(tracepoint->system, "sched") == 0;
}

static void silence(struct pfl_monitor *monitor, struct descriptor *descriptor)
{
    pthread_mutex_lock(&monitor->lock);
    descriptor->is_redundant = true;
    if (descriptor->fd >= 0)
        monitor->kernel->control(monitor->kernel->context, descriptor->fd, PFL_CONTROL_DISABLE, 0);
    pthread_mutex_unlock(&monitor->lock);
}

bool pfl_is_echo(struct pfl_monitor *monitor, struct descriptor *descriptor)
{
    if (descriptor->is_redundant)
        return true;
    const struct pfl_record *record = &monitor->consumer.record;
    const struct pfl_sample *sample = &record->sample;
    struct echo last = *descriptor->echo;
    struct echo this = {
        .descriptor = descriptor,
        .opening_serial = descriptor->opening->serial,
        .id = descriptor->id,
        .time = sample->time,
        .tid = sample->tid,
        .fingerprint = record->type ^ pfl_hash(sample->raw.data, sample->raw.size),
    };
    *descriptor->echo = descriptor->may_be_echoed ? this : (struct echo){0};

    /* The kernel counts ids up. */
    if (last.id <= this.id || last.tid != this.tid || last.fingerprint != this.fingerprint ||
        this.time - last.time > longest_echo)
        return false;
    /* Whatever inherits the newer one from now on inherits this one too. */
    if (last.opening_serial == this.opening_serial && last.descriptor->is_late &&
        !reaches_other_tasks(descriptor->event))
        silence(monitor, last.descriptor);
    return true;
}
