/* Whole PNG and TIFF files, for what voxwarp makes of their libraries' answers. */
#include "harness.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    fuzz_image("in", data, size, NULL);
    return 0;
}
