#include "recording/cut.h"

#include "stack/deferred.h"

#include <stdlib.h>

struct awaited_chain {
    uint32_t key; /* a tid */
    uint64_t cookie;
};

struct pfl_cut pfl_cut_of(const struct pfl_selector *selector)
{
    struct pfl_cut cut = {selector, .last_time = selector->times.count ? 0 : UINT64_MAX};
    for (size_t i = 0; i < selector->times.count; i++)
        cut.last_time = PFL_MAX(cut.last_time, selector->times.items[i].last);
    return cut;
}

void pfl_cut_free(struct pfl_cut *cut)
{
    pfl_table_free(&cut->cookies);
    pfl_weights_free(&cut->kept);
    free(cut->values.items);
}

static int keep_sample(struct pfl_cut *cut, const struct pfl_sample *sample, struct pfl_error *err)
{
    const struct pfl_array *chain = &sample->callchain;
    if (!pfl_chain_is_deferred(chain))
        return 1;
    struct awaited_chain *awaited =
        PFL_TABLE_GET(&cut->cookies, struct awaited_chain, &sample->tid);
    if (!awaited)
        return pfl_fail_memory(err);
    awaited->cookie = pfl_number_at(chain, chain->count - 1);
    /* Its user part is named by the mappings of the time at which that arrives. */
    cut->last_time = UINT64_MAX;
    return 1;
}

static bool is_awaited(const struct pfl_cut *cut, const struct pfl_record *record)
{
    const struct awaited_chain *awaited =
        PFL_TABLE_FIND(&cut->cookies, struct awaited_chain, &record->sample.tid);
    return awaited && awaited->cookie == record->deferred.cookie;
}

int pfl_cut_keeps(struct pfl_cut *cut, struct pfl_error *err)
{
    const struct pfl_record *record = cut->selector->selected.record;
    bool is_wanted = cut->selector->is_wanted;
    switch (record->type) {
    case PFL_RECORD_SAMPLE:
        return is_wanted ? keep_sample(cut, &record->sample, err) : 0;
    case PFL_RECORD_CALLCHAIN_DEFERRED:
        return is_awaited(cut, record);

    /* Any process may yet turn out to be the ancestor of a wanted one. */
    case PFL_RECORD_MMAP:
    case PFL_RECORD_MMAP2:
    case PFL_RECORD_COMM:
    case PFL_RECORD_FORK:
    case PFL_RECORD_NAMESPACES:
    case PFL_RECORD_KSYMBOL:
    case PFL_RECORD_BPF_EVENT:
    case PFL_RECORD_CGROUP:
    case PFL_RECORD_TEXT_POKE:
        return cut->has_traces || record->sample.time <= cut->last_time ||
               record->sample.time == UINT64_MAX;

    /* Nothing tells whose records were lost. The command's exit tells that a pipe is whole. */
    case PFL_RECORD_LOST:
    case PFL_RECORD_LOST_SAMPLES:
    case PFL_RECORD_EXIT:
        return 1;

    /* Only a decoder could cut a trace, and it needs all the sideband. */
    case PFL_RECORD_AUXTRACE_INFO:
        cut->has_traces = true;
        return 1;
    default:
        return is_wanted || cut->has_traces || !pfl_is_kernel_type(record->type);
    }
}

int pfl_cut_recount(struct pfl_cut *cut, struct pfl_read *read, struct pfl_error *err)
{
    const struct pfl_selected *selected = &cut->selector->selected;
    struct pfl_read_value *values = &read->single;
    if (selected->record->attr->read_format & PFL_FORMAT_GROUP) {
        if (!PFL_VECTOR_RESERVE(&cut->values, read->group.count))
            return pfl_fail_memory(err);
        values = cut->values.items;
        read->group = (struct pfl_array){.data = values, .count = read->group.count};
    }
    return pfl_weights_write(&cut->kept, &cut->selector->reader->stream.events, selected, values,
                             err);
}
