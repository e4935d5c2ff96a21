#include "stack/sampler.h"

#include "base/options.h"
#include "stack/frames.h"

#include <stdlib.h>

static int prepare(struct pfl_sampler *sampler, struct pfl_reader *reader,
                   const struct pfl_sampler_options *options, struct pfl_error *err)
{
    struct pfl_sampler_options ours;
    int status = pfl_options_copy(&ours, sizeof ours, options, err);
    if (status < 0)
        return status;
    if (reader->options.order != PFL_ORDER_TIME)
        return pfl_fail(err, PFL_INVALID, "a sampler needs a reader in time order");

    sampler->gives_other_records = ours.gives_other_records;
    sampler->selector = pfl_selector_open(reader, ours.filter, err);
    if (!sampler->selector)
        return -1;
    return pfl_resolver_init(&sampler->resolver, reader, sampler->selector->history, ours.names,
                             err);
}

struct pfl_sampler *pfl_sampler_open(struct pfl_reader *reader,
                                     const struct pfl_sampler_options *options,
                                     struct pfl_error *err)
{
    struct pfl_sampler *sampler = calloc(1, sizeof *sampler);
    if ((sampler ? prepare(sampler, reader, options, err) : pfl_fail_memory(err)) == 0)
        return sampler;
    pfl_sampler_close(sampler);
    return NULL;
}

void pfl_sampler_close(struct pfl_sampler *sampler)
{
    if (!sampler)
        return;
    pfl_resolver_free(&sampler->resolver);
    pfl_selector_close(sampler->selector);
    pfl_deferred_free(&sampler->deferred);
    free(sampler);
}

static PFL_NOINLINE int take_deferred(struct pfl_sampler *sampler, struct pfl_error *err)
{
    struct pfl_history *history = sampler->selector->history;
    bool is_completed;
    sampler->sample = pfl_deferred_take(&sampler->deferred, &is_completed);
    sampler->resolver.user_chain =
        is_completed ? &sampler->selector->selected.record->deferred.callchain : NULL;

    const struct pfl_thread *then = sampler->sample->thread;
    const struct pfl_thread *now = pfl_history_thread(history, then->pid, then->tid);
    if (!now)
        return pfl_fail_memory(err);
    sampler->resolver.process = pfl_history_process(history, now);
    return 1;
}

static int advance(struct pfl_sampler *sampler, struct pfl_error *err)
{
    struct pfl_selector *selector = sampler->selector;
    const struct pfl_selected *selected = &selector->selected;
    while (PFL_LIKELY(!sampler->deferred.ready)) {
        int status = pfl_selector_step(selector, err);
        if (PFL_UNLIKELY(status <= 0)) {
            /* The reader repeats its verdict once those that waited are gone. */
            if (status == 0 || pfl_is_damage(status))
                pfl_deferred_release_all(&sampler->deferred);
            if (!sampler->deferred.ready)
                return status;
        } else if (PFL_UNLIKELY(selected->record->type != PFL_RECORD_SAMPLE)) {
            uint32_t type = selected->record->type;
            if (sampler->observe)
                sampler->observe(sampler->observer, selector->history, selected->record);
            if (type == PFL_RECORD_CALLCHAIN_DEFERRED || type == PFL_RECORD_EXIT)
                pfl_deferred_release(&sampler->deferred, selected->record);
            if (sampler->gives_every_record ||
                (sampler->gives_other_records && selector->is_wanted)) {
                sampler->sample = selected;
                return 1;
            }
        } else if ((!selector->is_wanted || !selected->weight_count) &&
                   !sampler->gives_every_record) {
            continue;
        } else if (PFL_UNLIKELY(pfl_chain_is_deferred(&selected->record->sample.callchain))) {
            if (pfl_deferred_hold(&sampler->deferred, selected, err) < 0)
                return PFL_NO_MEMORY;
        } else {
            sampler->sample = selected;
            sampler->resolver.process = pfl_history_process(selector->history, selected->thread);
            sampler->resolver.user_chain = NULL;
            return 1;
        }
    }
    return take_deferred(sampler, err);
}

int pfl_sampler_next(struct pfl_sampler *sampler, const struct pfl_selected **sample,
                     struct pfl_error *err)
{
    int status = advance(sampler, err);
    *sample = sampler->sample;
    if (PFL_LIKELY(status > 0))
        sampler->resolver.record = sampler->sample->record;
    return status;
}

struct pfl_frame pfl_sampler_frame(struct pfl_sampler *sampler)
{
    return pfl_sampled_frame(&sampler->resolver);
}

const struct pfl_stack *pfl_sampler_stack(struct pfl_sampler *sampler, struct pfl_error *err)
{
    return pfl_resolver_walk(&sampler->resolver, err);
}

struct pfl_resolver *pfl_sampler_resolver(struct pfl_sampler *sampler)
{
    return &sampler->resolver;
}
