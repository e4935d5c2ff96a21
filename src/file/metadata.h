/* What a recording says about itself, gathered from its header or from the records of a pipe. */
#ifndef PFL_FILE_METADATA_H
#define PFL_FILE_METADATA_H

#include "file/embedded.h"
#include "stream/damage.h"
#include "stream/events.h"

#include <perflens/feature.h>
#include <perflens/tracepoint.h>

/* Set the first three members, and zero the rest. */
struct pfl_metadata {
    struct pfl_events *events;
    struct pfl_damage *damage;
    bool swap;

    struct pfl_feature *features[PFL_FEATURE_LIMIT];
    PFL_VECTOR(struct pfl_build_id_item) build_ids; /* the items of that feature */
    struct pfl_tracing tracing;                     /* the latest, if a pipe has several */
    bool is_tracing_damaged;
    size_t events_before_tracing;
    size_t end_of_groups;           /* the index after the last event that is in one */
    struct pfl_time_conv time_conv; /* time_mult is 0 until one is known */
    struct pfl_embedded embedded;   /* only the first counts, so it never changes afterwards */
    bool has_met_embedded;
    struct pfl_arena arena;
};

/* Fails with PFL_LIMIT if `size` more bytes, which are at `offset`, would be too much to keep. */
int pfl_metadata_check_room(const struct pfl_metadata *metadata, uint64_t size, uint64_t offset,
                            struct pfl_error *err);

/* `bytes` must live in metadata->arena. A feature that cannot be read is kept as opaque, and noted
 * as damage at `offset`. */
int pfl_metadata_add_feature(struct pfl_metadata *metadata, uint32_t id, struct pfl_bytes bytes,
                             uint64_t offset, struct pfl_error *err);

/* Takes what one of perf's own records has to say, if anything. */
int pfl_metadata_absorb(struct pfl_metadata *metadata, const struct pfl_record *record,
                        struct pfl_error *err);

/* How perf before 3.12 names events: by their config. */
int pfl_metadata_name_by_config(struct pfl_metadata *metadata, const struct pfl_event_type *type,
                                struct pfl_error *err);

/* NULL if it is absent or opaque. */
const struct pfl_feature *pfl_metadata_typed(const struct pfl_metadata *metadata, uint32_t id);

void pfl_metadata_free(struct pfl_metadata *metadata);

#endif
