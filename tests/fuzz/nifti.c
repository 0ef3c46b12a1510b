/* NIfTI and Analyze, as one file or a pair. */
#include "harness.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    fuzz_image("in.hdr", data, size, NULL);
    return 0;
}
