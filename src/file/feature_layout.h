/* The layout of each header feature. */
#ifndef PFL_FILE_FEATURE_LAYOUT_H
#define PFL_FILE_FEATURE_LAYOUT_H

#include "codec/wire.h"

#include <perflens/feature.h>

/* Decoding needs wire->arena, and a feature that is zero but for its id and `foreign`. The result
 * borrows from the input. CPU_TOPOLOGY does not say how many CPUs it lists: set cpus.count. */
void pfl_feature_layout(struct wire *wire, struct pfl_feature *feature);

#endif
