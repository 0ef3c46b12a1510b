#include "io/formats/tiff/mask.h"

#include "io/metadata/value_fields.h"
#include "io/storage.h"
#include "math/convert.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static vw_status choose_marking(vw_tiff_mask *mask, vw_reading *reading, vw_error *err)
{
    vw_image_info *info = &reading->info;
    vw_metadata *metadata = &reading->metadata;
    double nodata = NAN;
    const bool has_nodata = vw_metadata_nodata(metadata, &nodata);
    mask->is_alpha = !has_nodata && vw_is_integer(info->type);
    if (!mask->is_alpha) {
        if (!has_nodata)
            vw_nodata_add(&metadata->header_fields, NAN, info->type);
        vw_values_convert(mask->missing, info->type, (const char *)&nodata, VW_FLOAT64, 1);
        return VW_OK;
    }
    if (info->type != VW_UINT8 || info->components != (metadata->is_color ? 3 : 1) ||
        vw_metadata_palette(metadata, NULL))
        return vw_fail(err, VW_EFORMAT,
                       "the image has a mask, but no value to put where that hides it; give it one "
                       "with gdalwarp -dstnodata");
    info->components++;
    metadata->alpha = VW_ALPHA_STRAIGHT;
    return VW_OK;
}

vw_status vw_tiff_mask_open(vw_tiff_mask *mask, vw_reading *reading, vw_error *err)
{
    static const vw_geotiff sparse_tiles_are_zero;
    mask->page.geo = &sparse_tiles_are_zero;
    mask->tiff.stream = reading->stream;
    VW_TRY(vw_tiff_open(&mask->tiff, "rm", err));
    VW_TRY(
        vw_tiff_check(&mask->tiff, TIFFSetSubDirectory(mask->tiff.handle, mask->directory), err));
    VW_TRY(vw_tiff_page_load(&mask->page, &mask->tiff, VW_PALETTE_IGNORED, err));
    const vw_image_info fitting = {.grid = reading->info.grid, .type = VW_UINT8, .components = 1};
    if (!vw_same_pixels(&mask->page.info, &fitting))
        return vw_fail_tiff_of(err, "a mask that is not one sample for each pixel");
    return choose_marking(mask, reading, err);
}

vw_status vw_tiff_mask_apply(vw_tiff_mask *mask, const int64_t start[2], const vw_view *slice,
                             vw_error *err)
{
    const int64_t *size = slice->size, *stride = slice->stride;
    const vw_box box = {.size = {size[VW_X], size[VW_Y], 1, 1}};
    VW_TRY(vw_reserve(&mask->box, vw_box_count(&box), err));
    const vw_view view = vw_view_packed(mask->box.data, &box, &mask->page.info);
    VW_TRY(vw_tiff_page_read(&mask->page, &mask->tiff, start, &view, err));
    const char *shows = mask->box.data;
    for (int64_t y = 0; y < size[VW_Y]; y++) {
        for (int64_t x = 0; x < size[VW_X]; x++, shows++) {
            char *pixel = vw_view_data(slice) + y * stride[VW_Y] + x * stride[VW_X];
            if (mask->is_alpha)
                pixel[(size[VW_COMPONENT] - 1) * stride[VW_COMPONENT]] =
                    *shows ? (char)UINT8_MAX : 0;
            else
                for (int64_t c = 0; !*shows && c < size[VW_COMPONENT]; c++)
                    memcpy(pixel + c * stride[VW_COMPONENT], mask->missing,
                           vw_type_size(slice->type));
        }
    }
    return VW_OK;
}

void vw_tiff_mask_release(vw_tiff_mask *mask)
{
    vw_tiff_close(&mask->tiff);
    vw_tiff_page_release(&mask->page);
    free(mask->box.data);
}
