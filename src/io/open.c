/* Opening what a path names: a file, a folder of slices or a URL. A folder opens its slices with
 * the reader, so this choice lies above both. */
#include "io/reader.h"
#include "io/registry.h"

#include <string.h>

vw_status vw_reader_open(const char *path, const vw_read_options *options, vw_reader **reader,
                         vw_error *err)
{
    if (!path || !reader)
        return vw_fail(err, VW_EINVAL, "the path or the reader is NULL");
    *reader = NULL;
    vw_read_options ours;
    VW_TRY(vw_options_read(&ours, sizeof ours, options, "vw_read_options", err));
    static const char zeros[sizeof ours.reserved_bytes];
    if (memcmp(ours.reserved_bytes, zeros, sizeof zeros) != 0)
        return vw_fail_newer_option(err, "vw_read_options");
    if (vw_is_zarr_url(path))
        return vw_name_file("", path, vw_refuse_external(path, err), err);
    const vw_format *format = !ours.raw && vw_is_folder(path) ? &vw_format_folder : NULL;
    return vw_reader_open_as(path, format, &ours, reader, err);
}

vw_status vw_read(const char *path, const vw_read_options *options, vw_image *image, vw_error *err)
{
    if (!image)
        return vw_fail(err, VW_EINVAL, "the image is NULL");
    *image = (vw_image){0};
    vw_reader *reader;
    VW_TRY(vw_reader_open(path, options, &reader, err));
    vw_status status = vw_name_file("", path, vw_image_alloc(&reader->info, image, err), err);
    if (status == VW_OK)
        status =
            vw_reader_read(reader, &(vw_part){vw_box_of_image(&image->info), image->buffer}, err);
    if (status != VW_OK)
        vw_image_free(image);
    vw_reader_close(reader);
    return status;
}
