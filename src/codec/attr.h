/* The layout of an attr, for the records and features that hold one. */
#ifndef PFL_CODEC_ATTR_H
#define PFL_CODEC_ATTR_H

#include "codec/wire.h"

/* The attr takes as many bytes as its own size field says, or `slot` bytes if that is not 0. */
void pfl_attr_layout(struct wire *wire, struct pfl_attr *attr, size_t slot);

#endif
