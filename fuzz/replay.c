/* Stands in for libFuzzer: runs the target once on each file that it is given. */
#include "binary/files.h"
#include "harness.h"

int main(int argc, char **argv)
{
    for (int i = 1; i < argc; i++) {
        struct pfl_buffer input = {0};
        fprintf(stderr, "%s\n", argv[i]);
        REQUIRE(pfl_read_regular_file(argv[i], &input, NULL) == 0);
        LLVMFuzzerTestOneInput((const uint8_t *)input.bytes, input.size);
        pfl_buffer_close(&input, NULL);
    }
    return 0;
}
