/* OME's description of a TIFF, and its XML. */
#include "harness.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    fuzz_description(data, size);
    return 0;
}
