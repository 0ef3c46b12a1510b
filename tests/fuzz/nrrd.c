/* NRRD: the header, every encoding, and detached data. */
#include "harness.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    fuzz_image("in.nhdr", data, size, NULL);
    return 0;
}
