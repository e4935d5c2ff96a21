/* The selector, with its step inline for the layers that take one for each record. */
#ifndef PFL_SELECT_SELECTOR_H
#define PFL_SELECT_SELECTOR_H

#include "base/error.h"
#include "file/reader.h"
#include "process/history.h"
#include "select/filter.h"
#include "select/weights.h"

struct pfl_selector {
    struct pfl_selected selected;
    bool is_wanted;
    struct pfl_weight own_weight;

    struct pfl_reader *reader;
    const struct pfl_filter *filter; /* NULL if it lets everything pass */
    struct pfl_history *history;     /* NULL in file order */
    struct pfl_weights weights;
    pfl_ranges times;               /* the filter's, with its shares turned into times */
    uint64_t needed_fields;         /* by the filter */
    PFL_VECTOR(bool) has_very_name; /* by the filter's names: an event is called just so */
    PFL_VECTOR(bool) wanted_events; /* by index */
};

/* A step's less usual parts. */
int pfl_selector_judge_sample(struct pfl_selector *selector, struct pfl_error *err);
int pfl_selector_judge_other(struct pfl_selector *selector, struct pfl_error *err);

/* As pfl_selector_next(), but it stops at every record, and sets is_wanted. */
PFL_INLINE int pfl_selector_step(struct pfl_selector *selector, struct pfl_error *err)
{
    struct pfl_selected *selected = &selector->selected;
    int status = pfl_stream_next(&selector->reader->stream, &selected->record, err);
    if (PFL_UNLIKELY(status <= 0))
        return status;
    const struct pfl_record *record = selected->record;
    if (PFL_UNLIKELY(record->type != PFL_RECORD_SAMPLE))
        return pfl_selector_judge_other(selector, err);

    const struct pfl_sample *sample = &record->sample;
    if (selector->history) {
        bool has_tid = sample->fields & PFL_SAMPLE_TID;
        struct thread *thread =
            pfl_history_get_thread(selector->history, has_tid ? sample->pid : PFL_NO_ID,
                                   has_tid ? sample->tid : PFL_NO_ID);
        if (PFL_UNLIKELY(!thread))
            return pfl_fail_memory(err);
        selected->thread = &thread->visible;
    }
    selector->own_weight = (struct pfl_weight){record->event, pfl_sample_period(record)};
    selected->weights = &selector->own_weight;
    selected->weight_count = 1;
    selector->is_wanted = true;
    if (PFL_UNLIKELY(selector->filter || sample->fields & PFL_SAMPLE_READ))
        return pfl_selector_judge_sample(selector, err);
    return 1;
}

/* By the fields that are present, whatever the event. `comm` may be NULL. */
bool pfl_selector_passes(const struct pfl_selector *selector, const struct pfl_sample *sample,
                         const char *comm);
/* Whether the filter lets this event's samples pass. */
bool pfl_selector_wants_event(const struct pfl_selector *selector, const struct pfl_event *event);

#endif
