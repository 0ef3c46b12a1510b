/* MGH and MGZ, whose tags must also survive being written again. */
#include "harness.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    fuzz_image("in", data, size, NULL);
    vw_reader *reader;
    if (vw_reader_open("in", NULL, &reader, NULL) != VW_OK)
        return 0;
    const vw_write_options options = {sizeof options, .source = vw_reader_metadata(reader)};
    vw_writer *writer;
    vw_error err;
    if (fuzz_succeeded(vw_writer_open("out.mgh", vw_reader_info(reader), &options, &writer, &err),
                       "out.mgh", &err))
        vw_writer_close(writer);
    vw_reader_close(reader);
    return 0;
}
