/* A recording with copies of stacks, and the binary that it calls /program. */
#include "jobs.h"

void fuzz(struct pfl_bytes input)
{
    write_names_with_file(input, "program");
}
