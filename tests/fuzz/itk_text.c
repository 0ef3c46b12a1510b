/* ITK's text transforms, and the classes that they name. */
#include "harness.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    fuzz_transform(data, size);
    return 0;
}
