/* What kind of TIFF an output becomes: a GeoTIFF for a map, else ImageJ's if ImageJ would open that
 * rightly, else an OME-TIFF. All have a page for each channel, slice and frame, in that order. */
#ifndef VW_IO_FORMATS_TIFF_PLAN_H
#define VW_IO_FORMATS_TIFF_PLAN_H

#include "io/formats/tiff/geotiff.h"
#include "io/formats/tiff/stack.h"
#include "io/metadata/palette.h"

/* Starts zeroed. Release it after a failure too. */
typedef struct vw_tiff_plan {
    vw_image_info stored; /* 64-bit integers may have another type here */
    vw_stack stack;
    int64_t samples, strip_rows;
    bool is_rgb, is_map, is_ome, is_big;
    vw_alpha alpha;
    vw_palette palette;

    double resolution[2]; /* 0 to leave it out */
    uint16_t resolution_unit;
    vw_text description; /* empty if the standard tags say all */
    vw_text ome_channels;
    vw_geo_tags geo;

    bool awaits_range; /* vw_tiff_plan_finish must still get the range of the values */
} vw_tiff_plan;

vw_status vw_tiff_plan_make(vw_tiff_plan *plan, vw_writing *writing, vw_error *err);

/* `range` is the least and the greatest value. */
vw_status vw_tiff_plan_finish(vw_tiff_plan *plan, const double range[2], vw_writing *writing,
                              vw_error *err);

int64_t vw_tiff_plan_pixel_bytes(const vw_tiff_plan *plan);
void vw_tiff_plan_release(vw_tiff_plan *plan);

#endif
