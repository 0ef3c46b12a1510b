/* The steps that several formats of transform files share. */
#include "io/transforms/format.h"

#include "core/affine.h"

#include <stdlib.h>

vw_status vw_frames_alloc(vw_transform_reading *reading, int ndim, int64_t frames, vw_error *err)
{
    reading->ndim = ndim;
    reading->frames = frames;
    reading->rows = calloc((size_t)frames, sizeof(double) * ndim * (ndim + 1));
    return reading->rows ? VW_OK : vw_fail_memory(err);
}

double *vw_frame_rows(const vw_transform_reading *reading, int64_t frame)
{
    return reading->rows + frame * reading->ndim * (reading->ndim + 1);
}

vw_status vw_check_rows(int ndim, const double *rows, vw_error *err)
{
    vw_affine map = vw_affine_of_rows(ndim, rows);
    if (!vw_affine_is_finite(&map))
        return vw_fail(err, VW_EFORMAT, "the matrix is not finite");
    if (!vw_affine_invert(&map, &map))
        return vw_fail(err, VW_EFORMAT, "the matrix is singular: it flattens the image");
    return VW_OK;
}
