/* npy, as an image, a field and a list of matrices. */
#include "harness.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    fuzz_image("in.npy", data, size, NULL);
    fuzz_image("in.npy", data, size, "tczyx");
    fuzz_transform(data, size);
    return 0;
}
