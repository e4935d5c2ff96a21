/* A recording, and the jitdump of its process 1. */
#include "jobs.h"

void fuzz(struct pfl_bytes input)
{
    write_names_with_file(input, "jit-1.dump");
}
