/* Images, as the public API has them. */
#include "core/error.h"
#include "core/system.h"
#include "core/view.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

const char *vw_version(void)
{
    return VW_VERSION;
}

vw_box vw_box_of_image(const vw_image_info *info)
{
    vw_box box = {.size = {1, 1, 1, vw_max(info->frames, 1)}};
    for (int a = 0; a < info->grid.ndim && a < 3; a++)
        box.size[a] = info->grid.size[a];
    return box;
}

vw_status vw_image_bytes(const vw_image_info *info, int64_t *bytes, vw_error *err)
{
    if (!info || !bytes)
        return vw_fail(err, VW_EINVAL, "the image is NULL");
    VW_TRY(vw_grid_validate(&info->grid, err));
    if (!vw_type_size(info->type))
        return vw_fail(err, VW_EINVAL, "%d is not a vw_type", (int)info->type);
    if (info->components < 0 || info->frames < 0)
        return vw_fail(err, VW_EINVAL,
                       "an image cannot have %" PRId64 " components and %" PRId64 " frames",
                       info->components, info->frames);
    const vw_box box = vw_box_of_image(info);
    double estimate = (double)vw_type_size(info->type) * (double)vw_max(info->components, 1);
    for (int a = 0; a < VW_BOX_AXES; a++)
        estimate *= (double)box.size[a];
    /* Far enough below 2^63 for wider types and padding to fit too. */
    if (estimate > 0x1p56)
        return vw_fail(
            err, VW_ENOMEM,
            "an image of %" PRId64 " x %" PRId64 " x %" PRId64 " voxels (%s) is too large to hold",
            box.size[VW_X], box.size[VW_Y], box.size[VW_Z], vw_bytes_text(estimate).text);
    const vw_view view = vw_view_packed(NULL, &box, info);
    *bytes = vw_view_bytes(&view);
    return VW_OK;
}

vw_buffer vw_buffer_packed(void *data, const vw_image_info *info)
{
    const vw_box box = vw_box_of_image(info);
    const vw_view view = vw_view_packed(data, &box, info);
    vw_buffer buffer = {.data = data};
    memcpy(buffer.stride, view.stride, sizeof buffer.stride);
    return buffer;
}

vw_status vw_image_alloc(const vw_image_info *info, vw_image *image, vw_error *err)
{
    if (!image)
        return vw_fail(err, VW_EINVAL, "the image is NULL");
    int64_t bytes;
    VW_TRY(vw_image_bytes(info, &bytes, err));
    void *data = vw_alloc(bytes);
    if (!data)
        return vw_fail(err, VW_ENOMEM, "an image of %s is too large to hold in memory (%s)",
                       vw_bytes_text((double)bytes).text,
                       vw_bytes_text((double)vw_memory_size()).text);
    *image = (vw_image){*info, vw_buffer_packed(data, info)};
    return VW_OK;
}

void vw_image_free(vw_image *image)
{
    if (!image)
        return;
    free(image->buffer.data);
    image->buffer.data = NULL;
}
