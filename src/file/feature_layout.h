/* The layout and the name of each header feature. */
#ifndef PFL_FILE_FEATURE_LAYOUT_H
#define PFL_FILE_FEATURE_LAYOUT_H

#include "codec/wire.h"

#include <perflens/feature.h>

/* Decoding needs wire->arena, and a feature that is zero but for its id and `foreign`. The result
 * borrows from the input. CPU_TOPOLOGY does not say how many CPUs it lists: set cpus.count. */
void pfl_feature_layout(struct wire *wire, struct pfl_feature *feature);

/* For messages: `the header feature "hostname"`, or its number if it has no name. */
struct pfl_feature_title {
    char text[48];
};
struct pfl_feature_title pfl_feature_title(uint32_t id);

#endif
