#include "stream/losses.h"

#include "base/compiler.h"

/* perf gives its own LOST_SAMPLES records no time. */
static bool is_final_tally(const struct pfl_record *record)
{
    return record->sample.time == 0 && record->attr && record->attr->read_format & PFL_FORMAT_LOST;
}

void pfl_loss_count_add(struct pfl_loss_count *count, const struct pfl_record *record)
{
    struct pfl_losses *losses = &count->losses;
    switch (record->type) {
    case PFL_RECORD_LOST:
        count->announced += record->lost.lost;
        break;
    case PFL_RECORD_LOST_SAMPLES:
        if (record->misc & PFL_MISC_LOST_SAMPLES_FILTERED)
            losses->filtered += record->lost.lost;
        else if (is_final_tally(record))
            count->tallied += record->lost.lost;
        else
            losses->by_pmu += record->lost.lost;
        break;
    case PFL_RECORD_COMM:
        if (!count->has_seen_comm && record->attr) {
            losses->command_is_running = record->attr->enable_on_exec && record->attr->task;
            count->command_pid = record->comm.pid;
        }
        count->has_seen_comm = true;
        break;
    case PFL_RECORD_EXIT:
        losses->command_is_running &= record->task.tid != count->command_pid;
        break;
    case PFL_RECORD_THROTTLE:
        losses->throttles++;
        break;
    case PFL_RECORD_AUX:
        losses->cut_aux += (record->aux.flags & (PFL_AUX_TRUNCATED | PFL_AUX_PARTIAL)) != 0;
        break;
    default:
        return;
    }
    /* LOST misses the drops after the last write, and old perf takes no tally. */
    losses->by_ring = PFL_MAX(count->announced, count->tallied);
    losses->lost = losses->by_ring + losses->by_pmu;
}
