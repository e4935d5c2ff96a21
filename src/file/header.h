/* The fixed header of a perf.data, and the sections of a file that it points to. */
#ifndef PFL_FILE_HEADER_H
#define PFL_FILE_HEADER_H

#include "codec/wire.h"

#include <perflens/feature.h>

enum {
    PIPE_HEADER_SIZE = 16,
    OLD_FILE_HEADER_SIZE = 72, /* without features */
    FILE_HEADER_SIZE = 104,
    SECTION_SIZE = 16,
};

/* The pipe format has no end mark, so our writer makes one that other readers pass over. With this
 * as its misc, a HEADER_ATTR record promises a mark, and the final HEADER_FEATURE is that mark.
 * It has only bits that mean nothing to the kernel or to perf. */
enum {
    MISC_END_MARK = 0x0a50,
};

struct file_section {
    uint64_t offset, size;
};

struct file_header {
    uint64_t magic;
    uint64_t size;
    uint64_t attr_entry_size; /* an attr, and the section of its ids */
    struct file_section attrs, data, event_types;
    uint64_t features[PFL_FEATURE_LIMIT / 64];
};

void pfl_section_layout(struct wire *wire, struct file_section *section);
void pfl_file_header_layout(struct wire *wire, struct file_header *header);

/* Decodes bytes that begin with a magic number, and finds their byte order. */
int pfl_file_header_decode(struct file_header *header, bool *swap, struct pfl_bytes bytes,
                           struct pfl_error *err);

/* Whether a HEADER_FEATURE record carries a feature. Only two have no content; any other that is
 * empty ends the list, under the number above the last that its writer knew. */
static inline bool pfl_carries_feature(const struct pfl_header_feature *record)
{
    bool is_mark =
        record->feature == PFL_FEATURE_BRANCH_STACK || record->feature == PFL_FEATURE_STAT;
    return record->feature < PFL_FEATURE_LIMIT && (record->data.size || is_mark);
}

static inline bool pfl_file_header_has(const struct file_header *header, uint32_t feature)
{
    return header->features[feature / 64] >> feature % 64 & 1;
}

#endif
