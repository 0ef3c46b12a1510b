/* GeoTIFF's tags, GDAL's XML, and the files beside a TIFF. What is read must also be written. */
#include "harness.h"

#include <string.h>

static void write_as_tiff(const char *path, const vw_image *image, const vw_metadata *metadata)
{
    const vw_write_options options = {sizeof options, .like = metadata, .source = metadata};
    vw_error err;
    if (!fuzz_succeeded(vw_write(path, image, &options, &err), path, &err))
        return;
    vw_reader *back;
    if (vw_reader_open(path, NULL, &back, &err) != VW_OK)
        fuzz_fail("what was written cannot be read:", err.message);
    require(vw_metadata_check_same_crs(metadata, vw_reader_metadata(back), NULL) == VW_OK);
    vw_reader_close(back);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    fuzz_image("in", data, size, NULL);
    vw_reader *reader;
    if (vw_reader_open("in", NULL, &reader, NULL) != VW_OK)
        return 0;
    /* One pixel of each band is enough to carry the header. */
    vw_image_info info = *vw_reader_info(reader);
    info.grid.size[VW_X] = info.grid.size[VW_Y] = info.grid.size[VW_Z] = info.frames = 1;
    vw_image image;
    int64_t bytes;
    require(vw_image_bytes(&info, &bytes, NULL) == VW_OK);
    require(vw_image_alloc(&info, &image, NULL) == VW_OK);
    memset(image.buffer.data, 0, (size_t)bytes);
    write_as_tiff("map.tif", &image, vw_reader_metadata(reader));
    write_as_tiff("stack.ome.tif", &image, vw_reader_metadata(reader));
    vw_image_free(&image);
    vw_reader_close(reader);
    return 0;
}
