/* Rewriting: the records that cannot simply be copied. */
#include "file/encode.h"
#include "recording/rewriter.h"

#include <perflens/tracepoint.h>

#include <inttypes.h>

struct dropped_type {
    uint32_t key;
    uint64_t count;
};

static int drop(struct pfl_rewriter *rewriter, uint32_t type, struct pfl_error *err)
{
    struct dropped_type *dropped =
        PFL_TABLE_GET(&rewriter->dropped_types, struct dropped_type, &type);
    if (!dropped)
        return pfl_fail_memory(err);
    dropped->count++;
    return 0;
}

/* Gives a record new bytes, from its fields. They last until the next call. */
static int encode(struct pfl_rewriter *rewriter, struct pfl_record *record, struct pfl_error *err)
{
    struct pfl_buffer *encoded = &rewriter->encoded;
    encoded->size = 0;
    int status = pfl_encode_record(encoded, record, err);
    record->bytes = pfl_buffer_bytes(encoded);
    record->foreign = false;
    return pfl_rewriter_refuse(status, PFL_LIMIT, err);
}

static int swap_raw(struct pfl_rewriter *rewriter, struct pfl_record *record, struct pfl_error *err)
{
    struct pfl_bytes raw = record->sample.raw;
    if (record->type != PFL_RECORD_SAMPLE || pfl_all_zero(raw.data, raw.size))
        return 0;
    if (!PFL_VECTOR_RESERVE(&rewriter->raw, raw.size))
        return pfl_fail_memory(err);
    record->sample.raw.data = rewriter->raw.items;

    const struct pfl_tracepoint *format = record->event->tracepoint;
    int status = format ? pfl_tracepoint_swap(format, raw, rewriter->raw.items, err)
                        : pfl_fail(err, PFL_UNSUPPORTED,
                                   "the RAW data of %s cannot change byte order, because its "
                                   "layout is not known",
                                   record->event->name);
    if (status == 0 || !rewriter->options.compatible)
        return pfl_rewriter_refuse(status, PFL_UNSUPPORTED, err);
    memset(rewriter->raw.items, 0, raw.size);
    rewriter->trimmed_count++;
    return 0;
}

/* Whether it changed the record. */
static bool trim(struct pfl_record *record)
{
    bool is_trimmed = record->type == PFL_RECORD_SAMPLE && pfl_trim_sample(record);
    if (!record->foreign || pfl_all_zero(record->unknown.data, record->unknown.size))
        return is_trimmed;
    record->unknown.size = 0;
    return true;
}

/* Writes a sample with `user_part`, or nothing, in place of its deferred marker and cookie. */
static int emit_joined(struct pfl_rewriter *rewriter, struct pfl_record record,
                       const struct pfl_array *user_part, struct pfl_error *err)
{
    struct pfl_array *chain = &record.sample.callchain;
    size_t count = 0, user_count = user_part ? user_part->count : 0;
    if (!PFL_VECTOR_RESERVE(&rewriter->chain, chain->count + user_count))
        return pfl_fail_memory(err);
    uint64_t *joined = rewriter->chain.items;
    for (size_t i = 0; i + 2 < chain->count; i++)
        joined[count++] = pfl_number_at(chain, i);
    if (user_count)
        joined[count++] = PFL_CONTEXT_USER;
    size_t room = chain->count + (UINT16_MAX - record.bytes.size) / sizeof *joined;
    for (size_t i = 0; i < user_count && count < room; i++)
        joined[count++] = pfl_number_at(user_part, i);

    *chain = (struct pfl_array){.data = joined, .count = (uint32_t)count};
    rewriter->joined_count++;
    int status = encode(rewriter, &record, err);
    return status < 0 ? status : pfl_rewriter_emit(rewriter, record.bytes, err);
}

static int emit_released(struct pfl_rewriter *rewriter, struct pfl_error *err)
{
    int status = 0;
    for (; status == 0 && rewriter->deferred.ready; rewriter->waiting_count--) {
        bool is_completed;
        const struct pfl_selected *sample = pfl_deferred_take(&rewriter->deferred, &is_completed);
        const struct pfl_record *latest = rewriter->selector->selected.record;
        status = emit_joined(rewriter, *sample->record,
                             is_completed ? &latest->deferred.callchain : NULL, err);
    }
    return status;
}

