/* What the fuzz targets share. docs/fuzzing.md describes them. */
#ifndef FUZZ_HARNESS_H
#define FUZZ_HARNESS_H

#include "base/compiler.h"

#include <perflens/perflens.h>

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Each target defines this. */
void fuzz(struct pfl_bytes input);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

#define REQUIRE(condition) ((condition) ? (void)0 : broken(#condition, __FILE__, __LINE__))
_Noreturn void broken(const char *condition, const char *file, int line);

/* A failure must have a cause and a sentence. Inputs are small, so memory must not run out. */
void require_explained(const struct pfl_error *err);

/* Cuts off what comes before the next "\n--8<--\n", or all that is left. The part is a copy that a
 * sanitizer guards, and lasts to the end of the run; so does the text. */
struct pfl_bytes take_part(struct pfl_bytes *input);
char *take_text(struct pfl_bytes *input);

/* Takes anything. */
FILE *byte_sink(void);
/* Takes no control character but tab and newline. */
FILE *text_sink(void);

/* Reads every byte that a field lends. The context is a uint64_t, which sums up what was seen. */
pfl_visitor digest_field;
void touch_text(const char *text);

#endif
