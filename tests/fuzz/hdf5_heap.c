/* The heap of strings in an HDF5 file. The input starts with a reference into the rest. */
#include "harness.h"

#include "io/transforms/itk/hdf5_heap.h"

#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    fuzz_save("in", data, size);
    vw_stream *stream;
    require(vw_stream_open("in", &stream, NULL) == VW_OK);
    char text[128];
    memset(text, 'x', sizeof text);
    if (vw_hdf5_heap_string(stream, 0, text, sizeof text))
        require(memchr(text, '\0', sizeof text));
    vw_stream_close(stream);
    return 0;
}
