/* A whole image file of any format, which its content tells. */
#include "harness.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    fuzz_image("in", data, size, NULL);
    return 0;
}
