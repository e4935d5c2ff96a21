#include "profile/totals.h"

static bool has(unsigned keys, enum pfl_sort_key key)
{
    return keys >> key & 1;
}

static struct total_key key_of_row(const struct pfl_profile *profile,
                                   const struct pfl_profile_row *row, unsigned keys)
{
    const struct pfl_profile_thread *thread = pfl_thread_at(profile, row->thread);
    return (struct total_key){
        .event = row->event,
        .host = has(keys, PFL_SORT_HOST) ? thread->host : NULL,
        .comm = has(keys, PFL_SORT_COMM) ? thread->comm : NULL,
        .pid = has(keys, PFL_SORT_PID) ? thread->pid : 0,
        .tid = has(keys, PFL_SORT_TID) ? thread->tid : 0,
        .cpu = has(keys, PFL_SORT_CPU) ? row->cpu : 0,
    };
}

static struct pfl_total *total_for(struct pfl_table *totals, const struct pfl_profile *profile,
                                   struct total_key key, const struct pfl_profile_frame *frame,
                                   bool as_inlined, unsigned keys)
{
    const struct pfl_function *function =
        pfl_function_at(profile, as_inlined ? frame->function : frame->symbol);
    bool by_symbol = has(keys, PFL_SORT_SYMBOL), by_line = has(keys, PFL_SORT_SRCLINE);
    bool by_function = by_symbol || (by_line && !frame->file);
    if (by_function || has(keys, PFL_SORT_DSO)) {
        key.module_name = function->module_name;
        key.is_kernel = pfl_is_kernel_code_at(profile, frame);
    }
    key.symbol = by_function ? function->name : NULL;
    key.file = by_line ? frame->file : NULL;
    key.line = by_line ? frame->line : 0;
    key.offset = by_function && !function->name ? frame->offset : 0;

    size_t known = totals->count;
    struct pfl_total *total = PFL_TABLE_GET(totals, struct pfl_total, &key);
    if (total)
        total->is_inlined = by_symbol && as_inlined && (total->is_inlined || totals->count > known);
    return total;
}

static void add_to_total(struct pfl_total *total, const struct pfl_profile_row *row, size_t index)
{
    if (total->last_row == index + 1)
        return;
    total->last_row = index + 1;
    total->total_samples += row->samples;
    total->total_period += row->period;
}

bool pfl_totals_add_up(struct pfl_table *totals, const struct pfl_profile *profile, unsigned keys,
                       bool children)
{
    for (size_t i = 0; i < profile->rows.count; i++) {
        const struct pfl_profile_row *row = pfl_row_at(profile, i);
        struct total_key key = key_of_row(profile, row, keys);
        struct pfl_total *total =
            total_for(totals, profile, key, pfl_frame_at(profile, row->frame), false, keys);
        if (!total)
            return false;
        total->samples += row->samples;
        total->period += row->period;
        if (!children)
            continue;

        add_to_total(total, row, i);
        for (uint32_t at = row->stack; at != PFL_NO_INDEX; at = pfl_stack_at(profile, at)->caller) {
            const struct pfl_profile_frame *frame =
                pfl_frame_at(profile, pfl_stack_at(profile, at)->frame);
            if (frame->cut && !has(keys, PFL_SORT_SYMBOL))
                continue;
            total = total_for(totals, profile, key, frame, frame->is_inlined, keys);
            if (!total)
                return false;
            add_to_total(total, row, i);
        }
    }
    return true;
}