/* perf 6.1 drops a chain with the deferred marker, so a sample waits here for its user part. */
static int emit_compatible(struct pfl_rewriter *rewriter, const struct pfl_record *record,
                           struct pfl_error *err)
{
    struct pfl_selected selected = rewriter->selector->selected;
    selected.record = record;
    if (record->type != PFL_RECORD_SAMPLE || !pfl_chain_is_deferred(&record->sample.callchain))
        return pfl_rewriter_emit(rewriter, record->bytes, err);
    if (!selected.thread)
        return emit_joined(rewriter, *record, NULL, err);
    rewriter->waiting_count++;
    int status = pfl_deferred_hold(&rewriter->deferred, &selected, err);
    return status < 0 ? status : emit_released(rewriter, err);
}

static int convert(struct pfl_rewriter *rewriter, struct pfl_record record, bool is_unwound,
                   struct pfl_error *err)
{
    bool is_recounted = rewriter->selector->filter && record.sample.fields & PFL_SAMPLE_READ;
    bool is_trimmed = rewriter->options.compatible && trim(&record);
    rewriter->trimmed_count += is_trimmed;
    int status = is_recounted ? pfl_cut_recount(&rewriter->cut, &record.sample.read, err) : 0;
    if (status == 0 && record.foreign)
        status = swap_raw(rewriter, &record, err);
    if (status == 0 && (is_recounted || is_trimmed || is_unwound || record.foreign))
        status = encode(rewriter, &record, err);
    if (status < 0)
        return status;
    return rewriter->options.compatible ? emit_compatible(rewriter, &record, err)
                                        : pfl_rewriter_emit(rewriter, record.bytes, err);
}

int pfl_rewriter_convert(struct pfl_rewriter *rewriter, struct pfl_error *err)
{
    const struct pfl_record *record = rewriter->selector->selected.record;
    struct pfl_record changed = *record;
    int is_unwound = rewriter->options.embeds_symbols
                         ? pfl_embedder_change(&rewriter->embedder, &changed, err)
                         : 0;
    if (is_unwound < 0)
        return is_unwound;
    bool is_user_part = record->type == PFL_RECORD_CALLCHAIN_DEFERRED;
    if (rewriter->waiting_count && (is_user_part || record->type == PFL_RECORD_EXIT)) {
        pfl_deferred_release(&rewriter->deferred, record);
        int status = emit_released(rewriter, err);
        if (status < 0)
            return status;
    }
    if (rewriter->options.compatible && !pfl_is_compatible_type(record->type))
        return drop(rewriter, record->type, err);
    return convert(rewriter, changed, is_unwound, err);
}

int pfl_rewriter_end_records(struct pfl_rewriter *rewriter, struct pfl_error *err)
{
    pfl_deferred_release_all(&rewriter->deferred);
    int status = emit_released(rewriter, err);

    for (size_t i = 0; i < rewriter->dropped_types.count; i++) {
        const struct dropped_type *type =
            PFL_TABLE_AT(&rewriter->dropped_types, struct dropped_type, i);
        const char *name = pfl_record_type_name(type->key);
        pfl_rewriter_notice(rewriter, "dropped %" PRIu64 " record%s of type %" PRIu32 " (%s)",
                            type->count, type->count == 1 ? "" : "s", type->key,
                            name ? name : "unknown");
    }
    if (rewriter->trimmed_count)
        pfl_rewriter_notice(rewriter,
                            "dropped branch counters, SIMD registers or bytes of unknown layout "
                            "from %" PRIu64 " of the records",
                            rewriter->trimmed_count);
    if (rewriter->joined_count)
        pfl_rewriter_notice(rewriter,
                            "moved the deferred call chains into %" PRIu64 " of the samples",
                            rewriter->joined_count);
    return status;
}
