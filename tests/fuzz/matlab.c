/* ITK's transforms in the format of MATLAB 4. */
#include "harness.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    fuzz_transform(data, size);
    return 0;
}
