/* One run of pfl_rewrite(), as its parts see it. */
#ifndef PFL_RECORDING_REWRITER_H
#define PFL_RECORDING_REWRITER_H

#include "base/buffer.h"
#include "recording/cut.h"
#include "recording/embedder.h"
#include "stack/deferred.h"

#include <perflens/rewrite.h>

struct pfl_rewriter {
    struct pfl_rewrite_options options;
    struct pfl_reader *reader;
    struct pfl_selector *selector;
    struct pfl_writer *writer;
    bool keeps_rounds; /* records go in file order; otherwise in time order, in new rounds */
    size_t round_size;
    size_t event_count;                            /* that the writer has */
    size_t whole_counts[PFL_FEATURE_BUILD_ID + 1]; /* by feature: see follow_feature() */
    struct pfl_cut cut;

    /* For records that change. */
    struct pfl_buffer encoded;
    PFL_VECTOR(uint8_t) raw;

    /* For embedded symbols. The embedder has a resolver only if they are asked for. */
    struct pfl_resolver resolver;
    struct pfl_embedder embedder;

    /* For perf 6.1. */
    struct pfl_table dropped_types;
    uint64_t trimmed_count, joined_count;
    struct pfl_deferred deferred;
    size_t waiting_count;
    PFL_VECTOR(uint64_t) chain;
};

/* rewrite_header.c */

PFL_PRINTF(2, 3)
void pfl_rewriter_notice(const struct pfl_rewriter *rewriter, const char *format, ...);
/* Blames a failure to convert on what is being converted, and not on the caller or on damage.
 * `cause` is PFL_UNSUPPORTED where `compatible` would drop the thing, and else PFL_LIMIT. */
int pfl_rewriter_refuse(int status, enum pfl_cause cause, struct pfl_error *err);

/* These hand the writer the events that it lacks, one feature, and all the features. */
int pfl_rewriter_carry_events(struct pfl_rewriter *rewriter, struct pfl_error *err);
int pfl_rewriter_carry_feature(struct pfl_rewriter *rewriter, uint32_t id, struct pfl_error *err);
int pfl_rewriter_carry_features(struct pfl_rewriter *rewriter, struct pfl_error *err);

/* rewrite_records.c */

static inline int pfl_rewriter_emit(struct pfl_rewriter *rewriter, struct pfl_bytes bytes,
                                    struct pfl_error *err)
{
    rewriter->round_size += bytes.size;
    return pfl_writer_add_encoded(rewriter->writer, bytes.data, bytes.size, err);
}

/* Writes the selector's record, which may have to change for any reason. */
int pfl_rewriter_convert(struct pfl_rewriter *rewriter, struct pfl_error *err);
/* Writes what still waits, and tells what was dropped. */
int pfl_rewriter_end_records(struct pfl_rewriter *rewriter, struct pfl_error *err);

/* rewrite_symbols.c */

int pfl_rewriter_begin_embedding(struct pfl_rewriter *rewriter, struct pfl_error *err);
/* Gives the writer the section, and tells what could not be had. */
int pfl_rewriter_end_embedding(struct pfl_rewriter *rewriter, struct pfl_error *err);

/* compatible.c */

bool pfl_is_compatible_type(uint32_t type);
/* These remove what perf 6.1 rejects, and say whether there was any. */
bool pfl_trim_attr(struct pfl_attr *attr);
bool pfl_trim_sample(struct pfl_record *record);

#endif
