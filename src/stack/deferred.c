#include "stack/deferred.h"

#include "base/error.h"
#include "codec/record.h"

#include <stdlib.h>

struct pfl_waiting_sample {
    struct pfl_waiting_sample *next;
    bool is_completed;
    struct pfl_thread thread;
    const struct pfl_event *event;
    uint64_t file_offset;
    bool foreign;
    size_t size, weight_count;
    struct pfl_weight weights[]; /* followed by the record's bytes */
};

/* A thread has one cookie for each entry into the kernel. */
struct waiting_thread {
    uint32_t key; /* its tid */
    uint64_t cookie;
    struct pfl_waiting_sample *first, *last;
};

static void release(struct pfl_deferred *deferred, struct waiting_thread *thread, bool is_completed)
{
    if (!thread || !thread->first)
        return;
    for (struct pfl_waiting_sample *sample = thread->first; sample; sample = sample->next)
        sample->is_completed = is_completed;
    *(deferred->ready ? &deferred->last_ready->next : &deferred->ready) = thread->first;
    deferred->last_ready = thread->last;
    thread->first = NULL;
}

int pfl_deferred_hold(struct pfl_deferred *deferred, const struct pfl_selected *sample,
                      struct pfl_error *err)
{
    const struct pfl_record *record = sample->record;
    const struct pfl_array *chain = &record->sample.callchain;
    size_t weights_size = sample->weight_count * sizeof *sample->weights;
    struct waiting_thread *thread =
        PFL_TABLE_GET(&deferred->threads, struct waiting_thread, &record->sample.tid);
    struct pfl_waiting_sample *copy =
        thread ? malloc(sizeof *copy + weights_size + record->bytes.size) : NULL;
    if (!copy)
        return pfl_fail_memory(err);
    *copy = (struct pfl_waiting_sample){
        .thread = *sample->thread,
        .event = record->event,
        .file_offset = record->file_offset,
        .foreign = record->foreign,
        .size = record->bytes.size,
        .weight_count = sample->weight_count,
    };
    memcpy(copy->weights, sample->weights, weights_size);
    memcpy(copy->weights + copy->weight_count, record->bytes.data, copy->size);

    uint64_t cookie = pfl_number_at(chain, chain->count - 1);
    if (cookie != thread->cookie)
        release(deferred, thread, false);
    thread->cookie = cookie;
    *(thread->first ? &thread->last->next : &thread->first) = copy;
    thread->last = copy;
    return 0;
}

void pfl_deferred_release(struct pfl_deferred *deferred, const struct pfl_record *record)
{
    bool is_exit = record->type == PFL_RECORD_EXIT;
    const uint32_t *tid = is_exit ? &record->task.tid : &record->sample.tid;
    struct waiting_thread *thread = PFL_TABLE_FIND(&deferred->threads, struct waiting_thread, tid);
    if (thread && (is_exit || thread->cookie == record->deferred.cookie))
        release(deferred, thread, !is_exit);
}

void pfl_deferred_release_all(struct pfl_deferred *deferred)
{
    for (size_t i = 0; i < deferred->threads.count; i++)
        release(deferred, PFL_TABLE_AT(&deferred->threads, struct waiting_thread, i), false);
}

const struct pfl_selected *pfl_deferred_take(struct pfl_deferred *deferred, bool *is_completed)
{
    struct pfl_waiting_sample *sample = deferred->ready;
    free(deferred->lent);
    deferred->lent = sample;
    deferred->ready = sample->next;
    *is_completed = sample->is_completed;

    /* These bytes have been decoded before, so this cannot fail. */
    pfl_record_decode_whole(&deferred->record, &sample->event->attr, sample->foreign,
                            (const uint8_t *)(sample->weights + sample->weight_count), sample->size,
                            NULL);
    deferred->record.event = sample->event;
    deferred->record.file_offset = sample->file_offset;
    deferred->selected = (struct pfl_selected){&deferred->record, &sample->thread, sample->weights,
                                               sample->weight_count};
    return &deferred->selected;
}

void pfl_deferred_free(struct pfl_deferred *deferred)
{
    pfl_deferred_release_all(deferred);
    while (deferred->ready) {
        struct pfl_waiting_sample *next = deferred->ready->next;
        free(deferred->ready);
        deferred->ready = next;
    }
    free(deferred->lent);
    pfl_table_free(&deferred->threads);
}
