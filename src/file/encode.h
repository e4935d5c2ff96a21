/* Records and features into a buffer that grows to hold them, in native byte order. Each is added
 * to what the buffer holds, which a failure leaves as it was. */
#ifndef PFL_FILE_ENCODE_H
#define PFL_FILE_ENCODE_H

#include "base/buffer.h"

#include <perflens/feature.h>

int pfl_encode_record(struct pfl_buffer *buffer, const struct pfl_record *record,
                      struct pfl_error *err);
int pfl_encode_feature(struct pfl_buffer *buffer, const struct pfl_feature *feature,
                       struct pfl_error *err);

/* Anything else that has a layout. `title` names it in an error. */
struct wire;
typedef void pfl_layout(struct wire *wire, void *value);
int pfl_encode_layout(struct pfl_buffer *buffer, pfl_layout *layout, void *value, const char *title,
                      struct pfl_error *err);

#endif
