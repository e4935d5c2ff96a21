/* A recording, and the perf map of its process 1. */
#include "jobs.h"

void fuzz(struct pfl_bytes input)
{
    write_names_with_file(input, "tmp/perf-1.map");
}
